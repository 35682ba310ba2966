//! Taking a reviewer's verdict on a task, and keeping what it found as findings.

use super::{Board, tell_person};
use crate::board::task::review::Remark;
use crate::board::task::{Task, TaskStatus};
use crate::error::Result;
use crate::events::{Severity, SkipReason};
use crate::findings::{self, FindingKind, NewFinding};
use crate::git::RepoPath;
use crate::ids::TaskId;
use crate::room::{ActiveSession, CleanText};
use crate::store::{Db, Tx};
use crate::team::requests::BoardRequest;
use crate::text;

impl Board<'_, &ActiveSession<'_>> {
    pub fn review_task(
        &self,
        id: Option<TaskId>,
        verified: &CleanText,
        remarks: &[CleanText],
    ) -> Result<Task> {
        if self.is_for_host(id)? {
            let (verified, remarks) =
                (verified.to_string(), remarks.iter().map(|it| it.to_string()));
            return self.forward_for_task(BoardRequest::Review {
                id,
                verified,
                remarks: remarks.collect(),
            });
        }
        let id = self.resolve_task_id(id, |it| {
            it.request().is_some_and(|it| it.reviewer.id == self.session.id)
        })?;
        self.with_task(Some(id), |tx, task, context, effects| {
            let serious =
                task.review(&self.session.to_ref(), verified, remarks, context, effects)?;
            serious.iter().try_for_each(|remark| self.record_finding(tx, task, remark))?;
            if task.status() == TaskStatus::Stuck {
                let failures = text::list(&task.failures, 10);
                let note = format!(
                    "{id} still fails review after {} fix rounds: {failures}. Decide with `huddle \
                     board accept {id}`, `reopen` or `drop`.",
                    task.rounds
                );
                tell_person(tx, &self.session.to_ref(), &note)?;
            }
            Ok(())
        })
    }

    fn record_finding(&self, tx: &Tx<'_>, task: &Task, remark: &Remark) -> Result<()> {
        let Some(owner) = task.owner() else { return Ok(()) };
        let new_finding = NewFinding {
            key: format!("{}\n{}\n{}", task.id, task.rounds, remark.text),
            kind: if remark.severity == Severity::Critical {
                FindingKind::Critical
            } else {
                FindingKind::Important
            },
            path: RepoPath::default(),
            sides: vec![owner.name.to_string(), self.session.name.to_string()],
            detail: format!("{} found in {}, {remark}.", self.session.name, task.id),
        };
        findings::concern(tx, findings::record(tx, &new_finding)?.id, owner.id).map(drop)
    }

    /// Passes a review on, if it still waits for this session.
    pub fn miss_review(&self, id: TaskId) -> Result<Task> {
        if self.is_for_host(Some(id))? {
            return self.forward_for_task(BoardRequest::MissReview(id));
        }
        self.with_task(Some(id), |_, task, context, effects| {
            if task.request().is_some_and(|request| request.reviewer.id == self.session.id) {
                task.skip_reviewer(SkipReason::NoReview, context, effects);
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

pub(super) fn mark_findings_fixed(tx: &Tx<'_>, task: TaskId) -> Result<()> {
    findings_of(tx, task)?.iter().try_for_each(|finding| findings::mark_fixed(tx, finding.id))
}
