//! `huddle join`, with stand-ins for the agents.

use serde_json::{Value, json};

use crate::board::task;
use crate::fixture::{Crew, Project, Screen, assert_mentions, eventually, processes_in, run};

const ALONE: [&str; 4] = ["join", "Count on", "--agents", "claude"];
const BUILD: &str = "Your task:";

fn on_main(project: &Project, path: &str) -> String {
    project.git(&["show", &format!("main:{path}")])
}

#[test]
fn one_agent_holds_no_council_and_gets_the_goal_word_for_word_but_only_the_index_of_its_files() {
    let project = Project::new();
    let crew = Crew::new(&project, "");
    project.write("../spec.md", "the spec\nits body\n");
    let goal = "Say \"two\", $(not)  `it's 1`.\n\n- and\tstop";
    let mut command = crew.command(&["join", goal, "--agents", "claude", "--with", "../spec.md"]);
    let joined = run(&mut command, b"a log\npiped body\n");
    let commits = regex::Regex::new(r"as [0-9a-f]{7}").unwrap();
    insta::assert_snapshot!(commits.replace_all(&project.transcript(&joined), "as N"));
    for prompt in crew.launches("") {
        assert_mentions(&prompt, &[goal, "ctx-1 \"../spec.md", "ctx-2"]);
        assert!(!prompt.contains(" body"), "{prompt}");
    }
    assert_eq!((on_main(&project, "a.rs"), project.status()), ("two\n".into(), String::new()));
    assert_eq!(project.json(&["peers"]), json!({"peers": [], "branches": [], "hook_failures": []}));
    assert_mentions(&crew.run(&["join", "--resume"]).refused(), &["no run to resume"]);
}

#[test]
fn tasks_go_by_strengths_and_run_side_by_side_after_a_council_that_says_nothing() {
    let project = Project::new();
    let habits = r#"
        plan() { add page index.html; add count a.rs; add last b.rs 1,2
                 plug huddle_amend_contract '{"new":"in words","why":"style"}'; }
        build() { touch "$outside/$task"; await 1; await 2; ls >"$task.txt"; }"#;
    let crew = Crew::new(&project, habits);
    project.commit_files(&[("huddle.toml", "strengths.codex = ['frontend']")]);
    let joined = crew.run(&["join", "Count on", "--council"]);
    assert_mentions(&joined.stderr, &["talk-1 has no outcome: it is abandoned"]);
    assert_mentions(&joined.ok(), &["done by codex-1, approved by claude-1"]);
    assert_eq!(
        [crew.agents("task-1 is taken"), crew.agents("task-2 is taken")],
        [["codex"], ["claude"]]
    );
    assert_mentions(&on_main(&project, "1.txt"), &["HUDDLE_CONTRACT.md"]);
    assert_mentions(&on_main(&project, "3.txt"), &["1.txt", "2.txt"]);
}

#[test]
fn a_red_landing_goes_back_then_to_another_and_after_three_attempts_the_goal_is_not_met() {
    let project = Project::new();
    let crew = Crew::new(&project, "build() { echo 2 >a.rs; }");
    let start = project.tip("main");
    let joined = crew.run(&["join", "Count on"]);
    assert_mentions(
        &joined.stdout,
        &["not landed, stuck after 3 attempts", "kept `", "has not met"],
    );
    assert_mentions(&joined.refused(), &["1 task did not land", "--resume"]);
    assert_eq!(crew.agents(BUILD), ["claude", "claude", "codex"]);
    let [first, second, third] = &crew.launches(BUILD)[..] else { panic!() };
    assert!(!first.contains("--resume") && second.contains("--resume c"), "{second}");
    assert_mentions(third, &["last attempt failed", "a.rs:2", "ctx-1"]);
    assert_eq!(project.tip("main"), start);

    assert_eq!(project.json(&["lessons"])["lessons"].as_array().unwrap().len(), 1);
    let crew = Crew::new(&project, "");
    crew.run(&["join", "--resume"]).ok();
    assert_eq!(on_main(&project, "a.rs"), "two\n");
    crew.run(&["join", "Another goal", "--agents", "codex", "--plan"]).ok();
    assert_mentions(&crew.launches("Another goal")[0], &["gone wrong here before", "did not land"]);
}

