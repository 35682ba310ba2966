//! `huddle race`, and what launches cost.

use std::time::Duration;

use serde_json::{Value, json};

use crate::fixture::{Crew, Project, assert_mentions, processes_in, run};

fn race(crew: &Crew<'_>, flags: &[&str]) -> Value {
    serde_json::from_str(&crew.run(&[&["race", "Count on", "--json"], flags].concat()).stdout)
        .unwrap()
}

#[test]
fn the_winner_starts_from_uncommitted_work_and_can_be_undone() {
    let project = Project::new();
    let habits = "build() { is claude && { echo 2 >a.rs; return; }
        [ ! -e b.rs ] && cat new.rs >>a.rs; rm src/app.rs; touch run.sh; chmod +x run.sh; }";
    let crew = Crew::new(&project, habits);
    let holder = project.claude();
    holder.edit("a.rs", "mine\n").passed();
    project.write("new.rs", "new\n");
    project.git(&["rm", "b.rs"]);
    let before = project.status();
    insta::assert_snapshot!(crate::fixture::mask_ages(&crew.run(&["race", "Count on"]).ok()), @"
    Result
      claude-2 failed the tests: 1 file in Ns, cost $0.25
        > a.rs:2
        > (exited with 1)
      codex-1 passed: 3 files in Ns, cost about $0.10
    Applied codex-1's work: src/app.rs (deleted), a.rs, run.sh
    ");
    assert_eq!(
        (project.read("a.rs"), project.mode("run.sh") & 0o100),
        ("mine\nnew\n".into(), 0o100)
    );
    assert!(!project.path("src/app.rs").exists());
    assert_mentions(&holder.news(), &["codex-1 did the user's task in a copy", "a.rs"]);
    assert_eq!(project.git(&["branch"]), "* main\n");
    project.huddle(&["undo", "codex-1", "--yes"]).ok();
    assert_eq!((project.read("a.rs"), project.status()), ("mine\n".into(), before));
}

#[test]
fn a_crash_is_not_reported_as_no_change() {
    let project = Project::new();
    let crew = Crew::new(&project, "build() { is claude && kill -s SEGV $$; }");
    let standings = race(&crew, &[]);
    let racers = &standings["racers"];
    assert_eq!([&racers[0]["outcome"], &racers[1]["outcome"]], ["crashed", "no_change"]);
    assert_eq!([&racers[0]["cost"], &standings["winner"]], [&Value::Null; 2]);
    assert_mentions(
        &crew.run(&["race", "Count on"]).refused(),
        &["no agent made a change that passes"],
    );
}

#[test]
fn each_rule_picks_its_own_winner() {
    let slow_codex = r#"build() { echo "$agent" >a.rs; is claude && return
        until "$HUDDLE" cost --json | grep -q '"passed"'; do sleep 0.1; done; sleep 2; }"#;
    for (rule, winner, codex) in [
        ("cheapest", "codex", "passed"),
        ("fastest", "claude", "passed"),
        ("first-pass", "claude", "stopped"),
    ] {
        let project = Project::new();
        let standings = race(&Crew::new(&project, slow_codex), &["--select", rule, "--keep"]);
        assert_eq!(project.read("a.rs").trim(), winner);
        assert_eq!(standings["racers"][1]["outcome"], codex);
        assert_eq!(
            project.read(format!("{}/a.rs", standings["racers"][0]["path"].as_str().unwrap())),
            "claude\n"
        );
        assert_eq!(project.json(&["radar"])["findings"], json!([]));
        assert_eq!(processes_in(&project.outside), []);
    }
}

