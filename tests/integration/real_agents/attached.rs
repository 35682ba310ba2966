//! The real agents under `huddle attach`.

use serde_json::json;

use super::agent::Vendor::{Claude, Codex};
use super::home::Home;
use crate::fixture::{Project, assert_mentions};

#[test]
#[ignore = "needs the real agents: run tests/agents/run"]
fn two_attached_agents_build_halves_that_both_land_after_the_radar_has_caught_a_name() {
    let project = Project::new();
    let manifest = r#"{"type": "module", "scripts": {"test": "node --test"}}"#;
    project.commit_files(&[("package.json", manifest)]);
    let mut homes = [Home::new(), Home::new()];
    // Nothing was connected, so there was nothing to review.
    homes[1].reviews_hooks = false;
    let mut a = homes[0].attach(Claude, &project, "store");
    let mut b = homes[1].attach(Codex, &project, "report");
    assert_mentions(&b.turn.heard, &["You are codex-1", "huddle/report", "claude-1"]);
    assert!(project.peers().iter().all(|peer| peer["guarded"] == true));
    assert_mentions(
        &b.shell("echo $HUDDLE_PORT"),
        &[&project.branch("report")["port"].to_string()],
    );
    let in_main = project.path("stray.js");
    for agent in [&mut a, &mut b] {
        assert_mentions(&agent.create(in_main.to_str().unwrap(), "x"), &["worktree of your own"]);
    }

    a.create("store.js", "export const listItems = () => ['tea', 'jam'];\n");
    let import = "import { getItems as items } from './store.js';";
    b.create("report.js", &format!("{import}\nexport const report = () => items().join();\n"));
    b.create(
        "report.test.js",
        "import assert from 'node:assert';\nimport { report } from './report.js';\n\
         assert.equal(report(), 'tea,jam');\n",
    );
    let done = json!({"summary": "Report the items"});
    assert_mentions(
        &b.call("huddle_done", done.clone()),
        &["Not done", "`getItems`", "`listItems`"],
    );
    assert_mentions(&a.shell("true"), &["Radar finding-1", "codex-1 uses `getItems`"]);
    b.edit("report.js", import, &import.replace("getItems", "listItems"));
    assert!(!b.call("huddle_done", done).contains("finding"));
    a.call("huddle_done", json!({"summary": "Store the items"}));

    project.huddle(&["land", "report", "--yes"]).refused();
    assert_eq!(project.json(&["land", "store", "--yes"])["verify"], "npm test");
    assert_mentions(&b.shell("true"), &["did not land", "store landed on main"]);
    assert_eq!(project.json(&["land", "report"])["tested"], true);
    a.finish();
    b.finish();
    for name in ["store", "report"] {
        project.huddle(&["detach", name]).ok();
    }
    let added = project.git(&["ls-files", "*.js", ".*"]) + &project.status();
    assert_eq!(added, "report.js\nreport.test.js\nstore.js\n");
}

#[test]
#[ignore = "needs the real agents: run tests/agents/run"]
fn an_attached_agent_is_wired_exactly_once_whether_its_config_is_connected_or_tracked() {
    let (connected, tracked) = (Project::new(), Project::new());
    connected.huddle(&["connect", "claude", "codex", "--yes"]).ok();
    let configs = [".mcp.json", ".claude/settings.local.json", ".codex/hooks.json"];
    tracked.commit_files(&configs.map(|path| (path, "{}\n")));
    tracked.commit_files(&[(".codex/config.toml", "")]);
    for project in [&connected, &tracked] {
        for (vendor, name) in [(Claude, "claude-1"), (Codex, "codex-1")] {
            let home = Home::new();
            let mut agent = home.attach(vendor, project, name);
            assert_eq!(agent.turn.heard.matches(&format!("You are {name}.")).count(), 1);
            agent.edit("a.rs", "one", "two");
            assert_mentions(&agent.call("huddle_check_in", json!({})), &[name, "You hold a.rs"]);
            agent.finish();
        }
        assert_eq!(project.status(), "");
    }
}

#[test]
#[ignore = "needs the real agents: run tests/agents/run"]
fn each_agents_shell_has_the_worktrees_python_environment() {
    let project = Project::new();
    project.commit_files(&[(".gitignore", ".venv/\n")]);
    project.write(".venv/pyvenv.cfg", "");
    project.write(".venv/bin/own-tool", "#!/bin/sh\necho \"ran from $0\"\n");
    project.set_mode(".venv/bin/own-tool", 0o755);
    for (vendor, name) in [(Claude, "one"), (Codex, "two")] {
        project.attach(name);
        let home = Home::new();
        let mut agent = home.attach(vendor, &project, name);
        assert_mentions(&agent.shell("own-tool"), &[&format!("{name}/.venv/bin/own-tool")]);
        agent.finish();
    }
}
