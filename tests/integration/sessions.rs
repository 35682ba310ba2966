//! Who is who, and who is still here.

use serde_json::json;

use crate::fixture::{HUDDLE, Handshake, Plug, Project, Reply, assert_mentions, run, tool_call};

#[test]
fn hooks_plug_and_shell_agree_on_each_of_four_sessions() {
    let project = Project::new();
    let mut sessions = [project.claude(), project.claude(), project.codex(), project.codex()];
    let names = ["claude-1", "claude-2", "codex-1", "codex-2"];
    for (session, name) in sessions.iter_mut().zip(names) {
        let files = ["hook", "plug", "shell"].map(|way| format!("{name}.{way}"));
        session.edit(&files[0], "x").silent();
        session.claim(&[&files[1]]).passed();
        session.huddle(&["claim", &files[2]]).ok();
        assert_eq!(project.claims_of(name), files);
    }
    assert_eq!(project.names(), names);
}

#[test]
fn claude_stays_one_peer_through_clear_compaction_and_a_plug_restart() {
    let project = Project::new();
    let (mut a, mut b) = (project.claude(), project.codex());
    a.claim(&["a.rs"]).passed();

    a.hook("SessionEnd", json!({"reason": "clear"}));
    a.id = "after-clear".to_owned();
    assert_mentions(
        &a.hook("SessionStart", json!({"source": "clear"})).text,
        &["You are claude-1", "You hold a.rs"],
    );
    a.prompt("Next");
    assert_mentions(
        &a.hook("SessionStart", json!({"source": "compact"})).text,
        &["You are claude-1", "codex-1"],
    );
    assert_eq!(project.peer("claude-1")["state"], "working");
    a.restart_plug();

    b.note("claude-1", "still there?");
    assert_mentions(
        &a.call("huddle_check_in", json!({})).text,
        &["You are claude-1", "You hold a.rs", "still there?"],
    );
    let _second_terminal = project.claude();
    assert_eq!(project.names(), ["claude-1", "codex-1", "claude-2"]);
}

#[test]
fn a_killed_sessions_file_is_free_and_its_work_is_pointed_out_once() {
    let project = Project::new();
    let (mut a, b) = (project.claude(), project.codex());
    a.edit("a.rs", "two\n").silent();
    a.plug.kill();

    assert_mentions(&b.try_edit("a.rs").passed(), &["a.rs", "uncommitted work by claude-1"]);
    b.edit("a.rs", "three\n").silent();
    assert_eq!(project.names(), ["codex-1"]);
}

#[test]
fn an_ended_sessions_committed_work_is_not_pointed_out() {
    let project = Project::new();
    let (a, b) = (project.codex(), project.claude());
    a.edit("a.rs", "two\n").silent();
    a.exit();
    project.git(&["commit", "-am", "Work"]);
    b.try_edit("a.rs").silent();
}

#[test]
fn a_reused_pid_does_not_revive_a_session() {
    let project = Project::new();
    let mut a = project.claude();
    a.claim(&["a.rs"]).passed();
    project
        .database()
        .execute("UPDATE sessions SET host_started = host_started - 100", [])
        .unwrap();

    a.id = "a-new-conversation".to_owned();
    a.edit("a.rs", "two\n").silent();
    assert_eq!(project.names(), ["claude-2"]);
}

#[test]
fn a_session_that_cannot_be_seen_counts_as_alive() {
    let project = Project::new();
    let mut a = project.claude();
    a.plug.kill();
    project
        .database()
        .execute("UPDATE sessions SET host_namespace = host_namespace + 1", [])
        .unwrap();
    assert_eq!(project.names(), ["claude-1"]);
}

#[test]
fn codex_ends_with_the_process_that_ran_its_hooks() {
    let project = Project::new();
    let a = project.unstarted("codex", &project.root);
    // `find` plays a Codex that is gone as soon as its hook has run.
    let mut host = project.command("find");
    host.args([
        ".",
        "-maxdepth",
        "0",
        "-exec",
        "sh",
        "-c",
        "\"$0\" hook codex; exit 0",
        HUDDLE,
        ";",
    ]);
    assert_mentions(
        &project.run_hook(&mut host, a.payload("SessionStart", json!({}))),
        &["You are codex-1"],
    );
    assert_eq!(project.names(), [""; 0]);
}

