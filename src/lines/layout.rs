//! Tells a formatter's changes from real ones, so that a line that is only laid out anew stays its
//! author's.

use super::align::Hunk;
use super::split::{TextLine, is_blank};
use super::weave::{LineAuthor, WovenLine};
use crate::ids::SessionId;

/// Besides white space, formatters add, drop and swap these.
const PUNCTUATION: &[u8] = b"'\"`,;()";

/// A part of a change, and whose work it counts as.
pub(super) struct Piece {
    pub hunk: Hunk,
    pub author: LineAuthor,
    /// Whether it only lays out or moves lines.
    pub is_layout: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Difference {
    /// The same words, on the same lines or on others.
    Layout,
    BlankLines,
    Real,
}

struct Sides<'a> {
    old: &'a [&'a WovenLine],
    new: &'a [TextLine],
}

/// Cuts a program's change into pieces, each with the author that it counts for.
pub(super) fn pieces(
    old: &[&WovenLine],
    new: &[TextLine],
    hunks: Vec<Hunk>,
    session: SessionId,
) -> Vec<Piece> {
    let sides = Sides { old, new };
    let parts: Vec<_> = hunks.into_iter().flat_map(|hunk| sides.take_apart(hunk)).collect();
    let real = || parts.iter().filter(|it| it.1 == Difference::Real).map(|it| &it.0);
    let mut moved = sides.moved_lines(real());
    let is_only_formatting = moved.is_some();
    let own = LineAuthor::Session(session);
    let is_of_others = |(hunk, difference): &(Hunk, Difference)| {
        *difference == Difference::Layout
            && old[hunk.old.clone()].iter().any(|it| it.writer().is_some_and(|it| it != session))
    };
    let of_committed = match is_only_formatting {
        true if parts.iter().any(is_of_others) => LineAuthor::Formatter { run_by: session },
        true => LineAuthor::Layout { laid_out_by: session },
        false => own,
    };
    let last_writer = |lines: &[&WovenLine]| {
        lines.iter().rev().find_map(|it| it.writer()).map(LineAuthor::Session)
    };

    let mut pieces = Vec::new();
    for (hunk, difference) in parts {
        let replaced = &old[hunk.old.clone()];
        let author = match (difference, &mut moved) {
            (Difference::BlankLines, Some(_)) if replaced.is_empty() => {
                let around = hunk.old.start.saturating_sub(1)..old.len().min(hunk.old.end + 1);
                last_writer(&old[around]).unwrap_or(of_committed)
            }
            (Difference::Layout, _) | (Difference::BlankLines, Some(_)) => {
                last_writer(replaced).unwrap_or(of_committed)
            }
            (Difference::Real, Some(moved)) => {
                pieces.extend(sides.pieces_of_move(&hunk, moved, own));
                continue;
            }
            (_, None) => own,
        };
        pieces.push(Piece {
            hunk,
            author,
            is_layout: author != own || difference == Difference::Layout,
        });
    }
    pieces
}

