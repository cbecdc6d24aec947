//! Our entry in one client's config file. Preparing it writes nothing, so a file that cannot be
//! understood stops `init` before any is touched.

use std::path::{Path, PathBuf};

use serde_json::json;

use super::clients::{Client, File, Root};
use super::edit::{Draft, Outcome, json as jsonc, toml};
use super::entry::{Entry, Offer, PROGRAM};
use super::{ENTRY_EXISTS, INVALID_CONFIG};
use crate::error::Result;
use crate::project::Project;
use crate::tasks_json::json::{self, Object};

/// A devcontainer.json is not valid without an image.
const STARTER_IMAGE: &str = "debian:stable";

pub struct Registration {
    pub client: &'static Client,
    /// The file as messages call it: from the project's root, if it lies there.
    pub name: String,
    pub warnings: Vec<String>,
    entry: Entry,
    draft: Draft,
}

impl Registration {
    /// One for each of the client's files. With `replace`, an entry that is there counts for nothing.
    pub fn prepare(
        client: &'static Client,
        root: &Path,
        offer: &Offer,
        replace: bool,
    ) -> Result<Vec<Self>> {
        let prepare = |path: PathBuf| Self::in_file(client, &path, root, offer, replace);
        client.files(root)?.into_iter().map(prepare).collect()
    }

    /// A config file with a new entry and nothing else, and the file in which that belongs.
    pub fn example(client: &Client, root: &Path, offer: &Offer) -> Result<(String, String)> {
        let mut entry = Entry::default();
        entry.mend(client, root, offer)?;
        let name = client.files(root)?.first().map(|path| name_from(root, path));
        Ok((name.unwrap_or_default(), with_entry(client, "", "", &entry, false)?))
    }

    fn in_file(
        client: &'static Client,
        path: &Path,
        root: &Path,
        offer: &Offer,
        replace: bool,
    ) -> Result<Self> {
        let (name, mut draft, mut warnings) =
            (name_from(root, path), Draft::open(path)?, Vec::new());
        let untouched = |error: crate::error::Error| {
            error.hint("Nothing was changed. Mend the file, or see the entry with --print.")
        };
        if client.file == File::DevContainer && draft.is_new() {
            draft.text =
                jsonc::new_file(&Object::from_iter([("image".into(), STARTER_IMAGE.into())]))?;
            warnings
                .push(format!("{name} is new: change its image to one with the project's tools."));
        }
        let config = match client.file {
            File::Toml(_) => toml::read(&draft.text, &name),
            _ => json::parse(&draft.text, &name, &json::json5(), INVALID_CONFIG)
                .map(|d| d.root.into()),
        };
        let config = config.map_err(untouched)?;
        let old = &client.section.iter().fold(&config, |outer, key| &outer[key])[PROGRAM];
        let is_blank = old.is_null() || *old == json!({});
        let mut entry = match Entry::recognize(old) {
            _ if replace || is_blank => Entry::default(),
            Some(entry) => entry,
            None => {
                return Err(ENTRY_EXISTS
                    .error(format!(
                        "{name} has a server named {PROGRAM} that doesn't run `{PROGRAM} serve`"
                    ))
                    .hint("Nothing was changed. --force replaces that entry."));
            }
        };
        let served = Entry::recognize(old).and_then(|old| old.project_root());
        entry.mend(client, root, offer)?;
        if let Some(wrapper) = entry.wrapper() {
            warnings.push(format!(
                "{name} starts the server through `{wrapper}`, so which project it serves was not checked. --force writes a new entry."
            ));
        }
        if client.root == Root::Absolute
            && let Some(other) =
                served.filter(|served| Some(served) != entry.project_root().as_ref())
        {
            warnings.push(format!("{} now serves this project instead of {other}.", client.title));
        }
        draft.text = with_entry(client, &draft.text, &name, &entry, replace).map_err(untouched)?;
        Ok(Self { client, name, warnings, entry, draft })
    }

    pub fn offer(&self) -> Offer {
        self.entry.offer()
    }

    /// What would keep the entry from working on this machine.
    pub fn obstacles(&self, root: &Path) -> impl Iterator<Item = String> {
        let lacks_program = self.client.file != File::DevContainer
            && json::string(&self.entry.fields, "command") == Some(PROGRAM)
            && which::which(PROGRAM).is_err();
        let is_lost = self.entry.project_root().is_none()
            && Project::find(root).is_none_or(|project| project.root != root);
        let obstacles = [
            (lacks_program, "taskrig is not on the PATH, where the client will look for it."),
            (
                is_lost,
                "The server will not recognize this folder as a project until it has a .vscode/tasks.json.",
            ),
        ];
        obstacles.into_iter().filter(|(holds, _)| *holds).map(|(_, text)| text.to_owned())
    }

    pub fn save(&self) -> Result<Outcome> {
        self.draft.save()
    }
}

fn with_entry(
    client: &Client,
    text: &str,
    name: &str,
    entry: &Entry,
    replace: bool,
) -> Result<String> {
    let path = [client.section, &[PROGRAM]].concat();
    if let File::Toml(_) = client.file {
        return toml::set_table(text, name, &path, &entry.fields);
    }
    jsonc::edit(text, name, INVALID_CONFIG, |editor, root| {
        let section = client
            .section
            .iter()
            .try_fold(root, |outer, key| jsonc::property(outer, key)?.as_object());
        if let Some(old) =
            section.and_then(|section| jsonc::property(section, PROGRAM)).filter(|_| replace)
        {
            editor.replace(old, &entry.fields.clone().into());
            return Ok(());
        }
        editor.merge(root, &jsonc::nested(&path, entry.fields.clone()))
    })
}

fn name_from(root: &Path, path: &Path) -> String {
    match path.strip_prefix(root) {
        Ok(inside) => inside.to_string_lossy().replace('\\', "/"),
        Err(_) => path.display().to_string(),
    }
}
