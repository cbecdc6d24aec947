//! `serve --http`. The protocol itself is checked by the MCP conformance suite, in `.ci/setup`.

use std::fs::{self, File, Permissions};
use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::{Child, Command};
use std::time::Duration;

use serde_json::{Value, json};

use super::project;
use crate::harness::{Scratch, finish, wait_for, wait_until};

const TOKEN: &str = "Authorization: Bearer sesame";
const ENDLESS: &str = "echo $$ >pid.new; mv pid.new pid; exec sleep 1000";

struct Server {
    child: Child,
    port: u16,
    /// What it told the user as it started.
    said: String,
}

struct Reply {
    status: u16,
    headers: Vec<String>,
    body: BufReader<TcpStream>,
}

impl Server {
    fn start(scratch: &Scratch, args: &[&str]) -> Self {
        Self::of(scratch, scratch.command(&["serve"]).args(args).env("TASKRIG_TOKEN", "sesame"))
    }

    fn of(scratch: &Scratch, command: &mut Command) -> Self {
        let log = scratch.base.join("stderr");
        let child = command.stderr(File::create(&log).unwrap()).spawn().unwrap();
        let mut server = Self { child, port: 0, said: String::new() };
        server.port = wait_for("the server to listen", || {
            server.said = scratch.read(&log);
            assert!(!server.said.contains("error:"), "{}", server.said);
            server.said.split_once("/mcp\n")?.0.rsplit_once(':')?.1.parse().ok()
        });
        server
    }

    fn request(&self, method: &str, headers: &[&str], body: &str) -> Reply {
        self.request_at("/mcp", method, headers, body)
    }

    fn request_at(&self, path: &str, method: &str, headers: &[&str], body: &str) -> Reply {
        let mut stream = TcpStream::connect(("127.0.0.1", self.port)).unwrap();
        stream.set_read_timeout(Some(Duration::from_secs(120))).unwrap();
        let host =
            (!headers.iter().any(|header| header.starts_with("Host"))).then_some("Host: localhost");
        let usual =
            ["Content-Type: application/json", "Accept: application/json, text/event-stream"];
        let headers = [headers, host.as_slice(), &usual].concat().join("\r\n");
        let request = format!(
            "{method} {path} HTTP/1.1\r\n{headers}\r\nContent-Length: {}\r\n\r\n{body}",
            body.len()
        );
        stream.write_all(request.as_bytes()).unwrap();
        let mut body = BufReader::new(stream);
        let headers: Vec<_> =
            (&mut body).lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
        Reply { status: headers[0][9..12].parse().unwrap(), headers, body }
    }

    fn post(&self, headers: &[&str], mut message: Value) -> Reply {
        message["jsonrpc"] = "2.0".into();
        self.request("POST", headers, &message.to_string())
    }

    fn initialize(&self, headers: &[&str]) -> Reply {
        let params = json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}});
        self.post(headers, json!({"id": 0, "method": "initialize", "params": params}))
    }

    /// The header that names a new session.
    fn session(&self) -> String {
        let session = self.initialize(&[TOKEN]).header("mcp-session-id");
        assert_eq!(
            self.post(&[TOKEN, &session], json!({"method": "notifications/initialized"})).status,
            202
        );
        session
    }

    fn begin(&self, session: &str, tool: &str, arguments: Value) -> Reply {
        let params = json!({"name": tool, "arguments": arguments});
        self.post(&[TOKEN, session], json!({"id": 1, "method": "tools/call", "params": params}))
    }

    fn call(&self, session: &str, tool: &str, arguments: Value) -> Value {
        self.begin(session, tool, arguments).message()["result"]["structuredContent"].take()
    }

    fn token_file(&self) -> PathBuf {
        self.said.lines().find_map(|line| line.split_once("The token is in ")).unwrap().1.into()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

impl Reply {
    fn header(&self, name: &str) -> String {
        self.headers.iter().find(|header| header.starts_with(name)).unwrap().clone()
    }

    fn message(&mut self) -> Value {
        let mut lines = (&mut self.body).lines().map(Result::unwrap);
        lines.find_map(|line| serde_json::from_str(line.strip_prefix("data: ")?).ok()).unwrap()
    }
}

fn tool(command: &str) -> Scratch {
    Scratch::new(
        json!([{"label": "t", "type": "shell", "command": command, "options": {"mcp": {"tool": "t"}}}]),
    )
}

#[test]
fn it_listens_on_loopback_and_a_task_never_sees_the_token() {
    let scratch = tool("echo \"[$TASKRIG_TOKEN]\"");
    for address in ["0", ":0", "127.0.0.1:0"] {
        let server = Server::start(&scratch, &["--http", address]);
        assert!(
            server.said.contains("http://127.0.0.1:") && !server.said.contains("sesame"),
            "{}",
            server.said
        );
        assert_eq!(server.call(&server.session(), "t", json!({}))["stdout"], "[]\n");
    }
}

#[test]
fn every_request_needs_the_token() {
    let scratch = tool("touch ran");
    let server = Server::start(&scratch, &["--http", "0"]);
    let session = server.session();
    let call = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "t"}})
        .to_string();
    for wrong in [
        "X: none",
        "Authorization: Bearer",
        "Authorization: Bearer sesam",
        "Authorization: Bearer sesame2",
        "Authorization: Basic sesame",
    ] {
        for (method, body) in [("POST", &*call), ("GET", ""), ("DELETE", "")] {
            let reply = server.request(method, &[wrong, &session], body);
            assert_eq!(reply.status, 401, "{method} {wrong}");
            assert!(reply.header("www-authenticate").contains("Bearer"));
        }
    }
    assert!(!scratch.path("ran").exists());
    assert_eq!(server.initialize(&["authorization: bearer sesame"]).status, 200);
}

