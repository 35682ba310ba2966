//! Moves a weave onto another commit, keeping its present content.

use super::align::{Alignment, Hunk, LINE};
use super::split::{self, TextLine};
use super::weave::{LineAuthor, LineMarks, Weave, WovenLine};
use crate::ids::SessionId;

/// With more authors than this, not every combination of their views is tried.
const MAX_COMBINED: usize = 4;
const CUT_IN_ONES_LINES: u32 = 300;
const PERSON: Option<LineAuthor> = Some(LineAuthor::Session(SessionId::PERSON));

/// Whose the lines are by which a commit differs from the file, and that nobody has touched.
#[derive(Clone, Copy, PartialEq)]
enum Unmatched {
    Persons,
    /// A hook's change has not come back there because of a peer's lines. So they are that peer's,
    /// whose view is then as the file has it.
    Neighbours,
}

impl Weave {
    /// The file has been committed as `committed`, or `HEAD` has otherwise come to have that.
    ///
    /// As a rule it is somebody's view, and `likely` says whose if that is known. `is_same` can say that a
    /// content is the committed one though it differs, as it does under a clean filter.
    pub fn rebase(
        &mut self,
        committed: &[u8],
        likely: &[SessionId],
        is_same: &dyn Fn(&[u8]) -> bool,
    ) {
        let base = split::split(committed);
        let is_committed = |counts: &dyn Fn(LineAuthor) -> bool| {
            split::same_file(self.lines_with(counts), base.iter()) || is_same(&self.content(counts))
        };
        if likely.is_empty() && is_committed(&|_| false) {
            return;
        }
        let authors: Vec<SessionId> = self.authors().into_iter().collect();
        let combinations = (0..1_usize << authors.len().min(MAX_COMBINED)).map(|chosen| {
            let is_chosen = |(bit, _): &(usize, _)| chosen >> bit & 1 == 1;
            authors.iter().copied().enumerate().filter(is_chosen).map(|it| it.1).collect()
        });
        let alone = authors.iter().skip(MAX_COMBINED).map(|author| vec![*author]);
        let guesses = [authors.clone()].into_iter().chain(combinations).chain(alone);
        let mut views = [likely.to_vec()].into_iter().chain(guesses.filter(|_| likely.is_empty()));
        match views.find(|view| is_committed(&|author| author.is_in_view_of(view))) {
            Some(view) => self.settle(|author| author.is_in_view_of(&view)),
            // Commit hooks have changed their view on its way in.
            None if !likely.is_empty() => {
                self.settle(|author| author.is_in_view_of(likely));
                self.match_up(&base, Unmatched::Neighbours);
            }
            None => self.match_up(&base, Unmatched::Persons),
        }
    }

    /// Takes the work of some authors for committed.
    pub(super) fn settle(&mut self, is_settled: impl Fn(LineAuthor) -> bool) {
        self.lines.retain(|it| !it.marks.removed.is_some_and(&is_settled));
        for WovenLine { marks, .. } in &mut self.lines {
            marks.added.take_if(|it| is_settled(*it));
            marks
                .rests_on
                .take_if(|it| marks.added.is_none() || is_settled(LineAuthor::Session(*it)));
        }
        // Only the last committed line can lack its line end in every view.
        let last_present = self.lines.iter().rposition(WovenLine::is_present);
        let last_committed = self.lines.iter().rposition(|it| it.marks.added.is_none());
        for (at, it) in self.lines.iter_mut().enumerate().take(last_committed.unwrap_or(0)) {
            it.line.is_open &= it.marks.added.is_some() || Some(at) == last_present;
        }
    }

    /// For a commit that is nobody's view, as after `git add -p` or a pull. The lines that it has are
    /// committed now.
    fn match_up(&mut self, base: &[TextLine], unmatched: Unmatched) {
        let lines = std::mem::take(&mut self.lines);
        let old: Vec<&[u8]> = lines.iter().map(|it| &*it.line.text).collect();
        let removal = &|at: usize| match lines[at].marks {
            LineMarks { added: None, removed: None, .. } => LINE,
            LineMarks { added: None, .. } => LINE / 2,
            _ => 1,
        };
        let cut = &|at: usize| {
            let marks =
                |at: usize| lines.get(at).map(|it| it.marks).filter(|it| it.added.is_some());
            let is_inside = at > 0 && marks(at).is_some_and(|it| marks(at - 1) == Some(it));
            if is_inside { CUT_IN_ONES_LINES } else { 0 }
        };
        let hunks = Alignment { old: &old, new: &split::texts(base), removal, cut }.hunks();
        let end = Hunk { old: lines.len()..lines.len(), new: base.len()..base.len() };
        let mut done = 0;
        for Hunk { old, new } in hunks.into_iter().chain([end]) {
            self.lines.extend(lines[done..old.start].iter().map(|it| WovenLine {
                marks: LineMarks { removed: it.marks.removed, ..LineMarks::default() },
                line: it.line.clone(),
            }));
            let around = lines[old.start..].iter().chain(lines[..old.start].iter().rev());
            let mut authors = around
                .take_while(|_| unmatched == Unmatched::Neighbours)
                .filter_map(|it| it.marks.removed.or(it.marks.added));
            let author = authors.next().or(PERSON);
            let marks = LineMarks { removed: author, ..LineMarks::default() };
            self.lines.extend(base[new].iter().map(|line| WovenLine { line: line.clone(), marks }));
            for it in
                lines[old.clone()].iter().filter(|it| it.is_present() || it.marks.added.is_some())
            {
                let marks = LineMarks { added: it.marks.added.or(author), ..it.marks };
                self.lines.push(WovenLine { line: it.line.clone(), marks });
            }
            done = old.end;
        }
        self.forget_outdated();
    }

    /// A line that another has replaced leaves its author's view once the replacement is committed.
    fn forget_outdated(&mut self) {
        let mut next_writer = None;
        self.lines.reverse();
        self.lines.retain(|WovenLine { marks, .. }| {
            if marks.removed.is_none() {
                next_writer = marks.added;
            }
            marks.added.is_none() || marks.removed.is_none_or(|it| Some(it) == next_writer)
        });
        self.lines.reverse();
        let authors = self.authors();
        for WovenLine { marks, .. } in &mut self.lines {
            marks.rests_on.take_if(|it| !authors.contains(it));
        }
    }
}
