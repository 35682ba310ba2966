//! The real agents on a scripted model. `tests/agents/run` installs and runs them.

mod acp;
mod agent;
mod attached;
mod attention;
mod cost;
mod crew;
mod five;
mod gh;
mod handoff;
mod home;
mod lines;
mod model;
mod prompt;
mod run;
mod scripts;
mod team;
mod teammates;
mod tmux;

use serde_json::json;

use self::agent::Vendor::{self, Claude, Codex};
use self::home::Home;
use crate::fixture::{HUDDLE, Project, assert_mentions, eventually, run, samples};

fn connected(project: Project) -> Project {
    project.huddle(&["connect", "claude", "codex", "--yes"]).ok();
    project
}

fn share_a_checkout(first: Vendor, second: Vendor) {
    let project = Project::new();
    let mut expected_tree = project.tree();
    let project = connected(project);
    let homes = [Home::new(), Home::new()];
    let (mut a, mut b) = (
        homes[0].open(first, &project, &project.root),
        homes[1].open(second, &project, &project.root),
    );
    let [a_name, b_name] = &<[String; 2]>::try_from(project.names()).unwrap();
    assert_mentions(&a.turn.heard, &[&format!("You are {a_name}")]);
    assert_mentions(&b.turn.heard, &[&format!("You are {b_name}"), a_name]);

    a.call("huddle_check_in", json!({"task": "count higher"}));
    assert!(!a.edit("a.rs", "one", "two").contains("Huddle"));
    assert_mentions(
        &b.edit("a.rs", "two", "three"),
        &[&format!("{a_name} holds line 1 of a.rs"), "count higher", "huddle_note"],
    );
    assert_eq!(project.read("a.rs"), "two\n");

    assert_mentions(
        &b.call("huddle_note", json!({"to": a_name, "text": "may I have a.rs?"})),
        &["queued"],
    );
    assert_mentions(&a.shell("true"), &[&format!("from {b_name}"), "may I have a.rs?"]);
    assert_mentions(&a.call("huddle_release", json!({})), &["Released a.rs"]);
    b.edit("a.rs", "two", "three");
    assert_eq!(project.read("a.rs"), "three\n");
    assert_eq!(project.claims_of(b_name), ["a.rs"]);

    assert_mentions(
        &a.call("huddle_amend_contract", json!({"new": "count in words", "why": "one style"})),
        &["v1"],
    );
    assert_mentions(&b.shell("true"), &["+count in words", "one style"]);
    b.call("huddle_amend_contract", json!({"old": "words", "new": "digits", "why": "shorter"}));
    assert_mentions(&a.shell("false"), &["+count in digits"]);
    run(project.command(HUDDLE).args(["add", "-"]), b"building\nerror: four is missing\n").ok();
    for agent in [&mut a, &mut b] {
        assert_mentions(&agent.shell("true"), &["ctx-1"]);
        assert_mentions(
            &agent.call("huddle_context_read", json!({"id": "ctx-1"})),
            &["error: four is missing"],
        );
    }

    a.call("huddle_note", json!({"to": b_name, "text": "before you go"}));
    assert_mentions(&b.try_to_finish(), &["before you go"]);
    assert_eq!(project.names(), [a_name.as_str(), b_name]);
    a.finish();
    b.finish();
    assert_eq!(project.names(), [""; 0]);

    project.huddle(&["disconnect", "--yes"]).ok();
    expected_tree.insert("a.rs".into(), "three\\n".to_owned());
    expected_tree
        .insert("HUDDLE_CONTRACT.md".into(), "# Contract\\n\\ncount in digits\\n".to_owned());
    assert_eq!(project.tree(), expected_tree);
}

#[test]
#[ignore = "needs the real agents: run tests/agents/run"]
fn claude_then_codex() {
    share_a_checkout(Claude, Codex);
}

#[test]
#[ignore = "needs the real agents: run tests/agents/run"]
fn codex_then_claude() {
    share_a_checkout(Codex, Claude);
}

#[test]
#[ignore = "needs the real agents: run tests/agents/run"]
fn claude_then_claude() {
    share_a_checkout(Claude, Claude);
}

#[test]
#[ignore = "needs the real agents: run tests/agents/run"]
fn codex_then_codex() {
    share_a_checkout(Codex, Codex);
}

#[test]
#[ignore = "needs the real agents: run tests/agents/run"]
fn with_a_tracked_mcp_json_claude_gets_each_repositorys_own_tools() {
    let home = Home::new();
    let projects = [Project::new(), Project::new()].map(|project| {
        project.commit_files(&[(".mcp.json", "{\"mcpServers\": {}}\n")]);
        connected(project)
    });
    for (project, file) in [(&projects[0], "a.rs"), (&projects[1], "b.rs")] {
        let mut a = home.open(Claude, project, &project.root);
        assert_mentions(&a.call("huddle_claim", json!({"paths": [file]})), &["Claimed"]);
        assert_eq!(
            (project.claims_of("claude-1"), project.status()),
            (vec![file.to_owned()], String::new())
        );
        a.finish();
    }
}

#[test]
#[ignore = "needs the real agents: run tests/agents/run"]
fn sessions_in_a_worktree_that_already_existed_are_guarded() {
    let project = Project::new();
    let worktree = project.worktree("../feature");
    let project = connected(project);
    let homes = [Home::new(), Home::new()];
    let (mut a, mut b) =
        (homes[0].open(Claude, &project, &worktree), homes[1].open(Codex, &project, &worktree));
    a.edit("a.rs", "one", "two");
    assert_mentions(&b.edit("a.rs", "two", "three"), &["NOT APPLIED", "claude-1"]);
    assert_mentions(&a.call("huddle_check_in", json!({})), &["You are claude-1"]);
    assert_mentions(&b.call("huddle_check_in", json!({})), &["You are codex-1"]);
}