#[test]
fn the_path_may_end_with_a_slash() {
    let server = Server::start(&project(), &["--http", "0"]);
    let session = server.session();
    let ping = r#"{"jsonrpc": "2.0", "id": 1, "method": "ping"}"#;
    let status = |path, token| server.request_at(path, "POST", &[token, &session], ping).status;
    assert_eq!(
        [status("/mcp/", TOKEN), status("/mcp/", "X: none"), status("/", TOKEN)],
        [200, 401, 404]
    );
}

#[test]
fn a_foreign_origin_or_host_is_forbidden_with_or_without_the_token() {
    let server = Server::start(&project(), &["--http", "0", "--allow-host", "box.test:80"]);
    for foreign in [
        "Origin: https://example.com",
        "Origin: http://localhost.example.com",
        "Origin: http://192.0.2.1",
        "Origin: null",
        "Origin: localhost",
        "Host: example.com",
        "Host: 127.0.0.1.example.com",
        "Host: 192.0.2.1",
    ] {
        assert_eq!(
            (server.initialize(&[TOKEN, foreign]).status, server.initialize(&[foreign]).status),
            (403, 403),
            "{foreign}"
        );
    }
    for own in [
        "Origin: http://localhost:6274",
        "Origin: http://[::1]",
        "Host: 127.0.0.1:9",
        "Host: [::1]:9",
        "Host: Box.test:9",
    ] {
        assert_eq!(server.initialize(&[TOKEN, own]).status, 200, "{own}");
    }
}

#[test]
fn on_every_interface_it_warns_and_takes_addresses_but_still_no_names() {
    let server = Server::start(&project(), &["--http", "0.0.0.0:0"]);
    assert!(server.said.contains("unencrypted"), "{}", server.said);
    let status = |header| server.initialize(&[TOKEN, header]).status;
    assert_eq!(
        ["Host: 192.0.2.1:1", "Host: example.com", "Origin: http://192.0.2.1"].map(status),
        [200, 403, 403]
    );
}

#[test]
fn without_a_token_it_makes_a_private_one_and_keeps_it() {
    let scratch = project();
    let start = || {
        Server::of(&scratch, scratch.command(&["serve", "--http", "0"]).env("TASKRIG_TOKEN", ""))
    };
    let first = start();
    let file = first.token_file();
    let token = scratch.read(&file).trim().to_owned();
    assert!(file.starts_with(&scratch.home) && token.len() == 64 && !first.said.contains(&token));
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert_eq!(first.initialize(&["Authorization: Bearer "]).status, 401);
    drop(first);
    assert_eq!(start().initialize(&[&format!("Authorization: Bearer {token}")]).status, 200);

    scratch.write("../other/.vscode/tasks.json", "{}");
    let other =
        Server::of(&scratch, &mut scratch.command(&["serve", "--http", "0", "-p", "../other"]));
    assert_ne!(scratch.read(other.token_file()).trim(), token);

    fs::set_permissions(&file, Permissions::from_mode(0o644)).unwrap();
    assert!(scratch.cli(&["serve", "--http", "0"]).stderr.contains("other users can read"));
}

