//! Says where two sides' edits of one file collide, in each side's own line numbers.

use std::ops::Range;
use std::time::Duration;

use similar::{DiffOp, TextDiff};

use crate::error::Result;
use crate::git::{BlobId, History, RepoPath};
use crate::text;

const MAX_RANGES: usize = 5;

/// The `blobs` are of the file once merged, and as each side has it.
pub(super) fn describe(
    history: &History,
    path: &RepoPath,
    blobs: &[Option<BlobId>; 3],
    [one, other]: [&str; 2],
) -> Result<String> {
    let [marked, ours, theirs] =
        blobs.each_ref().map(|blob| blob.as_ref().map(|blob| history.text(blob)).transpose());
    let marked = marked?.unwrap_or_default();
    let [first, second] = conflict_sections(&marked);
    let place = |text: &str, sections: &[Range<usize>]| describe_lines(text, &marked, sections);
    let how = match (ours?, theirs?) {
        (Some(ours), Some(theirs)) if !first.is_empty() => format!(
            "{one} changed {} and {other} changed {}",
            place(&ours, &first),
            place(&theirs, &second)
        ),
        (None, Some(_)) if !first.is_empty() => moved(other, one),
        (Some(_), None) if !first.is_empty() => moved(one, other),
        (None, Some(_)) => format!("{one} has deleted or moved it, and {other} has changed it"),
        (Some(_), None) => format!("{other} has deleted or moved it, and {one} has changed it"),
        _ => format!("{one} and {other} have both changed it, and git cannot combine them"),
    };
    Ok(format!("{path} would conflict when merged: {how}."))
}

fn moved(mover: &str, editor: &str) -> String {
    format!("{mover} has moved it here, and {editor} has changed the same lines under its old name")
}

/// Each side's lines between the conflict markers, counted from 0.
fn conflict_sections(marked: &str) -> [Vec<Range<usize>>; 2] {
    let mut sections = [Vec::new(), Vec::new()];
    let mut open = None;
    for (number, line) in marked.split_inclusive('\n').enumerate() {
        open = match (line.get(..7), open) {
            (Some("<<<<<<<"), None) => Some((Some(0), number + 1)),
            // The base's lines, where git is set to show them.
            (Some("|||||||"), Some((Some(0), start))) => {
                sections[0].push(start..number);
                Some((None, start))
            }
            (Some("======="), Some((side @ (None | Some(0)), start))) => {
                sections[0].extend(side.map(|_| start..number));
                Some((Some(1), number + 1))
            }
            (Some(">>>>>>>"), Some((Some(1), start))) => {
                sections[1].push(start..number);
                None
            }
            _ => open,
        };
    }
    sections
}

/// `line 3`, or `lines 3-5, 20`: where the `sections` of the `marked` file are in one side's.
fn describe_lines(own: &str, marked: &str, sections: &[Range<usize>]) -> String {
    let diff = TextDiff::configure().timeout(Duration::from_millis(300)).diff_lines(own, marked);
    let own_line = |line: usize| {
        let nearest = diff.ops().iter().rev().find_map(|op| match *op {
            DiffOp::Equal { old_index, new_index, len } if new_index <= line => {
                Some(old_index + (line - new_index).min(len))
            }
            _ => None,
        });
        nearest.unwrap_or(0) + 1
    };
    let ranges = sections.iter().map(|section| match (own_line(section.start), section.len()) {
        (first, 0 | 1) => first.to_string(),
        (first, length) => format!("{first}-{}", first + length - 1),
    });
    let is_one = matches!(sections, [only] if only.len() < 2);
    format!("line{} {}", if is_one { "" } else { "s" }, text::list(ranges, MAX_RANGES))
}
