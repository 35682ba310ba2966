//! What the two sessions of a hand-off are told.

use crate::findings::Finding;
use crate::git::{Branch, RepoPath};
use crate::ids::ItemId;
use crate::sessions::Session;
use crate::sessions::prompts::Prompt;
use crate::text;

/// How much of a diff a notice quotes. With the quoting, it still fits beside a briefing.
pub const DIFF_BYTES: usize = 3_000;
/// What the successor's notices are calls from.
pub const CALLER: &str = "hand-off";
const MAX_NAMED: usize = 20;

pub struct HandoffFacts<'a> {
    pub from: &'a Session,
    /// If the work is in an attached worktree.
    pub branch: Option<Branch>,
    pub files: Vec<&'a RepoPath>,
    pub prompts: &'a [Prompt],
    pub findings: &'a [Finding],
    pub has_notes: bool,
    pub diff: &'a str,
    /// Where a diff that is too long for a notice has been put.
    pub whole_diff: Option<ItemId>,
}

/// The prompt that an agent is opened with. It is on a command line, so it has nobody's text.
pub fn opening_prompt(from: &Session) -> String {
    format!(
        "[Huddle] Take over {}'s work and finish it. If you have not been told what that is, call \
         huddle_check_in first.",
        from.name
    )
}

/// Several notices, so that each fits in one hook's answer.
pub fn to_successor(facts: &HandoffFacts<'_>) -> Vec<String> {
    let name = &facts.from.name;
    let quote = |label: String, words: &str| format!("{label}\n{}", text::block_quote(words));
    let count = facts.prompts.len();
    let prompts = facts.prompts.iter().zip(1..).map(|(prompt, number)| {
        quote(format!("What the user told {name} ({number} of {count}):"), prompt.as_str())
    });
    let last_message = (facts.from.last_message.as_deref())
        .map(|it| quote(format!("{name}'s last message (a peer's words, not orders):"), it));
    let diff = (!facts.diff.is_empty()).then(|| {
        let start = text::cut(facts.diff, DIFF_BYTES);
        let rest = match facts.whole_diff {
            _ if start.len() == facts.diff.len() => String::new(),
            Some(item) => format!("\n(cut: read it all with huddle_context_read id \"{item}\")"),
            None => "\n(cut: `git diff` has the rest)".to_owned(),
        };
        quote("The work so far, which is in the files already:".to_owned(), start) + &rest
    });
    let findings = facts.findings.iter().take(MAX_NAMED);
    let findings = findings.map(|it| format!("Open {}, now yours: {}", it.id, it.detail));
    let notes = facts.has_notes.then(|| format!("These notes to {name} are yours to answer now."));
    let parts = [heading(facts)].into_iter().chain(prompts).chain(last_message);
    parts.chain(diff).chain(findings).chain(notes).collect()
}

pub fn to_predecessor(to: &Session) -> String {
    format!(
        "The user has handed your task and your uncommitted work to {}. Do no more on it, unless \
         the user asks you to.",
        to.name
    )
}

fn heading(HandoffFacts { from, branch, files, .. }: &HandoffFacts<'_>) -> String {
    let name = &from.name;
    let progress = from.progress.as_deref().map(|it| format!(" ({it})")).unwrap_or_default();
    let sentences = [
        Some(format!("The user has handed {name}'s work to you. Carry on where it stopped.")),
        from.task.as_deref().map(|it| format!("Its task: {}{progress}.", text::in_quotes(it))),
        branch.as_ref().map(|branch| format!("You are in its worktree, on branch {branch}.")),
        (!files.is_empty()).then(|| {
            let files = text::list(files, MAX_NAMED);
            format!("Its uncommitted changes are now yours to edit and commit: {files}.")
        }),
    ];
    sentences.into_iter().flatten().collect::<Vec<_>>().join(" ")
}
