//! A second pair of eyes: a buddy check along the way, and a review at the end.

use serde::{Deserialize, Serialize};

use super::task::{Task, TaskState, TaskStatus};
use super::{Deed, Scene, SessionRef, excerpt};
use crate::error::{Error, Result};
use crate::sys::time::Timestamp;
use crate::text;

const MAX_ROUNDS: u8 = 3;
/// Fewer words than this, such as "looks good to me", cannot say what was verified.
const MIN_WORDS: usize = 5;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ReviewRequest {
    pub reviewer: SessionRef,
    pub at: Timestamp,
    /// Whether the reviewer has answered off-format once already.
    has_slipped: bool,
    skipped: Vec<SessionRef>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ReviewPurpose {
    Check,
    Review,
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

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    Critical,
    Important,
    Suggestion,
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
        write!(f, "{}: {}", format!("{:?}", self.severity).to_lowercase(), excerpt(&self.text))
    }
}

impl Task {
    /// Asks another session, of another vendor where there is one. With nobody, it goes unreviewed.
    pub(super) fn ask_for(
        &mut self,
        purpose: ReviewPurpose,
        skipped: Vec<SessionRef>,
        scene: &mut Scene,
    ) {
        let (id, Some(owner)) = (self.id, self.owner().cloned()) else { return };
        let free = scene.present.iter().filter(|it| it.id != owner.id && !skipped.contains(it));
        // A run never waits for a review by someone who may be away, and spends on no other task.
        let is_a_runs = self.spec.run.is_some();
        let free = free.filter(|it| if it.is_worker { is_a_runs } else { !owner.is_worker });
        let is_busy =
            |mate: &SessionRef| mate.is_worker && scene.idle.iter().all(|(id, _)| *id != mate.id);
        let Some(reviewer) =
            free.min_by_key(|it| (!it.is_worker, is_busy(it), it.agent == owner.agent)).cloned()
        else {
            if purpose == ReviewPurpose::Review {
                self.pass();
                scene.record(&owner, Deed::Skipped, format!("found nobody to review {id}"));
                if !skipped.is_empty() {
                    scene.tell(&owner, format!("Nobody reviewed {id}, so it is done unreviewed."));
                }
            }
            return;
        };
        let what = match purpose {
            ReviewPurpose::Check => {
                format!("is {}% through {id}: check its direction", self.progress)
            }
            ReviewPurpose::Review => format!("has finished {id}: review it"),
        };
        let verb = if purpose == ReviewPurpose::Check { "check" } else { "review" };
        scene.record(&owner, Deed::Asked, format!("asked {reviewer} to {verb} {id}"));
        scene.call_on(
            &reviewer,
            id,
            format!(
                "{owner} {what}. huddle_task(action: \"show\", id: \"{id}\") has the task, the \
                 contract and the diff."
            ),
        );
        let request = ReviewRequest { reviewer, at: scene.now, has_slipped: false, skipped };
        match (&mut self.state, purpose) {
            (TaskState::Taken { check, .. }, ReviewPurpose::Check) => *check = Some(request),
            _ => self.state = TaskState::InReview { owner, request },
        }
    }

    fn purpose(&self) -> ReviewPurpose {
        if self.status() == TaskStatus::Taken {
            ReviewPurpose::Check
        } else {
            ReviewPurpose::Review
        }
    }

    fn end_check(&mut self) {
        if let TaskState::Taken { check, .. } = &mut self.state {
            *check = None;
        }
    }

    pub fn skip_reviewer(&mut self, reason: &str, scene: &mut Scene) {
        let Some(ReviewRequest { reviewer, mut skipped, .. }) = self.request().cloned() else {
            return;
        };
        let purpose = self.purpose();
        self.end_check();
        scene.record(
            &reviewer,
            Deed::Skipped,
            format!("{reason}, and was skipped as {}'s reviewer", self.id),
        );
        scene.tell(&reviewer, format!("You were skipped as {}'s reviewer.", self.id));
        skipped.push(reviewer);
        self.ask_for(purpose, skipped, scene);
    }

