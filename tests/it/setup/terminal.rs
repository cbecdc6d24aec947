//! What a person at a terminal is asked.

use std::fs::{File, OpenOptions};
use std::io::{Read, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::process::{Child, Command};
use std::sync::{Arc, Mutex};

use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};
use rustix::termios::{LocalModes, Winsize, tcgetattr, tcsetwinsize};
use serde_json::json;

use super::{TASKS, jsonc};
use crate::harness::{Scratch, wait_for, wait_until};

/// A program on a pseudo-terminal.
pub struct Terminal {
    child: Child,
    keyboard: File,
    screen: Arc<Mutex<String>>,
}

impl Terminal {
    pub fn start(mut command: Command) -> Self {
        let keyboard = File::from(openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap());
        grantpt(&keyboard).and_then(|()| unlockpt(&keyboard)).unwrap();
        let name = ptsname(&keyboard, Vec::new()).unwrap().into_string().unwrap();
        let inner = OpenOptions::new()
            .read(true)
            .write(true)
            .custom_flags(libc::O_NOCTTY)
            .open(name)
            .unwrap();
        tcsetwinsize(&inner, Winsize { ws_row: 40, ws_col: 200, ws_xpixel: 0, ws_ypixel: 0 })
            .unwrap();
        command.stdin(inner.try_clone().unwrap()).stdout(inner.try_clone().unwrap()).stderr(inner);
        let child = command.env("TERM", "xterm").spawn().unwrap();
        let (screen, mut output) = (Arc::<Mutex<String>>::default(), keyboard.try_clone().unwrap());
        let shown = screen.clone();
        std::thread::spawn(move || {
            let mut buffer = [0; 4096];
            while let Ok(length @ 1..) = output.read(&mut buffer) {
                *shown.lock().unwrap() += &String::from_utf8_lossy(&buffer[..length]);
            }
        });
        Self { child, keyboard, screen }
    }

    /// Types `keys` once `prompt` is shown anew and the program waits for a key.
    #[track_caller]
    pub fn answer(&mut self, prompt: &str, keys: &str) {
        wait_until(prompt, || self.screen.lock().unwrap().contains(prompt));
        let is_raw =
            || !tcgetattr(&self.keyboard).unwrap().local_modes.contains(LocalModes::ICANON);
        wait_until("a read of keys", is_raw);
        self.screen.lock().unwrap().clear();
        self.keyboard.write_all(keys.as_bytes()).unwrap();
    }

    #[track_caller]
    pub fn succeeds(mut self) {
        let status = wait_for("the program to end", || self.child.try_wait().unwrap());
        assert!(status.success(), "{}", self.screen.lock().unwrap());
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

#[test]
fn expose_offers_the_tasks_that_are_no_tools_yet() {
    let scratch = Scratch::new(json!([
        {"label": "done", "command": "true", "options": {"mcp": {"tool": "done"}}},
        {"label": "first", "command": "true"},
        {"label": "second", "command": "true"},
    ]));
    let mut terminal = Terminal::start(scratch.command(&["expose"]));
    terminal.answer("[ ] second", " ");
    terminal.answer("[x] first", "\r");
    terminal.succeeds();
    let tasks = jsonc(&scratch.read(TASKS))["tasks"].take();
    assert_eq!(
        (&tasks[1]["options"]["mcp"]["tool"], tasks[2].get("options")),
        (&json!("first"), None)
    );
}

#[test]
fn init_ticks_the_clients_in_use_and_asks_before_it_writes_tasks() {
    for (key, is_written) in [("\r", true), ("n\r", false)] {
        let scratch = Scratch::empty();
        scratch.write("GEMINI.md", "");
        scratch.write("Cargo.toml", "");
        let mut terminal = Terminal::start(scratch.command(&["init"]));
        terminal.answer("[x] Gemini CLI (found GEMINI.md)", "\r");
        terminal.answer("Write it?", key);
        terminal.succeeds();
        assert!(
            scratch.path(".gemini/settings.json").exists() && !scratch.path(".cursor").exists()
        );
        assert_eq!(scratch.path(TASKS).exists(), is_written);
    }
}
