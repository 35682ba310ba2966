//! A three-way merge in which lines that are added side by side are no conflict, as they are to git.

use super::LineRanges;
use super::align::{self, Hunk};
use super::split::{self, TextLine};

/// `ours`, with what takes `base` to `theirs`. Where both have changed a line `ours` stays, and the
/// content is the error.
pub fn merge(base: &[u8], ours: &[u8], theirs: &[u8]) -> Result<Vec<u8>, Vec<u8>> {
    let has_byte_order_mark = split::has_byte_order_mark(ours);
    let [base, ours, mut theirs] = [base, ours, theirs].map(split::split);
    for line in &mut theirs {
        line.is_crlf = ours.first().map_or(line.is_crlf, |first| first.is_crlf);
    }
    let hunks_to =
        |side: &[TextLine]| align::plain_hunks(&split::texts(&base), &split::texts(side));
    let our_hunks = hunks_to(&ours);
    let (mut merged, mut done, mut is_clean) = (Vec::new(), 0, true);
    for hunk in hunks_to(&theirs) {
        let lines = split::texts(&theirs[hunk.new.clone()]);
        let has_it = |our: &Hunk| {
            let ours = split::texts(&ours[our.new.clone()]);
            our.old.start <= hunk.old.start
                && hunk.old.end <= our.old.end
                && if lines.is_empty() {
                    ours.is_empty()
                } else {
                    ours.windows(lines.len()).any(|it| it == lines)
                }
        };
        if our_hunks.iter().any(has_it) {
            continue;
        }
        for Hunk { old, new } in line_by_line(hunk) {
            if our_hunks.iter().any(|our| our.old.start < old.end && old.start < our.old.end) {
                is_clean = false;
                continue;
            }
            let above = our_hunks.iter().rfind(|our| our.old.end <= old.start);
            let start = above.map_or(old.start, |our| our.new.end + old.start - our.old.end);
            merged.extend(ours[done..start].iter().chain(&theirs[new]));
            done = start + old.len();
        }
    }
    merged.extend(&ours[done..]);
    let content = split::join(merged.into_iter(), has_byte_order_mark);
    if is_clean { Ok(content) } else { Err(content) }
}

/// The lines of `base` that each of two edits changes or removes.
pub fn changed_by_both(base: &[u8], one: &[u8], other: &[u8]) -> LineRanges {
    let base = split::split(base);
    let [one, other] = [one, other]
        .map(|side| align::plain_hunks(&split::texts(&base), &split::texts(&split::split(side))));
    let changed = one.into_iter().flat_map(|hunk| hunk.old);
    changed.filter(|at| other.iter().any(|hunk| hunk.old.contains(at))).map(|at| at + 1).collect()
}

/// Lines that have changed one for one can be merged one by one.
fn line_by_line(Hunk { old, new }: Hunk) -> Vec<Hunk> {
    if old.len() != new.len() {
        return vec![Hunk { old, new }];
    }
    old.zip(new).map(|(old, new)| Hunk { old: old..old + 1, new: new..new + 1 }).collect()
}
