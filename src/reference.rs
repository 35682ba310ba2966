//! Generates the references in `docs/` from the code, and fails where one is stale.

use std::fmt::Write as _;

use crate::settings::{self, Limits};
use crate::{cli, mcp};

const UPDATE_VARIABLE: &str = "HUDDLE_UPDATE_DOCS";

#[test]
fn the_command_reference_is_current() {
    let mut huddle = cli::command_line().disable_help_subcommand(true);
    huddle.build();
    let (mut text, mut pending) =
        (String::new(), huddle.get_subcommands().cloned().collect::<Vec<_>>());
    pending.reverse();
    let groups = cli::GROUPS.iter().map(|(heading, names)| {
        let links = names.iter().map(|name| format!("[{name}](#huddle-{name})"));
        [(*heading).to_owned(), crate::text::list(links, usize::MAX)]
    });
    text += &table(["Group", "Commands"], groups);
    while let Some(mut command) = pending.pop() {
        if command.is_hide_set() || command.get_name() == "help" {
            continue;
        }
        let usage =
            command.render_usage().to_string().replace("Usage: ", "").replace("\n       ", "\n");
        let (name, about) = (command.get_bin_name().unwrap(), command.get_about().unwrap());
        writeln!(text, "\n## {name}\n\n{about}.\n\n```text\n{usage}\n```").unwrap();
        let own = command
            .get_arguments()
            .filter(|it| !it.is_hide_set() && !["help", "json"].contains(&it.get_id().as_str()));
        let rows = own.map(|argument| {
            let short = argument.get_short().map(|short| format!("-{short}, ")).unwrap_or_default();
            let defaults = argument.get_default_values().iter().filter(|it| **it != "false");
            let default = defaults.map(|it| format!(" [default: {}]", it.display())).next();
            [
                format!("`{short}{argument}`"),
                format!(
                    "{}{}",
                    argument.get_help().unwrap_or_else(|| panic!("{name} {argument} has no help")),
                    default.unwrap_or_default()
                ),
            ]
        });
        text += &table(["Argument", "Meaning"], rows);
        pending.extend(command.get_subcommands().cloned().collect::<Vec<_>>().into_iter().rev());
    }
    check("commands.md", "commands", &text);
}

#[test]
fn the_tool_reference_is_current() {
    let mut text = String::new();
    for tool in mcp::tool_list().as_array().unwrap() {
        let word = |value: &serde_json::Value| value.as_str().unwrap_or_default().to_owned();
        writeln!(text, "\n## {}\n\n{}", word(&tool["name"]), word(&tool["description"])).unwrap();
        let schema = &tool["inputSchema"];
        let rows = schema["properties"].as_object().unwrap().iter().map(|(name, property)| {
            let is_required = schema["required"]
                .as_array()
                .is_some_and(|all| all.contains(&name.as_str().into()));
            let kind = word(&property["type"]) + if is_required { ", required" } else { "" };
            let choices = property["enum"]
                .as_array()
                .into_iter()
                .flatten()
                .map(|it| format!("`{}`", word(it)));
            let meaning = word(&property["description"]).replace('\n', " ")
                + &crate::text::list(choices, usize::MAX);
            [format!("`{name}`"), kind, meaning]
        });
        text += &table(["Argument", "Type", "Meaning"], rows);
    }
    check("tools.md", "tools", &text);
}

#[test]
fn the_settings_and_limits_are_current() {
    let keys = settings::KEYS.iter().map(|[key, default, meaning]| {
        [format!("`{key}`"), (*default).to_owned(), (*meaning).to_owned()]
    });
    check("settings.md", "settings", &table(["Setting", "Default", "Meaning"], keys));
    let limits = Limits::default()
        .each()
        .map(|it| [it.of.to_owned(), it.to_string(), format!("`{}`", it.variable)]);
    check("settings.md", "limits", &table(["Limit on", "Default", "Variable"], limits.into_iter()));
    let page = std::fs::read_to_string(path("settings.md")).unwrap();
    assert_eq!(settings::variables().find(|variable| !page.contains(variable)), None);
}

fn table<const N: usize>(heads: [&str; N], rows: impl Iterator<Item = [String; N]>) -> String {
    let rows: Vec<_> = rows
        .map(|cells| format!("| {} |\n", cells.map(|it| it.replace('|', "\\|")).join(" | ")))
        .collect();
    if rows.is_empty() {
        return String::new();
    }
    format!("\n| {} |\n|{}\n{}", heads.join(" | "), "---|".repeat(N), rows.concat())
}

#[track_caller]
fn check(page: &str, name: &str, generated: &str) {
    let saved = std::fs::read_to_string(path(page)).unwrap().replace("\r\n", "\n");
    let (begin, end) = (format!("<!-- generated: {name} -->\n"), "<!-- end -->");
    let (before, rest) = saved.split_once(&begin).unwrap();
    let current = format!("{before}{begin}{generated}\n{end}{}", rest.split_once(end).unwrap().1);
    if std::env::var_os(UPDATE_VARIABLE).is_some() {
        return std::fs::write(path(page), current).unwrap();
    }
    let changes = crate::text::diff(&saved, &current);
    assert!(saved == current, "{changes}\nrun `{UPDATE_VARIABLE}=1 cargo test --lib reference`");
}

fn path(page: &str) -> String {
    format!("{}/docs/{page}", env!("CARGO_MANIFEST_DIR"))
}
