//! The editor's settings, as far as the project's files give them.

use jsonc_parser::ParseOptions;
use serde_json::Value;

use super::INVALID_SETTINGS;
use super::json::{self, Object};
use crate::error::{Error, Result};

#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// Later layers win.
    layers: Vec<Object>,
    /// Why a layer is missing, and its text.
    broken: Option<(Error, String)>,
}

impl Settings {
    pub(super) fn with(mut self, layer: Option<Object>) -> Self {
        self.layers.extend(layer);
        self
    }

    /// Adds a settings file. It is the editor's more than ours, so it is read as leniently.
    pub(super) fn with_file(mut self, name: &str, text: Result<Option<String>>) -> Self {
        match text {
            Ok(None) => {}
            Ok(Some(text)) => {
                match json::parse(&text, name, &ParseOptions::default(), INVALID_SETTINGS) {
                    Ok(document) => self.layers.push(document.root),
                    Err(error) => self.broken = Some((error, text)),
                }
            }
            Err(error) => self.broken = Some((error, String::new())),
        }
        self
    }

    pub fn error(&self) -> Option<&Error> {
        self.broken.as_ref().map(|(error, _)| error)
    }

    /// The value of a dotted key. A broken file is an error only if it names the key, so that a
    /// slip among the editor's own settings stops no task.
    pub fn get(&self, key: &str) -> Result<Option<&Value>> {
        match &self.broken {
            Some((error, text)) if text.contains(key) => Err(error.clone()),
            _ => Ok(self.layers.iter().rev().find_map(|layer| find(layer, key))),
        }
    }

    pub fn string(&self, key: &str) -> Result<Option<&str>> {
        Ok(self.get(key)?.and_then(Value::as_str))
    }
}

/// Keys may be written dotted, nested, or both. The later spelling wins.
fn find<'a>(object: &'a Object, key: &str) -> Option<&'a Value> {
    object.iter().rev().find_map(|(name, value)| match (key.strip_prefix(name.as_str())?, value) {
        ("", _) => Some(value),
        (rest, Value::Array(items)) => items.get(rest.strip_prefix('.')?.parse::<usize>().ok()?),
        (rest, _) => find(value.as_object()?, rest.strip_prefix('.')?),
    })
}
