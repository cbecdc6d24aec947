//! The schemas that we publish for editors, and those of the tools, which every client must accept.

use std::fs;

use serde_json::{Value, json};

use super::in_repository;
use crate::harness::Scratch;

#[test]
fn the_published_schemas_are_what_the_types_give() {
    for (file, args) in [
        ("schemas/options-mcp.schema.json", &["schema"][..]),
        ("schemas/tasks.schema.json", &["schema", "--tasks-json"]),
    ] {
        let published = fs::read_to_string(in_repository(file)).unwrap();
        assert!(
            published == Scratch::empty().cli(args).ok(),
            "run `taskrig {} > {file}`",
            args.join(" ")
        );
    }
}

#[test]
fn every_key_of_the_schema_is_one_that_is_read() {
    let schema = Scratch::empty().json(&["schema"]);
    assert_eq!(schema["required"], json!(["tool"]));
    let example = |(key, property): (&String, &Value)| {
        let value = match property["type"].as_str().unwrap() {
            "string" => json!("a"),
            "number" => json!(1),
            "boolean" => json!(true),
            _ => json!({}),
        };
        (key.clone(), value)
    };
    let mcp: Value = schema["properties"].as_object().unwrap().iter().map(example).collect();
    let scratch = Scratch::new(json!([{"label": "t", "command": "true", "options": {"mcp": mcp}}]));
    assert_eq!(scratch.json(&["check"])["faults"], json!([]));
}

fn is_name(name: &str, longest: usize, marks: &str) -> bool {
    (1..=longest).contains(&name.len())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || marks.contains(c))
}

/// What VS Code, Claude Code, Codex, Gemini CLI and Zed all pass on to their models.
fn assert_portable(schema: &Value, place: &str) {
    const KEYWORDS: [&str; 6] = ["type", "description", "enum", "items", "properties", "required"];
    for keyword in schema.as_object().unwrap().keys() {
        assert!(KEYWORDS.contains(&&**keyword), "{place}: {keyword}");
    }
    match schema["type"].as_str() {
        Some("array") => assert_portable(&schema["items"], place),
        Some("object" | "string" | "integer" | "number" | "boolean") => {}
        _ => panic!("{place}: not one plain type: {schema}"),
    }
    if let Some(values) = schema["enum"].as_array() {
        assert!(!values.is_empty() && values.iter().all(Value::is_string), "{place}: {schema}");
    }
    for name in schema["required"].as_array().into_iter().flatten() {
        assert!(schema["properties"].get(name.as_str().unwrap()).is_some(), "{place}: {name}");
    }
    for (name, property) in schema["properties"].as_object().into_iter().flatten() {
        assert!(
            is_name(name, 64, "_.-") && !["if", "then", "else"].contains(&&**name),
            "{place}: {name}"
        );
        assert_portable(property, &format!("{place}.{name}"));
    }
}

#[test]
fn every_tool_keeps_to_what_all_clients_accept() {
    let ids = ["if", "$ref", "two words", "naïve", &"long".repeat(30)];
    let mut inputs: Vec<_> =
        ids.iter().map(|id| json!({"id": id, "type": "promptString", "default": "x"})).collect();
    inputs.push(
        json!({"id": "pick", "type": "pickString", "options": ["a", {"label": "B", "value": "b"}]}),
    );
    let args: Vec<_> = ids.iter().chain(&["pick"]).map(|id| format!("${{input:{id}}}")).collect();
    let scratch = Scratch::new(json!({"version": "2.0.0", "inputs": inputs, "tasks": [
        {"label": "Übersetzen & testen (a label that goes on for far too long)", "command": "echo", "args": args},
        {"label": "at", "command": "echo", "args": ["${file}", "${lineNumber}"], "detail": "x".repeat(5000)},
    ]}));
    let mut client = scratch.serve(&["--all-tasks", "--toolsets", "all"]);
    let tools = client.tools();
    assert_eq!(tools[0]["inputSchema"]["properties"].as_object().unwrap().len(), 6);
    assert!(client.info["instructions"].as_str().unwrap().len() <= 2048);
    for tool in tools {
        let (name, schema) = (tool["name"].as_str().unwrap(), &tool["inputSchema"]);
        assert!(is_name(name, 40, "_") && name == name.to_lowercase(), "{name}");
        assert!((1..=2048).contains(&tool["description"].as_str().unwrap().len()), "{name}");
        assert!(schema["type"] == "object" && schema["properties"].is_object(), "{name}");
        assert_portable(schema, name);
    }
}
