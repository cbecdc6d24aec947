//! A scratch project with a home folder of its own, the CLI, and a small MCP client.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

pub const BIN: &str = env!("CARGO_BIN_EXE_taskrig");

/// Only turns a hang into a failure: no test measures time.
const PATIENCE: Duration = Duration::from_secs(120);

pub struct Scratch {
    _temp: tempfile::TempDir,
    /// Holds `root` and `home`, and has room for siblings such as worktrees and remotes.
    pub base: PathBuf,
    pub root: PathBuf,
    pub home: PathBuf,
}

impl Scratch {
    /// An empty folder, which is no project yet.
    pub fn empty() -> Self {
        let temp = tempfile::tempdir().unwrap();
        let base = temp.path().canonicalize().unwrap();
        let scratch =
            Self { root: base.join("project"), home: base.join("home"), base, _temp: temp };
        fs::create_dir(&scratch.root).unwrap();
        scratch.write(
            "../home/.gitconfig",
            "[user]\nname = Test\nemail = test@example.com\n[init]\ndefaultBranch = main\n",
        );
        scratch
    }

    /// A project with these tasks: a list of them, or the whole file.
    pub fn new(tasks: Value) -> Self {
        let scratch = Self::empty();
        scratch.set_tasks(tasks);
        scratch
    }

    /// Makes it a git repository with everything committed.
    pub fn with_git(self) -> Self {
        self.git(&["init", "-q"]);
        self.git(&["add", "-A"]);
        self.git(&["commit", "-q", "--allow-empty", "-m", "Start"]);
        self
    }

    /// Saves tasks.json by rename, as editors do.
    pub fn set_tasks(&self, tasks: Value) {
        let file =
            if tasks.is_array() { json!({"version": "2.0.0", "tasks": tasks}) } else { tasks };
        self.write(".vscode/tasks.new", format!("{file:#}"));
        fs::rename(self.path(".vscode/tasks.new"), self.path(".vscode/tasks.json")).unwrap();
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.root.join(name)
    }

    pub fn write(&self, name: impl AsRef<Path>, content: impl AsRef<[u8]>) {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    pub fn read(&self, name: impl AsRef<Path>) -> String {
        let path = self.path(name);
        fs::read_to_string(&path).unwrap_or_else(|e| panic!("{}: {e}", path.display()))
    }

    /// `program`, in the project, with an environment that knows nothing of the developer's.
    pub fn program(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.root).stdin(Stdio::null()).env_clear();
        command.env("PATH", std::env::var_os("PATH").unwrap()).env("HOME", &self.home);
        command.envs([("SHELL", "/bin/bash"), ("USER", "tester"), ("GIT_CONFIG_NOSYSTEM", "1")]);
        command
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = self.program(BIN);
        command.args(args);
        command
    }

    pub fn cli(&self, args: &[&str]) -> Finished {
        finish(&mut self.command(args))
    }

    /// What the command prints with `--json`: its result or its error.
    pub fn json(&self, args: &[&str]) -> Value {
        finish(self.command(args).arg("--json")).json()
    }

    pub fn git(&self, args: &[&str]) -> String {
        finish(self.program("git").args(args)).ok()
    }

    pub fn serve(&self, args: &[&str]) -> Client {
        Client::start(self.command(&["serve"]).args(args))
    }
}

#[derive(Debug)]
pub struct Finished {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

pub fn finish(command: &mut Command) -> Finished {
    let output = command.output().unwrap();
    let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
    Finished {
        code: output.status.code(),
        stdout: text(&output.stdout),
        stderr: text(&output.stderr),
    }
}

impl Finished {
    /// The stdout of a command that must have succeeded.
    #[track_caller]
    pub fn ok(self) -> String {
        assert_eq!(self.code, Some(0), "{self:#?}");
        self.stdout
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|e| panic!("{e}: {self:#?}"))
    }
}

pub struct Client {
    pub child: Child,
    /// The result of `initialize`.
    pub info: Value,
    /// Messages that came while another was awaited.
    pub unread: Vec<Value>,
    stdin: Option<ChildStdin>,
    incoming: Receiver<Value>,
    last_id: u64,
}

impl Client {
    /// Starts the server and shakes hands.
    pub fn start(command: &mut Command) -> Self {
        let mut client = Self::spawn(command);
        client.initialize(json!({}));
        client
    }

