//! A line stays its author's, whatever else happens to its file.

use serde_json::json;

use super::{
    CLAUDES, CODEXS, FILE, add_route, committed, project, routes, routes_with, two_in_one_file,
};
use crate::fixture::{Project, assert_mentions};

/// What a commit of this session's work has for a file.
fn view(project: &Project, name: &str, path: &str) -> String {
    project.json(&["test", name, "--", "cat", path])["output"].as_str().unwrap().to_owned()
}

#[test]
fn changes_shows_each_author_with_its_own_lines_and_diff() {
    let project = project();
    let _sessions = two_in_one_file(&project);
    project.replace(FILE, "route 50\n", "");
    insta::assert_snapshot!(project.huddle(&["changes", "--diff"]).ok());
    let listed = &project.json(&["changes", "codex-1"])["sessions"][0];
    assert_eq!(listed["name"], "codex-1");
    assert_eq!(
        listed["files"][0]["lines"],
        json!({"claude-1": [[6, 6]], "codex-1": [[47, 47]], "you": [[51, 51]]})
    );
}

#[test]
fn a_formatter_takes_nobodys_work() {
    let project = project();
    let ((claude, codex), third) = (two_in_one_file(&project), project.codex());
    project.stand_in("format", r"sed -i 's/^get(\(.*\))/get(\n  \1,\n);/' routes.js");
    third.shell("../bin/format").silent();
    assert_mentions(&claude.news(), &["has reformatted routes.js. Your lines are still yours"]);
    assert_mentions(
        &project.huddle(&["commit", "codex-2", "-m", "x"]).ok(),
        &["Nothing to commit"],
    );
    codex.replace(FILE, "  claude,\n", "").stopped(&["claude-1 holds line 7"]);
    claude.huddle(&["commit", "-m", "x"]).ok();
    assert_eq!(committed(&project, FILE), routes_with(&[(5, "get(\n  claude,\n);")]));
    codex.huddle(&["commit", "-m", "x"]).ok();
    assert_eq!(project.status(), "");
}

#[test]
fn a_script_that_adds_lines_of_its_own_joins_the_file_as_an_edit_does() {
    let project = project();
    let (claude, codex) = (project.claude(), project.codex());
    add_route(&claude, CLAUDES);
    project.stand_in("generate", r"sed -i 's/^route 45$/&\nget(codex)/' routes.js");
    assert_mentions(
        &codex.shell("../bin/generate").passed(),
        &["claude-1 has been editing routes.js too"],
    );
    assert_mentions(&claude.news(), &["codex-1 has been editing routes.js too, at line 47"]);
    claude.replace(FILE, "get(codex)\n", "").stopped(&["codex-1"]);

    project.stand_in("clobber", "sed -i /claude/d routes.js");
    assert_mentions(&codex.shell("../bin/clobber").passed(), &["which claude-1 holds, changed"]);
    project.huddle(&["undo", "codex-1", "--yes"]).ok();
    assert_eq!(project.read(FILE), routes_with(&[CLAUDES]));
}

#[test]
fn lines_follow_a_rename_and_are_committed_under_the_name_that_their_view_has() {
    let project = project();
    let (claude, codex) = two_in_one_file(&project);
    project.git(&["mv", FILE, "paths.js"]);
    codex.replace("paths.js", "get(claude)\n", "").stopped(&["claude-1 holds line 6 of paths.js"]);
    claude.huddle(&["commit", "-m", "x"]).ok();
    assert_eq!(committed(&project, FILE), routes_with(&[CLAUDES]));
    codex.replace("paths.js", "route 1\n", "route one\n").passed();
    project.huddle(&["commit", "you", "-m", "x"]).ok();
    assert_eq!(
        (committed(&project, "paths.js"), project.status()),
        (routes_with(&[CLAUDES]), " M paths.js\n".into())
    );
    project.huddle(&["undo", "codex-1", "--yes"]).ok();
    assert_eq!(project.status(), "");
}

