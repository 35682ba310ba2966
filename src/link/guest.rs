//! A guest's half of the protocol: it tells the host of its own room, and copies what is shared.

use std::ops::ControlFlow;
use std::thread::JoinHandle;

use super::connection::{Input, LinkConnection};
use super::exchange::{LinkSide, OwnPresence, Partner, Round, Stretches, wake};
use super::frames::{Encoded, Frame};
use crate::error::{Error, Result};
use crate::git::CommitId;
use crate::team::protocol::{self, Goodbye, Hello, Message};

#[derive(Default)]
pub(super) struct GuestSide {
    link: LinkState,
    presence: OwnPresence,
    /// As it was last sent on this connection.
    sent_presence: Option<Encoded>,
    /// Where the host's branch is, and whether that is new since the last try to fetch it.
    branch: Option<(CommitId, bool)>,
    fetching: Option<JoinHandle<()>>,
}

#[derive(Default)]
enum LinkState {
    #[default]
    Down,
    Greeting(LinkConnection),
    Up(Box<Partner>),
}

impl LinkSide for GuestSide {
    fn take(&mut self, round: &Round<'_>, input: Input) -> ControlFlow<()> {
        let taken = match input {
            Input::Opened(connection) => self.greet(round, connection),
            Input::Received(id, frame, _permit)
                if self.connection().is_some_and(|it| it.id == id) =>
            {
                if let Some(why) = self.parting(round, &frame.message)
                    && round.room.team().be_cut_off(why).is_ok()
                {
                    wake(round.room);
                    return ControlFlow::Break(());
                }
                self.take_frame(round, *frame)
            }
            Input::Closed(id) if self.connection().is_some_and(|it| it.id == id) => {
                self.close(round)
            }
            _ => Ok(()),
        };
        if let Err(error) = taken {
            drop((self.close(round), round.room.team().note_problem(None, Some(error.message))));
        }
        ControlFlow::Continue(())
    }

    fn send_news(&mut self, round: &Round<'_>) -> Result<()> {
        let LinkState::Up(host) = &mut self.link else {
            self.fetching.take_if(|fetching| fetching.is_finished());
            return if round.is_tick {
                round.room.team().expire_absent().map(drop)
            } else {
                Ok(())
            };
        };
        host.send_facts(round, &mut Stretches::new())?;
        let Some(states) = self.presence.refresh(round)? else { return Ok(()) };
        let presence = Message::Presence(round.team.name.clone(), states);
        let as_it_is = Some(Encoded::of(&presence)?);
        if as_it_is != self.sent_presence {
            host.connection.send(&round.encode(&presence)?, None)?;
            self.sent_presence = as_it_is;
        }
        // Last, so that the host knows the session that asks, and the items that it names.
        if !host.is_behind {
            host.send_calls(round)?;
        }
        self.follow_branch(round);
        Ok(())
    }

    fn has_more_to_send(&self) -> bool {
        matches!(&self.link, LinkState::Up(host) if host.is_behind || self.presence.is_stale)
            || self.fetching.as_ref().is_some_and(JoinHandle::is_finished)
    }

    fn say_goodbye(&mut self, round: &Round<'_>) {
        if let LinkState::Up(mut host) = std::mem::take(&mut self.link) {
            drop(host.send_facts(round, &mut Stretches::new()));
            drop(host.connection.say(&Message::Goodbye(Goodbye::Left)));
        }
    }
}

impl GuestSide {
    fn greet(&mut self, round: &Round<'_>, connection: LinkConnection) -> Result<()> {
        // The address holds the host's key, so nobody else can be at the other end.
        connection.admit();
        connection.say(&Message::Version(protocol::VERSION))?;
        connection.say(&Message::Hello(Hello::Back(round.room.team().host(round.team)?.cursor)))?;
        (self.link, self.sent_presence) = (LinkState::Greeting(connection), None);
        Ok(())
    }

    /// Why this clone is no longer in the team, if a message shows that.
    fn parting(&self, round: &Round<'_>, message: &Message) -> Option<Goodbye> {
        match message {
            Message::Goodbye(why) => Some(*why),
            Message::Welcome(welcome) if !round.room.team().has_logged(welcome.cursor).ok()? => {
                drop(self.connection()?.say(&Message::Goodbye(Goodbye::Restored)));
                Some(Goodbye::Restored)
            }
            _ => None,
        }
    }

    fn take_frame(
        &mut self,
        round: &Round<'_>,
        Frame { message, parcel, .. }: Frame,
    ) -> Result<()> {
        let (teams, team) = (round.room.team(), round.team);
        let LinkState::Up(host) = &self.link else {
            return match (message, std::mem::take(&mut self.link)) {
                (Message::Version(theirs), greeting) => {
                    self.link = greeting;
                    protocol::require_same_version(theirs, team.host.as_str())
                }
                (Message::Welcome(welcome), LinkState::Greeting(connection)) => {
                    self.link = LinkState::Up(Box::new(Partner::new(
                        connection,
                        teams.host(team)?,
                        welcome.cursor,
                    )));
                    teams.note_problem(None, None)?;
                    teams.note_link(&team.host, true)
                }
                _ => Err(out_of_turn()),
            };
        };
        match message {
            Message::Fact(place, fact) => host.take_fact(round, place, *fact),
            Message::CaughtUp(cursor) => teams.note_caught_up(&host.member, cursor),
            Message::Presence(member, states) => teams.take_presence(&member, states).map(drop),
            Message::Roster(roster) => teams.take_roster(team, &roster),
            Message::Task(task) => teams.take_task(team, &task),
            Message::Discussion(discussion) => teams.take_discussion(team, &discussion),
            Message::Branch(tip) => {
                self.branch = Some((tip, true));
                Ok(())
            }
            Message::Request(id, request) => host.serve_slowly(round, id, request, parcel),
            Message::Answer(id, outcome) => host.take_answer(round, id, outcome, parcel),
            Message::Version(_) | Message::Hello(_) | Message::Welcome(_) | Message::Goodbye(_) => {
                Err(out_of_turn())
            }
        }
    }

    /// A fetch that has failed is tried again at each tick.
    fn follow_branch(&mut self, round: &Round<'_>) {
        self.fetching.take_if(|fetching| fetching.is_finished());
        if self.fetching.is_none()
            && let Some((tip, is_new)) = &mut self.branch
            && (std::mem::take(is_new) || round.is_tick)
            && round.room.team().branch_tip(round.team).as_ref() != Some(tip)
        {
            let tip = tip.clone();
            self.fetching = Some(round.in_background(move |round| {
                let teams = round.room.team();
                let failure = teams.follow_branch(round.team, &tip).err();
                let problem =
                    failure.map(|it| format!("{} is behind: {it}", round.team.local_branch()));
                drop(teams.note_problem(None, problem));
            }));
        }
    }

    fn connection(&self) -> Option<&LinkConnection> {
        match &self.link {
            LinkState::Down => None,
            LinkState::Greeting(connection) => Some(connection),
            LinkState::Up(host) => Some(&host.connection),
        }
    }

    fn close(&mut self, round: &Round<'_>) -> Result<()> {
        (self.link, self.branch) = (LinkState::Down, None);
        round.room.team().note_link(&round.team.host, false)
    }
}

fn out_of_turn() -> Error {
    Error::new("the host has sent what it should not")
}
