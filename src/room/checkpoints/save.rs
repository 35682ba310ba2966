//! The second half of a checkpoint: journals the files that have changed, for as long as there is
//! time, and notes the rest for the next checkpoint.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use super::Checkpoints;
use super::authors::{Authors, Ending};
use super::change::GitActivity;
use super::entry::{ChangeNews, Entry, Interval};
use super::holders::Holders;
use super::scan::{ChangedFile, Scan};
use crate::error::Result;
use crate::git::{ContentForm, Location, RepoPath};
use crate::ids::SessionId;
use crate::journal::attribution::Attribution;
use crate::journal::blobs::BATCH_BYTES;
use crate::journal::checkpoints::{self, SeenFile};
use crate::journal::{self, Snapshot, commands};
use crate::notes::inbox;
use crate::room::Room;
use crate::{notices, sessions};

/// A transaction's share, which keeps it to a few milliseconds.
const BATCH_FILES: usize = 50;

const BATCH_UNREAD: usize = 1_000;
/// A round's share, which bounds the committed contents that are held in memory.
const ROUND_BYTES: u64 = 64 << 20;
const MAX_ROUNDS: u32 = 50;
/// What bulk files get of each checkpoint, unless the command is known to destroy them.
const BULK_TIME: Duration = Duration::from_millis(150);
/// Kept back from a hook's time, to note the files that were not read and to answer.
const RESERVED_TIME: Duration = Duration::from_millis(700);

pub(super) struct TimeBudget {
    deadline: Option<Instant>,
    bulk_deadline: Instant,
    pub rounds_left: u32,
}

impl TimeBudget {
    pub fn new(room: &Room) -> Self {
        let deadline = room.deadline.map(|it| it.checked_sub(RESERVED_TIME).unwrap_or(it));
        Self { deadline, bulk_deadline: Instant::now() + BULK_TIME, rounds_left: MAX_ROUNDS }
    }

    fn allows_another_round(&self) -> bool {
        self.rounds_left > 0 && !self.is_spent()
    }

    fn is_spent(&self) -> bool {
        self.deadline.is_some_and(|deadline| Instant::now() > deadline)
    }
}

/// A changed file, and whose command changed it.
type Authored<'a> = (&'a ChangedFile, Attribution);

