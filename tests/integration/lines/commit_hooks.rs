//! The project's commit hooks run on the view, away from the shared files.

use super::{CLAUDES, CODEXS, FILE, committed, hook, project, routes_with, two_in_one_file};
use crate::fixture::assert_mentions;

#[test]
fn hooks_see_only_the_view_on_its_branch_with_the_projects_dependencies() {
    let project = project();
    project.commit_files(&[(".gitignore", "node_modules/\n.husky/_/\n.env\n")]);
    project.write(".env", "set\n");
    hook(
        &project,
        "node_modules/.bin/check",
        r#"cat routes.js .env > "$1"; git branch --show-current >> "$1"; git status -s >> "$1""#,
    );
    let seen = project.outside.join("seen");
    hook(&project, ".husky/_/pre-commit", &format!("node_modules/.bin/check {}", seen.display()));
    hook(&project, ".husky/_/commit-msg", r#"echo "Checked: yes" >> "$1""#);
    project.git(&["config", "core.hooksPath", ".husky/_"]);
    let (claude, codex) = two_in_one_file(&project);
    claude.huddle(&["commit", "-m", "x"]).ok();
    assert_eq!(project.read(&seen), routes_with(&[CLAUDES]) + "set\nmain\nM  routes.js\n");
    assert_mentions(&project.git(&["log", "-1"]), &["Checked: yes"]);
    codex.huddle(&["commit", "-m", "x"]).ok();
    assert_eq!(
        (project.status(), project.git(&["worktree", "list"]).lines().count()),
        (String::new(), 1)
    );

    project.huddle(&["disconnect", "--yes"]).ok();
    assert_eq!(project.outside.join("home/huddle/views").read_dir().unwrap().count(), 0);
    assert!(project.path("node_modules/.bin/check").exists());
}

#[test]
fn a_hook_that_sets_work_aside_and_fails_hides_nothing_even_for_a_moment() {
    let project = project();
    let (shared, seen) = (project.path(FILE), project.outside.join("seen"));
    let (shared, seen_path) = (shared.display(), seen.display());
    let script = format!(
        "git stash -ku; git checkout -- .; cp {shared} {seen_path}; echo meanwhile >> {shared}; git reset --hard; echo No; exit 1"
    );
    hook(&project, ".git/hooks/pre-commit", &script);
    let (_claude, codex) = two_in_one_file(&project);
    let head = project.git(&["rev-parse", "HEAD"]);
    assert_mentions(
        &codex.huddle(&["commit", "-m", "x"]).refused(),
        &["No", "nothing was committed"],
    );
    let both = routes_with(&[CLAUDES, CODEXS]);
    assert_eq!((project.read(&seen), project.read(FILE)), (both.clone(), both + "meanwhile\n"));
    assert_eq!(
        (project.git(&["rev-parse", "HEAD"]), project.status()),
        (head, " M routes.js\n".into())
    );
}

#[test]
fn what_a_hook_reformats_comes_back_into_the_file_and_leaves_the_index_clean() {
    let project = project();
    hook(
        &project,
        ".git/hooks/pre-commit",
        "sed -i 's/get(\\(.*\\))$/GET \\1/' routes.js; git add routes.js",
    );
    let (claude, codex) = two_in_one_file(&project);
    assert_mentions(
        &claude.huddle(&["commit", "-m", "x"]).ok(),
        &["The commit hooks changed routes.js"],
    );
    assert_eq!(committed(&project, FILE), routes_with(&[(5, "GET claude")]));
    assert_eq!(
        (project.read(FILE), project.status()),
        (routes_with(&[(5, "GET claude"), CODEXS]), " M routes.js\n".into())
    );
    codex.huddle(&["commit", "-m", "x"]).ok();
    assert_eq!(
        (project.read(FILE), project.status()),
        (routes_with(&[(5, "GET claude"), (45, "GET codex")]), String::new())
    );
}

#[test]
fn a_hook_that_fixes_a_file_and_fails_passes_the_second_time() {
    let project = project();
    hook(
        &project,
        ".git/hooks/pre-commit",
        "! grep -q 'get(' routes.js || { sed -i 's/get(/put(/' routes.js; exit 1; }",
    );
    let (claude, _codex) = two_in_one_file(&project);
    assert_mentions(
        &claude.huddle(&["commit", "-m", "x"]).refused(),
        &["now in your files", "run this again"],
    );
    claude.huddle(&["commit", "-m", "x"]).ok();
    assert_eq!(committed(&project, FILE), routes_with(&[(5, "put(claude)")]));
    assert_eq!(project.read(FILE), routes_with(&[(5, "put(claude)"), CODEXS]));
}

#[test]
fn a_commit_that_comes_first_while_the_hooks_run_is_built_on_and_not_reverted() {
    let project = project();
    let root = project.root.display();
    let script = format!(
        "unset GIT_INDEX_FILE; cd {root}; git diff --quiet a.rs || git commit -qnm Other a.rs"
    );
    hook(&project, ".git/hooks/pre-commit", &script);
    let (claude, _codex) = two_in_one_file(&project);
    project.write("a.rs", "other\n");
    claude.huddle(&["commit", "-m", "Mine"]).ok();
    assert_eq!(project.git(&["log", "-2", "--format=%s"]), "Mine\nOther\n");
    assert_eq!(
        (committed(&project, "a.rs"), project.status()),
        ("other\n".into(), " M routes.js\n".into())
    );
}

#[test]
fn a_hook_that_changes_a_line_which_a_peer_has_replaced_blocks_neither_and_doubles_nothing() {
    for ending in ["git add routes.js", "git diff --quiet"] {
        let project = project();
        let (claude, codex) = two_in_one_file(&project);
        codex.replace(FILE, "route 30\n", "route thirty\n").passed();
        hook(
            &project,
            ".git/hooks/pre-commit",
            &format!("sed -i 's/^route \\(30\\|40\\)$/ROUTE \\1/' routes.js; {ending}"),
        );
        claude.huddle(&["commit", "-m", "x"]).ok();
        assert_mentions(&codex.news(), &["claude-1 ran the commit hooks, which changed routes.js"]);
        codex.huddle(&["commit", "-m", "x"]).ok();
        let expected = routes_with(&[CLAUDES, CODEXS])
            .replace("route 30", "route thirty")
            .replace("route 40", "ROUTE 40");
        assert_eq!(
            (committed(&project, FILE), project.status()),
            (expected, String::new()),
            "{ending}"
        );
    }
}

#[test]
fn the_index_is_right_even_if_huddle_is_killed_during_a_post_commit_hook() {
    let project = project();
    let (root, git) = (project.root.display(), "env -u GIT_INDEX_FILE git");
    let wait = format!(
        "for _ in $(seq 200); do {git} -C {root} diff --cached --quiet && break; sleep 0.1; done"
    );
    hook(
        &project,
        ".git/hooks/post-commit",
        &format!("{wait}; kill -9 $(cut -d' ' -f4 /proc/$PPID/stat)"),
    );
    let (claude, _codex) = two_in_one_file(&project);
    assert_eq!(claude.huddle(&["commit", "-m", "x"]).code, -1);
    assert_eq!(
        (committed(&project, FILE), project.status()),
        (routes_with(&[CLAUDES]), " M routes.js\n".into())
    );
}
