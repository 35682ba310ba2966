//! `huddle view`, and agents' text on the person's terminal.

use std::time::Duration;

use serde_json::json;

use crate::cost::{append, claude_line, codex_record};
use crate::fixture::{
    HUDDLE, Project, Screen, Session, assert_mentions, eventually, mask_ages, run,
};
use crate::repositories::connect_another;

/// Sets the title, clears the screen in two ways, hides text and reverses it.
const HOSTILE: &str = "x\u{1b}]0;owned\u{7}\u{1b}[3J\u{9b}3J\u{1b}[8m\u{202e}y";

fn view(project: &Project, variables: &[(&str, &str)]) -> Screen {
    let mut screen = Screen::open(project.command(HUDDLE).arg("view").envs(variables.to_vec()));
    screen.shows("q quit");
    screen
}

/// Leaves a command's output for the view.
#[track_caller]
fn come_back(screen: &mut Screen) -> &mut Screen {
    eventually("the command has ended", || screen.text().trim_end().ends_with("back to the view"));
    screen.press("q").shows("q quit")
}

#[track_caller]
fn assert_in_order(screen: &Screen, parts: &[&str]) {
    let text = screen.text();
    assert_mentions(&text, parts);
    assert!(parts.iter().map(|part| text.find(part)).is_sorted(), "{parts:?} in:\n{text}");
}

fn busy_room(project: &Project) -> [Session<'_>; 3] {
    let (mut a, mut b) = (project.claude(), project.codex());
    a.call("huddle_check_in", json!({"task": "round VAT — per line", "progress": "40%"}));
    a.edit("a.rs", "two\n").silent();
    b.try_edit("a.rs").stopped(&[]);
    b.note("claude-1", "may I have a.rs?");
    b.end_turn();
    run(project.command(HUDDLE).args(["add", "-"]), b"error: off by one\n").ok();
    let worktree = project.attach("api");
    worktree.commit("b.rs", "two\n").huddle(&["land", "--no-verify"]).ok();
    let c = worktree.open("codex");
    c.edit("a.rs", "three\n");
    project.huddle(&["radar"]).ok();
    [a, b, c]
}

#[test]
fn the_whole_room_fits_80_by_24() {
    let project = Project::new();
    let _sessions = busy_room(&project);
    let mut screen = view(&project, &[("HUDDLE_ASCII", "1"), ("NO_COLOR", "1")]);
    let lines: Vec<_> = screen.text().lines().map(|line| line.trim_end().to_owned()).collect();
    let ages = regex::Regex::new(r"\b(\ds |\d\ds)").unwrap();
    insta::assert_snapshot!(ages.replace_all(&lines.join("\n"), "Ns "));
    let colours = regex::Regex::new(r"\x1b\[[0-9;]*(3[0-8]|9[0-7])[0-9;]*m").unwrap();
    assert!(screen.bytes().is_ascii() && !colours.is_match(&screen.bytes()));
    assert!(colours.is_match(&view(&project, &[]).bytes()));

    screen.resize(8, 30);
    eventually("one panel is left", || {
        screen.text().contains("q quit") && !screen.text().contains("Claims")
    });
    screen.resize(50, 160).shows("Landings").shows("Preview").shows("claude-1 |+two");
    assert_eq!(screen.press("q").exit_code(), 0);
}

#[test]
fn an_empty_room_shows_no_empty_panels_and_fills_as_things_happen() {
    let project = Project::new();
    let mut screen = view(&project, &[]);
    screen.shows("Nobody is here").press("c").shows("select a session first");
    assert!(!["Needs you", "Board", "Claims"].iter().any(|title| screen.text().contains(title)));
    screen.press("?").shows("Hand it off").press("G").shows("alt-enter").press("q");

    let (a, b) = (project.claude(), project.codex());
    a.edit("a.rs", "two\n").silent();
    b.edit("b.rs", "two\n");
    project.advance_clock(Duration::from_mins(2));
    a.edit("src/app.rs", "two\n");
    screen.shows("claude-1 edited src/app.rs");
    assert_in_order(&screen, &["Activity", "edited src/app.rs", "edited b.rs", "edited a.rs"]);
    a.exit();
    screen.shows("claude-1 ended").shows("2 files");
}

