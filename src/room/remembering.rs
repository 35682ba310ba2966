//! Recording decisions, recalling them, and bringing them up where they matter.

use super::{Member, Room, notices};
use crate::claims::{Pattern, Target};
use crate::error::{Error, Result};
use crate::git::Location;
use crate::memory::{self, Memory, MemoryId, NewMemory};
use crate::secrets;
use crate::sessions::SessionId;
use crate::sessions::marks::{self, Mark};
use crate::team::run::RunId;

/// The rest wait for the next edit, so that all fit an agent's limit.
const MOST_AT_AN_EDIT: usize = 5;
const LESSON_WIDTH: usize = 400;

pub struct Decided<'a> {
    pub decision: &'a str,
    pub why: Option<&'a str>,
    pub paths: &'a [Target],
    pub replaces: Option<MemoryId>,
}

pub struct Recall<'a> {
    /// Words to search for, or an entry's id.
    pub query: Option<&'a str>,
    pub paths: &'a [Target],
    pub with_superseded: bool,
}

impl Room {
    /// Up to `most` entries that match both the query and the paths, where given.
    pub fn recall(&self, recall: &Recall<'_>, most: usize) -> Result<Vec<Memory>> {
        if let Some(id) =
            recall.query.filter(|query| query.starts_with("mem-")).and_then(|id| id.parse().ok())
        {
            return Ok(vec![memory::require(&self.store, id)?]);
        }
        let mut ids = recall
            .query
            .map_or_else(|| memory::all(&self.store), |query| memory::search(&self.store, query))?;
        if !recall.paths.is_empty() {
            let concerned = patterns(recall.paths)?
                .into_iter()
                .map(|pattern| memory::concerning(&self.store, &pattern, self.case));
            let concerned = concerned.collect::<Result<Vec<_>>>()?.concat();
            ids.retain(|id| concerned.contains(id));
        }
        let is_wanted = |memory: &Result<Memory>| {
            recall.with_superseded
                || !memory.as_ref().is_ok_and(|memory| memory.superseded_by.is_some())
        };
        ids.into_iter()
            .map(|id| memory::require(&self.store, id))
            .filter(is_wanted)
            .take(most)
            .collect()
    }

    /// Newest first.
    pub fn lessons(&self) -> Result<Vec<Memory>> {
        memory::lessons(&self.store)
    }
}

impl Member<'_> {
    /// Keeps what went wrong in a run, unless just that is known already.
    pub fn learn(&self, run: RunId, lesson: &str) -> Result<()> {
        let (decision, why) = (
            &secrets::headline(lesson, LESSON_WIDTH).unwrap_or_default(),
            format!("a lesson of {run}"),
        );
        self.store().write(|tx| {
            if memory::lessons(tx)?.iter().any(|known| known.decision == *decision) {
                return Ok(());
            }
            let new = NewMemory {
                author: self.id(),
                decision,
                why: Some(&why),
                paths: &[],
                replaces: None,
            };
            memory::mark_as_lesson(tx, memory::add(tx, &new, self.room.case)?.id)
        })
    }

    /// Records a decision. One that replaces another keeps its paths, unless it is given its own.
    pub fn remember(&self, decided: &Decided<'_>) -> Result<Memory> {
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
        self.store().write(|tx| {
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
                author: self.id(),
                decision: &decision,
                why,
                paths: &paths,
                replaces: decided.replaces,
            };
            memory::add(tx, &new, self.room.case)
        })
    }

    pub fn forget(&self, id: MemoryId) -> Result<Memory> {
        self.store().write(|tx| {
            let forgotten = memory::require(tx, id)?;
            memory::remove(tx, id, self.id()).map(|()| forgotten)
        })
    }

    /// Others' decisions about these files that the session has not been told of.
    pub(super) fn decisions_about(&self, files: &[Location]) -> Result<Vec<String>> {
        let mut remarks = Vec::new();
        for file in files {
            for id in
                memory::concerning(self.store(), &Pattern::File(file.path.clone()), self.room.case)?
            {
                let told = Mark::Told { about: SessionId::PERSON, topic: &id.to_string() };
                if remarks.len() == MOST_AT_AN_EDIT || marks::has(self.store(), self.id(), told)? {
                    continue;
                }
                let memory = memory::require(self.store(), id)?;
                let is_news = memory.superseded_by.is_none() && memory.author != self.session.name;
                // A subagent is told too, but that does not count for its session.
                if is_news
                    && (self.is_subagent
                        || self.store().write(|tx| marks::set(tx, self.id(), told))?)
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