    /// Takes a reviewer's answer, and gives the remarks that the owner must deal with. Even a
    /// refusal may change the task.
    pub fn review(
        &mut self,
        by: &SessionRef,
        verified: &str,
        findings: &[String],
        scene: &mut Scene,
    ) -> Result<Vec<Remark>> {
        let (id, purpose, owner) = (self.id, self.purpose(), self.owner().cloned());
        let request = match &mut self.state {
            TaskState::Taken { check, .. } => check.as_mut(),
            TaskState::InReview { request, .. } => Some(request),
            _ => None,
        };
        let (Some(request), Some(owner)) = (request.filter(|it| it.reviewer == *by), owner) else {
            return Err(Error::new(format!(
                "you are not {id}'s reviewer: it is {}",
                self.standing()
            ))
            .hint("send its owner a note instead"));
        };
        let Some(mut remarks) =
            findings.iter().map(|it| Remark::parse(it)).collect::<Option<Vec<_>>>()
        else {
            let refusal =
                Error::new("each finding must begin `critical:`, `important:` or `suggestion:`");
            if !std::mem::replace(&mut request.has_slipped, true) {
                return Err(refusal.hint("send the review once more"));
            }
            self.skip_reviewer("answered off-format twice", scene);
            return Err(refusal.detail("You were skipped, so leave this review."));
        };
        // A finding in the wrong argument must not pass for an approval.
        remarks.extend(Remark::within(verified));
        self.end_check();
        self.add_note(by, verified);
        let all = text::list(&remarks, 20);
        let (suggestions, serious): (Vec<_>, Vec<_>) =
            remarks.into_iter().partition(|it| it.severity == Severity::Suggestion);
        for suggestion in &suggestions {
            self.add_note(by, &format!("suggestion: {}", suggestion.text));
        }
        let found = if all.is_empty() { String::new() } else { format!(", with {all}") };
        match purpose {
            ReviewPurpose::Check => {
                scene.record(by, Deed::Reviewed, format!("checked {id} along the way{found}"));
                scene.tell(&owner, format!("{by} has checked {id} so far{found}."));
            }
            ReviewPurpose::Review if serious.is_empty() => {
                self.approve(by, verified, &found, scene);
            }
            ReviewPurpose::Review => self.send_back(by, serious.clone(), &all, scene),
        }
        Ok(serious)
    }

    fn approve(&mut self, by: &SessionRef, verified: &str, found: &str, scene: &mut Scene) {
        let is_shallow = verified.split_whitespace().count() < MIN_WORDS;
        self.approval = Some(Approval { by: by.clone(), is_shallow });
        self.pass();
        let how = if is_shallow {
            "shallowly: it did not say what it verified".to_owned()
        } else {
            format!("having verified {}", excerpt(verified))
        };
        let text = format!("approved {}, {how}{found}", self.id);
        if let Some(owner) = self.owner() {
            scene.tell(owner, format!("{by} {text}."));
        }
        scene.record(by, Deed::Reviewed, text);
    }

    fn send_back(&mut self, by: &SessionRef, failures: Vec<Remark>, all: &str, scene: &mut Scene) {
        let (id, Some(owner)) = (self.id, self.owner().cloned()) else { return };
        self.failures = failures;
        if self.rounds == MAX_ROUNDS {
            self.state = TaskState::Stuck { owner: Some(owner.clone()) };
            scene.record(
                by,
                Deed::SentBack,
                format!("left {id} to the user after {MAX_ROUNDS} fix rounds: {all}"),
            );
            scene.tell(
                &owner,
                format!("{id} has failed review again, so the user decides. Leave it."),
            );
            return;
        }
        (self.state, self.taken_at) = (TaskState::taken_by(&owner), Some(scene.now));
        self.rounds += 1;
        scene.record(by, Deed::SentBack, format!("sent {id} back to {owner}: {all}"));
        scene.call_on(
            &owner,
            id,
            format!(
                "{by} sent {id} back, for round {} of {MAX_ROUNDS}. Begin with what failed: {all}. \
                 Then call huddle_task(action: \"done\", id: \"{id}\").",
                self.rounds
            ),
        );
    }
}
