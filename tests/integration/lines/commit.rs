//! `huddle commit` commits a view, and nothing else.

use super::{CLAUDES, CODEXS, FILE, add_route, committed, project, routes_with, two_in_one_file};
use crate::fixture::{Project, assert_mentions};

#[test]
fn each_commit_has_its_own_route_and_changelog_line_in_either_order() {
    for first in [0, 1] {
        let project = project();
        let sessions = <[_; 2]>::from(two_in_one_file(&project));
        for (session, line) in sessions.iter().zip(["- claude", "- codex"]) {
            session
                .replace("CHANGELOG.md", "# Changes\n", &format!("# Changes\n{line}\n"))
                .passed();
        }
        let files = project.tree();
        sessions[first].huddle(&["commit", "-m", "First"]).ok();
        assert_eq!(committed(&project, FILE), routes_with(&[[CLAUDES, CODEXS][first]]));
        assert_eq!(
            committed(&project, "CHANGELOG.md"),
            format!("# Changes\n- {}\n- old\n", ["claude", "codex"][first])
        );
        assert_eq!(project.status(), " M CHANGELOG.md\n M routes.js\n");
        assert_eq!(project.claims_of(["claude-1", "codex-1"][first]), [""; 0]);
        sessions[1 - first].huddle(&["commit", "-m", "Second"]).ok();
        assert_eq!((project.status(), project.tree()), (String::new(), files));
        assert_eq!(
            project.git(&["reflog", "-2", "--format=%gs"]),
            "commit: Second\ncommit: First\n"
        );
    }
}

#[test]
fn the_person_names_a_session_and_their_own_lines_stay_out() {
    let project = project();
    let _sessions = two_in_one_file(&project);
    project.replace(FILE, "route 20\n", "route twenty\n");
    let unnamed = project.huddle(&["commit", "-m", "x"]);
    assert_eq!(unnamed.code, 2);
    assert_mentions(&unnamed.stderr, &["claude-1, codex-1, you"]);
    assert_mentions(
        &project.huddle(&["commit", "codex-1", "-m", "x"]).ok(),
        &["modified  routes.js  without the lines by you, claude-1"],
    );
    assert_eq!(committed(&project, FILE), routes_with(&[CODEXS]));
    project.huddle(&["commit", "you", "-m", "x"]).ok();
    assert_eq!(
        committed(&project, FILE),
        routes_with(&[CODEXS]).replace("route 20", "route twenty")
    );
}

#[test]
fn work_that_rests_on_a_peers_is_committed_only_with_it_or_after_it() {
    for is_together in [true, false] {
        let project = project();
        let (claude, codex) = (project.claude(), project.codex());
        add_route(&claude, (5, "group {\n  a\n}"));
        assert_mentions(
            &codex.huddle(&["commit", "--with", "claude-1", "-m", "x"]).refused(),
            &["only the user"],
        );
        codex.replace(FILE, "  a\n", "  a\n  b\n").passed();
        let refusal = codex.huddle(&["commit", "-m", "x"]).refused();
        assert_mentions(
            &refusal,
            &[
                "rests on claude-1's uncommitted lines in routes.js",
                "huddle commit codex-1 --with claude-1",
            ],
        );
        if is_together {
            codex.huddle(&["commit", "--with", "claude-1", "-m", "x"]).ok();
            assert_mentions(&claude.news(), &["codex-1 committed your changes to routes.js"]);
        } else {
            claude.huddle(&["commit", "-m", "x"]).ok();
            assert_eq!(committed(&project, FILE), routes_with(&[(5, "group {\n  a\n}")]));
            codex.huddle(&["commit", "-m", "x"]).ok();
        }
        assert_eq!(project.status(), "");
    }
}

