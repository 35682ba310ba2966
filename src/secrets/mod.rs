//! Finds credentials in text, so that they are gone before it is stored, indexed, titled or cut.

mod assignments;
mod options;
mod rules;
mod values;

use std::fmt::Write as _;
use std::ops::Range;

use crate::text;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Secret {
    pub range: Range<usize>,
    /// What it looks like, such as "GitHub token".
    pub kind: &'static str,
}

/// The secrets in a text, in order and not overlapping.
pub fn scan(text: &str) -> Vec<Secret> {
    let lower_case = text.to_ascii_lowercase();
    let has_any = |keywords: &str| keywords.split('|').any(|keyword| lower_case.contains(keyword));
    let mut found = rules::scan(text, has_any);
    if has_any(assignments::KEYWORDS) {
        found.extend(assignments::scan(text));
    }
    found.extend(options::scan(text));
    found.sort_by_key(|secret| secret.range.start);
    found.dedup_by(|later, earlier| {
        let overlaps = later.range.start < earlier.range.end;
        if overlaps {
            earlier.range.end = earlier.range.end.max(later.range.end);
        }
        overlaps
    });
    found
}

/// The text with each secret replaced. Its lines keep their numbers.
pub fn redact(text: &str, secrets: &[Secret]) -> String {
    let (mut redacted, mut done) = (String::with_capacity(text.len()), 0);
    for Secret { range, kind } in secrets {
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

impl Secret {
    /// Enough to recognise it by, and too little to use.
    pub fn masked(&self, text: &str) -> String {
        let secret = &text[self.range.clone()];
        secret.chars().take((secret.len() / 5).min(4)).chain("********".chars()).collect()
    }
}

#[cfg(test)]
mod tests;
