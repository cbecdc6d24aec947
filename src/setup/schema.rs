//! JSON Schemas for editors, generated from the types that read `options.mcp`.

use schemars::Schema;
use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use serde_json::{Value, json};

use crate::tasks_json::{McpOptions, Os};

/// Of the value of `options.mcp`. Draft 7 is the newest that every editor reads in full.
pub fn options_mcp() -> Value {
    let settings = SchemaSettings::draft07()
        .with(|settings| settings.inline_subschemas = true)
        .with_transform(RecursiveTransform(without_null));
    let mut schema = settings.into_generator().into_root_schema_for::<McpOptions>();
    schema.insert("title".into(), "taskrig: options.mcp".into());
    schema.to_value()
}

/// Of a whole tasks.json. It says nothing of other keys, so it can stand beside the editor's own.
pub fn tasks_json() -> Value {
    let mut mcp = options_mcp();
    let draft = mcp.as_object_mut().and_then(|schema| schema.shift_remove("$schema"));
    let block =
        json!({"properties": {"options": {"properties": {"mcp": {"$ref": "#/definitions/mcp"}}}}});
    let mut task = block.clone();
    for os in [Os::Linux, Os::MacOs, Os::Windows] {
        task["properties"][os.key()] = json!({"$ref": "#/definitions/system"});
    }
    json!({
        "$schema": draft,
        "title": "taskrig: options.mcp in tasks.json",
        "properties": {"tasks": {"items": task}},
        "definitions": {"mcp": mcp, "system": block},
    })
}

/// An editor would offer `null` as the first thing to write, though it only means "left out".
fn without_null(schema: &mut Schema) {
    if schema.get("default") == Some(&Value::Null) {
        schema.remove("default");
    }
    if let Some(Value::Array(types)) = schema.get("type")
        && let [only, Value::String(null)] = &types[..]
        && null == "null"
    {
        schema.insert("type".into(), only.clone());
    }
}