#[test]
fn no_size_of_terminal_breaks_any_screen() {
    let project = Project::new();
    let _sessions = busy_room(&project);
    let mut screen = view(&project, &[]);
    let screens =
        [("", "Sessions"), ("D", "Diff by"), ("qn日本", "日本"), ("\x1b", "q quit"), ("H", "Hand")];
    for (keys, title) in screens {
        screen.press(keys).shows(title);
        for (rows, columns) in
            [(1, 1), (2, 3), (3, 200), (60, 2), (4, 5), (7, 120), (12, 60), (24, 80)]
        {
            let drawn = screen.bytes().len();
            screen.resize(rows, columns);
            eventually("it is drawn again", || screen.bytes().len() > drawn);
        }
        screen.shows(title);
    }
    assert_eq!(screen.press("\x03").exit_code(), 0);
}

#[test]
fn each_session_shows_its_last_message_and_its_cost() {
    let project = Project::new();
    let (claude, codex) = (project.claude(), project.codex());
    claude.hook("Stop", json!({"last_assistant_message": "The tax is in."}));
    append(&claude.transcript(), &[claude_line("a", 40_000)]);
    append(&codex.transcript(), &[codex_record("b", 50_000)]);

    let mut screen = view(&project, &[]);
    screen.shows("$1.50");
    assert_in_order(&screen, &["$1.50", "claude-1", "$1.00", "The tax is in.", "$0.50"]);
}

#[test]
fn when_the_selected_row_goes_no_key_acts_on_another_session() {
    let project = Project::new();
    let (_first, second) = (project.claude(), project.claude());
    second.hook("Stop", json!({"last_assistant_message": "Round up?"}));
    let mut screen = view(&project, &[]);
    screen.shows("▌claude-2");

    second.prompt("Round down");
    screen.shows("> Round down").shows("▌claude-2");
    second.exit();
    eventually("nothing is selected", || !screen.text().contains('▌'));
    screen.press("c").shows("select a session first").press("j").shows("▌claude-1");
}

#[test]
fn a_long_path_is_cut_and_its_holder_is_not() {
    let project = Project::new();
    let path = format!("{}tax.rs", "a_rather_long_folder/".repeat(5));
    let [a, b, _c] = &busy_room(&project);
    a.edit(&path, "one\n");
    b.try_edit(&path).stopped(&[]);
    let text = view(&project, &[]).text();
    let stops = regex::Regex::new(r"codex-1 +(was stopped )?at …\S*\.rs \(claude-1's\)").unwrap();
    assert_eq!(stops.find_iter(&text).count(), 2, "{text}");
    assert!(regex::Regex::new(r"claude-1 …\S*/tax\.rs").unwrap().is_match(&text), "{text}");
}

#[test]
fn a_shared_file_shows_who_has_which_lines_with_or_without_colour() {
    let project = Project::new();
    project.commit_files(&[("tax.rs", "a\nb\nc\nd\ne\nf\n")]);
    let (a, b) = (project.claude(), project.codex());
    a.replace("tax.rs", "a\n", "first\n").passed();
    b.replace("tax.rs", "f\n", "last\n").passed();
    let mut screen = view(&project, &[("NO_COLOR", "1")]);
    screen.shows("claude-1 tax.rs line 1").shows("codex-1  tax.rs line 6").press("D");
    screen.shows("tax.rs  claude-1: line 1; codex-1: line 6");
    screen.shows("claude-1 │-a").shows("claude-1 │+first").shows("codex-1  │+last");

    let mut screen = view(&project, &[]);
    screen.press("D").shows("+last");
    let colours = ["+first", "+last", "│ b"].map(|part| screen.colour_of(part));
    assert!(colours[0] != colours[1] && !colours[..2].contains(&colours[2]), "{colours:?}");
    b.replace("tax.rs", "last\n", "final\n").passed();
    screen.shows("+final");
}

