//! `huddle evolve`, with stand-ins for the agents.

use serde_json::{Value, json};

use crate::fixture::{Crew, Project, assert_mentions, eventually};

/// It has a cache, and ends on a warning with a number in it.
const SCORER: &str = "[ -e out ] || wc -l <b.rs >out; cat out; echo 20 >&2\n";

/// `build` is the stand-in's, and `$task` counts the rounds.
fn crew<'a>(project: &'a Project, build: &str) -> Crew<'a> {
    project.commit_files(&[("score.sh", SCORER), (".gitignore", "out\n")]);
    Crew::new(project, &format!("plan() {{ add improve b.rs; }}\nbuild() {{ {build}; }}"))
}

fn evolve(crew: &Crew<'_>, more: &[&str]) -> Value {
    let args =
        [&["evolve", "--score", "sh score.sh", "--agents", "claude", "--json"], more].concat();
    serde_json::from_str(&crew.run(&args).stdout).unwrap()
}

fn verdicts(report: &Value) -> Vec<Value> {
    report["rounds"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| json!([it["verdict"], it["score"]]))
        .collect()
}

#[test]
fn a_round_that_raises_the_score_is_kept_and_one_that_lowers_it_or_tampers_is_dropped() {
    let project = &Project::new();
    let build = "case $task in 1|4) echo more >>b.rs;; 2) : >b.rs;; 3) echo more >>b.rs; echo 'echo 99' >score.sh;; esac";
    let crew = crew(project, build);
    let main = project.git(&["rev-parse", "main"]);
    project.write("b.rs", "mine\nand\nuncommitted\n");
    let run = crew.run(&["evolve", "--score", "sh score.sh", "--rounds", "4", "Add lines"]);
    assert_mentions(
        &run.stderr,
        &["The last commit scores 1, and its tests pass. No round may change score.sh"],
    );
    assert_mentions(
        &run.ok(),
        &[
            "Round 1 is kept: it scores 2",
            "it scores 0, which is worse than 2",
            "it changes the scorer's score.sh",
            "Round 4 is kept: it scores 3",
            "The score went from 1 to 3, on huddle/evolve",
        ],
    );
    let last = crew.launches("Your task").pop().unwrap();
    assert_mentions(
        &last,
        &["Raise the score of 2", "Add lines", "change of b.rs was dropped: it scores 0"],
    );
    assert_mentions(&crew.launches("Your task").concat(), &["Bash(sh score.sh"]);
    assert_eq!(crew.launches("said to be finished"), [""; 0]);
    assert_eq!(
        (project.git(&["rev-parse", "main"]), project.read("b.rs")),
        (main, "mine\nand\nuncommitted\n".into())
    );
    assert_eq!(project.git(&["branch", "--format=%(refname:short)"]), "huddle/evolve\nmain\n");
    crew.run(&["join", "--resume"]).refused();

    project.git(&["checkout", "b.rs"]);
    project.huddle(&["land", "evolve"]).ok();
    assert_eq!([project.read("b.rs"), project.read("score.sh")], ["one\nmore\nmore\n", SCORER]);
}

#[test]
fn failing_tests_go_into_the_goal_and_a_round_that_leaves_them_red_is_dropped_whole() {
    let project = &Project::new();
    project.commit_files(&[("a.rs", "1\n")]);
    let crew = crew(project, "echo more >>b.rs; [ $task = 1 ] || echo one >a.rs");
    let report = evolve(&crew, &["--rounds", "2"]);
    assert_eq!(verdicts(&report), [json!(["failed", null]), json!(["kept", 2.0])]);
    assert_mentions(
        &crew.launches("Plan the work")[0],
        &["fails now, and has to pass", "The failing tests"],
    );
    assert_mentions(
        &crew.launches("Plan the work")[1],
        &["This has gone wrong before", "did not land"],
    );
    assert_eq!(
        project.git(&["worktree", "list"]).lines().filter(|it| it.contains("run-")).count(),
        0
    );
    assert!(
        !project.git(&["for-each-ref", "refs/huddle/discarded"]).is_empty(),
        "its work is saved"
    );
}

#[test]
fn the_budget_is_for_all_rounds_and_lower_may_be_better() {
    let project = &Project::new();
    let crew = crew(project, "echo more >>b.rs");
    let report = evolve(&crew, &["--rounds", "9", "--budget", "1", "--lower"]);
    assert_eq!(verdicts(&report), [json!(["worse", 2.0]), json!(["worse", 2.0])]);
    assert_eq!(
        (&report["problem"], &report["branch"]),
        (&json!("the budget is used up"), &Value::Null)
    );
    assert_eq!(project.git(&["branch", "--format=%(refname:short)"]), "main\n");
}

#[test]
fn the_scorer_is_what_the_command_runs_and_not_what_it_reads() {
    let project = &Project::new();
    let script = "wc -l <b.rs\n";
    let makefile = "score:\n\t@sh tools/count.sh b.rs\n";
    project.commit_files(&[
        ("bench/run.sh", script),
        ("bench/data", ""),
        ("tools/count.sh", script),
        ("Makefile", makefile),
    ]);
    std::os::unix::fs::symlink("tools/count.sh", project.path("link.sh")).unwrap();
    project.git(&["add", "link.sh"]);
    let crew = crew(project, ":");
    for (more, paths) in [
        (&["--score", "N=1 sh -e ./bench/run.sh a.rs"][..], "may change bench\n"),
        (&["--score", "make -s score"], "may change Makefile, tools/count.sh\n"),
        (&["--score", "cd tools && sh count.sh 2>&1 | echo 1"], "may change tools/count.sh\n"),
        (&["--score", "sh link.sh"], "may change link.sh, tools/count.sh\n"),
        (&["--score", "grep -c one b.rs"], "runs no file of the repository"),
        (&["--score", "sh score.sh", "--scorer", "tools"], "may change tools\n"),
    ] {
        assert_mentions(&crew.run(&[&["evolve", "--budget", "0"], more].concat()).stderr, &[paths]);
    }
    project.write("new.sh", "echo 1");
    let absolute = format!("sh {}", project.path("score.sh").display());
    for (score, problem) in [
        ("sh new.sh", "commit what it needs"),
        ("echo 1 of 2", "one number"),
        (&absolute, "names this checkout"),
    ] {
        assert_mentions(&crew.run(&["evolve", "--score", score]).stderr, &[problem]);
    }
    assert_eq!(crew.launches(""), [""; 0]);
}

#[test]
fn what_was_kept_outlasts_ctrl_c_and_a_kill() {
    for signal in ["INT", "KILL"] {
        let project = &Project::new();
        let crew = crew(
            project,
            "echo more >>b.rs; [ $task != 2 ] || { touch \"$outside/second\"; await never; }",
        );
        let running = crew.start(&["evolve", "--score", "sh score.sh", "--agents", "claude"]);
        eventually("the second round builds", || project.path("../second").exists());
        running.signal(signal);
        running.exits_with((signal == "INT").then_some(1));
        assert_eq!(project.git(&["show", "huddle/evolve:b.rs"]), "one\nmore\n");

        project.git(&["branch", "huddle/evolve-2-round-1"]);
        assert_eq!(evolve(&crew, &["--rounds", "1"])["branch"], "huddle/evolve-2");
        assert_eq!(
            project.git(&["branch", "--format=%(refname:short)"]),
            "huddle/evolve\nhuddle/evolve-2\nhuddle/evolve-2-round-1\nmain\n"
        );
        project.huddle(&["land", "evolve"]).ok();
        assert_eq!(project.read("b.rs"), "one\nmore\n");
    }
}
