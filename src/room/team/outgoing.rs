//! What this room has to tell its teammates.
//!
//! An event leaves only if it is listed here, so a new kind stays in the room until it is added.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::Teams;
use crate::board::discussion::Discussion;
use crate::board::store;
use crate::board::task::Task;
use crate::context::{self, Item};
use crate::contract::{self, ContractVersion};
use crate::error::Result;
use crate::events::{self, Event, LandingStage, LogPlace, LoggedEvent, excerpt};
use crate::git::{CommitId, RepoPath};
use crate::ids::{MemberName, MemoryId, SessionName, TeamName};
use crate::memory::{self, Memory};
use crate::sys::time::Timestamp;
use crate::team::Team;
use crate::team::calls::{self, CallEnd, OutgoingCall, RequestId};
use crate::team::members::Member;
use crate::team::protocol::{Fact, Happening};
use crate::{notes, sessions};

const EVENTS_AT_ONCE: u32 = 200;
/// A larger item is fetched only when somebody reads it.
const MAX_INLINE_BYTES: u32 = 256 << 10;
const CONTRACT_VERSIONS: usize = 20;
/// How long a task or a discussion goes on being sent after its end.
const ENDED_FOR: Duration = Duration::from_hours(24 * 7);

type LoggedFact = (LogPlace, Fact);

impl<S> Teams<'_, S> {
    /// The facts in the next stretch of the log, and where that ends. `None` at the end of the log.
    pub fn facts_after(
        &self,
        team: &Team,
        last: LogPlace,
    ) -> Result<Option<(Vec<LoggedFact>, LogPlace)>> {
        let logged = events::after(&self.room.store, last, EVENTS_AT_ONCE)?;
        let Some(&(end, _)) = logged.last() else { return Ok(None) };
        let mut facts = Vec::new();
        for (id, LoggedEvent { at, who, event }) in
            logged.into_iter().filter_map(|(id, it)| Some((id, it?)))
        {
            facts.extend(
                self.happening(team, event)?
                    .map(|it| self.fact(team, &who, at, it).map(|it| (id, it)))
                    .transpose()?,
            );
        }
        self.leave_out_ignored(team, &mut facts)?;
        Ok(Some((facts, end)))
    }

    /// For a guest that has just joined: what the host has. A fact that is in the log too is taken in once.
    pub fn facts_so_far(&self, team: &Team) -> Result<Vec<Fact>> {
        let db = &self.room.store;
        drop(self.room.sharing().refresh_contract());
        let mut facts = Vec::new();
        for version in contract::log(db)?.into_iter().take(CONTRACT_VERSIONS).rev() {
            facts.push(self.fact(
                team,
                &version.author.clone(),
                version.at,
                of_version(version),
            )?);
        }
        for item in context::index(db)? {
            facts.push(self.fact(team, &item.added_by, item.added_at, self.of_item(&item)?)?);
        }
        let memories = memory::all(db)?.into_iter().rev().map(|id| memory::require(db, id));
        let memories = memories.collect::<Result<Vec<_>>>()?;
        for entry in &memories {
            let replaced = memories.iter().find(|old| old.superseded_by == Some(entry.id));
            let what = of_memory(entry.clone(), replaced.map(|old| old.id));
            facts.push(self.fact(team, &entry.author, entry.at, what)?);
        }
        Ok(facts)
    }

    /// The records that guests have copies of.
    pub fn recent_board(&self) -> Result<(Vec<Task>, Vec<Discussion>)> {
        let (db, start) = (&self.room.store, self.room.now() - ENDED_FOR);
        Ok((store::since(db, start)?, store::since(db, start)?))
    }

    pub fn branch_tip(&self, team: &Team) -> Option<CommitId> {
        self.room.repo.tip_of(&team.local_branch())
    }

    pub fn take_calls(&self, to: &MemberName) -> Result<Vec<(RequestId, OutgoingCall)>> {
        if !calls::any_unsent(&self.room.store, to)? {
            return Ok(Vec::new());
        }
        self.room.store.write(|tx| calls::take_unsent(tx, to))
    }

    /// Says whether anyone was waiting for it.
    pub fn end_call(&self, id: RequestId, from: &MemberName, end: &CallEnd) -> Result<bool> {
        self.room.store.write(|tx| calls::end(tx, id, from, end))
    }

    pub fn has_logged(&self, place: LogPlace) -> Result<bool> {
        events::has_passed(&self.room.store, place)
    }

    /// An edit is told only if git says that its file is not ignored where the session is.
    fn leave_out_ignored(&self, team: &Team, facts: &mut Vec<LoggedFact>) -> Result<()> {
        let own_edit = |fact: &Fact| match &fact.what {
            Happening::Edited(path) if fact.by.member == team.name => {
                Some((fact.by.as_seen_by(&team.name), path.clone()))
            }
            _ => None,
        };
        let mut edited: BTreeMap<SessionName, BTreeSet<RepoPath>> = BTreeMap::new();
        for (name, path) in facts.iter().filter_map(|(_, fact)| own_edit(fact)) {
            edited.entry(name).or_default().insert(path);
        }
        for (name, paths) in &mut edited {
            let session = sessions::named(&self.room.store, name.as_str())?;
            let checkout = session.and_then(|it| self.room.repo.checkout(&it.checkout));
            let ignored = checkout.and_then(|it| it.ignored(&*paths).ok());
            paths.retain(|path| ignored.as_ref().is_some_and(|it| !it.contains(path)));
        }
        facts.retain(|(_, fact)| {
            own_edit(fact).is_none_or(|(name, path)| edited[&name].contains(&path))
        });
        Ok(())
    }

    fn fact(&self, team: &Team, by: &SessionName, at: Timestamp, what: Happening) -> Result<Fact> {
        let by = match &what {
            // It is for the member that sent the branch.
            Happening::Verdict { name, .. } if let Some((member, _)) = name.split_member() => {
                TeamName::person_of(&member)
            }
            _ => team.name_of(by)?,
        };
        Ok(Fact { by, age: self.room.now().since(at), what })
    }

    /// `None` also for what has been removed since.
    fn happening(&self, team: &Team, event: Event) -> Result<Option<Happening>> {
        let db = &self.room.store;
        Ok(match event {
            Event::SentNote { note: id } if team.shares(id) => {
                let Some(note) = notes::find(db, id)? else { return Ok(None) };
                let to = note.recipient.map(|name| team.name_of(&name)).transpose()?;
                Some(Happening::Note {
                    id,
                    to,
                    reply_to: note.reply_to,
                    pin: note.pin,
                    text: note.text,
                })
            }
            Event::AddedItem { item } if team.shares(item) => {
                context::find(db, item)?.map(|item| self.of_item(&item)).transpose()?
            }
            Event::RemovedItem { item } => Some(Happening::ItemRemoved(item)),
            Event::Remembered { memory, replaces } if team.shares(memory) => {
                memory::find(db, memory)?.map(|entry| of_memory(entry, replaces))
            }
            Event::Forgot { memory } => Some(Happening::Forgot(memory)),
            Event::CheckedIn { task, .. } => {
                task.map(|it| Happening::CheckedIn { task: excerpt(&it) })
            }
            Event::Done { summary } => Some(Happening::Done { summary }),
            Event::Edited { path } => Some(Happening::Edited(path)),
            _ if !team.is_host() => None,
            Event::AmendedContract { version } => {
                contract::require(db, version).ok().map(of_version)
            }
            Event::Board(event) => Some(Happening::Board(event)),
            Event::Notified { notice } => serde_json::from_str(&notice).ok().map(Happening::Notice),
            Event::Landing { worktree, target, stage: LandingStage::Landed, .. }
                if target == team.branch =>
            {
                Some(Happening::Landed(worktree))
            }
            Event::Verdict { worktree, tip, outcome } => {
                Some(Happening::Verdict { name: worktree, tip, outcome })
            }
            _ => None,
        })
    }

    fn of_item(&self, item: &Item) -> Result<Happening> {
        let is_inline = !item.is_stub && item.format.is_none() && item.bytes <= MAX_INLINE_BYTES;
        let text = is_inline.then(|| context::text_of(&self.room.store, item)).transpose()?;
        Ok(Happening::Item { stub: item.into(), text })
    }
}

