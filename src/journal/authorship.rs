//! The rule for whose uncommitted work a file holds. It reads neither git nor the database.
//!
//! The journal has gaps: commits, reverts, stashes and edits by hand are not in it. So the rule
//! walks back from the file's present content, through the edits that led to it, until it meets
//! the committed content. Whatever those edits do not explain is the person's.

use std::collections::{BTreeSet, HashSet};

use super::{Edit, EditKind, FileLines, FileVersion};
use crate::error::Result;
use crate::git::CommitId;
use crate::ids::SessionId;
use crate::sys::digest::Digest;
use crate::sys::time::Timestamp;

/// What separates a file from its committed content.
#[derive(Default)]
pub struct UncommittedWork {
    /// The edits that are not committed, reverted or undone, newest first.
    pub edits: Vec<Edit>,
    /// Whether those edits account for all of it. If not, the rest is the person's.
    pub(super) is_accounted_for: bool,
    /// The session that has changed the file since, in an edit that has yet to be journalled.
    pub(super) unjournalled_by: Option<SessionId>,
    /// Whose each line is. Absent if the file is not text, or if that was not worth finding out.
    pub lines: Option<FileLines>,
    /// The content that all this holds for, if the journal has changes of the file.
    pub version: Option<FileVersion>,
}

/// What git has committed for a file.
pub(super) struct GitVersions {
    /// As it is checked out and as it is stored, which filters or line ends can make differ.
    pub digests: [Option<Digest>; 2],
    pub head: Option<CommitId>,
}

impl UncommittedWork {
    /// Leaves out the edits that a later one among them has undone.
    pub(super) fn of<'a>(
        newest_first: impl IntoIterator<Item = &'a Edit>,
        is_accounted_for: bool,
    ) -> Self {
        let mut standing = HashSet::new();
        let stands = |edit: &&Edit| {
            !edit.undone_by.is_some_and(|undo| standing.contains(&undo)) && standing.insert(edit.id)
        };
        Self {
            edits: newest_first.into_iter().filter(stands).cloned().collect(),
            is_accounted_for,
            ..Self::default()
        }
    }

    /// Goes by the lines, which know better than the edits alone what is still uncommitted.
    pub(super) fn add_lines(
        &mut self,
        mut lines: FileLines,
        history: &[Edit],
        head: Option<&CommitId>,
    ) {
        // Git's index has shown that this work was reverted before the person wrote in its place.
        for author in lines.weave.authors() {
            let is_overwritten = lines.weave.lines_of(author).is_empty()
                && lines.weave.foundations_of(&[SessionId::PERSON]).contains(&author);
            if is_overwritten && self.edits.iter().all(|edit| edit.session != author) {
                lines.weave.reassign(author, SessionId::PERSON);
            }
        }
        let (authors, formatters) = (lines.authors(), lines.weave.formatters());
        if authors.is_empty() {
            self.is_accounted_for |= !self.edits.is_empty();
            return;
        }
        let stands = |edit: &&Edit| {
            authors.contains(&edit.session)
                || formatters.contains(&edit.session)
                || edit.head.as_ref() == head
                    && (edit.is_by_command() || edit.changes_mode() || edit.kind == EditKind::Undo)
        };
        // A rename changes no line, and is uncommitted work all the same.
        let rename = history.iter().find(|edit| lines.renamed.is_some() && edit.before.is_none());
        let first = rename.map_or(lines.first_edit, |rename| rename.id.min(lines.first_edit));
        let edits = history.iter().take_while(|edit| edit.id >= first).filter(stands);
        self.edits = Self::of(edits, false).edits;
        self.is_accounted_for = !authors.contains(&SessionId::PERSON);
        self.lines = Some(lines);
    }

    pub fn owner(&self) -> SessionId {
        let journalled = || self.deciding_edit().map(|edit| edit.session);
        let by_lines = || self.lines.as_ref()?.authors().pop_last();
        self.unjournalled_by.or_else(journalled).or_else(by_lines).unwrap_or(SessionId::PERSON)
    }

    /// Whether any of it has come by a shell command, other than a formatter's layout.
    pub fn is_by_command(&self) -> bool {
        self.authors_edits().any(Edit::is_by_command)
    }

    /// Whether a claim by line still protects anything of this session's.
    pub fn has_lines_of(&self, session: SessionId) -> bool {
        self.possible_owners().contains(&session)
            || self.lines.as_ref().is_some_and(|it| !it.weave.lines_of(session).is_empty())
    }

    /// The owner, and where that is unsure, all the others whose it may be.
    pub fn possible_owners(&self) -> BTreeSet<SessionId> {
        let deciding = self.deciding_edit().filter(|_| self.unjournalled_by.is_none());
        deciding.iter().flat_map(|edit| &edit.suspects).copied().chain([self.owner()]).collect()
    }

    /// Everyone whose work is in the file, or may be.
    pub fn authors(&self) -> BTreeSet<SessionId> {
        self.authors_but_for(&[EditKind::Undo])
    }

    /// The authors, less those whose commands only strayed into the file while another held it.
    pub fn rightful_authors(&self) -> BTreeSet<SessionId> {
        self.authors_but_for(&[EditKind::Undo, EditKind::Noticed])
    }

    fn authors_but_for(&self, kinds: &[EditKind]) -> BTreeSet<SessionId> {
        let edits = self.authors_edits().filter(|edit| !kinds.contains(&edit.kind));
        // Their edits are of the file under its old name.
        let mut elsewhere = self.lines.as_ref().map(FileLines::authors).unwrap_or_default();
        elsewhere.retain(|author| self.edits.iter().all(|edit| edit.session != *author));
        let sessions = edits.flat_map(|edit| edit.suspects.iter().chain([&edit.session])).copied();
        let rest = self.unjournalled_by.or((!self.is_accounted_for).then_some(SessionId::PERSON));
        sessions.chain(rest).chain(elsewhere).collect()
    }

    /// The edits, less those that the lines show to have been only a formatter's.
    fn authors_edits(&self) -> impl Iterator<Item = &Edit> {
        let authors = self.lines.as_ref().map(FileLines::authors);
        let counts = move |edit: &&Edit| {
            edit.changes_mode() || authors.as_ref().is_none_or(|it| it.contains(&edit.session))
        };
        self.edits.iter().filter(counts)
    }

    /// The last edit that made the file its session's, or else the last change to it by a command.
    fn deciding_edit(&self) -> Option<&Edit> {
        let last =
            |kinds: &[EditKind]| self.authors_edits().find(|edit| kinds.contains(&edit.kind));
        last(&[EditKind::Edit, EditKind::Restore]).or(last(&[EditKind::Noticed]))
    }
}