#[test]
fn a_resumed_conversation_gets_its_name_and_its_notes_back() {
    let project = Project::new();
    for agent in ["claude", "codex"] {
        let (first, name) =
            (project.unstarted(agent, &project.root).started(), format!("{agent}-1"));
        project.huddle(&["note", "--to", &name, "read me later"]).ok();
        first.exit();
        first.hook("Interrupt", json!({}));
        assert!(!project.names().contains(&name));

        let mut resumed = project.unstarted(agent, &project.root);
        resumed.id.clone_from(&first.id);
        let briefing = resumed.hook("SessionStart", json!({"source": "resume"})).text;
        assert_mentions(&briefing, &[&format!("You are {name}"), "read me later"]);
    }
}

#[test]
fn an_agent_launched_from_anothers_shell_is_its_own_peer_and_may_edit_its_files() {
    for (outer, inner) in [("claude", "codex"), ("codex", "claude"), ("codex", "codex")] {
        let project = Project::new();
        let a = project.unstarted(outer, &project.root).started();
        a.edit("a.rs", "two\n").silent();
        let mut b = project.unstarted(inner, &project.root);
        b.inherited = a.variables();
        let b = b.started();

        b.edit("a.rs", "three\n").silent();
        b.huddle(&["claim", "b.rs"]).ok();
        assert_eq!(project.peers()[1]["claims"], json!(["a.rs", "b.rs"]), "{inner} inside {outer}");
        a.try_edit("b.rs").stopped(&[inner]);
        b.exit();
        assert_eq!(project.peers()[0]["claims"], json!(["a.rs"]));
    }
}

#[test]
fn claude_launched_from_claudes_shell_is_known_by_its_ancestry() {
    let project = Project::new();
    let fake = project.unstarted("claude", &project.root);
    let edit = |conversation: &str| {
        fake.payload("PreToolUse", fake.edit_call("a.rs")).replace(&fake.id, conversation)
    };
    project.write("../outer.json", edit("outer"));
    project.write("../inner.json", edit("inner"));
    project.write(
        "../claude.sh",
        format!("CLAUDE_PID=$$ {HUDDLE} hook claude < $1\nsh -c \"$2; true\"\ntrue\n"),
    );
    let inner = format!("sh ../claude.sh ../inner.json '{HUDDLE} peers >&2'");

    let nested = run(project.command("sh").args(["../claude.sh", "../outer.json", &inner]), b"");
    assert_mentions(&nested.stderr, &["claude-1", "claude-2"]);
    Reply::from_hook(&nested.ok()).silent();
}

#[test]
fn a_subagent_acts_as_its_session_but_leaves_it_its_notes() {
    let project = Project::new();
    for (agent, name) in [("claude", "claude-1"), ("codex", "codex-1")] {
        let mut a = project.unstarted(agent, &project.root).started();
        project.huddle(&["note", "--to", name, "for the main thread"]).ok();

        a.subagent = Some("helper");
        a.edit(name, "x").silent();
        let call = tool_call("mcp__huddle__huddle_check_in", json!({}));
        a.plug.meta["claudecode/toolUseId"] = call["tool_use_id"].clone();
        a.plug.meta["threadId"] = "helper".into();
        a.hook("PreToolUse", call).silent();
        let heard = a.call("huddle_check_in", json!({})).passed();
        assert!(
            heard.contains(&format!("You hold {name}")) && !heard.contains("main thread"),
            "{heard}"
        );

        a.subagent = None;
        assert_mentions(&a.news(), &["for the main thread"]);
    }
}

#[test]
fn a_subagent_that_outlasts_the_turn_keeps_its_session_working() {
    let project = Project::new();
    let mut a = project.codex();
    a.end_turn();
    a.subagent = Some("helper");
    a.edit("a.rs", "two\n").silent();
    a.subagent = Some("another");
    a.hook("SubagentStop", json!({}));
    assert_eq!(project.peer("codex-1")["state"], "working");
    a.subagent = Some("helper");
    a.hook("SubagentStop", json!({}));
    assert_eq!(project.peer("codex-1")["state"], "idle");
}

