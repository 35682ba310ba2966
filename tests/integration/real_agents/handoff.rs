//! One real agent's work, handed to another.

use serde_json::json;

use super::agent::Vendor::{Claude, Codex};
use super::connected;
use super::home::Home;
use crate::fixture::{Project, assert_mentions};

#[test]
#[ignore = "needs the real agents: run tests/agents/run"]
fn codex_is_opened_on_claudes_half_done_task_and_finishes_it() {
    let project = connected(Project::new());
    let homes = [Home::new(), Home::new()];
    let mut claude = homes[0].open(Claude, &project, &project.root);
    claude.call("huddle_check_in", json!({"task": "count to three"}));
    claude.edit("a.rs", "one", "two");

    let mut codex = homes[1].take_over(Codex, &project, "claude-1");
    assert_mentions(
        &codex.turn.heard,
        &["You are codex-1", "count to three", "> Do as told.", "> -one", "> +two", "Take over"],
    );
    assert!(!codex.edit("a.rs", "two", "three").contains("Huddle"));
    assert_eq!(project.read("a.rs"), "three\n");

    assert_mentions(&claude.edit("a.rs", "three", "four"), &["handed your task", "codex-1 holds"]);
    assert_eq!(project.names(), ["claude-1", "codex-1"]);
    project.huddle(&["undo", "codex-1", "--yes"]).ok();
    assert_eq!(project.status(), "");
}
