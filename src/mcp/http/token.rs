//! The bearer token: the user's own, or one that we made and keep in a private file.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::{env, fs};

use xxhash_rust::xxh3::xxh3_64;

use crate::error::{Error, INVALID_ARGUMENT, Result};
use crate::os;
use crate::project::{Project, places, read_text};

const VARIABLE: &str = "TASKRIG_TOKEN";
const RANDOM_BYTES: usize = 32;
const MAX_FILE_BYTES: u64 = 1 << 20;

pub struct Token {
    secret: String,
    /// `None` if the environment gave it.
    file: Option<PathBuf>,
}

impl Token {
    pub fn obtain(file: Option<&Path>, project: Option<&Project>) -> Result<Self> {
        let given = env::var_os(VARIABLE).unwrap_or_default().to_string_lossy().trim().to_owned();
        if !given.is_empty() {
            return Self::checked(given, None).map_err(|error| error.at(VARIABLE));
        }
        let file = match file {
            Some(file) => std::path::absolute(file).map_err(|e| Error::io("use", file, e))?,
            None => default_file(project)?,
        };
        if !file.exists() {
            create(&file).map_err(|cause| {
                Error::io("write a token to", &file, cause).hint(format!("Set {VARIABLE} instead."))
            })?;
        }
        let secret = read_text(&file, MAX_FILE_BYTES)?.unwrap_or_default().trim().to_owned();
        if !file.metadata().is_ok_and(|metadata| os::is_private(&metadata)) {
            return Err(Error::io("use the token in", &file, "other users can read or change it")
                .hint("Delete the file to get a new token, or make it private with `chmod 600`."));
        }
        Self::checked(secret, Some(file.clone())).map_err(|error| error.at(file.display()))
    }

    fn checked(secret: String, file: Option<PathBuf>) -> Result<Self> {
        if secret.is_empty() || !secret.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(INVALID_ARGUMENT.error("a token must be one word of printable ASCII"));
        }
        Ok(Self { secret, file })
    }

    pub fn is(&self, offered: &str) -> bool {
        constant_time_eq::constant_time_eq(offered.as_bytes(), self.secret.as_bytes())
    }

    /// Where the user can look it up. The token itself is never printed or logged.
    pub fn whereabouts(&self) -> String {
        match &self.file {
            Some(file) => format!("The token is in {}", file.display()),
            None => format!("The token is {VARIABLE}."),
        }
    }
}

/// One for each project, so that a client of one cannot use another's server. It is outside the
/// project, where no commit or container image picks it up.
fn default_file(project: Option<&Project>) -> Result<PathBuf> {
    let name = project.map_or_else(
        || "global".into(),
        |project| format!("{:016x}", xxh3_64(project.root.as_os_str().as_encoded_bytes())),
    );
    Ok(places::data_dir()?.join("tokens").join(name + ".token"))
}

fn create(file: &Path) -> io::Result<()> {
    let mut random = [0; RANDOM_BYTES];
    getrandom::fill(&mut random).map_err(|e| io::Error::other(e.to_string()))?;
    let folder = file.parent().unwrap_or(file);
    fs::create_dir_all(folder)?;
    // A temporary file is private from its start.
    let mut new = tempfile::NamedTempFile::new_in(folder)?;
    writeln!(new, "{}", random.map(|byte| format!("{byte:02x}")).concat())?;
    new.as_file().sync_all()?;
    match new.persist_noclobber(file) {
        // Another server was faster, and its token serves.
        Err(lost) if lost.error.kind() != io::ErrorKind::AlreadyExists => Err(lost.error),
        _ => Ok(()),
    }
}