#[test]
fn a_session_that_renames_a_file_owns_the_name_and_not_the_lines() {
    let project = project();
    let (claude, codex) = (project.claude(), project.codex());
    claude.shell("mv routes.js paths.js").passed();
    codex.replace("paths.js", "route 9\n", "route nine\n").passed();
    claude.huddle(&["commit", "-m", "x"]).ok();
    assert_eq!(
        (committed(&project, "paths.js"), project.status()),
        (routes(), " M paths.js\n".into())
    );
}

#[test]
fn lines_keep_their_authors_through_a_partial_commit_a_pull_a_stash_and_a_soft_reset() {
    let project = project();
    project.git(&["switch", "-c", "upstream"]);
    project.commit_files(&[(FILE, &routes_with(&[(25, "upstream")]))]);
    project.git(&["switch", "main"]);
    let (claude, _codex) = two_in_one_file(&project);
    add_route(&claude, (10, "partly"));
    project.git(&["merge", "--autostash", "upstream"]);
    let all = project.read(FILE);
    project.commit_files(&[(FILE, &routes_with(&[(25, "upstream"), (10, "partly")]))]);
    project.write(FILE, all);
    project.git(&["stash"]);
    project.peers();
    project.git(&["stash", "pop"]);
    let with = |own| routes_with(&[(25, "upstream"), (10, "partly"), own]);
    assert_eq!(
        [view(&project, "claude-1", FILE), view(&project, "codex-1", FILE)],
        [CLAUDES, CODEXS].map(with)
    );

    add_route(&claude, (12, "undone"));
    claude.replace(FILE, "undone\n", "").passed();
    claude.huddle(&["commit", "-m", "x"]).ok();
    project.git(&["reset", "--soft", "HEAD~"]);
    assert_eq!(
        [view(&project, "claude-1", FILE), view(&project, "codex-1", FILE)],
        [CLAUDES, CODEXS].map(with)
    );
}

#[test]
fn undo_takes_a_line_out_from_right_beside_a_peers_and_can_be_reversed() {
    let project = project();
    let (claude, codex) = (project.claude(), project.codex());
    add_route(&claude, CLAUDES);
    add_route(&codex, (5, "beside"));
    let both = project.read(FILE);
    project.huddle(&["undo", "claude-1", "--yes"]).ok();
    assert_eq!(project.read(FILE), routes_with(&[(5, "beside")]));
    project.huddle(&["undo", "you", "--yes"]).ok();
    assert_eq!(
        (project.read(FILE), view(&project, "claude-1", FILE)),
        (both, routes_with(&[CLAUDES]))
    );
}

#[test]
fn lines_stay_their_authors_through_any_number_of_commits_of_other_files() {
    let project = project();
    let (claude, codex) = (project.claude(), project.codex());
    let added: Vec<(usize, &str)> = (1..=20).map(|after| (after, "get(claude)")).collect();
    for route in &added {
        add_route(&claude, *route);
        project.git(&["commit", "--allow-empty", "-m", "Other"]);
    }
    add_route(&codex, CODEXS);
    assert_eq!(view(&project, "claude-1", FILE), routes_with(&added));
}

#[test]
fn a_new_file_is_no_rename_of_one_that_somebody_else_has_removed() {
    let project = project();
    let (claude, codex) = (project.claude(), project.codex());
    claude.shell("rm routes.js").passed();
    codex.write("paths.js", &routes()).passed();
    codex.huddle(&["commit", "-m", "x"]).ok();
    assert_eq!(project.status(), " D routes.js\n");
}

#[test]
fn an_agent_can_restore_its_own_lines_in_a_shared_file() {
    let project = project();
    let (_claude, codex) = two_in_one_file(&project);
    codex.huddle(&["undo", "codex-1", "--yes"]).ok();
    codex.huddle(&["restore", FILE]).ok();
    assert_eq!(view(&project, "codex-1", FILE), routes_with(&[CODEXS]));
    assert_mentions(
        &codex.huddle(&["restore", FILE, "--version", "1"]).refused(),
        &["claude-1 holds"],
    );
}
