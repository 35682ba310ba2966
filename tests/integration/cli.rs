//! The commands, as a person reads them.

use serde_json::json;

use crate::fixture::{HUDDLE, Project, assert_mentions, mask_ages, run};

#[test]
fn the_demo_needs_no_agent_and_no_repository() {
    let project = Project::without_git();
    // As if run from an agent's shell.
    let demo = run(
        project.command(HUDDLE).arg("demo").env("CLAUDE_PID", "1").env("CODEX_SESSION_ID", "outer"),
        b"",
    );
    insta::assert_snapshot!("demo", mask_ages(&demo.ok()));
    assert_eq!(project.tree().len(), 0);
}

#[test]
fn peers_reads_at_a_glance() {
    let project = Project::new();
    insta::assert_snapshot!(project.transcript(&project.huddle(&["peers"])), @"
    exit 0
    No sessions are here
    hint: run `huddle connect` if you have not, then open an agent; some show up only at their first prompt
    ");

    let (mut a, b) =
        (project.claude(), project.unstarted("codex", &project.worktree("../feature")).started());
    a.call("huddle_check_in", json!({"task": "round VAT per line", "progress": "40%"}));
    a.claim(&["src", "port:3000"]);
    a.note("you", "which rounding mode?");
    b.end_turn();
    project.huddle(&["claim", "docs/**"]).ok();
    insta::assert_snapshot!(project.transcript(&project.huddle(&["peers"])), @r"
    exit 0
    Needs you  claude-1 has written to you (Ns): which rounding mode?

    claude-1  working   round VAT per line  (40%)
              holds port:3000, src
    codex-1   idle Ns   > Do the work
              in worktree feature
    you       holds docs/**

    Worktrees:
    feature  nothing to land on main  (on feature; codex-1)
    hint: 1 unread note for you: read with `huddle notes`
    ");
    insta::assert_snapshot!(project.transcript(&project.huddle(&["peers", "--json"])), @r#"
    exit 0
    {
      "peers": [
        {
          "name": "claude-1",
          "agent": "claude",
          "state": "working",
          "needs_you": {
            "session": "claude-1",
            "reason": "note",
            "since": N,
            "detail": "which rounding mode?"
          },
          "last_message": null,
          "task": "round VAT per line",
          "progress": "40%",
          "checkout": "[TMP]/repo",
          "guarded": true,
          "claims": [
            "port:3000",
            "src"
          ],
          "lines": {}
        },
        {
          "name": "codex-1",
          "agent": "codex",
          "state": "idle",
          "needs_you": null,
          "last_message": null,
          "task": "Do the work",
          "progress": null,
          "checkout": "[TMP]/feature",
          "guarded": true,
          "claims": [],
          "lines": {}
        },
        {
          "name": "you",
          "agent": "person",
          "state": "working",
          "needs_you": null,
          "last_message": null,
          "task": null,
          "progress": null,
          "checkout": "[TMP]/repo",
          "guarded": false,
          "claims": [
            "docs/**"
          ],
          "lines": {}
        }
      ],
      "branches": [
        {
          "name": "feature",
          "agent": "person",
          "attached": false,
          "branch": "feature",
          "target": "main",
          "path": "[TMP]/feature",
          "port": N,
          "ahead": 0,
          "dirty": [],
          "sessions": [
            "codex-1"
          ],
          "rejection": null,
          "trouble": null
        }
      ],
      "hook_failures": []
    }
    "#);
    insta::assert_snapshot!(project.transcript(&project.huddle(&["notes"])), @"
    exit 0
    note-1  claude-1 to you  Ns ago; delivered to you
    > which rounding mode?
    ");
}

#[test]
fn a_refused_claim_names_the_holder_and_the_next_step() {
    let project = Project::new();
    let mut a = project.codex();
    a.call("huddle_check_in", json!({"task": "round VAT per line"}));
    a.edit("src/app.rs", "two\n");
    insta::assert_snapshot!(project.transcript(&project.huddle(&["claim", "src/**"])), @r#"
    exit 1
    error: cannot claim `src/**`
      codex-1 holds src/app.rs overlapping src/** (held for Ns, working now, on "round VAT per line")
      nothing was claimed
    hint: claim something narrower, or ask for it with `huddle note --to codex-1 "<message>"`
    "#);
    let as_json: serde_json::Value =
        serde_json::from_str(&project.huddle(&["claim", "src", "--json"]).stdout).unwrap();
    assert_eq!(as_json["error"]["message"], "cannot claim `src`");
    let misuse = project.huddle(&["--json", "claim"]);
    let as_json: serde_json::Value = serde_json::from_str(&misuse.stdout).unwrap();
    assert_mentions(as_json["error"]["message"].as_str().unwrap(), &["were not provided: <"]);
    assert_eq!(misuse.code, 2);
}

#[test]
fn the_persons_claim_stops_agents_and_cannot_be_taken_over() {
    let project = Project::new();
    let mut a = project.codex();
    project.huddle(&["claim", "src", "--reason", "refactoring"]).ok();
    a.try_edit("src/app.rs").stopped(&["the user holds src", "refactoring"]);
    a.call("huddle_claim", json!({"paths": ["src"], "take_over": true})).stopped(&["the user"]);
    assert_mentions(
        &project.huddle(&["release", "src/app.rs"]).refused(),
        &["part of the claim on `src`"],
    );
    assert_eq!(project.huddle(&["release"]).ok(), "Released src\n");
}

#[test]
fn only_the_person_releases_anothers_claims() {
    let project = Project::new();
    let (mut a, b) = (project.claude(), project.codex());
    a.claim(&["a.rs", "b.rs"]).passed();
    assert_mentions(&b.huddle(&["release", "a.rs"]).refused(), &["claude-1"]);
    assert_mentions(&b.huddle(&["release", "--session", "claude-1"]).refused(), &["only the user"]);

    assert_eq!(project.huddle(&["release", "a.rs"]).ok(), "Released a.rs from claude-1\n");
    assert_eq!(
        project.huddle(&["release", "--session", "claude-1"]).ok(),
        "Released b.rs from claude-1\n"
    );
    assert_mentions(&a.news(), &["released your claim on a.rs", "b.rs"]);
}

#[test]
fn bad_input_gets_its_cause_and_a_next_step() {
    let nowhere = Project::without_git();
    for args in [&["peers"][..], &["connect", "claude", "--yes"], &["add", "-"]] {
        assert_mentions(&nowhere.huddle(args).refused(), &["not in a git repository", "git init"]);
    }
    assert_eq!(nowhere.tree().len(), 0);

    let project = Project::new();
    insta::assert_snapshot!(project.transcript(&project.huddle(&["claim", "a.rs", "../elsewhere"])), @"
    exit 1
    error: `../elsewhere` is outside this repository's files
    hint: name a path under `[TMP]/repo`
    ");
    insta::assert_snapshot!(project.transcript(&project.huddle(&["connect", "emacs"])), @"
    exit 2
    error: Huddle has no agent called `emacs`
    hint: choose from claude, codex, gemini, opencode, copilot, cursor, antigravity, amp, aider; `huddle connect --print` is for any other MCP client
    ");
    assert_eq!(project.peers().len(), 0);
}

#[test]
fn the_readmes_transcript_is_the_demos() {
    let readme = include_str!("../../README.md");
    let transcript = readme.split("```text\n").nth(1).unwrap().split("```").next().unwrap();
    let words = |text: &str| {
        crate::fixture::mask_ages(&text.split_whitespace().collect::<Vec<_>>().join(" "))
    };
    let demo = Project::without_git().huddle(&["demo"]).ok();
    crate::fixture::assert_mentions(&words(&demo), &[&words(transcript)]);
}

#[test]
fn completions_and_man_pages_cover_the_commands() {
    let project = Project::without_git();
    project.write("huddle.bash", project.huddle(&["completions", "bash"]).ok());
    let complete = "source huddle.bash; COMP_WORDS=(huddle la); COMP_CWORD=1; _huddle huddle la huddle; echo $COMPREPLY";
    assert_eq!(
        crate::fixture::run(project.command("bash").args(["-c", complete]), b"").ok(),
        "land\n"
    );
    assert!(project.huddle(&["man"]).ok().contains(".TH huddle 1"));
    project.huddle(&["man", "--out", "man"]).ok();
    assert!(project.read("man/huddle-land.1").contains("verify"));
}

#[test]
fn the_help_has_the_everyday_commands_first() {
    let project = Project::without_git();
    let help = project.huddle(&["--help"]).ok();
    assert_mentions(
        &help,
        &["[COMMAND]\n\nEvery day:\n  status ", "\n\nSet up:\n  demo ", "--json"],
    );
    assert_eq!([project.huddle(&["help"]).ok(), project.huddle(&["-h"]).ok()], [help.as_str(); 2]);
    assert_mentions(&project.huddle(&["help", "ctx"]).ok(), &["Commands:\n  show"]);
}

#[test]
fn a_word_from_git_points_to_the_right_command() {
    let project = Project::without_git();
    for (typed, meant) in [
        ("diff --stat", "huddle changes --diff"),
        ("log", "huddle story"),
        ("help init", "huddle setup"),
        ("stash pop", "huddle commit"),
        ("ls", "huddle peers"),
        ("merge main", "huddle land"),
        ("revert", "huddle undo"),
    ] {
        let words: Vec<&str> = typed.split(' ').collect();
        let [plain, json] = [&[][..], &["--json"]].map(|it| project.huddle(&[it, &words].concat()));
        assert_eq!((plain.code, json.code, plain.stdout.as_str()), (2, 2, ""));
        assert_mentions(&plain.stderr, &[meant]);
        let json: serde_json::Value = serde_json::from_str(&json.stdout).unwrap();
        assert_mentions(json["error"]["hint"].as_str().unwrap(), &[meant]);
    }
    assert!(!project.huddle(&["ctx", "ls"]).stderr.contains("huddle peers"));
    assert_mentions(&project.huddle(&["comit"]).stderr, &["'commit'"]);
}
