//! Whom a session is likely to meet in its new task, and where.

use crate::git::RepoPath;
use crate::room::turns::Meeting;
use crate::text;

const MAX_PEERS: usize = 4;
const MAX_FILES: usize = 4;

/// One line, or none if nobody is likely.
pub fn forecast(meetings: &[Meeting]) -> Option<String> {
    let shared = places(meetings, "in", |meeting| &meeting.shared).map(|places| {
        format!(
            "You are likely to meet {places}. You need not wait for them: only their own lines \
             are protected."
        )
    });
    let reserved = places(meetings, "has reserved", |meeting| &meeting.reserved)
        .map(|places| format!("Ask before you edit where {places}."));
    let sentences: Vec<String> = shared.into_iter().chain(reserved).collect();
    (!sentences.is_empty()).then(|| sentences.join(" "))
}

/// `claude-1 in a.rs, b.rs; codex-2 in a.rs`, where `link` is `in`.
fn places(meetings: &[Meeting], link: &str, files: fn(&Meeting) -> &[RepoPath]) -> Option<String> {
    let mut places: Vec<String> = meetings
        .iter()
        .filter(|meeting| !files(meeting).is_empty())
        .map(|it| format!("{} {link} {}", it.peer.to_model(), text::list(files(it), MAX_FILES)))
        .collect();
    if places.len() > MAX_PEERS {
        let rest = places.drain(MAX_PEERS..).count();
        places.push(format!("and {rest} more"));
    }
    (!places.is_empty()).then(|| places.join("; "))
}
