//! Two edits of one file whose hooks and writes overlap in time.

use super::{CLAUDES, CODEXS, FILE, committed, project, routes, routes_with};

/// Each step is `<` for a session's hook before, `w` for its tool's write on the file as it is, `W`
/// for one from its first read, or `>` for its hook after. Claude is 0 and Codex is 1.
#[track_caller]
fn check(steps: &str) {
    let project = project();
    let sessions = [project.claude(), project.codex()];
    let edits = [CLAUDES, CODEXS]
        .map(|(after, line)| (format!("route {after}\n"), format!("route {after}\n{line}\n")));
    let calls = [0, 1].map(|who| sessions[who].replace_call(FILE, &edits[who].0, &edits[who].1));
    for step in steps.split(' ') {
        let who: usize = step[..1].parse().unwrap();
        let (old, new) = &edits[who];
        match &step[1..] {
            "<" => drop(sessions[who].hook("PreToolUse", calls[who].clone()).passed()),
            "w" => project.replace(FILE, old, new),
            "W" => project.write(FILE, routes().replacen(old, new, 1)),
            _ => drop(sessions[who].hook("PostToolUse", calls[who].clone())),
        }
    }
    assert_eq!(project.read(FILE), routes_with(&[CLAUDES, CODEXS]), "{steps}");
    sessions[0].huddle(&["commit", "-m", "x"]).ok();
    assert_eq!(committed(&project, FILE), routes_with(&[CLAUDES]), "{steps}");
    sessions[1].huddle(&["commit", "-m", "x"]).ok();
    assert_eq!(project.status(), "", "{steps}");
}

#[test]
fn each_keeps_its_own_lines() {
    ["0< 1< 0w 1w 0> 1>", "0< 1< 0w 1w 1> 0>", "0< 0w 1< 1w 1> 0>", "0< 1< 1w 1> 0w 0>"]
        .into_iter()
        .for_each(check);
}

#[test]
fn a_line_that_is_lost_is_merged_back() {
    ["0< 1< 0w 0> 1W 1>", "0< 1< 0w 1W 0> 1>", "0< 1< 0w 1W 1> 0>"].into_iter().for_each(check);
}

#[test]
fn a_line_that_a_pending_edit_is_about_to_change_is_held_already() {
    let project = project();
    let (claude, codex) = (project.claude(), project.codex());
    claude.hook("PreToolUse", claude.replace_call(FILE, "route 7\n", "route seven\n")).passed();
    codex.replace(FILE, "route 7\n", "route VII\n").stopped(&["claude-1 holds line 7"]);
    codex.replace(FILE, "route 8\n", "route VIII\n").passed();
    // Its edit never runs.
    claude.end_turn();
    codex.huddle(&["commit", "-m", "x"]).ok();
    assert_eq!(
        (committed(&project, FILE), project.status()),
        (routes().replace("route 8", "route VIII"), String::new())
    );
}
