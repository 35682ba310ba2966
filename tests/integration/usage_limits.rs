//! Launched agents that meet a usage limit, a throttle, a sign-out or a budget.

use std::time::Duration;

use serde_json::json;

use crate::fixture::{Crew, Project, assert_mentions, eventually};
use crate::run::report;

#[test]
fn a_limit_or_a_sign_out_takes_one_launch_and_leaves_no_attempt_lesson_or_evidence() {
    for (agent, failure, outcome) in [
        ("claude", "\"You've hit your weekly limit\" 429", "rate_limited"),
        ("claude", "\"You're out of usage credits\" 429", "rate_limited"),
        ("codex", "'Your workspace is out of credits. Add credits to continue.'", "rate_limited"),
        ("codex", "'You hit your spend cap set in your workspace.'", "rate_limited"),
        (
            "codex",
            "'Your access token could not be refreshed. Please log out and sign in again.'",
            "signed_out",
        ),
    ] {
        let project = Project::new();
        let crew = Crew::new(&project, &format!("build() {{ fail {failure}; }}"));
        assert_mentions(
            &crew.run(&["join", "Count on", "--agents", agent]).refused(),
            &["no agent is left"],
        );
        let launches = project.json(&["cost"])["launches"].clone();
        assert_eq!(
            (&launches[1]["outcome"], launches.as_array().unwrap().len()),
            (&json!(outcome), 2)
        );
        assert!(!project.huddle(&["board", "show", "1"]).ok().contains("attempt"));
        assert_eq!(project.json(&["lessons"])["lessons"], json!([]));
        assert_eq!(project.json(&["bench"])["pairs"], json!([]));
    }
}

#[test]
fn a_task_moves_on_at_a_limit_and_with_none_left_the_run_waits_for_the_first_reset() {
    let habits = r#"build() { edit a.rs "$agent"; once "$agent-limited" || return
        is claude && fail "You've hit your limit, try again in 1h" 429
        fail "You've hit your usage limit, try again in 3h"; }"#;
    for command in ["join", "run"] {
        let project = Project::new();
        let crew = Crew::new(&project, habits);
        project.write(
            "huddle.toml",
            "agents.claude.only = ['claude-opus-5-6']\nagents.codex.only = ['gpt-6.3-astra']",
        );
        let running = crew.start(&[command, "Count on"]);
        eventually("it waits", || running.output().contains("waiting until"));
        assert_eq!(crew.launches("").iter().filter(|it| !it.contains("Plan the work")).count(), 2);
        project.advance_clock(Duration::from_mins(61));
        assert_mentions(&running.exits_with(Some(0)), &["claude-1 is rate-limited until"]);
        assert_eq!(project.read("a.rs"), "one\nclaude\ncodex\nclaude\n", "{command}");
    }
}

#[test]
fn a_throttle_is_waited_out_by_the_same_agent_and_ctrl_c_ends_the_wait() {
    let project = Project::new();
    let crew = Crew::new(
        &project,
        "build() { once a || once b && fail 'API Error: 429' 429; echo two >a.rs; }",
    );
    let join = crew.start(&["join", "Count on"]);
    eventually("it waits", || join.output().contains("waiting until"));
    join.signal("INT");
    assert_mentions(&join.exits_with(Some(1)), &["interrupted"]);
    let join = crew.start(&["join", "--resume"]);
    eventually("it waits", || join.output().contains("waiting until"));
    project.advance_clock(Duration::from_mins(1));
    join.exits_with(Some(0));
    assert_eq!(crew.agents("Your task:"), ["claude"; 3]);
}

#[test]
fn a_model_with_no_price_is_held_to_the_budget_at_a_cautious_one() {
    let project = Project::new();
    let spends = r#"build() { echo '{"type":"assistant","message":{"id":"a","usage":{"output_tokens":100}}}'; sleep 600; }"#;
    let ran = Crew::new(&project, spends).run(&[
        "run",
        "x",
        "--agent",
        "claude:new",
        "--budget",
        "0.003",
    ]);
    assert_mentions(&ran.refused(), &["budget of $0.0030 is used up: $0.0050", "cautious price"]);
}

#[test]
fn a_resumed_total_counts_the_stopped_launch_once() {
    let project = Project::new();
    let habits = r#"act() { once stopped && first=yes; echo '{"type":"system","subtype":"init","session_id":"same","model":"claude-opus-5"}'
        echo '{"type":"assistant","message":{"id":"m'$$'","usage":{"output_tokens":40000}}}'
        [ "$first" ] && exec sleep 600
        echo '{"type":"result","total_cost_usd":2,"modelUsage":{"m":{"outputTokens":80000}}}'; }"#;
    let crew = Crew::new(&project, habits);
    crew.run(&["run", "x", "--agent", "claude", "--budget", "0.5"]).refused();
    let total = &report(&crew, &["run", "--resume", "--budget", "9"])["total"];
    assert_eq!([&total["tokens"]["output"], &total["cost"]], [&json!(80_000), &json!(2.0)]);
}

#[test]
fn geminis_thinking_counts_as_output() {
    let project = Project::new();
    let crew = Crew::new(&project, "");
    let stats = r#"{"input_tokens":100,"output_tokens":10,"total_tokens":510}"#;
    project.stand_in("gemini", &format!(r#"echo '{{"type":"result","stats":{stats}}}'"#));
    assert_eq!(report(&crew, &["run", "x", "--agent", "gemini"])["total"]["tokens"]["output"], 410);
}