impl Sides<'_> {
    /// Takes off each end of a hunk what differs only in layout. The middle is real.
    fn take_apart(&self, mut rest: Hunk) -> Vec<(Hunk, Difference)> {
        let (mut front, mut back) = (Vec::new(), Vec::new());
        while let Some(((old, new), difference)) = {
            let old = self.old[rest.old.clone()].iter().map(|it| &it.line);
            first_match(old, self.new[rest.new.clone()].iter())
        } {
            let start = (rest.old.start, rest.new.start);
            (rest.old.start, rest.new.start) = (start.0 + old, start.1 + new);
            front.push((
                Hunk { old: start.0..start.0 + old, new: start.1..start.1 + new },
                difference,
            ));
        }
        while let Some(((old, new), difference)) = {
            let reversed = |line: &TextLine| TextLine {
                text: line.text.iter().rev().copied().collect(),
                ..*line
            };
            let old = self.old[rest.old.clone()].iter().rev().map(|it| reversed(&it.line));
            first_match(old, self.new[rest.new.clone()].iter().rev().map(reversed))
        } {
            let end = (rest.old.end, rest.new.end);
            (rest.old.end, rest.new.end) = (end.0 - old, end.1 - new);
            back.push((Hunk { old: end.0 - old..end.0, new: end.1 - new..end.1 }, difference));
        }
        front.extend((rest.old.len() + rest.new.len() > 0).then_some((rest, Difference::Real)));
        front.extend(back.into_iter().rev());
        front
    }

    /// If these hunks only put lines in another order, as sorting imports does, those lines.
    fn moved_lines<'h>(
        &self,
        hunks: impl Iterator<Item = &'h Hunk>,
    ) -> Option<Vec<(Vec<u8>, Option<SessionId>)>> {
        let (mut gone, mut come) = (Vec::new(), Vec::new());
        for Hunk { old, new } in hunks {
            gone.extend(self.old[old.clone()].iter().map(|it| (essence(&it.line), it.writer())));
            come.extend(self.new[new.clone()].iter().map(essence));
        }
        gone.sort();
        come.sort();
        gone.iter().map(|it| &it.0).eq(&come).then_some(gone)
    }

    /// A piece for each line, since each goes with its own author.
    fn pieces_of_move(
        &self,
        Hunk { old, new }: &Hunk,
        moved: &mut Vec<(Vec<u8>, Option<SessionId>)>,
        own: LineAuthor,
    ) -> Vec<Piece> {
        let author = |writer: Option<SessionId>| writer.map_or(own, LineAuthor::Session);
        let leaving = old.clone().map(|at| Piece {
            hunk: Hunk { old: at..at + 1, new: new.start..new.start },
            author: author(self.old[at].writer()),
            is_layout: true,
        });
        let arriving = new.clone().map(|at| {
            let found = moved.binary_search_by_key(&&essence(&self.new[at]), |it| &it.0);
            let writer = found.ok().and_then(|found| moved.remove(found).1);
            Piece {
                hunk: Hunk { old: old.end..old.end, new: at..at + 1 },
                author: author(writer),
                is_layout: true,
            }
        });
        leaving.chain(arriving).collect()
    }
}

/// How many lines at the start of each side say the same, if any do.
fn first_match(
    old: impl Iterator<Item = impl std::borrow::Borrow<TextLine>>,
    new: impl Iterator<Item = impl std::borrow::Borrow<TextLine>>,
) -> Option<((usize, usize), Difference)> {
    let describe = |line: &TextLine| (is_blank(&line.text), essence(line));
    let mut old = old.map(|it| describe(it.borrow())).peekable();
    let mut new = new.map(|it| describe(it.borrow())).peekable();
    let is_blank = |side: Option<&(bool, _)>| usize::from(side.is_some_and(|it| it.0));
    let blanks = (is_blank(old.peek()), is_blank(new.peek()));
    if blanks != (0, 0) {
        return Some((blanks, Difference::BlankLines));
    }
    let (mut old_words, mut new_words, mut counts) = (old.next()?.1, new.next()?.1, (1, 1));
    while old_words != new_words {
        if new_words.starts_with(&old_words) {
            old_words.extend(old.next()?.1);
            counts.0 += 1;
        } else if old_words.starts_with(&new_words) {
            new_words.extend(new.next()?.1);
            counts.1 += 1;
        } else {
            return None;
        }
    }
    // A closing bracket on a line of its own goes with what it closes.
    let is_punctuation = |(is_blank, words): &(bool, Vec<u8>)| !is_blank && words.is_empty();
    counts.0 += old.take_while(is_punctuation).count();
    counts.1 += new.take_while(is_punctuation).count();
    Some((counts, Difference::Layout))
}

/// What no formatter changes.
fn essence(line: &TextLine) -> Vec<u8> {
    let matters = |byte: &u8| !byte.is_ascii_whitespace() && !PUNCTUATION.contains(byte);
    line.text.iter().copied().filter(matters).collect()
}
