//! `huddle join` and `huddle race` launch the real agents.

use serde_json::{Value, json};

use super::agent::Agent;
use super::agent::Vendor::{self, Claude, Codex, Copilot, Gemini, OpenCode};
use super::home::Home;
use crate::fixture::{Project, assert_mentions, eventually, processes_in, run};

const GOAL: &str = "Make a greeter that prints \"Hello, Ada!\" for `node cli.js Ada`. Test it.";
const TEST: &str = "require('assert').equal(require('./greet')('Ada'), 'Hello, Ada!');\n";

fn discuss(agent: &mut Agent, action: &str, mut arguments: Value) {
    arguments["action"] = action.into();
    assert_mentions(&agent.call("huddle_discuss", arguments), &["talk-1"]);
    agent.say("Done.");
}

fn approve(agent: &mut Agent) {
    let review = json!({"action": "review", "text": "read the diff against the goal"});
    assert_mentions(&agent.call("huddle_task", review), &["waiting to land"]);
    agent.say("Approved.");
}

fn launches(project: &Project) -> Vec<Value> {
    project.json(&["cost"])["launches"].as_array().unwrap().clone()
}

#[test]
#[ignore = "needs the real agents: run tests/agents/run"]
fn join_takes_one_commit_to_a_tested_program_and_heals_a_red_landing() {
    let (project, home) = (&Project::without_git(), Home::new());
    project.git(&["init", "-b", "main"]);
    project.commit_files(&[("README.md", "# Greeter\n")]);
    // Or the second task would go by how long the first has happened to take.
    project.write_own_settings("route = 'rules'");
    let (join, [mut a, mut b]) = home.crew([Claude, Codex], project, &["join", GOAL, "--council"]);

    discuss(a.launched(project, &[GOAL, "council"]), "say", json!({"text": "a library first"}));
    discuss(b.launched(project, &[GOAL, "council"]), "say", json!({"text": "one file"}));
    discuss(
        a.launched(project, &["one file"]),
        "critique",
        json!({"flaws": "codex-1: untestable"}),
    );
    discuss(
        b.launched(project, &["a library first"]),
        "critique",
        json!({"adopt": "claude-1: a library"}),
    );
    let tasks = [
        "Greet with \"Hello, Ada!\" | files: greet.js, test.js, package.json",
        "Run as `node cli.js Ada` | files: cli.js | after: 1 | idea: codex-1",
    ];
    let plan = json!({"text": "library, then command", "tasks": tasks, "contract": "greet(name)"});
    discuss(a.launched(project, &["\"plan\""]), "plan", plan);
    discuss(b.launched(project, &["greet(name)"]), "agree", json!({}));

    a.launched(project, &[GOAL, "task-1 is taken"]);
    assert_mentions(&project.read(a.cwd.join("HUDDLE_CONTRACT.md")), &["greet(name)"]);
    a.create("package.json", "{\"scripts\": {\"test\": \"node test.js\"}}\n");
    a.create("test.js", TEST);
    a.create("greet.js", "module.exports = (name) => `Hi, ${name}!`;\n");
    assert_mentions(&a.shell("npm test"), &["AssertionError"]);
    assert_mentions(&a.shell("node -e 'process.exit()'"), &["approv"]);
    a.say("It greets.");
    b.launched(project, &[GOAL, "Review", "+module.exports"]).create("mine.js", "no");
    approve(&mut b);

    a.launched(project, &["last attempt failed", "`npm test` exited with 1"]);
    assert_eq!(project.git(&["ls-tree", "--name-only", "main"]), "HUDDLE_CONTRACT.md\nREADME.md\n");
    a.edit("greet.js", "Hi,", "Hello,");
    a.say("It says hello.");
    approve(b.launched(project, &["It says hello."]));

    b.launched(project, &[GOAL, "task-2 is taken"]);
    b.create("cli.js", "console.log(require('./greet')(process.argv[2]));\n");
    b.say("It runs.");
    approve(a.launched(project, &["+console.log"]));

    for checker in [&mut a, &mut b] {
        checker.launched(project, &[GOAL, "2. Test it."]);
        assert_mentions(&checker.shell("npm test"), &["node test.js"]);
        checker.say("PASS 1: it prints that\nPASS 2: the test passes");
    }
    let output = join.exits_with(Some(0));
    assert_mentions(
        &output,
        &[
            "Council\n",
            "Plan\n",
            "Build\n",
            "QA\n",
            "Result\n",
            "failed attempt 1 of 3",
            "second opinion",
            "run-1 met its goal",
        ],
    );
    assert_eq!(run(project.command("node").args(["cli.js", "Ada"]), b"").ok(), "Hello, Ada!\n");
    assert!(!project.path("mine.js").exists(), "a reviewer may only read");
    assert_eq!((project.status(), project.git(&["branch"])), (String::new(), "* main\n".into()));
    assert_eq!(processes_in(&project.outside), []);
    assert_mentions(&project.huddle(&["lessons"]).ok(), &["did not land"]);
    assert_mentions(
        &project.huddle(&["story"]).ok(),
        &["adopted claude-1's idea", "got task-1 back to fix", "landed run-1-task-2"],
    );
    let resumed =
        "SELECT count(*), count(DISTINCT conversation) FROM usage WHERE task = 1 AND kind = 'code'";
    assert_eq!(project.database().query_row(resumed, [], |row| row.try_into()).ok(), Some((2, 1)));
    assert!(
        launches(project).iter().all(|it| it["model"].is_string() && it["tokens"]["output"] != 0)
    );
    std::fs::write(concat!(env!("CARGO_TARGET_TMPDIR"), "/join.txt"), output).unwrap();
}