#[test]
fn a_winner_is_not_applied_over_the_persons_files_or_to_another_branch() {
    for (deed, why, kept) in [
        (r#"echo mine >"$outside/repo/a.rs""#, "from git: a.rs", "a.rs"),
        (
            r#"cd "$outside/repo"; git update-index --skip-worktree a.rs; echo mine >a.rs"#,
            "from git: a.rs",
            "a.rs",
        ),
        ("rm .gitignore; echo theirs >.env", "from git: .env", ".env"),
        (r#"git -C "$outside/repo" switch -qc other"#, "no longer on main", ".env"),
    ] {
        let project = Project::new();
        project.commit_files(&[(".gitignore", ".env")]);
        project.write(".env", "mine\n");
        let crew = Crew::new(&project, &format!("build() {{ echo two >a.rs; {deed}; }}"));
        let raced = crew.run(&["race", "Count on", "--agents", "codex"]);
        assert_mentions(&raced.stdout, &["codex-1 passed", "kept `"]);
        assert_mentions(&raced.refused(), &[why]);
        assert_eq!(project.read(kept), "mine\n");
        assert_ne!(project.read("a.rs"), "two\n");
    }
}

#[test]
fn what_is_applied_is_the_agents_work_under_the_persons_permissions() {
    let project = Project::new();
    project.set_mode("a.rs", 0o600);
    race(&Crew::new(&project, ""), &["--agents", "codex", "--verify", "echo tested >>a.rs"]);
    assert_eq!((project.read("a.rs"), project.mode("a.rs") & 0o777), ("two\n".into(), 0o600));
}

#[test]
fn a_kept_worktree_does_not_land_the_persons_uncommitted_work() {
    let project = Project::new();
    project.write("scratch.txt", "private\n");
    let crew = Crew::new(&project, "");
    let mut command =
        crew.command(&["race", "Count on", "--agents", "codex", "--verify", "sleep 600"]);
    let raced = run(command.env("HUDDLE_COMMAND_MAX_SEC", "1"), b"");
    assert_mentions(&raced.stdout, &["timed out after", "kept `"]);
    assert_mentions(&project.huddle(&["land"]).refused(), &["no attached branch has work"]);
    let land = ["land", "run-1-codex", "--yes", "--no-verify"];
    assert_mentions(&project.huddle(&land).refused(), &["does not land"]);

    let refusal = project.huddle(&["detach", "run-1-codex"]).refused();
    assert_mentions(&refusal, &["`huddle detach run-1-codex --force`"]);
    project.huddle(&["detach", "run-1-codex", "--force"]).ok();
}

#[test]
fn a_racer_that_goes_back_to_head_keeps_the_persons_uncommitted_work() {
    let project = Project::new();
    let crew =
        Crew::new(&project, "build() { git reset -q --hard; git clean -fdq; echo two >a.rs; }");
    project.write("b.rs", "mine\n");
    project.write("new.rs", "new\n");
    project.git(&["init", "nested"]);
    project.write("nested/own.rs", "of another repository\n");
    assert_eq!(race(&crew, &["--agents", "codex"])["racers"][0]["files"], json!(["a.rs"]));
    assert_eq!(project.status(), " M a.rs\n M b.rs\n?? nested/\n?? new.rs\n");
}

#[test]
fn cost_is_the_vendors_figure_or_else_by_the_prices_or_else_unknown() {
    let project = Project::new();
    let crew = Crew::new(&project, "");
    assert_mentions(&project.huddle(&["cost"]).ok(), &["No agent was launched"]);
    race(&crew, &[]);
    project.advance_clock(Duration::from_hours(2 * 24));
    project.write("huddle.toml", "prices.gpt-5 = { input = 10, output = 100 }");
    race(&crew, &["--agents", "codex"]);
    let unpriced =
        r#"build() { cost=0; echo '{"type":"system","subtype":"init","model":"new"}'; }"#;
    race(&Crew::new(&project, unpriced), &["--agents", "claude"]);
    let times = regex::Regex::new(r"\d:\d\d").unwrap();
    let by_run = project.transcript(&project.huddle(&["cost", "--by", "run"]));
    insta::assert_snapshot!(times.replace_all(&by_run, "0:00"), @r#"
    exit 0
    launched     launches        tokens    time  cost
    run-1               2        84,600    0:00  about $0.35  "Count on"
    run-2               1        84,500    0:00  about $1.25  "Count on"
    run-3               1           100    0:00  unknown  "Count on"
    total               4       169,200    0:00  about $1.60 + 1 unknown
    hint: these are API list prices, which a subscription does not pay
    hint: "about" is tokens times your `prices`, or those of 2026-12-29
    hint: there is no price for new; give dollars for a million tokens in huddle.toml, as in `prices.new = { input = 2, cache_read = 0.2, output = 10 }`
    "#);

    assert_eq!(project.json(&["cost", "--since", "24h"])["total"]["launches"], 2);
    assert_eq!(project.json(&["cost", "--by", "day"])["groups"].as_array().unwrap().len(), 2);
}

#[test]
fn a_budget_is_checked_before_each_launch_and_as_usage_arrives() {
    let project = Project::new();
    let spends = r#"build() { echo two >a.rs; once spent || return
        echo '{"type":"assistant","message":{"id":"a","usage":{"output_tokens":40000}}}'; sleep 600; }"#;
    let crew = Crew::new(&project, spends);
    let refusal = crew.run(&["join", "Count on", "--agents", "claude", "--budget", "$1"]).refused();
    assert_mentions(&refusal, &["run's budget of $1.00 is used up: $1.25", "--resume"]);
    assert_eq!(project.json(&["cost"])["launches"][1]["outcome"], "over_budget");
    crew.run(&["join", "--resume"]).refused();
    assert_eq!(crew.launches("").len(), 2);

    // The work lands, and QA has to wait.
    crew.run(&["join", "--resume", "--budget", "1.4"]).refused();
    assert_eq!((project.read("a.rs"), crew.launches("").len()), ("two\n".into(), 3));

    project.write("../home/huddle/config.toml", "budget.week = 1.5");
    project.write("huddle.toml", "budget = { week = 100, day = 1 }");
    let race = ["race", "Count on", "--verify", "true"];
    project.advance_clock(Duration::from_hours(2 * 24));
    assert_mentions(&crew.run(&race).refused(), &["week's budget of $1.50"]);
    project.advance_clock(Duration::from_hours(6 * 24));
    assert_mentions(&crew.run(&race).refused(), &["no agent made a change"]);
}
