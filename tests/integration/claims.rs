//! Who may edit what.

use std::os::unix::fs::symlink;
use std::time::Duration;

use serde_json::json;

use crate::fixture::{Project, assert_mentions, eventually, mask_ages, tool_call};

const NOTHING: [&str; 0] = [];

#[test]
fn a_free_file_is_claimed_in_silence() {
    let project = Project::new();
    let a = project.claude();
    assert!(
        a.try_edit("a.rs").raw.is_null(),
        "any output could change the agent's own permissions"
    );
    assert_eq!(project.claims_of("claude-1"), ["a.rs"]);
}

#[test]
fn codex_is_denied_a_working_sessions_file_and_hears_it_twice() {
    let project = Project::new();
    let (mut a, b) = (project.claude(), project.codex());
    a.call("huddle_check_in", json!({"task": "round VAT"}));
    a.edit("a.rs", "two\n").silent();

    b.edit("a.rs", "three\n").stopped(&[]);
    let again = b.edit("a.rs", "three\n");
    insta::assert_snapshot!(mask_ages(&format!("{:#}", again.raw)), @r#"
    {
      "hookSpecificOutput": {
        "hookEventName": "PreToolUse",
        "permissionDecision": "deny",
        "permissionDecisionReason": "Huddle stopped this edit: claude-1 holds a.rs (held for Ns, working now, on \"round VAT\"). Only its own lines are held, but Huddle cannot tell which lines this call changes. An edit of other lines with your edit tool passes. Ask for it with huddle_note(to: \"claude-1\"), then huddle_wait(paths: [\"a.rs\"]) or do other work. Don't change it through the shell.",
        "additionalContext": "NOT APPLIED. Huddle stopped this edit: claude-1 holds a.rs (held for Ns, working now, on \"round VAT\"). Only its own lines are held, but Huddle cannot tell which lines this call changes. An edit of other lines with your edit tool passes. Ask for it with huddle_note(to: \"claude-1\"), then huddle_wait(paths: [\"a.rs\"]) or do other work. Don't change it through the shell."
      }
    }
    "#);
    assert_eq!(project.read("a.rs"), "two\n");
}

#[test]
fn claude_asks_and_the_claim_moves_only_once_the_edit_has_run() {
    let project = Project::new();
    let (a, b) = (project.codex(), project.claude());
    a.edit("a.rs", "two\n").silent();

    assert_eq!(b.try_edit("a.rs").stopped(&["codex-1", "a.rs"]).stop.unwrap(), "ask");
    a.edit("a.rs", "two and more\n").silent();
    b.hook("Interrupt", json!({}));
    assert_eq!(project.claims_of("codex-1"), ["a.rs"]);
    assert_eq!(project.claims_of("claude-1"), NOTHING);

    b.edit_with_yes("a.rs", "three\n");
    assert_eq!(project.claims_of("claude-1"), ["a.rs"]);
    assert_eq!(project.claims_of("codex-1"), NOTHING);
    assert_mentions(&a.news(), &["claude-1 took over a.rs"]);
}

#[test]
fn a_yes_takes_one_file_out_of_a_wider_claim() {
    let project = Project::new();
    let (mut a, b) = (project.codex(), project.claude());
    a.claim(&["src"]).passed();
    b.edit_with_yes("src/app.rs", "two\n");

    b.edit("src/app.rs", "three\n").silent();
    b.try_edit("src/other.rs").stopped(&["codex-1"]);
    a.try_edit("src/app.rs").stopped(&["claude-1"]);
}

#[test]
fn on_conflict_can_deny_or_only_warn() {
    let project = Project::new();
    let (a, b) = (project.codex(), project.claude());
    a.edit("a.rs", "two\n").silent();

    project.write(project.outside.join("home/huddle/config.toml"), "on_conflict = \"deny\"\n");
    assert_eq!(b.try_edit("a.rs").stop.unwrap(), "deny");

    project.write("huddle.toml", "\u{feff}on_conflict = \"warn\"\r\n");
    assert_mentions(&b.edit("a.rs", "three\n").passed(), &["codex-1 holds a.rs"]);
    assert_mentions(&a.news(), &["claude-1 took over a.rs"]);
}

#[test]
fn every_spelling_of_a_path_is_one_path_before_and_after_it_exists() {
    let project = Project::new();
    let (mut a, mut b) = (project.claude(), project.codex());
    let linked_root = project.outside.join("link");
    symlink(&project.root, &linked_root).unwrap();
    symlink("src/café.rs", project.path("alias.rs")).unwrap();
    a.claim(&["./src/café.rs"]).passed();

    let absolute = project.path("src/café.rs");
    let spellings = [
        (project.root.clone(), absolute.to_str().unwrap()),
        (project.root.clone(), "src/../missing/../src/café.rs"),
        (project.root.clone(), "alias.rs"),
        (project.path("src"), "café.rs"),
        (linked_root, "src/café.rs"),
    ];
    for exists in [false, true] {
        assert_eq!(absolute.exists(), exists);
        for (cwd, path) in &spellings {
            b.cwd.clone_from(cwd);
            b.try_edit(path).stopped(&["claude-1", "src/café.rs"]);
        }
        a.edit("src/café.rs", "new\n").silent();
    }
}

#[test]
fn globs_and_folders_clash_in_either_order_and_only_where_they_meet() {
    let project = Project::new();
    let (mut a, mut b) = (project.claude(), project.codex());
    let cases = [
        ("src/**", "src/app.rs", true),
        ("src/a*", "src/*.rs", true),
        ("src/a", "src/ab", false),
        (".", "b.rs", true),
    ];
    for (left, right, clashes) in cases {
        for (first, second) in [(left, right), (right, left)] {
            a.claim(&[first]).passed();
            assert_eq!(b.claim(&[second]).stop.is_some(), clashes, "{first} then {second}");
            a.call("huddle_release", json!({})).passed();
            b.call("huddle_release", json!({})).passed();
        }
    }
}

#[test]
fn brackets_in_a_real_folders_name_are_not_a_glob() {
    let project = Project::new();
    project.write("app/[id]/page.tsx", "");
    let (mut a, b) = (project.claude(), project.codex());
    a.claim(&["app/[id]/*.tsx"]).passed();
    b.try_edit("app/[id]/layout.tsx").stopped(&["claude-1"]);
    b.try_edit("app/i/page.tsx").silent();
}

#[test]
fn a_claim_is_all_or_nothing() {
    let project = Project::new();
    let (mut a, mut b) = (project.claude(), project.codex());
    a.claim(&["a.rs"]).passed();
    b.claim(&["b.rs", "a.rs"]).stopped(&["Nothing was claimed", "claude-1", "a.rs"]);
    assert_eq!(project.claims_of("codex-1"), NOTHING);
}

#[test]
fn a_patch_is_stopped_whole_by_any_file_that_it_moves_or_deletes() {
    let project = Project::new();
    let (mut a, b) = (project.claude(), project.codex());
    a.claim(&["a.rs"]).passed();
    let hunks = [
        "Delete File: a.rs",
        "Update File: a.rs\n*** Move to: c.rs",
        "Update File: b.rs\n*** Move to: a.rs",
    ];
    for hunk in hunks {
        let patch =
            format!("*** Begin Patch\n*** Add File: new.rs\n+x\n*** {hunk}\n*** End Patch\n");
        b.hook("PreToolUse", tool_call("apply_patch", json!({"command": patch})))
            .stopped(&["a.rs"]);
        assert_eq!(project.claims_of("codex-1"), NOTHING);
    }
}

#[test]
fn notebooks_are_guarded() {
    let project = Project::new();
    let (a, b) = (project.codex(), project.claude());
    a.edit("n.ipynb", "{}").silent();
    let call = tool_call(
        "NotebookEdit",
        json!({"notebook_path": project.path("n.ipynb"), "new_source": "2"}),
    );
    b.hook("PreToolUse", call).stopped(&["codex-1", "n.ipynb"]);
}

#[test]
fn an_idle_sessions_five_files_cost_one_stop_and_it_is_told() {
    let project = Project::new();
    let (a, b) = (project.claude(), project.codex());
    let files = ["1.rs", "2.rs", "3.rs", "4.rs", "5.rs"];
    for file in files {
        a.edit(file, "by a\n").silent();
    }
    a.end_turn().silent();
    project.advance_clock(Duration::from_hours(10));

    b.edit("1.rs", "by b\n").stopped(&["claude-1", "idle", "repeat"]);
    for file in files {
        b.edit(file, "by b\n").silent();
    }
    assert_eq!(project.claims_of("codex-1"), files);
    assert_mentions(&a.prompt("Go on").text, &["codex-1 took over 1.rs", "5.rs"]);
}

#[test]
fn leave_to_take_an_idle_sessions_files_ends_when_it_wakes() {
    let project = Project::new();
    let (a, b) = (project.codex(), project.claude());
    for file in ["1.rs", "2.rs", "3.rs"] {
        a.edit(file, "by a\n").silent();
    }
    a.end_turn();
    b.edit_with_yes("1.rs", "by b\n").stopped(&["codex-1"]);
    b.edit("2.rs", "by b\n").silent();

    a.prompt("One more thing");
    a.end_turn();
    b.try_edit("3.rs").stopped(&["codex-1"]);
}

#[test]
fn a_no_is_not_turned_into_a_yes_by_trying_again() {
    let project = Project::new();
    let (a, b) = (project.codex(), project.claude());
    a.edit("a.rs", "two\n").silent();
    a.end_turn();
    b.try_edit("a.rs").stopped(&["codex-1"]);
    b.hook("Interrupt", json!({}));
    b.try_edit("a.rs").stopped(&["codex-1"]);
}

#[test]
fn an_explicit_claim_is_taken_only_on_purpose_and_only_from_an_idle_session() {
    let project = Project::new();
    let (mut a, mut b) = (project.codex(), project.claude());
    let take_over = json!({"paths": ["a.rs"], "take_over": true});
    a.claim(&["a.rs"]).passed();
    b.call("huddle_claim", take_over.clone()).stopped(&["codex-1", "working"]);

    a.end_turn();
    for _ in 0..2 {
        assert_eq!(b.try_edit("a.rs").stopped(&["take_over"]).stop.unwrap(), "deny");
    }
    b.call("huddle_claim", take_over).passed();
    b.edit("a.rs", "two\n").silent();
    assert_mentions(&a.prompt("Go on").text, &["claude-1 took over a.rs"]);
}

#[test]
fn another_checkouts_claim_passes_and_both_are_told_once() {
    let project = Project::new();
    let worktree = project.worktree(".worktrees/feature");
    let (a, b) = (project.claude(), project.unstarted("codex", &worktree).started());
    a.edit("a.rs", "two\n").silent();

    assert_mentions(&b.edit("a.rs", "three\n").passed(), &["claude-1", "a.rs", "main checkout"]);
    assert_mentions(&a.news(), &["codex-1", "a.rs", "worktree feature"]);
    b.edit("a.rs", "four\n").silent();
    a.edit("a.rs", "five\n").silent();
    assert_eq!(project.peer("codex-1")["checkout"], json!(worktree));

    b.try_edit(project.path("a.rs").to_str().unwrap()).stopped(&["claude-1"]);
}

#[test]
fn a_claim_lapses_with_its_work_and_hand_edits_do_not_revive_it() {
    let endings: [&[&str]; 3] = [&["commit", "-am", "Work"], &["restore", "a.rs"], &["stash"]];
    for ending in endings {
        for hand_edit in [None, Some(false), Some(true)] {
            let project = Project::new();
            let (a, b) = (project.claude(), project.codex());
            a.edit("a.rs", "two\n").silent();
            project.git(ending);
            if let Some(is_staged) = hand_edit {
                project.write("a.rs", "by hand\n");
                if is_staged && ending[0] == "commit" {
                    project.git(&["add", "a.rs"]);
                }
            }
            assert_eq!(b.try_edit("a.rs").stop, None, "after {ending:?} and {hand_edit:?}");
        }
    }
}

#[test]
fn a_claim_holds_while_its_work_is_staged_touched_up_or_back_from_the_stash() {
    let project = Project::new();
    let (a, b) = (project.claude(), project.codex());
    a.edit("a.rs", "two\n").silent();
    project.git(&["stash"]);
    project.git(&["stash", "pop"]);
    b.try_edit("a.rs").stopped(&["claude-1"]);

    a.edit("b.rs", "two\n").silent();
    project.write("b.rs", "two\nand a line by hand\n");
    b.try_edit("b.rs").stopped(&["claude-1"]);
    project.git(&["add", "b.rs"]);
    b.try_edit("b.rs").stopped(&["claude-1"]);
}

#[test]
fn an_edit_in_flight_holds_and_one_that_never_ran_does_not() {
    let project = Project::new();
    let (a, b) = (project.claude(), project.codex());
    project.write("a.rs", "the person's own change\n");
    a.try_edit("a.rs").silent();
    b.try_edit("a.rs").stopped(&["claude-1"]);

    a.hook("Interrupt", json!({}));
    assert_eq!(project.peer("claude-1")["state"], "idle");
    b.edit("a.rs", "two\n").silent();
}

#[test]
fn ignored_shared_and_outside_files_are_never_claimed_by_editing() {
    let project = Project::new();
    project.commit_files(&[(".gitignore", "dist/\n")]);
    let (mut a, b) = (project.claude(), project.codex());
    let outside = project.outside.join("notes.txt");
    for path in
        ["dist/out.js", "web/package-lock.json", "HUDDLE_CONTRACT.md", outside.to_str().unwrap()]
    {
        a.try_edit(path).passed();
        assert_eq!(project.claims_of("claude-1"), NOTHING);
        a.edit(path, "by a\n").passed();
        b.edit(path, "by b\n").passed();
    }

    project.write("huddle.toml", "shared = [\"docs/\", \"*.snap\"]\n");
    for path in ["docs/guide/a.md", "tests/a.snap", "Cargo.lock"] {
        a.edit(path, "by a\n").passed();
    }
    assert_eq!(project.claims_of("claude-1"), ["Cargo.lock"]);

    a.claim(&["dist"]).passed();
    b.try_edit("dist/out.js").stopped(&["claude-1"]);
}

#[test]
fn files_in_a_submodule_are_guarded() {
    let (project, library) = (Project::new(), Project::new());
    project.git(&[
        "-c",
        "protocol.file.allow=always",
        "submodule",
        "add",
        library.root.to_str().unwrap(),
        "lib",
    ]);
    let (a, b) = (project.claude(), project.codex());
    a.edit("lib/a.rs", "two\n").silent();
    b.try_edit("lib/a.rs").stopped(&["claude-1", "lib/a.rs"]);
}

#[test]
fn a_repository_with_no_commit_is_guarded() {
    let project = Project::without_git();
    project.git(&["init"]);
    let (a, b) = (project.claude(), project.codex());
    a.edit("a.rs", "one\n").silent();
    project.write("a.rs", "one\nand more by hand\n");
    b.try_edit("a.rs").stopped(&["claude-1"]);
}

#[test]
fn a_resource_is_exclusive_across_checkouts_until_the_task_is_done() {
    let project = Project::new();
    let mut b = project.unstarted("codex", &project.worktree("../feature")).started();
    let mut a = project.claude();
    let port = json!({"resources": ["port:3000"]});
    a.call("huddle_claim", port.clone()).passed();
    b.call("huddle_claim", port.clone()).stopped(&["claude-1", "port:3000"]);
    b.call("huddle_claim", json!({"resources": ["port:30000"]})).passed();

    a.call("huddle_done", json!({"summary": "served it"})).passed();
    assert_mentions(
        &b.call("huddle_claim", port).passed(),
        &["Claimed port:3000", "claude-1 has finished"],
    );
}

#[test]
fn a_wait_ends_with_the_claim_once_the_file_is_released_or_committed() {
    let project = Project::new();
    let (mut a, mut b) = (project.claude(), project.codex());
    a.edit("a.rs", "two\n").silent();
    a.edit("b.rs", "two\n").silent();
    assert_mentions(
        &b.call("huddle_wait", json!({"paths": ["a.rs"], "seconds": 0})).text,
        &["Nothing was claimed"],
    );

    b.plug.begin_call("huddle_wait", json!({"paths": ["a.rs"]}));
    until_someone_waits(&project);
    a.call("huddle_release", json!({"paths": ["a.rs"]})).passed();
    assert_eq!(b.plug.finish_call().passed(), "Claimed a.rs.");

    b.plug.begin_call("huddle_wait", json!({"paths": ["b.rs"]}));
    until_someone_waits(&project);
    project.git(&["commit", "-am", "Work"]);
    assert_mentions(&b.plug.finish_call().passed(), &["Claimed b.rs."]);
}

#[test]
fn a_wait_that_would_close_a_cycle_returns_at_once() {
    let project = Project::new();
    let (mut a, mut b) = (project.claude(), project.codex());
    a.claim(&["a.rs"]).passed();
    b.claim(&["b.rs"]).passed();
    a.plug.begin_call("huddle_wait", json!({"paths": ["b.rs"]}));
    until_someone_waits(&project);

    b.call("huddle_wait", json!({"paths": ["a.rs"]}))
        .stopped(&["never end", r#"huddle_release(paths: ["b.rs"])"#]);
    b.call("huddle_release", json!({})).passed();
    assert_eq!(a.plug.finish_call().passed(), "Claimed b.rs.");
}

pub fn until_someone_waits(project: &Project) {
    eventually("a session waits", || {
        project.database().query_row("SELECT count(*) FROM waits", [], |row| row.get(0)).unwrap()
    });
}

#[test]
fn taking_over_one_file_leaves_the_rest_of_a_folder_claim() {
    let project = Project::new();
    let (mut a, mut b) = (project.claude(), project.codex());
    a.claim(&["src"]).passed();
    a.end_turn();
    b.call("huddle_claim", json!({"paths": ["src/new.rs"], "take_over": true})).passed();
    b.edit("src/new.rs", "new\n").silent();
    b.try_edit("src/app.rs").stopped(&["claude-1 holds src"]);
}

#[test]
fn a_file_gained_by_waiting_is_held_until_its_edit_is_committed() {
    let project = Project::new();
    let mut a = project.codex();
    a.call("huddle_wait", json!({"paths": ["a.rs"]})).passed();
    assert_eq!(project.claims_of("codex-1"), ["a.rs"]);
    a.edit("a.rs", "two\n").silent();
    project.git(&["commit", "-am", "Work"]);
    assert_eq!(project.claims_of("codex-1"), NOTHING);
}
