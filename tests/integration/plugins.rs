//! The plugins for Amp and OpenCode, run under Node against the real binary. The agent's side of
//! the plugin API is a stand-in.

use std::io::{BufRead as _, BufReader, Write as _};
use std::process::{Child, ChildStdout, Stdio};

use serde_json::{Value, json};

use crate::fixture::{Project, assert_mentions};

const HOST: &str =
    concat!(env!("CARGO_MANIFEST_DIR"), "/tests/integration/fixture/plugin_host.mjs");

struct PluginHost {
    process: Child,
    replies: BufReader<ChildStdout>,
}

impl PluginHost {
    fn start(project: &Project, agent: &str, plugin: &str) -> Self {
        project.huddle(&["connect", agent, "--yes"]).ok();
        project.write("../plugin.mjs", project.read(plugin));
        let mut node = project.command("node");
        node.args([HOST, "../plugin.mjs"]).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut process = node.spawn().unwrap();
        Self { replies: BufReader::new(process.stdout.take().unwrap()), process }
    }

    /// The plugin's `answer`, and what it has `shown` the person.
    fn fire(&mut self, name: &str, event: &Value) -> Value {
        writeln!(self.process.stdin.as_ref().unwrap(), "{}", json!([name, event])).unwrap();
        let mut line = String::new();
        self.replies.read_line(&mut line).unwrap();
        serde_json::from_str(&line).unwrap()
    }
}

impl Drop for PluginHost {
    fn drop(&mut self) {
        drop((self.process.kill(), self.process.wait()));
    }
}

#[test]
#[ignore = "needs node"]
fn amp_is_briefed_stopped_credited_and_warned() {
    let project = Project::new();
    let mut amp = PluginHost::start(&project, "amp", ".amp/plugins/huddle.ts");
    let mut codex = project.codex();
    codex.edit("a.rs", "two\n").silent();
    let briefing = amp.fire("agent.start", &json!({"message": "Count on"}));
    assert_mentions(briefing["answer"]["message"]["content"].as_str().unwrap(), &["You are amp-1"]);

    let call =
        |input: Value| json!({"toolUseID": input.to_string(), "input": input, "status": "error"});
    for input in [json!({"path": "a.rs"}), json!({"cmd": "git reset --hard"})] {
        let stop = &amp.fire("tool.call", &call(input))["answer"];
        assert_eq!(stop["action"], "reject-and-continue");
        assert_mentions(stop["message"].as_str().unwrap(), &["codex-1", "a.rs"]);
    }
    let allowed = json!({"answer": {"action": "allow"}, "shown": []});
    for input in [json!({"query": "x"}), json!({"path": "b.rs"}), json!({"cmd": "./generate"})] {
        assert_eq!(amp.fire("tool.call", &call(input)), allowed);
    }
    project.write("made.txt", "half done\n");
    assert_eq!(amp.fire("tool.result", &call(json!({"cmd": "./generate"}))), json!({"shown": []}));
    assert_eq!(project.claims_of("amp-1"), ["b.rs", "made.txt"]);

    codex.note("amp-1", "hello");
    assert_eq!(amp.fire("agent.end", &json!({})), json!({"shown": []}));
    assert_mentions(&amp.fire("agent.start", &json!({"message": "More"})).to_string(), &["hello"]);

    project.database().execute_batch("PRAGMA user_version = 999").unwrap();
    let failed = project
        .expect_hook_failure("newer", || amp.fire("tool.call", &call(json!({"path": "a.rs"}))));
    assert_eq!(failed["answer"], allowed["answer"]);
    assert_mentions(&failed["shown"].to_string(), &["not guarding"]);
}

#[test]
#[ignore = "needs node"]
fn opencode_reports_a_command_that_timed_out_and_passes_on_a_warning() {
    let project = Project::new();
    let mut opencode = PluginHost::start(&project, "opencode", ".opencode/plugins/huddle.js");
    let mut call = json!({"tool": "bash", "sessionID": "s", "callID": "c"});
    opencode.fire("tool.execute.before", &json!([call, {"args": {"command": "./generate"}}]));
    project.write("made.txt", "half done\n");
    call["state"] = json!({"status": "error", "error": "timed out"});
    let update = json!({"type": "message.part.updated", "properties": {"part": call}});
    opencode.fire("event", &json!([{"event": update}]));
    assert_eq!(project.claims_of("opencode-1"), ["made.txt"]);

    project.expect_hook_failure("cannot read", || {
        opencode.fire("tool.execute.before", &json!([call, {"args": {}}]))
    });
    let result = opencode.fire("tool.execute.after", &json!([call, {"output": "done"}]));
    assert_mentions(result["answer"]["output"].as_str().unwrap(), &["done", "not guarding"]);
}
