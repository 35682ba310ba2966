//! `huddle ›` on a real terminal, with stand-ins for the agents.

use crate::fixture::{
    Crew, HUDDLE, Project, Screen, assert_mentions, eventually, processes_in, run,
};

const SHIFT_TAB: &str = "\x1b[Z";
const CTRL_C: &str = "\x03";
const CTRL_D: &str = "\x04";
const TOKEN: &str = concat!("ghp_", "Zq8kLm3NpR7tVw2XyB5cDf9GhJ4sKe6AuT1o");
/// Each goal is one task, which appends the goal's last word to `b.rs` once `go` is there.
const BY_GOAL: &str = r#"
word=$(printf '%s\n' "$prompt" | sed -n '/^<goal>$/{n;s/.* //;p;}')
plan() { add "write $word" b.rs; }
build() { await go; echo "$word" >>b.rs; }
"#;

fn open(crew: &Crew<'_>) -> Screen {
    crew.run(&["connect", "claude", "codex", "--yes"]).ok();
    let mut screen = Screen::open(&crew.command(&[]));
    screen.resize(200, 120).awaits_input("huddle ›");
    screen
}

fn trace() -> String {
    let frames: Vec<_> = (1..200).map(|n| format!("    at step{n} (a.rs:{n})")).collect();
    format!("Error: bad token {TOKEN}\n{}\n", frames.join("\n"))
}

#[test]
fn only_a_person_at_a_terminal_gets_the_prompt() {
    let project = &Project::new();
    let agents_shell = || {
        let mut command = project.command(HUDDLE);
        command.env("CODEX_SESSION_ID", "t");
        command
    };
    let (mut json, mut dumb) = (project.command(HUDDLE), project.command(HUDDLE));
    json.arg("--json");
    dumb.env("TERM", "dumb");
    for command in [json, dumb, agents_shell()] {
        let mut screen = Screen::open(&command);
        assert_eq!(screen.shows("onnected").exit_code(), 0);
        assert!(!screen.text().contains('›'));
    }
}

#[test]
fn a_first_visit_offers_git_init_and_walks_through_setup() {
    let project = &Project::without_git();
    let crew = Crew::new(project, "");
    let mut screen = Screen::open(&crew.command(&[]));
    screen.resize(100, 120).shows("Run `git init`").press("y\r");
    screen.shows("Which do you want?").press("claude\r").shows("wake an idle").press("\r");
    screen.shows("Make these changes?");
    screen.press("y\r").shows("Connected  claude").enter("exit");
    assert_eq!(screen.exit_code(), 0);
    assert_eq!(project.git(&["log", "--format=%s"]), "Start\n");

    let mut again = Screen::open(&crew.command(&[]));
    again.awaits_input("huddle ›").press(CTRL_D);
    assert_eq!((again.exit_code(), again.text().contains("Which do you want?")), (0, false));
}

#[test]
fn setup_can_be_skipped_and_then_nothing_is_left_behind() {
    let project = &Project::new();
    let mut screen = Screen::open(&Crew::new(project, "").command(&[]));
    screen.shows("Which do you want?").press(CTRL_C).enter("exit");
    assert_eq!(screen.exit_code(), 0);
    assert!(!project.path(".git/huddle").exists());
}

#[test]
fn commands_need_no_prefix_and_slips_spend_nothing() {
    let project = &Project::new();
    let crew = Crew::new(project, "");
    project.write("sub dir/c.rs", "");
    let mut screen = open(&crew);
    let _claude = project.claude();
    screen
        .enter("claim a.rs")
        .shows("a.rs")
        .enter("@claude-1 don't touch #12")
        .shows("queued for claude-1");
    assert_mentions(&project.huddle(&["notes"]).ok(), &["don't touch #12"]);
    screen.enter("!echo $((6 * 7)); exit 3").shows("42\n").shows("exited with 3");
    screen.enter("approvals AUTO").shows("Approvals for new goals: auto");
    screen.enter("relay https://relay.example/?token=t").shows("Saved the relay");
    assert_mentions(
        &project.read("../home/huddle/config.toml"),
        &["verify =", "relay = \"https://relay.example/?token=t\""],
    );
    screen.enter("stauts").shows("'status'").enter("banana").shows("`banana` is not a command");
    screen.enter("comit claude-1 -m done").awaits_input("[y/N]").press("\r");
    screen.enter("!echo started; sleep 600").shows("\nstarted").press(CTRL_C);
    screen
        .awaits_input("huddle ›")
        .press("cd su\t")
        .shows(r"cd sub\ dir/")
        .press("\r")
        .shows("sub dir\n");
    screen
        .awaits_input("huddle ›")
        .press("lesso\t--a\t")
        .shows("lessons --all")
        .press("\r")
        .shows("No lessons");
    screen.enter(&format!("!true {TOKEN}")).enter("clear");
    eventually("the screen is clear", || !screen.text().contains("No lessons"));
    assert_eq!(screen.enter("exit").exit_code(), 0);
    assert_eq!(crew.launches(""), [""; 0]);

    let mut again = Screen::open(&crew.command(&[]));
    again.awaits_input("huddle ›").press("\x1b[A\x1b[A\x1b[A").shows("!true [");
    assert!(!again.text().contains(TOKEN));
}

