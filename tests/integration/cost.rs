//! The cost of sessions that were opened by hand, from their transcripts.

use std::fs;
use std::io::Write as _;
use std::path::Path;
use std::time::Duration;

use serde_json::{Value, json};

use crate::fixture::{Crew, HUDDLE, Project, assert_mentions, run};
use crate::repositories::connect_another;

const SECRET: &str = "words that only the transcript has";

fn ago(age: Duration) -> String {
    (jiff::Timestamp::now() - age).to_string()
}

/// A line of Claude's, for a response with this many tokens of output.
pub fn claude_line(id: &str, output: u32) -> Value {
    json!({
        "type": "assistant", "timestamp": ago(Duration::ZERO), "requestId": format!("req_{id}"),
        "message": {
            "id": id, "model": "claude-opus-5", "content": [{"type": "text", "text": SECRET}],
            "usage": {"input_tokens": 0, "cache_read_input_tokens": null, "output_tokens": output},
        },
    })
}

fn codex_line(kind: &str, payload: Value) -> Value {
    let mut line = json!({"timestamp": ago(Duration::ZERO), "type": kind});
    line["payload"] = payload;
    line
}

pub fn codex_record(id: &str, output: u32) -> Value {
    let usage = json!({"input_tokens": 0, "output_tokens": output});
    codex_line("token_usage_record", json!({"response_id": id, "model": "gpt-5", "usage": usage}))
}

fn codex_count(total: u32, last: u32) -> Value {
    let [total, last] = [total, last].map(|it| json!({"input_tokens": 0, "output_tokens": it}));
    let info = json!({"total_token_usage": total, "last_token_usage": last});
    codex_line("event_msg", json!({"type": "token_count", "info": info}))
}

fn with(mut line: Value, pointer: &str, value: impl Into<Value>) -> Value {
    *line.pointer_mut(pointer).unwrap() = value.into();
    line
}

fn append_bytes(file: &Path, bytes: impl AsRef<[u8]>) {
    fs::create_dir_all(file.parent().unwrap()).unwrap();
    let mut file = fs::File::options().create(true).append(true).open(file).unwrap();
    file.write_all(bytes.as_ref()).unwrap();
}

pub fn append(file: &Path, lines: &[Value]) {
    for line in lines {
        append_bytes(file, format!("{line}\n"));
    }
}

fn total(project: &Project, flags: &[&str]) -> Value {
    project.json(&[&["cost"], flags].concat())["hand_opened"]["total"].clone()
}

fn output(project: &Project) -> Value {
    total(project, &[])["tokens"]["output"].clone()
}

/// Each row's name and tokens of output.
fn rows(project: &Project, by: &str) -> Value {
    let costs = project.json(&["cost", "--by", by]);
    let groups = costs["hand_opened"]["groups"].as_array().unwrap().iter();
    groups.map(|it| json!([it["name"], it["tokens"]["output"]])).collect()
}