#[test]
#[ignore = "needs the real agents: run tests/agents/run"]
fn a_race_picks_the_only_result_that_passes() {
    let (project, home) = (&Project::new(), Home::new());
    project.write("b.rs", "mine\n");
    let race = ["race", "Count on", "--verify", "grep -q two a.rs"];
    let (race, [mut a, mut b]) = home.crew([Claude, Codex], project, &race);
    for (agent, word) in [(&mut a, "three"), (&mut b, "two")] {
        agent.launched(project, &["Count on"]).edit("a.rs", "one", word);
        assert_eq!(project.read(agent.cwd.join("b.rs")), "mine\n");
        agent.say("Counted.");
    }
    assert_mentions(
        &race.exits_with(Some(0)),
        &["claude-1 failed the tests", "Applied codex-1's work: a.rs"],
    );
    assert_eq!([project.read("a.rs"), project.read("b.rs")], ["two\n", "mine\n"]);
    project.huddle(&["undo", "codex-1", "--yes"]).ok();
    assert_eq!([project.read("a.rs"), project.read("b.rs")], ["one\n", "mine\n"]);
}

#[test]
#[ignore = "needs the real agents: run tests/agents/run"]
fn killing_an_agent_mid_task_loses_nothing_and_leaves_nothing_running() {
    let (project, home) = (&Project::new(), Home::new());
    project.write("../home/huddle/patterns/one.toml", "[[task]]\nrole = 'a'\ngoal = '{goal}'");
    let join = ["join", "Count on", "--pattern", "one", "--verify", "true", "--approvals", "auto"];
    let (join, [mut a, mut b]) = home.crew([Claude, Codex], project, &join);
    a.launched(project, &["task-1 is taken"]).edit("a.rs", "one", "two");
    a.shell("setsid sleep 600 >/dev/null 2>&1 &");
    let running = processes_in(&a.cwd);
    assert!(running.iter().any(|(_, name)| name == "sleep"), "{running:?}");
    let (claude, _) = running.iter().find(|(_, name)| name.starts_with("claude")).unwrap();
    run(project.command("kill").args(["-9", &claude.to_string()]), b"").ok();
    a.say("Nobody hears this.");

    b.launched(project, &["claude-1 crashed", "+two"]).edit("b.rs", "one", "three");
    assert!(processes_in(&b.cwd).iter().all(|(_, name)| name != "sleep"));
    join.signal("KILL");
    join.exits_with(None);
    eventually("no agent is left", || processes_in(&project.outside).is_empty());

    let (join, [mut b]) = home.crew([Codex], project, &["join", "--resume"]);
    b.launched(project, &["task-1 is taken by codex-1"]).say("Counted.");
    for _ in 0..2 {
        b.launched(project, &["1. Count on"]).say("PASS 1: it counts");
    }
    join.exits_with(Some(0));
    assert_eq!(project.git(&["show", "main:a.rs", "main:b.rs"]), "two\nthree\n");
}

/// Plans alone, is held to its approvals, and is resumed after a red landing.
fn works_alone(vendor: Vendor) {
    let (project, home) = (&Project::new(), Home::new());
    project.commit_files(&[("check.sh", "echo checking; grep -q three a.rs\n")]);
    let (join, [mut agent]) =
        home.crew([vendor], project, &["join", "Count on", "--verify", "sh check.sh"]);
    agent.launched(project, &["Plan the work"]).create("mine.rs", "no\n");
    assert!(!agent.cwd.join("mine.rs").exists(), "planning may only read");
    assert_mentions(
        &agent.call("huddle_task", json!({"action": "add", "text": "say three"})),
        &["task-1"],
    );
    agent.say("Planned.");
    agent.launched(project, &["say three"]).edit("a.rs", "one", "two");
    assert_mentions(&agent.shell("sh check.sh"), &["checking"]);
    agent.shell(&format!("touch {}", project.path("../outside.rs").display()));
    // Codex has a sandbox in place of a list of commands, and that lets it write temporary folders.
    assert_eq!(
        project.path("../outside.rs").exists(),
        vendor == Codex && project.root.starts_with("/tmp")
    );
    assert_eq!(project.names().len(), 1, "its hooks and its Plug are one session");
    assert_eq!(project.peers()[0]["guarded"], true);
    agent.say("Counted.");
    agent.launched(project, &["last attempt failed"]).edit("a.rs", "two", "three");
    agent.say("Fixed.");
    for _ in 0..2 {
        agent.launched(project, &["1. Count on"]).say("PASS 1: it counts");
    }
    join.exits_with(Some(0));
    assert_eq!(project.read("a.rs"), "three\n");
    let conversations = "SELECT count(DISTINCT conversation) FROM usage WHERE task = 1";
    assert_eq!(project.database().query_row(conversations, [], |row| row.get(0)).ok(), Some(1));
    // Each request is one token out, and the resumed launch made fewer than the first.
    let output: Vec<_> =
        launches(project).iter().map(|it| it["tokens"]["output"].as_u64().unwrap()).collect();
    assert!((1..output[1]).contains(&output[2]), "{:#}", Value::from(launches(project)));
}

macro_rules! each_works_alone {
    ($($name:ident: $vendor:expr),*) => {$(
        #[test]
        #[ignore = "needs the real agents: run tests/agents/run"]
        fn $name() {
            works_alone($vendor);
        }
    )*};
}
each_works_alone!(claude_works_alone: Claude, codex_works_alone: Codex, gemini_works_alone: Gemini, opencode_works_alone: OpenCode, copilot_works_alone: Copilot);
