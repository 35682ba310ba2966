//! Who needs the person, as `huddle` and `huddle peers` open with it.

use serde::Serialize;

use super::terminal::{CAUTION, STRONG, paint};
use crate::ids::SessionName;
use crate::render;
use crate::room::ActiveSession;
use crate::room::claims::Peer;
use crate::sessions::NeedReason;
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
        let need = peer.needs_you.as_ref()?;
        let detail = need.detail.as_deref().filter(|_| viewer.is_person());
        Some(Self { session: &peer.session.name, reason: need.reason, since: need.since, detail })
    }
}

/// The longest wait first.
pub fn list<'a>(peers: &'a [Peer], viewer: &ActiveSession<'_>) -> Vec<NeedJson<'a>> {
    let mut needs: Vec<_> = peers.iter().filter_map(|peer| NeedJson::of(peer, viewer)).collect();
    needs.sort_by_key(|need| need.since);
    needs
}

/// `Needs you  claude-1 waits for permission (40s): Bash: rm -r build`, and one line for each other.
pub fn lines(needs: &[NeedJson<'_>], viewer: &ActiveSession<'_>) -> Vec<String> {
    // To a model, "you" would mean itself.
    let label = if viewer.is_person() { "Needs you" } else { "Needs user" };
    let line = |(position, need): (usize, &NeedJson<'_>)| {
        let words = match need.reason {
            NeedReason::Note if !viewer.is_person() => "has written to the user",
            reason => reason.words(),
        };
        format!(
            "{} {} {words} ({}){}",
            paint(CAUTION, format!("{:10}", if position == 0 { label } else { "" })),
            paint(STRONG, need.session),
            render::age(need.since),
            need.detail.map(|detail| format!(": {detail}")).unwrap_or_default(),
        )
    };
    needs.iter().enumerate().map(line).collect()
}
