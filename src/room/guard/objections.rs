//! Remembers the objections that have stopped a command, so that repeating it can get past some.

use super::Guard;
use super::decision::Objection;
use crate::error::Result;
use crate::events::{self, Event};
use crate::sessions::marks::{self, Mark};
use crate::shell::{Harm, Threat};
use crate::store::Tx;
use crate::text;

/// What a session has been stopped from, once it has heard of an idle one's files at `git add`.
const COMMITTING_STAGED: &str = "committing what is staged";

impl Guard<'_> {
    /// The objections that the session has not got past by insisting.
    pub(super) fn not_overridden(
        &self,
        command: &str,
        objections: &[Objection],
    ) -> Result<Vec<Objection>> {
        let mut standing = Vec::new();
        for objection in objections {
            let was_stopped = |doing| {
                marks::has(
                    &self.room.store,
                    self.session.id,
                    Mark::Stopped { by: objection.owner.id, doing },
                )
            };
            let is_repeat = was_stopped(command)?
                || objection.threat == Threat::Work(Harm::Commit)
                    && was_stopped(COMMITTING_STAGED)?;
            if !(objection.yields && is_repeat) {
                standing.push(objection.clone());
            }
        }
        Ok(standing)
    }

    pub(super) fn record_objections(
        &self,
        tx: &Tx<'_>,
        command: &str,
        objections: &[Objection],
    ) -> Result<()> {
        for Objection { threat, owner, files, yields, .. } in objections {
            // Staging and then committing is one intention, and costs one stop.
            let follow_up = (*threat == Threat::Work(Harm::Stage)).then_some(COMMITTING_STAGED);
            for doing in [command].into_iter().chain(follow_up).filter(|_| *yields) {
                marks::set(tx, self.session.id, Mark::Stopped { by: owner.id, doing })?;
            }
            let target = match threat {
                Threat::Commit(commit) => format!("commit {}", commit.short()),
                Threat::Operation(what) => (*what).to_owned(),
                Threat::Worktree => "a worktree".to_owned(),
                Threat::CommitHooks => "a commit whose hooks set work aside".to_owned(),
                Threat::Branch(name) => text::plain(name),
                Threat::Port(port) | Threat::Programs(port) => format!("port:{port}"),
                _ => text::list(files, 10),
            };
            let stop = Event::Stopped { target, holder: owner.id };
            events::record(tx, self.session.id, &stop)?;
        }
        Ok(())
    }
}