#[test]
fn a_conflict_is_left_in_the_files_for_the_agent_to_resolve() {
    let project = Project::new();
    let habits = r#"
        plan() { add one b.rs; add other src; }
        build() { if grep -q '<<<' a.rs; then told "conflicts in a.rs" && echo both >a.rs
                  else touch "$outside/$task"; await 1; await 2; echo "$agent" >a.rs; fi; }"#;
    Crew::new(&project, habits).run(&["join", "Count on"]).ok();
    assert_eq!(on_main(&project, "a.rs"), "both\n");
}

#[test]
fn the_person_hears_of_a_conflict_that_kept_one_side_and_of_a_cache_that_lands() {
    let project = Project::new();
    let habits = r#"
        plan() { add one b.rs; add other src; }
        build() { told "conflicts in logo" && return
                  touch "$outside/$task"; await 1; await 2; printf '\0%s' "$agent" >logo
                  mkdir -p src/__pycache__; touch src/__pycache__/a.pyc; }"#;
    let joined = Crew::new(&project, habits).run(&["join", "Count on"]);
    assert_mentions(
        &joined.stderr,
        &["conflicted in logo, and only one side is kept", "commits src/__pycache__"],
    );
    joined.ok();
}

#[test]
fn qa_cannot_pass_its_own_edits_or_a_branch_whose_tests_fail() {
    let project = Project::new();
    let fixes = "qa() { echo fixed >a.rs; words='PASS 1: it does now'; }";
    assert_mentions(
        &Crew::new(&project, fixes).run(&ALONE).refused(),
        &["claude-1's pass does not count: it changed a.rs", "no agent gave a verdict"],
    );
    let crew = Crew::new(&project, "build() { :; }\nqa() { date +%N >b.rs; words='PASS 1: so'; }");
    crew.run(&["join", "--resume", "--verify", "date +%N >b.rs"]).ok();

    project.commit_files(&[("a.rs", "2\n")]);
    assert_mentions(&crew.run(&ALONE).refused(), &["QA found nothing, but", "on main", "a.rs:2"]);
}

#[test]
fn a_plan_that_was_cut_short_is_finished_before_it_is_built() {
    let project = Project::new();
    let habits = r#"plan() { if told "A plan was begun"; then add second b.rs
                             else add first a.rs; touch "$outside/busy"; sleep 600; fi; }"#;
    let crew = Crew::new(&project, habits);
    let join = crew.start(&ALONE);
    eventually("it plans", || project.path("../busy").exists());
    join.signal("INT");
    join.exits_with(Some(1));
    assert_mentions(&crew.run(&["join", "--resume", "--plan"]).ok(), &["planned 2 tasks"]);
}

#[test]
fn a_commit_hooks_reason_is_shown_and_goes_to_the_agent() {
    let project = Project::new();
    let crew = Crew::new(&project, r#"build() { told "says no" || echo two >a.rs; }"#);
    project.stand_in("pre-commit", "echo 'the linter says no'; exit 1");
    project.git(&["config", "core.hooksPath", project.path("../bin").to_str().unwrap()]);
    let joined = crew.run(&ALONE);
    assert_mentions(&joined.stderr, &["gets the failure: `git commit` failed: the linter says no"]);
    joined.refused();
    assert_eq!(crew.launches("says no").len(), 1);

    // The same refusal is not worth another launch, even in a later run. A new one is.
    assert_mentions(&crew.run(&["join", "--resume"]).refused(), &["cannot land yet"]);
    assert_eq!(crew.launches(BUILD).len(), 2);
    project.stand_in("pre-commit", "echo 'the formatter says no'; exit 1");
    assert_mentions(&crew.run(&["join", "--resume"]).refused(), &["failed attempt 2 of 3"]);
    assert_eq!(crew.launches(BUILD).len(), 3);
}

#[test]
fn after_a_hook_has_refused_twice_resuming_gives_the_agent_another_go() {
    let project = &Project::new();
    project.write(
        ".git/hooks/pre-commit",
        "#!/bin/sh\ngrep -q tidy a.rs || { echo Not formatted; exit 1; }",
    );
    project.set_mode(".git/hooks/pre-commit", 0o755);
    let crew = Crew::new(
        project,
        "build() { told 'may be refused' && echo two >a.rs || echo tidy >a.rs; }",
    );
    assert_mentions(&crew.run(&ALONE).stdout, &["Not formatted", "resume with `auto` approvals"]);
    crew.run(&["join", "--resume", "--approvals", "auto"]).ok();
    assert_eq!(on_main(project, "a.rs"), "tidy\n");
}

#[test]
fn a_review_and_qa_each_send_work_back() {
    let project = Project::new();
    let habits = r#"
        build() { echo "$agent" >>a.rs; }
        review() { once reviewed && finding='"critical: too short"'
                   plug huddle_task '{"action":"review","findings":['"$finding"']}'; }
        qa() { words='PASS 1: it counts'; is codex && once failed && words='FAIL 1: it stops'
               is claude && once lazy && words='All is well'; }"#;
    let crew = Crew::new(&project, habits);
    let joined: Value =
        serde_json::from_str(&crew.run(&["join", "Count on", "--json"]).ok()).unwrap();
    assert_mentions(&crew.launches(BUILD)[1], &["Begin with what failed before", "too short"]);
    assert_mentions(joined["tasks"][1]["goal"].as_str().unwrap(), &["QA found", "it stops"]);
    assert_eq!([&joined["state"], &joined["qa"][0]["passed"]], [&json!("met"), &json!(true)]);
    assert_mentions(&project.huddle(&["lessons"]).ok(), &["too short", "it stops"]);

    let crew = Crew::new(&project, "qa() { words='FAIL 1: never'; }");
    assert_mentions(&crew.run(&ALONE).refused(), &["QA still fails after 3 rounds"]);
}

#[test]
fn an_agent_that_is_signed_out_or_rate_limited_is_dropped_and_its_task_moves_on() {
    let project = Project::new();
    let limited = r#"build() { echo "$agent" >>a.rs; is codex && return
        fail "You're out of usage credits" 429; }"#;
    let crew = Crew::new(&project, limited);
    let joined = crew.run(&["join", "Count on"]);
    assert_mentions(&joined.stderr, &["claude-1 is rate-limited, and is dropped"]);
    joined.ok();
    assert_eq!(on_main(&project, "a.rs"), "one\nclaude\ncodex\n");

    project.write("../codex-signed-out", "");
    let crew = Crew::new(&project, "plan() { echo 'Not logged in' >&2; exit 1; }");
    let refusal = crew.run(&["join", "Count on"]).refused();
    assert_mentions(
        &refusal,
        &["codex is left out", "codex login", "claude-2 is signed out", "no agent is left"],
    );
}