#[test]
fn who_needs_the_person_comes_first_and_rings_once_for_each_new_cause() {
    let project = Project::new();
    let (mut a, mut b) = (project.claude(), project.codex());
    a.note("user", "from before");
    let mut screen = view(&project, &[]);
    let mut in_tmux = view(&project, &[("TMUX", "set"), ("VTE_VERSION", "7600")]);
    project.advance_clock(Duration::from_mins(3));
    b.note("user", &format!("Denmark; or {HOSTILE}"));
    screen.shows("[Needs you 2]").shows("claude-1 3m  has written to you: from before");
    assert_in_order(&screen, &["from before", "Denmark", "Sessions"]);
    a.edit("a.rs", "two\n");
    for screen in [&mut screen, &mut in_tmux] {
        screen.shows("edited a.rs");
        assert_eq!(screen.bytes().matches('\x07').count(), 2, "one bell and one terminator");
    }
    let body = "codex-1 in repo has written to you: Denmark, or x";
    assert_mentions(&screen.bytes(), &[&format!("\x07\x1b]9;Huddle: {body}")]);
    let passed_through = format!("\x07\x1bPtmux;\x1b\x1b]777;notify;Huddle;{body}");
    assert_mentions(&in_tmux.bytes(), &[&passed_through]);

    screen.press("nnoted\r").shows("Needs you 1").press("m").shows("Marked 1 note as read");
    eventually("nobody needs the person", || !screen.text().contains("Needs you"));
}

#[test]
fn every_repository_is_listed_rings_and_opens_from_any_folder() {
    let project = Project::new();
    let mut command = project.command(HUDDLE);
    let mut screen = Screen::open(command.args(["view", "--all"]).current_dir(&project.outside));
    screen.shows("None is connected");
    let [api, web] = ["api", "web"].map(|name| connect_another(&project, name));
    let in_api = project.unstarted("claude", &api).started();
    let mut in_web = project.unstarted("codex", &web).started();
    screen.shows("api claude-1 working").shows("web codex-1 working");

    screen.press("g\r").shows("huddle api").shows("[Sessions 1]");
    in_web.note("user", "Which port?");
    screen.shows("1 waiting for you elsewhere").press("nhello\r").shows("queued for claude-1");
    assert_mentions(&in_api.news(), &["> hello"]);
    screen.press("\x1b").shows("[Repositories 2]").shows("▌api").shows("Needs you 1");
    assert_in_order(&screen, &["has written to you: Which port?", "web codex-1 needs you", "▌api"]);
    screen.press("h\r").shows("huddle web").shows("[Needs you 1]");
    assert_eq!(screen.bytes().matches("]9;Huddle: codex-1 in web has written").count(), 1);

    std::fs::remove_dir_all(&api).unwrap();
    screen.press("\x1b").shows("Repositories 1");
    assert_eq!(screen.press("q").exit_code(), 0);
}

#[test]
fn work_is_handed_to_the_session_that_is_chosen() {
    let project = Project::new();
    project.huddle(&["connect", "gemini", "--yes"]).ok();
    let (a, _b, _c) = (project.claude(), project.codex(), project.codex());
    a.edit("a.rs", "two\n");
    let mut screen = view(&project, &[("PATH", &project.stand_in("gemini", "true"))]);
    screen.press("H").shows("Hand the work of claude-1 to").shows("opens Gemini");
    screen.press("j\r").shows("$ huddle handoff claude-1 codex-2");
    screen.shows("Hand this to codex-2?").press("y\r").shows("your prompts too?").press("n\r");
    come_back(&mut screen).shows("codex-2  a.rs");
    assert_eq!(project.claims_of("codex-2"), ["a.rs"]);
}

