//! How the keys are explained: all of them for `?`, and those that apply for the bottom line.

use super::row::Row;

/// A key, and what it does.
pub type KeyHint = (&'static str, &'static str);

const GROUPS: [(&str, &[KeyHint]); 4] = [
    (
        "Move",
        &[
            ("tab h l", "Between panels; so do left and right"),
            ("j k g G", "Between rows; so do up, down, home, end, space and b"),
            ("enter", "Open the row: its whole text, a diff or a repository"),
            ("esc", "Go back"),
            ("q", "Quit"),
        ],
    ),
    (
        "Talk",
        &[
            ("n", "Write to the selected session, or answer in a discussion"),
            ("a", "Write to all"),
            ("m", "Mark the notes to you as read"),
        ],
    ),
    (
        "The selected session's work",
        &[
            ("d", "Show its diff"),
            ("D", "Show everybody's diff, by author"),
            ("c", "Commit it; asks for the message"),
            ("u", "Undo it; shows what would change, and asks"),
            ("H", "Hand it off; asks to whom"),
            ("L", "Land its attached branch; asks first"),
            ("r", "Release the selected claim, or all of the session's"),
        ],
    ),
    (
        "While you write",
        &[
            ("ctrl-arrows", "Move by words; so do alt-b and alt-f"),
            ("ctrl-w u k", "Delete a word, everything, or to the end"),
            ("alt-enter", "Start a new line"),
        ],
    ),
];

pub fn help() -> String {
    let group = |(title, keys): (&str, &[KeyHint])| {
        let keys = keys.iter().map(|(key, meaning)| format!("  {key:12} {meaning}"));
        [title.to_owned()].into_iter().chain(keys).collect::<Vec<_>>().join("\n")
    };
    GROUPS.map(group).join("\n\n")
}

/// What can be done with a row, the most useful first.
pub fn for_row(row: Option<&Row>) -> Vec<KeyHint> {
    let has = |test: fn(&Row) -> bool| row.is_some_and(test);
    let has_agent = has(|row| row.session.as_ref().is_some_and(|name| !name.is_person()));
    let is_question = has(|row| row.question.is_some());
    let hints = [
        (is_question, ("n", "answer")),
        (has(|row| row.is_unread), ("m", "mark read")),
        (row.is_some(), ("enter", "open")),
        (has(|row| row.worktree.is_some()), ("L", "land")),
        (has(|row| row.claim.is_some()), ("r", "release")),
        (has_agent && !is_question, ("n", "note")),
        (has_agent, ("d", "diff")),
        (has_agent, ("c", "commit")),
        (has_agent, ("u", "undo")),
        (has_agent, ("H", "hand off")),
        (true, ("tab", "panel")),
    ];
    hints.into_iter().filter_map(|(applies, hint)| applies.then_some(hint)).collect()
}