#[test]
fn a_hang_is_ended_and_its_work_is_kept() {
    let project = Project::new();
    let crew = Crew::new(&project, "build() { echo more >>a.rs; once hung && exec sleep 600; }");
    let joined = run(crew.command(&ALONE).env("HUDDLE_HANG_SEC", "4"), b"");
    assert_mentions(&joined.stderr, &["claude-1 hung", "HUDDLE_HANG_SEC"]);
    joined.ok();
    assert_eq!(on_main(&project, "a.rs"), "one\nmore\nmore\n");
}

#[test]
fn ctrl_c_or_a_crash_leaves_no_process_and_resume_goes_on() {
    for (signal, code) in [("INT", Some(1)), ("KILL", None)] {
        let project = Project::new();
        let habits = r#"build() { echo more >>a.rs; once stopped || return
            trap '' TERM; setsid sleep 600 & touch "$outside/busy"; sleep 600; }"#;
        let crew = Crew::new(&project, habits);
        let join = crew.start(&ALONE);
        eventually("it builds", || project.path("../busy").exists());
        assert_mentions(&crew.run(&ALONE).refused(), &["is running in this repository"]);
        join.signal(signal);
        let output = join.exits_with(code);
        assert_eq!(output.contains("interrupted"), signal == "INT", "{output}");
        eventually("nothing is left", || processes_in(&project.outside).is_empty());

        crew.run(&["join", "--resume"]).ok();
        assert_eq!(on_main(&project, "a.rs"), "one\nmore\nmore\n");
        assert_eq!(crew.launches("Plan the work").len(), 1);
        assert_eq!(project.json(&["cost"])["launches"][1]["outcome"], "stopped");
        assert_eq!(project.git(&["branch"]), "* main\n");
    }
}

#[test]
fn a_session_that_was_opened_by_hand_takes_a_task_of_the_run() {
    let project = Project::new();
    let crew = Crew::new(
        &project,
        "plan() { add count a.rs; add copy b.rs 1; }\nbuild() { cp a.rs b.rs; }",
    );
    assert_mentions(&crew.run(&[&ALONE[..], &["--plan"]].concat()).ok(), &["planned 2 tasks"]);
    assert_eq!(crew.launches(BUILD), [""; 0]);
    let mut own = project.codex();
    assert_mentions(&task(&mut own, "next", json!({})).passed(), &["outranks it:\n> Count on"]);
    project.write("mine.rs", "the person's");
    let join = crew.start(&["join", "--resume"]);
    eventually("it waits", || join.output().contains("waiting for task-1"));
    own.edit("a.rs", "2\n").passed();
    task(&mut own, "done", json!({})).passed();
    eventually("it is sent back", || own.news().contains("task-1 did not land"));
    own.edit("a.rs", "two\n").passed();
    task(&mut own, "done", json!({})).passed();
    assert_mentions(&join.exits_with(Some(0)), &["done by codex-1, approved by claude-1"]);
    assert_eq!(
        (on_main(&project, "b.rs"), project.status()),
        ("two\n".into(), "?? mine.rs\n".into())
    );
}

