//! Brings a weave up to a file's next content.

use std::rc::Rc;

use super::align::{self, Alignment, Hunk, LINE};
use super::layout::{self, Piece};
use super::split::{self, TextLine, has_words, indentation, is_blank};
use super::weave::{LineAuthor, LineMarks, Weave, WovenLine};
use crate::ids::SessionId;
use crate::text;

/// Of two readings of a change, the one that leaves others' lines alone and in one piece is taken.
const OTHERS_LINE: u32 = 4 * LINE;
const CUT_IN_OTHERS_LINES: u32 = 300;

/// Who has written a content, and how.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Writer {
    /// An edit tool, which means all that it changes.
    Tool(SessionId),
    /// A command, or the person. Either may have run a formatter.
    Program(SessionId),
}

/// Another session's work that a change has undone.
#[derive(Clone, Debug)]
pub struct TouchedLine {
    pub author: SessionId,
    /// In the content before the change.
    pub number: usize,
    /// Whether the author had removed it and it is back, as opposed to the reverse.
    pub is_brought_back: bool,
    text: Rc<[u8]>,
}

impl Weave {
    /// Makes `content` the present one, and gives the lines of others that this undoes.
    pub fn change(&mut self, writer: Writer, content: &[u8]) -> Vec<TouchedLine> {
        let (Writer::Tool(session) | Writer::Program(session)) = writer;
        let new = split::split(content);
        let present: Vec<&WovenLine> = self.lines.iter().filter(|it| it.is_present()).collect();
        let hunks = hunks(&present, &new, session);
        let pieces = match writer {
            Writer::Program(_) => layout::pieces(&present, &new, hunks, session),
            Writer::Tool(_) => {
                let author = LineAuthor::Session(session);
                hunks.into_iter().map(|hunk| Piece { hunk, author, is_layout: false }).collect()
            }
        };
        self.take_over_layout(&pieces);
        let is_new_file = self.lines.iter().all(|it| it.marks.added.is_some());
        let mut change = Reweaving {
            old: std::mem::take(&mut self.lines).into_iter().peekable(),
            new: &new,
            at: (0, 0),
            woven: Vec::with_capacity(new.len()),
            touched: Vec::new(),
            is_new_file,
        };
        for piece in &pieces {
            change.keep_until(piece.hunk.old.start);
            change.replace(piece);
        }
        change.keep_until(usize::MAX);
        (self.lines, self.has_byte_order_mark) =
            (change.woven, split::has_byte_order_mark(content));
        self.forget_if_void(session);
        change.touched
    }

    /// Makes the layout of each line that is about to change the work of whoever changes it.
    fn take_over_layout(&mut self, pieces: &[Piece]) {
        let present: Vec<usize> =
            (0..self.lines.len()).filter(|at| self.lines[*at].is_present()).collect();
        for (at, author) in pieces
            .iter()
            .flat_map(|it| present[it.hunk.old.clone()].iter().map(|at| (*at, it.author)))
        {
            let layout @ Some(LineAuthor::Layout { .. }) = self.lines[at].marks.added else {
                continue;
            };
            let is_new = |it: &&WovenLine| it.marks.added == layout;
            let first = at - self.lines[..at].iter().rev().take_while(is_new).count();
            let end = at + self.lines[at..].iter().take_while(is_new).count();
            let start = first
                - self.lines[..first]
                    .iter()
                    .rev()
                    .take_while(|it| it.marks.removed == layout)
                    .count();
            self.lines[start..first].iter_mut().for_each(|it| it.marks.removed = Some(author));
            self.lines[first..end].iter_mut().for_each(|it| it.marks.added = Some(author));
        }
    }

    /// A session that has put back all that it changed has no work left.
    fn forget_if_void(&mut self, session: SessionId) {
        let counts = |author: LineAuthor| author.is_in_view_of(&[session]);
        if split::same_file(self.lines_with(counts), self.lines_with(|it| it.is_in_view_of(&[])))
            && self.foundations_of(&[session]).is_empty()
        {
            self.settle(|author| author.session() == Some(session));
        }
    }
}