#[test]
fn a_note_is_edited_with_the_cursor_keys() {
    let project = Project::new();
    let session = project.claude();
    let mut screen = view(&project, &[]);
    let [left, right, home, end, delete] = ["\x1b[D", "\x1b[C", "\x1b[H", "\x1b[F", "\x1b[3~"];
    let (word_left, word_right) = ("\x1b[1;5D", "\x1bf");
    screen.press("n").shows("To claude-1").press("\rXone 日本 cafe\u{301}s");
    screen.press(&format!(
        "{left}{left}{delete}é{home}{delete}{word_right}{right}の{end}{word_left}"
    ));
    screen.shows("one 日の本 cafés");
    screen.press(&format!("\x1b[200~{}\rtwo \x1b[201~", "long ".repeat(300)));
    screen.shows("two cafés").press(home).shows("one 日の本 long").press("\r").shows("is queued");
    assert_mentions(&session.news(), &["> one 日の本 long long"]);
    let sent = &project.json(&["notes"])["notes"][0]["text"];
    assert_eq!(*sent, format!("one 日の本 {}\ntwo cafés", "long ".repeat(300)));

    screen.press("n").shows("To claude-1");
    session.exit();
    screen.press("too late\r").shows("error: ").shows("│ too late");
}

#[test]
fn commit_and_undo_run_on_the_terminal_and_come_back() {
    let project = Project::new();
    let session = project.claude();
    session.edit("a.rs", "two\n").silent();
    project.write(".git/hooks/pre-commit", "#!/bin/sh\nread word < /dev/tty\ntest $word = quux\n");
    project.set_mode(".git/hooks/pre-commit", 0o755);
    let mut screen = view(&project, &[]);
    screen.press("c").shows("Commit the work of claude-1").press("-Say two\r");
    screen.shows("$ huddle commit claude-1").press("no\r");
    come_back(&mut screen).press("c").shows("│ -Say two").press("\r");
    eventually("it runs again", || screen.text().matches("$ huddle commit").count() == 2);
    screen.press("quux\r").shows("Committed 1 file");
    come_back(&mut screen);
    assert_eq!(project.git(&["log", "-1", "--format=%s"]), "-Say two\n");

    session.edit("b.rs", "two\n");
    screen.press("u").shows("-two").shows("[y/N]").press("\x03");
    come_back(&mut screen);
    assert_eq!(project.read("b.rs"), "two\n");
    screen.press("u");
    eventually("it asks again", || screen.text().matches("[y/N]").count() == 2);
    screen.press("y\r").shows("Took back");
    come_back(&mut screen);
    assert_eq!(project.read("b.rs"), "one\n");
    assert_eq!(screen.press("q").exit_code(), 0);
}

#[test]
fn a_branch_is_landed_after_a_yes() {
    let project = Project::new();
    project.commit_files(&[("huddle.toml", "verify = \"true\"\n")]);
    let _outside = project.claude();
    let worktree = project.attach("api");
    let inside = worktree.commit("b.rs", "two\n").open("codex");
    inside.end_turn();
    let mut screen = view(&project, &[]);
    screen.press("L").shows("select an attached branch").press("jL").shows("Test api").press("n");
    screen.shows("q quit").press("Ly").shows("$ huddle land api");
    come_back(&mut screen).shows("landed on main");
    assert_eq!(project.read("b.rs"), "two\n");
    assert_eq!(screen.bytes().matches("$ huddle land").count(), 1);
}

#[test]
fn the_person_sends_a_note_reads_a_diff_and_releases_a_claim() {
    let project = Project::new();
    let mut screen = view(&project, &[]);
    let session = project.claude();
    session.edit("a.rs", "two\n").silent();
    session.edit("b.rs", "two\n").silent();
    screen.shows("Claims 2").press("n").shows("To claude-1").press("quit soom\x7fn\r");
    screen.shows("note-1 is queued for claude-1");
    assert_mentions(&session.news(), &["from the user", "> quit soon"]);

    screen.press("d").shows("+++ b/b.rs").shows("+two").press("q").shows("[Sessions 1]");
    screen.press("\tjr").shows("claude-1's b.rs").press("n").shows("q quit");
    assert_eq!(project.claims_of("claude-1"), ["a.rs", "b.rs"]);
    screen.press("ry").shows("Released 1 claim").shows("Claims 1");
    assert_eq!(project.claims_of("claude-1"), ["a.rs"]);
    assert_eq!(screen.press("\x03").exit_code(), 0);
}

