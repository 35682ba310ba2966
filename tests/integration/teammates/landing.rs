//! A guest's branch lands at the host, and what lands comes back.

use serde_json::json;

use super::{hears, pair, prints};
use crate::fixture::{Background, HUDDLE, Project, assert_mentions, eventually};

#[test]
#[ignore = "needs network namespaces: run tests/agents/run teammates::"]
fn it_runs_at_the_host_only_on_the_persons_yes_and_the_verdict_and_output_come_back() {
    let (ana, bo) = pair();
    let worktree = bo.attach("fix");
    let mut session = worktree.commit("a.rs", "2\n").open("codex");
    assert_mentions(
        &session.huddle(&["land"]).ok(),
        &["waits for ana to run `huddle land bo/fix`"],
    );
    assert_mentions(&ana.huddle(&["notes"]).ok(), &["git diff main...huddle-team/bo/fix"]);
    assert_mentions(
        &ana.huddle(&["peers"]).ok(),
        &["bo/fix  1 commit ahead of main", "sent by bo"],
    );
    assert_mentions(&ana.codex().huddle(&["land", "bo/fix"]).refused(), &["only the user"]);
    assert_mentions(&ana.huddle(&["land", "--all", "--yes"]).ok(), &["Nothing to land"]);
    ana.huddle(&["land"]).refused();

    assert_mentions(&ana.huddle(&["land", "bo/fix"]).refused(), &["bo is told"]);
    assert_mentions(
        &hears(&session, "git merge huddle-team/main"),
        &["fix did not land", "(ctx-100)"],
    );
    let output = session.call("huddle_context_read", json!({"id": "ctx-100"})).passed();
    assert!(
        output.contains("a.rs:2") && !output.contains(ana.outside.to_str().unwrap()),
        "{output}"
    );

    worktree.commit("a.rs", "two\n");
    session.huddle(&["land"]).ok();
    ana.commit_files(&[("b.rs", "two\n")]);
    let before = (bo.tip("main"), bo.tip("huddle/fix"));
    ana.huddle(&["land", "bo/fix"]).ok();
    assert_eq!(
        (ana.read("a.rs"), ana.git(&["branch", "--list", "huddle-team/*"])),
        ("two\n".into(), String::new())
    );
    hears(&session, "fix has landed on ana's main");
    eventually("the branch follows", || bo.tip("huddle-team/main") == ana.tip("main"));
    assert_eq!(((bo.tip("main"), bo.tip("huddle/fix")), bo.read("a.rs")), (before, "one\n".into()));
    session.exit();
    bo.huddle(&["detach", "fix"]).ok();
}

#[test]
#[ignore = "needs network namespaces: run tests/agents/run teammates::"]
fn a_trusted_member_lands_from_its_main_checkout_again_and_again_and_sync_pushes() {
    let (ana, bo) = pair();
    ana.add_remote("origin");
    ana.write_own_settings("land = 'squash'");
    ana.huddle(&["sync", "on"]).ok();
    assert_mentions(&ana.huddle(&["team", "trust", "bo"]).refused(), &["they run as you"]);
    ana.huddle(&["team", "trust", "bo", "--yes"]).ok();
    let session = bo.codex();
    bo.git(&["config", "user.name", "Bo"]);
    bo.write("draft.txt", "not for sending");
    for word in ["two\n", "three\n"] {
        bo.commit_files(&[("src/app.rs", word)]);
        bo.commit_files(&[("a.rs", word)]);
        assert_eq!(bo.json(&["land"])["commit"], ana.tip("main"));
        assert_eq!(
            (ana.read("a.rs"), ana.git(&["log", "-1", "--format=%an"])),
            (word.into(), "Bo\n".into())
        );
        eventually("it is pushed", || {
            ana.git(&["ls-remote", "origin", "main"]).contains(&ana.tip("main"))
        });
        hears(&session, "ana's main has new commits");
    }
    assert!(!ana.path("draft.txt").exists());
    assert_mentions(&bo.huddle(&["land"]).ok(), &["Nothing to land"]);
    bo.commit_files(&[("a.rs", "4\n")]);
    assert_mentions(&bo.huddle(&["land"]).refused(), &["did not land at ana"]);
    bo.commit_files(&[("a.rs", "five\n")]);
    let advice = bo.huddle(&["land"]).stderr;
    bo.sh(&bo.root, advice.split('`').find(|it| it.starts_with("git rebase --onto")).unwrap());
    assert_eq!(bo.tip("main"), ana.tip("main"));

    ana.write("b.rs", "the host's own draft\n");
    bo.commit_files(&[("a.rs", "four\n"), ("b.rs", "four\n")]);
    assert_mentions(&bo.huddle(&["land"]).refused(), &["would overwrite uncommitted files in `.`"]);
    prints(&ana, &["notes"], "On landing bo/main");
    assert_eq!(ana.read("b.rs"), "the host's own draft\n");
}

