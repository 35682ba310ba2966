//! OpenCode. It has no command hooks, so a plugin calls Huddle, and adds the Plug as well. A
//! session is its process, whose one Plug serves `/new` and subagents alike.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::{Value, json};

use super::headless::Headless;
use super::health::{self, Ask};
use super::{
    Agent, Answer, CallId, Caller, Config, Content, HookCall, HookEvent, Hooks, Identity, Install,
    Profile, RequestMeta, Site, Speaker, Touch, Verdict, Wiring, hook_call, patch, variable,
};
use crate::error::{Error, Result};
use crate::process::Process;

const PLUGIN: &str = include_str!("../../hooks/opencode.js");
const OWN_PACKAGE: &str = "@opencode-ai/plugin";
/// OpenCode swaps a larger result for a pointer to a file, and what was added to it goes too.
const LARGEST_RESULT: usize = 40_000;

pub struct OpenCode;

/// What the plugin sends.
#[derive(Deserialize)]
struct Payload {
    directory: PathBuf,
    #[serde(rename = "sessionID")]
    session: Option<String>,
    #[serde(default)]
    subagent: bool,
    #[serde(default, rename = "callID")]
    call: CallId,
    #[serde(default)]
    tool: String,
    #[serde(default)]
    args: Value,
    prompt: Option<String>,
    #[serde(default)]
    size: usize,
}

impl Agent for OpenCode {
    fn profile(&self) -> &'static Profile {
        &Profile {
            id: "opencode",
            title: "OpenCode",
            programs: &["opencode"],
            mcp_client: Some("opencode"),
            is_verified: true,
            install: Install::Everywhere("npm install -g opencode-ai"),
            sign_in: Some("opencode auth login"),
        }
    }

    fn wiring(&self, site: &Site<'_>) -> Wiring {
        let plugin = PLUGIN.replacen("\"huddle\"", &Value::from(site.program).to_string(), 1);
        let config = Config::everywhere(
            ".opencode/plugins/huddle.js",
            Content::File(plugin),
            "OpenCode is not guarded, and has no Huddle tools",
        );
        let step = "Restart any open `opencode`. Its first start here installs its plugin \
                    package, which takes over a minute if you are offline";
        Wiring {
            configs: vec![config],
            next_steps: vec![step.into()],
            litter: &[
                ".opencode/.gitignore",
                ".opencode/node_modules",
                ".opencode/package.json",
                ".opencode/package-lock.json",
                ".opencode/bun.lock",
            ],
            own_records: None,
        }
    }

    fn hooks(&self) -> Option<&dyn Hooks> {
        Some(self)
    }

    fn headless(&self) -> Option<&dyn Headless> {
        Some(self)
    }

    fn plug_caller(&self, _: &RequestMeta) -> Option<Caller> {
        let identity = Identity::of_process(self, own_pid()?, None);
        Some(Caller { identity, speaker: Speaker::MakerOf(CallId::unnamed()) })
    }

    fn shell_caller(&self) -> Option<Caller> {
        Some(Identity::of_process(self, pid_variable()?, None).into())
    }

    fn is_own_litter(&self, file: &Path) -> bool {
        let manifest: Value = health::read_json(file);
        let version = &manifest["dependencies"][OWN_PACKAGE];
        !file.ends_with("package.json")
            || manifest == json!({"dependencies": {OWN_PACKAGE: version}})
    }

    /// With none stored it may still have a key in a variable, or a free model.
    fn is_signed_in(&self, ask: &Ask<'_>) -> Option<bool> {
        let listed = crate::text::plain(&ask(&["auth", "list"])?.output);
        let (before, _) = listed.rsplit_once(" credential")?;
        (before.split_whitespace().last()?.parse::<u32>().ok()? > 0).then_some(true)
    }
}

impl Hooks for OpenCode {
    fn read(&self, payload: &str, event: Option<&str>) -> Result<HookCall> {
        let payload: Payload = serde_json::from_str(payload)?;
        let name = event.unwrap_or_default();
        let event = match name {
            "start" => HookEvent::Start,
            "prompt" => HookEvent::prompt(payload.prompt.as_deref()),
            "before" => before_tool(&payload),
            "after" => HookEvent::AfterTools { calls: vec![payload.call.clone()], run: true },
            // A plugin cannot make the turn go on.
            "idle" => HookEvent::TurnEnd { extended: true },
            "exit" => HookEvent::Exit,
            _ => HookEvent::Other,
        };
        let pid = own_pid().ok_or_else(|| Error::new("cannot tell which OpenCode called"))?;
        let (subagent, conversation) =
            if payload.subagent { (payload.session, None) } else { (None, payload.session) };
        let workdir = payload.args["workdir"].as_str().filter(|_| payload.tool == "bash");
        Ok(HookCall {
            model: None,
            caller: Caller {
                identity: Identity::of_process(self, pid, conversation),
                speaker: Speaker::of(subagent.as_deref()),
            },
            event,
            event_name: name.to_owned(),
            cwd: payload.directory.join(workdir.unwrap_or_default()),
            home: Some(payload.directory),
            carries_context: name != "before" && payload.size < LARGEST_RESULT,
        })
    }

    fn write(&self, _: &HookCall, answer: &Answer) -> Option<String> {
        let output = match &answer.verdict {
            Verdict::Deny(reason) => json!({"deny": reason}),
            _ => json!({"context": answer.context.as_ref()?}),
        };
        Some(output.to_string())
    }

    fn how_to_guard(&self) -> &'static str {
        "run `huddle connect opencode`, then restart it without `--pure`"
    }

    fn rehearsal(&self, file: &Path, cwd: &Path) -> (Option<&'static str>, Value) {
        (Some("before"), json!({"directory": cwd, "tool": "write", "args": {"filePath": file}}))
    }
}

fn before_tool(payload: &Payload) -> HookEvent {
    let (call, field) = (payload.call.clone(), |name| payload.args[name].as_str());
    match (payload.tool.as_str(), field("filePath"), field("command")) {
        ("write" | "edit" | "multiedit", Some(path), _) => {
            HookEvent::BeforeEdit { call, touches: vec![Touch::Write(path.into())] }
        }
        ("apply_patch", ..) => {
            let touches = patch::touches(field("patchText").unwrap_or_default());
            HookEvent::BeforeEdit { call, touches }
        }
        ("bash", _, Some(command)) => HookEvent::BeforeShell { call, command: command.into() },
        (tool, ..) => hook_call::before_other(tool),
    }
}

fn pid_variable() -> Option<u32> {
    variable("OPENCODE_PID")?.parse().ok()
}

fn own_pid() -> Option<u32> {
    pid_variable().or_else(|| Some(Process::launcher()?.pid))
}