impl Fact {
    /// Whether this room is to tell that member of it. A guest tells the host only of its own doings.
    pub fn is_for(&self, member: &Member, team: &Team) -> bool {
        let is_news = |id: i64| {
            if team.is_host() { !member.slot.has_made(id) } else { team.slot.has_made(id) }
        };
        let is_on_the_way = |to: &TeamName| {
            if team.is_host() { to.member == member.name } else { to.member != team.name }
        };
        match &self.what {
            Happening::Note { id, to, .. } => {
                is_news((*id).into()) && to.as_ref().is_none_or(is_on_the_way)
            }
            Happening::Item { stub, .. } => is_news(stub.id.into()),
            Happening::Memory { id, .. } => is_news((*id).into()),
            Happening::Contract { .. } | Happening::Board(_) => true,
            Happening::Notice(_) | Happening::Verdict { .. } => self.by.member == member.name,
            Happening::Landed(name) => {
                name.split_member().is_none_or(|(sender, _)| sender != member.name)
            }
            _ if team.is_host() => self.by.member != member.name,
            _ => self.by.member == team.name,
        }
    }
}

fn of_version(ContractVersion { number, reason, text, .. }: ContractVersion) -> Happening {
    Happening::Contract { number, reason, text }
}

fn of_memory(
    Memory { id, decision, why, paths, .. }: Memory,
    replaces: Option<MemoryId>,
) -> Happening {
    Happening::Memory { id, decision, why, paths, replaces }
}