#[test]
fn what_else_is_staged_stays_staged() {
    let project = project();
    project.write("a.rs", "staged\n");
    project.replace(FILE, "route 20\n", "route 20\nstaged\n");
    project.git(&["add", "."]);
    let (claude, _codex) = two_in_one_file(&project);
    claude.huddle(&["commit", "-m", "x"]).ok();
    assert_eq!(project.status(), "M  a.rs\nMM routes.js\n");
    assert_eq!(project.git(&["show", ":routes.js"]), routes_with(&[CLAUDES, (20, "staged")]));
}

#[test]
fn a_staged_rename_and_a_change_that_is_only_in_the_index_stay_staged() {
    let project = project();
    project.write("CHANGELOG.md", "# Changes\n- old\n- only staged\n");
    project.git(&["add", "."]);
    project.write("CHANGELOG.md", "# Changes\n- old\n");
    let (claude, _codex) = two_in_one_file(&project);
    claude.replace("CHANGELOG.md", "# Changes\n", "# News\n").passed();
    project.git(&["mv", FILE, "paths.js"]);
    assert_mentions(
        &claude.huddle(&["commit", "-m", "x"]).ok(),
        &["modified  routes.js  now paths.js"],
    );
    assert_eq!(project.status(), "MM CHANGELOG.md\nRM routes.js -> paths.js\n");
    assert_eq!(project.git(&["show", ":paths.js"]), routes_with(&[CLAUDES]));
}

#[test]
fn a_commit_has_the_identity_and_the_signature_that_git_would_give_it_here() {
    let project = project();
    let signer = "cat > /dev/null; echo '\n[GNUPG:] SIG_CREATED ' >&2; printf -- '-----BEGIN PGP SIGNATURE-----\\n\\nsigned\\n-----END PGP SIGNATURE-----\\n'";
    project.stand_in("signer", signer);
    let program = project.outside.join("bin/signer");
    project.write(
        "../home/work",
        format!(
            "[user]\nemail = work@example.com\n[commit]\ngpgSign\n[gpg]\nprogram = {}\n",
            program.display()
        ),
    );
    project.git(&[
        "config",
        "--global",
        &format!("includeIf.gitdir:{}/.path", project.root.display()),
        "work",
    ]);
    let (claude, _codex) = two_in_one_file(&project);
    claude.huddle(&["commit", "-m", "x"]).ok();
    assert_mentions(
        &project.git(&["cat-file", "commit", "HEAD"]),
        &["<work@example.com>", "gpgsig"],
    );
}

#[test]
fn it_works_on_a_detached_head_before_the_first_commit_and_with_a_reftable() {
    let detached = project();
    detached.git(&["switch", "--detach"]);
    let unborn = Project::without_git();
    unborn.git(&["init"]);
    let reftable = Project::without_git();
    // Git before 2.45 has none.
    let has_reftable = reftable
        .command("git")
        .args(["init", "--ref-format=reftable"])
        .output()
        .unwrap()
        .status
        .success();
    for project in [&detached, &unborn].into_iter().chain(has_reftable.then_some(&reftable)) {
        let (claude, codex) = (project.claude(), project.codex());
        claude.write("new.txt", "one\ntwo\n").passed();
        claude.huddle(&["commit", "-m", "First"]).ok();
        claude.replace("new.txt", "one\n", "One\n").passed();
        codex.replace("new.txt", "two\n", "Two\n").passed();
        codex.huddle(&["commit", "-m", "Second"]).ok();
        assert_eq!(
            (committed(project, "new.txt"), project.status()),
            ("one\nTwo\n".into(), " M new.txt\n".into())
        );
    }
}

#[test]
fn two_sessions_that_commit_at_once_lose_nothing() {
    let project = project();
    let _sessions = two_in_one_file(&project);
    std::thread::scope(|scope| {
        for name in ["claude-1", "codex-1"] {
            scope.spawn(|| project.huddle(&["commit", name, "-m", name]).ok());
        }
    });
    assert_eq!(
        (committed(&project, FILE), project.status()),
        (routes_with(&[CLAUDES, CODEXS]), String::new())
    );
    assert_eq!(
        project.git(&["log", "-2", "--numstat", "--format="]),
        "1\t0\troutes.js\n".repeat(2)
    );
}
