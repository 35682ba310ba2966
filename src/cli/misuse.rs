//! What to say of a command line that clap has refused.

use clap::error::{ContextKind, ContextValue, ErrorKind};

use crate::error::Error;

/// Words that people bring from git and other tools, and what does that job here.
const FOREIGN_WORDS: &[(&[&str], &str)] = &[
    (&["diff", "show"], "`huddle changes --diff` shows each session's uncommitted work"),
    (&["blame"], "`huddle changes` shows whose the uncommitted work is"),
    (&["log", "logs", "history"], "`huddle story` tells who did what"),
    (&["reflog"], "`huddle restore PATH --list` lists the contents that can be brought back"),
    (
        &["init", "install", "start"],
        "`huddle setup` chooses your agents and connects them to this project",
    ),
    (&["uninstall", "deinit"], "`huddle disconnect` takes Huddle out of this project"),
    (
        &["ls", "list", "ps", "who", "sessions"],
        "`huddle peers` lists the sessions and their claims",
    ),
    (
        &["stash"],
        "nothing has to be set aside: `huddle commit SESSION -m TEXT` commits one session's lines, \
         and `huddle test SESSION` tests them",
    ),
    (
        &["revert", "reset", "clean"],
        "`huddle undo SESSION` takes back a session's uncommitted edits, and `huddle restore PATH` \
         brings a file back",
    ),
    (&["merge", "rebase"], "`huddle land` tests an attached branch and merges it"),
    (&["push", "pr"], "`huddle land --pr` tests an attached branch and opens a pull request"),
    (
        &["branch", "checkout", "switch", "worktree"],
        "`huddle attach AGENT` opens an agent on a branch of its own, and `huddle peers` lists those",
    ),
    (
        &["rm", "remove"],
        "`huddle detach NAME` removes a worktree, and `huddle ctx rm ID` an item on the screen",
    ),
    (
        &["grep", "search"],
        "`huddle ctx search TEXT` searches the screen, and `huddle memory` decisions",
    ),
    (&["lock"], "`huddle claim PATH` keeps sessions out of a file"),
    (&["unlock"], "`huddle release PATH` lets go of a claim"),
    (&["watch", "top"], "`huddle view` shows the room live"),
    (&["config"], "settings go in `huddle.toml`, and `huddle agents` chooses your agents"),
    (&["fsck"], "`huddle doctor` checks git, the room and each agent"),
    (&["clone", "fetch", "pull", "remote", "tag"], "use git for that, as you always do"),
    (&["version"], "`huddle --version` prints it"),
];

pub fn is_foreign_word(word: &str) -> bool {
    FOREIGN_WORDS.iter().any(|(words, _)| words.contains(&word))
}

/// Points to the right command, if the command that was asked for is another tool's.
pub fn foreign_command(refusal: &clap::Error, arguments: &[String]) -> Option<Error> {
    let Some(ContextValue::String(word)) = refusal.get(ContextKind::InvalidSubcommand) else {
        return None;
    };
    // In `huddle ctx ls`, the word is asked of another command.
    let first = arguments.iter().find(|it| !it.starts_with('-') && *it != "help")?;
    if refusal.kind() != ErrorKind::InvalidSubcommand || first != word {
        return None;
    }
    let (_, hint) = FOREIGN_WORDS.iter().find(|(words, _)| words.contains(&word.as_str()))?;
    Some(Error::misuse(format!("Huddle has no `{word}` command")).hint(*hint))
}

/// For `--json`. Clap's first paragraph is the problem, and the rest is usage.
pub fn as_error(refusal: &clap::Error) -> Error {
    let rendered = refusal.to_string();
    let problem = rendered.trim_start_matches("error: ").lines().take_while(|it| !it.is_empty());
    Error::misuse(problem.map(str::trim).collect::<Vec<_>>().join(" ")).hint("see `--help`")
}

#[cfg(test)]
#[test]
fn no_foreign_word_is_a_command_and_every_command_that_is_pointed_to_exists() {
    let huddle = super::command_line();
    for (words, hint) in FOREIGN_WORDS {
        assert_eq!(words.iter().find(|word| huddle.find_subcommand(word).is_some()), None);
        for command in hint.split('`').filter(|quoted| quoted.starts_with("huddle ")) {
            let refusal = huddle.clone().try_get_matches_from(command.split(' ')).err();
            assert!(refusal.as_ref().is_none_or(|it| !it.use_stderr()), "{command}: {refusal:?}");
        }
    }
}
