//! Runs a pinned vendor CLI with a throw-away home, a cleared environment and a dummy key.

use std::fmt::Write as _;
use std::fs::{self, File};
use std::io::{BufRead as _, BufReader, Write as _};
use std::os::unix::process::CommandExt as _;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use serde_json::{Value, json};
use tempfile::TempDir;

use super::model::{Model, Move, Turn};
use crate::fixture::{HUDDLE, Project};

const DUMMY_KEY: &str = "dummy-key";
const PATIENCE: Duration = Duration::from_secs(90);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Vendor {
    Claude,
    Codex,
}

/// A user's home, in which they have answered the vendors' trust prompts and done nothing else.
pub struct Home {
    folder: TempDir,
    pub reviews_hooks: bool,
    pub codex_sandbox: &'static str,
    pub has_huddle_on_path: bool,
}

pub struct Agent {
    vendor: Vendor,
    cwd: PathBuf,
    process: Group,
    model: Model,
    log: PathBuf,
    /// The latest request, which the model has yet to answer.
    pub turn: Turn,
}

/// A process and all that it starts, which end when this is dropped.
struct Group(Child);

impl Home {
    pub fn new() -> Self {
        let folder = tempfile::Builder::new().prefix("huddle-agent-").tempdir().unwrap();
        for name in ["home/.claude", "home/.codex", "tmp"] {
            fs::create_dir_all(folder.path().join(name)).unwrap();
        }
        fs::write(
            folder.path().join("home/.gitconfig"),
            "[user]\nname = Test\nemail = test@example.com\n",
        )
        .unwrap();
        Self {
            folder,
            reviews_hooks: true,
            codex_sandbox: "workspace-write",
            has_huddle_on_path: false,
        }
    }

    /// Opens a session in `cwd`, and waits until its model is first asked for a move.
    pub fn open(&self, vendor: Vendor, project: &Project, cwd: &Path) -> Agent {
        let model = Model::start();
        let command = self.configured(vendor, project, cwd, &model);
        self.start(vendor, command, cwd, model)
    }

    /// As [`Self::open`], by way of `huddle attach`.
    pub fn attach(&self, vendor: Vendor, project: &Project, name: &str) -> Agent {
        let model = Model::start();
        let direct = self.configured(vendor, project, &project.root, &model);
        let program = Path::new(direct.get_program());
        let mut command = project.command(HUDDLE);
        command.envs(direct.get_envs().filter_map(|(name, value)| Some((name, value?))));
        let path = direct.get_envs().find(|(name, _)| *name == "PATH").unwrap().1.unwrap();
        let folders =
            program.parent().map(Path::to_owned).into_iter().chain(std::env::split_paths(path));
        command.env("PATH", std::env::join_paths(folders).unwrap());
        command.arg("attach").arg(program.file_name().unwrap());
        command.args(["--name", name, "--"]).args(direct.get_args());
        let mut agent = self.start(vendor, command, &project.root, model);
        agent.cwd = project.branch(name)["path"].as_str().unwrap().into();
        agent
    }

    fn configured(&self, vendor: Vendor, project: &Project, cwd: &Path, model: &Model) -> Command {
        match vendor {
            Vendor::Claude => self.claude(project, cwd, model),
            Vendor::Codex => self.codex(project, cwd, model),
        }
    }

    fn start(&self, vendor: Vendor, mut command: Command, cwd: &Path, model: Model) -> Agent {
        let log = self.folder.path().join("agent.log");
        let output = File::create(&log).unwrap();
        command.stdin(Stdio::null()).stdout(output.try_clone().unwrap()).stderr(output);
        let process = Group::start(&mut command);
        let turn = next_turn(&model, &log);
        Agent { vendor, cwd: cwd.to_owned(), process, model, log, turn }
    }

    fn command(&self, program: &str, cwd: &Path) -> Command {
        let installed =
            std::env::var_os("HUDDLE_TEST_AGENTS").expect("run these tests with tests/agents/run");
        let tools =
            ["node", "git"].map(|tool| which::which(tool).unwrap().parent().unwrap().to_owned());
        let huddle = Path::new(HUDDLE).parent().filter(|_| self.has_huddle_on_path);
        let system = ["/usr/bin", "/bin"].map(Path::new);
        let folders = tools.iter().map(PathBuf::as_path).chain(system).chain(huddle);
        let path = std::env::join_paths(folders).unwrap();
        let mut command = Command::new(Path::new(&installed).join(program));
        command
            .env_clear()
            .current_dir(cwd)
            .env("PATH", path)
            .env("SHELL", "/bin/bash")
            .env("LANG", "C.UTF-8");
        // Codex refuses a home that is inside the temporary folder.
        command
            .env("HOME", self.folder.path().join("home"))
            .env("TMPDIR", self.folder.path().join("tmp"));
        command
    }

    fn claude(&self, project: &Project, cwd: &Path, model: &Model) -> Command {
        let config = self.folder.path().join("home/.claude");
        let state_file = config.join(".claude.json");
        let mut state: Value =
            serde_json::from_slice(&fs::read(&state_file).unwrap_or_default()).unwrap_or_default();
        state["hasCompletedOnboarding"] = true.into();
        state["projects"][project.root.to_str().unwrap()]["hasTrustDialogAccepted"] = true.into();
        fs::write(state_file, state.to_string()).unwrap();

        let mut command = self.command("claude", cwd);
        command
            .env("CLAUDE_CONFIG_DIR", config)
            .env("ANTHROPIC_BASE_URL", model.url())
            .env("ANTHROPIC_API_KEY", DUMMY_KEY);
        command.args([
            "-p",
            "Do as told.",
            "--permission-mode",
            "acceptEdits",
            "--allowedTools",
            "Bash",
        ]);
        command
    }

