//! Who needs the person, as `huddle` and `huddle peers` open with it.

use serde::Serialize;

use super::terminal::{CAUTION, STRONG, paint};
use crate::ids::SessionName;
use crate::render;
use crate::room::ActiveSession;
use crate::room::claims::Peer;
use crate::sessions::{NeedReason, NeedsYou, Session};
use crate::sys::time::Timestamp;

/// A session's need, with no more of it than the viewer may see.
#[derive(Serialize)]
pub struct NeedJson<'a> {
    session: &'a SessionName,
    reason: NeedReason,
    since: Timestamp,
    detail: Option<&'a str>,
}

impl<'a> NeedJson<'a> {
    pub fn of(peer: &'a Peer, viewer: &ActiveSession<'_>) -> Option<Self> {
        Some(Self::new(&peer.session, peer.needs_you.as_ref()?, viewer.is_person()))
    }

    pub fn new(session: &'a Session, need: &'a NeedsYou, is_for_person: bool) -> Self {
        let detail = need.detail.as_deref().filter(|_| is_for_person);
        Self { session: &session.name, reason: need.reason, since: need.since, detail }
    }

    /// `claude-1 waits for permission (40s): Bash: rm -r build`
    pub fn describe(&self, is_for_person: bool) -> String {
        let words = match self.reason {
            NeedReason::Note if !is_for_person => "has written to the user",
            reason => reason.words(),
        };
        let detail = self.detail.map(|detail| format!(": {detail}")).unwrap_or_default();
        format!("{} {words} ({}){detail}", paint(STRONG, self.session), render::age(self.since))
    }
}

/// The longest wait first.
pub fn list<'a>(peers: &'a [Peer], viewer: &ActiveSession<'_>) -> Vec<NeedJson<'a>> {
    let mut needs: Vec<_> = peers.iter().filter_map(|peer| NeedJson::of(peer, viewer)).collect();
    needs.sort_by_key(|need| need.since);
    needs
}

/// A line for each need, the first of them labelled.
pub fn lines(needs: &[NeedJson<'_>], viewer: &ActiveSession<'_>) -> Vec<String> {
    // To a model, "you" would mean itself.
    let label = if viewer.is_person() { "Needs you" } else { "Needs user" };
    let line = |(position, need): (usize, &NeedJson<'_>)| {
        let label = paint(CAUTION, format!("{:10}", if position == 0 { label } else { "" }));
        format!("{label} {}", need.describe(viewer.is_person()))
    };
    needs.iter().enumerate().map(line).collect()
}
