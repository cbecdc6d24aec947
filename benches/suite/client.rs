//! An MCP client with no thread of its own, so that it adds as little as it can to a measurement.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

pub struct Client {
    pub child: Child,
    replies: BufReader<ChildStdout>,
    last_id: u64,
    /// When the latest message had been read, and not yet parsed.
    heard: Instant,
}

impl Client {
    pub fn start(command: &mut Command) -> Self {
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let replies = BufReader::with_capacity(1 << 16, child.stdout.take().unwrap());
        let mut client = Self { child, replies, last_id: 0, heard: Instant::now() };
        let info = json!({"name": "bench", "version": "1"});
        client.request(
            "initialize",
            json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": info}),
        );
        client.send(json!({"method": "notifications/initialized"}));
        client
    }

    /// From starting the server to the answer to `ask`.
    pub fn time_to_first<T>(command: &mut Command, ask: impl FnOnce(&mut Self) -> T) -> Duration {
        let start = Instant::now();
        let mut client = Self::start(command);
        ask(&mut client);
        client.heard - start
    }

    pub fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        self.child.stdin.as_mut().unwrap().write_all(format!("{message}\n").as_bytes()).unwrap();
    }

    pub fn ask(&mut self, method: &str, params: Value) -> u64 {
        self.last_id += 1;
        self.send(json!({"id": self.last_id, "method": method, "params": params}));
        self.last_id
    }

    pub fn begin(&mut self, tool: &str, arguments: Value) -> u64 {
        self.ask("tools/call", json!({"name": tool, "arguments": arguments}))
    }

    /// The next reply, to whichever request.
    pub fn reply(&mut self) -> Value {
        loop {
            let mut line = String::new();
            assert!(self.replies.read_line(&mut line).unwrap() > 0, "the server ended");
            self.heard = Instant::now();
            // One peer prints other things on its standard output too.
            let message: Value = serde_json::from_str(&line).unwrap_or_default();
            if message.get("id").is_some() {
                return message;
            }
        }
    }

    pub fn request(&mut self, method: &str, params: Value) -> Value {
        let id = self.ask(method, params);
        let mut reply =
            std::iter::repeat_with(|| self.reply()).find(|reply| reply["id"] == id).unwrap();
        assert!(reply["result"].is_object() && reply["result"]["isError"] != true, "{reply}");
        reply["result"].take()
    }

    /// The result of a call that must succeed.
    pub fn call(&mut self, tool: &str, arguments: Value) -> Value {
        self.request("tools/call", json!({"name": tool, "arguments": arguments}))["structuredContent"].take()
    }

    pub fn time(&mut self, tool: &str, arguments: Value) -> Duration {
        let start = Instant::now();
        self.call(tool, arguments);
        self.heard - start
    }

    /// A figure in kB from Linux's `/proc/PID/status`, in MB.
    pub fn memory(&self, field: &str) -> f64 {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.child.id()))
            .unwrap_or_default();
        let kib = status
            .split(field)
            .nth(1)
            .and_then(|rest| rest.split_whitespace().next()?.parse().ok());
        kib.unwrap_or(f64::NAN) * 1024.0 / 1e6
    }
}

impl Drop for Client {
    /// In good order, so that no clean-up runs on into the next measurement.
    fn drop(&mut self) {
        self.child.stdin = None;
        let _ = self.child.wait();
    }
}
