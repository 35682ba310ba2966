//! The hook commands as each agent runs them, on each system, and those of the last release.

use std::process::Command;

use serde_json::{Value, json};

use crate::fixture::{DEBUG_VARIABLE, HUDDLE, Project, Reply, assert_mentions, run};

const SYSTEM_VARIABLE: &str = "HUDDLE_SYSTEM";

/// One of `doctor`'s checks of an agent, as `status: detail; fix`.
fn check(huddle: &mut Command, agent: &str, name: &str) -> String {
    let report: Value =
        serde_json::from_str(&run(huddle.args(["doctor", "--json", agent]), b"").stdout).unwrap();
    let checks = report["agents"][0]["checks"].as_array().unwrap();
    let check = checks.iter().find(|check| check["name"] == name).unwrap();
    let [status, detail, fix] =
        ["status", "detail", "fix"].map(|key| check[key].as_str().unwrap_or_default());
    format!("{status}: {detail}; {fix}")
}

/// `huddle`, on a PATH that has it and no real agent.
fn huddle(project: &Project) -> Command {
    let tools = project.outside.join("bin");
    std::fs::create_dir_all(&tools).unwrap();
    for tool in ["git", "sh", "bash", HUDDLE].into_iter().flat_map(which::which) {
        drop(std::os::unix::fs::symlink(&tool, tools.join(tool.file_name().unwrap())));
    }
    if let Ok(pwsh) = which::which("pwsh") {
        // It may be a script, which needs its own place and the full PATH.
        let path = std::env::var("PATH").unwrap();
        project.stand_in("pwsh", &format!("PATH='{path}' exec '{}' \"$@\"", pwsh.display()));
    }
    let mut command = project.command(HUDDLE);
    command.env("PATH", tools).env_remove(DEBUG_VARIABLE);
    command
}

fn json_in(project: &Project, path: &str) -> Value {
    serde_json::from_str(&project.read(path)).unwrap()
}

/// A clone in which somebody has committed the wiring, with `hooks` in `file`.
fn with_committed_hooks(agent: &str, file: &str, hooks: &str) -> Project {
    let project = Project::new();
    project.huddle(&["connect", agent, "--shared", "--yes"]).ok();
    let mut config = json_in(&project, file);
    config["hooks"] = serde_json::from_str::<Value>(hooks).unwrap()["hooks"].take();
    project.write(file, format!("{config:#}\n"));
    project.git(&["add", "--all"]);
    project.git(&["commit", "-m", "Connect"]);
    std::fs::remove_dir_all(project.path(".git/huddle")).unwrap();
    project
}

#[test]
fn cursors_command_takes_its_payload_as_a_here_document_or_from_a_pipe() {
    let project = Project::new();
    project.huddle(&["connect", "cursor", "--yes"]).ok();
    project.huddle(&["claim", "a.rs"]).ok();
    let hooks = json_in(&project, ".cursor/hooks.json");
    let command = hooks["hooks"]["preToolUse"][0]["command"].as_str().unwrap();
    let payload = json!({
        "hook_event_name": "preToolUse", "conversation_id": "one", "workspace_roots": [project.root],
        "tool_name": "Write", "tool_input": {"file_path": "a.rs"},
    });
    let here_document = format!("{command} <<'CURSOR_HOOK_EOF'\n{payload}\nCURSOR_HOOK_EOF");
    for (script, input) in [(&*here_document, String::new()), (command, payload.to_string())] {
        let answer = project.run_hook(project.command("sh").args(["-c", script]), input);
        assert_mentions(&answer, &["deny", "a.rs"]);
    }
}

#[test]
fn the_last_releases_hooks_still_guard_and_doctor_says_what_new_ones_would_add() {
    let cases = [
        (
            "claude",
            ".claude/settings.json",
            include_str!("../../hooks/0.1/claude.json"),
            "ok",
            "PowerShell",
        ),
        (
            "codex",
            ".codex/hooks.json",
            include_str!("../../hooks/0.1/codex.json"),
            "ok",
            "review its hooks again",
        ),
        (
            "cursor",
            ".cursor/hooks.json",
            include_str!("../../hooks/0.1/cursor.json"),
            "fail",
            "here-document",
        ),
    ];
    for (agent, file, hooks, status, advice) in cases {
        let project = with_committed_hooks(agent, file, hooks);
        let check = |name| check(&mut huddle(&project), agent, name);
        assert_mentions(&check("connected"), &["warn: ", "would guard more", "--shared", advice]);
        assert_eq!(check("connected").contains("waits at a prompt"), agent != "cursor");
        assert!(check("hook").starts_with(status), "{agent}: {}", check("hook"));

        project.huddle(&["connect", agent, "--shared", "--yes"]).ok();
        assert_eq!(check("connected"), "ok: yes; ");
        assert_mentions(&check("hook"), &["ok: "]);
    }
}

