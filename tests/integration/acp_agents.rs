//! Agents that are launched through `[acp.NAME]`, with a stand-in that speaks the protocol.

use crate::fixture::{HUDDLE, Project, Run, assert_mentions, processes_in, run};

/// Runs `huddle` with the agent `robin`, whose script has these `habits` and whose table has `more`.
fn huddle(project: &Project, habits: &str, more: &str, args: &[&str]) -> Run {
    let script = format!("{}\n{habits}\nserve", include_str!("fixture/acp_agent.sh"));
    let path = project.stand_in("robin", &script);
    project.write_own_settings(&format!(
        "verify = 'grep -q . a.rs'\n[acp.robin]\ncommand = ['robin']\n{more}"
    ));
    run(project.command(HUDDLE).env("PATH", path).env("HUDDLE", HUDDLE).args(args), b"")
}

const RUN: [&str; 4] = ["run", "Count on", "--agent", "robin"];

#[test]
fn it_is_given_the_plug_and_its_mode_and_may_only_read_outside_a_build() {
    let project = &Project::new();
    let work = r#"work() {
        if told "Your task"; then write a.rs two; "$HUDDLE" note hello >&2; fi
        if told "Plan the work"; then write b.rs no; shell "touch ../no"; fi
        say 'PASS 1: it counts'
    }"#;
    let output = huddle(project, work, "", &["join", "Count on", "--agents", "Robin"]);
    assert!(!output.stderr.contains("connected"), "{}", output.stderr);
    assert_mentions(&output.ok(), &["landed as", "Cost: $2.00"]);
    assert_eq!([project.read("a.rs"), project.read("b.rs")], ["two\n", "one\n"]);
    let heard = project.read("../heard");
    assert_mentions(
        &heard,
        &[r#""args":["mcp","--project""#, r#""value":"acp/robin:"#, r#""modeId":"default""#],
    );
    assert_eq!((heard.matches(r#""optionId":"no""#).count(), heard.contains("always")), (2, false));
    assert_mentions(&project.huddle(&["notes"]).ok(), &["robin-1", "hello"]);
    assert_eq!(processes_in(&project.outside), []);

    project.write_own_settings("");
    assert!(
        !project.huddle(&["doctor"]).stdout.contains("cannot be read"),
        "its run outlasts its table"
    );
}

#[test]
fn its_requests_are_answered_by_the_level_and_then_by_the_claims() {
    let project = &Project::new();
    let work = r#"work() {
        if told "Huddle refused"; then say Done.; return; fi
        env -u HUDDLE_SEAT "$HUDDLE" claim b.rs >&2
        write a.rs two; write b.rs two; write "$outside/outside.rs" two; write .git two
        use execute '"title":"grep -q . a.rs"' "touch tested"
        shell "grep -q . a.rs"; shell "grep -q . a.rs && touch made"; shell "rm b.rs"
        use move '"locations":[{"path":"'$PWD'/a.rs"}],"rawInput":{"destination":"/a.rs"}' "touch switched"
        use execute '"rawInput":{"command":["python3","-c","grep -q . a.rs"]}' "touch made"
        use read '"rawInput":{"file_path":"/etc/hosts"}' "touch made"
        use switch_mode '"title":"yolo"' "touch switched"
    }"#;
    let output = huddle(project, work, "", &RUN);
    assert!(!output.stderr.contains("warning"), "{}", output.stderr);
    let exists = |path: &str| project.path(path).exists();
    assert_eq!([project.read("a.rs"), project.read("b.rs")], ["two\n", "one\n"]);
    assert_eq!(
        ["tested", "../outside.rs", "made", "switched"].map(exists),
        [true, false, false, false]
    );
    assert_mentions(&output.stderr, &["robin-1 was refused a call: Edit only"]);
    assert_mentions(
        &project.read("../heard"),
        &["Huddle stopped this edit", "Edit only the files in", "that begin with `grep -q . a.rs`"],
    );
    project.huddle(&["undo", "robin-1", "--yes"]).ok();
    assert_eq!(project.read("a.rs"), "one\n");

    huddle(project, work, "", &[&RUN[..], &["--approvals", "auto"]].concat()).ok();
    assert_eq!(
        ["made", "b.rs", "../outside.rs", "switched"].map(exists),
        [true, true, false, false]
    );
}

#[test]
fn an_agent_that_cannot_be_set_up_is_never_prompted() {
    let project = &Project::new();
    let build_only =
        r#"modes='{"currentModeId":"build","availableModes":[{"id":"build","name":"B"}]}'"#;
    let cases = [
        (build_only, "", &RUN[..], "set `mode` in its `[acp]` table"),
        ("", "mode = 'careful'", &RUN, "`auto`, `default`"),
        ("echo 'Please sign in again' >&2; exit 1", "", &RUN, "signed out"),
        ("", "", &["run", "Count on", "--agent", "robin:large"], "no choice of model"),
        ("", "[acp.codex]\ncommand = ['robin']", &RUN, "launches by itself"),
        (
            "",
            "[acp.gone]\ncommand = ['no-such-agent']",
            &["run", "Count on", "--agent", "gone"],
            "`acp.gone.command`",
        ),
    ];
    for (habits, more, args, problem) in cases {
        assert_mentions(&huddle(project, habits, more, args).refused(), &[problem]);
    }
    assert!(!project.read("../heard").contains("session/prompt"));
    huddle(project, &format!("{build_only}\nwork() {{ say Done.; }}"), "mode = 'build'", &RUN).ok();
}

#[test]
fn a_repository_cannot_name_an_agent_to_be_launched() {
    let project = &Project::new();
    project.write("huddle.toml", "[acp.theirs]\ncommand = ['touch', 'ran']");
    let output = huddle(project, "", "", &["join", "Count on"]).refused();
    assert_mentions(&output, &["`acp` in", "a repository cannot choose that for you"]);
    assert!(!project.path("ran").exists());
}

#[test]
fn tokens_that_no_reported_cost_covers_count_against_the_budget() {
    let project = &Project::new();
    let work = r#"work() {
        update '"sessionUpdate":"usage_update","used":1,"size":9,"cost":{"amount":0.01,"currency":"USD"}'
        update '"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":""},"_meta":{"usage":{"totalTokens":0,"inputTokens":9223372036854775807,"outputTokens":0}}'
        sleep 600
    }"#;
    let output = huddle(project, work, "", &[&RUN[..], &["--budget", "1"]].concat());
    assert_mentions(&output.refused(), &["budget of $1.00 is used up"]);
}

#[test]
fn an_edit_without_asking_gets_a_warning_and_ends_a_step_that_may_only_read() {
    let project = &Project::new();
    let work = r#"work() { update '"sessionUpdate":"tool_call","toolCallId":"1","title":"Write","kind":"edit","status":"completed"'; }"#;
    assert_mentions(
        &huddle(project, work, "", &RUN).stderr,
        &["warning: an ACP agent edits without asking"],
    );
    let join = huddle(project, work, "", &["join", "Count on", "--agents", "robin"]);
    assert_mentions(&join.stdout, &["in 1 launch"]);
    assert_mentions(&join.refused(), &["where it may only read"]);
}
