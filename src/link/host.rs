//! The host's half of the protocol: it admits guests, decides, and passes each one's news to the rest.

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::thread::JoinHandle;

use super::connection::{ConnectionId, Input, LinkConnection};
use super::exchange::{LinkSide, OwnPresence, Partner, Round, Stretches, wake};
use super::frames::{Encoded, Frame};
use crate::error::{Error, Result};
use crate::events::LogPlace;
use crate::ids::{DiscussionId, MemberName, TaskId};
use crate::team::members::Member;
use crate::team::protocol::{self, Goodbye, Hello, Message, RosterEntry};
use crate::team::requests::Request;

#[derive(Default)]
pub(super) struct HostSide {
    /// Those that have yet to say hello, each with whether it has shown the right version.
    strangers: BTreeMap<ConnectionId, (LinkConnection, bool)>,
    guests: BTreeMap<ConnectionId, Partner>,
    /// The latest of each state, as it is and as it is sent. A guest that connects gets them all.
    states: BTreeMap<StateKey, (Encoded, Encoded)>,
    presence: OwnPresence,
    /// The landing of a trusted member's branch.
    landing: Option<JoinHandle<()>>,
}

/// In the order in which they are sent.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum StateKey {
    Roster,
    Presence(MemberName),
    Task(TaskId),
    Discussion(DiscussionId),
    Branch,
}

impl LinkSide for HostSide {
    fn take(&mut self, round: &Round<'_>, input: Input) -> ControlFlow<()> {
        match input {
            Input::Opened(connection) => {
                drop(self.strangers.insert(connection.id, (connection, false)));
            }
            Input::Received(id, frame, _permit) => {
                let taken = match self.strangers.remove(&id) {
                    Some(stranger) => self.greet(round, stranger, frame.message),
                    None => self.take_frame(round, id, *frame),
                };
                // What it has not had taken in, it sends again when it is back.
                if taken.is_err() {
                    self.close(round, id);
                }
            }
            Input::Closed(id) => self.close(round, id),
            Input::Bound(_) | Input::Trouble(_) => {}
        }
        ControlFlow::Continue(())
    }

    fn send_news(&mut self, round: &Round<'_>) -> Result<()> {
        let room = round.room;
        self.refresh_members(round)?;
        if round.is_tick {
            drop(room.sharing().refresh_contract());
            for member in room.team().expire_absent()? {
                self.publish(
                    round,
                    StateKey::Presence(member.clone()),
                    &Message::Presence(member, Vec::new()),
                )?;
            }
        }
        self.send_board_and_facts(round)?;
        self.each_guest(round, |guest| guest.send_calls(round));
        if let Some(states) = self.presence.refresh(round)? {
            let own = &round.team.name;
            self.publish(
                round,
                StateKey::Presence(own.clone()),
                &Message::Presence(own.clone(), states),
            )?;
        }
        if let Some(tip) = room.team().branch_tip(round.team) {
            self.publish(round, StateKey::Branch, &Message::Branch(tip))?;
        }
        self.land_next(round)
    }

    fn has_more_to_send(&self) -> bool {
        self.guests.values().any(|guest| guest.is_behind)
            || self.presence.is_stale
            || self.landing.as_ref().is_some_and(JoinHandle::is_finished)
    }

    fn say_goodbye(&mut self, round: &Round<'_>) {
        for guest in std::mem::take(&mut self.guests).values_mut() {
            drop(guest.send_facts(round, &mut Stretches::new()));
            drop(guest.connection.say(&Message::Goodbye(Goodbye::Left)));
        }
    }
}

impl HostSide {
    fn greet(
        &mut self,
        round: &Round<'_>,
        (connection, has_version): (LinkConnection, bool),
        message: Message,
    ) -> Result<()> {
        let teams = round.room.team();
        match (message, has_version) {
            (Message::Version(theirs), false) => {
                connection.say(&Message::Version(protocol::VERSION))?;
                if theirs == protocol::VERSION {
                    self.strangers.insert(connection.id, (connection, true));
                } else if let Some(Member { name, .. }) = teams.member_with(connection.key)? {
                    let problem = protocol::require_same_version(theirs, name.as_str()).err();
                    teams.note_problem(Some(&name), problem.map(|it| it.message))?;
                }
                Ok(())
            }
            (Message::Hello(hello), true) => match teams.admit(connection.key, &hello)? {
                Ok(welcome) => {
                    connection.admit();
                    connection.say(&Message::Welcome(welcome))?;
                    // One that has only now joined comes back with its own link.
                    let Hello::Back(cursor) = hello else { return Ok(()) };
                    self.add_guest(round, connection, cursor)
                }
                Err(why) => connection.say(&Message::Goodbye(why)),
            },
            _ => Err(out_of_turn()),
        }
    }

    fn add_guest(
        &mut self,
        round: &Round<'_>,
        connection: LinkConnection,
        cursor: Option<LogPlace>,
    ) -> Result<()> {
        let teams = round.room.team();
        let member = teams.member_with(connection.key)?.ok_or_else(out_of_turn)?;
        self.guests.retain(|_, earlier| earlier.member.name != member.name);
        teams.note_link(&member.name, true)?;
        self.refresh_members(round)?;
        self.send_board_and_facts(round)?;
        let own = StateKey::Presence(member.name.clone());
        for (_, (_, state)) in self.states.iter().filter(|(key, _)| **key != own) {
            connection.send(state, None)?;
        }
        let sent = if let Some(cursor) = cursor {
            cursor
        } else {
            for fact in teams.facts_so_far(round.team)? {
                connection.send(&round.encode(&Message::Fact(None, Box::new(fact)))?, None)?;
            }
            connection.say(&Message::CaughtUp(member.joined_at))?;
            member.joined_at
        };
        self.guests.insert(connection.id, Partner::new(connection, member, sent));
        Ok(())
    }

