//! What passes in a shared file, what is stopped, and what each side hears.

use serde_json::json;

use super::{
    CLAUDES, CODEXS, FILE, add_route, hook, project, routes, routes_with, two_in_one_file,
};
use crate::fixture::{assert_mentions, mask_ages, tool_call};

#[test]
fn both_hear_once_where_the_other_is_and_what_it_is_on() {
    let project = project();
    let (mut claude, codex) = (project.claude(), project.codex());
    claude.call("huddle_check_in", json!({"task": "add the tax route"})).passed();
    assert_eq!(add_route(&claude, CLAUDES), "");
    insta::assert_snapshot!(add_route(&codex, CODEXS), @r#"[Huddle] claude-1 has been editing routes.js too, at line 6. It is on "add the tax route". Carry on, and leave its lines as they are. `huddle commit -m MESSAGE` commits only your own lines, and `huddle test` tests HEAD plus those."#);
    assert_mentions(&claude.news(), &["codex-1 has been editing routes.js too, at line 47."]);
    assert_eq!(add_route(&claude, (5, "beside")) + &add_route(&codex, (5, "and beside")), "");
    assert_eq!(project.peer("claude-1")["lines"], json!({FILE: [[7, 8]]}));
    assert_mentions(&project.huddle(&["peers"]).ok(), &["holds routes.js (lines 6, 49)"]);
}

#[test]
fn a_change_of_a_peers_lines_is_stopped_and_names_them() {
    let project = project();
    let (claude, codex) = two_in_one_file(&project);
    let stop = codex.replace(FILE, "get(claude)\n", "get(mine)\n");
    insta::assert_snapshot!(mask_ages(stop.raw["hookSpecificOutput"]["permissionDecisionReason"].as_str().unwrap()), @r#"Huddle stopped this edit: claude-1 holds line 6 of routes.js (held for Ns, working now). An edit that leaves those lines as they are passes, even right beside them. Ask for it with huddle_note(to: "claude-1"), then huddle_wait(paths: ["routes.js"]) or do other work. Don't change it through the shell."#);
    claude.replace(FILE, "route 20\n", "").passed();
    codex.replace(FILE, "route 19\n", "route 19\nroute 20\n").stopped(&["line 21 of routes.js"]);
    codex.replace(FILE, "route 19\n", "route nineteen\n").passed();
}

#[test]
fn the_person_is_asked_in_plain_words_and_the_model_gets_its_own_steps() {
    let project = project();
    let (mut claude, codex) = two_in_one_file(&project);
    let call = claude.replace_call(FILE, "get(codex)\n", "get(both)\n");
    let asked = claude.hook("PreToolUse", call.clone()).raw["hookSpecificOutput"].take();
    insta::assert_snapshot!(mask_ages(asked["permissionDecisionReason"].as_str().unwrap()), @"Huddle: codex-1 holds line 47 of routes.js (held for Ns, working now), and this edit would change that work.");
    assert_mentions(
        asked["additionalContext"].as_str().unwrap(),
        &["If it did not run", "huddle_note"],
    );

    claude.inherited.push(("CLAUDE_CODE_SESSION_ATTENDED", "0".into()));
    assert_eq!(claude.hook("PreToolUse", call.clone()).stop.as_deref(), Some("deny"));
    claude.inherited.clear();

    add_route(&codex, (30, "kept"));
    claude.use_tool(call, true, || project.replace(FILE, "get(codex)", "get(both)"));
    assert_mentions(&codex.news(), &["claude-1 took over", FILE]);
    claude.replace(FILE, "kept\n", "").stopped(&["codex-1 holds line 32"]);
}

#[test]
fn an_edit_from_before_the_others_change_is_told_where_that_is_and_to_read_again() {
    let project = project();
    let (_claude, codex) = two_in_one_file(&project);
    let call = codex.replace_call(FILE, "no such line\n", "x\n");
    codex.hook("PreToolUse", call).stopped(&["holds line 6 of routes.js", "read it again"]);
}

#[test]
fn how_to_share_is_said_once_and_a_peers_commit_is_no_alarm() {
    let project = project();
    let (claude, codex) = two_in_one_file(&project);
    claude.replace("a.rs", "one\n", "zero\none\n").passed();
    let heard = codex.replace("a.rs", "one\n", "one\ntwo\n").passed();
    assert_eq!(heard, "[Huddle] claude-1 has been editing a.rs too, at line 1.");

    claude.huddle(&["commit", "-m", "Add a route"]).ok();
    let commit = project.git(&["rev-parse", "--short=7", "HEAD"]);
    let expected = format!(
        "[Huddle] Work by claude-1 is now committed, as {}. Your uncommitted lines stay yours.",
        commit.trim()
    );
    assert_eq!(codex.news(), expected);
}

#[test]
fn what_cannot_be_worked_out_counts_as_the_whole_file() {
    let project = project();
    let (_claude, codex) = two_in_one_file(&project);
    let parts = ["claude-1 holds routes.js", "cannot tell which lines"];
    for command in
        ["sed -i s/50/x/ routes.js", "mv routes.js x.js", "rm routes.js", "date > routes.js"]
    {
        codex.try_shell(command).stopped(&parts);
    }
    codex.shell("date >> routes.js").passed();
}

#[test]
fn a_claim_on_purpose_and_the_files_setting_cover_whole_files() {
    let project = project();
    let (mut claude, mut codex) = (project.claude(), project.codex());
    claude.claim(&["CHANGELOG.md"]).passed();
    codex
        .replace("CHANGELOG.md", "- old\n", "- old\n- new\n")
        .stopped(&["claude-1 holds CHANGELOG.md"]);
    add_route(&claude, CLAUDES);
    codex.claim(&[FILE]).stopped(&["You need no claim to edit there"]);

    project.write("huddle.toml", "claims = \"files\"\n");
    codex.replace(FILE, "route 45\n", "route 45\nx\n").stopped(&["claude-1 holds routes.js ("]);
    project.write(FILE, project.read(FILE) + "by hand\n");
    project.huddle(&["commit", "claude-1", "-m", "Whole"]).ok();
    assert_eq!(project.status(), "?? huddle.toml\n");
}

#[test]
fn a_wait_is_for_the_holder_of_the_lines_and_not_for_others_in_the_file() {
    let project = project();
    let ((claude, mut codex), third) = (two_in_one_file(&project), project.codex());
    add_route(&third, (20, "third"));
    codex.replace(FILE, "get(claude)\n", "get(mine)\n").stopped(&["claude-1"]);
    claude.huddle(&["commit", "-m", "Mine"]).ok();
    codex.news();
    assert_mentions(
        &codex.call("huddle_wait", json!({"paths": [FILE], "seconds": 0})).passed(),
        &["Claimed routes.js"],
    );
    codex.replace(FILE, "get(claude)\n", "get(mine)\n").passed();
    codex.replace(FILE, "third\n", "").stopped(&["codex-2"]);
}

#[test]
fn a_write_from_an_old_read_is_stopped_once_even_after_a_commit() {
    let stale = routes_with(&[CODEXS]);
    let by_shell = format!("cat > routes.js <<'END'\n{stale}END");
    for (is_committed, is_by_shell) in [(false, false), (true, false), (false, true)] {
        let project = project();
        let (mut claude, codex) = (project.claude(), project.codex());
        add_route(&claude, CLAUDES);
        if is_committed {
            claude.huddle(&["commit", "-m", "Mine"]).ok();
        }
        claude.call("huddle_done", json!({"summary": "A route"})).passed();
        let write = || if is_by_shell { codex.shell(&by_shell) } else { codex.write(FILE, &stale) };
        write().stopped(&["claude-1 has changed routes.js during your turn", "> + get(claude)"]);
        assert_eq!(project.read(FILE), routes_with(&[CLAUDES]));
        write().passed();
        assert_eq!(project.read(FILE), stale);
    }
}

#[test]
fn a_write_passes_if_it_keeps_the_peers_lines_or_comes_in_a_later_turn() {
    let project = project();
    let (claude, codex) = (project.claude(), project.codex());
    add_route(&claude, CLAUDES);
    codex.write(FILE, &routes_with(&[CLAUDES, CODEXS])).passed();
    add_route(&claude, (9, "more"));
    claude.huddle(&["commit", "-m", "Mine"]).ok();
    codex.end_turn();
    codex.prompt("Start again");
    codex.write(FILE, &routes()).passed();
}

#[test]
fn git_on_a_shared_file_is_stopped_with_a_huddle_command_that_does_the_job() {
    let project = project();
    let (_claude, codex) = two_in_one_file(&project);
    for command in ["git add routes.js", "git commit -am x", "git commit -m x routes.js"] {
        codex
            .try_shell(command)
            .stopped(&["claude-1's uncommitted work", "`huddle commit -m MESSAGE`"]);
    }
    for command in ["git checkout routes.js", "git stash"] {
        codex.try_shell(command).stopped(&["`huddle undo codex-1 --yes -- routes.js`"]);
    }
    codex.huddle(&["undo", "codex-1", "--yes", "--", FILE]).ok();
    assert_eq!(project.read(FILE), routes_with(&[CLAUDES]));
}

#[test]
fn a_plain_commit_is_stopped_only_if_its_hooks_would_set_a_working_peers_files_aside() {
    let project = project();
    let (claude, codex) = (project.claude(), project.codex());
    codex.edit("b.rs", "two\n").passed();
    let commit = "git commit -m x b.rs";
    hook(&project, ".git/hooks/pre-commit", "# no git stash here\ncargo fmt --check");
    codex.try_shell(commit).passed();
    project.write("package.json", r#"{"scripts": {"check": "lint-staged"}}"#);
    for script in ["npm run check", "exec python3 -mpre_commit hook-impl", "git stash -k"] {
        hook(&project, ".git/hooks/pre-commit", script);
        codex
            .try_shell(commit)
            .stopped(&["claude-1's unstaged work", "`huddle commit -m MESSAGE`"]);
    }
    for runner in ["npx lint-staged", "uv run pre-commit run"] {
        codex.try_shell(runner).stopped(&["claude-1's unstaged work"]);
    }
    for harmless in ["npm install lint-staged", "pre-commit run --all-files", "pre-commit install"]
    {
        codex.try_shell(harmless).passed();
    }
    claude.end_turn();
    codex.try_shell(commit).passed();
}

#[test]
fn a_session_whose_tests_fail_in_a_peers_file_hears_of_it_once() {
    let project = project();
    let (_claude, codex) = two_in_one_file(&project);
    let after = |command: &str, output: &str| {
        let mut call = tool_call("Bash", json!({"command": command}));
        call["tool_response"] = output.into();
        codex.hook("PostToolUse", call).text
    };
    let failure = "ReferenceError: get is not defined\n  at routes.js:6";
    assert_eq!(
        after("grep Error log", failure)
            + &after("npm test", "ok routes.js")
            + &after("npm test", "Error in my-routes.js"),
        ""
    );
    assert_mentions(
        &after("npm test | tail", failure),
        &["claude-1 is mid-edit in routes.js", "`huddle test`"],
    );
    assert_eq!(after("npm test", failure), "");
}

#[test]
fn a_session_that_commits_everything_hears_whose_work_went_in() {
    let project = project();
    let (claude, codex) = (project.claude(), project.codex());
    add_route(&claude, CLAUDES);
    claude.exit();
    project.write("notes.txt", "mine\n");
    codex.edit("b.rs", "two\n").passed();
    let told = codex.shell("git add -A && git commit -m All").passed();
    assert_mentions(&told, &["the user's in notes.txt; claude-1's in routes.js"]);
    assert!(!told.contains("b.rs"), "{told}");
}
