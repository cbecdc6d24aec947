//! The sessions as read-only resources.

use rmcp::model::{Resource, ResourceContents, ResourceTemplate};

use super::tools::{ledger, list};
use crate::app::App;
use crate::app::guard::Scrutiny;
use crate::error::Result;

const SESSIONS: &str = "taskguard://sessions";
const REPORT: &str = "/done-report";
const JSON: &str = "application/json";
const MARKDOWN: &str = "text/markdown";

/// One way to read a session.
struct View {
    suffix: &'static str,
    name: &'static str,
    description: &'static str,
    mime_type: &'static str,
    read: fn(&App, &str) -> Result<String>,
}

const VIEWS: [View; 3] = [
    View {
        suffix: "",
        name: "session",
        description: "A session's whole ledger",
        mime_type: JSON,
        read: |app, id| Ok(ledger(app, id)?.to_string()),
    },
    View {
        suffix: "/summary",
        name: "summary",
        description: "A session's goal, progress and what remains",
        mime_type: MARKDOWN,
        read: |app, id| Ok(app.case(id, Scrutiny::Now { strict: true })?.summary()),
    },
    View {
        suffix: REPORT,
        name: "done-report",
        description: "What was proved, claimed, waived and decided, for a pull request",
        mime_type: MARKDOWN,
        read: |app, id| Ok(app.case(id, Scrutiny::Report)?.bounded_report()),
    },
];

pub fn report_uri(session: &str) -> String {
    format!("{SESSIONS}/{session}{REPORT}")
}

pub fn resources() -> Vec<Resource> {
    let sessions = Resource::new(SESSIONS, "sessions");
    vec![sessions.with_description("The sessions that are not archived").with_mime_type(JSON)]
}

pub fn resource_templates() -> Vec<ResourceTemplate> {
    let template = |view: &View| {
        ResourceTemplate::new(format!("{SESSIONS}/{{sessionId}}{}", view.suffix), view.name)
            .with_description(view.description)
            .with_mime_type(view.mime_type)
    };
    VIEWS.iter().map(template).collect()
}

/// The content at `uri`, if it is one of the guard's.
pub fn resource(app: &App, uri: &str) -> Result<Option<ResourceContents>> {
    let content = |text, mime_type| ResourceContents::text(text, uri).with_mime_type(mime_type);
    if uri == SESSIONS {
        return Ok(Some(content(list(app, 0)?.to_string(), JSON)));
    }
    let Some(rest) = uri.strip_prefix(SESSIONS).and_then(|rest| rest.strip_prefix('/')) else {
        return Ok(None);
    };
    let (id, suffix) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    let view = VIEWS.iter().find(|view| view.suffix == suffix);
    view.map(|view| Ok(content((view.read)(app, id)?, view.mime_type))).transpose()
}
