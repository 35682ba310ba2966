//! `huddle acp`, as an editor drives it, with stand-ins for the agents.

use std::io::{BufRead as _, BufReader, Write as _};
use std::process::{Child, ChildStdout, Stdio};

use serde_json::{Value, json};

use crate::fixture::{Crew, Project, assert_mentions, processes_in};

struct Editor {
    huddle: Child,
    output: BufReader<ChildStdout>,
    session: Value,
    /// Since the last request.
    updates: Vec<Value>,
}

impl Editor {
    fn open(project: &Project, crew: &Crew<'_>) -> Self {
        let mut command = crew.command(&["acp"]);
        command.current_dir(&project.outside).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut huddle = command.spawn().unwrap();
        let output = BufReader::new(huddle.stdout.take().unwrap());
        let mut editor = Self { huddle, output, session: Value::Null, updates: Vec::new() };
        editor.request("initialize", json!({"protocolVersion": 1}));
        let opened = editor.request("session/new", json!({"cwd": project.root, "mcpServers": []}));
        editor.session = opened["result"]["sessionId"].clone();
        editor
    }

    fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        writeln!(self.huddle.stdin.as_ref().unwrap(), "{message}").unwrap();
    }

    fn begin(&mut self, method: &str, mut params: Value) {
        self.updates.clear();
        params["sessionId"] = self.session.clone();
        self.send(json!({"id": method, "method": method, "params": params}));
    }

    /// Reads on, up to a message that is no update or that mentions `part`.
    fn read_until(&mut self, part: Option<&str>) -> Value {
        loop {
            let mut line = String::new();
            self.output.read_line(&mut line).unwrap();
            let message: Value = serde_json::from_str(&line).unwrap();
            if message["method"] != "session/update" || part.is_some_and(|it| line.contains(it)) {
                return message;
            }
            self.updates.push(message["params"]["update"].clone());
        }
    }

    fn request(&mut self, method: &str, params: Value) -> Value {
        self.begin(method, params);
        self.read_until(None)
    }

    fn say(&mut self, text: &str) -> Value {
        self.request("session/prompt", json!({"prompt": [{"type": "text", "text": text}]}))
    }

    fn answer(&mut self, question: &Value, option: &str) -> Value {
        self.send(json!({"id": question["id"], "result": {"outcome": {"outcome": "selected", "optionId": option}}}));
        self.read_until(None)
    }

    fn of_kind(&self, kind: &str) -> Vec<&Value> {
        self.updates.iter().filter(|it| it["sessionUpdate"] == kind).collect()
    }

    fn said(&self) -> String {
        self.of_kind("agent_message_chunk")
            .iter()
            .map(|it| it["content"]["text"].as_str().unwrap())
            .collect()
    }

    #[track_caller]
    fn assert_every_call_has_ended(&self) {
        for call in self.of_kind("tool_call") {
            let last =
                self.updates.iter().rfind(|it| it["toolCallId"] == call["toolCallId"]).unwrap();
            assert!(last["status"] == "completed" || last["status"] == "failed", "{call}");
        }
    }
}

impl Drop for Editor {
    fn drop(&mut self) {
        drop((self.huddle.kill(), self.huddle.wait()));
    }
}

fn diff(project: &Project) -> Value {
    json!([{"type": "diff", "path": project.path("a.rs"), "oldText": "one\n", "newText": "two\n"}])
}

