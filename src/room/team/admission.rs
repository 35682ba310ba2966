//! Who gets a connection, and what is noted as connections come and go.

use super::presence::end_sessions_of;
use super::{Teams, tell_person};
use crate::error::Result;
use crate::events::{self, Event};
use crate::ids::{MemberName, SessionId, TeamName};
use crate::notes::inbox;
use crate::store::{Tx, numbering};
use crate::team::members::{self, Member, MemberKey};
use crate::team::protocol::{Goodbye, Hello, Joining, Welcome};
use crate::team::{self, Slot, Team, calls, invites};
use crate::worktree::received;
use crate::{notices, sessions};

impl<S> Teams<'_, S> {
    /// The host's answer to a peer that has proved `key`.
    pub fn admit(&self, key: MemberKey, hello: &Hello) -> Result<Result<Welcome, Goodbye>> {
        let db = &self.room.store;
        let member = match (self.member_with(key)?, hello) {
            (Some(member), Hello::Back(Some(cursor))) if !self.has_logged(*cursor)? => {
                return self
                    .see_off(&member.name, Goodbye::Restored)
                    .map(|()| Err(Goodbye::Restored));
            }
            (Some(member), _) => member,
            (None, Hello::Back(_)) => return Ok(Err(Goodbye::NotAMember)),
            (None, Hello::Joining(joining)) => match self.redeem(key, joining)? {
                Ok(member) => member,
                Err(refusal) => return Ok(Err(refusal)),
            },
        };
        let (team, Member { name, slot, cursor, .. }) = (team::require(db)?, member);
        let (highest_id, cursor) = (numbering::highest_id(db)?, cursor.unwrap_or_default());
        Ok(Ok(Welcome { name, slot, host: team.name, branch: team.branch, highest_id, cursor }))
    }

    pub fn member_with(&self, key: MemberKey) -> Result<Option<Member>> {
        Ok(members::all(&self.room.store)?.into_iter().find(|it| it.key == Some(key)))
    }

    pub fn members(&self) -> Result<Vec<Member>> {
        members::all(&self.room.store)
    }

    pub fn host(&self, team: &Team) -> Result<Member> {
        members::require(&self.room.store, &team.host)
    }

    /// Nothing that an earlier link has noted still holds.
    pub fn note_link_started(&self) -> Result<()> {
        self.room.store.write(|tx| {
            team::update(tx, |it| it.home = self.room.repo.room_dir())?;
            for member in members::all(tx)? {
                calls::break_off(tx, &member.name)?;
                members::save(tx, &Member { is_linked: false, since: tx.now, ..member })?;
            }
            Ok(())
        })
    }

    /// A guest that loses the host loses everyone.
    pub fn note_link(&self, name: &MemberName, is_linked: bool) -> Result<()> {
        self.room.store.write(|tx| {
            calls::break_off(tx, name)?;
            let is_all = !is_linked && team::is_guest(tx)?;
            for member in members::all(tx)? {
                if (member.name == *name || is_all) && member.is_linked != is_linked {
                    members::save(
                        tx,
                        &Member { is_linked, since: tx.now, problem: None, ..member },
                    )?;
                }
            }
            Ok(())
        })
    }

    /// Why a member was turned away, or with none, what is wrong with the link itself.
    pub fn note_problem(&self, member: Option<&MemberName>, problem: Option<String>) -> Result<()> {
        self.room.store.write(|tx| match member {
            Some(name) => members::update(tx, name, |it| it.problem = problem),
            None => team::update(tx, |it| it.problem = problem),
        })
    }

    pub fn note_address(&self, address: &str, port: u16, problem: Option<String>) -> Result<()> {
        let (address, port) = (Some(address.to_owned()), Some(port));
        self.room.store.write(|tx| {
            team::update(tx, |it| (it.address, it.port, it.problem) = (address, port, problem))
        })
    }

    /// For a guest that has left, or cannot go on.
    pub fn see_off(&self, name: &MemberName, why: Goodbye) -> Result<()> {
        self.forget_member(name)?;
        if why != Goodbye::Restored {
            return Ok(());
        }
        self.room.store.write(|tx| tell_person(tx, name, &notices::team::restored(name)))
    }

    /// Its tasks go back on the board, and its branches land only by name, whoever gets that next.
    pub(super) fn forget_member(&self, name: &MemberName) -> Result<()> {
        self.room.store.write(|tx| {
            end_sessions_of(tx, name)?;
            calls::break_off(tx, name)?;
            for (branch, tip) in received::waiting(tx)? {
                if branch.split_member().is_some_and(|(sender, _)| sender == *name) {
                    received::stop_waiting(tx, &branch, &tip)?;
                }
            }
            members::remove(tx, name)
        })?;
        self.room.board().apply_timeouts()
    }

    /// For a guest that the host has removed, or whose host has left.
    pub fn be_cut_off(&self, why: Goodbye) -> Result<()> {
        self.room.store.write(|tx| {
            let Team { host, name, .. } = team::require(tx)?;
            self.dissolve(tx)?;
            let cause = (why == Goodbye::Restored).then(|| notices::team::restored(&name) + " ");
            tell_person(tx, &host, &(cause.unwrap_or_default() + &notices::team::cut_off(&host)))
        })
    }

    /// Ends this clone's part in its team. What has been shared with it stays.
    pub(super) fn dissolve(&self, tx: &Tx<'_>) -> Result<()> {
        for member in members::all(tx)? {
            end_sessions_of(tx, &member.name)?;
        }
        for (branch, tip) in received::waiting(tx)? {
            received::stop_waiting(tx, &branch, &tip)?;
        }
        if let Some(team) = team::find(tx)?.filter(|it| !it.is_host()) {
            self.room.board().give_up_copies(tx)?;
            inbox::notify_all_but(tx, SessionId::PERSON, &notices::team::left(&team.host))?;
            numbering::end_as_guest(tx)?;
        }
        team::remove(tx)
    }

    fn redeem(&self, key: MemberKey, joining: &Joining) -> Result<Result<Member, Goodbye>> {
        let db = &self.room.store;
        let find = |tx: &Tx<'_>| {
            team::update(tx, |team| invites::try_code(&mut team.invites, &joining.code, tx.now))
        };
        // Before git is asked, so that a stranger learns nothing of the project.
        if db.write(find)?.is_none() {
            return Ok(Err(Goodbye::WrongCode));
        }
        if self.room.repo.here().history().known_among(&joining.landmarks)?.is_empty() {
            return Ok(Err(Goodbye::OtherProject));
        }
        db.write(|tx| {
            let (others, Some(place)) = (members::all(tx)?, find(tx)?) else {
                return Ok(Err(Goodbye::WrongCode));
            };
            let (own, invite) = team::update(tx, |it| (it.name.clone(), it.invites.remove(place)))?;
            let wanted = invite.name.unwrap_or_else(|| joining.name.clone());
            let name = wanted
                .variants()
                .find(|it| *it != own && others.iter().all(|other| other.name != *it));
            // In turn, since a slot can remove all that was made in it.
            let last = team::require(tx)?.last_slot;
            let mut slots = Slot::of_guests().filter(|it| *it > last).chain(Slot::of_guests());
            let slot = slots.find(|it| others.iter().all(|other| other.slot != *it));
            let Some((name, slot)) = name.zip(slot) else { return Ok(Err(Goodbye::TeamIsFull)) };
            team::update(tx, |it| it.last_slot = slot)?;
            let (key, cursor, joined_at) = (Some(key), Some(joining.cursor), events::newest(tx)?);
            let member = Member { key, cursor, joined_at, ..Member::new(name, slot, tx.now) };
            let person = sessions::remote::find_or_add(tx, &TeamName::person_of(&member.name))?;
            events::record(tx, person.id, &Event::Joined)?;
            members::save(tx, &member).map(|()| Ok(member))
        })
    }
}
