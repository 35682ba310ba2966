//! The words of what Huddle itself tells a session.

use crate::claims::Target;
use crate::context::Item;
use crate::contract::Version;
use crate::git::RepoPath;
use crate::sessions::Session;
use crate::text;

/// Leaves room, within an agent's limit, for the pointer to the rest.
const DIFF_BYTES: usize = 5_000;

pub fn taken_over(by: &Session, target: &Target) -> String {
    format!(
        "{} took over {target} from you. Read it again before you rely on it.",
        by.name.to_model()
    )
}

pub fn released_by_person(targets: &[&Target]) -> String {
    format!("The user released your claim on {}.", text::list(targets, 10))
}

pub fn also_elsewhere(other: &Session, target: &Target) -> String {
    let place = target.checkout().map(ToString::to_string).unwrap_or_default();
    let other = other.name.to_model();
    format!(
        "{other} is also working on {target}, in {place}. Nothing is blocked, but the two may conflict when merged."
    )
}

pub fn left_behind(by: &Session, path: &RepoPath) -> String {
    format!(
        "{path} has uncommitted work by {}, which has ended. Keep it unless the user says otherwise.",
        by.name
    )
}

pub fn finished(session: &Session, summary: &str) -> String {
    let summary = text::in_quotes(&text::headline(summary, 300).unwrap_or_default());
    format!("{} has finished and released its claims. In its words: {summary}", session.name)
}

pub fn on_screen(by: &Session, items: &[&Item]) -> String {
    let items = text::list(items, 10);
    format!("{} put {items} on the screen. Read with huddle_context_read.", by.name.to_model())
}

pub fn amended(version: &Version, diff: &str) -> String {
    let shown = text::block_quote(diff);
    let fitted = text::cut(&shown, DIFF_BYTES);
    let rest = if fitted.len() < shown.len() {
        "\n(cut: read it all with huddle_context_read id \"contract\")"
    } else {
        ""
    };
    let (author, reason) = (version.author.to_model(), text::in_quotes(&version.reason));
    format!("{author} changed the contract to v{}: {reason}\n{fitted}{rest}", version.number)
}

pub fn contract_copy() -> String {
    "This is only a copy of the contract, and nobody else sees your edit. Use huddle_amend_contract.".to_owned()
}
