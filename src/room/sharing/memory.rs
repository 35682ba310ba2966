//! Recording decisions, recalling them, and bringing them up where they matter.

use super::Sharing;
use crate::claims::{Pattern, Target};
use crate::error::{Error, Result};
use crate::git::Location;
use crate::ids::{MemoryId, RunId, SessionId};
use crate::memory::{self, Memory, NewMemory};
use crate::room::ActiveSession;
use crate::sessions::marks::{self, Mark};
use crate::{notices, secrets};

/// Any more wait for the next edit, so that a hook's answer stays within the agent's size limit.
const MAX_DECISIONS_PER_EDIT: usize = 5;
const LESSON_WIDTH: usize = 400;

pub struct NewDecision<'a> {
    pub decision: &'a str,
    pub why: Option<&'a str>,
    pub paths: &'a [Target],
    pub replaces: Option<MemoryId>,
}

pub struct MemoryQuery<'a> {
    /// Words to search for, or an entry's id.
    pub query: Option<&'a str>,
    pub paths: &'a [Target],
    pub with_superseded: bool,
}

impl<S> Sharing<'_, S> {
    /// Up to `max` entries that match both the query and the paths, where given.
    pub fn recall(&self, recall: &MemoryQuery<'_>, max: usize) -> Result<Vec<Memory>> {
        if let Some(id) =
            recall.query.filter(|query| query.starts_with("mem-")).and_then(|id| id.parse().ok())
        {
            return Ok(vec![memory::require(&self.room.store, id)?]);
        }
        let mut ids = recall.query.map_or_else(
            || memory::all(&self.room.store),
            |query| memory::search(&self.room.store, query),
        )?;
        if !recall.paths.is_empty() {
            let concerned = patterns(recall.paths)?
                .into_iter()
                .map(|pattern| memory::concerning(&self.room.store, &pattern, self.room.case));
            let concerned = concerned.collect::<Result<Vec<_>>>()?.concat();
            ids.retain(|id| concerned.contains(id));
        }
        let is_wanted = |memory: &Result<Memory>| {
            recall.with_superseded
                || !memory.as_ref().is_ok_and(|memory| memory.superseded_by.is_some())
        };
        ids.into_iter()
            .map(|id| memory::require(&self.room.store, id))
            .filter(is_wanted)
            .take(max)
            .collect()
    }

    /// Newest first.
    pub fn lessons(&self) -> Result<Vec<Memory>> {
        memory::lessons(&self.room.store)
    }
}

impl Sharing<'_, &ActiveSession<'_>> {
    /// Records what went wrong in a run, unless the same lesson is recorded already.
    pub fn record_lesson(&self, run: RunId, lesson: &str) -> Result<()> {
        let (decision, why) = (
            &secrets::headline(lesson, LESSON_WIDTH).unwrap_or_default(),
            format!("a lesson of {run}"),
        );
        self.room.store.write(|tx| {
            if memory::lessons(tx)?.iter().any(|known| known.decision == *decision) {
                return Ok(());
            }
            let new = NewMemory {
                author: self.session.id,
                decision,
                why: Some(&why),
                paths: &[],
                replaces: None,
            };
            memory::mark_as_lesson(tx, memory::add(tx, &new, self.room.case)?.id)
        })
    }

    /// Records a decision. One that replaces another keeps its paths, unless it is given its own.
    pub fn remember(&self, decided: &NewDecision<'_>) -> Result<Memory> {
        let size = decided.decision.len() + decided.why.map_or(0, str::len);
        self.room.settings.limits.note.check(size, "the decision", "say it in a few sentences")?;
        let (decision, why) = (
            secrets::scrub(decided.decision.trim()),
            decided.why.map(|why| secrets::scrub(why.trim())),
        );
        if decision.is_empty() {
            return Err(Error::misuse("the decision is empty").hint("say what was decided"));
        }
        let mut paths = patterns(decided.paths)?;
        self.room.store.write(|tx| {
            if let Some(old) = decided.replaces.map(|id| memory::require(tx, id)).transpose()? {
                if let Some(newer) =
                    old.superseded_by.filter(|newer| memory::require(tx, *newer).is_ok())
                {
                    return Err(Error::new(format!("{} has been superseded already", old.id))
                        .hint(format!("read {newer}, and replace that")));
                }
                paths.extend(if paths.is_empty() { old.paths } else { Vec::new() });
            }
            let why = why.as_deref().filter(|why| !why.is_empty());
            let new = NewMemory {
                author: self.session.id,
                decision: &decision,
                why,
                paths: &paths,
                replaces: decided.replaces,
            };
            memory::add(tx, &new, self.room.case)
        })
    }

    pub fn forget(&self, id: MemoryId) -> Result<Memory> {
        self.room.store.write(|tx| {
            let forgotten = memory::require(tx, id)?;
            memory::remove(tx, id, self.session.id).map(|()| forgotten)
        })
    }

    /// Others' decisions about these files that the session has not been told of.
    pub(in crate::room) fn decisions_about(&self, files: &[Location]) -> Result<Vec<String>> {
        let mut remarks = Vec::new();
        for file in files {
            for id in memory::concerning(
                &self.room.store,
                &Pattern::File(file.path.clone()),
                self.room.case,
            )? {
                let told = Mark::Told { about: SessionId::PERSON, topic: &id.to_string() };
                if remarks.len() == MAX_DECISIONS_PER_EDIT
                    || marks::has(&self.room.store, self.session.id, told)?
                {
                    continue;
                }
                let memory = memory::require(&self.room.store, id)?;
                let is_news = memory.superseded_by.is_none() && memory.author != self.session.name;
                // A subagent is told without setting the mark, so that its session is still told
                // later.
                if is_news
                    && (self.session.is_subagent
                        || self.room.store.write(|tx| marks::set(tx, self.session.id, told))?)
                {
                    remarks.push(notices::decided(&file.path, &memory));
                }
            }
        }
        Ok(remarks)
    }
}

fn patterns(targets: &[Target]) -> Result<Vec<Pattern>> {
    let pattern = |target: &Target| match target {
        Target::Paths { pattern, .. } => Ok(pattern.clone()),
        Target::Resource(name) => Err(Error::misuse(format!("`{name}` is not a path"))
            .hint("name a file, a folder or a glob")),
    };
    targets.iter().map(pattern).collect()
}