fn hunks(present: &[&WovenLine], new: &[TextLine], session: SessionId) -> Vec<Hunk> {
    let other_writer = |at: usize| present.get(at)?.writer().filter(|it| *it != session);
    let old: Vec<&[u8]> = present.iter().map(|it| &*it.line.text).collect();
    let removal = &|at: usize| match present[at].writer() {
        None => LINE,
        Some(writer) if writer == session => LINE - 100,
        Some(_) => OTHERS_LINE,
    };
    let cut = &|at: usize| {
        let is_inside =
            at > 0 && other_writer(at).is_some_and(|it| other_writer(at - 1) == Some(it));
        if is_inside { CUT_IN_OTHERS_LINES } else { 0 }
    };
    let mut hunks = Alignment { old: &old, new: &split::texts(new), removal, cut }.hunks();

    // The last line is changed, too, by gaining or losing its line end.
    let at_end = hunks.pop_if(|hunk| hunk.new == (new.len()..new.len()));
    let old_end = at_end.as_ref().map_or(old.len(), |hunk| hunk.old.start);
    let is_last_kept = hunks.last().is_none_or(|hunk| hunk.new.end < new.len());
    match new.last().filter(|_| is_last_kept).map(|line| (line, old_end - 1)) {
        Some((line, was))
            if line.is_open != present[was].line.is_open && other_writer(was).is_none() =>
        {
            hunks.push(Hunk { old: was..old.len(), new: new.len() - 1..new.len() });
        }
        _ => hunks.extend(at_end),
    }
    hunks
}

/// Builds the next weave from the top down.
struct Reweaving<'a> {
    old: std::iter::Peekable<std::vec::IntoIter<WovenLine>>,
    new: &'a [TextLine],
    /// How many lines of the old content and of the new are done.
    at: (usize, usize),
    woven: Vec<WovenLine>,
    touched: Vec<TouchedLine>,
    is_new_file: bool,
}

