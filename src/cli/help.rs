//! `huddle --help`, with the commands in groups, which clap cannot do by itself.

use std::fmt::Write as _;

use clap::Command;

use crate::text;

/// Each heading and its commands, in the order of the help. Every visible command is in one.
pub const GROUPS: &[(&str, &[&str])] = &[
    ("Every day", &["status", "view", "peers", "note", "add", "changes", "commit", "undo"]),
    ("Set up", &["demo", "setup", "connect", "doctor", "agents", "disconnect"]),
    ("Share a checkout", &["claim", "release", "test", "handoff", "restore"]),
    ("Share what you know", &["notes", "ctx", "contract", "memory"]),
    ("Work on branches", &["attach", "radar", "land", "detach"]),
    ("Organise your agents", &["board", "discuss", "join", "race", "evolve"]),
    ("Pick the right model", &["run", "advise", "models", "eval", "bench"]),
    ("Work with teammates", &["invite", "team", "sync", "relay", "leave"]),
    ("Look back", &["story", "cost", "lessons"]),
    ("For shells, editors and agents", &["completions", "man", "acp", "mcp", "hook"]),
];

/// Changes only the layout of the top-level help, so completions and man pages are as clap has them.
pub fn grouped(huddle: Command) -> Command {
    let (entries, style) = (entries(&huddle), *huddle.get_styles().get_header());
    let mut template = "{about-with-newline}\n{usage-heading} {usage}\n".to_owned();
    for (heading, names) in GROUPS {
        let _infallible = writeln!(template, "\n{style}{heading}:{style:#}");
        template.extend(names.iter().filter_map(|name| {
            let is_its =
                |entry: &&String| text::plain(entry).split_whitespace().next() == Some(name);
            entries.iter().find(is_its).map(String::as_str)
        }));
    }
    let _infallible = write!(template, "\n{style}Options:{style:#}\n{{options}}{{after-help}}");
    huddle.help_template(template)
}

/// Each command's lines of clap's own list, which is aligned and wrapped to the terminal.
fn entries(huddle: &Command) -> Vec<String> {
    let list = huddle.clone().help_template("{subcommands}").render_help().ansi().to_string();
    let lines: Vec<&str> = list.lines().collect();
    lines.chunk_by(|_, next| next.starts_with("   ")).map(|it| it.join("\n") + "\n").collect()
}

#[cfg(test)]
#[test]
fn every_command_is_in_exactly_one_group() {
    let huddle = super::command_line();
    let mut visible: Vec<&str> =
        huddle.get_subcommands().filter(|it| !it.is_hide_set()).map(Command::get_name).collect();
    let mut grouped: Vec<&str> = GROUPS.iter().flat_map(|(_, names)| *names).copied().collect();
    visible.sort_unstable();
    grouped.sort_unstable();
    assert_eq!(grouped, visible, "list each command once in `GROUPS`");
}
