//! What the person is told before they share a room, or trust a member.

use crate::ids::{MemberName, WorktreeName};
use crate::settings::Relay;
use crate::team::Team;
use crate::text;

const NEVER: &str = "Prompts, the journal, uncommitted work and this machine's paths stay here, and secrets are redacted.";

pub(super) fn of_inviting(team: &Team, relay: Option<&Relay>) -> Vec<String> {
    let branch = &team.branch;
    vec![
        "Whoever joins gets, now and from then on:".to_owned(),
        "  the contract, memory, the screen, the board and discussions, as they are already".to_owned(),
        "  your sessions' names, tasks and file names, their notes to everyone, and the story".to_owned(),
        format!("  every commit on {branch}, pushed or not, and what a session commits for a task"),
        "Their agents can add to all but the commits, and amend HUDDLE_CONTRACT.md here. Their code runs".to_owned(),
        "here only when you land it.".to_owned(),
        NEVER.to_owned(),
        route(relay),
    ]
}

pub(super) fn of_joining(relay: Option<&Relay>, works: bool) -> Vec<String> {
    let mut lines = vec![
        "The host and its other guests get, from now on:".to_owned(),
        "  your sessions' names, tasks and file names, their notes to the team, and the story"
            .to_owned(),
        "  what is added here to memory and the screen".to_owned(),
        "  the commits that you land, and what a session commits for a task".to_owned(),
        "The host's board and contract take the place of this clone's until you leave.".to_owned(),
        NEVER.to_owned(),
    ];
    lines.extend(works.then(|| OF_WORKING.to_owned()));
    lines.push(route(relay));
    lines
}

pub(super) const OF_WORKING: &str = "Your agents will be launched, on your accounts, for any task that a member puts on the board, and to review.";

pub(super) fn of_trust(name: &MemberName, waiting: &[WorktreeName]) -> Vec<String> {
    let terms = format!(
        "Whatever {name} or its agents send is then tested here unasked. Tests are code: they run as you, \
         with your files and the project's `.env`."
    );
    let now = (!waiting.is_empty())
        .then(|| format!("That begins at once, with {}.", text::list(waiting, 8)));
    [terms].into_iter().chain(now).collect()
}

fn route(relay: Option<&Relay>) -> String {
    match relay {
        None => {
            "The link is encrypted, and direct: it needs a network that both can reach.".to_owned()
        }
        Some(Relay::Public) => {
            "The link is encrypted, and may go through iroh's public relays, which is not tested."
                .to_owned()
        }
        Some(Relay::Own { url, .. }) => {
            format!("The link is encrypted, and may go through the relay at {url}")
        }
    }
}
