//! Which shell runs a shell task, and the line that VS Code would give it. The author's text is
//! quoted here, faithfully and so not safely; a caller's is left to `literal`.

use serde_json::Value;

use super::Host;
use super::literal::program_name;
use super::text::{Piece, Text};
use crate::error::Result;
use crate::tasks_json::json::{self, Object};
use crate::tasks_json::{CommandOptions, Env, Os, Quoting, Settings, read_env};

/// Its strings may hold variables.
pub struct Shell {
    pub program: String,
    pub args: Vec<String>,
    pub env: Env,
}

impl Shell {
    pub fn choose(options: &CommandOptions, settings: &Settings, host: &Host) -> Result<Self> {
        let mut shell = Self::of_profile(settings, host.os)?
            .unwrap_or_else(|| Self::plain(host.shell(), host.os));
        if let Some(program) = &options.shell_executable {
            // A shell that the task names gets no flag that the task doesn't name.
            return Ok(Self {
                program: program.clone(),
                args: options.shell_args.clone().unwrap_or_default(),
                ..shell
            });
        }
        shell.args = options.shell_args.clone().unwrap_or(shell.args);
        let flags: &[&str] = match (host.os, program_name(&shell.program).as_str()) {
            (Os::Windows, "powershell" | "pwsh") => &["-Command"],
            (Os::Windows, "wsl") => &["-e"],
            (Os::Windows, "cmd") => &["/d", "/c"],
            _ => &["-c"],
        };
        for flag in flags {
            if !shell.args.iter().any(|arg| arg.eq_ignore_ascii_case(flag)) {
                shell.args.push((*flag).into());
            }
        }
        Ok(shell)
    }

    fn of_profile(settings: &Settings, os: Os) -> Result<Option<Self>> {
        let setting =
            |name: &str| settings.get(&format!("terminal.integrated.{name}.{}", os.key()));
        if let Some(shell) = setting("automationProfile")?.and_then(Self::read_profile) {
            return Ok(Some(shell));
        }
        let Some(name) = setting("defaultProfile")?.and_then(Value::as_str) else {
            return Ok(None);
        };
        let built_in = match name {
            "bash" | "zsh" | "fish" | "sh" | "pwsh" => Some(name),
            "Command Prompt" => Some("cmd.exe"),
            "PowerShell" => Some("powershell.exe"),
            "Git Bash" => Some(r"${env:ProgramFiles}\Git\bin\bash.exe"),
            _ => None,
        };
        let defined = setting("profiles")?.and_then(|profiles| Self::read_profile(&profiles[name]));
        Ok(defined.or_else(|| Some(Self::plain(built_in?, os))))
    }

    fn read_profile(profile: &Value) -> Option<Self> {
        let program = json::strings(&profile["path"]).into_iter().next()?;
        Some(Self {
            program,
            args: json::strings(&profile["args"]),
            env: read_env(&profile["env"]).unwrap_or_default(),
        })
    }

    fn plain(program: &str, os: Os) -> Self {
        // On macOS a user's PATH comes from the login files, so VS Code's profiles are login shells.
        let is_login =
            os == Os::MacOs && matches!(program_name(program).as_str(), "bash" | "zsh" | "fish");
        Self {
            program: program.into(),
            args: Vec::from_iter(is_login.then(|| "-l".into())),
            env: Env::new(),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Family {
    Posix,
    PowerShell,
    Cmd,
}

pub struct Quotes {
    family: Family,
    is_windows: bool,
    strong: Option<char>,
    weak: Option<char>,
    /// The escape character, and the characters that it is put before.
    escape: Option<(char, String)>,
}

/// A word of the task after expansion.
pub type Quotable = (Text, Option<Quoting>);

impl Quotes {
    pub fn new(shell: &str, os: Os, custom: Option<&Object>) -> Self {
        let family = match (program_name(shell).as_str(), os) {
            ("cmd", _) => Family::Cmd,
            ("powershell", _) => Family::PowerShell,
            ("bash" | "zsh", _) | (_, Os::Linux | Os::MacOs) => Family::Posix,
            (_, Os::Windows) => Family::PowerShell,
        };
        let (strong, weak, escape) = match (custom, family) {
            (Some(custom), _) => {
                let mark = |value: Option<&Value>| value?.as_str()?.chars().next();
                let escape = custom.get("escape").unwrap_or(&Value::Null);
                let escaped = escape["charsToEscape"].as_str().unwrap_or(" ").to_owned();
                let escape = mark(escape.get("escapeChar").or(Some(escape))).map(|c| (c, escaped));
                (mark(custom.get("strong")), mark(custom.get("weak")), escape)
            }
            (None, Family::Posix) => (Some('\''), Some('"'), Some(('\\', " \"'".into()))),
            (None, Family::PowerShell) => (Some('\''), Some('"'), Some(('`', " \"'()".into()))),
            (None, Family::Cmd) => (Some('"'), None, None),
        };
        Self { family, is_windows: os == Os::Windows, strong, weak, escape }
    }

    /// `written` is the command before its variables were expanded.
    pub fn line(&self, written: &str, command: Quotable, args: Vec<Quotable>) -> Text {
        if args.is_empty()
            && command.1.is_none()
            && (command.0.outline() == written || self.needs_quotes(written))
        {
            return command.0;
        }
        let (mut line, command_is_quoted) = self.quote(command);
        let mut some_arg_is_quoted = false;
        for arg in args {
            let (arg, is_quoted) = self.quote(arg);
            some_arg_is_quoted |= is_quoted;
            line.push_str(" ");
            line.append(arg);
        }
        match self.family {
            Family::Cmd if self.is_windows && command_is_quoted && some_arg_is_quoted => {
                wrap("\"", line, "\"")
            }
            Family::PowerShell if self.is_windows && command_is_quoted => wrap("& ", line, ""),
            _ => line,
        }
    }

    /// Whether `text` has a space outside quotes, and is not in quotes as a whole.
    fn needs_quotes(&self, text: &str) -> bool {
        let is_quote = |c: char| Some(c) == self.strong || Some(c) == self.weak;
        let mut ends = text.chars();
        if ends.next().is_some_and(|first| is_quote(first) && ends.next_back() == Some(first)) {
            return false;
        }
        let mut open = None;
        text.chars().any(|c| {
            match open {
                Some(quote) if c == quote => open = None,
                None if is_quote(c) => open = Some(c),
                _ => {}
            }
            c == ' ' && open.is_none()
        })
    }

    fn quote(&self, (mut text, quoting): Quotable) -> (Text, bool) {
        let quoting =
            quoting.or_else(|| self.needs_quotes(&text.outline()).then_some(Quoting::Strong));
        let mark = match (quoting, &self.escape) {
            (Some(Quoting::Strong), _) => self.strong,
            (Some(Quoting::Weak), _) => self.weak,
            (Some(Quoting::Escape), Some((escape, escaped))) => {
                for piece in &mut text.0 {
                    if let Piece::Authored(authored) = piece {
                        let with_escape =
                            |c| escaped.contains(c).then_some(*escape).into_iter().chain([c]);
                        authored.text = authored.text.chars().flat_map(with_escape).collect();
                    }
                }
                return (text, true);
            }
            _ => None,
        };
        match mark.map(String::from) {
            Some(mark) => (wrap(&mark, text, &mark), true),
            None => (text, false),
        }
    }
}

fn wrap(before: &str, text: Text, after: &str) -> Text {
    let mut wrapped = Text::from(before);
    wrapped.append(text);
    wrapped.push_str(after);
    wrapped
}
