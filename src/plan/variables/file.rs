//! `${file}` and its kin.

use std::path::Path;

use super::Expander;
use crate::error::{INVALID_ARGUMENT, Result};
use crate::plan::text::{CallerText, Text};
use crate::plan::{Argument, paths};

/// From the file, the folder that it is taken relative to, and the workspace folder that holds it.
pub(super) type FilePart = fn(&Path, &Path, &Path) -> String;

pub(super) fn file_part(variable: &str) -> Option<FilePart> {
    fn text(part: Option<impl AsRef<Path>>) -> String {
        part.map(|part| part.as_ref().to_string_lossy().into_owned()).unwrap_or_default()
    }
    fn relative(path: Option<&Path>, base: &Path) -> String {
        let relative = text(path.and_then(|path| pathdiff::diff_paths(path, base)));
        if relative.is_empty() { ".".into() } else { relative }
    }
    Some(match variable {
        "file" => |file, _, _| text(Some(file)),
        "fileBasename" => |file, _, _| text(file.file_name()),
        "fileBasenameNoExtension" => |file, _, _| text(file.file_stem()),
        "fileExtname" => {
            |file, _, _| file.extension().map(|e| format!(".{}", text(Some(e)))).unwrap_or_default()
        }
        "fileDirname" => |file, _, _| text(file.parent()),
        "fileDirnameBasename" => |file, _, _| text(file.parent().and_then(Path::file_name)),
        "relativeFile" => |file, base, _| relative(Some(file), base),
        "relativeFileDirname" => |file, base, _| relative(file.parent(), base),
        "fileWorkspaceFolder" => |_, _, folder| text(Some(folder)),
        "fileWorkspaceFolderBasename" => |_, _, folder| text(folder.file_name()),
        _ => return None,
    })
}

impl Expander<'_> {
    pub(super) fn file(&mut self, part: FilePart, folder: Option<&str>) -> Result<Text> {
        let Some(given) = self.answer(Argument::of_editor("file"))? else {
            return Ok(Text::default());
        };
        if given.is_empty() {
            return Err(INVALID_ARGUMENT.error("the argument `file` is empty"));
        }
        let file = paths::inside(
            &self.catalog.root.join(given),
            self.folders(),
            &format!("the file '{given}'"),
        )?;
        let own = &self.definition.scope.folder;
        let containing = self
            .folders()
            .iter()
            .filter(|f| file.starts_with(&f.path))
            .max_by_key(|f| f.path.as_os_str().len());
        let base = &self.folder("relativeFile", folder).unwrap_or(own).path;
        let containing = &containing.unwrap_or(own).path;
        let value = part(&file, base, containing);
        let given_bytes = value
            .strip_prefix(&*containing.to_string_lossy())
            .map_or(0, |rest| value.len() - rest.len());
        Ok(CallerText { given_bytes, ..self.callers("file", value) }.into())
    }
}