#[test]
#[ignore = "needs network namespaces: run tests/agents/run teammates::"]
fn a_landing_that_is_killed_with_the_hosts_link_is_taken_up_again() {
    let (ana, bo) = pair();
    let verify = "verify = 'mkdir $HOME/once && sleep 600; true'";
    ana.commit_files(&[("huddle.toml", verify)]);
    ana.huddle(&["team", "trust", "bo", "--yes"]).ok();
    bo.commit_files(&[("a.rs", "two\n")]);
    let landing = Background::start(bo.command(HUDDLE).arg("land"), bo.outside.join("land.log"));
    eventually("the tests run", || ana.outside.join("home/once").exists());
    ana.kill_link();
    bo.kill_link();
    ana.huddle(&["status"]).ok();
    assert_mentions(&landing.exits_with(Some(0)), &["Landed main on ana's main"]);
    assert_eq!(ana.read("a.rs"), "two\n");
}

#[test]
#[ignore = "needs network namespaces: run tests/agents/run teammates::"]
fn a_bundle_with_a_path_into_gits_own_folder_is_refused() {
    let (ana, bo) = pair();
    let script = "blob=$(echo x | git hash-object -w --stdin)
        inner=$(printf '100644 blob %s\\tconfig\\n' $blob | git mktree)
        tree=$({ git ls-tree HEAD; printf '040000 tree %s\\t.git\\n' $inner; } | git mktree)
        bad=$(git commit-tree -p HEAD -m Bad $tree)
        git update-ref HEAD $(git commit-tree -p $bad -m Hidden HEAD^{tree})";
    bo.sh(&bo.root, script);
    bo.commit_files(&[("a.rs", "two\n")]);
    assert_mentions(&bo.huddle(&["land"]).refused(), &["git refuses the bundle"]);
    assert_eq!(ana.git(&["branch", "--list", "huddle-team/*"]), "");
}

#[test]
fn sync_pushes_each_landing_and_never_by_force() {
    let project = Project::new();
    assert_mentions(&project.huddle(&["sync", "on"]).refused(), &["no remote"]);
    project.add_remote("origin");
    assert_mentions(&project.codex().huddle(&["sync", "on"]).refused(), &["only the user"]);
    let (worktree, remote) =
        (project.attach("api"), || project.git(&["ls-remote", "origin", "main"]));
    for (switch, is_pushed) in [("off", false), ("on", true)] {
        assert_eq!(project.json(&["sync", switch]), json!({"sync": is_pushed}));
        worktree.commit("a.rs", switch);
        project.huddle(&["land", "--no-verify"]).ok();
        assert_eq!(remote().contains(&project.tip("main")), is_pushed);
    }
    let theirs = project.git(&["commit-tree", "-p", "main", "-m", "Theirs", "main^{tree}"]);
    project.git(&["push", "origin", &format!("{}:main", theirs.trim())]);
    worktree.commit("a.rs", "later");
    let landing = project.huddle(&["land", "--no-verify"]);
    assert_mentions(&landing.stderr, &["main was not pushed", "git pull"]);
    assert!(landing.ok().contains("Landed") && remote().contains(theirs.trim()));
}

#[test]
#[ignore = "needs network namespaces: run tests/agents/run teammates::"]
fn commits_made_on_the_branches_that_huddle_moves_are_kept() {
    let (ana, bo) = pair();
    let commit_on = |project: &Project, branch: &str| {
        let script = format!(
            "git switch -q {branch}; git commit -qm Mine --allow-empty; git rev-parse HEAD; git switch -q main"
        );
        project.sh(&project.root, &script).trim().to_owned()
    };
    let worktree = bo.attach("fix");
    worktree.commit("a.rs", "two\n").huddle(&["land"]).ok();
    let own = [commit_on(&ana, "huddle-team/bo/fix"), commit_on(&bo, "huddle-team/main")];
    worktree.commit("a.rs", "three\n").huddle(&["land"]).ok();
    for (project, commit) in [&ana, &bo].into_iter().zip(own) {
        prints(project, &["notes"], "-kept-");
        assert_mentions(&project.git(&["branch", "--contains", &commit]), &["-kept-"]);
    }
}

#[test]
#[ignore = "needs network namespaces: run tests/agents/run teammates::"]
fn trust_in_a_new_member_does_not_land_what_an_earlier_one_of_its_name_has_sent() {
    let (ana, bo) = pair();
    bo.attach("old").commit("a.rs", "two\n").huddle(&["land"]).ok();
    ana.huddle(&["team", "remove", "bo"]).ok();
    eventually("it is out", || bo.links().is_empty());
    super::join(&ana, &bo, "bo");
    bo.attach("new").commit("b.rs", "two\n").huddle(&["land"]).ok();
    assert_mentions(&bo.huddle(&["team"]).ok(), &["waiting for a verdict", "new"]);
    assert_mentions(
        &ana.huddle(&["team", "trust", "bo", "--yes"]).stderr,
        &["at once, with bo/new."],
    );
    eventually("it lands", || ana.read("b.rs") == "two\n");
    assert_eq!(ana.read("a.rs"), "one\n");
}
