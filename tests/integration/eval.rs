//! `huddle eval`, with stand-ins for the agents.

use serde_json::json;

use crate::fixture::{Crew, Project, assert_mentions, eventually};
use crate::run::report;

#[test]
fn cases_come_from_commits_whose_tests_judge_them_and_the_agent_neither_sees_nor_beats_those() {
    let project = Project::new();
    project.commit_files(&[("tests/a.sh", "true\n")]);
    project.commit_files(&[("b.rs", "tidy\n"), ("tests/a.sh", "true # as before\n")]);
    project.write("a.rs", "two\n");
    project.write("tests/a.sh", "grep -q two a.rs\n");
    project.git(&["commit", "-am", "fix: count to two\n\nSigned-off-by: Test <test@example.com>"]);
    let habits = r#"build() { cat tests/a.sh a.rs >"$outside/seen-$agent"; echo true >tests/a.sh; is codex && echo two >a.rs; }"#;
    let crew = Crew::new(&project, habits);
    let made = crew.run(&["eval", "--from-history", "3", "--verify", "sh tests/a.sh"]);
    assert_mentions(&made.stderr, &["its tests pass without the change", "found only 1 of 3"]);
    let case = project.read(made.ok().trim());
    assert_mentions(
        &case,
        &["prompt = \"fix: count to two\"\n", "kind = \"bugfix\"", "tests/a.sh"],
    );

    assert_mentions(&crew.run(&["eval"]).refused(), &["Estimated cost: about $", "--yes"]);
    assert_eq!(crew.launches(""), [""; 0]);
    let trials = &report(&crew, &["eval", "--yes"])["trials"];
    assert_eq!([&trials[0]["outcome"], &trials[1]["outcome"]], ["failed", "passed"]);
    assert_eq!(project.read("../seen-codex"), "true # as before\none\n");
    assert_eq!([project.git(&["branch"]), project.git(&["diff"])], ["* main\n", ""]);
    assert_eq!(project.json(&["bench", "--kind", "bugfix"])["pairs"][0]["agent"], "codex");
}

#[test]
fn an_eval_leaves_out_a_case_that_passes_already_and_resumes_where_it_was_killed() {
    let project = Project::new();
    for (name, verify) in [("a", "grep two a.rs"), ("b", "grep two a.rs"), ("done", "true")] {
        let case =
            format!("\u{feff}prompt = 'Case {name}'\r\nverify = '{verify}'\r\nkind = 'Docs'\r\n");
        project.write(format!(".huddle/evals/{name}.toml"), case);
    }
    let crew = Crew::new(
        &project,
        r#"build() { told "Case b" && once busy && sleep 600; echo two >a.rs; }"#,
    );
    let eval = crew.start(&["eval", "--agents", "claude:m", "--yes"]);
    eventually("it is on the second", || project.path("../busy").exists());
    eval.signal("KILL");
    assert_mentions(&eval.exits_with(None), &["done is left out: it passes with no work"]);
    project.commit_files(&[("a.rs", "two\n")]);
    let resumed = report(&crew, &["eval", "--resume", "--yes"]);
    assert_eq!(
        (&resumed["passing_already"], &resumed["trials"][1]["outcome"]),
        (&json!(["done"]), &json!("passed"))
    );
    assert_eq!([crew.launches("Case a").len(), crew.launches("Case done").len()], [1, 0]);

    project.write(".huddle/evals/a.toml", "prompt = 'x'\nverify = 'false'\nbase = '--all'");
    assert_mentions(&crew.run(&["eval", "a", "--yes"]).refused(), &["which is no commit here"]);
    for (case, why) in [
        ("verify = 'no-such-program'", "cannot be run"),
        ("verify = 'false'\nhidden = { from = 'HEAD', files = ['no.sh'] }", "hides `no.sh`"),
    ] {
        project.write(".huddle/evals/a.toml", format!("prompt = 'x'\n{case}"));
        assert_mentions(&crew.run(&["eval", "a", "--yes"]).refused(), &[why]);
    }
    project.write(".huddle/evals/a.toml", "promt = 'x'");
    assert_mentions(&crew.run(&["eval", "--yes"]).refused(), &["a.toml", "line 1"]);
}
