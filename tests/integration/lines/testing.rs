//! `huddle test` runs on a view.

use super::{CLAUDES, FILE, project, routes_with, two_in_one_file};
use crate::fixture::assert_mentions;

#[test]
fn the_projects_tests_run_on_the_sessions_own_lines_and_give_0_or_1() {
    let project = project();
    project.commit_files(&[("Makefile", "test:\n\t! grep codex routes.js\n")]);
    let (claude, codex) = two_in_one_file(&project);
    let files = project.tree();
    assert_mentions(&claude.huddle(&["test"]).ok(), &["Passed on claude-1's view"]);
    let failed = codex.huddle(&["test"]);
    assert_mentions(&failed.stdout, &["get(codex)"]);
    assert_mentions(&failed.refused(), &["`make test` exited with 2 on codex-1's view"]);
    let json = project.json(&["test", "claude-1", "--", "cat", FILE]);
    assert_eq!(
        (&json["passed"], json["output"].as_str()),
        (&true.into(), Some(&*routes_with(&[CLAUDES])))
    );
    assert_eq!((project.tree(), project.status()), (files, " M routes.js\n".into()));
}

#[test]
fn the_build_cache_stays_warm_and_nothing_of_another_view_is_left() {
    let project = project();
    project.commit_files(&[(".gitignore", "build/\n")]);
    let (claude, mut codex) = two_in_one_file(&project);
    claude.write("src/new.rs", "new\n").passed();
    let build = "mkdir -p build; touch build/CACHEDIR.TAG litter; echo run >> build/log; test -f src/new.rs";
    claude.huddle(&["test", "--", build]).ok();
    codex
        .huddle(&["test", "--", "test -f build/log && test ! -e litter && test ! -e src/new.rs"])
        .ok();
    codex.cwd = project.path("src");
    codex.huddle(&["test", "--", "test", "-f", "app.rs"]).ok();
    assert_mentions(
        &codex.huddle(&["test"]).refused(),
        &["found no test command", "huddle test --"],
    );
}

#[test]
fn a_test_that_commits_or_resets_moves_nothing_real() {
    let project = project();
    let (claude, _codex) = two_in_one_file(&project);
    let before = (project.git(&["rev-parse", "HEAD"]), project.tree());
    claude.huddle(&["test", "--", "git commit -qam x && git reset -q --hard HEAD~2"]).ok();
    assert_eq!((project.git(&["rev-parse", "HEAD"]), project.tree()), before);
}