#[test]
fn the_persons_uncommitted_work_holds_a_landing_until_it_is_out_of_the_way() {
    let project = Project::new();
    let crew = Crew::new(&project, "");
    project.write("a.rs", "mine\n");
    let joined = crew.run(&ALONE);
    assert_mentions(&joined.stdout, &["waiting to land: landing would overwrite", "a.rs"]);
    joined.refused();
    assert_eq!(project.read("a.rs"), "mine\n");
    project.git(&["restore", "a.rs"]);
    crew.run(&["join", "--resume"]).ok();
    assert_eq!((project.read("a.rs"), crew.launches(BUILD).len()), ("two\n".into(), 1));
}

#[test]
fn with_tdd_the_failing_test_lands_only_with_the_code_that_passes_it() {
    let project = Project::new();
    let habits = r#"build() { if told "Role: tester"; then once tried || echo 2 >a.rs; touch test.rs
                             else [ -e test.rs ] && echo two >a.rs; fi; }"#;
    let crew = Crew::new(&project, habits);
    let joined = crew.run(&["join", "Count on", "--pattern", "tdd"]);
    assert_mentions(&joined.stderr, &["the new one has to fail"]);
    joined.ok();
    assert_eq!(crew.agents(BUILD)[..3], ["claude", "claude", "codex"]);
    assert_eq!(project.git(&["show", "--format=", "--name-only", "main"]), "a.rs\ntest.rs\n");
}

#[test]
fn manual_asks_before_the_build_and_each_landing_under_a_status_line() {
    let project = Project::new();
    let busy = r#"build() { echo '{"type":"assistant","message":{"content":[{"name":"Edit","input":{"path":"\u001b[2Ja.rs"}}]}}'
                            await go; echo two >a.rs; }"#;
    let crew = Crew::new(&project, busy);
    let manual = [&ALONE[..], &["--manual"]].concat();
    assert_eq!(crew.run(&manual).code, 2);
    let mut screen = Screen::open(&crew.command(&manual));
    screen
        .shows("Build this plan?")
        .press("y\r")
        .shows("Edit a.rs")
        .shows("claude-1   building task-1");
    project.write("../go", "");
    screen.shows("Land task-1").press("n\r").shows("you said no");
    assert_eq!(on_main(&project, "a.rs"), "one\n");

    let mut screen = Screen::open(&crew.command(&["join", "--resume"]));
    screen.shows("Land task-1").press("\x03").shows("not met: interrupted");
}

#[test]
fn while_a_landing_awaits_its_answer_other_tasks_go_on() {
    let project = Project::new();
    let habits = r#"
        plan() { add count a.rs; add copy b.rs; add last c.rs; }
        build() { [ "$task" = 2 ] && await asked; echo more >"$task.txt"; touch "$outside/$task"; }"#;
    let crew = Crew::new(&project, habits);
    let mut screen = Screen::open(&crew.command(&[&ALONE[..], &["--manual"]].concat()));
    screen.shows("Build this plan?").press("y\r").shows("Land task-1");
    project.write("../asked", "");
    // The one worker gets to task 3 only if the scheduler sees task 2 end, and launches it again.
    eventually("the last task is built", || project.path("../3").exists());
    assert!(!project.path("1.txt").exists());

    screen.press("y\r").shows("Land task-2").press("n\r").shows("Land task-3").press("y\r");
    screen.shows("you said no");
    assert_eq!([1, 2, 3].map(|n| project.path(format!("{n}.txt")).exists()), [true, false, true]);
}

