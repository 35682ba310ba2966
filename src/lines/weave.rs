//! A file's committed and uncommitted lines in one sequence, and the views that it gives.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::LineRanges;
use super::split::{self, TextLine};
use crate::ids::SessionId;

/// Every line that a file has in its commit or has had since, in order, with who added it and who
/// removed it.
///
/// The lines that nobody has added are the commit's, and those that nobody has removed are the
/// present content, byte for byte. A line that its own author removes is forgotten. One that
/// another removes stays, since it is still in its author's view.
#[derive(Clone, Debug)]
pub struct Weave {
    pub(super) lines: Vec<WovenLine>,
    pub(super) has_byte_order_mark: bool,
}

#[derive(Clone, Debug)]
pub(super) struct WovenLine {
    pub line: TextLine,
    pub marks: LineMarks,
}

/// Rooms store these, so the names are part of their format.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct LineMarks {
    #[serde(rename = "+", skip_serializing_if = "Option::is_none")]
    pub added: Option<LineAuthor>,
    #[serde(rename = "-", skip_serializing_if = "Option::is_none")]
    pub removed: Option<LineAuthor>,
    /// The session without whose uncommitted lines this one makes no sense.
    #[serde(rename = "on", skip_serializing_if = "Option::is_none")]
    pub rests_on: Option<SessionId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
pub(super) enum LineAuthor {
    Session(SessionId),
    /// The session has changed only the layout of committed lines. That is in its view and in
    /// nobody's way: whoever changes such a line takes its layout over.
    Layout {
        laid_out_by: SessionId,
    },
    /// As `Layout`, in a pass that has laid out others' lines to match. So it is in every view.
    Formatter {
        run_by: SessionId,
    },
}

impl Weave {
    pub fn new(committed: &[u8]) -> Self {
        let woven = |line| WovenLine { line, marks: LineMarks::default() };
        Self {
            lines: split::split(committed).into_iter().map(woven).collect(),
            has_byte_order_mark: split::has_byte_order_mark(committed),
        }
    }

    /// The committed file with these sessions' work, and nobody else's.
    pub fn view(&self, sessions: &[SessionId]) -> Vec<u8> {
        self.content(|author| author.is_in_view_of(sessions))
    }

    /// The present content, less this session's work.
    pub fn without(&self, session: SessionId) -> Vec<u8> {
        self.content(|author| author.session() != Some(session))
    }

    /// Those who have added or removed lines.
    pub fn authors(&self) -> BTreeSet<SessionId> {
        self.all_authors().filter_map(LineAuthor::session).collect()
    }

    /// Those who have run a formatter over others' lines and committed ones alike.
    pub fn formatters(&self) -> BTreeSet<SessionId> {
        let formatter = |author| match author {
            LineAuthor::Formatter { run_by } => Some(run_by),
            LineAuthor::Session(_) | LineAuthor::Layout { .. } => None,
        };
        self.all_authors().filter_map(formatter).collect()
    }

    /// Where a session's work is in the present content. What it has removed counts as the line
    /// that follows, unless somebody else has put lines of their own in its place.
    pub fn lines_of(&self, session: SessionId) -> LineRanges {
        let (is_own, mut numbers) = (
            |it: Option<LineAuthor>| it.and_then(LineAuthor::session) == Some(session),
            Vec::new(),
        );
        let (mut number, mut has_removed) = (0, false);
        for WovenLine { marks, .. } in &self.lines {
            if marks.removed.is_some() {
                has_removed = is_own(marks.removed) || has_removed && !is_own(marks.added);
                continue;
            }
            number += 1;
            numbers.extend((is_own(marks.added) || has_removed).then_some(number));
            has_removed = false;
        }
        numbers.into_iter().chain(has_removed.then_some(number.max(1))).collect()
    }

