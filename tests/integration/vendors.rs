//! The other agents' wiring and hook dialects. Those that can be run are also in `real_agents`.

use serde_json::{Value, json};

use crate::fixture::{HUDDLE, Handshake, Plug, Project, assert_mentions, run, tool_call};

const ALL: [&str; 8] =
    ["claude", "codex", "gemini", "opencode", "copilot", "cursor", "antigravity", "amp"];

fn hook(project: &Project, words: &[&str], payload: &Value) -> Value {
    let answer =
        project.run_hook(project.command(HUDDLE).arg("hook").args(words), payload.to_string());
    serde_json::from_str(&answer).unwrap_or_default()
}

/// As Cursor does, runs its own hook and then Claude's.
fn cursor(project: &Project, chat: &str, event: &str, mut fields: Value) -> Value {
    fields["hook_event_name"] = event.into();
    (fields["conversation_id"], fields["session_id"]) = (chat.into(), chat.into());
    (fields["cursor_version"], fields["workspace_roots"]) = ("3.5".into(), json!([project.root]));
    let answer = hook(project, &["cursor"], &fields);
    (fields["cwd"], fields["hook_event_name"]) = (json!(project.root), "SessionStart".into());
    assert_eq!(hook(project, &["claude"], &fields), Value::Null);
    answer
}

fn connect(project: &Project, agents: &[&str]) {
    run(project.command(HUDDLE).args(["connect", "--yes"]).args(agents), b"").ok();
}