#[test]
fn codexs_hooks_for_this_clone_are_the_last_releases_and_need_no_new_review() {
    let project = Project::new();
    project.huddle(&["connect", "codex", "--yes"]).ok();
    let handler = &json_in(&project, ".codex/hooks.json")["hooks"]["PreToolUse"][0]["hooks"][0];
    let command = format!("{HUDDLE} hook codex 2>/dev/null; exit 0");
    assert_eq!(handler, &json!({"type": "command", "command": command, "timeout": 5}));
}

#[test]
fn wiring_for_windows_replaces_the_other_and_is_removed_like_it() {
    let project = Project::new();
    let before = project.tree();
    let connect = ["connect", "claude", "codex", "gemini", "copilot", "cursor", "--yes"];
    run(huddle(&project).args(connect), b"").ok();
    let posix = project.tree();
    run(huddle(&project).env(SYSTEM_VARIABLE, "windows").args(connect), b"").ok();
    for file in [".claude/settings.local.json", ".gemini/settings.json", ".cursor/hooks.json"] {
        assert!(!project.read(file).contains("/dev/null"), "{file}");
    }
    assert_mentions(&project.read(".codex/hooks.json"), &["commandWindows"]);
    assert_mentions(&project.read(".github/hooks/huddle.json"), &["powershell"]);
    run(huddle(&project).args(connect), b"").ok();
    assert_eq!(project.tree(), posix);
    project.huddle(&["disconnect", "--yes"]).ok();
    assert_eq!(project.tree(), before);
}

/// Connects as on Windows, with a binary in a folder whose name needs quotes.
fn connected_for_windows(agents: &[&str]) -> (Project, impl Fn(&Project) -> Command + use<>) {
    let project = Project::new();
    let binary = project.outside.join("O'Neil $Jr/huddle");
    std::fs::create_dir(binary.parent().unwrap()).unwrap();
    run(project.command("cp").arg(HUDDLE).arg(&binary), b"").ok();
    let on_windows = move |project: &Project| {
        let mut command = Command::new(&binary);
        let plain = huddle(project);
        command.env_clear().envs(plain.get_envs().filter_map(|(name, it)| Some((name, it?))));
        command.current_dir(&project.root).env(SYSTEM_VARIABLE, "windows");
        command.env("POWERSHELL_TELEMETRY_OPTOUT", "1");
        command
    };
    run(on_windows(&project).args(["connect", "--yes"]).args(agents), b"").ok();
    (project, on_windows)
}

fn pwsh(project: &Project, script: &Value) -> Command {
    let mut command = project.command("pwsh");
    command.env("POWERSHELL_TELEMETRY_OPTOUT", "1");
    command.args(["-NoProfile", "-NonInteractive", "-Command", script.as_str().unwrap()]);
    command
}

#[test]
#[ignore = "needs pwsh"]
fn under_pwsh_each_command_stops_an_edit_and_passes_with_the_binary_gone() {
    let agents = ["claude", "gemini", "copilot", "cursor"];
    let (project, on_windows) = connected_for_windows(&agents);
    for agent in agents {
        assert_mentions(
            &check(&mut on_windows(&project), agent, "hook"),
            &["ok: ran, and stopped"],
        );
    }
    // Codex's command for a path that needs quotes goes through `cmd`, which is not here.
    let plain = Project::new();
    let on_windows = || {
        let mut command = huddle(&plain);
        command.env(SYSTEM_VARIABLE, "windows").env("POWERSHELL_TELEMETRY_OPTOUT", "1");
        command
    };
    run(on_windows().args(["connect", "claude", "codex", "--yes"]), b"").ok();
    for agent in ["claude", "codex"] {
        assert_mentions(&check(&mut on_windows(), agent, "hook"), &["ok: ran, and stopped"]);
    }

    std::fs::remove_dir_all(project.outside.join("O'Neil $Jr")).unwrap();
    let commands = [
        (".claude/settings.local.json", "/hooks/PreToolUse/0/hooks/0/command"),
        (".claude/settings.local.json", "/hooks/Stop/1/hooks/0/command"),
        (".gemini/settings.json", "/hooks/BeforeTool/0/hooks/0/command"),
        (".github/hooks/huddle.json", "/hooks/preToolUse/0/powershell"),
    ];
    for (file, pointer) in commands {
        let mut command = pwsh(&project, json_in(&project, file).pointer(pointer).unwrap());
        Reply::from_hook(&run(&mut command, b"{}").ok()).silent();
    }
}

#[test]
#[ignore = "needs pwsh"]
fn under_pwsh_claudes_listener_wakes_it() {
    let (project, _) = connected_for_windows(&["claude", "--wake"]);
    let claude = project.claude();
    claude.end_turn();
    project.huddle(&["note", "--to", "claude-1", "hello"]).ok();
    let listener =
        &json_in(&project, ".claude/settings.local.json")["hooks"]["Stop"][1]["hooks"][0];
    assert_eq!(listener["shell"], "powershell");
    let mut command = pwsh(&project, &listener["command"]);
    let woken = run(command.envs(claude.variables()), claude.payload("Stop", json!({})).as_bytes());
    assert_eq!(woken.code, 2, "{woken:?}");
    assert_mentions(&woken.stderr, &["A note has come for you"]);
}