impl Reweaving<'_> {
    fn keep_until(&mut self, old_end: usize) {
        while self.at.0 < old_end
            && let Some(mut kept) = self.old.next()
        {
            if kept.is_present() {
                self.take_line_end(&mut kept.line, self.at.1);
                self.at = (self.at.0 + 1, self.at.1 + 1);
            }
            self.woven.push(kept);
        }
    }

    fn take_line_end(&self, line: &mut TextLine, from: usize) {
        line.is_crlf = self.new[from].is_crlf;
        if from + 1 == self.new.len() {
            line.is_open = self.new[from].is_open;
        }
    }

    fn replace(&mut self, Piece { hunk, author, is_layout }: &Piece) {
        // The lines that go, and those that were removed here earlier.
        let (mut gap, mut going) = (Vec::new(), hunk.old.len());
        while let Some(line) = self.old.next_if(|it| !it.is_present() || going > 0) {
            going -= usize::from(line.is_present());
            gap.push(line);
        }
        let returning = self.returning(&gap, hunk, *author);
        let (revived, mut rests_on) = self.bring_back(&gap, returning, *author);
        let is_own = |it: &&WovenLine| it.is_present() && it.marks.added == Some(*author);
        rests_on = rests_on.or_else(|| gap.iter().filter(is_own).find_map(|it| it.marks.rests_on));
        if hunk.old.is_empty() && !is_layout {
            rests_on = rests_on.or_else(|| self.enclosing(hunk, *author));
        }
        let marks = LineMarks { added: Some(*author), removed: None, rests_on };
        let added = |line: &TextLine| WovenLine { line: line.clone(), marks };

        // What the person deletes by hand is in nobody's view.
        let is_discard =
            *author == LineAuthor::Session(SessionId::PERSON) && revived.len() == hunk.new.len();
        let place = self.place_in(&gap, *author).max(revived.last().map_or(0, |it| it.0 + 1));
        let (mut next_new, mut revived) = (hunk.new.start, revived.into_iter().peekable());
        let after = gap.split_off(place);
        for (position, mut line) in gap.into_iter().enumerate() {
            if let Some((_, new)) = revived.next_if(|it| it.0 == position) {
                self.woven.extend(self.new[next_new..new].iter().map(added));
                self.take_line_end(&mut line.line, new);
                (line.marks.removed, next_new) = (None, new + 1);
            } else if line.is_present() {
                self.at.0 += 1;
                self.report(line.writer(), *author, &line, self.at.0);
                if line.marks.added == Some(*author) || is_discard && line.writer().is_some() {
                    continue;
                }
                line.marks.removed = Some(*author);
            }
            self.woven.push(line);
        }
        self.woven.extend(self.new[next_new..hunk.new.end].iter().map(added).chain(after));
        self.at.1 = hunk.new.end;
    }

    /// The removed lines of the gap that the hunk writes again, each with its new position.
    fn returning(&self, gap: &[WovenLine], hunk: &Hunk, author: LineAuthor) -> Vec<(usize, usize)> {
        let was_removed =
            |at: &usize| gap[*at].marks.removed.and_then(LineAuthor::session).is_some();
        let removed: Vec<usize> = (0..gap.len()).filter(was_removed).collect();
        if removed.is_empty() || hunk.new.is_empty() {
            return Vec::new();
        }
        let old: Vec<&[u8]> = removed.iter().map(|at| &*gap[*at].line.text).collect();
        let new = split::texts(&self.new[hunk.new.clone()]);
        let (mut pairs, mut from) = (Vec::new(), (0, hunk.new.start));
        let end = Hunk { old: old.len()..old.len(), new: new.len()..new.len() };
        for differing in align::plain_hunks(&old, &new).into_iter().chain([end]) {
            pairs.extend(removed[from.0..differing.old.start].iter().copied().zip(from.1..));
            from = (differing.old.end, hunk.new.start + differing.new.end);
        }

        // New code has a line or two in common with any other. That brings nothing back.
        let with_words = |texts: &[&[u8]]| texts.iter().filter(|text| has_words(text)).count();
        let common = pairs.iter().filter(|(at, _)| has_words(&gap[*at].line.text)).count();
        let is_return = common > 0 && common == with_words(&old).min(with_words(&new));
        pairs.retain(|(at, _)| is_return || gap[*at].marks.removed == Some(author));
        pairs
    }

    /// Gives those of the `returning` that are as they were, and the session whose removal the rest
    /// reverse. Those count as new lines, so that its view stays as it made it.
    fn bring_back(
        &mut self,
        gap: &[WovenLine],
        mut returning: Vec<(usize, usize)>,
        author: LineAuthor,
    ) -> (Vec<(usize, usize)>, Option<SessionId>) {
        let mut reversed = None;
        returning.retain(|&(at, _)| {
            let LineMarks { added, removed, .. } = gap[at].marks;
            let remover = removed.and_then(LineAuthor::session);
            self.report(remover, author, &gap[at], self.at.0 + 1);
            let is_revived = [added, removed].contains(&Some(author))
                || [remover, author.session()].contains(&Some(SessionId::PERSON));
            reversed = reversed.or(remover.filter(|_| !is_revived));
            is_revived
        });
        (returning, reversed)
    }

    /// Where in the gap the new lines go: after what they replace, and not between what another has
    /// replaced and its replacement.
    fn place_in(&mut self, gap: &[WovenLine], author: LineAuthor) -> usize {
        let next = self.old.peek().and_then(|it| it.marks.added).filter(|it| *it != author);
        let last = gap.iter().rposition(WovenLine::is_present);
        let last = last.or_else(|| gap.iter().rposition(|it| it.marks.removed != next));
        last.map_or(0, |at| at + 1)
    }

    /// The other session within whose new lines an insertion lies.
    fn enclosing(&mut self, hunk: &Hunk, author: LineAuthor) -> Option<SessionId> {
        let (above, below) = (self.woven.last(), self.old.peek());
        if let Some(own) = above.into_iter().chain(below).find(|it| it.marks.added == Some(author))
        {
            return own.marks.rests_on;
        }
        let first = self.new[hunk.new.clone()].iter().find(|line| !is_blank(&line.text))?;
        let below = below.and_then(WovenLine::writer);
        let Some(writer) = above.and_then(WovenLine::writer) else {
            return below.filter(|_| self.is_new_file);
        };
        // As a statement at the end of another's new function is.
        let mut block = self.woven.iter().rev().take_while(|it| it.writer() == Some(writer));
        let is_replacement =
            self.woven.iter().rev().nth(block.clone().count()).is_some_and(|it| !it.is_present());
        let opening = block.find(|it| {
            !is_blank(&it.line.text) && indentation(&it.line.text) < indentation(&first.text)
        });
        let is_nested = !is_replacement && opening.is_some_and(|it| has_words(&it.line.text));
        (below == Some(writer) || is_nested || self.is_new_file).then_some(writer)
    }

    fn report(
        &mut self,
        whose: Option<SessionId>,
        by: LineAuthor,
        line: &WovenLine,
        number: usize,
    ) {
        if let Some(author) = whose.filter(|whose| Some(*whose) != by.session()) {
            let (text, is_brought_back) = (line.line.text.clone(), !line.is_present());
            self.touched.push(TouchedLine { author, number, is_brought_back, text });
        }
    }
}

impl TouchedLine {
    pub fn text(&self) -> String {
        text::decode(&self.text)
    }
}