    fn take_frame(
        &mut self,
        round: &Round<'_>,
        id: ConnectionId,
        Frame { message, parcel, .. }: Frame,
    ) -> Result<()> {
        // It may have been removed since the last round.
        self.refresh_members(round)?;
        let Some(guest) = self.guests.get(&id) else { return Ok(()) };
        let name = guest.member.name.clone();
        match message {
            Message::Fact(place @ Some(_), fact) => guest.take_fact(round, place, *fact),
            Message::Presence(member, states) if member == name => {
                let states = round.room.team().take_presence(&name, states)?;
                round.room.board().apply_timeouts()?;
                self.publish(round, StateKey::Presence(name), &Message::Presence(member, states))
            }
            Message::Request(call, request @ (Request::Board { .. } | Request::Amend { .. })) => {
                let (answer, _) = round.serve(&guest.member, call, request, None)?;
                // Whoever has asked reads the outcome in its own room.
                self.send_board_and_facts(round)?;
                wake(round.room);
                self.guests.get(&id).map_or(Ok(()), |guest| guest.connection.send(&answer, None))
            }
            Message::Request(call, request) => guest.serve_slowly(round, call, request, parcel),
            Message::Answer(call, outcome) => guest.take_answer(round, call, outcome, parcel),
            Message::Goodbye(why) => round.room.team().see_off(&name, why),
            _ => Err(out_of_turn()),
        }
    }

    /// Follows what the person has done with `huddle team`.
    fn refresh_members(&mut self, round: &Round<'_>) -> Result<()> {
        let members = round.room.team().members()?;
        self.guests.retain(|_, guest| {
            let Some(member) = members.iter().find(|it| it.key == Some(guest.connection.key))
            else {
                drop(guest.connection.say(&Message::Goodbye(Goodbye::NotAMember)));
                return false;
            };
            guest.member.clone_from(member);
            true
        });
        let is_member = |name: &MemberName| {
            *name == round.team.name || members.iter().any(|it| it.name == *name)
        };
        self.states.retain(|key, _| !matches!(key, StateKey::Presence(name) if !is_member(name)));
        let entry = |Member { name, slot, is_linked, is_trusted, .. }| RosterEntry {
            name,
            slot,
            is_linked,
            is_trusted,
        };
        self.publish(
            round,
            StateKey::Roster,
            &Message::Roster(members.into_iter().map(entry).collect()),
        )
    }

    /// The board first, since a notice is checked against it.
    fn send_board_and_facts(&mut self, round: &Round<'_>) -> Result<()> {
        let (tasks, discussions) = round.room.team().recent_board()?;
        self.states.retain(|key, _| match key {
            StateKey::Task(id) => tasks.iter().any(|it| it.id == *id),
            StateKey::Discussion(id) => discussions.iter().any(|it| it.id() == *id),
            _ => true,
        });
        // One that is too large to send must not hold up the rest.
        for task in tasks {
            drop(self.publish(round, StateKey::Task(task.id), &Message::Task(Box::new(task))));
        }
        for it in discussions {
            drop(self.publish(
                round,
                StateKey::Discussion(it.id()),
                &Message::Discussion(Box::new(it)),
            ));
        }
        let mut stretches = Stretches::new();
        self.each_guest(round, |guest| guest.send_facts(round, &mut stretches));
        Ok(())
    }

    /// Sends a state to the guests, if it has changed.
    fn publish(&mut self, round: &Round<'_>, key: StateKey, message: &Message) -> Result<()> {
        let as_it_is = Encoded::of(message)?;
        if self.states.get(&key).is_some_and(|(known, _)| *known == as_it_is) {
            return Ok(());
        }
        let redacted = round.encode(message)?;
        self.each_guest(round, |guest| match &key {
            StateKey::Presence(name) if *name == guest.member.name => Ok(()),
            _ => guest.connection.send(&redacted, None),
        });
        self.states.insert(key, (as_it_is, redacted));
        Ok(())
    }

    /// A guest for which it fails is dropped.
    fn each_guest(&mut self, round: &Round<'_>, mut send: impl FnMut(&mut Partner) -> Result<()>) {
        let failed: Vec<_> = self
            .guests
            .iter_mut()
            .filter_map(|(id, guest)| send(guest).is_err().then_some(*id))
            .collect();
        for id in failed {
            self.close(round, id);
        }
    }

    fn close(&mut self, round: &Round<'_>, id: ConnectionId) {
        self.strangers.remove(&id);
        if let Some(guest) = self.guests.remove(&id) {
            drop(round.room.team().note_link(&guest.member.name, false));
        }
    }

    /// It goes by the room, so a landing that was killed with the link is taken up again.
    fn land_next(&mut self, round: &Round<'_>) -> Result<()> {
        self.landing.take_if(|landing| landing.is_finished());
        let mut waiting = round.room.worktrees().waiting_branches()?.into_iter();
        if self.landing.is_none()
            && let Some((name, tip, _)) = waiting.find(|(.., is_trusted)| *is_trusted)
        {
            self.landing = Some(round.in_background(move |round| {
                drop(round.room.person().and_then(|it| it.worktrees().land_unasked(&name, &tip)));
                wake(round.room);
            }));
        }
        Ok(())
    }
}

fn out_of_turn() -> Error {
    Error::new("a guest has sent what it should not")
}