    pub fn spawn(command: &mut Command) -> Self {
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut child = command.spawn().unwrap();
        let stdout = BufReader::new(child.stdout.take().unwrap());
        let (sender, incoming) = mpsc::channel();
        std::thread::spawn(move || {
            // A server that was killed may leave half a line.
            let mut messages =
                stdout.lines().map_while(|line| serde_json::from_str(&line.ok()?).ok());
            messages.try_for_each(|message| sender.send(message))
        });
        Self {
            stdin: child.stdin.take(),
            child,
            incoming,
            info: Value::Null,
            unread: Vec::new(),
            last_id: 0,
        }
    }

    pub fn initialize(&mut self, capabilities: Value) {
        let client = json!({"name": "test", "version": "1"});
        let hello = json!({"protocolVersion": "2025-06-18", "capabilities": capabilities, "clientInfo": client});
        self.info = self.request("initialize", hello)["result"].take();
        self.send(json!({"method": "notifications/initialized"}));
    }

    pub fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        // A dead server shows when its answer is awaited.
        let _ = self.stdin.as_mut().unwrap().write_all(format!("{message}\n").as_bytes());
    }

    /// Sends a request without waiting, and gives its id.
    pub fn ask(&mut self, method: &str, params: Value) -> u64 {
        self.last_id += 1;
        self.send(json!({"id": self.last_id, "method": method, "params": params}));
        self.last_id
    }

    pub fn begin(&mut self, tool: &str, arguments: Value) -> u64 {
        self.ask("tools/call", json!({"name": tool, "arguments": arguments}))
    }

    /// The first message that is `wanted`, or `None` if the server ends before it.
    pub fn try_message(&mut self, wanted: impl Fn(&Value) -> bool) -> Option<Value> {
        if let Some(index) = self.unread.iter().position(&wanted) {
            return Some(self.unread.remove(index));
        }
        loop {
            match self.incoming.recv_timeout(PATIENCE) {
                Ok(message) if wanted(&message) => return Some(message),
                Ok(message) => self.unread.push(message),
                Err(mpsc::RecvTimeoutError::Disconnected) => return None,
                Err(mpsc::RecvTimeoutError::Timeout) => panic!("the server hangs"),
            }
        }
    }

    pub fn try_reply(&mut self, id: u64) -> Option<Value> {
        self.try_message(|message| message["id"] == id && message.get("method").is_none())
    }

    #[track_caller]
    pub fn reply(&mut self, id: u64) -> Value {
        self.try_reply(id).expect("the server ended")
    }

    /// The next notification or request from the server with this method.
    #[track_caller]
    pub fn notification(&mut self, method: &str) -> Value {
        self.try_message(|message| message["method"] == method).expect("the server ended")
    }

    /// The whole JSON-RPC reply.
    #[track_caller]
    pub fn request(&mut self, method: &str, params: Value) -> Value {
        let id = self.ask(method, params);
        self.reply(id)
    }

    /// The `structuredContent` of the call `id`: its result or its error.
    #[track_caller]
    pub fn result(&mut self, id: u64) -> Value {
        let mut reply = self.reply(id);
        assert!(reply["result"]["structuredContent"].is_object(), "{reply}");
        reply["result"]["structuredContent"].take()
    }

    #[track_caller]
    pub fn call(&mut self, tool: &str, arguments: Value) -> Value {
        let id = self.begin(tool, arguments);
        self.result(id)
    }

    /// The result of a call that must not be refused.
    #[track_caller]
    pub fn ok(&mut self, tool: &str, arguments: Value) -> Value {
        let result = self.call(tool, arguments);
        assert!(result.get("error").is_none(), "{tool}: {result}");
        result
    }

    pub fn tools(&mut self) -> Vec<Value> {
        self.request("tools/list", json!({}))["result"]["tools"].as_array().unwrap().clone()
    }

    pub fn tool_names(&mut self) -> Vec<String> {
        self.tools().iter().map(|tool| tool["name"].as_str().unwrap().to_owned()).collect()
    }

    /// Closes the server's input, as a client does when it quits, and waits for it to end.
    pub fn close(&mut self) -> std::process::ExitStatus {
        self.stdin = None;
        wait_for("the server to end", || self.child.try_wait().unwrap())
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

#[track_caller]
pub fn wait_for<T>(what: &str, mut poll: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(value) = poll() {
            return value;
        }
        assert!(start.elapsed() < PATIENCE, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    wait_for(what, || holds().then_some(()));
}

/// Asserts that the string `value` holds `part`.
#[track_caller]
pub fn assert_has(value: &Value, part: &str) {
    assert!(value.as_str().is_some_and(|text| text.contains(part)), "no {part:?} in {value}");
}