#[test]
fn a_run_shows_as_a_plan_and_tool_calls_and_can_be_loaded_later() {
    let project = &Project::new();
    let crew = Crew::new(project, "");
    project.write("../spec.txt", "count in words\n");
    let mut editor = Editor::open(project, &crew);
    let link = json!({"type": "resource_link", "name": "spec.txt", "uri": format!("file://{}/spec.txt", project.outside.display())});
    let image = json!({"type": "image", "mimeType": "image/gif", "data": "R0lGODlhAQABAAAAACw="});
    let broken = json!({"type": "image", "mimeType": "image/png", "data": "?"});
    let prompt = json!([{"type": "text", "text": "Count on, as in "}, link, image, broken]);
    let ending = editor.request("session/prompt", json!({"prompt": prompt}))["result"].take();
    assert_eq!(
        (&ending["stopReason"], ending["usage"]["totalTokens"].as_u64() > Some(0)),
        (&json!("end_turn"), true)
    );
    assert_mentions(
        &editor.said(),
        &["is left out", "Added ctx-2", "will work on it", "landed as", "run-1 met its goal"],
    );
    assert_mentions(
        &crew.launches("Plan the work")[0],
        &["<goal>\nCount on, as in spec.txt\n", "ctx-1 \"spec.txt\"", "ctx-2"],
    );
    let mut statuses: Vec<_> =
        editor.of_kind("plan").iter().map(|it| it["entries"][0]["status"].clone()).collect();
    statuses.dedup();
    assert_eq!(statuses, ["pending", "in_progress", "completed"]);
    let with_diff = editor.updates.iter().filter(|it| it["content"] == diff(project));
    assert_eq!(with_diff.count(), 2, "the launch and the landing");
    editor.assert_every_call_has_ended();
    let cost = editor.of_kind("usage_update").pop().unwrap()["cost"].clone();
    assert_eq!(cost["amount"], project.json(&["cost"])["total"]["cost"]);
    editor.say("what has landed?");
    assert_mentions(&editor.said(), &["Nearly there."]);

    let mut later = Editor::open(project, &crew);
    let listed = later.request("session/list", json!({"cwd": project.root}));
    assert_eq!(
        listed["result"]["sessions"],
        json!([{"sessionId": editor.session, "cwd": project.root, "title": "Count on, as in spec.txt"}])
    );
    for session in [json!("run-1"), editor.session.clone()] {
        later.session = session;
        let loaded = later.request("session/load", json!({"cwd": project.root, "mcpServers": []}));
        assert_eq!(loaded["result"]["modes"]["currentModeId"], "auto");
        assert_eq!(later.of_kind("tool_call")[0]["content"], diff(project));
    }
    assert_eq!(later.of_kind("user_message_chunk").len(), 2);
    assert_mentions(&later.said(), &["run-1 met its goal", "Nearly there."]);
    later.session = "run-9".into();
    let missing = later.request("session/load", json!({"cwd": project.root, "mcpServers": []}));
    assert_mentions(&missing["error"].to_string(), &["has no run-9"]);
}

#[test]
fn the_modes_stop_where_they_say_and_a_stray_word_starts_nothing() {
    let project = &Project::new();
    let crew = Crew::new(project, "");
    let mut editor = Editor::open(project, &crew);
    editor.say("hello");
    let doubt = editor.say("fix it");
    assert_eq!(editor.answer(&doubt, "reject")["result"]["stopReason"], "end_turn");
    assert_eq!(crew.launches(""), [""; 0]);
    assert_mentions(
        &editor.request("session/set_mode", json!({"modeId": "yolo"}))["error"].to_string(),
        &["`plan`"],
    );

    editor.request("session/set_mode", json!({"modeId": "plan"}));
    editor.say("Count on to two");
    assert_mentions(&editor.said(), &["has planned 1 task"]);
    editor.request("session/set_mode", json!({"modeId": "manual"}));
    let build = editor.say("/resume");
    assert_eq!(build["params"]["toolCall"]["title"], "Build this plan?");
    let landing = editor.answer(&build, "allow");
    assert_eq!(landing["params"]["toolCall"]["content"], diff(project));
    editor.answer(&landing, "reject");
    assert_mentions(&editor.said(), &["not landed", "you said no"]);
    assert_eq!(project.read("a.rs"), "one\n");

    let session = editor.session.clone();
    let mut editor = Editor::open(project, &crew);
    editor.session = session;
    let loaded = editor.request("session/load", json!({"cwd": project.root, "mcpServers": []}));
    assert_eq!(loaded["result"]["modes"]["currentModeId"], "manual");
    let landing = editor.say("/resume");
    editor.answer(&landing, "allow");
    editor.assert_every_call_has_ended();
    assert_eq!(project.read("a.rs"), "two\n");
}

#[test]
fn a_cancel_or_a_closed_editor_stops_the_agents_and_loses_nothing() {
    let project = &Project::new();
    let crew = Crew::new(project, "build() { echo two >a.rs; echo '{}'; await go; }");
    let mut editor = Editor::open(project, &crew);
    editor
        .begin("session/prompt", json!({"prompt": [{"type": "text", "text": "Count on to two"}]}));
    editor.read_until(Some("is building task-1"));
    assert_mentions(&editor.say("is it done?")["error"].to_string(), &["still being worked on"]);
    editor.send(json!({"method": "session/cancel", "params": {"sessionId": editor.session}}));
    assert_eq!(editor.read_until(None)["result"]["stopReason"], "cancelled");
    editor.assert_every_call_has_ended();

    editor.begin("session/prompt", json!({"prompt": [{"type": "text", "text": "/resume"}]}));
    editor.read_until(Some("is building task-1"));
    assert!(editor.huddle.wait().unwrap().success());
    assert_eq!(processes_in(&project.outside), []);
    project.write("../go", "");
    crew.run(&["join", "--resume"]).ok();
    assert_eq!(project.read("a.rs"), "two\n");
}
