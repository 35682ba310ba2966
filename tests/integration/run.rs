//! `huddle run`, with stand-ins for the agents.

use serde_json::{Value, json};

use crate::fixture::{Crew, Project, assert_mentions};

pub fn report(crew: &Crew<'_>, arguments: &[&str]) -> Value {
    serde_json::from_str(&crew.run(&[arguments, &["--json"]].concat()).stdout).unwrap()
}

/// `claude:MODEL passed`, for each launch.
fn attempts(report: &Value) -> Vec<String> {
    let word = |it: &Value, key: &str| it[key].as_str().unwrap_or_default().to_owned();
    let line = |it| format!("{}:{} {}", word(it, "agent"), word(it, "model"), word(it, "outcome"));
    report["launches"].as_array().unwrap().iter().map(line).collect()
}

#[test]
fn it_works_beside_the_persons_changes_and_can_be_undone() {
    let project = Project::new();
    let crew = Crew::new(&project, "build() { edit a.rs two; words='It counts.'; }");
    project.write("b.rs", "mine\n");
    let ran = crew.run(&["run", "Count on", "--model", "claude-sonnet-5-5"]);
    insta::assert_snapshot!(project.transcript(&ran));
    assert_eq!(project.read("a.rs"), "one\ntwo\n");
    project.huddle(&["undo", "claude-1", "--yes"]).ok();
    assert_eq!([project.read("a.rs"), project.read("b.rs")], ["one\n", "mine\n"]);
    assert_mentions(&crew.run(&["run", "--resume"]).refused(), &["no run to resume"]);
}

#[test]
fn it_is_stopped_at_a_peers_file_and_tested_without_a_peers_unfinished_work() {
    let project = Project::new();
    let crew = Crew::new(
        &project,
        r#"build() { edit a.rs two; call='"Edit","tool_input":{"file_path":"'"$PWD"'/b.rs"}'; hook PreToolUse; }"#,
    );
    let peer = project.codex();
    peer.edit("b.rs", "broken\n").passed();
    let ran =
        report(&crew, &["run", "Count on", "--agent", "claude", "--verify", "! grep broken b.rs"]);
    assert_eq!((&ran["problem"], &ran["files"]), (&Value::Null, &json!(["a.rs"])));
    assert_mentions(&project.read("../answers"), &["deny", "codex-1"]);
}

