//! `options.mcp`, and the names of tools.

use std::collections::BTreeMap;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::INVALID_TASK;
use crate::error::Result;
use crate::text::closest;

pub const MAX_TOOL_NAME: usize = 64;

/// Clients put a prefix before a name and allow about 60 characters in all.
const MAX_MADE_NAME: usize = 40;

/// The built-in tools, offered or not, so that a task's name doesn't depend on `--toolsets`; and
/// the name of the server's log.
pub const RESERVED_TOOL_NAMES: &str = "\
    run_status run_log run_stop brief task_show task_search task_add task_claim task_unclaim \
    task_comment task_start task_review task_block task_done task_cancel task_list task_next \
    task_update task_reopen task_label task_unlabel task_link task_unlink task_assign \
    task_unassign fact_show fact_search fact_add fact_verify fact_revise fact_retract \
    fact_unverify worktree_remove taskguard_define_goal taskguard_add_checkpoint \
    taskguard_update_checkpoint taskguard_check_scope_drift taskguard_add_evidence \
    taskguard_update_criterion taskguard_add_blocker taskguard_update_blocker \
    taskguard_verify_done taskguard_get_status taskguard_reset_session \
    taskguard_record_decision mcp_server";

/// Offers a task to coding agents as an MCP tool.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(deny_unknown_fields, extend("required" = ["tool"]))]
pub struct McpOptions {
    /// The tool's name. Lower-case letters, digits and `_`, up to 40, suit every client.
    #[schemars(with = "String", pattern(r"^[A-Za-z0-9_.-]{1,64}$"))]
    pub tool: Value,
    /// When to use the tool. Without it, the task's `detail` or label serves.
    pub description: Option<String>,
    /// Seconds after which the run is stopped.
    #[serde(deserialize_with = "seconds")]
    pub timeout: Option<f64>,
    /// The task changes nothing, so a client may run it without asking.
    pub read_only: Option<bool>,
    /// Whether the task can destroy something.
    pub destructive: Option<bool>,
    /// Rules for what a caller may give to an input, by the input's id.
    pub inputs: BTreeMap<String, InputRule>,
    /// What only an editor could supply, by variable: `"command:python.interpreterPath"`.
    pub values: BTreeMap<String, Value>,
    /// No tracked task can be finished unless this task passes.
    // A slip in its spelling is warned of, and must not leave the gate open.
    #[serde(alias = "donecheck", alias = "done_check", alias = "done-check")]
    pub done_check: bool,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct InputRule {
    /// A regular expression that the whole value must match. It also allows a leading dash.
    pub pattern: Option<String>,
    /// The value is several words, split as a shell would and each passed literally.
    pub split: bool,
}

const KEYS: [&str; 8] =
    ["tool", "description", "timeout", "readOnly", "destructive", "inputs", "values", "doneCheck"];

impl McpOptions {
    /// A rule that cannot be read is an error, since the task must not run without it.
    pub(super) fn read(value: &Value, warnings: &mut Vec<String>) -> Result<Self> {
        let Some(object) = value.as_object() else {
            return Err(INVALID_TASK
                .error("`options.mcp` must be an object, such as {\"tool\": \"build\"}"));
        };
        for key in object.keys().filter(|key| !KEYS.contains(&key.as_str())) {
            let guess = closest(key, KEYS).map(|known| format!("; did you mean `{known}`?"));
            warnings.push(format!("`options.mcp.{key}` is not known{}", guess.unwrap_or_default()));
        }
        serde_path_to_error::deserialize(value)
            .map_err(|e| INVALID_TASK.error(format!("`options.mcp.{}`: {}", e.path(), e.inner())))
    }

    /// A time too long to represent is no limit.
    pub fn time_limit(&self) -> Option<Duration> {
        Duration::try_from_secs_f64(self.timeout?).ok()
    }
}

/// A number, in quotes or not.
fn seconds<'de, D: serde::Deserializer<'de>>(input: D) -> Result<Option<f64>, D::Error> {
    let Some(value) = Option::<Value>::deserialize(input)? else { return Ok(None) };
    let seconds = super::json::scalar(&value).and_then(|text| text.trim().parse().ok());
    let invalid =
        || serde::de::Error::custom(format!("{value} is not a number of seconds above 0"));
    seconds.filter(|seconds| *seconds > 0.0).map(Some).ok_or_else(invalid)
}

pub(super) fn checked_tool_name(options: &Value, label: &str) -> Result<String> {
    let refuse = |why: String| {
        INVALID_TASK
            .error(why)
            .hint(format!("Write \"tool\": \"{}\".", tool_name_for(label, |_| false)))
    };
    let Some(name) = options["tool"].as_str() else {
        return Err(refuse("`options.mcp.tool` must give the tool's name".into()));
    };
    let allowed = |c: char| c.is_ascii_alphanumeric() || "_-.".contains(c);
    if name.is_empty() || name.len() > MAX_TOOL_NAME || !name.chars().all(allowed) {
        return Err(refuse(format!(
            "the tool name '{name}' must be 1 to {MAX_TOOL_NAME} letters, digits, `_`, `-` or `.`"
        )));
    }
    if is_reserved(name) {
        return Err(refuse(format!("the tool name '{name}' is taskrig's own")));
    }
    Ok(name.to_owned())
}

fn is_reserved(name: &str) -> bool {
    RESERVED_TOOL_NAMES.contains(name)
        && RESERVED_TOOL_NAMES.split(' ').any(|reserved| reserved == name)
}

/// A free name that every client accepts: `Unit tests` gives `unit_tests`.
pub fn tool_name_for(label: &str, is_taken: impl Fn(&str) -> bool) -> String {
    // Letters of any script are spelled in ASCII; symbols and emoji only separate words.
    let letters: String =
        label.chars().take(200).map(|c| if c.is_alphanumeric() { c } else { ' ' }).collect();
    let spelled = deunicode::deunicode(&letters).to_ascii_lowercase();
    let words: Vec<_> =
        spelled.split(|c: char| !c.is_ascii_alphanumeric()).filter(|w| !w.is_empty()).collect();
    let stem = if words.is_empty() { "task".to_owned() } else { words.join("_") };
    let numbered = |n: usize| {
        let suffix = if n == 1 { String::new() } else { format!("_{n}") };
        format!(
            "{}{suffix}",
            stem[..stem.len().min(MAX_MADE_NAME - suffix.len())].trim_end_matches('_')
        )
    };
    (1..).map(numbered).find(|name| !is_reserved(name) && !is_taken(name)).unwrap_or_default()
}
