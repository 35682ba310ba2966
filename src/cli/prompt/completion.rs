//! Completes commands, their flags, sessions and paths.

use reedline::{Completer, CompletionResult, Span, Suggestion};

use super::{commands, dragged, input};
use crate::cli::command_line;

pub(super) struct Completions;

impl Completer for Completions {
    fn complete(&mut self, line: &str, position: usize) -> CompletionResult {
        let typed = &line[..position];
        let word = typed.rsplit(char::is_whitespace).next().unwrap_or_default();
        let before: Vec<&str> = typed[..position - word.len()].split_whitespace().collect();
        let mut values = candidates(&before, word);
        values.retain(|value| value.starts_with(word) && !value.contains(char::is_control));
        values.sort();
        values.dedup();
        let suggestion = |value: String| Suggestion {
            append_whitespace: !value.ends_with('/'),
            value: value.replace(' ', "\\ "),
            span: Span::new(position - word.len(), position),
            ..Suggestion::default()
        };
        CompletionResult::fresh(values.into_iter().map(suggestion).collect::<Vec<_>>())
    }
}

fn candidates(before: &[&str], word: &str) -> Vec<String> {
    let huddle = command_line();
    let command = before
        .iter()
        .fold(&huddle, |command, word| command.find_subcommand(word).unwrap_or(command));
    let subcommands = || {
        command.get_subcommands().filter(|it| !it.is_hide_set()).map(|it| it.get_name().to_owned())
    };
    match before {
        [] if word.starts_with('@') => sessions().iter().map(|name| format!("@{name}")).collect(),
        [] => subcommands().chain(input::OWN_COMMANDS.map(str::to_owned)).collect(),
        ["approvals"] => ["safe", "auto", "yolo"].map(str::to_owned).into(),
        ["land" | "detach"] if !word.starts_with('-') => worktrees(),
        _ if command.get_name() == huddle.get_name() => paths(word),
        _ if word.starts_with('-') => {
            command.get_arguments().filter_map(|it| Some(format!("--{}", it.get_long()?))).collect()
        }
        _ if command.has_subcommands() => subcommands().collect(),
        _ => [sessions(), paths(word)].concat(),
    }
}

fn sessions() -> Vec<String> {
    let summary =
        commands::existing_room().and_then(|room| room.summary().ok()).unwrap_or_default();
    summary.sessions.iter().map(|it| it.session.name.to_string()).collect()
}

fn worktrees() -> Vec<String> {
    let branches = commands::existing_room().and_then(|room| room.worktrees().branches().ok());
    branches.iter().flatten().map(|it| it.worktree.name.to_string()).collect()
}

/// Hidden files only once their dot has been typed.
fn paths(word: &str) -> Vec<String> {
    let (folder, name) = word.split_at(word.rfind('/').map_or(0, |slash| slash + 1));
    let entries =
        std::fs::read_dir(dragged::with_home(folder).join(".")).into_iter().flatten().flatten();
    let path = |entry: std::fs::DirEntry| {
        let own = entry
            .file_name()
            .into_string()
            .ok()
            .filter(|it| !it.starts_with('.') || name.starts_with('.'))?;
        Some(format!("{folder}{own}{}", if entry.path().is_dir() { "/" } else { "" }))
    };
    entries.filter_map(path).collect()
}
