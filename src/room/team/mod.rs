//! The room's part in a team: who is in it, what leaves for teammates, and what is made of theirs.
//!
//! The link carries the messages. Everything that it is handed from outside is checked here.

mod membership;

mod admission;

mod copies;
mod incoming;
mod outgoing;
mod serve;

mod presence;
mod redaction;

pub use self::membership::{Invitation, TeamOverview};
pub use self::presence::IgnoredFiles;
pub use self::redaction::Redactor;
use super::Room;
use crate::error::{Error, Result};
use crate::ids::{MemberName, SessionId, TeamName};
use crate::notes;
use crate::sessions::{self, Session};
use crate::store::Tx;
use crate::team::Team;

/// The room's team.
pub struct Teams<'a, S = ()> {
    pub(super) room: &'a Room,
    pub(super) session: S,
}

/// `None` for one of this room's own that it does not have.
fn session_named(tx: &Tx<'_>, team: &Team, name: &TeamName) -> Result<Option<Session>> {
    if name.member == team.name {
        sessions::named(tx, name.as_seen_by(&team.name).as_str())
    } else {
        sessions::remote::find_or_add(tx, name).map(Some)
    }
}

/// For what a teammate may not say or do. Asking again would not help.
fn not_allowed() -> Error {
    Error::misuse("a member may not do that")
}

fn tell_person(tx: &Tx<'_>, from: &MemberName, text: &str) -> Result<()> {
    let sender = sessions::remote::find_or_add(tx, &TeamName::person_of(from))?.id;
    notes::send(tx, sender, SessionId::PERSON, text)
}
