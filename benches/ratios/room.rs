//! A repository with 16 open sessions, and the hooks that two more of them run.

use std::io::Write as _;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::plug::Plug;

const SESSIONS: usize = 16;
/// The files that hooks edit, which nobody has claimed.
const UNCLAIMED: usize = 1_200;

#[derive(Clone, Copy)]
pub struct Size {
    pub files: usize,
    pub claims: usize,
    pub events: u32,
}

pub struct Room {
    pub binary: PathBuf,
    plugs: Vec<Plug>,
    root: PathBuf,
    _folder: TempDir,
}

pub struct Session<'a> {
    room: &'a Room,
    agent: &'static str,
    id: &'static str,
}

pub struct Hook {
    command: Command,
    payload: String,
}

impl Room {
    pub fn fill(binary: &Path, size: Size) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let mut room = Self {
            binary: binary.to_owned(),
            plugs: Vec::new(),
            root: folder.path().canonicalize().unwrap(),
            _folder: folder,
        };
        let paths: Vec<_> = (0..size.files).map(|n| format!("src/{}/{n}.rs", n / 100)).collect();
        let small = paths.iter().map(|path| (room.root.join(path), String::new()));
        let edited = (0..UNCLAIMED)
            .filter(|_| size.files > 0)
            .map(|n| (room.unclaimed_file(n), format!("{n:2000}")));
        for (file, content) in small.chain(edited) {
            std::fs::create_dir_all(file.parent().unwrap()).unwrap();
            std::fs::write(file, content).unwrap();
        }
        if size.files > 0 {
            // Git reads again, at every status, each file that is no older than its index.
            std::thread::sleep(std::time::Duration::from_secs(1));
        }
        room.commit_all();

        for (number, share) in
            paths[..size.claims].chunks(size.claims.div_ceil(SESSIONS).max(1)).enumerate()
        {
            let mut plug = room.codex_plug(&format!("session-{number}"));
            plug.claim(share);
            room.plugs.push(plug);
        }
        let history = "WITH RECURSIVE n (i) AS (SELECT 0 UNION SELECT i + 1 FROM n WHERE i < ?1)
                       INSERT INTO events (at, session, detail)
                       SELECT at, session, detail FROM n, (SELECT * FROM events ORDER BY id DESC LIMIT 1)";
        if size.claims > 0 {
            room.database().execute(history, [size.events]).unwrap();
        }
        // Or the disk would still be writing the repository out during the measurements.
        assert!(size.files == 0 || Command::new("sync").status().unwrap().success());
        room
    }

    /// A clone, with a room of its own.
    pub fn clone_it(&self) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        // Sparse, since nobody edits in it, and it may be large.
        let clone = self.command("git").args(["clone", "-q", "--sparse", "."]).arg(&root).status();
        assert!(clone.unwrap().success());
        Self { binary: self.binary.clone(), plugs: Vec::new(), root, _folder: folder }
    }

    pub fn write(&self, path: &str, content: &str) -> PathBuf {
        let file = self.root.join(path);
        std::fs::create_dir_all(file.parent().unwrap()).unwrap();
        std::fs::write(&file, content).unwrap();
        file
    }

    pub fn commit_all(&self) {
        let commit = "git init -q && git config user.name B && git config user.email b@example.com \
                      && git config maintenance.auto false && git add . && git commit --allow-empty -qm Start";
        assert!(self.command("sh").args(["-c", commit]).status().unwrap().success());
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn huddle(&self) -> Command {
        self.command(&self.binary)
    }

    pub fn codex_plug(&self, session: &str) -> Plug {
        let mut plug = Plug::start(self.huddle(), "codex-mcp-client");
        plug.meta = json!({"sessionId": session});
        plug
    }

    pub fn claude(&self) -> Session<'_> {
        Session { room: self, agent: "claude", id: "claude" }
    }

    pub fn codex(&self) -> Session<'_> {
        self.codex_named("codex")
    }

    pub fn codex_named(&self, id: &'static str) -> Session<'_> {
        Session { room: self, agent: "codex", id }
    }

    /// As in use, a Plug keeps the database open.
    pub fn keep_open(&mut self) {
        let mut plug = self.codex_plug("peer");
        plug.claim(&["README.md".to_owned()]);
        self.plugs.push(plug);
    }

    pub fn unclaimed_file(&self, number: usize) -> PathBuf {
        self.root.join(format!("src/free/{number}.rs"))
    }

    /// Hooks are silent when they fail, so this shows that they did their work.
    pub fn assert_journalled(&self, edits: usize) {
        let count = |row: &rusqlite::Row<'_>| row.get::<_, u32>(0);
        let journalled =
            self.database().query_row("SELECT count(*) FROM edits WHERE kind = 'edit'", [], count);
        assert_eq!(journalled.unwrap() as usize, edits);
    }

    pub fn database(&self) -> rusqlite::Connection {
        rusqlite::Connection::open(self.root.join(".git/huddle/room.db")).unwrap()
    }

    pub fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).current_dir(&self.root);
        command.env("HUDDLE_HOME", self.root.join(".git/home"));
        command
    }
}

impl Session<'_> {
    pub fn hook(&self, event: &str, tool: &str, input: &Value) -> Hook {
        let payload = json!({
            "hook_event_name": event, "session_id": self.id, "cwd": self.room.root,
            "transcript_path": self.room.root.join(".git/transcript.jsonl"),
            "tool_name": tool, "tool_input": input, "tool_use_id": tool,
        });
        let mut command = self.room.huddle();
        command.args(["hook", self.agent]);
        if self.agent == "claude" {
            command.env("CLAUDE_PID", std::process::id().to_string());
            command.env("CLAUDE_PROJECT_DIR", &self.room.root);
        }
        Hook { command, payload: payload.to_string() }
    }
}

impl Hook {
    /// Sets these fields of the payload.
    pub fn with(self, fields: &Value) -> Self {
        let mut payload: Value = serde_json::from_str(&self.payload).unwrap();
        payload.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        Self { payload: payload.to_string(), ..self }
    }

    /// As the agents run it: with the command from `hooks/claude.json`.
    pub fn through_shell(self) -> Self {
        let wiring: Value = serde_json::from_str(include_str!("../../hooks/claude.json")).unwrap();
        let installed = wiring["hooks"]["PreToolUse"][0]["hooks"][0]["command"].as_str().unwrap();
        let mut command = Command::new("/bin/sh");
        command
            .args(["-c", &installed.replacen("huddle", "\"$0\"", 1)])
            .arg(self.command.get_program());
        command.env_clear().envs(self.command.get_envs().map(|(name, it)| (name, it.unwrap())));
        command.current_dir(self.command.get_current_dir().unwrap());
        Self { command, ..self }
    }

    pub fn run(self) {
        assert_eq!(self.answer(), "");
    }

    pub fn answer(mut self) -> String {
        let piped =
            self.command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = piped.spawn().unwrap();
        child.stdin.take().unwrap().write_all(self.payload.as_bytes()).unwrap();
        let output = child.wait_with_output().unwrap();
        String::from_utf8_lossy(&output.stdout).into_owned()
    }
}
