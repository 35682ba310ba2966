//! Finds credentials in text, so that they are gone before it is stored, indexed, titled or cut.

mod assignments;
mod rules;
mod values;

use std::fmt::Write as _;
use std::ops::Range;

use crate::text;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    pub range: Range<usize>,
    /// What it looks like, such as "GitHub token".
    pub kind: &'static str,
}

/// The secrets in a text, in order and not overlapping.
pub fn scan(text: &str) -> Vec<Finding> {
    let mut found = rules::scan(text);
    found.sort_by_key(|finding| finding.range.start);
    found.dedup_by(|later, earlier| {
        let overlaps = later.range.start < earlier.range.end;
        if overlaps {
            earlier.range.end = earlier.range.end.max(later.range.end);
        }
        overlaps
    });
    found
}

/// The text with each finding replaced. Its lines keep their numbers.
pub fn redact(text: &str, findings: &[Finding]) -> String {
    let (mut redacted, mut done) = (String::with_capacity(text.len()), 0);
    for Finding { range, kind } in findings {
        let line_breaks = "\n".repeat(text[range.clone()].matches('\n').count());
        let _infallible =
            write!(redacted, "{}[REDACTED {kind}]{line_breaks}", &text[done..range.start]);
        done = range.end;
    }
    redacted + &text[done..]
}

/// Somebody's words, made fit to keep and to show: plain, and with no secret in them.
pub fn scrub(words: &str) -> String {
    let plain = text::plain(words);
    redact(&plain, &scan(&plain))
}

/// As [`text::headline`], of words that are scrubbed before they are cut.
pub fn headline(words: &str, width: usize) -> Option<String> {
    text::headline(&scrub(words), width)
}

impl Finding {
    /// Enough to recognise it by, and too little to use.
    pub fn masked(&self, text: &str) -> String {
        let secret = &text[self.range.clone()];
        secret.chars().take((secret.len() / 5).min(4)).chain("********".chars()).collect()
    }
}

#[cfg(test)]
mod tests;