#[test]
fn every_agent_connects_out_of_gits_sight_and_disconnects_byte_for_byte() {
    let project = Project::new();
    let owns = [
        (
            ".gemini/settings.json",
            "\u{feff}{\r\n\t// mine\r\n\t\"hooks\": {\"BeforeTool\": []}\r\n}",
        ),
        (".cursor/hooks.json", "{\"version\":1,\"hooks\":{\"stop\":[{\"command\":\"mine\"}]}}"),
        (".amp/settings.jsonc", "{\n  \"amp.showCosts\": true, // mine\n}\n"),
    ];
    for (path, content) in owns {
        project.write(path, content);
    }
    let before = project.tree();
    connect(&project, &ALL);
    assert_eq!(project.status(), "");
    let wired = project.tree();
    let added =
        wired.keys().filter(|path| project.path(path).is_file() && !before.contains_key(*path));
    insta::assert_snapshot!(added.map(|path| path.display().to_string()).collect::<Vec<_>>().join("\n"), @"
    .agents/mcp_config.json
    .agents/rules/huddle.md
    .amp/plugins/huddle.ts
    .claude/settings.local.json
    .codex/config.toml
    .codex/hooks.json
    .cursor/cli.json
    .cursor/mcp.json
    .cursor/rules/huddle.mdc
    .github/hooks/huddle.json
    .mcp.json
    .opencode/plugins/huddle.js
    ");
    connect(&project, &ALL);
    assert_eq!(project.tree(), wired);

    project.write(".opencode/node_modules/plugin/index.js", "installed by OpenCode");
    project.huddle(&["disconnect", "--yes"]).ok();
    assert_eq!(project.tree(), before);
}

#[test]
fn what_the_person_has_added_since_still_works_after_disconnect() {
    let project = Project::new();
    connect(&project, &["cursor", "opencode"]);
    let mut hooks: Value = serde_json::from_str(&project.read(".cursor/hooks.json")).unwrap();
    hooks["hooks"]["stop"].as_array_mut().unwrap().push(json!({"command": "mine"}));
    project.write(".cursor/hooks.json", format!("{hooks:#}"));
    project.write(".opencode/package.json", r#"{"dependencies": {"zod": "3"}}"#);
    project.huddle(&["disconnect", "--yes"]).ok();
    let left: Value = serde_json::from_str(&project.read(".cursor/hooks.json")).unwrap();
    assert_eq!(left, json!({"version": 1, "hooks": {"stop": [{"command": "mine"}]}}));
    assert_eq!(project.status(), "?? .cursor/hooks.json\n?? .opencode/package.json\n");
}

#[test]
fn claude_and_copilot_share_a_servers_file_and_never_hide_the_persons_own() {
    let project = Project::new();
    connect(&project, &["claude", "copilot"]);
    project.huddle(&["disconnect", "claude", "--yes"]).ok();
    assert_mentions(&project.read(".mcp.json"), &["huddle"]);
    project.huddle(&["disconnect", "copilot", "--yes"]).ok();
    assert!(!project.path(".mcp.json").exists());

    project.write(".github/mcp.json", r#"{"mcpServers": {"mine": {"command": "mine"}}}"#);
    connect(&project, &["claude", "copilot"]);
    assert_mentions(&project.read(".github/mcp.json"), &["mine", "huddle"]);
    assert!(!project.path(".mcp.json").exists());
}

#[test]
fn aider_is_only_attached_and_any_other_client_gets_an_entry_to_paste() {
    let project = Project::new();
    insta::assert_snapshot!(project.transcript(&project.huddle(&["connect", "aider"])), @"
    exit 1
    error: Aider cannot share a checkout: it has no hooks and no MCP client, and before it edits a file it commits whatever changes are there, other sessions' too
      no files were changed
    hint: give it a worktree of its own with `huddle attach aider`
    ");
    let path = project.stand_in("aider", "git branch --show-current");
    let attach = run(project.command(HUDDLE).env("PATH", path).args(["attach", "aider"]), b"");
    assert_eq!(attach.ok(), "huddle/aider-a\n");

    let printed = Project::without_git().huddle(&["connect", "--print"]).ok();
    let entry = &serde_json::from_str::<Value>(&printed).unwrap()["mcpServers"]["huddle"];
    assert_eq!(entry, &json!({"command": HUDDLE, "args": ["mcp"]}));
}

#[test]
fn cursors_chats_are_peers_whose_plug_calls_follow_their_hooks() {
    let project = Project::new();
    let mut claude = project.claude();
    let write =
        |path: &str| json!({"tool_name": "Write", "tool_input": {"file_path": project.path(path)}});
    let briefing = cursor(&project, "one", "sessionStart", json!({}));
    assert_mentions(briefing["additional_context"].as_str().unwrap(), &["You are cursor-1"]);
    assert_eq!(cursor(&project, "one", "preToolUse", write("a.rs")), Value::Null);
    let stop = cursor(&project, "two", "preToolUse", write("a.rs"));
    assert_eq!(
        (&stop["permission"], &stop["user_message"]),
        (&json!("deny"), &stop["agent_message"])
    );
    let shell = json!({"tool_name": "Shell", "tool_input": {"command": "rm a.rs", "cwd": ""}});
    assert_eq!(cursor(&project, "two", "preToolUse", shell)["permission"], "deny");

    // As in the editor: one Plug for all chats, started elsewhere.
    let mut command = project.command(HUDDLE);
    command.current_dir(&project.outside).args(["mcp", "--project", "repo"]);
    let mut plug = Plug::start(&mut command, "cursor-vscode", Handshake::Classic);
    for (chat, name) in [("one", "cursor-1"), ("two", "cursor-2"), ("one", "cursor-1")] {
        cursor(&project, chat, "preToolUse", json!({"tool_name": "MCP:huddle_check_in"}));
        assert_mentions(
            &plug.call("huddle_check_in", json!({})).passed(),
            &[&format!("You are {name}.")],
        );
    }
    claude.note("cursor-1", "hello");
    let failed = cursor(&project, "one", "postToolUseFailure", write("a.rs"));
    assert_mentions(failed["additional_context"].as_str().unwrap(), &["hello"]);
    let mut in_its_shell = project.command(HUDDLE);
    run(
        in_its_shell
            .env("CURSOR_CONVERSATION_ID", "two")
            .args(["note", "--to", "cursor-1", "hello"]),
        b"",
    )
    .ok();
    let extended = cursor(&project, "one", "stop", json!({"status": "completed", "loop_count": 0}));
    assert_mentions(extended["followup_message"].as_str().unwrap(), &["from cursor-2"]);
    assert_eq!(cursor(&project, "one", "postToolUse", write("a.rs")), Value::Null);
    cursor(&project, "two", "sessionEnd", json!({}));
    assert_eq!(project.names(), ["claude-1", "cursor-1"]);
}

#[test]
fn antigravity_and_amp_without_its_plugin_are_named_and_show_as_unguarded() {
    let project = Project::new();
    let start =
        |client| Plug::start(project.command(HUDDLE).arg("mcp"), client, Handshake::Classic);
    let (mut antigravity, mut amp) = (start("antigravity-client"), start("amp-mcp-client"));
    for chat in ["one", "two", "one"] {
        antigravity.meta["antigravity.google/conversation_id"] = chat.into();
        assert_mentions(&antigravity.call("huddle_check_in", json!({})).passed(), &["not guarded"]);
    }
    amp.call("huddle_claim", json!({"paths": ["a.rs"]})).passed();
    assert_eq!(project.names(), ["antigravity-1", "antigravity-2", "amp-1"]);
    assert!(project.peers().iter().all(|peer| peer["guarded"] == false));
    let mut in_amps_shell = project.command(HUDDLE);
    run(in_amps_shell.env("AMP_CURRENT_THREAD_ID", "T").args(["note", "hello"]), b"").ok();
    assert_eq!(project.json(&["notes"])["notes"][0]["from"], "amp-1");
    project.codex().try_edit("a.rs").stopped(&["amp-1"]);
}

#[test]
fn gemini_is_stopped_at_a_file_that_it_finds_by_name_and_loses_no_note_to_a_failed_tool() {
    let project = Project::new();
    let mut claude = project.claude();
    claude.edit("src/app.rs", "two\n").silent();
    let gemini = |event: &str, response: Value| {
        let payload = json!({
            "session_id": "s", "cwd": project.root, "hook_event_name": event, "tool_name": "replace",
            "tool_input": {"file_path": "app.rs", "old_string": "two"}, "tool_response": response,
        });
        hook(&project, &["gemini"], &payload)
    };
    assert_mentions(&gemini("BeforeTool", Value::Null).to_string(), &["deny", "holds src/app.rs"]);
    claude.note("gemini-1", "hello");
    assert_eq!(gemini("AfterTool", json!({"error": {"message": "no"}})), Value::Null);
    assert_mentions(&gemini("AfterTool", json!({"llmContent": "ok"})).to_string(), &["hello"]);
}

#[test]
fn a_patch_from_copilot_or_opencode_is_read() {
    let project = Project::new();
    let claude = project.claude();
    claude.edit("a.rs", "two\n").silent();
    let hunks =
        "*** Begin Patch\n*** Add File: new.txt\n+x\n*** Update File: a.rs\n*** End Patch\n";
    let copilot = json!({"sessionId": "s", "cwd": project.root, "toolName": "apply_patch", "toolArgs": hunks});
    assert_eq!(hook(&project, &["copilot", "preToolUse"], &copilot)["permissionDecision"], "ask");
    let opencode =
        json!({"directory": project.root, "tool": "apply_patch", "args": {"patchText": hunks}});
    assert_mentions(
        &hook(&project, &["opencode", "before"], &opencode).to_string(),
        &["deny", "a.rs"],
    );
}

#[test]
fn with_the_binary_gone_every_hook_command_is_silent_and_succeeds() {
    let commands = regex::Regex::new(r#""command": "([^"]+)""#).unwrap();
    for file in ["claude", "codex", "gemini", "copilot", "cursor"] {
        let wiring =
            std::fs::read_to_string(format!("{}/hooks/{file}.json", env!("CARGO_MANIFEST_DIR")));
        let (project, wiring) = (Project::without_git(), wiring.unwrap());
        assert!(commands.is_match(&wiring));
        for found in commands.captures_iter(&wiring) {
            let command = found[1].replacen("huddle", "/gone/huddle", 1);
            let ran = run(project.command("sh").args(["-c", &command]), b"{}");
            assert_eq!((ran.code, ran.stdout + &ran.stderr), (0, String::new()));
        }
    }
}

#[test]
fn what_a_command_changes_before_it_fails_is_its_sessions_work() {
    let project = Project::new();
    let (root, input) = (&project.root, json!({"command": "./generate"}));
    let claude = |event, tool| {
        json!({"session_id": "s", "cwd": root, "hook_event_name": event, "tool_name": tool,
               "tool_input": input, "tool_use_id": tool})
    };
    let gemini = |event| {
        json!({"session_id": "s", "cwd": root, "hook_event_name": event, "tool_name": "run_shell_command",
               "tool_input": input, "tool_response": {"error": {"message": "exit 1"}}})
    };
    let cursor = |event| {
        json!({"conversation_id": "s", "workspace_roots": [root], "hook_event_name": event,
               "tool_name": "Shell", "tool_input": input})
    };
    let copilot =
        |tool| json!({"sessionId": "s", "cwd": root, "toolName": tool, "toolArgs": input});
    let cases = [
        ("claude", ["", ""], [claude("PreToolUse", "Bash"), claude("PostToolUseFailure", "Bash")]),
        (
            "claude",
            ["", ""],
            ["PreToolUse", "PostToolUseFailure"].map(|it| claude(it, "PowerShell")),
        ),
        ("codex", ["", ""], [claude("PreToolUse", "Bash"), claude("PostToolUse", "Bash")]),
        ("gemini", ["", ""], ["BeforeTool", "AfterTool"].map(gemini)),
        ("cursor", ["", ""], ["preToolUse", "postToolUseFailure"].map(cursor)),
        ("copilot", ["preToolUse", "postToolUseFailure"], ["bash"; 2].map(copilot)),
        ("copilot", ["preToolUse", "postToolUseFailure"], ["powershell"; 2].map(copilot)),
    ];
    for (number, (agent, events, [before, after])) in cases.into_iter().enumerate() {
        let file = format!("made-{number}.txt");
        hook(&project, &[agent, events[0]], &before);
        project.write(&file, "half done\n");
        hook(&project, &[agent, events[1]], &after);
        assert!(project.claims_of(&format!("{agent}-1")).contains(&file), "{after}");
    }
}

#[test]
fn git_in_powershell_is_judged_and_its_mention_is_not() {
    let project = Project::new();
    let (a, b) = (project.codex(), project.claude());
    a.edit("a.rs", "two\n").silent();
    let powershell = |text| b.hook("PreToolUse", tool_call("PowerShell", json!({"command": text})));
    powershell("Get-Date; if ($?) { git reset --hard 2>$null }").stopped(&["codex-1", "a.rs"]);
    powershell("Write-Host 'never; git reset --hard'").passed();
}

#[test]
fn a_skills_command_is_judged_and_is_over_by_the_next_prompt_or_batch() {
    let project = Project::new();
    let (a, b) = (project.codex(), project.claude());
    a.edit("a.rs", "two\n").silent();
    let inline = |text| b.hook("PreSkillShellCommand", tool_call("Bash", json!({"command": text})));
    assert_eq!(inline("git reset --hard").stop.as_deref(), Some("deny"));
    for (file, next) in [("one.txt", "UserPromptSubmit"), ("two.txt", "PostToolBatch")] {
        inline("./generate").passed();
        project.write(file, "generated\n");
        b.hook(next, json!({}));
        assert!(project.claims_of("claude-1").contains(&file.to_owned()), "{next}");
    }
    assert!(!project.huddle(&["changes"]).ok().contains("unsure"));
}