#[test]
fn each_kind_of_token_has_its_price_and_an_unknown_model_has_none() {
    let project = Project::new();
    let (claude, codex) = (project.claude(), project.codex());
    let usage = json!({
        "input_tokens": 1_000, "cache_read_input_tokens": 1_000_000, "output_tokens": 10_000,
        "cache_creation_input_tokens": 100_000,
        "cache_creation": {"ephemeral_5m_input_tokens": 60_000, "ephemeral_1h_input_tokens": 40_000},
    });
    append(&claude.transcript(), &[with(claude_line("a", 0), "/message/usage", usage)]);
    let usage =
        json!({"input_tokens": 100_000, "cached_input_tokens": 40_000, "output_tokens": 10_000});
    append(&codex.transcript(), &[with(codex_record("a", 0), "/payload/usage", usage)]);
    insta::assert_snapshot!(project.transcript(&project.huddle(&["cost", "--by", "session"])), @r#"
    exit 0
    opened by you  responses        tokens          cost
    claude-1               1     1,111,000          about $1.53
    codex-1                1       110,000          about $0.18
    total                  2     1,221,000          about $1.71
    hint: these are API list prices, which a subscription does not pay
    hint: "about" is tokens times your `prices`, or those of 2026-12-29
    "#);

    append(&claude.transcript(), &[with(claude_line("b", 7), "/message/model", "new\u{1b}[2J")]);
    insta::assert_snapshot!(project.transcript(&project.huddle(&["cost", "--by", "model"])), @r#"
    exit 0
    opened by you  responses        tokens          cost
    claude-opus-5          1     1,111,000          about $1.53
    new                    1             7          unknown
    gpt-5                  1       110,000          about $0.18
    total                  3     1,221,007          about $1.71 + unknown
    hint: these are API list prices, which a subscription does not pay
    hint: "about" is tokens times your `prices`, or those of 2026-12-29
    hint: there is no price for new; give dollars for a million tokens in huddle.toml, as in `prices.new = { input = 2, cache_read = 0.2, output = 10 }`
    "#);
    insta::assert_snapshot!(project.json(&["cost", "--by", "run"]), @r#"{"groups":[],"total":{"launches":0,"tokens":{"input":0,"cache_read":0,"cache_write":0,"output":0},"seconds":0,"cost":null,"estimated":0,"unknown":0},"launches":[],"prices_of":"2026-12-29","hand_opened":{"groups":[{"responses":3,"tokens":{"input":61000,"cache_read":1040000,"cache_write":100000,"output":20007},"cost":1.71,"unpriced_tokens":7,"name":"no run"}],"total":{"responses":3,"tokens":{"input":61000,"cache_read":1040000,"cache_write":100000,"output":20007},"cost":1.71,"unpriced_tokens":7}},"problems":[]}"#);

    project.write("huddle.toml", "prices.new = { input = 0, output = 1000000 }");
    assert_mentions(&project.huddle(&["cost"]).ok(), &["about $8.71\n"]);
    for (name, content) in crate::fixture::files_under(&project.path(".git/huddle")) {
        assert!(!content.contains(SECRET), "{} has text", name.display());
    }
}

#[test]
fn claudes_blocks_subagents_advisors_clears_forks_and_resumes_count_each_response_once() {
    let project = Project::new();
    let mut first = project.claude();
    let (original, original_id) = (first.transcript(), first.id.clone());
    append(&original, &[claude_line("a", 1)]);
    assert_eq!(output(&project), 1);
    let advice = json!([
        {"type": "message", "output_tokens": 20},
        {"type": "advisor_message", "model": "claude-fable-5", "output_tokens": 300},
    ]);
    let advised = with(
        claude_line("b", 0),
        "/message/usage",
        json!({"output_tokens": 20, "iterations": advice}),
    );
    append(&original, &[claude_line("a", 5), claude_line("a", 2), advised.clone(), advised]);
    let mut replay = with(claude_line("a", 9), "/requestId", "another");
    replay["isSidechain"] = true.into();
    let subagents = original.with_extension("").join("subagents");
    append(&subagents.join("agent-1.jsonl"), &[replay, claude_line("c", 4_000)]);
    append(&subagents.join("workflows/w/agent-2.jsonl"), &[claude_line("d", 50_000)]);

    first.id = "cleared".to_owned();
    first.hook("SessionStart", json!({"source": "clear"}));
    append(&first.transcript(), &[claude_line("e", 600_000)]);
    let mut second = project.claude();
    fs::copy(&original, second.transcript()).unwrap();
    append(&second.transcript(), &[claude_line("f", 7_000_000)]);
    assert_eq!(rows(&project, "session"), json!([["claude-1", 654_325], ["claude-2", 7_000_000]]));
    assert_eq!(total(&project, &[])["responses"], 7);

    second.id = original_id;
    second.hook("SessionStart", json!({"source": "resume"}));
    assert_eq!(rows(&project, "session"), json!([["claude-2", 7_054_325], ["claude-1", 600_000]]));
}

#[test]
fn codexs_records_and_its_subagents_count_and_its_running_counts_then_do_not() {
    let project = Project::new();
    let mut codex = project.codex();
    append(&codex.transcript(), &[codex_record("a", 1)]);
    assert_eq!(output(&project), 1);
    append(&codex.transcript(), &[codex_count(1, 1), codex_record("b", 20), codex_count(21, 20)]);

    let [busy, brief] = ["busy", "brief"].map(|name| project.outside.join(name));
    append(&busy, &[codex_record("a", 1), codex_record("c", 300)]);
    append(&brief, &[codex_record("d", 4_000)]);
    codex.subagent = Some("busy");
    codex.hook("PostToolUse", json!({"tool_name": "Read", "transcript_path": busy}));
    codex.subagent = Some("brief");
    codex.hook("SubagentStop", json!({"agent_transcript_path": brief}));
    assert_eq!(rows(&project, "session"), json!([["codex-1", 4_321]]));
}

#[test]
fn an_older_codexs_repeated_and_replayed_counts_are_counted_once() {
    let project = Project::new();
    let [parent, fork, twin] = [(); 3].map(|()| project.codex());
    let meta = |id: &str, from: Option<&str>| {
        codex_line("session_meta", json!({"id": id, "forked_from_id": from}))
    };
    let model = |model: &str| codex_line("turn_context", json!({"model": model}));
    let no_info = codex_line("event_msg", json!({"type": "token_count", "info": null}));
    let history = || [meta("parent", None), model("gpt-5"), codex_count(1, 1), codex_count(1, 1)];
    append(&parent.transcript(), &history());
    assert_eq!(output(&project), 1);
    append(&parent.transcript(), &[no_info, codex_count(21, 20)]);
    append(&fork.transcript(), &[meta("fork", Some("parent"))]);
    append(&fork.transcript(), &history());
    append(&fork.transcript(), &[model("gpt-5-mini"), codex_count(301, 300)]);
    // Another conversation, which happens to have used exactly as much.
    append(&twin.transcript(), &[meta("twin", None), model("gpt-5"), codex_count(1, 1)]);
    assert_eq!(rows(&project, "model"), json!([["gpt-5", 22], ["gpt-5-mini", 300]]));
}

#[test]
fn what_was_counted_stays_when_a_transcript_is_truncated_replaced_or_deleted() {
    let project = Project::new();
    let file = project.claude().transcript();
    append(&file, &[claude_line("a", 1), claude_line("b", 20)]);
    assert_eq!(output(&project), 21);
    fs::write(&file, "").unwrap();
    append(&file, &[claude_line("c", 300)]);
    assert_eq!(output(&project), 321);
    fs::remove_file(&file).unwrap();
    append(&file, &[claude_line("d", 4_000), claude_line("a", 1), claude_line("c", 300)]);
    assert_eq!(output(&project), 4_321);
    fs::remove_file(&file).unwrap();
    assert_eq!(output(&project), 4_321);
    fs::create_dir(&file).unwrap();
    assert_eq!(output(&project), 4_321);
}

#[test]
fn only_what_is_new_is_read_and_a_half_written_line_waits() {
    let project = Project::new();
    let file = project.claude().transcript();
    append(&file, &[claude_line("a", 1), json!("x".repeat(10_000))]);
    let line = format!("{}\n", claude_line("b", 20));
    append_bytes(&file, &line[..50]);
    assert_eq!(output(&project), 1);
    // Reading from the start again would find this.
    project.replace(&file, r#""output_tokens":1}"#, r#""output_tokens":9}"#);
    append_bytes(&file, &line[50..]);
    assert_eq!(output(&project), 21);
}

#[test]
fn junk_and_huge_lines_spoil_no_other() {
    let project = Project::new();
    let (claude, codex) = (project.claude(), project.codex());
    let huge = |megabytes: usize| format!("\"{}\"\n", "x".repeat(megabytes << 20));
    for file in [claude.transcript(), codex.transcript()] {
        append_bytes(&file, b"\xff\0\"usage\" \"token_\n\n[]\n{\"message\":{\"usage\":3}}\r\n");
        append_bytes(&file, format!("{{\"usage\":1,\"token_\":{}\n", "[".repeat(100_000)));
    }
    append_bytes(&claude.transcript(), huge(17));
    let broken = [
        ("/message/usage/output_tokens", json!(-5)),
        ("/message/usage/output_tokens", json!(u64::MAX)),
        ("/message/usage/output_tokens", json!(0)),
        ("/timestamp", json!("yesterday")),
    ];
    append(&claude.transcript(), &broken.map(|(at, value)| with(claude_line("x", 9), at, value)));
    append(&claude.transcript(), &[with(claude_line("a", 1), "/message/content", huge(2))]);
    append(&codex.transcript(), &[codex_record("b", 20)]);
    for path in [json!(null), json!(7), json!("relative.jsonl")] {
        codex.hook("UserPromptSubmit", json!({"transcript_path": path})).passed();
    }
    assert_eq!((output(&project), &total(&project, &[])["responses"]), (json!(21), &json!(2)));
    append(&claude.transcript(), &[claude_line("c", 300)]);
    assert_eq!(output(&project), 321);
}

#[test]
fn since_is_exact_and_what_is_older_than_the_history_is_forgotten() {
    let project = Project::new();
    let file = project.claude().transcript();
    let minutes = [59, 61, 2 * 24 * 60, 100 * 24 * 60];
    for (age, output) in minutes.map(Duration::from_mins).into_iter().zip([1, 20, 300, 4_000]) {
        append(&file, &[with(claude_line(&output.to_string(), output), "/timestamp", ago(age))]);
    }
    for (since, expected) in [("58m", 0), ("1h", 1), ("62m", 21), ("3d", 321), ("36500d", 321)] {
        assert_eq!(total(&project, &["--since", since])["tokens"]["output"], expected, "{since}");
    }
    assert_eq!(rows(&project, "day")[0][1], 300);
}

#[test]
fn a_launch_counts_once_even_if_the_person_resumes_it_and_budgets_count_only_launches() {
    let project = Project::new();
    let launched = project.outside.join("launched.jsonl");
    let line = with(claude_line("a", 10), "/timestamp", "NOW");
    let habits = format!(
        r#"build() {{
            echo '{line}' | sed "s/NOW/$(date -u +%FT%T.%3NZ)/" >{0}
            echo '{{"session_id":"w","cwd":"'$PWD'","transcript_path":"{0}"}}' |
                CLAUDE_PID=$$ "$HUDDLE" hook claude UserPromptSubmit >/dev/null 2>&1
            echo two >a.rs
        }}"#,
        launched.display()
    );
    let expensive = project.claude();
    append(&expensive.transcript(), &[claude_line("b", 1_000_000)]);
    project.write("huddle.toml", "budget.day = 1");
    assert_eq!(output(&project), 1_000_000);
    Crew::new(&project, &habits).run(&["race", "Count on", "--agents", "claude"]);
    assert_eq!(output(&project), 1_000_000);

    let resumed = project.claude();
    fs::copy(launched, resumed.transcript()).unwrap();
    append(&resumed.transcript(), &[claude_line("c", 2)]);
    assert_eq!(project.json(&["cost"])["total"]["cost"], 0.25);
    let shown = project.huddle(&["cost", "--by", "session"]).ok();
    let times = regex::Regex::new(r"\d:\d\d").unwrap();
    insta::assert_snapshot!(times.replace_all(&shown, "0:00"), @r"
    opened by you  responses        tokens          cost
    claude-1               1     1,000,000          about $25.00
    claude-3               1             2          <$0.01
    total                  2     1,000,002          about $25.00

    launched        launches        tokens    time  cost
    claude-2               1           100    0:00  $0.25
    total                  1           100    0:00  $0.25

    together                     1,000,102          about $25.25
    ");
}

#[test]
fn hooks_leave_the_transcripts_alone_and_cost_needs_no_write_to_the_room() {
    let project = Project::new();
    let claude = project.claude();
    append(&claude.transcript(), &[claude_line("a", 1), claude_line("b", 20)]);
    claude.edit("a.rs", "two\n").passed();
    claude.end_turn();
    claude.exit();
    let cache = project.path(".git/huddle/costs.db");
    assert!(!cache.exists());

    let writer = project.database();
    writer.execute_batch("BEGIN IMMEDIATE").unwrap();
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| assert_eq!(output(&project), 21));
        }
    });
    fs::write(&cache, "not a database ".repeat(100)).unwrap();
    assert_eq!(output(&project), 21);

    rusqlite::Connection::open(&cache).unwrap().pragma_update(None, "user_version", 99).unwrap();
    assert_mentions(&project.huddle(&["cost"]).stderr, &["only in part", "a newer Huddle"]);
}

