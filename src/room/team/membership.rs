//! What the person does about a team: inviting, joining, trusting, removing and leaving.

use std::time::{Duration, Instant};

use super::Teams;
use crate::board::discussion::Discussion;
use crate::board::store;
use crate::board::task::Task;
use crate::context::stubs;
use crate::error::{Error, Result};
use crate::ids::{MemberName, TeamName, WorktreeName};
use crate::room::ActiveSession;
use crate::store::numbering;
use crate::sys::time::Timestamp;
use crate::sys::{files, random};
use crate::team::invites::Invite;
use crate::team::members::{self, Member};
use crate::team::protocol::{Joining, Welcome};
use crate::team::{self, Slot, Team, link_process};
use crate::{context, events, landing, sessions};

/// A relay that does not answer takes the link ten seconds to give up on.
const ADDRESS_TIMEOUT: Duration = Duration::from_secs(20);
const STOP_TIMEOUT: Duration = Duration::from_secs(5);
const POLL: Duration = Duration::from_millis(20);

pub struct Invitation {
    pub address: String,
    pub code: String,
    pub expires: Timestamp,
    /// Such as a relay that cannot be reached.
    pub problem: Option<String>,
}

pub struct TeamOverview {
    pub team: Team,
    /// The others. None is linked unless the link is running.
    pub members: Vec<Member>,
    pub is_running: bool,
    /// On a guest, the branches that it has sent and that have had no verdict.
    pub sent: Vec<WorktreeName>,
}

impl TeamOverview {
    /// Those that cannot be reached: on a guest, only the host if that is so.
    pub fn unreachable(&self) -> Vec<&Member> {
        let mut down: Vec<_> = self.members.iter().filter(|it| !it.is_linked).collect();
        if down.iter().any(|it| it.slot == Slot::HOST) {
            down.retain(|it| it.slot == Slot::HOST);
        }
        down
    }
}

impl<S> Teams<'_, S> {
    pub fn find(&self) -> Result<Option<Team>> {
        team::find(&self.room.store)
    }

    pub fn overview(&self) -> Result<Option<TeamOverview>> {
        let Some(mut team) = self.find()? else { return Ok(None) };
        if let Some(original) = team.original(&self.room.repo) {
            team.problem = Some(format!(
                "this is a copy of the clone that has `{}`, and gets no link; `huddle leave` here leaves that one alone",
                original.display()
            ));
        } else if team.is_host() && self.branch_tip(&team).is_none() {
            team.problem = Some(format!(
                "nothing can land, since {} is gone; make a branch of that name again",
                team.branch
            ));
        }
        let (mut members, is_running) =
            (members::all(&self.room.store)?, link_process::is_running(&self.room.repo));
        for member in &mut members {
            member.is_linked &= is_running;
        }
        Ok(Some(TeamOverview {
            team,
            members,
            is_running,
            sent: landing::still_sent(&self.room.store)?,
        }))
    }

    pub fn is_host_linked(&self) -> Result<bool> {
        self.find()?.map_or(Ok(false), |team| self.room.is_linked_to(&team.host))
    }

    /// Gives a link that is only now starting the time to connect.
    pub fn wait_for_new_link(&self, limit: Duration) -> Result<()> {
        if link_process::is_running(&self.room.repo) {
            return Ok(());
        }
        let started = self.room.now();
        let is_up = |it: &Member| it.is_linked && it.since >= started;
        let is_settled = |it: TeamOverview| it.is_running && it.members.iter().all(is_up);
        wait_until(limit, || Ok(self.overview()?.is_none_or(is_settled)))
    }

    /// For a new guest: until it has what the host had, and its branch.
    pub fn wait_until_caught_up(&self, team: &Team, limit: Duration) -> Result<()> {
        wait_until(limit, || {
            let host = members::find(&self.room.store, &team.host)?;
            Ok(host.is_none_or(|it| it.cursor.is_some() && self.branch_tip(team).is_some()))
        })
    }
}

impl Teams<'_, &ActiveSession<'_>> {
    /// The team that an invite would be to, which is not yet stored if it is a new one.
    pub fn to_invite_to(&self, own_name: Option<MemberName>) -> Result<Team> {
        self.require_person()?;
        match self.find()? {
            Some(team) if team.is_host() => Ok(team),
            Some(Team { host, .. }) => {
                Err(Error::new(format!("only the host, {host}, can invite"))
                    .hint(format!("ask with `huddle note --to {host} TEXT`")))
            }
            None => {
                let name = own_name.map_or_else(|| self.own_name("host"), Ok)?;
                Ok(Team {
                    host: name.clone(),
                    name,
                    slot: Slot::HOST,
                    branch: self.room.worktrees().starting_branch()?,
                    secret: random::bytes()?,
                    address: None,
                    port: None,
                    invites: Vec::new(),
                    last_slot: Slot::HOST,
                    home: self.room.repo.room_dir(),
                    private_ids: 0..0,
                    problem: None,
                })
            }
        }
    }

