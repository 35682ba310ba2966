//! Hands a weave the journal's contents, one after the other.

use crate::error::Result;
use crate::git::CommitId;
use crate::ids::SessionId;
use crate::journal::{Edit, EditId, EditKind, EditSource, FileVersion, Snapshot};
use crate::lines::{Weave, Writer};
use crate::store::Db;
use crate::sys::digest::Digest;

/// A weave on its way to a file's present content.
pub(super) struct Replay<'a> {
    pub db: &'a Db,
    /// It is at hand, and may not be in the journal.
    pub now: &'a Snapshot,
    pub weave: Weave,
    /// Of the content that the weave has reached.
    pub digest: Option<Digest>,
    /// The commit that the weave is on.
    pub head: Option<CommitId>,
    pub first_edit: Option<EditId>,
    pub last_edit: Option<EditId>,
}

impl<'a> Replay<'a> {
    /// `None` if `committed` is not lines of text.
    pub fn of(
        db: &'a Db,
        committed: &Snapshot,
        now: &'a Snapshot,
        head: Option<CommitId>,
    ) -> Option<Self> {
        let (weave, digest) =
            (Weave::new(committed.lines()?), committed.version.map(|it| it.digest));
        Some(Self { db, now, weave, digest, head, first_edit: None, last_edit: None })
    }

    /// Says whether all their contents were lines of text. `before_each` can move the weave onto the
    /// commit that an edit was made on.
    pub fn play(
        &mut self,
        edits: &[Edit],
        mut before_each: impl FnMut(&mut Self, &Edit) -> Result<()>,
    ) -> Result<bool> {
        // One session's edits in a row come to the same as one, and only the last content is read.
        let goes_on = |one: &Edit, next: &Edit| {
            (one.session, one.source, &one.head, one.after)
                == (next.session, next.source, &next.head, next.before)
                && one.kind == next.kind
                && one.kind != EditKind::Undo
        };
        for run in edits.chunk_by(goes_on) {
            let (first, last) = (&run[0], &run[run.len() - 1]);
            if !self.reach(first.before, Writer::Program(SessionId::PERSON))? {
                return Ok(false);
            }
            before_each(self, first)?;
            let writer = match (last.kind, last.source) {
                (EditKind::Undo, _) => {
                    self.take_back_to(last.after);
                    Writer::Program(SessionId::PERSON)
                }
                (EditKind::Noticed, _) | (_, EditSource::Command) => Writer::Program(last.session),
                (_, EditSource::Tool) => Writer::Tool(last.session),
            };
            if !self.reach(last.after, writer)? {
                return Ok(false);
            }
            self.first_edit = run.iter().map(|edit| edit.id).chain(self.first_edit).min();
            self.last_edit = Some(last.id);
        }
        Ok(true)
    }

    pub fn is_at(&self, version: Option<FileVersion>) -> bool {
        self.digest == version.map(|it| it.digest)
    }

    /// Says whether that content is lines of text.
    pub fn reach(&mut self, version: Option<FileVersion>, writer: Writer) -> Result<bool> {
        if self.is_at(version) {
            return Ok(true);
        }
        let loaded;
        let content = if version == self.now.version {
            self.now
        } else {
            loaded = Snapshot::load(self.db, version)?;
            &loaded
        };
        let Some(lines) = content.lines() else { return Ok(false) };
        self.weave.change(writer, lines);
        self.digest = version.map(|it| it.digest);
        Ok(true)
    }

    /// Where lines repeat, the content alone would not tell whose an undo has taken out.
    fn take_back_to(&mut self, undone: Option<FileVersion>) {
        let digest = undone.map(|it| it.digest);
        let gives_it = |author: &SessionId| Some(Digest::of(self.weave.without(*author))) == digest;
        if let Some(author) = self.weave.authors().into_iter().find(gives_it) {
            self.weave.take_back(author);
            self.digest = digest;
        }
    }
}
