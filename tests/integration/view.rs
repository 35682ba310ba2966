//! `huddle view`, and agents' text on the person's terminal.

use serde_json::json;

use crate::fixture::{
    HUDDLE, Project, Screen, Session, assert_mentions, eventually, mask_ages, run,
};

/// Sets the title, clears the screen in two ways, hides text and reverses it.
const HOSTILE: &str = "x\u{1b}]0;owned\u{7}\u{1b}[3J\u{9b}3J\u{1b}[8m\u{202e}y";

fn view(project: &Project, variables: &[(&str, &str)]) -> Screen {
    let mut screen = Screen::open(project.command(HUDDLE).arg("view").envs(variables.to_vec()));
    screen.shows("q quit");
    screen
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
        screen.text().contains("tab panel") && !screen.text().contains("Claims")
    });
    screen.resize(1, 1).resize(40, 120).shows("Landings");
    assert_eq!(screen.press("q").exit_code(), 0);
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
    screen.press("\t\t\tjr").shows("claude-1's b.rs").press("n").shows("q quit");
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
    for title in ["Board", "Questions", "Claims", "Stopped", "Notes", "Screen", "Radar", "Landings"]
    {
        screen.press("\t").shows(&format!("[{title}"));
        if title != "Stopped" {
            screen.press("\r").shows("esc back").press("q");
        }
    }
    assert!(is_inert(&screen.bytes()), "{:?}", screen.bytes());
}