    fn codex(&self, project: &Project, cwd: &Path, model: &Model) -> Command {
        let config_file = self.folder.path().join("home/.codex/config.toml");
        let mut config = format!(
            "model_provider = 'script'\nanalytics.enabled = false\n\
             model_providers.script = {{ name = 'script', wire_api = 'responses', base_url = '{}/v1', env_key = 'DUMMY_KEY' }}\n\
             [projects.{}]\ntrust_level = 'trusted'\n",
            model.url(),
            json!(project.root),
        );
        fs::write(&config_file, &config).unwrap();
        if self.reviews_hooks {
            for hook in self.hooks_to_review(cwd) {
                writeln!(
                    config,
                    "[hooks.state.{}]\ntrusted_hash = {}",
                    hook["key"], hook["currentHash"]
                )
                .unwrap();
            }
            fs::write(&config_file, &config).unwrap();
        }
        let mut command = self.command("codex", cwd);
        command.env("DUMMY_KEY", DUMMY_KEY).args([
            "exec",
            "--sandbox",
            self.codex_sandbox,
            "--",
            "Do as told.",
        ]);
        command
    }

    /// What Codex would list at "Hooks need review".
    fn hooks_to_review(&self, cwd: &Path) -> Vec<Value> {
        let mut command = self.command("codex", cwd);
        let mut server = Group::start(
            command
                .arg("app-server")
                .stdin(Stdio::piped())
                .stdout(Stdio::piped())
                .stderr(Stdio::null()),
        );
        let requests = [
            json!({"id": 1, "method": "initialize", "params": {"clientInfo": {"name": "test", "version": "1"}}}),
            json!({"method": "initialized"}),
            json!({"id": 2, "method": "hooks/list", "params": {"cwds": [cwd]}}),
        ];
        for request in requests {
            writeln!(server.0.stdin.as_ref().unwrap(), "{request}").unwrap();
        }
        let lines = BufReader::new(server.0.stdout.as_mut().unwrap()).lines();
        let mut replies = lines.map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());
        let listed = replies.find(|reply| reply["id"] == 2).unwrap();
        listed["result"]["data"][0]["hooks"].as_array().unwrap().clone()
    }
}

/// Each action gives back what the model then hears.
impl Agent {
    pub fn edit(&mut self, path: &str, old: &str, new: &str) -> String {
        let file = self.cwd.join(path);
        match self.vendor {
            Vendor::Claude => {
                let read = self.tool("Read", json!({"file_path": file}));
                read + &self
                    .tool("Edit", json!({"file_path": file, "old_string": old, "new_string": new}))
            }
            Vendor::Codex => self.patch(&format!("*** Update File: {path}\n@@\n-{old}\n+{new}")),
        }
    }

    pub fn create(&mut self, path: &str, content: &str) -> String {
        match self.vendor {
            Vendor::Claude => {
                self.tool("Write", json!({"file_path": self.cwd.join(path), "content": content}))
            }
            Vendor::Codex => {
                let lines = content.trim_end().replace('\n', "\n+");
                self.patch(&format!("*** Add File: {path}\n+{lines}"))
            }
        }
    }

    /// In a script that swallows a denial, as real ones may.
    fn patch(&mut self, hunks: &str) -> String {
        let patch = json!(format!("*** Begin Patch\n{hunks}\n*** End Patch\n"));
        let script = format!("try {{ text(await tools.apply_patch({patch})); }} catch {{}}");
        self.tool("exec", script.into())
    }

    pub fn shell(&mut self, command: &str) -> String {
        match self.vendor {
            Vendor::Claude => self.tool("Bash", json!({"command": command})),
            Vendor::Codex => {
                let call = json!({"cmd": command, "yield_time_ms": 25_000});
                self.tool("exec", format!("text(await tools.exec_command({call}));").into())
            }
        }
    }

    /// Calls a Plug tool, which must have been offered up front.
    pub fn call(&mut self, tool: &str, arguments: Value) -> String {
        let offered = self.turn.tools.iter().find(|name| name.ends_with(tool));
        let name =
            offered.unwrap_or_else(|| panic!("{tool} is not among {:?}", self.turn.tools)).clone();
        self.tool(&name, arguments)
    }

    /// Tries to end the turn, which a hook must then extend.
    pub fn try_to_finish(&mut self) -> String {
        self.play(Move::Say("Done."))
    }

    pub fn finish(mut self) {
        self.model.play(Move::Say("Done."));
        crate::fixture::eventually("the agent exits", || {
            self.process.0.try_wait().unwrap().is_some()
        });
        assert!(
            self.process.0.wait().unwrap().success(),
            "{}",
            fs::read_to_string(&self.log).unwrap()
        );
    }

    pub fn log(&self) -> String {
        fs::read_to_string(&self.log).unwrap()
    }

    fn tool(&mut self, name: &str, input: Value) -> String {
        self.play(Move::Tool(name.to_owned(), input))
    }

    fn play(&mut self, next: Move) -> String {
        self.model.play(next);
        self.turn = next_turn(&self.model, &self.log);
        self.turn.heard.clone()
    }
}

fn next_turn(model: &Model, log: &Path) -> Turn {
    model
        .next_turn(PATIENCE)
        .unwrap_or_else(|| panic!("the agent fell silent:\n{}", fs::read_to_string(log).unwrap()))
}

impl Group {
    fn start(command: &mut Command) -> Self {
        Self(command.process_group(0).spawn().unwrap())
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        if self.0.try_wait().is_ok_and(|status| status.is_none()) {
            drop(Command::new("sh").args(["-c", &format!("kill -9 -{}", self.0.id())]).status());
            drop(self.0.wait());
        }
    }
}