impl Checkpoints<'_> {
    /// One round. Gives the files that are left unread, or `None` if it takes another.
    pub(super) fn save(
        &self,
        scan: &Scan,
        ending: Ending<'_>,
        at_risk: &dyn Fn(&Location) -> bool,
        budget: &TimeBudget,
    ) -> Result<Option<Vec<Location>>> {
        if scan.changed.is_empty() {
            return Ok((self.advance(scan)? || !budget.allows_another_round()).then(Vec::new));
        }
        let authors = Authors::of(self.room, scan, ending)?;
        let (mut urgent, mut bulk): (Vec<Authored<'_>>, Vec<_>) = (Vec::new(), Vec::new());
        for changed in &scan.changed {
            let author = authors.of_file(changed)?;
            // With no hook waiting, a session's work is all read, or `undo` would miss some.
            let is_wanted = budget.deadline.is_none() && author != Attribution::Person;
            let is_urgent = !changed.worth.is_bulk() || is_wanted || at_risk(&changed.file);
            if is_urgent { &mut urgent } else { &mut bulk }.push((changed, author));
        }
        let urgent_count = urgent.len();
        let files: Vec<Authored<'_>> = urgent.into_iter().chain(bulk).collect();
        let has_space =
            self.room.store.size()? < self.room.settings.limits.journal_total.value() / 2;
        let may_read = |position: usize| {
            !budget.is_spent()
                && (position < urgent_count || has_space && Instant::now() < budget.bulk_deadline)
        };

        let round = &files[..round_length(&files, self.max_file_bytes())];
        let interval = self.interval(scan, &authors, round)?;
        let (read, is_overtaken) = self.journal(&interval, round, may_read)?;
        let has_more = read == round.len() && read < files.len() && may_read(read);
        if (is_overtaken || has_more) && budget.allows_another_round() {
            return Ok(None);
        }
        let unread = self.note_unread(&interval, &files[read..])?;
        let is_finished = self.advance(scan)? || !budget.allows_another_round();
        Ok(is_finished.then_some(unread))
    }

    fn interval<'a>(
        &'a self,
        scan: &'a Scan,
        authors: &'a Authors<'a>,
        files: &[Authored<'_>],
    ) -> Result<Interval<'a>> {
        let (room, checkout) = (self.room, &scan.checkout);
        let mut interval = Interval {
            room,
            scan,
            authors,
            git: GitActivity::default(),
            moved_with_head: BTreeSet::new(),
            committed: BTreeMap::new(),
            at: room.now(),
            holders: Holders::new(room),
        };
        let by_commands = || {
            files.iter().filter(|(changed, author)| {
                *author != Attribution::Person || !authors.announced(&changed.file.path).is_empty()
            })
        };
        let Some(previous) = scan.previous.as_ref().filter(|_| by_commands().next().is_some())
        else {
            return Ok(interval);
        };
        let (start, stashed) = (previous.head.as_ref(), scan.reached.stash_entries);
        interval.git = GitActivity {
            has_committed: scan.has_head_moved()
                && room.repo.committed_since(&checkout.id, start).is_none_or(|it| !it.is_empty()),
            has_stashed: stashed > previous.stash_entries,
            has_unstashed: stashed < previous.stash_entries,
        };
        if let Some((start, end)) = start.zip(scan.reached.head.as_ref())
            && start != end
            && !interval.git.has_committed
        {
            // The earlier commit may have been pruned since.
            let differences = checkout.history().differences(start, end).unwrap_or_default();
            interval.moved_with_head = differences.into_iter().map(|it| it.path).collect();
        }
        let wanted = by_commands().filter(|(changed, _)| {
            scan.needs_committed(changed) || interval.moved_with_head.contains(&changed.file.path)
        });
        checkout.read_files(
            start.into(),
            wanted.map(|(changed, _)| &changed.file.path),
            ContentForm::CheckedOut,
            room.settings.limits.journal_file.value(),
            |path, file| drop(interval.committed.insert(path, Snapshot::from_git(file))),
        )?;
        Ok(interval)
    }

    /// Gives how many files were read, and whether another checkpoint got to any of them first.
    fn journal<'a>(
        &self,
        interval: &Interval<'a>,
        files: &[Authored<'a>],
        may_read: impl Fn(usize) -> bool,
    ) -> Result<(usize, bool)> {
        let mut news: BTreeMap<ChangeNews, Vec<RepoPath>> = BTreeMap::new();
        let (mut read, mut is_overtaken) = (0, false);
        while read < files.len() && may_read(read) {
            let (mut batch, mut bytes): (Vec<Entry<'_>>, _) = (Vec::new(), 0);
            while read < files.len()
                && may_read(read)
                && batch.len() < BATCH_FILES
                && bytes < BATCH_BYTES
            {
                let entry = interval.entry_for(files[read].0)?;
                bytes += entry.stored_bytes();
                batch.push(entry);
                read += 1;
            }
            self.room.store.write(|tx| {
                for entry in &batch {
                    if !entry.write(tx, self.room)? {
                        is_overtaken = true;
                        continue;
                    }
                    for kind in &entry.news {
                        news.entry(kind.clone()).or_default().push(entry.changed.file.path.clone());
                    }
                }
                Ok(())
            })?;
        }
        news.into_iter().try_for_each(|(kind, paths)| self.announce(&kind, paths))?;
        Ok((read, is_overtaken))
    }

    fn announce(&self, news: &ChangeNews, mut paths: Vec<RepoPath>) -> Result<()> {
        let db = &self.room.store;
        let get = |ids: &[SessionId]| {
            ids.iter().map(|id| sessions::get(db, *id)).collect::<Result<Vec<_>>>()
        };
        paths.sort();
        let notices = match news {
            ChangeNews::Overwritten { owner, by } => {
                let (owner, by) = (sessions::get(db, *owner)?, get(by)?);
                let to_authors = by.iter().map(|it| (it.id, notices::you_changed(&owner, &paths)));
                let to_owner = (owner.id, notices::changed_under_you(&by, &paths));
                let is_live = owner.is_live(&self.room.repo.room_dir());
                to_authors.chain([to_owner]).filter(|_| is_live).collect()
            }
            ChangeNews::Reformatted { owner, by } => {
                vec![(*owner, notices::reformatted(&sessions::get(db, *by)?, &paths))]
            }
            ChangeNews::CountedAsHolders { holder, others } => {
                vec![(*holder, notices::counted_as_yours(&get(others)?, &paths))]
            }
            ChangeNews::Unsure(suspects) => {
                let suspects = get(suspects)?;
                suspects.iter().map(|it| (it.id, notices::unsure(it, &suspects, &paths))).collect()
            }
        };
        db.write(|tx| notices.iter().try_for_each(|(to, notice)| inbox::notify(tx, *to, notice)))
    }

    /// Keeps who changed each file, so that the checkpoint that reads it blames nobody else.
    fn note_unread(
        &self,
        interval: &Interval<'_>,
        files: &[Authored<'_>],
    ) -> Result<Vec<Location>> {
        let (scan, git) = (interval.scan, interval.git);
        // Without the content, there is no telling git's part in a change from a command's.
        let is_gits = scan.has_head_moved() || git.has_stashed || git.has_unstashed;
        let is_noted = |it: &ChangedFile| {
            it.seen.is_some_and(|seen| seen.stat == it.stat && seen.unread_by.is_some())
        };
        let unnoted: Vec<_> = files.iter().filter(|(changed, _)| !is_noted(changed)).collect();
        for batch in unnoted.chunks(BATCH_UNREAD) {
            self.room.store.write(|tx| {
                for (changed, author) in batch {
                    let (file, stat) = (&changed.file, changed.stat);
                    let is_sure = author.suspects().is_empty() && !is_gits;
                    let unread_by =
                        Some(if is_sure { author.session() } else { SessionId::PERSON });
                    let content = scan.known_content(changed, journal::newest(tx, file)?.as_ref());
                    let has_trace =
                        changed.dirtiness.is_some() || unread_by != Some(SessionId::PERSON);
                    let seen = has_trace.then_some(SeenFile { stat, content, unread_by });
                    if checkpoints::seen_file(tx, &file.checkout.id, &file.path)? == changed.seen {
                        checkpoints::set_seen(tx, &file.checkout.id, &file.path, seen)?;
                    }
                }
                Ok(())
            })?;
        }
        let present = files.iter().filter(|(it, _)| it.dirtiness.is_some() && it.size.is_some());
        Ok(present.map(|(changed, _)| changed.file.clone()).collect())
    }

    /// Makes the scan the checkout's last checkpoint. Says no if another has seen git elsewhere.
    fn advance(&self, scan: &Scan) -> Result<bool> {
        let (db, id, room_dir) = (&self.room.store, &scan.checkout.id, self.room.repo.room_dir());
        // A session that was killed would otherwise be a suspect for ever.
        let mut abandoned = Vec::new();
        for command in &scan.running {
            abandoned.extend(
                (!sessions::get(db, command.session)?.is_live(&room_dir)).then_some(command),
            );
        }
        if scan.previous.as_ref() == Some(&scan.reached) && abandoned.is_empty() {
            return Ok(true);
        }
        db.write(|tx| {
            abandoned
                .iter()
                .try_for_each(|it| commands::end(tx, it.session, &it.call).map(drop))?;
            match checkpoints::last(tx, id)? {
                Some(last) if Some(&last) != scan.previous.as_ref() => {
                    Ok((&last.head, last.stash_entries)
                        == (&scan.reached.head, scan.reached.stash_entries))
                }
                _ => checkpoints::put(tx, id, &scan.reached).map(|()| true),
            }
        })
    }

    fn max_file_bytes(&self) -> u64 {
        self.room.settings.limits.journal_file.value() as u64
    }
}

/// How many of the files one round takes on.
fn round_length(files: &[Authored<'_>], max_file_bytes: u64) -> usize {
    let mut bytes = 0;
    let fits = |(changed, _): &&Authored<'_>| {
        let has_room = bytes < ROUND_BYTES;
        bytes += changed.size.filter(|size| *size <= max_file_bytes).unwrap_or(0);
        has_room
    };
    files.iter().take_while(fits).count()
}