#[test]
fn ctrl_c_at_a_question_also_stops_the_worker_that_is_busy() {
    let project = Project::new();
    let habits = r#"
        plan() { add count a.rs; add copy b.rs; }
        build() { [ "$task" = 2 ] && touch "$outside/busy" && sleep 600; echo two >a.rs; }"#;
    let crew = Crew::new(&project, habits);
    let mut screen = Screen::open(&crew.command(&[&ALONE[..], &["--manual"]].concat()));
    screen.shows("Build this plan?").press("y\r").shows("Land task-1");
    eventually("the second task is being built", || project.path("../busy").exists());
    screen.press("\x03").shows("not met: interrupted");
    eventually("nothing is left", || processes_in(&project.outside).is_empty());
    assert_eq!(project.json(&["cost"])["launches"][2]["outcome"], "stopped");
    assert_eq!(on_main(&project, "a.rs"), "one\n");
}

#[test]
fn cancelling_a_landing_stops_its_tests_and_counts_no_attempt() {
    let project = Project::new();
    let crew = Crew::new(&project, "");
    let slow = format!("touch '{}'; sleep 600", project.outside.join("testing").display());
    let join = crew.start(&[&ALONE[..], &["--verify", &slow]].concat());
    eventually("the tests run", || project.path("../testing").exists());
    join.signal("TERM");
    let output = join.exits_with(Some(1));
    assert_mentions(&output, &["not landed, waiting to land", "not met: interrupted"]);
    eventually("nothing is left", || processes_in(&project.outside).is_empty());

    crew.run(&["join", "--resume", "--verify", "true"]).ok();
    assert_eq!((on_main(&project, "a.rs"), crew.launches(BUILD).len()), ("two\n".into(), 1));
}

#[test]
fn approvals_are_each_vendors_own_flags() {
    for (level, claude, codex) in [
        (
            "safe",
            "Bash(make check:*) Bash(true:*) --permission-mode acceptEdits",
            "-s workspace-write --",
        ),
        ("auto", "Bash --permission-mode acceptEdits", "network_access=true"),
        ("yolo", "bypassPermissions", "--dangerously-bypass-approvals-and-sandbox"),
    ] {
        let project = Project::new();
        let crew = Crew::new(&project, "build() { :; }");
        crew.run(&["race", "Count on", "--approvals", level, "--verify", "make check && true"])
            .refused();
        assert_mentions(&crew.launches("You are claude")[0], &[claude]);
        assert_mentions(&crew.launches("You are codex")[0], &[codex]);
    }
}

#[test]
fn what_cannot_work_is_refused_before_anything_is_launched() {
    let project = Project::new();
    let crew = Crew::new(&project, "");
    for (arguments, code, why) in [
        (&["join", " "][..], 2, "goal is empty"),
        (&["join", "x", "--agents", "aider"], 2, "cannot launch Aider"),
        (&["join", "x", "--budget", "lots"], 2, "US dollars"),
        (&["join", "x", "--pattern", "none"], 1, "no pattern"),
        (&["join", "x", "--with", "missing.log"], 1, "missing.log"),
        (&["join", "x", "--budget", "0"], 1, "budget of $0.00"),
    ] {
        let refused = crew.run(arguments);
        assert_mentions(&refused.stderr, &[why]);
        assert_eq!(refused.code, code);
    }
    project.write("huddle.toml", "budget.daily = 1");
    assert_mentions(&crew.run(&ALONE).refused(), &["`daily`", "may hide a budget"]);
    project.write("huddle.toml", "strengths.codex = ['qa']");
    assert_mentions(&crew.run(&ALONE).refused(), &["names no kind of task", "`frontend`"]);
    assert_eq!(crew.launches(""), [""; 0]);
}

#[test]
fn agents_that_talk_out_of_turn_do_no_harm() {
    let project = Project::new();
    let habits = r#"
        council() { plug huddle_discuss '{"action":"ask","text":"well?"}'; }
        build() { echo more >>a.rs; plug huddle_task '{"action":"next"}'; plug huddle_done '{"summary":"x"}'; }
        review() { once reviewed && words='1. **Critical:** it is short'; }
        qa() { add "yet more" b.rs; words='1. PASS: it counts'; }"#;
    let joined = Crew::new(&project, habits).run(&["join", "Count on", "--council"]);
    assert_mentions(
        &joined.stderr,
        &["failed codex-1's review: critical", "codex-1 gave no review"],
    );
    assert_mentions(&joined.ok(), &["not reviewed"]);
    assert_eq!(project.json(&["board"])["tasks"].as_array().unwrap().len(), 1);
}

