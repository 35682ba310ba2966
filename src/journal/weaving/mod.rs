//! Works out whose each line of a file is, by replaying its edits onto its committed content.

mod committed;
mod kept;
mod renames;
mod replay;

use self::committed::CommittedFiles;
use self::kept::KeptWeave;
use self::renames::GoneFiles;
use self::replay::Replay;
use super::authorship::GitVersions;
use super::{Edit, EditId, EditKind, FileLines, FileVersion, Rename, Snapshot};
use crate::error::Result;
use crate::git::{Checkout, CommitId, Location, RepoPath};
use crate::ids::SessionId;
use crate::lines::{Weave, Writer};
use crate::settings::Limit;
use crate::store::Db;

/// A replay goes back through no more commits of a file than this. What is older counts as the person's.
const MAX_COMMITS: usize = 16;

/// Weaves files of one checkout. It runs git as often for all of them as for one.
pub(super) struct Weaver<'a> {
    db: &'a Db,
    file_limit: Limit,
    head: Option<CommitId>,
    committed: CommittedFiles<'a>,
    gone: GoneFiles<'a>,
}

/// The lines that these edits, oldest first, have left in `now`, whether or not they are committed.
pub fn lines_written_by(db: &Db, edits: &[Edit], now: &Snapshot) -> Result<Option<Weave>> {
    let start = Snapshot::load(db, edits.first().and_then(|edit| edit.before))?;
    let Some(mut replay) = Replay::of(db, &start, now, None) else { return Ok(None) };
    let is_whole = replay.play(edits, |_, _| Ok(()))?
        && replay.reach(now.version, Writer::Program(SessionId::PERSON))?;
    Ok(is_whole.then_some(replay.weave))
}

/// Whether a session's change of a file to `next` surely touches nobody else's lines. It is false
/// wherever telling would take a weave.
pub fn is_far_from_others(
    db: &Db,
    (file, head): (&Location, &CommitId),
    session: SessionId,
    (now, next): (&Snapshot, &[u8]),
) -> Result<bool> {
    let Some(kept) = KeptWeave::load(db, file)? else { return Ok(false) };
    Ok(kept.head.as_ref() == Some(head)
        && kept.last_edit.after == now.version
        && super::latest(db, file)?.is_some_and(|edit| edit.id == kept.last_edit.id)
        && kept.stored.is_far_from_others(session, now.bytes(), next))
}

impl<'a> Weaver<'a> {
    pub fn new(
        db: &'a Db,
        checkout: &'a Checkout,
        head: Option<CommitId>,
        file_limit: Limit,
    ) -> Self {
        Self {
            db,
            file_limit,
            head,
            committed: CommittedFiles::new(checkout, file_limit),
            gone: GoneFiles::new(db, checkout),
        }
    }

    /// Names the files that will be woven, so that git is asked about all at once.
    pub fn expect(&mut self, paths: impl IntoIterator<Item = RepoPath>) {
        self.committed.expect(paths);
    }

    /// Whether a file with these changes, newest first, has come by its name through a rename.
    pub fn is_renamed(&mut self, file: &Location, history: &[Edit]) -> Result<bool> {
        let limit = self.file_limit;
        let origin = self.gone.origin_of(file, history, self.head.as_ref(), limit)?;
        self.committed.expect(origin.as_ref().map(|origin| origin.rename.from.clone()));
        Ok(origin.is_some())
    }

    /// `unjournalled_by` says whose edit has left `now`, if the journal does not have that yet.
    pub fn weave(
        &mut self,
        file: &Location,
        now: &Snapshot,
        likely: &[SessionId],
        unjournalled_by: impl FnOnce() -> Result<Option<SessionId>>,
    ) -> Result<Option<FileLines>> {
        let db = self.db;
        if now.version.is_none() || now.lines().is_none() {
            return Ok(None);
        }
        let mut kept = KeptWeave::load(db, file)?;
        // After `git reset --soft`, lines that it has as committed are their authors' again.
        if let Some(it) = kept.as_ref().filter(|it| it.head != self.head)
            && super::was_edited_on(db, file, self.head.as_ref(), it.last_edit.id)?
        {
            kept = None;
        }
        let Some(Start { mut replay, edits, renames }) = self.start(file, now, kept.as_ref())?
        else {
            return Ok(None);
        };
        let names: Vec<RepoPath> =
            [&file.path].into_iter().chain(renames.iter().map(|it| &it.from)).cloned().collect();
        let (head, committed) = (&self.head, &mut self.committed);
        // Without the commit's id, as in a reftable, only its content tells.
        let has_work_to_do = !edits.is_empty() || replay.head != *head || head.is_none();
        let follow_head = |replay: &mut Replay<'_>, edit: &Edit| {
            // An edit can name an older commit by having begun before the last was made.
            if replay.head == edit.head || replay.head == *head {
                return Ok(());
            }
            committed.rebase(replay, &names, edit.head.as_ref(), &[])
        };
        if !replay.play(&edits, follow_head)? {
            return Ok(None);
        }

