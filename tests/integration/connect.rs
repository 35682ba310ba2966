//! `huddle connect` and `huddle disconnect`.

use std::fs;
use std::os::unix::fs::symlink;

use serde_json::{Value, json};

use crate::fixture::{HUDDLE, Project, Reply, assert_mentions, files_under, run};

const SERVERS: &str = ".mcp.json";
const SETTINGS: &str = ".claude/settings.local.json";
const CODEX_CONFIG: &str = ".codex/config.toml";
const CODEX_HOOKS: &str = ".codex/hooks.json";
const CONNECT: &[&str] = &["connect", "claude", "codex", "--yes"];
const DISCONNECT: &[&str] = &["disconnect", "--yes"];

fn json_of(project: &Project, path: &str) -> Value {
    let text = project.read(path);
    jsonc_parser::parse_to_serde_value(
        text.trim_start_matches('\u{feff}'),
        &jsonc_parser::ParseOptions::default(),
    )
    .unwrap()
}

fn installed_hook(project: &Project, path: &str) -> String {
    let groups = json_of(project, path)["hooks"]["PreToolUse"].clone();
    groups.as_array().unwrap().last().unwrap()["hooks"][0]["command"].as_str().unwrap().to_owned()
}

#[test]
fn connect_twice_then_disconnect_leaves_no_trace() {
    let project = Project::new();
    project.write(".git/info/exclude", "*.tmp\n");
    let before = project.tree();
    let said = project.huddle(CONNECT);
    insta::assert_snapshot!("connect", project.transcript(&said));
    assert_eq!(project.status(), "");

    let connected = project.tree();
    assert_mentions(&project.huddle(&["connect", "claude", "codex"]).ok(), &["Already connected"]);
    assert_eq!(project.tree(), connected);

    insta::assert_snapshot!(project.transcript(&project.huddle(DISCONNECT)), @"
    exit 0
    Deleted `.mcp.json`, which held only Huddle's entries
    Deleted `.claude/settings.local.json`, which held only Huddle's entries
    Deleted `.codex/hooks.json`, which held only Huddle's entries
    Deleted `.codex/config.toml`, which held only Huddle's entries
    Removed Huddle's entries from `.git/info/exclude`
    Sessions that are open keep Huddle until they restart
    Left: Codex keeps your answers to its hook review under `[hooks.state]` in its own `config.toml`
    ");
    assert_eq!(project.tree(), before);
    assert!(!project.path(".git/huddle").exists());
    assert_eq!(project.huddle(DISCONNECT).ok(), "Nothing to disconnect\n");
}

#[test]
fn the_installed_hooks_guard() {
    let project = Project::new();
    project.huddle(CONNECT).ok();
    project.huddle(&["claim", "a.rs"]).ok();
    for (agent, config) in [("claude", SETTINGS), ("codex", CODEX_HOOKS)] {
        let session = project.unstarted(agent, &project.root);
        let payload = session.payload("PreToolUse", session.edit_call("a.rs"));
        let answer = run(
            session.hook_command("sh").args(["-c", &installed_hook(&project, config)]),
            payload.as_bytes(),
        );
        Reply::from_hook(&answer.ok()).stopped(&["a.rs"]);
    }
}

#[test]
fn with_no_agent_named_it_connects_those_on_path() {
    let project = Project::new();
    let bin = project.outside.join("bin");
    fs::create_dir(&bin).unwrap();
    symlink(which::which("git").unwrap(), bin.join("git")).unwrap();
    let connect = || run(project.command(HUDDLE).env("PATH", &bin).args(["connect", "--yes"]), b"");
    assert_mentions(&connect().refused(), &["no agent on PATH", "huddle connect claude"]);

    symlink(which::which("true").unwrap(), bin.join("codex")).unwrap();
    assert_mentions(&connect().ok(), &["Connected Codex", "Hooks need review"]);
    assert!(project.path(CODEX_HOOKS).exists() && !project.path(SETTINGS).exists());
}

#[test]
fn nothing_changes_without_a_yes() {
    let project = Project::new();
    let before = files_under(&project.root);
    assert_mentions(&project.huddle(&["connect", "claude"]).refused(), &["--yes"]);
    assert_mentions(
        &project.huddle(&["connect", "claude", "--dry-run"]).ok(),
        &["+++ .mcp.json", "Would connect"],
    );
    assert_eq!(files_under(&project.root), before);
}

#[test]
fn other_tools_hooks_stay_in_order_and_the_preview_is_the_change() {
    let project = Project::new();
    let theirs = json!([{"hooks": [{"type": "command", "command": "first"}]}, {"hooks": [{"type": "command", "command": "huddle-notify"}]}]);
    let events = |template: &str| {
        serde_json::from_str::<Value>(template).unwrap()["hooks"].as_object().unwrap().clone()
    };
    let configs = [
        (SETTINGS, events(include_str!("../../hooks/claude.json"))),
        (CODEX_HOOKS, events(include_str!("../../hooks/codex.json"))),
    ];
    for (path, events) in &configs {
        let hooks: serde_json::Map<_, _> =
            events.keys().map(|event| (event.clone(), theirs.clone())).collect();
        project.write(path, format!("{:#}\n", json!({"hooks": hooks})));
    }
    let before = project.tree();

    let preview = project.json(&["connect", "claude", "codex", "--dry-run"]);
    project.huddle(CONNECT).ok();
    for (path, events) in &configs {
        for event in events.keys() {
            let groups = json_of(&project, path)["hooks"][event].as_array().unwrap().clone();
            assert_eq!(
                (json!(groups[..2]), groups.len()),
                (theirs.clone(), 2 + events[event].as_array().unwrap().len())
            );
        }
    }
    // Applied backwards, the previewed diffs give back the original files.
    for change in preview["changes"].as_array().unwrap() {
        let path = change["path"].as_str().unwrap();
        project.write("../reverted/file", project.read(path));
        let diff = format!("--- a/file\n+++ b/file\n{}", change["diff"].as_str().unwrap());
        run(
            project
                .command("git")
                .current_dir(project.path("../reverted"))
                .args(["apply", "--reverse"]),
            diff.as_bytes(),
        )
        .ok();
        let original = before.get(std::path::Path::new(path).strip_prefix(&project.root).unwrap());
        assert_eq!(
            project.read("../reverted/file").as_bytes().escape_ascii().to_string(),
            original.cloned().unwrap_or_default()
        );
    }
}

#[test]
fn configs_as_people_save_them_keep_their_formatting_and_come_back_whole() {
    let cases = [
        (
            "{\n  // mine\n  \"z\": 1, /* first */\n  \"a\": 2\n}\n",
            "# mine\nmodel = 'x' # first\n\n# the end\n",
        ),
        (
            "\u{feff}{\r\n    \"z\": 1\r\n}\r\n",
            "\u{feff}model = \"x\"\r\n[mcp_servers.mine]\r\ncommand = \"m\"\r\n",
        ),
        (
            "{\n\t\"mcpServers\": {\n\t\t\"mine\": {\"command\": \"m\"},\n\t},\n}",
            "[mcp_servers.z]\n\tcommand=\"m\"\n[a]\nb=1",
        ),
        (
            "{\"z\":1,\"mcpServers\":{\"mine\":{\"command\":\"m\"}}}\n",
            "mcp_servers = { mine = { command = \"m\" } }\n",
        ),
        ("{}", "mcp_servers.mine.command = \"m\"\n"),
        ("", ""),
    ];
    for (json, toml) in cases {
        let project = Project::new();
        let originals = [
            (SERVERS, json),
            (SETTINGS, json),
            (CODEX_CONFIG, toml),
            (".git/info/exclude", "*.tmp"),
        ];
        for (path, text) in originals {
            project.write(path, text);
        }
        let before = project.tree();
        project.huddle(CONNECT).ok();

        assert_eq!(json_of(&project, SERVERS)["mcpServers"]["huddle"]["args"], json!(["mcp"]));
        let config: Value = toml_edit::de::from_str(&project.read(CODEX_CONFIG)).unwrap();
        assert_eq!(
            config["mcp_servers"]["huddle"]["args"],
            json!(["mcp"]),
            "{}",
            project.read(CODEX_CONFIG)
        );
        for (path, original) in originals {
            let now = project.read(path);
            let mut rest = now.chars();
            assert!(
                original.chars().all(|kept| rest.any(|c| c == kept)),
                "{original:?} lost something in {now:?}"
            );
            assert_eq!(
                now.matches("\r\n").count() == now.matches('\n').count(),
                original.contains('\r'),
                "{now:?}"
            );
        }
        assert_eq!(project.read(SERVERS).lines().count() == 1, json.starts_with("{\"z\""));
        assert_eq!(project.read(SERVERS).contains("\n\t\t\"huddle\""), json.contains('\t'));
        assert_eq!(project.status(), "");

        project.huddle(DISCONNECT).ok();
        assert_eq!(project.tree(), before);
    }
}

#[test]
fn a_broken_config_changes_no_file_and_the_error_names_file_and_line() {
    let cases = [
        (CODEX_HOOKS, "{\n  \"hooks\": {\n    \"Stop\": [", "line 3"),
        (SETTINGS, "{\n  \"a\": 1\n  \"b\": 2\n}", "line 2"),
        (CODEX_CONFIG, "model = \"x\"\n[mcp_servers.mi", "line 2"),
        (SERVERS, "{\"mcpServers\": []}", "`mcpServers` should be an object"),
    ];
    for (path, text, cause) in cases {
        let project = Project::new();
        project.write(path, text);
        let before = files_under(&project.root);
        assert_mentions(
            &project.huddle(CONNECT).refused(),
            &[path, cause, "no files were changed"],
        );
        assert_eq!(files_under(&project.root), before);
    }
}

#[test]
fn a_write_that_fails_takes_back_those_before_it() {
    let project = Project::new();
    project.write(SERVERS, "{}\n");
    project.write(".codex", "a file where a folder is needed");
    let before = files_under(&project.root);
    assert_mentions(
        &project.huddle(CONNECT).refused(),
        &["cannot write", ".codex", "no files were changed"],
    );
    assert_eq!(files_under(&project.root), before);
}

#[test]
fn a_linked_private_config_keeps_its_link_and_mode() {
    let project = Project::new();
    project.write("private/mcp.json", "{\"token\": \"mine\"}\n");
    project.set_mode("private/mcp.json", 0o600);
    symlink("private/mcp.json", project.path(SERVERS)).unwrap();
    let before = project.tree();
    project.huddle(CONNECT).ok();

    assert!(project.path(SERVERS).is_symlink() && project.read(SERVERS).contains("huddle"));
    assert_eq!(project.mode(SERVERS), 0o600);
    let room = project.path(".git/huddle");
    let backups: Vec<_> =
        files_under(&room).into_iter().filter(|(_, text)| text.contains("mine")).collect();
    assert_eq!(
        backups.iter().map(|(path, _)| project.mode(room.join(path))).collect::<Vec<_>>(),
        [0o600]
    );

    project.huddle(DISCONNECT).ok();
    assert_eq!((project.tree(), project.mode(SERVERS)), (before, 0o600));
}

#[test]
fn a_link_that_leaves_the_repository_is_skipped_with_the_reason() {
    let project = Project::new();
    project.write("../dotfiles/config.toml", "model = \"x\"\n");
    fs::create_dir(project.path(".codex")).unwrap();
    symlink("../../dotfiles/config.toml", project.path(CODEX_CONFIG)).unwrap();
    let said = project.huddle(CONNECT);
    assert_mentions(
        &said.stderr,
        &["skipped `.codex/config.toml`", "links outside the repository", "no Huddle tools"],
    );
    said.ok();
    assert_eq!(project.read(CODEX_CONFIG), "model = \"x\"\n");
}

#[test]
fn what_the_user_adds_afterwards_stays_and_only_huddles_entries_go() {
    for connects_again in [false, true] {
        let project = Project::new();
        project.write(SETTINGS, "{\n  \"permissions\": {\n    \"allow\": []\n  }\n}\n");
        project.huddle(CONNECT).ok();
        project.write(
            SERVERS,
            project
                .read(SERVERS)
                .replace("\"huddle\": {", "\"mine\": {\"command\": \"m\"},\n    \"huddle\": {"),
        );
        project
            .write(SETTINGS, project.read(SETTINGS).replacen('{', "{\n  \"model\": \"opus\",", 1));
        project.write(
            CODEX_CONFIG,
            project.read(CODEX_CONFIG) + "\n[mcp_servers.mine]\ncommand = \"m\"\n",
        );
        let mut hooks = json_of(&project, CODEX_HOOKS);
        hooks["hooks"]["Stop"][0]["hooks"]
            .as_array_mut()
            .unwrap()
            .push(json!({"command": "say done"}));
        project.write(CODEX_HOOKS, hooks.to_string());
        project.write(".git/info/exclude", project.read(".git/info/exclude") + "*.tmp\n");
        if connects_again {
            project.huddle(CONNECT).ok();
        }

        project.huddle(DISCONNECT).ok();
        assert_eq!(
            project.read(SERVERS),
            "{\n  \"mcpServers\": {\n    \"mine\": {\"command\": \"m\"}\n  }\n}\n"
        );
        assert_eq!(
            project.read(SETTINGS),
            "{\n  \"model\": \"opus\",\n  \"permissions\": {\n    \"allow\": []\n  }\n}\n"
        );
        assert_eq!(project.read(CODEX_CONFIG).trim(), "[mcp_servers.mine]\ncommand = \"m\"");
        assert_eq!(
            json_of(&project, CODEX_HOOKS),
            json!({"hooks": {"Stop": [{"hooks": [{"command": "say done"}]}]}})
        );
        assert!(
            project.read(".git/info/exclude").ends_with("*.tmp\n")
                && !project.read(".git/info/exclude").contains("huddle")
        );
    }
}

#[test]
fn one_agent_can_be_disconnected_alone() {
    let project = Project::new();
    project.huddle(CONNECT).ok();
    project.huddle(&["disconnect", "claude", "--yes"]).ok();
    assert!(!project.path(".claude").exists() && project.path(CODEX_HOOKS).exists());
    assert!(!project.read(".git/info/exclude").contains(SERVERS));
    assert_eq!(project.status(), "");
}

#[test]
fn once_the_binary_is_deleted_the_hooks_pass_in_silence_and_a_new_one_replaces_them() {
    let project = Project::new();
    let binary = project.outside.join("it's my bin/huddle");
    fs::create_dir(binary.parent().unwrap()).unwrap();
    // Copied by another process, so that no thread of this one holds it open for writing.
    run(project.command("cp").arg(HUDDLE).arg(&binary), b"").ok();
    run(project.command(&binary).args(CONNECT), b"").ok();
    let a = project.unstarted("codex", &project.root);
    let hook = |config| {
        run(
            project.command("sh").args(["-c", &installed_hook(&project, config)]),
            a.payload("SessionStart", json!({})).as_bytes(),
        )
    };
    assert_mentions(&hook(CODEX_HOOKS).ok(), &["You are codex-1"]);

    fs::remove_file(&binary).unwrap();
    for config in [SETTINGS, CODEX_HOOKS] {
        let run = hook(config);
        assert_eq!((run.code, run.stdout.as_str(), run.stderr.as_str()), (0, "", ""));
    }
    project.huddle(CONNECT).ok();
    assert!(project.tree().values().all(|text| !text.contains("my bin")));
}

#[test]
fn a_tracked_mcp_json_is_left_alone_and_each_repository_gets_its_own_plugin() {
    let marketplaces = [Project::new(), Project::new()].map(|project| {
        project.commit_files(&[(SERVERS, "{\"mcpServers\": {}}\n")]);
        let before = project.tree();
        project.huddle(CONNECT).ok();
        assert_eq!(project.status(), "");

        let settings = json_of(&project, SETTINGS);
        let (name, marketplace) =
            settings["extraKnownMarketplaces"].as_object().unwrap().iter().next().unwrap();
        let servers =
            format!("{}/huddle/.mcp.json", marketplace["source"]["path"].as_str().unwrap());
        assert_eq!(json_of(&project, &servers)["mcpServers"]["huddle"]["command"], HUDDLE);
        assert_eq!(settings["permissions"]["allow"], json!(["mcp__plugin_huddle_huddle"]));

        assert_mentions(&project.huddle(DISCONNECT).ok(), &["known_marketplaces.json"]);
        assert_eq!(project.tree(), before);
        assert!(!project.path(".git/huddle").exists());
        name.clone()
    });
    assert_ne!(marketplaces[0], marketplaces[1]);
}

#[test]
fn a_tracked_codex_config_is_left_alone_and_what_is_missing_is_said() {
    let project = Project::new();
    project.commit_files(&[(CODEX_CONFIG, "model = \"x\"\n")]);
    let said = project.huddle(&["connect", "codex", "--yes"]);
    assert_mentions(&said.stderr, &["git tracks it", "no Huddle tools", "--shared"]);
    assert_mentions(&said.ok(), &["codex -c"]);
    assert_eq!(project.status(), "");
}

#[test]
fn shared_config_holds_no_machine_path_and_connects_a_clone() {
    let project = Project::new();
    project.commit_files(&[(SERVERS, "{\"mcpServers\": {}}\n")]);
    let before = project.tree();
    project.huddle(CONNECT).ok();
    project.huddle(&["connect", "claude", "codex", "--shared", "--yes"]).ok();
    assert_eq!(
        project.status(),
        " M .mcp.json\n?? .claude/settings.json\n?? .codex/config.toml\n?? .codex/hooks.json\n"
    );
    assert!(!project.path(SETTINGS).exists(), "the local hooks would run as well");
    assert!(project.tree().values().all(|text| !text.contains(HUDDLE) && !text.contains(project.outside.to_str().unwrap())));

    project.git(&["add", "."]);
    project.git(&["commit", "-m", "Connect Huddle"]);
    let clone = Project::without_git();
    clone.git(&["clone", project.root.to_str().unwrap(), "."]);
    assert_mentions(&clone.huddle(CONNECT).ok(), &["Already connected"]);
    clone.huddle(&["connect", "claude", "--wake", "--yes"]).ok();
    assert!(!clone.huddle(CONNECT).ok().contains("--wake"), "waking should be on");
    assert_mentions(&clone.huddle(DISCONNECT).ok(), &["from a commit"]);
    assert_eq!(clone.git(&["status", "--porcelain", "--ignored"]), "");

    project.huddle(DISCONNECT).ok();
    assert_eq!(project.tree(), before);
}

#[test]
fn worktrees_that_exist_are_wired_too() {
    let project = Project::new();
    let (worktree, doomed) = (project.worktree("../feature"), project.worktree("../doomed"));
    let before = files_under(&worktree);
    run(project.command(HUDDLE).current_dir(worktree.join("src")).args(CONNECT), b"").ok();

    assert!(worktree.join(SERVERS).exists() && worktree.join(CODEX_CONFIG).exists());
    assert!(project.path(SETTINGS).exists() && project.path(CODEX_HOOKS).exists());
    assert_eq!(project.git(&["-C", "../feature", "status", "--porcelain"]), "");

    fs::remove_dir_all(doomed).unwrap();
    project.huddle(DISCONNECT).ok();
    assert_eq!(files_under(&worktree), before);
}

#[test]
fn disconnect_finishes_after_a_crash_at_any_step_of_connect() {
    let project = Project::new();
    project.write(SERVERS, "{ \"mine\": true }\n");
    let before = project.tree();
    for written in 0..=5 {
        let originals =
            [".git/info/exclude", SERVERS].map(|path| (project.path(path), project.read(path)));
        let changes = project.json(CONNECT)["changes"].as_array().unwrap().clone();
        for path in changes[written..].iter().map(|change| change["path"].as_str().unwrap()) {
            match originals.iter().find(|(original, _)| original.as_os_str() == path) {
                Some((_, text)) => project.write(path, text),
                None => fs::remove_file(path).unwrap(),
            }
        }
        project.write(".codex/.huddle-tmp-abc", "half a fi");
        project.huddle(DISCONNECT).ok();
        assert_eq!(project.tree(), before, "after {written} files");
    }
}

#[test]
fn disconnect_works_without_its_records_and_in_a_moved_repository() {
    let mut project = Project::new();
    let before = project.tree();
    project.huddle(CONNECT).ok();
    fs::remove_dir_all(project.path(".git/huddle")).unwrap();
    project.huddle(DISCONNECT).ok();
    assert_eq!(project.tree(), before);

    project.huddle(CONNECT).ok();
    fs::rename(&project.root, project.outside.join("moved")).unwrap();
    project.root = project.outside.join("moved");
    project.huddle(DISCONNECT).ok();
    assert_eq!(project.tree(), before);
}

#[test]
fn a_config_that_git_destroyed_while_it_was_excluded_is_rescued() {
    let project = Project::new();
    project.write(SERVERS, "{\"mine\": true}\n");
    project.huddle(CONNECT).ok();
    project.git(&["clean", "-fdx"]);
    assert_mentions(
        &project.huddle(DISCONNECT).ok(),
        &["`.mcp.json` has been deleted or replaced", "rescued"],
    );
    let rescued = files_under(&project.path(".git/huddle/rescued"));
    assert!(rescued.len() == 1 && rescued.values().all(|text| text.contains("mine")));
}

#[test]
fn another_server_called_huddle_is_not_removed_and_comes_back() {
    let project = Project::new();
    project.write(SERVERS, r#"{"mcpServers": {"huddle": {"command": "chat"}}}"#);
    project.write(CODEX_CONFIG, "[mcp_servers.huddle]\ncommand = \"chat\"\n");
    assert_eq!(project.huddle(DISCONNECT).ok(), "Nothing to disconnect\n");

    project.huddle(CONNECT).ok();
    project.write(SERVERS, project.read(SERVERS) + "\n");
    project.write(CODEX_CONFIG, format!("model = \"x\"\n{}", project.read(CODEX_CONFIG)));
    project.huddle(DISCONNECT).ok();
    assert_eq!(json_of(&project, SERVERS), json!({"mcpServers": {"huddle": {"command": "chat"}}}));
    assert_eq!(
        project.read(CODEX_CONFIG),
        "model = \"x\"\n\n[mcp_servers.huddle]\ncommand = \"chat\"\n"
    );
}