#[test]
fn it_refuses_to_start_on_what_it_cannot_use() {
    let scratch = project();
    let server = Server::start(&scratch, &["--http", "0"]);
    scratch.write("empty", "\n");
    fs::set_permissions(scratch.path("empty"), Permissions::from_mode(0o600)).unwrap();
    for (args, code, why) in [
        (&["localhost"][..], 2, "a port or HOST:PORT"),
        (&["70000"], 2, "a port or HOST:PORT"),
        (&["http://localhost:1"], 2, "a port or HOST:PORT"),
        (&[&server.port.to_string()], 6, "Cannot listen on"),
        (&["0", "--token-file", "empty"], 2, "empty: a token must be"),
    ] {
        let refused = scratch.cli(&[&["serve", "--http"], args].concat());
        assert!(refused.code == Some(code) && refused.stderr.contains(why), "{refused:?}");
    }
}

#[test]
fn sessions_share_one_actor_and_their_runs() {
    let scratch = tool("echo once");
    let server = Server::start(&scratch, &["--http", "0", "--actor", "box"]);
    let (first, second) = (server.session(), server.session());
    let run = server.call(&first, "t", json!({}))["runId"].take();
    assert_eq!(server.call(&second, "run_status", json!({"runId": run}))["stdout"], "once\n");
    let task = scratch.json(&["task", "add", "A task", "--description", "x"]);
    assert!(task.get("error").is_none(), "{task}");
    for session in [first, second] {
        let claimed = server.call(&session, "task_claim", json!({"ref": "TASK-1"}));
        assert!(
            claimed.get("error").is_none() && claimed.to_string().contains("\"box\""),
            "{claimed}"
        );
    }
}

#[test]
fn a_client_without_a_handshake_ends_its_run_by_hanging_up() {
    let scratch = tool(ENDLESS);
    let server = Server::start(&scratch, &["--http", "0"]);
    let meta = json!({"io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {}, "progressToken": 1});
    let call = json!({"id": 1, "method": "tools/call", "params": {"name": "t", "_meta": meta}});
    let waiting = server.post(
        &[TOKEN, "MCP-Protocol-Version: 2026-07-28", "Mcp-Method: tools/call", "Mcp-Name: t"],
        call,
    );
    assert_eq!(waiting.status, 200);
    assert_run_ends(&scratch, || drop(waiting));
}

#[test]
fn a_listening_client_hears_of_a_new_tool() {
    let scratch = Scratch::new(json!([{"label": "t", "command": "true"}]));
    let server = Server::start(&scratch, &["--http", "0"]);
    let mut stream = server.request("GET", &[TOKEN, &server.session()], "");
    scratch.cli(&["expose", "t"]).ok();
    assert_eq!(stream.message()["method"], "notifications/tools/list_changed");
}

#[test]
fn a_run_ends_with_its_call_its_session_or_the_server() {
    let ends: [fn(&Server, &str); 3] = [
        |server, session| {
            let cancel = json!({"method": "notifications/cancelled", "params": {"requestId": 1}});
            server.post(&[TOKEN, session], cancel);
        },
        |server, session| drop(server.request("DELETE", &[TOKEN, session], "")),
        |server, _| drop(finish(Command::new("kill").arg(server.child.id().to_string()))),
    ];
    for end in ends {
        let scratch = tool(ENDLESS);
        let server = Server::start(&scratch, &["--http", "0"]);
        let session = server.session();
        let _waiting = server.begin(&session, "t", json!({}));
        assert_run_ends(&scratch, || end(&server, &session));
    }
}

#[track_caller]
fn assert_run_ends(scratch: &Scratch, end: impl FnOnce()) {
    let pid = wait_for("the task", || fs::read_to_string(scratch.path("pid")).ok());
    end();
    let state = || finish(Command::new("ps").args(["-o", "stat=", "-p", pid.trim()])).stdout;
    wait_until("the task to end", || matches!(state().trim().chars().next(), None | Some('Z')));
}