#[test]
fn a_runs_task_is_not_done_before_it_has_landed_whoever_passes_it() {
    let project = Project::new();
    let review =
        r#"review() { plug huddle_task '{"action":"review","findings":"critical: no"}'; }"#;
    let crew = Crew::new(&project, review);
    crew.run(&["join", "Count on"]).refused();
    assert_eq!(project.json(&["board", "accept", "1"])["tasks"][0]["state"], "landing");
    crew.run(&["join", "--resume"]).ok();
    assert_eq!(on_main(&project, "a.rs"), "two\n");

    crew.run(&[&ALONE[..], &["--plan"]].concat()).ok();
    let mut own = project.codex();
    task(&mut own, "next", json!({})).passed();
    own.edit("a.rs", "three\n").passed();
    task(&mut own, "done", json!({})).passed();
    task(&mut own, "next", json!({})).stopped(&["has yet to land"]);
    assert_mentions(&project.huddle(&["notes"]).ok(), &["`huddle join --resume` lands it"]);
    crew.run(&["join", "--resume"]).ok();
    assert_eq!(on_main(&project, "a.rs"), "three\n");
}

#[test]
fn a_small_goal_gets_no_council_and_one_whose_proposals_agree_takes_a_launch_each() {
    let project = Project::new();
    let habits = r#"council() { is codex && await proposed
        plug huddle_discuss '{"action":"say","text":"count in words"}'; touch "$outside/proposed"
        is claude && return
        plug huddle_discuss '{"action":"agree"}'
        plug huddle_discuss '{"action":"plan","text":"in words","tasks":["say two | files: a.rs"]}'; }"#;
    let crew = Crew::new(&project, habits);
    crew.run(&["join", "Count on", "--plan"]).ok();
    assert_eq!(crew.agents("in a council"), [""; 0]);
    assert_mentions(
        &crew.run(&["join", "Rewrite the counter", "--plan"]).stderr,
        &["is concluded"],
    );
    assert_eq!(crew.launches("Rewrite the counter").len(), 2);
}

#[test]
fn a_reviewer_gets_the_tests_result_and_the_whole_note_and_qa_may_run_what_the_goal_quotes() {
    let project = Project::new();
    let note = format!("{}and that is all", "It is long, ".repeat(60));
    let crew = Crew::new(&project, &format!("build() {{ echo two >a.rs; words='{note}'; }}"));
    let goal = "Count on, as `cat a.rs` shows, and never `rm -rf src`";
    crew.run(&["join", goal, "--verify", "touch report.xml; echo 7 ran"]).ok();
    assert_mentions(
        &crew.launches("Review another")[0],
        &["any sandbox, and it passed.\n> 7 ran", &note, "a suggestion does not"],
    );
    assert_eq!(project.git(&["ls-files", "report.xml"]), "");
    let checks = crew.launches("said to be finished").concat();
    assert_mentions(&checks, &["Bash(cat a.rs:*)", "`echo 7 ran`, `cat a.rs`. Others"]);
    assert!(!checks.contains("Bash(rm"), "{checks}");
}

#[test]
fn under_a_hook_that_wants_conventional_commits_the_agents_own_subject_lands() {
    let project = Project::new();
    let habits = r#"
        plan() { add count a.rs; plug huddle_amend_contract '{"new":"in words","why":"style"}'; }
        build() { echo two >a.rs; told 'subject was "count"' && words='Done.\nCommit: feat: count to two'; }"#;
    project
        .stand_in("commit-msg", "grep -qE '^(feat|docs): ' \"$1\" || { echo 'no type'; exit 1; }");
    project.git(&["config", "core.hooksPath", project.path("../bin").to_str().unwrap()]);
    Crew::new(&project, habits).run(&ALONE).ok();
    let subjects = project.git(&["log", "-2", "--format=%s"]);
    assert_eq!(subjects, "feat: count to two\ndocs: agree on the contract\n");
}

#[test]
fn of_a_session_in_the_shared_checkout_what_is_tested_is_what_is_committed() {
    let project = Project::new();
    let crew = Crew::new(&project, "");
    let verify = "test ! -e unfinished.rs && grep -q two a.rs";
    crew.run(&[&ALONE[..], &["--plan", "--verify", verify]].concat()).ok();
    let (mut own, other) = (project.codex(), project.claude());
    task(&mut own, "next", json!({})).passed();
    own.edit("a.rs", "two\n").passed();
    task(&mut own, "done", json!({})).passed();
    other.edit("unfinished.rs", "half\n").passed();
    project.huddle(&["board", "accept", "1"]).ok();
    crew.run(&["join", "--resume"]).ok();
    assert_eq!(
        (on_main(&project, "a.rs"), project.status()),
        ("two\n".into(), "?? unfinished.rs\n".into())
    );
}
