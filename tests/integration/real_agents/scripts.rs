//! Real agents that edit only through Python.

use super::agent::Vendor::{Claude, Codex};
use super::connected;
use super::home::Home;
use crate::fixture::{Project, assert_mentions};

fn append(file: &str, line: &str) -> String {
    format!("python3 - <<'PY'\nopen('{file}', 'a').write('{line}\\n')\nPY")
}

#[test]
#[ignore = "needs the real agents: run tests/agents/run"]
fn what_python_writes_is_listed_committed_and_undone_by_session() {
    let project = connected(Project::new());
    project.write("src/app.rs", "by hand\n");
    let homes = [Home::new(), Home::new()];
    let mut claude = homes[0].open(Claude, &project, &project.root);
    let mut codex = homes[1].open(Codex, &project, &project.root);
    claude.shell(&append("a.rs", "by claude"));
    codex.shell(&append("b.rs", "by codex"));
    // A command that fails has still written.
    claude.shell(&format!("{}\nexit 3", append("claude.txt", "new")));
    codex.shell(&format!("{}\nexit 3", append("codex.txt", "new")));

    insta::assert_snapshot!(project.huddle(&["changes"]).ok(), @"
    claude-1  working
      modified  a.rs  by a command
      new       claude.txt  by a command
    codex-1  working
      modified  b.rs  by a command
      new       codex.txt  by a command
    you
      modified  src/app.rs
    ");
    assert_mentions(&codex.shell("git reset --hard"), &["claude-1's uncommitted work in a.rs"]);
    for (name, files) in [("claude-1", ["a.rs", "claude.txt"]), ("codex-1", ["b.rs", "codex.txt"])]
    {
        project.huddle(&["undo", name, "--yes"]).ok();
        assert!(files.iter().all(|file| !project.status().contains(file)), "{}", project.status());
        project.huddle(&["undo", "you", "--yes"]).ok();
        project.huddle(&["commit", name, "-m", "Work"]).ok();
        assert_eq!(project.git(&["show", "--name-only", "--format="]), files.join("\n") + "\n");
    }
    assert_eq!(project.status(), " M src/app.rs\n");
    claude.finish();
    codex.finish();
}