#[test]
fn healing_resumes_with_the_failure_and_then_escalates_and_one_undo_takes_back_all() {
    let project = Project::new();
    let crew = Crew::new(&project, r#"build() { edit a.rs "$agent"; }"#);
    project.write(
        "huddle.toml",
        "agents.claude.only = ['claude-haiku-5-5']\nagents.codex.only = ['gpt-6.2-sol']",
    );
    let ran =
        report(&crew, &["run", "Count on", "--heal", "--verify", "echo wanted; grep codex a.rs"]);
    let haiku = "claude:claude-haiku-5-5 failed";
    assert_eq!(attempts(&ran), [haiku, haiku, "codex:gpt-6.2-sol passed"]);
    let [first, second, third] = &crew.launches("")[..] else { panic!() };
    assert!(!first.contains("--resume") && second.contains("--resume c"), "{second}");
    assert_mentions(third, &["--model gpt-6.2-sol", "exited with 1", "wanted"]);
    project.huddle(&["undo", "codex-1", "--yes"]).ok();
    assert_eq!(project.read("a.rs"), "one\n");
}

#[test]
fn out_of_attempts_or_budget_it_keeps_the_work_and_resume_goes_on() {
    let project = Project::new();
    let crew = Crew::new(&project, "build() { edit a.rs more; }");
    let verify = "[ $(wc -l <a.rs) = 5 ]";
    let start =
        ["run", "Count on", "--agent", "claude", "--heal", "--attempts", "2", "--verify", verify];
    assert_mentions(&crew.run(&start).refused(), &["the task is not done", "run --resume"]);
    assert_mentions(&crew.run(&["join", "--resume"]).refused(), &["no run to resume"]);
    assert_mentions(
        &crew.run(&["run", "--resume", "--budget", "0.7"]).refused(),
        &["budget of $0.70"],
    );
    assert_mentions(&crew.launches("")[2], &["--max-budget-usd 0.19"]);
    assert_mentions(
        &crew.run(&["run", "--resume", "--budget", "5"]).ok(),
        &["is done, and", "4 launches"],
    );
}

#[test]
fn with_pr_it_works_on_a_branch_and_pushes_that_and_spends_nothing_without_a_remote() {
    let project = Project::new();
    let crew =
        Crew::new(&project, r"build() { echo two >a.rs; words='Done.\nCommit: Count to two'; }");
    project.stand_in(
        "gh",
        r#"case "$*" in *create*) echo https://example.com/pull/1 ;; *) echo '[]' ;; esac"#,
    );
    let start = ["run", "Count on", "--agent", "claude", "--pr"];
    assert_mentions(&crew.run(&start).refused(), &["remote"]);
    assert_eq!((crew.launches("").len(), project.git(&["branch"])), (0, "* main\n".into()));

    project.git(&["init", "--bare", "../origin.git"]);
    project.git(&["remote", "add", "origin", "../origin.git"]);
    project.git(&["push", "origin", "main"]);
    assert_mentions(&crew.run(&start).ok(), &["pull/1"]);
    let pushed =
        project.git(&["-C", "../origin.git", "log", "-1", "--format=%s", "huddle/run-2-task"]);
    assert_eq!([pushed, project.read("a.rs")], ["Count to two\n", "one\n"]);
}

#[test]
fn models_and_flags_come_from_the_settings_by_role_and_two_of_one_agent_can_race() {
    let project = Project::new();
    let crew = Crew::new(&project, "");
    let own = "verify = 'true'\n[agents.claude]\nmodel = 'usual'\nplan = 'wise'\nflags = ['--effort', 'high']";
    project.write_own_settings(own);
    crew.run(&["join", "Count on", "--agents", "claude"]).ok();
    assert_mentions(&crew.launches("Plan the work")[0], &["--model wise", "--effort high"]);
    assert_mentions(&crew.launches("Your task:")[0], &["--model usual"]);

    let crew = Crew::new(&project, r#"build() { echo "$model" >a.rs; }"#);
    let raced = crew.run(&["race", "Count on", "--agents", "claude:m-1,Claude:m-two"]).ok();
    assert_mentions(&raced, &["(m-1) failed the tests", "(m-two) passed"]);

    project.write("huddle.toml", "agents.claude.flags = ['--dangerously-skip-permissions']");
    assert_mentions(&crew.run(&["run", "x"]).refused(), &["`flags` in", "is ignored"]);
    project.write("huddle.toml", "agents.claude.only = ['cheap']");
    assert_mentions(
        &crew.run(&["run", "x", "--agent", "claude:dear"]).refused(),
        &["does not allow"],
    );
    assert_eq!(crew.run(&["run", "x", "--agent", "claude:--help"]).code, 2);
    project.write("huddle.toml", "agents.clade.only = ['cheap']");
    assert_mentions(&crew.run(&["run", "x"]).refused(), &["names no agent"]);
}

#[test]
fn an_agent_that_was_never_run_says_so_and_is_not_given_more_than_its_approvals() {
    let project = Project::new();
    let crew = Crew::new(&project, "");
    project.stand_in("amp", r#"printf '%s ' "$@" >../amp; echo '{"type":"result"}'"#);
    assert_mentions(&crew.run(&["run", "x", "--agent", "amp"]).refused(), &["--approvals auto"]);
    let ran = crew.run(&["run", "x", "--agent", "amp:high", "--approvals", "auto"]);
    assert_mentions(&ran.stderr, &["never been run"]);
    assert_mentions(&project.read("../amp"), &["--stream-json", "--mode high"]);
}

#[test]
fn work_from_a_copy_is_listed_whole_and_is_done_anew_if_it_could_not_be_applied() {
    let project = Project::new();
    let crew = Crew::new(&project, "");
    let clash =
        format!("mkdir '{0}/once' && echo later >'{0}/repo/a.rs'", project.outside.display());
    project.stand_in("aider", &format!("rm new.rs; echo two >>a.rs; {clash}; true"));
    project.write("new.rs", "mine\n");
    assert_mentions(&crew.run(&["run", "x", "--agent", "aider"]).refused(), &["was not applied"]);
    let resumed = crew.run(&["run", "--resume"]);
    assert_mentions(&resumed.stderr, &["run-1-copy-1", "huddle undo aider-1"]);
    assert_mentions(&resumed.ok(), &["changed a.rs, new.rs"]);
    project.huddle(&["undo", "aider-1", "--yes"]).ok();
    assert_eq!([project.read("a.rs"), project.read("new.rs")], ["later\n", "mine\n"]);
}
