//! The clients that we can register with, as a table: where each keeps its servers, and what it
//! needs in order to start ours for the right project.

use std::path::{Path, PathBuf};

use etcetera::BaseStrategy;

use crate::error::{IO, Result};
use crate::project::TASKS_JSON;
use crate::tasks_json::Os;

const VSCODE: &str = ".vscode";
pub(super) const WORKSPACE_FOLDER: &str = "${workspaceFolder}";

#[derive(Debug)]
pub struct Client {
    /// As `--client` takes it.
    pub id: &'static str,
    pub title: &'static str,
    /// The most tools that it takes from all its servers together.
    pub tool_limit: Option<usize>,
    /// What is left for the user to do.
    pub next: &'static str,
    pub(super) file: File,
    /// The way from the top of the file to its servers.
    pub(super) section: &'static [&'static str],
    /// Whether an entry says `"type": "stdio"`.
    pub(super) is_typed: bool,
    pub(super) root: Root,
    /// What a project has if people work on it with this client.
    signs: &'static [&'static str],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum File {
    Json(&'static str),
    Toml(&'static str),
    /// JSON, in the folder where the user's desktop apps keep their settings.
    Desktop(&'static str),
    DevContainer,
}

/// How the server learns which project it is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Root {
    /// The client starts it inside the project, or names the project in the environment.
    Found,
    /// The client replaces this variable in the arguments.
    Variable(&'static str),
    /// Not every tool that reads the file replaces this variable. It goes in the environment,
    /// where the server passes over what is no folder, and then asks the client for its roots.
    Hint(&'static str),
    /// The client knows of no project, and has a bare PATH.
    Absolute,
}

pub const CLIENTS: &[Client] = &[
    Client {
        id: "cursor",
        title: "Cursor",
        tool_limit: Some(40),
        next: "Turn taskrig on in Cursor's MCP settings.",
        file: File::Json(".cursor/mcp.json"),
        section: &["mcpServers"],
        is_typed: false,
        root: Root::Variable(WORKSPACE_FOLDER),
        signs: &[".cursor", ".cursorrules", ".cursorignore"],
    },
    Client {
        id: "vscode",
        title: "VS Code",
        tool_limit: Some(128),
        next: "Run \"MCP: List Servers\" and start taskrig.",
        file: File::Json(".vscode/mcp.json"),
        section: &["servers"],
        is_typed: true,
        root: Root::Variable(WORKSPACE_FOLDER),
        signs: &[VSCODE, ".github/copilot-instructions.md"],
    },
    Client {
        id: "claude-code",
        title: "Claude Code",
        tool_limit: None,
        next: "Start claude in the project and approve the server.",
        file: File::Json(".mcp.json"),
        section: &["mcpServers"],
        is_typed: true,
        root: Root::Found,
        signs: &[".claude", "CLAUDE.md", ".mcp.json"],
    },
    Client {
        id: "claude-desktop",
        title: "Claude Desktop",
        tool_limit: None,
        next: "Quit Claude Desktop and start it again.",
        file: File::Desktop("Claude/claude_desktop_config.json"),
        section: &["mcpServers"],
        is_typed: false,
        root: Root::Absolute,
        signs: &[],
    },
    Client {
        id: "codex",
        title: "Codex",
        tool_limit: None,
        next: "Start codex in the project and trust the folder.",
        file: File::Toml(".codex/config.toml"),
        section: &["mcp_servers"],
        is_typed: false,
        root: Root::Found,
        signs: &[".codex", "AGENTS.md"],
    },
    Client {
        id: "gemini",
        title: "Gemini CLI",
        tool_limit: None,
        next: "Start gemini in the project and trust the folder.",
        file: File::Json(".gemini/settings.json"),
        section: &["mcpServers"],
        is_typed: false,
        root: Root::Found,
        signs: &[".gemini", "GEMINI.md"],
    },
    Client {
        id: "zed",
        title: "Zed",
        tool_limit: None,
        next: "Open the project in Zed and trust it.",
        file: File::Json(".zed/settings.json"),
        section: &["context_servers"],
        is_typed: false,
        root: Root::Found,
        signs: &[".zed"],
    },
    Client {
        id: "devcontainer",
        title: "VS Code in a dev container",
        tool_limit: Some(128),
        next: "Install taskrig in the image, as its dev container Feature does, and rebuild.",
        file: File::DevContainer,
        section: &["customizations", "vscode", "mcp", "servers"],
        is_typed: true,
        // The entry ends up in the container user's mcp.json, where `${workspaceFolder}` stops it
        // from starting.
        root: Root::Hint("${containerWorkspaceFolder}"),
        signs: &[".devcontainer", ".devcontainer.json"],
    },
];

impl Client {
    pub fn named(id: &str) -> Option<&'static Self> {
        CLIENTS.iter().find(|client| client.id == id)
    }

    /// What in the project shows that this client is used.
    pub fn sign_in(&self, root: &Path) -> Option<&'static str> {
        self.signs.iter().copied().find(|sign| root.join(sign).exists())
    }

    /// Those that the project shows signs of. A `.vscode` that holds only a tasks.json, which `init`
    /// may have written itself, counts only if nothing else does.
    pub fn in_use(root: &Path) -> Vec<&'static Self> {
        let mut files = root.join(VSCODE).read_dir().into_iter().flatten().flatten();
        let has_more = files.any(|file| file.path() != root.join(TASKS_JSON));
        let signed = || CLIENTS.iter().filter(|client| client.sign_in(root).is_some());
        let is_sure = |sign: &&str| (*sign != VSCODE || has_more) && root.join(sign).exists();
        let sure: Vec<_> = signed().filter(|client| client.signs.iter().any(is_sure)).collect();
        if sure.is_empty() { signed().collect() } else { sure }
    }

    /// Its config files, which need not exist. Only dev containers can have several.
    pub(super) fn files(&self, root: &Path) -> Result<Vec<PathBuf>> {
        Ok(match self.file {
            File::Json(name) | File::Toml(name) => vec![root.join(name)],
            File::Desktop(name) => vec![desktop_settings()?.join(name)],
            File::DevContainer => dev_containers(root),
        })
    }
}

fn desktop_settings() -> Result<PathBuf> {
    let folders = etcetera::base_strategy::choose_native_strategy()
        .map_err(|_| IO.error("Cannot find the home folder").hint("Set HOME."))?;
    // To the library, a Mac's config folder is Preferences, where only the system writes.
    Ok(if Os::current() == Os::MacOs { folders.data_dir() } else { folders.config_dir() })
}

fn dev_containers(root: &Path) -> Vec<PathBuf> {
    let folder = root.join(".devcontainer");
    let usual = folder.join("devcontainer.json");
    let variants = folder.read_dir().into_iter().flatten().flatten();
    let mut found: Vec<_> = variants.map(|entry| entry.path().join("devcontainer.json")).collect();
    found.extend([usual.clone(), root.join(".devcontainer.json")]);
    found.retain(|file| file.exists());
    found.sort();
    if found.is_empty() { vec![usual] } else { found }
}