impl GitVersions {
    /// The work in a dirty file, given its edits, newest first.
    ///
    /// `last_clean` says when the file last matched a commit. It is slow to find out, so it is
    /// asked only if the edits leave a gap.
    pub fn work(
        &self,
        history: &[Edit],
        now: Option<FileVersion>,
        last_clean: impl FnOnce() -> Result<Timestamp>,
    ) -> Result<UncommittedWork> {
        let lineage = self.lineage(history, now);
        if self.leads_from_committed(&lineage, now) {
            return Ok(UncommittedWork::of(lineage, true));
        }
        let clean_at = last_clean()?;
        let is_since_clean = |(position, edit): &(usize, &Edit)| {
            let wrote_the_present = *position == 0 && edit.after == now;
            wrote_the_present || edit.at >= clean_at && !self.is_committed(edit.after)
        };
        let recent = lineage.into_iter().enumerate().take_while(is_since_clean);
        Ok(UncommittedWork::of(recent.map(|(_, edit)| edit), false))
    }

    /// The work that `last` wiped out in making the file clean, together with `last` itself.
    pub fn work_erased_by(
        &self,
        last: &Edit,
        earlier: &[Edit],
        last_clean: impl FnOnce() -> Result<Timestamp>,
    ) -> Result<UncommittedWork> {
        if self.is_committed(last.before) {
            return Ok(UncommittedWork::default());
        }
        let erased = self.work(earlier, last.before, last_clean)?.edits;
        Ok(UncommittedWork::of([last].into_iter().chain(&erased), false))
    }