#[test]
#[ignore = "needs the real agents: run tests/agents/run"]
fn a_shell_acts_as_its_session_or_names_the_tool_to_use() {
    let project = connected(Project::new());
    let homes = [Home::new(), Home::new()];
    let (mut a, mut b) = (
        homes[0].open(Claude, &project, &project.root),
        homes[1].open(Codex, &project, &project.root),
    );
    a.shell(&format!("{HUDDLE} claim a.rs"));
    assert_eq!(project.claims_of("claude-1"), ["a.rs"]);
    assert_mentions(&b.shell(&format!("{HUDDLE} claim b.rs")), &["use the huddle_claim tool"]);
}

#[test]
#[ignore = "needs the real agents: run tests/agents/run"]
fn codex_with_unreviewed_hooks_shows_as_unguarded() {
    let project = connected(Project::new());
    let mut home = Home::new();
    home.reviews_hooks = false;
    let mut a = home.open(Codex, &project, &project.root);
    a.call("huddle_check_in", json!({}));
    assert_eq!(project.peer("codex-1")["guarded"], false);
    drop(a);
    eventually("the killed session is gone", || project.names().is_empty());
}

#[test]
#[ignore = "needs the real agents: run tests/agents/run"]
fn each_agents_shell_is_stopped_from_taking_the_others_work() {
    let project = connected(Project::new());
    let mut homes = [Home::new(), Home::new()];
    // Its sandbox would refuse the reset anyway.
    homes[1].codex_sandbox = "danger-full-access";
    let (mut a, mut b) = (
        homes[0].open(Claude, &project, &project.root),
        homes[1].open(Codex, &project, &project.root),
    );
    a.edit("a.rs", "one", "two");
    b.edit("b.rs", "one", "two");

    let narrower = "git restore --staged --worktree -- b.rs";
    assert_mentions(
        &b.shell("git reset --hard"),
        &["NOT APPLIED", "claude-1's uncommitted work in a.rs", narrower],
    );
    assert_mentions(&a.shell("sed -i s/two/three/ b.rs"), &["codex-1 holds b.rs"]);
    assert_eq!(project.read("a.rs") + &project.read("b.rs"), "two\ntwo\n");

    // A script that then fails is noticed all the same.
    project.write("../format.sh", "echo formatted > b.rs; exit 3\n");
    assert_mentions(&a.shell("sh ../format.sh"), &["b.rs, which codex-1 holds"]);
    assert_mentions(&b.shell("true"), &["b.rs, which you hold"]);
    b.shell(narrower);
    assert_eq!(project.status(), " M a.rs\n");
    project.huddle(&["restore", "b.rs", "--version", "2"]).ok();
    assert_eq!(project.read("b.rs"), "two\n");
}

#[test]
#[ignore = "needs the real agents: run tests/agents/run"]
fn each_agent_reads_a_redacted_log_receives_an_image_and_hears_of_a_decision() {
    let project = Project::new();
    // With waking on, to show that its listener does not hold up a headless exit.
    project.huddle(&["connect", "claude", "codex", "--wake", "--yes"]).ok();
    project.write("../deploy.log", format!("error: {} was refused\n", samples::github_token()));
    project.write("../shot.png", samples::png());
    project.huddle(&["add", "../deploy.log", "../shot.png"]).ok();
    project.huddle(&["memory", "--remember", "count in words", "--path", "*.rs"]).ok();
    for (vendor, file) in [(Claude, "a.rs"), (Codex, "b.rs")] {
        let home = Home::new();
        let mut agent = home.open(vendor, &project, &project.root);
        let log =
            agent.turn.heard.clone() + &agent.call("huddle_context_read", json!({"id": "ctx-1"}));
        assert!(
            log.contains("1\terror: [REDACTED GitHub token] was refused")
                && !log.contains(&samples::secret_core()),
            "{log}"
        );
        assert_mentions(
            &agent.call("huddle_context_read", json!({"id": "ctx-2"})),
            &["[image]", "ctx-2.png"],
        );
        assert_mentions(&agent.edit(file, "one", "two"), &["count in words"]);
        agent.finish();
    }
}

#[test]
#[ignore = "needs the real agents: run tests/agents/run"]
fn committed_shared_config_connects_both_agents() {
    let project = Project::new();
    project.huddle(&["connect", "claude", "codex", "--shared", "--yes"]).ok();
    project.git(&["add", "."]);
    project.git(&["commit", "-m", "Connect Huddle"]);
    let homes = [Home::new(), Home::new()].map(|mut home| {
        home.has_huddle_on_path = true;
        home
    });
    let mut a = homes[0].open(Claude, &project, &project.root);
    let mut b = homes[1].open(Codex, &project, &project.root);
    assert_mentions(&a.call("huddle_claim", json!({"paths": ["a.rs"]})), &["Claimed"]);
    assert_mentions(&b.call("huddle_claim", json!({"paths": ["b.rs"]})), &["Claimed"]);
    assert_mentions(&a.edit("b.rs", "one", "two"), &["codex-1 holds b.rs"]);
    assert_mentions(&b.edit("a.rs", "one", "two"), &["claude-1 holds a.rs"]);
}
