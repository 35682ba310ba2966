//! Who needs the person, and how they are told.

mod notify;
mod prompts;
mod turns;
mod vendors;

use std::path::PathBuf;

use serde_json::{Value, json};
use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};

use crate::fixture::{Project, Session, eventually, tool_call};

/// Why a session needs the person, or null.
pub fn needs(project: &Project, name: &str) -> Value {
    project.peer(name)["needs_you"]["reason"].clone()
}

/// Opens a permission prompt for a tool, and gives the call.
fn ask_to_use(session: &Session<'_>, tool: &str, input: Value) -> Value {
    let call = tool_call(tool, input);
    session.hook("PreToolUse", call.clone()).passed();
    request_permission(session, &call);
    call
}

fn ask_to_run(session: &Session<'_>, command: &str) -> Value {
    ask_to_use(session, "Bash", json!({"command": command}))
}

/// The event names no call, and any output could answer for the person.
fn request_permission(session: &Session<'_>, call: &Value) {
    let request = json!({"tool_name": call["tool_name"], "tool_input": call["tool_input"]});
    assert_eq!(session.hook("PermissionRequest", request).raw, Value::Null);
}

fn say(session: &Session<'_>, message: &str) {
    session.hook("Stop", json!({"last_assistant_message": message})).silent();
}

/// A `notify` command that keeps what it is sent.
pub struct Notifications<'a> {
    project: &'a Project,
    file: PathBuf,
}

impl<'a> Notifications<'a> {
    pub fn new(project: &'a Project) -> Self {
        let new = Self { project, file: project.outside.join("notified") };
        project.write("../home/huddle/config.toml", new.setting());
        new
    }

    pub fn setting(&self) -> String {
        format!("notify = 'cat >> {}'", self.file.display())
    }

    /// All that was sent, which must be for these reasons.
    #[track_caller]
    pub fn exactly(&self, reasons: &[&str]) -> Vec<Value> {
        wait_for_notify(self.project);
        let lines = std::fs::read_to_string(&self.file).unwrap_or_default();
        let mut sent: Vec<Value> =
            lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
        sent.sort_by_key(|it| it["since"].as_i64());
        assert_eq!(sent.iter().map(|it| &it["reason"]).collect::<Vec<_>>(), reasons);
        sent
    }
}

/// Waits until no `notify` command of the project is running, or about to.
fn wait_for_notify(project: &Project) {
    let wanted = ProcessRefreshKind::nothing().without_tasks();
    let wanted = wanted.with_cwd(UpdateKind::Always).with_cmd(UpdateKind::Always);
    eventually("every notification is over", || {
        let mut system = System::new().unwrap();
        system.refresh_processes_specifics(ProcessesToUpdate::All, true, wanted);
        // A process that is still being loaded has no arguments.
        !system.processes().values().any(|it| {
            it.cwd().is_some_and(|cwd| cwd.starts_with(&project.outside))
                && it.cmd().last().is_none_or(|word| word == "run-notify")
        })
    });
}