#[test]
fn a_long_paste_and_a_dragged_file_go_on_the_screen_and_with_the_next_goal() {
    let project = &Project::new();
    let crew = Crew::new(project, "");
    project.write("../it's a.log", "FAILED: test_tax\n");
    let dragged = format!("'{}/it'\\''s a.log' ", project.outside.display());
    let mut screen = open(&crew);
    screen
        .paste(&trace())
        .shows("(200 lines), with 1 secret redacted")
        .paste(&dragged)
        .shows("ctx-2");
    screen
        .enter("Fix what this shows")
        .shows("will work on it, likely for about $")
        .shows("met its goal");
    assert_mentions(
        &screen.text(),
        &["task-1 \"count on\": landed as", "try it on main: `! grep", "Cost: "],
    );
    assert_mentions(
        &crew.launches("Plan the work")[0],
        &["<goal>\nFix what this shows\n</goal>", "ctx-1", "it's a.log"],
    );
    assert!(
        !screen.bytes().contains(TOKEN)
            && !project.huddle(&["ctx", "show", "1"]).ok().contains(TOKEN)
    );
}

#[test]
fn a_paste_that_the_terminal_does_not_mark_is_still_one_item() {
    let project = &Project::new();
    let crew = Crew::new(project, "");
    let mut screen = open(&crew);
    screen.press(&trace().replace('\n', "\r")).shows("(200 lines)");
    screen.enter("Error in the tax code\r  at line 3").awaits_input("[y/N]").press("\r");
    assert_eq!(screen.enter("exit").exit_code(), 0);
    assert_eq!(crew.launches(""), [""; 0]);
    assert!(!project.read("../home/huddle/prompt/history").contains("step"));
}

#[test]
fn typing_goes_on_during_a_run_which_can_be_stopped_and_resumed() {
    let project = &Project::new();
    let crew = Crew::new(project, BY_GOAL);
    let mut screen = open(&crew);
    screen.enter("Write the word first").shows("is building task-1");
    screen.enter("where are we with this?").shows("Nearly there.").shows("answered. Cost: ");
    assert_mentions(
        &crew.launches("<question>")[0],
        &["run-1 \"Write the word first\"", "task-1", "change nothing"],
    );
    screen.enter("and why is that?").shows("-3 answered");
    assert_mentions(
        &crew.launches("<question>")[1],
        &["Q: where are we with this?", "A: Nearly there."],
    );
    screen
        .enter("Write the word second")
        .shows("Queued, as number 1")
        .enter("board")
        .shows("taken by");
    screen.enter("exit").awaits_input("Stop it, drop 1 queued goal and leave? [y/N]").press("n\r");

    screen
        .awaits_input("huddle ›")
        .press(CTRL_C)
        .shows("interrupted")
        .shows("1 queued goal will wait");
    project.write("../go", "");
    screen
        .enter("resume")
        .press("half typed")
        .shows("run-1 met its goal")
        .shows("run-4 met its goal");
    screen.awaits_input("huddle › half typed");
    assert_eq!(project.git(&["show", "main:b.rs"]), "one\nfirst\nsecond\n");
}

#[test]
fn the_next_goal_runs_after_ctrl_c_and_leaving_stops_the_agents() {
    let project = &Project::new();
    let crew = Crew::new(project, BY_GOAL);
    let mut screen = open(&crew);
    screen.enter("Write the word first").shows("is building task-1").press(CTRL_C);
    screen.shows("interrupted").enter("Write the word second").shows("is building task-2");
    screen
        .awaits_input("huddle ›")
        .press(CTRL_D)
        .awaits_input("Stop it and leave? [y/N]")
        .press("y\r");
    assert_eq!(screen.exit_code(), 0);
    assert_mentions(&screen.text(), &["run-2 has not met its goal"]);
    assert_eq!(processes_in(&project.outside), []);
}

