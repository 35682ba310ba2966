//! `connect` and then `disconnect`, over generated configs in all the ways that people save them.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

use crate::fixture::Project;

/// Each file, and keys that `connect` merges into there.
const JSON_FILES: &[(&str, &[&str])] = &[
    (".mcp.json", &["mcpServers"]),
    (".claude/settings.local.json", &["hooks", "permissions"]),
    (".codex/hooks.json", &["hooks"]),
    (".gemini/settings.json", &["hooks", "mcpServers"]),
    (".cursor/hooks.json", &["hooks"]),
];
const TOML_LINES: &[&str] = &[
    "model = 'é' # mine",
    "",
    "# a comment",
    "notify = [\n  \"a\",\n]",
    "[mcp_servers.mine]\ncommand = \"x\"",
    "[profiles.a]\n\tkey = \"\"\"\n[not a table]\n\"\"\"",
];

#[derive(Clone, Debug)]
struct Habits {
    indent: &'static str,
    has_comment: bool,
    has_byte_order_mark: bool,
    line_end: &'static str,
    ends_with_newline: bool,
}

fn habits() -> impl Strategy<Value = Habits> {
    let choice = |options: &'static [&'static str]| prop::sample::select(options);
    (choice(&["", "  ", "    ", "\t"]), any::<[bool; 3]>(), choice(&["\n", "\r\n"])).prop_map(
        |(indent, [has_comment, has_byte_order_mark, ends_with_newline], line_end)| Habits {
            indent,
            has_comment,
            has_byte_order_mark,
            line_end,
            ends_with_newline,
        },
    )
}

fn any_json() -> impl Strategy<Value = Value> {
    let leaf =
        prop_oneof![any::<i32>().prop_map(Value::from), "[ -~é漢]{0,8}".prop_map(Value::from)];
    leaf.prop_recursive(2, 6, 3, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
            prop::collection::vec(("[x-z]{1,2}", inner), 0..3).prop_map(Value::from_iter),
        ]
    })
}

fn config(keys: &'static [&'static str]) -> impl Strategy<Value = Value> {
    (prop::sample::subsequence(keys, 0..=keys.len()), any::<bool>(), any_json()).prop_map(
        |(keys, is_filled, other)| {
            let mine = |key| match key {
                _ if !is_filled => json!({}),
                "hooks" => json!({"Stop": [{"hooks": [{"type": "command", "command": "mine"}]}]}),
                "permissions" => json!({"allow": ["Bash(ls)"]}),
                _ => json!({"mine": {"command": "mine"}}),
            };
            keys.into_iter().map(|key| (key, mine(key))).chain([("other", other)]).collect()
        },
    )
}

impl Habits {
    fn save(&self, text: &str) -> String {
        let mark = if self.has_byte_order_mark { "\u{feff}" } else { "" };
        let end = if self.ends_with_newline { "\n" } else { "" };
        format!("{mark}{text}{end}").replace('\n', self.line_end)
    }

    fn save_json(&self, config: &Value) -> String {
        let reindent = |line: &str| {
            self.indent.repeat((line.len() - line.trim_start().len()) / 2) + line.trim_start()
        };
        let lines: Vec<String> = format!("{config:#}").lines().map(reindent).collect();
        let comment = if self.has_comment { "// mine\n" } else { "" };
        self.save(&format!(
            "{comment}{}",
            lines.join(if self.indent.is_empty() { "" } else { "\n" })
        ))
    }
}

fn parse(saved: &str) -> Value {
    let text = saved.trim_start_matches('\u{feff}');
    jsonc_parser::parse_to_serde_value(text, &jsonc_parser::ParseOptions::default()).unwrap()
}

proptest! {
    #![proptest_config(Config {
        cases: std::env::var("PROPTEST_CASES").map_or(16, |cases| cases.parse().unwrap()),
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 40,
        ..Config::default()
    })]

    #[test]
    fn disconnect_restores_the_bytes_or_keeps_a_later_edit(
        configs in JSON_FILES.iter().map(|(_, keys)| (config(keys), habits())).collect::<Vec<_>>(),
        toml in prop::sample::subsequence(TOML_LINES, 0..=TOML_LINES.len()),
    ) {
        let project = Project::new();
        for ((path, _), (config, habits)) in JSON_FILES.iter().zip(&configs) {
            project.write(path, habits.save_json(config));
        }
        project.write(".codex/config.toml", configs[0].1.save(&toml.join("\n")));
        let before = project.tree();
        let connect = || project.huddle(&["connect", "claude", "codex", "gemini", "cursor", "-y"]).ok();
        connect();
        let wired = project.tree();
        prop_assert!(connect().contains("Already connected"));
        prop_assert_eq!(&project.tree(), &wired);
        project.huddle(&["disconnect", "--yes"]).ok();
        prop_assert_eq!(&project.tree(), &before);

        connect();
        for (path, _) in JSON_FILES {
            prop_assert!(parse(&project.read(path)).to_string().contains("huddle"));
            project.write(path, project.read(path).replacen('{', "{\"later\": 1,", 1));
        }
        project.huddle(&["disconnect", "--yes"]).ok();
        for ((path, _), (mut config, habits)) in JSON_FILES.iter().zip(configs) {
            config["later"] = 1.into();
            let saved = project.read(path);
            prop_assert_eq!(saved.contains("// mine"), habits.has_comment);
            // Cursor would not run the user's hooks without its `version`.
            if path.starts_with(".cursor") && config["hooks"]["Stop"].is_array() {
                config["version"] = 1.into();
            }
            prop_assert_eq!(parse(&saved), config);
        }
    }
}
