//! A team: clones of one project, on any machines, that share the room of one of them, the host.

pub mod calls;
pub mod invites;
pub mod link_process;
pub mod members;
pub mod protocol;
pub mod requests;

use std::ops::Range;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use self::invites::Invite;
use crate::agents;
use crate::error::{Error, Result};
use crate::git::{Branch, Repo};
use crate::ids::{MemberName, SessionName, TeamName, WorktreeName};
use crate::store::{self, Db, Tx, numbering};
use crate::sys::sql::{sql_json, sql_newtype};

/// On a guest, the host's branch is under this. On the host, the branches that guests have sent are.
const BRANCH_PREFIX: &str = "huddle-team";

/// This clone's place in its team.
///
/// The host's is made by its first invite, and a guest's by joining. It lasts until `leave`, or
/// until a guest learns that it has been removed. While it exists, any use of Huddle starts the link.
#[derive(Clone, Serialize, Deserialize)]
pub struct Team {
    pub name: MemberName,
    pub slot: Slot,
    pub host: MemberName,
    /// The host's branch that work lands on.
    pub branch: Branch,
    /// What this clone proves itself with.
    pub secret: [u8; 32],
    /// How the host is reached. Its own link writes it there.
    pub address: Option<String>,
    /// The host keeps its port, so that an address goes on working after a restart.
    pub port: Option<u16>,
    pub invites: Vec<Invite>,
    /// The latest that the host has given out.
    pub last_slot: Slot,
    /// The room's folder, by which a copy of the clone is told from the clone.
    pub home: PathBuf,
    /// Where the notes, items and memories are that a guest had before it joined. They stay its own.
    pub private_ids: Range<i64>,
    /// What last kept the link from working.
    pub problem: Option<String>,
}
sql_json!(Team);

/// A member's number, in which all the ids that it makes end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Serialize, Deserialize)]
pub struct Slot(u8);
sql_newtype!(Slot);

impl Slot {
    pub const HOST: Self = Self(0);

    pub fn of_guests() -> impl Iterator<Item = Self> {
        (1..).take_while(|slot| i64::from(*slot) < numbering::SLOTS).map(Self)
    }

    pub fn has_made(self, id: impl Into<i64>) -> bool {
        id.into() % numbering::SLOTS == self.into_number()
    }

    pub fn into_number(self) -> i64 {
        self.0.into()
    }
}

impl Team {
    pub fn is_host(&self) -> bool {
        self.slot == Slot::HOST
    }

    /// The room that this one is a copy of. Two with one key would make the same ids, so a copy
    /// has no link. A clone that has been moved is no copy.
    pub fn original(&self, repo: &Repo) -> Option<&Path> {
        (self.home != repo.room_dir() && store::ROOM.exists_in(&self.home)).then_some(&self.home)
    }

    pub fn name_of(&self, session: &SessionName) -> Result<TeamName> {
        TeamName::of(session, &self.name)
    }

    /// The branch here that has what has landed.
    pub fn local_branch(&self) -> Branch {
        if self.is_host() {
            self.branch.clone()
        } else {
            Branch(format!("{BRANCH_PREFIX}/{}", self.branch.0))
        }
    }

    /// A sentence of the host's room, with each session called what it is called here.
    pub fn reworded(&self, sentence: &str) -> String {
        let is_name = |c: char| c.is_alphanumeric() || "-_/".contains(c);
        let reword = |piece: &str| {
            let word = piece.trim_end_matches(|c| !is_name(c));
            let is_hosts = word.rsplit_once('-').is_some_and(|(it, _)| agents::find(it).is_some());
            match piece.strip_prefix(&format!("{}/", self.name)) {
                Some(own) => own.to_owned(),
                None if is_hosts => format!("{}/{piece}", self.host),
                None => piece.to_owned(),
            }
        };
        sentence.split_inclusive(|c| !is_name(c)).map(reword).collect()
    }

    /// Whether a note, an item or a memory may leave this room.
    pub fn shares(&self, id: impl Into<i64>) -> bool {
        let id = id.into();
        !(self.private_ids.contains(&id) && self.slot.has_made(id))
    }
}

/// The host's branch for a member's work, such as `ana/fix`.
pub fn branch_of(sent: &WorktreeName) -> Branch {
    Branch(format!("{BRANCH_PREFIX}/{sent}"))
}

pub fn find(db: &Db) -> Result<Option<Team>> {
    db.row("SELECT body FROM team", [], |row| row.get(0))
}

pub fn require(db: &Db) -> Result<Team> {
    find(db)?.ok_or_else(|| {
        Error::new("this clone is in no team").hint("start one with `huddle invite`")
    })
}

pub fn is_guest(db: &Db) -> Result<bool> {
    db.value("SELECT count(*) FROM team WHERE slot != 0", [])
}

pub fn add(tx: &Tx<'_>, team: &Team) -> Result<()> {
    tx.execute("INSERT INTO team VALUES (?, ?)", rusqlite::params![team.slot, team]).map(drop)
}

/// It writes nothing if nothing changes.
pub fn update<T>(tx: &Tx<'_>, change: impl FnOnce(&mut Team) -> T) -> Result<T> {
    let mut team = require(tx)?;
    let outcome = change(&mut team);
    tx.execute("UPDATE team SET body = ?1 WHERE body != ?1", [team])?;
    Ok(outcome)
}

pub fn remove(tx: &Tx<'_>) -> Result<()> {
    for table in ["team", "members", "calls"] {
        tx.execute(&format!("DELETE FROM {table}"), [])?;
    }
    Ok(())
}
