//! Taking a reviewer's verdict on a task, and keeping what it found as findings.

use super::Member;
use super::teamwork::tell_person;
use crate::error::Result;
use crate::findings::{self, Kind, Sighted};
use crate::git::RepoPath;
use crate::store::{Db, Tx};
use crate::team::review::{Remark, Severity};
use crate::team::task::{State, Task, TaskId};
use crate::text;

impl Member<'_> {
    pub fn review_task(
        &self,
        id: Option<TaskId>,
        verified: &str,
        remarks: &[String],
    ) -> Result<Task> {
        let id = self
            .the_one(id, |it| it.request.as_ref().is_some_and(|it| it.reviewer.id == self.id()))?;
        self.with_task(Some(id), |tx, task, scene| {
            let serious = task.review(&self.mate(), verified, remarks, scene)?;
            serious.iter().try_for_each(|remark| self.raise(tx, task, remark))?;
            if task.state == State::Stuck {
                let failures = text::list(&task.failures, 10);
                let note = format!(
                    "{id} still fails review after {} fix rounds: {failures}. Decide with `huddle \
                     board accept {id}`, `reopen` or `drop`.",
                    task.rounds
                );
                tell_person(tx, &self.mate(), &note)?;
            }
            Ok(())
        })
    }

    fn raise(&self, tx: &Tx<'_>, task: &Task, remark: &Remark) -> Result<()> {
        let Some(owner) = &task.owner else { return Ok(()) };
        let sighted = Sighted {
            key: format!("{}\n{}\n{}", task.id, task.rounds, remark.text),
            kind: if remark.severity == Severity::Critical {
                Kind::Critical
            } else {
                Kind::Important
            },
            path: RepoPath::default(),
            sides: vec![owner.name.to_string(), self.session.name.to_string()],
            detail: format!("{} found in {}, {remark}.", self.session.name, task.id),
        };
        findings::concern(tx, findings::record(tx, &sighted)?.id, owner.id).map(drop)
    }

    /// Passes a review on, if it still waits for this session.
    pub fn miss_review(&self, id: TaskId) -> Result<Task> {
        self.with_task(Some(id), |_, task, scene| {
            if task.request.as_ref().is_some_and(|request| request.reviewer.id == self.id()) {
                task.skip_reviewer("gave no review", scene);
            }
            Ok(())
        })
    }
}

/// The unfixed findings of a task's reviews.
pub(super) fn findings_of(db: &Db, task: TaskId) -> Result<Vec<findings::Finding>> {
    let mut unfixed = findings::unfixed(db)?;
    unfixed.retain(|finding| finding.key.starts_with(&format!("{task}\n")));
    Ok(unfixed)
}