#[test]
fn shift_tab_changes_the_mode_and_approvals_are_asked_in_place() {
    let project = &Project::new();
    let crew = Crew::new(project, "");
    let mut screen = open(&crew);
    screen
        .shows("auto mode")
        .press("Count on")
        .press(SHIFT_TAB)
        .shows("plan mode")
        .press(" to two\r");
    screen.shows("has planned 1 task").press(SHIFT_TAB).shows("manual mode");
    assert_eq!(crew.agents("Your task"), [""; 0]);

    screen.enter("resume").shows("Build this plan? Type y or n").enter("y");
    screen.shows("the work changes a.rs").shows("if the tests pass? Type y or n");
    screen.enter("d").shows("+two").enter("n").shows("you said no");
    assert_eq!(project.read("a.rs"), "one\n");
    screen.press(SHIFT_TAB).shows("auto mode").enter("resume").shows("run-1 met its goal");
    assert_eq!(project.read("a.rs"), "two\n");
}

#[test]
fn a_session_that_needs_the_person_is_announced_above_the_line() {
    let project = &Project::new();
    let mut screen = open(&Crew::new(project, ""));
    let claude = project.claude();
    screen.press("half typed");
    claude.huddle(&["note", "--to", "you", "which port?\x1b[2J"]).ok();
    screen
        .shows("Needs you claude-1 has written to you")
        .shows("which port?")
        .awaits_input("huddle › half typed");
}

#[test]
fn an_agent_that_cannot_answer_gives_way_and_none_is_asked_for_a_review() {
    let project = &Project::new();
    let habits = "answer() { once asked && fail 'Not logged in' 401; touch \"$outside/go\"; await reviewed; words=Soon.; }
                  build() { await go; echo two >a.rs; }
                  qa() { touch \"$outside/reviewed\"; words='PASS 1: it counts'; }";
    let mut screen = open(&Crew::new(project, habits));
    screen.enter("Count on to two").shows("is building task-1").enter("how is it going?");
    screen.shows("is signed out").shows("Soon.").shows("run-1 met its goal");
}

#[test]
fn a_manual_run_takes_no_yes_that_was_typed_ahead_and_still_asks_in_a_later_visit() {
    let project = &Project::new();
    let crew = Crew::new(project, "plan() { await go; add 'count on' a.rs; }");
    let mut screen = open(&crew);
    screen.press(SHIFT_TAB).press(SHIFT_TAB).enter("Count on to two").shows("is planning");
    let until_planned = format!(
        "!echo started; touch ../go; until {HUDDLE} board | grep -q task-1; do :; done; sleep 1"
    );
    screen.enter(&until_planned).shows("\nstarted").press("y\r").shows("typed ahead");
    assert_eq!(screen.enter("n").shows("has planned").enter("exit").exit_code(), 0);

    open(&crew)
        .shows("a run is not finished")
        .enter("resume")
        .shows("Build this plan? Type y or n");
    assert_eq!(crew.agents("Your task"), [""; 0]);
}

#[test]
fn keys_that_are_meant_for_a_command_neither_suspend_the_run_nor_cost_an_attempt() {
    let project = &Project::new();
    let crew = Crew::new(project, "");
    let mut screen = open(&crew);
    let slow_once =
        format!("#!/bin/sh\nmkdir {}/hooked || exit 0\nsleep 600", project.outside.display());
    project.write(".git/hooks/pre-commit", slow_once);
    project.set_mode(".git/hooks/pre-commit", 0o755);
    screen.enter("Count on to two");
    eventually("the hook runs", || project.path("../hooked").exists());
    screen.enter("!echo started; read it; echo \"got $it\"; sleep 600").shows("\nstarted");
    screen.press("\x1a").press("it\r").shows("got it").press(CTRL_C);
    screen
        .shows("`git commit` was interrupted")
        .shows("did not land")
        .enter("resume")
        .shows("run-1 met its goal");
    assert_eq!(crew.agents("Your task").len(), 1);
}

#[test]
fn sigterm_ends_the_prompt_even_at_a_question() {
    let project = &Project::new();
    let mut screen = open(&Crew::new(project, BY_GOAL));
    screen.enter("Write the word first").shows("is building").enter("exit").awaits_input("[y/N]");
    run(project.command("kill").arg(screen.process.process_id().unwrap().to_string()), b"").ok();
    assert_eq!(screen.exit_code(), 0);
    assert_eq!(processes_in(&project.outside), []);
}