        // What the person or git has done came before `HEAD` moved, and a session's edit after.
        let is_journalled = replay.is_at(now.version);
        let author = if is_journalled { None } else { unjournalled_by()? };
        if author.is_none() {
            replay.reach(now.version, Writer::Program(SessionId::PERSON))?;
        }
        if replay.head != *head || head.is_none() {
            committed.rebase(&mut replay, &names, head.as_ref(), likely)?;
        }
        replay.reach(now.version, Writer::Program(author.unwrap_or(SessionId::PERSON)))?;

        let mut renamed = None;
        if let Some(last) = renames.first()
            && let Some((from, _)) =
                committed.find(&names, head.as_ref())?.filter(|it| *it.0 != file.path)
        {
            renamed = Some(Rename { from: from.clone(), by: last.by });
        }
        let last_edit =
            replay.last_edit.filter(|_| has_work_to_do && is_journalled && renamed.is_none());
        Ok(Some(FileLines {
            weave: replay.weave,
            renamed,
            first_edit: replay.first_edit.unwrap_or(EditId::NONE_YET),
            to_keep: last_edit.map(|edit| (edit, head.clone())),
        }))
    }

    /// Starts from the `kept` weave if the present content has come from it, and otherwise from the
    /// last time that the file was clean.
    fn start<'n>(
        &mut self,
        file: &Location,
        now: &'n Snapshot,
        kept: Option<&KeptWeave>,
    ) -> Result<Option<Start<'n>>>
    where
        'a: 'n,
    {
        let db = self.db;
        if let Some(kept) = kept {
            let mut edits = super::changes_since(db, file, kept.last_edit.id)?;
            self.committed.skip_idle_commits(
                std::slice::from_ref(&file.path),
                self.head.as_ref(),
                &mut edits,
            )?;
            if is_unbroken(kept.last_edit.after, &edits, now.version)
                && let Some(replay) = kept.resume(db, now)?
            {
                return Ok(Some(Start { replay, edits, renames: Vec::new() }));
            }
        }
        let limit = self.file_limit;
        let (mut history, renames) =
            self.gone.history_through_renames(file, self.head.as_ref(), limit)?;
        let names: Vec<RepoPath> =
            [&file.path].into_iter().chain(renames.iter().map(|it| &it.from)).cloned().collect();
        self.committed.expect(names.iter().cloned());
        self.committed.skip_idle_commits(&names, self.head.as_ref(), &mut history)?;
        let digest = self.committed.digest(&names, self.head.as_ref())?;
        let lineage = GitVersions { digests: [digest; 2], head: self.head.clone() }
            .lineage(&history, now.version);
        let oldest_first =
            |count| lineage[..count].iter().rev().copied().cloned().collect::<Vec<Edit>>();
        if let Some(kept) = kept
            && let Some(count) = lineage.iter().position(|edit| edit.id == kept.last_edit.id)
            && let Some(replay) = kept.resume(db, now)?
        {
            return Ok(Some(Start { replay, edits: oldest_first(count), renames }));
        }

        let (count, head) = self.last_clean(&names, &lineage)?;
        let edits = oldest_first(count);
        let first =
            edits.first().map_or(Ok(now.clone()), |edit| Snapshot::load(db, edit.before))?;
        let base =
            self.committed.find(&names, head.as_ref())?.map(|it| it.1.clone()).unwrap_or_default();
        let is_clean =
            base.version.is_some() && self.committed.is_same(&names, head.as_ref(), first.bytes());
        let replay = Replay::of(db, if is_clean { &first } else { &base }, now, head);
        Ok(replay.map(|replay| Start { replay, edits, renames }))
    }

    /// How many edits of the lineage have come since the file was clean, and on which commit it was.
    fn last_clean(
        &mut self,
        names: &[RepoPath],
        lineage: &[&Edit],
    ) -> Result<(usize, Option<CommitId>)> {
        let (mut head, mut commits) = (&self.head, 0);
        let mut is_in = |version: Option<FileVersion>, head: &Option<CommitId>| {
            Ok::<_, crate::error::Error>(
                self.committed.digest(names, head.as_ref())? == version.map(|it| it.digest),
            )
        };
        for (newer, edit) in lineage.iter().enumerate() {
            commits += usize::from(edit.head != *head);
            if is_in(edit.after, head)? || commits > MAX_COMMITS {
                return Ok((newer, head.clone()));
            }
            for head in [&self.head, &edit.head] {
                if is_in(edit.before, head)? {
                    return Ok((newer + 1, head.clone()));
                }
            }
            head = &edit.head;
        }
        Ok((lineage.len(), head.clone()))
    }
}

struct Start<'a> {
    replay: Replay<'a>,
    /// Oldest first.
    edits: Vec<Edit>,
    /// The latest first.
    renames: Vec<Rename>,
}

/// Whether plain edits, with nothing between them, lead from one content to the other.
fn is_unbroken(from: Option<FileVersion>, edits: &[Edit], to: Option<FileVersion>) -> bool {
    let follow = |content, edit: &Edit| {
        (edit.before == content && matches!(edit.kind, EditKind::Edit | EditKind::Noticed))
            .then_some(edit.after)
    };
    edits.iter().try_fold(from, follow) == Some(to)
}