#[test]
fn all_counts_every_repository_from_any_folder_but_for_one_that_is_broken() {
    let project = Project::new();
    let [api, broken, _unused, web] =
        ["api", "broken", "unused", "web"].map(|name| connect_another(&project, name));
    fs::write(broken.join(".git/huddle/room.db"), "not a database ".repeat(100)).unwrap();
    for (root, id, output) in [(api, "a", 40_000), (web, "b", 80_000)] {
        let claude = project.unstarted("claude", &root).started();
        let old = with(claude_line("old", 4_000), "/timestamp", ago(Duration::from_hours(48)));
        append(&claude.transcript(), &[old, claude_line(id, output)]);
    }
    let cost = |flags: &[&str]| {
        let mut huddle = project.command(HUDDLE);
        run(huddle.current_dir(&project.outside).args(["cost", "--all"]).args(flags), b"")
    };
    let gaps = regex::Regex::new(" {2,}").unwrap();
    insta::assert_snapshot!(gaps.replace_all(&project.transcript(&cost(&[])), "  "), @r#"
    exit 0
    opened by you  responses  tokens  cost
    [TMP]/api  2  44,000  about $1.10
    [TMP]/web  2  84,000  about $2.10
    total  4  128,000  about $3.20
    warning: `[TMP]/broken` is not counted
      the room's database is corrupt
    hint: run `huddle doctor` there
    hint: these are API list prices, which a subscription does not pay
    hint: "about" is tokens times your `prices`, or those of 2026-12-29
    "#);
    let json = cost(&["--by", "session", "--since", "24h", "--json"]).ok();
    let groups = &serde_json::from_str::<Value>(&json).unwrap()["hand_opened"]["groups"];
    let row = |it: &Value| json!([it["name"], it["project"], it["cost"]]);
    assert_eq!(row(&groups[0]), json!(["claude-1", project.outside.join("api"), 1.0]));
    assert_eq!(row(&groups[1]), json!(["claude-1", project.outside.join("web"), 2.0]));
    assert!(!project.outside.join("unused/.git/huddle/room.db").exists());
}