    /// The edits behind the present content, newest first, back to one that found the file clean.
    pub fn lineage<'h>(&self, mut history: &'h [Edit], now: Option<FileVersion>) -> Vec<&'h Edit> {
        let (mut lineage, mut content) = (Vec::new(), now);
        while let Some((edit, older)) = history.split_first() {
            if let Some(origin) = self.origin_of_returned_content(edit, older, content) {
                history = &older[origin..];
                continue;
            }
            lineage.push(edit);
            if self.is_committed(edit.before) {
                break;
            }
            (history, content) = (older, edit.before);
        }
        lineage
    }

    /// Content that has come back, from the stash or by an undo or a restore, is whose it was
    /// before. If `content` has, this finds the edit among the `older` that first wrote it.
    fn origin_of_returned_content(
        &self,
        last: &Edit,
        older: &[Edit],
        content: Option<FileVersion>,
    ) -> Option<usize> {
        let writer_of = |content| {
            let wrote_it = |edit: &Edit| {
                edit.kind == EditKind::Edit && edit.after == content && edit.head == self.head
            };
            older.iter().position(wrote_it).filter(|_| !self.is_committed(content))
        };
        // A hand edit may have come on top of what an undo or a restore brought back.
        match last.kind {
            EditKind::Edit if last.after == content => None,
            EditKind::Undo if !self.is_committed(last.after) => writer_of(content)
                .or_else(|| older.iter().position(|edit| edit.after == last.after)),
            EditKind::Restore => writer_of(content).or_else(|| writer_of(last.after)),
            _ => writer_of(content),
        }
    }

    /// Whether the edits alone take the committed content to the present one.
    fn leads_from_committed(&self, lineage: &[&Edit], now: Option<FileVersion>) -> bool {
        let start = lineage
            .iter()
            .try_fold(now, |content, edit| (edit.after == content).then_some(edit.before));
        start.is_some_and(|start| self.is_committed(start))
    }

    fn is_committed(&self, version: Option<FileVersion>) -> bool {
        self.digests.contains(&version.map(|version| version.digest))
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::git::{CheckoutId, RepoPath};
    use crate::journal::{EditId, EditSource, Snapshot};

    /// A session's number.
    type Who = u8;
    const PERSON: Who = 0;
    const ANN: Who = 1;
    const BOB: Who = 2;

    /// Stands for a file's content. The file starts as 0, which is committed.
    type Content = u8;

    #[derive(Clone, Copy, Debug)]
    enum Step {
        Edits(Who, Content),
        RunsScript(Who, Content),
        /// The person takes back the edit that wrote `of`, which leaves `to`.
        Undo {
            of: Content,
            to: Content,
        },
        Restore(Content),
        /// The journal sees none of these three.
        ByHand(Content),
        Commit,
        Revert,
    }
    use Step::{ByHand, Commit, Edits, Restore, Revert, RunsScript, Undo};

    /// What happens to a file. Then its owner, its authors, and what each edit that counts wrote.
    type Row<'a> = (&'a [Step], Who, &'a [Who], &'a [Content]);

    #[track_caller]
    fn check(rows: &[Row<'_>]) {
        for &(steps, owner, authors, written) in rows {
            let work = play(steps);
            assert_eq!(work.owner(), session(owner), "{steps:?}");
            assert_eq!(work.authors(), authors.iter().copied().map(session).collect(), "{steps:?}");
            let written = written.iter().map(|content| Some(version(*content)));
            assert!(work.edits.iter().map(|edit| edit.after).eq(written), "{steps:?}");
        }
    }

    fn play(steps: &[Step]) -> UncommittedWork {
        let (mut now, mut committed, mut head) = (0, 0, None);
        let (mut history, mut clean_at) = (Vec::<Edit>::new(), Timestamp::default());
        for (number, step) in (1_u8..).zip(steps) {
            let (id, before) = (EditId::from(i64::from(number)), now);
            let at = Timestamp::from_epoch(Duration::from_secs(number.into()));
            let journalled;
            (now, journalled) = match *step {
                Edits(who, content) => (content, Some((who, EditKind::Edit))),
                RunsScript(who, content) => (content, Some((who, EditKind::Noticed))),
                Restore(content) => (content, Some((PERSON, EditKind::Restore))),
                Undo { of, to } => {
                    let undone = history.iter_mut().find(|edit| edit.after == Some(version(of)));
                    undone.unwrap().undone_by = Some(id);
                    (to, Some((PERSON, EditKind::Undo)))
                }
                ByHand(content) => (content, None),
                Commit => {
                    (committed, head, clean_at) = (now, Some(CommitId(number.to_string())), at);
                    (now, None)
                }
                Revert => {
                    clean_at = at;
                    (committed, None)
                }
            };
            let Some((who, kind)) = journalled else { continue };
            let edit = Edit {
                id,
                session: session(who),
                suspects: Vec::new(),
                kind,
                source: EditSource::Tool,
                checkout: CheckoutId::default(),
                path: RepoPath::from_git("a.rs"),
                before: Some(version(before)),
                after: Some(version(now)),
                at,
                head: head.clone(),
                undone_by: None,
            };
            history.insert(0, edit);
        }
        let git = GitVersions { digests: [Some(version(committed).digest); 2], head };
        let work = if now == committed {
            git.work_erased_by(&history[0], &history[1..], || Ok(clean_at))
        } else {
            git.work(&history, Some(version(now)), || Ok(clean_at))
        };
        work.unwrap()
    }

    fn session(who: Who) -> SessionId {
        serde_json::from_value(who.into()).unwrap()
    }

    fn version(content: Content) -> FileVersion {
        Snapshot::default().with_content(Some(vec![content])).version.unwrap()
    }

    #[test]
    fn the_last_editor_owns_a_file_and_a_script_does_not_take_it_over() {
        check(&[
            (&[Edits(ANN, 1)], ANN, &[ANN], &[1]),
            (&[Edits(ANN, 1), Edits(BOB, 2)], BOB, &[ANN, BOB], &[2, 1]),
            (&[Edits(ANN, 1), RunsScript(BOB, 2)], ANN, &[ANN, BOB], &[2, 1]),
            (&[RunsScript(BOB, 1)], BOB, &[BOB], &[1]),
        ]);
    }

    #[test]
    fn what_no_edit_explains_is_the_persons() {
        check(&[
            (&[ByHand(1)], PERSON, &[PERSON], &[]),
            (&[ByHand(1), Edits(ANN, 2)], ANN, &[PERSON, ANN], &[2]),
            (&[Edits(ANN, 1), ByHand(2)], ANN, &[PERSON, ANN], &[1]),
            (&[Edits(ANN, 1), ByHand(2), Edits(BOB, 3)], BOB, &[PERSON, ANN, BOB], &[3, 1]),
        ]);
    }

    #[test]
    fn work_ends_once_the_file_has_been_clean() {
        check(&[
            (&[Edits(ANN, 1), Commit, Edits(BOB, 2)], BOB, &[BOB], &[2]),
            (&[Edits(ANN, 1), Commit, ByHand(2)], PERSON, &[PERSON], &[]),
            (&[Edits(ANN, 1), Revert, Edits(BOB, 2)], BOB, &[BOB], &[2]),
            (&[Edits(ANN, 1), Revert, ByHand(2)], PERSON, &[PERSON], &[]),
            (&[Edits(ANN, 1), Revert, ByHand(2), Edits(BOB, 3)], BOB, &[PERSON, BOB], &[3]),
            (&[Edits(ANN, 1), Undo { of: 1, to: 0 }, ByHand(2)], PERSON, &[PERSON], &[]),
        ]);
    }

    #[test]
    fn content_that_comes_back_is_whose_it_was() {
        check(&[
            // As by `git stash` and `git stash pop`.
            (&[Edits(ANN, 1), Revert, ByHand(1)], ANN, &[ANN], &[1]),
            (&[ByHand(1), Edits(ANN, 2), Revert, ByHand(2)], ANN, &[PERSON, ANN], &[2]),
            (&[Edits(ANN, 1), Revert, Edits(BOB, 2), Revert, ByHand(1)], ANN, &[ANN], &[1]),
            (&[Edits(ANN, 1), Edits(BOB, 2), Restore(1)], ANN, &[ANN], &[1]),
            (&[Edits(ANN, 1), Edits(BOB, 2), Restore(1), ByHand(3)], ANN, &[PERSON, ANN], &[1]),
            // Not if a session writes it anew, or if it was written on another commit.
            (&[Edits(ANN, 1), Revert, Edits(BOB, 1)], BOB, &[BOB], &[1]),
            (
                &[Edits(ANN, 1), ByHand(2), Commit, Edits(BOB, 3), ByHand(1)],
                BOB,
                &[PERSON, BOB],
                &[3],
            ),
        ]);
    }

    #[test]
    fn an_undone_edit_does_not_count() {
        let (ann, bob) = (Edits(ANN, 1), Edits(BOB, 2));
        check(&[
            (&[ann, bob, Undo { of: 2, to: 1 }], ANN, &[ANN], &[1]),
            (&[ann, bob, Undo { of: 2, to: 1 }, ByHand(3)], ANN, &[PERSON, ANN], &[1]),
            (&[ann, bob, Undo { of: 1, to: 3 }], BOB, &[BOB], &[3, 2]),
        ]);
    }

    #[test]
    fn an_edit_that_makes_a_file_clean_holds_the_work_that_it_erased() {
        check(&[
            (&[Edits(ANN, 1), Edits(BOB, 0)], BOB, &[PERSON, ANN, BOB], &[0, 1]),
            (&[ByHand(1), Edits(BOB, 0)], BOB, &[PERSON, BOB], &[0]),
        ]);
    }
}