#[test]
fn the_terminal_is_restored_on_a_signal_and_is_needed() {
    let project = Project::new();
    for signal in ["TERM", "INT", "HUP"] {
        let mut screen = view(&project, &[]);
        let kill = format!("kill -{signal} {}", screen.process.process_id().unwrap());
        run(project.command("sh").args(["-c", &kill]), b"").ok();
        assert_eq!(screen.exit_code(), 0);
    }
    assert_mentions(&mask_ages(&project.huddle(&["view"]).refused()), &["needs a terminal"]);
}

#[test]
fn agents_text_puts_no_escape_sequence_on_the_terminal() {
    let project = Project::new();
    let (mut a, b) = (project.attach("api").open("claude"), project.codex());
    let (file, glob) = (format!("{HOSTILE}.js"), format!("{}*", HOSTILE.replace('[', "[[]")));
    a.prompt(HOSTILE);
    a.edit(&file, HOSTILE);
    b.edit(&file, "other");
    a.call("huddle_check_in", json!({"task": HOSTILE, "progress": HOSTILE})).passed();
    a.call("huddle_claim", json!({"paths": [glob], "reason": HOSTILE})).passed();
    a.call("huddle_context_add", json!({"text": HOSTILE, "title": HOSTILE})).passed();
    a.call("huddle_note", json!({"text": HOSTILE, "on": "ctx-1"})).passed();
    a.call("huddle_amend_contract", json!({"new": HOSTILE, "why": HOSTILE})).passed();
    a.call("huddle_memory", json!({"remember": HOSTILE, "why": HOSTILE, "paths": [glob]})).passed();
    a.call("huddle_task", json!({"action": "add", "text": HOSTILE, "files": [glob]})).passed();
    for action in ["brainstorm", "ask"] {
        a.call("huddle_discuss", json!({"action": action, "text": HOSTILE})).passed();
    }
    let is_inert = |output: &str| {
        ["owned\u{7}", "[3J", "\u{9b}", "\u{1b}[8m", "\u{202e}"].iter().all(|sequence| {
            !output.replace("\\u{1b}[3J", "").replace("\\u001b[3J", "").contains(sequence)
        })
    };

    let commands = "peers|notes|contract|contract log|contract diff|ctx|ctx show ctx-1|ctx search x|\
                    board|board show 1|discuss|discuss show 1|story|memory|changes --diff|radar|doctor|detach api|land|undo claude-1|";
    for command in commands.split('|') {
        for json in [None, Some("--json")] {
            let mut huddle = project.command(HUDDLE);
            // As on a terminal, where styles are not stripped.
            huddle.env("CLICOLOR_FORCE", "1").args(command.split_whitespace()).args(json);
            let output = run(&mut huddle, b"");
            assert!(
                is_inert(&format!("{}{}", output.stdout, output.stderr)),
                "{command}: {output:?}"
            );
        }
    }
    let mut screen = view(&project, &[]);
    screen.press("d").shows("Diff of").press("q");
    screen.press("D").shows("other").press("q");
    let titles = "Sessions,Board,Claims,Notes,Screen,Radar,Landings,Activity,Needs you";
    for title in titles.split(',') {
        screen.press("\t").shows(&format!("[{title}")).press("\r").shows("esc back");
        eventually("it has loaded", || !screen.text().contains("loading"));
        screen.press("q");
    }
    assert!(is_inert(&screen.bytes()), "{:?}", screen.bytes());
}
