//! Reads a file, and replaces it in one step: a reader or a crash sees the old or the new.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::encoding::Encoding;
use crate::error::{Error, Result};
use crate::os;
use crate::project::{behind_links, read_bytes};
use crate::setup::FILE_CHANGED;
use crate::tasks_json::json::MAX_FILE_BYTES;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    Created,
    Updated,
    Unchanged,
}

/// A file as it was read, and the text that it is to have.
#[derive(Debug)]
pub struct Draft {
    pub path: PathBuf,
    /// Empty if there is no such file.
    pub text: String,
    original: Option<Vec<u8>>,
    encoding: Encoding,
}

impl Draft {
    pub fn open(path: &Path) -> Result<Self> {
        if let Some(file) = path.ancestors().skip(1).find(|folder| folder.is_file()) {
            return Err(Error::io("write", path, format!("{} is not a folder", file.display()))
                .hint("Move that file away, or delete it."));
        }
        let original = read_bytes(path, MAX_FILE_BYTES)?;
        let (encoding, text) = Encoding::decode(original.as_deref().unwrap_or_default())
            .ok_or_else(|| Error::io("edit", path, "it is not valid in its own encoding"))?;
        Ok(Self { path: path.to_owned(), text, original, encoding })
    }

    pub fn is_new(&self) -> bool {
        self.original.is_none()
    }

    pub fn save(&self) -> Result<Outcome> {
        let bytes = self.encoding.encode(&self.text);
        if self.original.as_ref() == Some(&bytes) {
            return Ok(Outcome::Unchanged);
        }
        let cannot = |cause| Error::io("write", &self.path, cause);
        let target = behind_links(&self.path);
        let replacement = write_beside(&target, &bytes).map_err(cannot)?;
        if read_bytes(&self.path, MAX_FILE_BYTES)? != self.original {
            return Err(changed(&self.path));
        }
        replacement.persist(&target).map_err(|e| cannot(e.error))?;
        Ok(if self.is_new() { Outcome::Created } else { Outcome::Updated })
    }
}

pub fn changed(path: &Path) -> Error {
    FILE_CHANGED
        .error(format!("Another program changed {} just now, so it was left alone", path.display()))
        .hint("Run the command again.")
}

fn write_beside(target: &Path, bytes: &[u8]) -> io::Result<tempfile::NamedTempFile> {
    let folder = target.parent().unwrap_or(target);
    fs::create_dir_all(folder)?;
    let mut builder = tempfile::Builder::new();
    builder.prefix(".taskrig-");
    let mut file = match target.metadata() {
        Ok(old) if old.permissions().readonly() => return Err(io::Error::other("it is read-only")),
        // Private from its start, since a client's config often holds keys.
        Ok(old) => {
            // A rename asks only the folder, and would take over a file that is another user's.
            File::options().write(true).open(target)?;
            let file = builder.tempfile_in(folder)?;
            os::keep_owner(file.as_file(), &old);
            file.as_file().set_permissions(old.permissions())?;
            file
        }
        Err(_) => builder.make_in(folder, |path| File::create_new(path))?,
    };
    file.write_all(bytes)?;
    file.as_file().sync_all()?;
    Ok(file)
}