#[test]
fn a_session_whose_hooks_never_fire_shows_as_unguarded_with_the_fix() {
    let project = Project::new();
    let mut a = project.unstarted("codex", &project.root);
    assert_mentions(&a.call("huddle_check_in", json!({})).passed(), &["not guarded"]);
    assert_eq!(project.peer("codex-1")["guarded"], false);
    assert_mentions(&project.huddle(&["peers"]).ok(), &["unguarded", "Hooks need review"]);

    a.prompt("Now reviewed");
    assert_eq!(project.peer("codex-1")["guarded"], true);
}

#[test]
fn any_other_client_lives_as_long_as_its_plug() {
    let project = Project::new();
    let mut other =
        Plug::start(project.command(HUDDLE).arg("mcp"), "Zed Editor", Handshake::Classic);
    other.call("huddle_claim", json!({"paths": ["a.rs"]})).passed();
    let b = project.codex();
    b.try_edit("a.rs").stopped(&["zed-editor-1"]);

    other.kill();
    b.try_edit("a.rs").silent();
}

#[test]
fn a_prompt_stands_in_for_a_task_for_the_person_only() {
    let project = Project::new();
    let (mut a, mut b) = (project.claude(), project.codex());
    a.prompt("\nfix the private thing\nand more");
    a.edit("a.rs", "two\n").silent();
    assert_eq!(project.peer("claude-1")["task"], "fix the private thing");

    let told = [
        b.call("huddle_check_in", json!({})).text,
        b.try_edit("a.rs").text,
        b.huddle(&["peers", "--json"]).ok(),
    ];
    assert!(
        told.iter().all(|text| text.contains("claude-1") && !text.contains("private")),
        "{told:#?}"
    );
    a.call("huddle_check_in", json!({"task": "round VAT", "progress": 40}));
    assert_eq!(project.peer("claude-1")["task"], "round VAT");
}

#[test]
fn the_briefing_says_who_is_here_and_what_to_call() {
    let project = Project::new();
    let mut a = project.codex();
    a.call("huddle_check_in", json!({"task": "round VAT"}));
    a.edit("a.rs", "two\n");
    a.call("huddle_amend_contract", json!({"new": "vat(net) -> Cents", "why": "one name"}));
    project.huddle(&["add", "b.rs"]).ok();
    let mut newcomer = project.unstarted("claude", &project.root);
    newcomer.inherited.push(("PATH", project.stand_in("huddle", "")));
    insta::assert_snapshot!(newcomer.hook("SessionStart", json!({})).text, @r#"
    [Huddle] You are claude-1. Other agent sessions may be working in this repository at the same time.
    - Start each task with huddle_check_in(task). End it with huddle_done, which frees your files.
    - If an edit is stopped, don't go round it through the shell: ask with huddle_note, then huddle_wait or do other work.
    - Put names and interfaces that others rely on in the contract, with huddle_amend_contract.
    - Record a decision that others should know, with its paths, in huddle_memory.
    - You can edit the same files as others, with no claim or wait: only the lines that each has changed are protected. huddle_claim locks a whole file, so use it only for a rewrite.
    - Commit with the shell command `huddle commit -m MESSAGE`, which takes only your lines. `huddle test` tests them without others' unfinished work.
    Contract: v1 (HUDDLE_CONTRACT.md). Follow it; read it with huddle_context_read id "contract".
    Screen: ctx-1 "b.rs" (1 line). Read with huddle_context_read.
    Peers:
    - codex-1: working, on "round VAT", holds a.rs
    "#);
}

#[test]
fn the_briefing_says_where_huddle_is_if_a_shell_would_not_find_it() {
    let project = Project::new();
    let mut session = project.unstarted("codex", &project.root);
    let git = which::which("git").unwrap();
    session.inherited.push(("PATH", git.parent().unwrap().display().to_string()));
    let briefing = session.hook("SessionStart", json!({})).text;
    assert_mentions(&briefing, &[&format!("Run it as {}", crate::fixture::HUDDLE)]);
}
