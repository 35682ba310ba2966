//! The radar's findings: listing them, answering them, and holding a session to them.

use super::Radar;
use crate::error::{Error, Result};
use crate::findings::{self, Finding, FindingResponse};
use crate::ids::{FindingId, SessionName};
use crate::notes::inbox;
use crate::room::ActiveSession;
use crate::{notices, secrets, sessions, text};

const ANSWER_WIDTH: usize = 500;

impl<S> Radar<'_, S> {
    /// The radar's that are not fixed, whether or not they have been answered.
    pub fn unfixed_findings(&self) -> Result<Vec<Finding>> {
        let mut unfixed = findings::unfixed(&self.room.store)?;
        unfixed.retain(|finding| finding.kind.is_radars());
        Ok(unfixed)
    }
}

impl Radar<'_, &ActiveSession<'_>> {
    /// Closes a finding unfixed. Gives the others whom it concerned, who hear the reason.
    pub fn answer_finding(&self, id: FindingId, reason: &str) -> Result<Vec<SessionName>> {
        let reason =
            secrets::headline(&reason.replace('\n', " "), ANSWER_WIDTH).ok_or_else(|| {
                Error::misuse("the answer is empty").hint("say why it stays as it is")
            })?;
        self.room.store.write(|tx| {
            let concerned = findings::concerned(tx, id)?;
            if findings::require(tx, id)?.is_fixed {
                return Err(Error::new(format!("{id} is fixed, so it needs no answer")));
            }
            if !self.session.is_person() && !concerned.contains(&self.session.id) {
                return Err(Error::new(format!("{id} is about other sessions' work"))
                    .hint("send them a note instead"));
            }
            findings::answer(tx, id, self.session.id, &reason)?;
            let mut others = sessions::live(tx)?;
            others.retain(|other| other.id != self.session.id && concerned.contains(&other.id));
            for other in &others {
                inbox::notify(tx, other.id, &notices::answered(self.session, id, &reason))?;
            }
            Ok(others.into_iter().map(|other| other.name).collect())
        })
    }

    /// Refuses once for each open finding. After that they count as ignored, and are returned.
    pub(in crate::room) fn require_findings_handled(&self) -> Result<Vec<Finding>> {
        let is_on = self.room.settings.radar_period.is_some();
        if is_on || !findings::owed_by(&self.room.store, self.session.id)?.is_empty() {
            // A radar that fails must not keep anyone from finishing.
            drop(self.sweep());
        }
        let (owed, standing) = self.room.store.write(|tx| {
            let owed = findings::owed_by(tx, self.session.id)?;
            let is_warned = owed.iter().all(|(_, standing)| *standing == FindingResponse::Warned);
            let standing =
                if is_warned { FindingResponse::Ignored } else { FindingResponse::Warned };
            for (finding, _) in &owed {
                findings::set_standing(tx, finding.id, self.session.id, standing)?;
                inbox::withdraw(tx, self.session.id, &notices::found(finding))?;
            }
            Ok((owed.into_iter().map(|(finding, _)| finding).collect::<Vec<_>>(), standing))
        })?;
        if standing == FindingResponse::Ignored {
            return Ok(owed);
        }
        let refusal = Error::new(format!("Not done: {}.", text::count(owed.len(), "open finding")));
        let listed = owed.iter().take(20).map(|each| format!("- {}: {}", each.id, each.detail));
        Err(listed.fold(refusal, Error::detail).hint(format!(
            "fix each, or answer it with huddle_note(reply_to: \"{}\", text: \"won't fix: why\"). \
             Calling huddle_done again passes, and records them as ignored",
            owed[0].id
        )))
    }
}
