//! A diff that settles its doubtful lines by whose they are.
//!
//! Where lines repeat, as `}` and blank ones do, many diffs are equally short. Any of them will do
//! for a reader, but one that puts a new function inside a peer's would split both between two
//! commits. So the library's diff is trusted only for the lines that occur once, and each stretch
//! between those is aligned again at the lowest cost.

use std::collections::HashMap;
use std::ops::Range;
use std::time::{Duration, Instant};

use similar::{Algorithm, DiffOp};

use super::split::{indentation, is_blank};

/// What it costs to add a line, and as a rule to remove one.
pub(super) const LINE: u32 = 1_000;
const HUNK: u32 = 50;
/// How far beyond the first and the last difference a hunk may slide.
pub(super) const MARGIN: usize = 64;
/// A stretch with more pairs of lines than this keeps the library's diff.
const MAX_PAIRS: usize = 100_000;

/// It is reached only by such a change as sorting a huge file, whose rest then counts as one hunk.
const MAX_TIME: Duration = Duration::from_millis(250);

/// The lines `old` have become the lines `new`. Either may be empty.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Hunk {
    pub old: Range<usize>,
    pub new: Range<usize>,
}

pub(super) struct Alignment<'a> {
    pub old: &'a [&'a [u8]],
    pub new: &'a [&'a [u8]],
    /// What it costs to remove an old line.
    pub removal: &'a dyn Fn(usize) -> u32,
    /// What it costs to begin or end a hunk just before an old line.
    pub cut: &'a dyn Fn(usize) -> u32,
}

/// For lines that are nobody's in particular.
pub(super) fn plain_hunks(old: &[&[u8]], new: &[&[u8]]) -> Vec<Hunk> {
    Alignment { old, new, removal: &|_| LINE, cut: &|_| 0 }.hunks()
}

