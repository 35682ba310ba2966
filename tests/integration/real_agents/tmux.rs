//! A terminal that the test types in, on a tmux server of its own.

use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use crate::fixture::{eventually, run};

pub struct Tmux {
    socket: PathBuf,
}

impl Tmux {
    /// Runs the program of `like`, in its folder and with its variables, on other arguments.
    pub fn start(socket: PathBuf, like: &Command, arguments: &[&str]) -> Self {
        let tmux = Self { socket };
        let mut server = tmux.command();
        server.envs(like.get_envs().filter_map(|(name, value)| Some((name, value?))));
        server.current_dir(like.get_current_dir().unwrap());
        server.args(["-f", "/dev/null", "new-session", "-d", "-x", "120", "-y", "40"]);
        run(server.arg(like.get_program()).args(arguments), b"").ok();
        tmux
    }

    #[track_caller]
    pub fn wait_for(&self, words: &str) {
        eventually(&format!("the screen shows {words:?}"), || self.screen().contains(words));
    }

    pub fn press_enter(&self) {
        // Agents ignore a key that comes just after a prompt opens, or take it for part of a paste.
        std::thread::sleep(Duration::from_secs(1));
        run(self.command().args(["send-keys", "Enter"]), b"").ok();
    }

    pub fn submit(&self, words: &str) {
        run(self.command().args(["send-keys", "-l", words]), b"").ok();
        self.wait_for(words);
        self.press_enter();
    }

    fn screen(&self) -> String {
        run(self.command().args(["capture-pane", "-p"]), b"").stdout
    }

    fn command(&self) -> Command {
        let mut command = Command::new(which::which("tmux").expect("these tests need tmux"));
        command.env_clear().env("LANG", "C.UTF-8").arg("-S").arg(&self.socket);
        command
    }
}

impl Drop for Tmux {
    fn drop(&mut self) {
        if std::thread::panicking() {
            drop(std::io::copy(&mut self.screen().as_bytes(), &mut std::io::stderr()));
        }
        drop(self.command().arg("kill-server").output());
    }
}