    /// The others whose uncommitted lines these sessions' work changes, or lies within.
    pub fn foundations_of(&self, sessions: &[SessionId]) -> BTreeSet<SessionId> {
        let is_theirs = |author: Option<LineAuthor>| {
            author.and_then(LineAuthor::session).is_some_and(|it| sessions.contains(&it))
        };
        let foundation = |WovenLine { marks, .. }: &WovenLine| {
            if is_theirs(marks.removed) {
                marks.added?.session()
            } else {
                marks.rests_on.filter(|_| is_theirs(marks.added))
            }
        };
        self.lines.iter().filter_map(foundation).filter(|it| !sessions.contains(it)).collect()
    }

    /// Where somebody else has first changed or reversed this session's work, if anywhere.
    pub fn first_overwritten_line_of(&self, session: SessionId) -> Option<usize> {
        let own = Some(LineAuthor::Session(session));
        let is_overwritten = |pair: &[WovenLine]| match pair {
            [first, ..] if first.marks.added == own && !first.is_present() => true,
            [first, next] => {
                first.marks.removed == own
                    && next.marks.rests_on == Some(session)
                    && first.line.text == next.line.text
            }
            _ => false,
        };
        let at = (0..self.lines.len())
            .find(|at| is_overwritten(&self.lines[*at..self.lines.len().min(at + 2)]))?;
        Some(self.lines[..at].iter().filter(|it| it.is_present()).count() + 1)
    }

    /// Forgets a session's work, so that the present content is [`Self::without`] it.
    pub fn take_back(&mut self, session: SessionId) {
        self.lines.retain(|it| it.marks.added.and_then(LineAuthor::session) != Some(session));
        for WovenLine { marks, .. } in &mut self.lines {
            marks.removed.take_if(|it| it.session() == Some(session));
            marks.rests_on.take_if(|it| *it == session);
        }
    }

    pub fn reassign(&mut self, from: SessionId, to: SessionId) {
        let (old, new) = (LineAuthor::Session(from), LineAuthor::Session(to));
        for WovenLine { marks, .. } in &mut self.lines {
            for author in [&mut marks.added, &mut marks.removed].into_iter().flatten() {
                *author = if *author == old { new } else { *author };
            }
            marks.rests_on = marks.rests_on.map(|it| if it == from { to } else { it });
        }
        self.lines.retain(|it| it.marks.added != Some(new) || it.marks.removed != Some(new));
    }

    /// The lines that there would be with the work of only some authors.
    pub(super) fn lines_with(
        &self,
        counts: impl Fn(LineAuthor) -> bool,
    ) -> impl Iterator<Item = &TextLine> {
        let is_there = move |it: &&WovenLine| {
            it.marks.added.is_none_or(&counts) && !it.marks.removed.is_some_and(&counts)
        };
        self.lines.iter().filter(is_there).map(|it| &it.line)
    }

    pub(super) fn content(&self, counts: impl Fn(LineAuthor) -> bool) -> Vec<u8> {
        split::join(self.lines_with(counts), self.has_byte_order_mark)
    }

    fn all_authors(&self) -> impl Iterator<Item = LineAuthor> {
        self.lines.iter().flat_map(|it| [it.marks.added, it.marks.removed]).flatten()
    }
}

impl WovenLine {
    pub fn is_present(&self) -> bool {
        self.marks.removed.is_none()
    }

    /// The session whose uncommitted line it is.
    pub fn writer(&self) -> Option<SessionId> {
        match self.marks.added? {
            LineAuthor::Session(session) => Some(session),
            LineAuthor::Layout { .. } | LineAuthor::Formatter { .. } => None,
        }
    }
}

impl LineAuthor {
    pub fn session(self) -> Option<SessionId> {
        match self {
            Self::Session(session) | Self::Layout { laid_out_by: session } => Some(session),
            Self::Formatter { .. } => None,
        }
    }

    pub fn is_in_view_of(self, sessions: &[SessionId]) -> bool {
        self.session().is_none_or(|session| sessions.contains(&session))
    }
}
