//! A second pair of eyes: a buddy check along the way, and a review at the end.

use serde::{Deserialize, Serialize};

use super::{Task, TaskState};
use crate::board::notice::BoardNotice;
use crate::board::refusal::Refusal;
use crate::board::{BoardContext, Effects, SessionRef, excerpt};
use crate::events::{BoardEvent, RemarkExcerpt, Severity, SkipReason};
use crate::sys::time::Timestamp;

/// How often a task is sent back before the person has to decide.
pub const MAX_ROUNDS: u8 = 3;
/// Fewer words than this, such as "looks good to me", cannot say what was verified.
const MIN_WORDS: usize = 5;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ReviewRequest {
    pub reviewer: SessionRef,
    pub at: Timestamp,
    /// Whether the reviewer has answered off-format once already.
    #[serde(rename = "has_slipped")]
    is_warned: bool,
    skipped: Vec<SessionRef>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Approval {
    pub by: SessionRef,
    pub is_shallow: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Remark {
    pub severity: Severity,
    pub text: String,
}

impl Remark {
    /// The lines of some prose that are findings.
    pub fn within(prose: &str) -> impl Iterator<Item = Self> {
        let is_labelled = |line: &&str| {
            let label = line
                .split_once(':')
                .map(|(label, _)| label.trim_start_matches(|c: char| !c.is_alphabetic()));
            label.is_some_and(|label| !label.contains(' '))
        };
        prose.lines().filter(is_labelled).filter_map(Self::parse)
    }

    fn excerpt(&self) -> RemarkExcerpt {
        RemarkExcerpt { severity: self.severity, text: excerpt(&self.text) }
    }

    /// Reads `critical: what is wrong`.
    fn parse(line: &str) -> Option<Self> {
        let line = line.trim_start_matches(|c: char| !c.is_alphabetic());
        let (word, rest) = line.split_once(|c: char| !c.is_alphabetic())?;
        let severity = match word.to_lowercase().as_str() {
            "critical" => Severity::Critical,
            "important" => Severity::Important,
            "suggestion" | "suggestions" => Severity::Suggestion,
            _ => return None,
        };
        let text = rest.trim_start_matches([':', ']', ')', '*', '-', ' ']).trim();
        (!text.is_empty()).then(|| Self { severity, text: text.to_owned() })
    }
}

impl std::fmt::Display for Remark {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.excerpt().fmt(f)
    }
}

impl Task {
    /// Takes a reviewer's answer, and gives the remarks that the owner must deal with. Even a
    /// refusal may change the task.
    pub fn review(
        &mut self,
        by: &SessionRef,
        verified: &str,
        findings: &[impl AsRef<str>],
        context: &BoardContext,
        effects: &mut Effects,
    ) -> Result<Vec<Remark>, Refusal> {
        let task = self.id;
        let (owner, request) = match &mut self.state {
            TaskState::Taken { owner, check: Some(request), .. }
            | TaskState::InReview { owner, request }
                if request.reviewer == *by =>
            {
                (owner.clone(), request)
            }
            _ => return Err(Refusal::NotReviewer { task, standing: self.standing() }),
        };
        let parsed: Option<Vec<_>> = findings.iter().map(|it| Remark::parse(it.as_ref())).collect();
        let Some(mut remarks) = parsed else {
            let is_skipped = std::mem::replace(&mut request.is_warned, true);
            if is_skipped {
                self.skip_reviewer(SkipReason::OffFormat, context, effects);
            }
            return Err(Refusal::UnlabelledFinding { is_skipped });
        };
        // A finding in the wrong argument must not pass for an approval.
        remarks.extend(Remark::within(verified));
        let excerpts: Vec<_> = remarks.iter().map(Remark::excerpt).collect();
        let (suggestions, serious): (Vec<_>, Vec<_>) =
            remarks.into_iter().partition(|it| it.severity == Severity::Suggestion);
        self.add_note(by, verified);
        for suggestion in &suggestions {
            self.add_note(by, &format!("suggestion: {}", suggestion.text));
        }
        if let TaskState::Taken { check, .. } = &mut self.state {
            *check = None;
            effects.log(by, BoardEvent::TaskChecked { task, remarks: excerpts.clone() });
            effects
                .notify(&owner, BoardNotice::Checked { task, by: by.clone(), remarks: excerpts });
        } else if serious.is_empty() {
            self.approve(by, &owner, verified, excerpts, effects);
        } else {
            self.failures.clone_from(&serious);
            self.send_back(by, owner, excerpts, context, effects);
        }
        Ok(serious)
    }

    /// Passes the check or the review that it waits for on to the next session.
    pub fn skip_reviewer(
        &mut self,
        reason: SkipReason,
        context: &BoardContext,
        effects: &mut Effects,
    ) {
        let Some(ReviewRequest { reviewer, mut skipped, .. }) = self.request().cloned() else {
            return;
        };
        effects.log(&reviewer, BoardEvent::ReviewerSkipped { task: self.id, reason });
        effects.notify(&reviewer, BoardNotice::SkippedAsReviewer { task: self.id });
        skipped.push(reviewer);
        match self.state {
            TaskState::Taken { .. } => self.request_check(skipped, context, effects),
            _ => self.request_review(skipped, context, effects),
        }
    }

    /// With nobody to ask, it goes on unchecked.
    pub(super) fn request_check(
        &mut self,
        skipped: Vec<SessionRef>,
        context: &BoardContext,
        effects: &mut Effects,
    ) {
        let (task, progress, request) =
            (self.id, self.progress, self.next_request(skipped, context));
        let TaskState::Taken { owner, check, .. } = &mut self.state else { return };
        if let Some(ReviewRequest { reviewer, .. }) = &request {
            effects
                .log(owner, BoardEvent::CheckRequested { task, reviewer: reviewer.name.clone() });
            effects.notify(
                reviewer,
                BoardNotice::CheckWanted { task, owner: owner.clone(), progress },
            );
        }
        *check = request;
    }

    /// With nobody to ask, it passes unreviewed.
    pub(super) fn request_review(
        &mut self,
        skipped: Vec<SessionRef>,
        context: &BoardContext,
        effects: &mut Effects,
    ) {
        let (task, Some(owner)) = (self.id, self.owner().cloned()) else { return };
        let has_waited = !skipped.is_empty();
        let Some(request) = self.next_request(skipped, context) else {
            self.pass();
            effects.log(&owner, BoardEvent::NoReviewerFound { task });
            if has_waited {
                effects.notify(&owner, BoardNotice::Unreviewed { task });
            }
            return;
        };
        let reviewer = &request.reviewer;
        effects.log(&owner, BoardEvent::ReviewRequested { task, reviewer: reviewer.name.clone() });
        effects.notify(reviewer, BoardNotice::ReviewWanted { task, owner: owner.clone() });
        self.state = TaskState::InReview { owner, request };
    }

    /// Chooses a reviewer: a worker before others, a free one first, then one in the owner's clone,
    /// where the uncommitted work is, and then another vendor's.
    fn next_request(
        &self,
        skipped: Vec<SessionRef>,
        context: &BoardContext,
    ) -> Option<ReviewRequest> {
        let owner = self.owner()?;
        let others = context.present.iter().filter(|it| it.id != owner.id && !skipped.contains(it));
        // Workers cost money, so they review only a run's tasks. And a worker's task never waits
        // for a session that was opened by hand, which may be away.
        let able = others
            .filter(|it| if it.is_worker { self.spec.run.is_some() } else { !owner.is_worker });
        let is_busy = |it: &SessionRef| it.is_worker && context.idle_since(it).is_none();
        let is_far = |it: &SessionRef| it.name.member() != owner.name.member();
        let reviewer = able
            .min_by_key(|it| (!it.is_worker, is_busy(it), is_far(it), it.agent == owner.agent))?
            .clone();
        Some(ReviewRequest { reviewer, at: context.now, is_warned: false, skipped })
    }

    fn approve(
        &mut self,
        by: &SessionRef,
        owner: &SessionRef,
        verified: &str,
        remarks: Vec<RemarkExcerpt>,
        effects: &mut Effects,
    ) {
        let (task, is_shallow) = (self.id, verified.split_whitespace().count() < MIN_WORDS);
        self.approval = Some(Approval { by: by.clone(), is_shallow });
        self.pass();
        let verified = (!is_shallow).then(|| excerpt(verified));
        effects.log(
            by,
            BoardEvent::TaskApproved { task, verified: verified.clone(), remarks: remarks.clone() },
        );
        effects.notify(owner, BoardNotice::Approved { task, by: by.clone(), verified, remarks });
    }

    fn send_back(
        &mut self,
        by: &SessionRef,
        owner: SessionRef,
        remarks: Vec<RemarkExcerpt>,
        context: &BoardContext,
        effects: &mut Effects,
    ) {
        let task = self.id;
        if self.rounds == MAX_ROUNDS {
            effects.log(by, BoardEvent::RoundsExhausted { task, rounds: self.rounds, remarks });
            effects.notify(&owner, BoardNotice::RoundsExhausted { task });
            self.state = TaskState::Stuck { owner: Some(owner) };
            return;
        }
        self.hand_to(&owner, context);
        self.rounds += 1;
        effects.log(
            by,
            BoardEvent::TaskSentBack { task, owner: owner.name.clone(), remarks: remarks.clone() },
        );
        effects.notify(
            &owner,
            BoardNotice::SentBack { task, by: by.clone(), round: self.rounds, remarks },
        );
    }
}

#[cfg(test)]
mod tests;
