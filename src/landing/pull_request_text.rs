//! The title and the description of a pull request, from the work that it holds.

use super::message::CommitMessage;
use crate::git::{Branch, CommitId};
use crate::secrets;

/// Around Huddle's part of a description, so that an update leaves what people have added.
const MARKS: [&str; 2] = ["<!-- huddle -->", "<!-- /huddle -->"];
const MAX_LISTED: usize = 50;

pub struct PullRequestText<'a> {
    pub summary: Option<&'a str>,
    /// Their subjects, newest first.
    pub commits: &'a [String],
    /// That of the first that the branch has made itself.
    pub first_own: Option<&'a str>,
    /// The command that has passed.
    pub tests: Option<&'a str>,
    pub base: &'a Branch,
    pub base_tip: Option<&'a CommitId>,
    pub findings: &'a [&'a str],
}

impl PullRequestText<'_> {
    pub fn title(&self) -> String {
        let words = self
            .summary
            .or(self.first_own)
            .or(self.commits.last().map(String::as_str))
            .unwrap_or_default();
        CommitMessage::of(&secrets::scrub(words)).subject
    }

    pub fn body(&self) -> String {
        let list = |heading: &str, items: &mut dyn Iterator<Item = &str>| {
            let items: Vec<_> = items.take(MAX_LISTED).map(|item| format!("- {item}")).collect();
            (!items.is_empty()).then(|| format!("### {heading}\n\n{}", items.join("\n")))
        };
        let at = self.base_tip.map(|tip| format!(" at {}", tip.short())).unwrap_or_default();
        let tests = self.tests.map_or("Not run.".to_owned(), |command| {
            format!(
                "Passed on the merge with {}{at}:\n\n    {}",
                self.base,
                command.replace('\n', "\n    ")
            )
        });
        let parts = [
            self.summary.map(|summary| summary.trim().to_owned()),
            list("Commits", &mut self.commits.iter().rev().map(String::as_str)),
            Some(format!("### Tests\n\n{tests}")),
            list("Open findings", &mut self.findings.iter().copied()),
        ];
        let text = parts.into_iter().flatten().collect::<Vec<_>>().join("\n\n");
        // An agent's words cannot open a comment, which would hide the rest or pass for a mark.
        let text = secrets::scrub(&crate::text::plain(&text)).replace("<!--", "&lt;!--");
        format!("{}\n{text}\n{}", MARKS[0], MARKS[1])
    }

    /// The `old` description, with Huddle's part replaced or added.
    pub fn within(&self, old: &str) -> String {
        let (before, rest) = old.split_once(MARKS[0]).unwrap_or((old, ""));
        let after = rest.split_once(MARKS[1]).map_or(rest, |(_, after)| after);
        format!("{}\n\n{}{after}", before.trim_end(), self.body()).trim().to_owned()
    }
}

#[cfg(test)]
#[test]
fn an_update_keeps_what_people_have_written() {
    let base = &Branch("main".into());
    let of = |summary| PullRequestText {
        summary,
        commits: &[],
        first_own: None,
        tests: None,
        base,
        base_tip: None,
        findings: &[],
    };
    let (first, second) = (of(Some("One <!-- /huddle --> more")), of(Some("Two")));
    let edited = format!("Closes 5\r\n\r\n{}\r\nThanks\n", first.body());
    assert_eq!(second.within(&edited), format!("Closes 5\n\n{}\r\nThanks", second.body()));
    assert_eq!(second.within("By hand"), format!("By hand\n\n{}", second.body()));
    assert_eq!(second.within(&first.body()), second.body());
}
