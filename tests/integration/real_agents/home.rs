//! Runs a pinned vendor CLI with a throw-away home, a cleared environment and a dummy key.

use std::fmt::Write as _;
use std::fs::{self};
use std::io::{BufRead as _, BufReader, Write as _};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::{Value, json};
use tempfile::TempDir;

use super::model::Model;
use crate::fixture::{Background, DEBUG_VARIABLE, HUDDLE, Project, Run, run};

use super::agent::{Agent, Group, Vendor};
use super::tmux::Tmux;

const DUMMY_KEY: &str = "dummy-key";

/// A user's home, in which they have answered the vendors' trust prompts and done nothing else.
pub struct Home {
    folder: TempDir,
    pub reviews_hooks: bool,
    pub codex_sandbox: &'static str,
    pub has_huddle_on_path: bool,
    /// Only a subscriber's Claude Code knows of usage limits.
    pub has_subscription: bool,
}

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
            has_subscription: false,
        }
    }

    /// Opens a session in `cwd`, and waits until its model is first asked for a move.
    pub fn open(&self, vendor: Vendor, project: &Project, cwd: &Path) -> Agent {
        let model = Model::start();
        let command = self.configured(vendor, project, cwd, &model);
        self.start(vendor, command, cwd, model)
    }

    /// Opens a session in a terminal, with a first prompt, where it asks before it runs a command.
    pub fn open_in_terminal(&self, vendor: Vendor, project: &Project) -> (Tmux, Model) {
        let model = Model::start();
        let mut headless = self.configured(vendor, project, &project.root, &model);
        headless.env("OPENCODE_PERMISSION", r#"{"bash": "ask"}"#);
        let arguments: &[&str] = match vendor {
            Vendor::Claude => &["--permission-mode", "default"],
            // The daemon would outlive the test.
            Vendor::Codex => &["--no-daemon", "--ask-for-approval", "on-request"],
            Vendor::Gemini => &["-m", "gemini-2.5-pro", "-i"],
            Vendor::OpenCode => &["--prompt"],
            Vendor::Copilot => &["--no-auto-update", "-i"],
            Vendor::Qwen => &["-i"],
        };
        let arguments = [arguments, &["Do as told."]].concat();
        (Tmux::start(self.folder.path().join("tmux"), &headless, &arguments), model)
    }

    /// Writes the user's own settings for Huddle.
    pub fn set(&self, settings: &str) {
        let folder = self.folder.path().join("home/.config/huddle");
        fs::create_dir_all(&folder).unwrap();
        fs::write(folder.join("config.toml"), settings).unwrap();
    }

    /// As [`Self::open`], but it goes on with a conversation, or with a fork of it.
    pub fn resume(&self, vendor: Vendor, project: &Project, id: &str, forks: bool) -> Agent {
        let model = Model::start();
        let fresh = self.configured(vendor, project, &project.root, &model);
        let mut command = Command::new(fresh.get_program());
        command.env_clear().current_dir(&project.root);
        command.envs(fresh.get_envs().filter_map(|(name, value)| Some((name, value?))));
        if vendor == Vendor::Claude {
            command.args(fresh.get_args()).args(["--resume", id]);
            command.args(forks.then_some("--fork-session"));
        } else {
            command.args(["exec", if forks { "fork" } else { "resume" }, id, "Go on."]);
        }
        self.start(vendor, command, &project.root, model)
    }

    /// As [`Self::open`], by way of `huddle attach`.
    pub fn attach(&self, vendor: Vendor, project: &Project, name: &str) -> Agent {
        let model = Model::start();
        let direct = self.configured(vendor, project, &project.root, &model);
        let mut command = huddle_as(&direct, project);
        command.arg("attach").arg(Path::new(direct.get_program()).file_name().unwrap());
        command.args(["--name", name, "--"]).args(direct.get_args());
        let mut agent = self.start(vendor, command, &project.root, model);
        agent.cwd = project.branch(name)["path"].as_str().unwrap().into();
        agent
    }

    /// As [`Self::open`], by way of `huddle handoff`, which gives the prompt.
    pub fn take_over(&self, vendor: Vendor, project: &Project, from: &str) -> Agent {
        let model = Model::start();
        let direct = self.configured(vendor, project, &project.root, &model);
        let mut command = huddle_as(&direct, project);
        command.args(["handoff", from]).arg(Path::new(direct.get_program()).file_name().unwrap());
        command.args(["--yes", "--"]).args(direct.get_args().take_while(|word| *word != "--"));
        self.start(vendor, command, &project.root, model)
    }

    /// Starts a `huddle` command that launches these agents.
    pub fn crew<const N: usize>(
        &self,
        vendors: [Vendor; N],
        project: &Project,
        args: &[&str],
    ) -> (Background, [Agent; N]) {
        let (mut command, agents) = self.launching(HUDDLE, vendors, project);
        let names = vendors.map(|vendor| format!("{vendor:?}")).join(",");
        command.args(args);
        if !args.contains(&"--agent") {
            command.args(["--agents", &names]);
        }
        (Background::start(&mut command, project.outside.join("huddle.log")), agents)
    }

    /// A program whose `huddle` finds these agents set up, and the others skipped.
    pub fn launching<const N: usize>(
        &self,
        program: &str,
        vendors: [Vendor; N],
        project: &Project,
    ) -> (Command, [Agent; N]) {
        let (mut command, log) = (project.command(program), project.outside.join("huddle.log"));
        let agents = vendors.map(|vendor| {
            let model = Model::start();
            let own = huddle_as(&self.configured(vendor, project, &project.root, &model), project);
            command.envs(own.get_envs().filter_map(|(name, value)| Some((name, value?))));
            Agent::to_be_launched(vendor, model, log.clone())
        });
        let others =
            [Vendor::Claude, Vendor::Codex, Vendor::Gemini, Vendor::OpenCode, Vendor::Copilot];
        let skips =
            others.iter().filter(|it| !vendors.contains(it)).map(|it| format!("{it:?} = 'skip'"));
        project.write("../home/huddle/agents.toml", skips.collect::<Vec<_>>().join("\n"));
        command.env("GEMINI_MODEL", "gemini-2.5-pro");
        (command, agents)
    }

    /// Runs `huddle` as a user who has set this agent up.
    pub fn huddle(&self, vendor: Vendor, project: &Project, args: &[&str]) -> Run {
        let direct = self.configured(vendor, project, &project.root, &Model::start());
        run(huddle_as(&direct, project).args(args), b"")
    }

    fn configured(&self, vendor: Vendor, project: &Project, cwd: &Path, model: &Model) -> Command {
        match vendor {
            Vendor::Claude => self.claude(project, cwd, model),
            Vendor::Codex => self.codex(project, cwd, model),
            Vendor::Gemini => self.gemini(project, cwd, model),
            Vendor::OpenCode => self.opencode(cwd, model),
            Vendor::Copilot => self.copilot(project, cwd, model),
            Vendor::Qwen => self.qwen(cwd, model),
        }
    }

    fn start(&self, vendor: Vendor, command: Command, cwd: &Path, model: Model) -> Agent {
        Agent::start(vendor, command, cwd, model, self.folder.path().join("agent.log"))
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
            .env("LANG", "C.UTF-8")
            .env(DEBUG_VARIABLE, "1");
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
        state["customApiKeyResponses"] = json!({"approved": [DUMMY_KEY]});
        state["projects"][project.root.to_str().unwrap()]["hasTrustDialogAccepted"] = true.into();
        fs::write(state_file, state.to_string()).unwrap();

        let mut command = self.command("claude", cwd);
        command.env("CLAUDE_CONFIG_DIR", config).env("ANTHROPIC_BASE_URL", model.url()).env(
            if self.has_subscription { "CLAUDE_CODE_OAUTH_TOKEN" } else { "ANTHROPIC_API_KEY" },
            DUMMY_KEY,
        );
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

    fn gemini(&self, project: &Project, cwd: &Path, model: &Model) -> Command {
        let auth = json!({"auth": {"selectedType": "gemini-api-key"}});
        let settings = json!({"security": auth, "privacy": {"usageStatisticsEnabled": false}});
        self.write(".gemini/settings.json", &settings);
        let trusted = json!({project.outside.to_str().unwrap(): "TRUST_FOLDER"});
        self.write(".gemini/trustedFolders.json", &trusted);
        let mut command = self.command("gemini", cwd);
        command.env("GEMINI_API_KEY", DUMMY_KEY).env("GOOGLE_GEMINI_BASE_URL", model.url());
        command.args(["-p", "Do as told.", "-m", "gemini-2.5-pro", "--approval-mode", "yolo"]);
        command
    }

    fn opencode(&self, cwd: &Path, model: &Model) -> Command {
        let options = json!({"baseURL": format!("{}/v1", model.url()), "apiKey": DUMMY_KEY});
        let provider =
            json!({"npm": "@ai-sdk/openai-compatible", "options": options, "models": {"m": {}}});
        let config = json!({"model": "script/m", "provider": {"script": provider}});
        self.write(".config/opencode/opencode.json", &config);
        let mut command = self.command("opencode", cwd);
        command.env("OPENCODE_DISABLE_MODELS_FETCH", "1").env("OPENCODE_DISABLE_AUTOUPDATE", "1");
        command.env("npm_config_offline", "true").args(["run", "Do as told."]);
        command
    }

    fn copilot(&self, project: &Project, cwd: &Path, model: &Model) -> Command {
        self.write(".copilot/config.json", &json!({"trustedFolders": [project.root]}));
        let mut command = self.command("copilot", cwd);
        command.env("COPILOT_OFFLINE", "true").env("COPILOT_MODEL", "m");
        command.env("COPILOT_PROVIDER_BASE_URL", format!("{}/v1", model.url()));
        command.env("COPILOT_PROVIDER_API_KEY", DUMMY_KEY);
        // Shared, so that it unpacks itself only once.
        command.env("XDG_CACHE_HOME", concat!(env!("CARGO_TARGET_TMPDIR"), "/copilot"));
        command.args(["-p", "Do as told.", "--allow-all-tools", "--no-auto-update"]);
        command.arg("--add-dir").arg(Path::new(HUDDLE).parent().unwrap());
        command
    }

    fn qwen(&self, cwd: &Path, model: &Model) -> Command {
        // Suggestions and memories are asked of the model too, after the turn.
        let settings = json!({
            "privacy": {"usageStatisticsEnabled": false},
            "ui": {"enableFollowupSuggestions": false},
            "memory": {"enableManagedAutoMemory": false, "enableManagedAutoDream": false, "enableAutoSkill": false},
        });
        self.write(".qwen/settings.json", &settings);
        let mut command = self.command("qwen", cwd);
        command.env("OPENAI_BASE_URL", format!("{}/v1", model.url()));
        command.env("OPENAI_API_KEY", DUMMY_KEY).env("OPENAI_MODEL", "m");
        command
    }

    fn write(&self, path: &str, config: &Value) {
        let file = self.folder.path().join("home").join(path);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(file, config.to_string()).unwrap();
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

/// `huddle`, with an agent's environment and with the pinned agents on PATH.
fn huddle_as(agent: &Command, project: &Project) -> Command {
    let mut command = project.command(HUDDLE);
    command.envs(agent.get_envs().filter_map(|(name, value)| Some((name, value?))));
    let path = agent.get_envs().find(|(name, _)| *name == "PATH").unwrap().1.unwrap();
    let pinned = Path::new(agent.get_program()).parent().map(Path::to_owned);
    let folders = pinned.into_iter().chain(std::env::split_paths(path));
    command.env("PATH", std::env::join_paths(folders).unwrap());
    command
}