impl Alignment<'_> {
    pub fn hunks(&self) -> Vec<Hunk> {
        let Self { old, new, .. } = *self;
        let is_same = |(old, new): &(&&[u8], &&[u8])| old == new;
        let start = old.iter().zip(new).take_while(is_same).count();
        let backwards = old[start..].iter().rev().zip(new[start..].iter().rev());
        let tail = backwards.take_while(is_same).count().saturating_sub(MARGIN);
        let start = start.saturating_sub(MARGIN);
        let whole = Hunk { old: start..old.len() - tail, new: start..new.len() - tail };

        let mut counts: HashMap<&[u8], usize> = HashMap::new();
        for text in old[whole.old.clone()].iter().chain(&new[whole.new.clone()]) {
            *counts.entry(text).or_default() += 1;
        }
        let is_anchor = |&(at, _): &(usize, usize)| counts[old[at]] == 2 && !is_blank(old[at]);
        let ops = similar::capture_diff_deadline(
            Algorithm::Myers,
            old,
            whole.old.clone(),
            new,
            whole.new.clone(),
            Some(Instant::now() + MAX_TIME),
        );
        let (mut hunks, mut rough, mut from) = (Vec::new(), Vec::new(), (start, start));
        for op in ops {
            if !matches!(op, DiffOp::Equal { .. }) {
                rough.push(Hunk { old: op.old_range(), new: op.new_range() });
                continue;
            }
            for anchor in op.old_range().zip(op.new_range()).filter(is_anchor) {
                let stretch = Hunk { old: from.0..anchor.0, new: from.1..anchor.1 };
                hunks.extend(self.refine(&stretch, std::mem::take(&mut rough)));
                from = (anchor.0 + 1, anchor.1 + 1);
            }
        }
        let stretch = Hunk { old: from.0..whole.old.end, new: from.1..whole.new.end };
        hunks.extend(self.refine(&stretch, rough));
        hunks
    }

    fn refine(&self, stretch: &Hunk, rough: Vec<Hunk>) -> Vec<Hunk> {
        if rough.is_empty() || stretch.old.len() * stretch.new.len() > MAX_PAIRS {
            return rough;
        }
        let costs = self.costs_to_go(stretch);
        let (mut hunks, mut opened) = (Vec::new(), None);
        let mut at = (stretch.old.start, stretch.new.start);
        loop {
            let steps = self.steps(stretch, &costs, at);
            // On a tie a hunk starts as late as it can, as git's do.
            match opened {
                None if at == (stretch.old.end, stretch.new.end) => return hunks,
                None if steps.keep <= steps.change() + HUNK + steps.edge => {
                    at = (at.0 + 1, at.1 + 1);
                }
                None => opened = Some(at),
                Some((old, new)) if steps.keep + steps.edge <= steps.change() => {
                    hunks.push(Hunk { old: old..at.0, new: new..at.1 });
                    opened = None;
                }
                Some(_) if steps.remove <= steps.add => at.0 += 1,
                Some(_) => at.1 += 1,
            }
        }
    }

    fn costs_to_go(&self, stretch: &Hunk) -> CostsToGo {
        let edges = |lines, range: &Range<usize>| -> Vec<u32> {
            (range.start..=range.end).map(|at| awkwardness(lines, at)).collect()
        };
        let mut costs = CostsToGo {
            old_edges: edges(self.old, &stretch.old),
            new_edges: edges(self.new, &stretch.new),
            cells: vec![[0; 2]; (stretch.old.len() + 1) * (stretch.new.len() + 1)],
        };
        for (edge, at) in costs.old_edges.iter_mut().zip(stretch.old.start..) {
            *edge += (self.cut)(at);
        }
        let mut cell = costs.cells.len();
        for old in (stretch.old.start..=stretch.old.end).rev() {
            for new in (stretch.new.start..=stretch.new.end).rev() {
                let steps = self.steps(stretch, &costs, (old, new));
                cell -= 1;
                costs.cells[cell] = [
                    steps.keep.min(steps.change() + HUNK + steps.edge),
                    steps.change().min(steps.keep + steps.edge),
                ];
            }
        }
        costs
    }

    fn steps(&self, stretch: &Hunk, costs: &CostsToGo, (old, new): (usize, usize)) -> Steps {
        const NEVER: u32 = u32::MAX / 4;
        let (row, column) = (old - stretch.old.start, new - stretch.new.start);
        let cell = |row: usize, column| costs.cells[row * costs.new_edges.len() + column];
        let (has_old, has_new) = (old < stretch.old.end, new < stretch.new.end);
        Steps {
            keep: match (has_old, has_new) {
                (false, false) => 0,
                (true, true) if self.old[old] == self.new[new] => cell(row + 1, column + 1)[0],
                _ => NEVER,
            },
            remove: if has_old { cell(row + 1, column)[1] + (self.removal)(old) } else { NEVER },
            add: if has_new { cell(row, column + 1)[1] + LINE } else { NEVER },
            edge: costs.old_edges[row] + costs.new_edges[column],
        }
    }
}

struct CostsToGo {
    old_edges: Vec<u32>,
    new_edges: Vec<u32>,
    /// From each pair of positions to the stretch's end: from outside a hunk, and from inside one.
    cells: Vec<[u32; 2]>,
}

/// What the rest of a stretch costs, by the step that is taken next.
struct Steps {
    keep: u32,
    remove: u32,
    add: u32,
    /// To begin or end a hunk here.
    edge: u32,
}

impl Steps {
    fn change(&self) -> u32 {
        self.remove.min(self.add)
    }
}

/// People add and remove whole blocks, which start after a blank line, at a shallow indentation.
fn awkwardness(lines: &[&[u8]], at: usize) -> u32 {
    let (Some(before), Some(after)) = (lines[..at].last(), lines.get(at)) else { return 0 };
    let next_words = lines[at..].iter().take(4).find(|text| !is_blank(text));
    let depth = next_words.map_or(0, |text| indentation(text)).min(16);
    let gap = match (is_blank(before), is_blank(after)) {
        (true, false) => 0,
        (_, true) => 1,
        (false, false) => 4,
    };
    gap + u32::try_from(depth).unwrap_or_default()
}
