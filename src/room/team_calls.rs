//! Asks something of another room of the team through the link, and waits for the answer.

use std::ops::ControlFlow;
use std::path::Path;
use std::time::{Duration, Instant};

use tempfile::TempPath;

use super::Room;
use crate::error::{Error, ErrorKind, Result};
use crate::ids::MemberName;
use crate::team::calls::{self, CallEnd, OutgoingCall, RequestId};
use crate::team::requests::{Failure, Request, Response};
use crate::team::{self, Team, link_process, members};
use crate::text;

/// Time enough for a link that was not running to start and connect.
const SEND_TIMEOUT: Duration = Duration::from_secs(5);
const ANSWER_TIMEOUT: Duration = Duration::from_secs(15);
const TRANSFER_TIMEOUT: Duration = Duration::from_mins(10);
const POLL: Duration = Duration::from_millis(5);
const RECHECK: Duration = Duration::from_millis(250);
const MAX_LINE: usize = 600;

impl Room {
    pub fn is_guest(&self) -> Result<bool> {
        team::is_guest(&self.store)
    }

    /// Starts the link, if this clone is in a team and none is running.
    pub fn revive_link(&self) {
        if team::find(&self.store)
            .is_ok_and(|it| it.is_some_and(|it| it.original(&self.repo).is_none()))
            && !link_process::is_running(&self.repo)
        {
            // `huddle team` says that it is down.
            drop(link_process::start(&self.repo));
        }
    }

    /// Whether what is sent to a member now gets there.
    pub fn is_linked_to(&self, name: &MemberName) -> Result<bool> {
        let member = members::find(&self.store, name)?;
        Ok(member.is_some_and(|it| it.is_linked) && link_process::is_running(&self.repo))
    }

    pub(super) fn ask_host(&self, request: Request) -> Result<Response> {
        Ok(self.ask(&team::require(&self.store)?.host, request, None)?.0)
    }

    /// Gives the response, and the file that has come with it.
    pub(super) fn ask(
        &self,
        member: &MemberName,
        request: Request,
        parcel: Option<&Path>,
    ) -> Result<(Response, Option<TempPath>)> {
        let is_quick = matches!(request, Request::Board { .. } | Request::Amend { .. });
        let send_by = self.now() + 2 * SEND_TIMEOUT;
        let call = OutgoingCall { request, parcel: parcel.map(Path::to_owned), send_by };
        let id = self.store.write(|tx| calls::add(tx, member, &call))?;
        self.revive_link();
        self.wait_for_end(id, if is_quick { ANSWER_TIMEOUT } else { TRANSFER_TIMEOUT })?;
        // Read as it is removed, so that one which is reported as unsent can no longer be sent.
        let progress = self.store.write(|tx| {
            let progress = calls::progress(tx, id)?;
            calls::remove(tx, id).map(|()| progress)
        })?;
        let down = |message: String| Error::new(message).kind(ErrorKind::LinkDown);
        match progress {
            Some((_, Some(CallEnd { outcome: Some(outcome), parcel }))) => {
                let parcel = parcel.map(TempPath::try_from_path).transpose()?;
                let team = team::require(&self.store)?;
                outcome.map(|it| (it, parcel)).map_err(|it| refusal(&team, member, &it))
            }
            Some((true, _)) => {
                Err(down(format!("the link to {member} broke before the answer came"))
                    .hint("it may or may not have been done: look, and then try again"))
            }
            _ => Err(down(format!("the link to {member} is down, and this needs that room"))
                .detail("nothing was changed")
                .hint("go on with other work, and try again later; `huddle team` shows the link")),
        }
    }

    fn wait_for_end(&self, id: RequestId, timeout: Duration) -> Result<()> {
        let started = Instant::now();
        loop {
            let seen = self.revision()?;
            match calls::progress(&self.store, id)? {
                Some((false, _)) if started.elapsed() < SEND_TIMEOUT => {}
                Some((true, None))
                    if started.elapsed() < timeout && link_process::is_running(&self.repo) => {}
                _ => return Ok(()),
            }
            self.wait_for_change(seen, RECHECK, || {
                std::thread::sleep(POLL);
                ControlFlow::Continue(())
            })?;
        }
    }
}

/// For a response of another kind than the request has.
pub(super) fn unexpected() -> Error {
    Error::new("the other room's answer makes no sense").hint("see that both have the same Huddle")
}

/// Labelled, so that another machine's words cannot pass for Huddle's own.
fn refusal(team: &Team, member: &MemberName, failure: &Failure) -> Error {
    let line = |words: &str| team.reworded(&text::headline(words, MAX_LINE).unwrap_or_default());
    let kind = if failure.is_misuse { ErrorKind::Misuse } else { ErrorKind::Failed };
    let error = Error::new(format!("{member}'s room says: {}", line(&failure.message))).kind(kind);
    let details = failure.details.iter().flat_map(|detail| detail.lines());
    let error = details
        .map(|it| format!("> {}", it.strip_prefix("> ").unwrap_or(it)))
        .fold(error, Error::detail);
    Error { hint: failure.hint.as_deref().map(line), ..error }
}
