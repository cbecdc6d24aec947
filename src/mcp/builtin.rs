//! A row of a toolset's table: one argument struct gives the tool's schema and its validation.

use std::sync::{Arc, OnceLock};

use rmcp::model::{JsonObject, Tool, ToolAnnotations};
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::app::App;
use crate::error::{INVALID_ARGUMENT, MISSING_ARGUMENT, Result, UNKNOWN_ARGUMENT};
use crate::text::shorten;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Toolset {
    /// Follow, read and stop runs
    Run,
    /// Tasks, claims and facts
    Tracker,
    /// Goals, evidence and proof
    Guard,
    /// Labels, links, assignment and revising facts
    Edit,
    /// All of them
    All,
}

/// What a tool does to the world, as its annotations tell a client.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    Reads,
    /// Nothing is lost by it.
    Writes,
    Destroys,
}

type Call = dyn Fn(&App, Value) -> Result<Value> + Send + Sync;

pub struct Builtin {
    pub name: &'static str,
    pub toolset: Toolset,
    /// Made when it is first wanted: the handshake needs no schema, and a call only its own.
    tool: OnceLock<Tool>,
    describe: Box<dyn Fn() -> Tool + Send + Sync>,
    unlisted: &'static [&'static str],
    call: Box<Call>,
}

impl Builtin {
    /// `call` may block: it runs off the server's async thread.
    pub fn new<A: DeserializeOwned + JsonSchema>(
        name: &'static str,
        toolset: Toolset,
        effect: Effect,
        description: &'static str,
        call: impl Fn(&App, A) -> Result<Value> + Send + Sync + 'static,
    ) -> Self {
        Self {
            name,
            toolset,
            tool: OnceLock::new(),
            describe: Box::new(move || describe::<A>(name, effect, description)),
            unlisted: &[],
            call: Box::new(move |app, arguments| call(app, parse(arguments)?)),
        }
    }

    pub fn tool(&self) -> &Tool {
        self.tool.get_or_init(&self.describe)
    }

    /// Arguments that are accepted though the schema spends no bytes on them (`#[schemars(skip)]`,
    /// or absent from the struct and so ignored).
    pub fn also_accepts(self, unlisted: &'static [&'static str]) -> Self {
        Self { unlisted, ..self }
    }

    pub fn call(&self, app: &App, arguments: JsonObject) -> Result<Value> {
        (self.call)(app, declared(self.tool(), self.unlisted, arguments)?)
    }
}

pub fn describe<A: JsonSchema>(
    name: &'static str,
    effect: Effect,
    description: &'static str,
) -> Tool {
    let settings = SchemaSettings::draft07().with(|settings| settings.inline_subschemas = true);
    let mut schema = portable(settings.into_generator().subschema_for::<A>().to_value());
    schema.shift_remove("description");
    schema.entry("properties").or_insert_with(|| json!({}));
    let annotations = ToolAnnotations::new().open_world(false);
    Tool::new(name, description, Arc::new(schema)).with_annotations(match effect {
        Effect::Reads => annotations.read_only(true),
        Effect::Writes => annotations.destructive(false),
        // What a client assumes when it is told nothing.
        Effect::Destroys => annotations,
    })
}

/// Keeps only the keywords that every client passes on to its model. An optional argument is one
/// that may be left out, so `null` is not spelled out as a type.
fn portable(schema: Value) -> JsonObject {
    let Value::Object(schema) = schema else { return JsonObject::new() };
    let mut kept = JsonObject::new();
    for (keyword, value) in schema {
        let value = match (keyword.as_str(), value) {
            ("type", Value::Array(types)) => {
                types.into_iter().find(|t| t != "null").unwrap_or_default()
            }
            ("enum", Value::Array(values)) => values.into_iter().filter(|v| !v.is_null()).collect(),
            ("items", items) => portable(items).into(),
            ("properties", Value::Object(properties)) => Value::Object(
                properties.into_iter().map(|(name, one)| (name, portable(one).into())).collect(),
            ),
            ("anyOf" | "allOf", Value::Array(forms)) => {
                kept.extend(forms.into_iter().next().map(portable).unwrap_or_default());
                continue;
            }
            ("type" | "description" | "required", value) => value,
            _ => continue,
        };
        kept.insert(keyword, value);
    }
    kept
}

/// Refuses what the tool doesn't declare, and reads `null` as "not given".
pub fn declared(tool: &Tool, unlisted: &[&str], mut arguments: JsonObject) -> Result<Value> {
    let properties = tool.input_schema.get("properties").and_then(Value::as_object);
    let names = || properties.into_iter().flat_map(|p| p.keys().map(String::as_str));
    let known = |name: &str| unlisted.contains(&name) || names().any(|n| n == name);
    if let Some(name) = arguments.keys().find(|name| !known(name)) {
        return Err(UNKNOWN_ARGUMENT
            .error(format!("{} has no argument `{}`", tool.name, shorten(name, 100)))
            .hint(format!("Its arguments are: {}.", names().collect::<Vec<_>>().join(", "))));
    }
    arguments.retain(|_, value| !value.is_null());
    for (name, value) in &mut arguments {
        let wanted = properties.and_then(|all| all.get(name)?["type"].as_str()).unwrap_or_default();
        let fits: fn(&Value) -> bool = match wanted {
            "integer" => |value| value.is_i64() || value.is_u64(),
            "number" => Value::is_number,
            "boolean" => Value::is_boolean,
            "array" => Value::is_array,
            _ => continue,
        };
        // Models often put a number or a list in quotes.
        let unquoted =
            value.as_str().and_then(|text| text.parse().ok()).unwrap_or_else(|| value.take());
        *value = Some(unquoted).filter(fits).ok_or_else(|| {
            INVALID_ARGUMENT.error(format!("Argument `{name}` must be of type {wanted}"))
        })?;
    }
    Ok(arguments.into())
}

pub fn parse<A: DeserializeOwned>(arguments: Value) -> Result<A> {
    serde_path_to_error::deserialize(arguments).map_err(|error| {
        let (path, cause) = (error.path().to_string(), error.inner().to_string());
        match cause.strip_prefix("missing field ") {
            Some(name) if path == "." => {
                MISSING_ARGUMENT.error(format!("The argument {name} is required"))
            }
            _ if path == "." => {
                INVALID_ARGUMENT.error(format!("An argument is not valid: {cause}"))
            }
            _ => INVALID_ARGUMENT.error(format!("Argument `{path}`: {cause}")),
        }
    })
}
