//! A running agent, and the tool calls that its model can make.

use std::fs::{self, File};
use std::os::unix::process::CommandExt as _;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use serde_json::{Value, json};

use super::model::{Model, Move, Turn};
use crate::fixture::{Project, assert_mentions, patch_hunk};

const PATIENCE: Duration = Duration::from_secs(90);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Vendor {
    Claude,
    Codex,
    Gemini,
    OpenCode,
    Copilot,
    /// Huddle has no adapter for it.
    Qwen,
}

pub struct Agent {
    vendor: Vendor,
    pub cwd: PathBuf,
    /// `None` where Huddle launches it.
    process: Option<Group>,
    model: Model,
    log: PathBuf,
    /// The latest request, which the model has yet to answer.
    pub turn: Turn,
}

/// A process and all that it starts, which end when this is dropped.
pub struct Group(pub Child);

/// Each action gives back what the model then hears.
impl Agent {
    /// Waits until its model is first asked for a move.
    pub fn start(
        vendor: Vendor,
        mut command: Command,
        cwd: &Path,
        model: Model,
        log: PathBuf,
    ) -> Self {
        let output = File::create(&log).unwrap();
        command.stdin(Stdio::null()).stdout(output.try_clone().unwrap()).stderr(output);
        let process = Some(Group::start(&mut command));
        let turn = next_turn(&model, &log);
        Self { vendor, cwd: cwd.to_owned(), process, model, log, turn }
    }

    /// Stands for whichever copy of an agent Huddle has launched. `log` has Huddle's own output.
    pub fn to_be_launched(vendor: Vendor, model: Model, log: PathBuf) -> Self {
        let turn = Turn::default();
        Self { vendor, cwd: PathBuf::new(), process: None, model, log, turn }
    }

    /// Waits for its next launch, whose prompt must mention these.
    #[track_caller]
    pub fn launched(&mut self, project: &Project, parts: &[&str]) -> &mut Self {
        self.turn = next_turn(&self.model, &self.log);
        assert_mentions(&self.turn.heard, parts);
        let vendor = format!("{:?}", self.vendor).to_lowercase();
        let seat = project.peers().into_iter().find(|peer| peer["agent"] == vendor).unwrap();
        self.cwd = seat["checkout"].as_str().unwrap().into();
        self
    }

    /// Ends a launch.
    pub fn say(&mut self, words: &'static str) {
        self.model.play(Move::Say(words));
    }

    /// Ends a launch as its vendor does at a usage limit.
    pub fn hit_limit(&mut self, resets_in: Duration) {
        self.model
            .play(Move::Limit((std::time::UNIX_EPOCH.elapsed().unwrap() + resets_in).as_secs()));
    }

    /// Calls a slow tool again and again. Gives how many answers that took until it was stopped.
    pub fn keep_spending(&mut self, most: usize) -> usize {
        let wait = self.turn.tools.iter().find(|name| name.ends_with("huddle_wait")).unwrap();
        let is_stopped = |_: &usize| {
            self.model.play(Move::Tool(wait.clone(), json!({"seconds": 1})));
            self.model.next_turn(Duration::from_secs(5)).is_none()
        };
        (1..=most).find(is_stopped).unwrap_or(most)
    }

    pub fn edit(&mut self, path: &str, old: &str, new: &str) -> String {
        let file = self.cwd.join(path);
        let change =
            json!({"file_path": file, "old_string": old, "new_string": new, "instruction": "swap"});
        match self.vendor {
            Vendor::Claude => {
                let read = self.tool("Read", json!({"file_path": file}));
                read + &self
                    .tool("Edit", json!({"file_path": file, "old_string": old, "new_string": new}))
            }
            Vendor::Codex => {
                let hunk = patch_hunk(&format!("{old}\n"), &format!("{new}\n"));
                self.patch(&format!("*** Update File: {path}\n@@\n{}", hunk.trim_end_matches('\n')))
            }
            Vendor::Gemini => self.tool("replace", change),
            Vendor::Qwen => {
                let read = self.tool("read_file", json!({"file_path": file}));
                read + &self
                    .tool("edit", json!({"file_path": file, "old_string": old, "new_string": new}))
            }
            Vendor::OpenCode => {
                self.tool("edit", json!({"filePath": file, "oldString": old, "newString": new}))
            }
            Vendor::Copilot => {
                self.tool("edit", json!({"path": file, "old_str": old, "new_str": new}))
            }
        }
    }

    pub fn create(&mut self, path: &str, content: &str) -> String {
        let file = self.cwd.join(path);
        match self.vendor {
            Vendor::Claude => self.tool("Write", json!({"file_path": file, "content": content})),
            Vendor::Codex => {
                let lines = content.trim_end().replace('\n', "\n+");
                self.patch(&format!("*** Add File: {path}\n+{lines}"))
            }
            Vendor::Gemini | Vendor::Qwen => {
                self.tool("write_file", json!({"file_path": file, "content": content}))
            }
            Vendor::OpenCode => self.tool("write", json!({"filePath": file, "content": content})),
            Vendor::Copilot => self.tool("create", json!({"path": file, "file_text": content})),
        }
    }

    /// Starts a subagent, whose model the test plays until it calls [`Self::try_to_finish`].
    pub fn delegate(&mut self) -> String {
        let task = json!({"description": "help", "prompt": "Help.", "name": "helper", "subagent_type": "general", "agent_type": "general-purpose"});
        self.tool("task", task)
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
            Vendor::Gemini | Vendor::Qwen => {
                self.tool("run_shell_command", json!({"command": command}))
            }
            Vendor::OpenCode | Vendor::Copilot => {
                self.tool("bash", json!({"command": command, "description": "run it"}))
            }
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
        let mut process = self.process.take().unwrap();
        crate::fixture::eventually("the agent exits", || process.0.try_wait().unwrap().is_some());
        assert!(process.0.wait().unwrap().success(), "{}", self.log());
    }

    pub fn log(&self) -> String {
        fs::read_to_string(&self.log).unwrap()
    }

    pub fn tool(&mut self, name: &str, input: Value) -> String {
        self.play(Move::Tool(name.to_owned(), input))
    }

    fn play(&mut self, next: Move) -> String {
        self.model.play(next);
        self.turn = next_turn(&self.model, &self.log);
        self.turn.heard.clone()
    }
}

fn next_turn(model: &Model, log: &Path) -> Turn {
    model.next_turn(PATIENCE).unwrap_or_else(|| {
        panic!("the agent fell silent:\n{}", fs::read_to_string(log).unwrap_or_default())
    })
}

impl Group {
    pub fn start(command: &mut Command) -> Self {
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