    /// Starts the link if need be, and waits for it to say where it can be reached.
    pub fn invite(&self, to: &Team, name: Option<MemberName>) -> Result<Invitation> {
        let db = &self.room.store;
        let (invite, code) = Invite::new(name, self.room.now())?;
        let expires = invite.expires;
        db.write(|tx| {
            if team::find(tx)?.is_none() {
                team::add(tx, to)?;
                numbering::begin_as_host(tx)?;
            }
            if let Some(name) = &invite.name
                && (*name == to.name || members::find(tx, name)?.is_some())
            {
                return Err(Error::new(format!("the team has a {name} already"))
                    .hint("give another name; `huddle team` lists the members"));
            }
            team::update(tx, |team| {
                team.invites.push(invite);
                (team.address, team.problem) = (None, None);
            })
        })?;
        self.room.revive_link();
        wait_until(ADDRESS_TIMEOUT, || {
            team::require(db).map(|it| it.address.is_some() || it.problem.is_some())
        })?;
        let Team { address, problem, .. } = team::require(db)?;
        let Some(address) = address else {
            let error = Error::new("the link did not start").hint("mend that, and invite again");
            return Err(problem.into_iter().fold(error, Error::detail));
        };
        Ok(Invitation { address, code, expires, problem })
    }

    /// What to tell the host, if this clone can join a team at all.
    pub fn prepare_to_join(&self, code: &str, name: Option<MemberName>) -> Result<Joining> {
        self.require_person()?;
        if let Some(team) = self.find()? {
            return Err(Error::new(format!("this clone is in {}'s team already", team.host))
                .hint("run `huddle leave` first, or use another clone"));
        }
        let db = &self.room.store;
        self.room.board().apply_timeouts()?;
        if store::any_unfinished::<Task>(db)? || store::any_unfinished::<Discussion>(db)? {
            return Err(Error::new(
                "this clone's own board is not finished, and the host's takes its place",
            )
            .hint("finish or drop what `huddle board` and `huddle discuss` list, and join again"));
        }
        Ok(Joining {
            code: code.to_owned(),
            name: name.map_or_else(|| self.own_name("guest"), Ok)?,
            landmarks: self.room.repo.here().history().landmarks()?,
            cursor: events::newest(db)?,
        })
    }

    /// Becomes a guest of the host that has said `welcome`.
    pub fn enter(&self, welcome: Welcome, secret: [u8; 32], address: &str) -> Result<Team> {
        let Welcome { name, slot, host, branch, highest_id, .. } = welcome;
        let is_sane = Slot::of_guests().any(|it| it == slot)
            && name != host
            && (0..numbering::MAX_ID).contains(&highest_id);
        if !is_sane {
            return Err(crate::room::team_calls::unexpected());
        }
        self.room.repo.here().history().find_branch(&branch)?;
        let room_dir = self.room.repo.room_dir();
        let (team, stale) = self.room.store.write(|tx| {
            stubs::drop_all(tx)?;
            let before = context::index(tx)?;
            let private_ids = numbering::begin_as_guest(tx, slot.into_number(), highest_id)?;
            // An item's file is named after its id. It keeps the old name too until this commits.
            let mut stale = Vec::new();
            for (old, new) in before.iter().zip(context::index(tx)?) {
                if let Some((old, new)) =
                    old.attachment_in(&room_dir).zip(new.attachment_in(&room_dir))
                {
                    files::if_present(fs_err::copy(&old, new))?;
                    stale.push(old);
                }
            }
            members::save(tx, &Member::new(host.clone(), Slot::HOST, tx.now))?;
            sessions::remote::find_or_add(tx, &TeamName::person_of(&host))?;
            let (address, port, invites, problem) =
                (Some(address.to_owned()), None, Vec::new(), None);
            let team = Team {
                name,
                slot,
                host,
                branch,
                secret,
                address,
                port,
                invites,
                last_slot: Slot::HOST,
                home: room_dir.clone(),
                private_ids,
                problem,
            };
            team::add(tx, &team).map(|()| (team, stale))
        })?;
        stale.iter().try_for_each(|old| files::if_present(fs_err::remove_file(old)).map(drop))?;
        self.room.revive_link();
        Ok(team)
    }

    pub fn set_trust(&self, name: &MemberName, is_trusted: bool) -> Result<()> {
        self.require_guest(name)?;
        self.room.store.write(|tx| members::update(tx, name, |it| it.is_trusted = is_trusted))
    }

    /// The link drops its connection as soon as it sees this.
    pub fn remove(&self, name: &MemberName) -> Result<()> {
        self.require_guest(name)?;
        self.forget_member(name)
    }

    /// Waits for the link to say goodbye and end. `None` if there was no team.
    pub fn leave(&self) -> Result<Option<Team>> {
        let Some(team) = self.find()? else { return Ok(None) };
        self.require_person()?;
        self.room.store.write(|tx| self.dissolve(tx))?;
        wait_until(STOP_TIMEOUT, || Ok(!link_process::is_running(&self.room.repo)))?;
        Ok(Some(team))
    }

    /// Refuses unless this is the host's person, and that is one of their guests.
    pub fn require_guest(&self, name: &MemberName) -> Result<()> {
        self.require_person()?;
        let team = team::require(&self.room.store)?;
        if !team.is_host() {
            return Err(Error::new(format!("only the host, {}, decides that", team.host)));
        }
        members::require(&self.room.store, name).map(drop)
    }

    fn own_name(&self, fallback: &str) -> Result<MemberName> {
        let full_name = self.room.repo.here().history().user_name()?;
        full_name.as_deref().and_then(MemberName::after).map_or_else(|| fallback.parse(), Ok)
    }

    pub fn require_person(&self) -> Result<()> {
        if self.session.is_person() {
            return Ok(());
        }
        Err(Error::new("only the user decides who shares this room")
            .hint("ask them to run this in their own terminal"))
    }
}

fn wait_until(limit: Duration, holds: impl Fn() -> Result<bool>) -> Result<()> {
    let started = Instant::now();
    while !holds()? && started.elapsed() < limit {
        std::thread::sleep(POLL);
    }
    Ok(())
}
