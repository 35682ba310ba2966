//! What a host and a guest both do over a connection: facts, requests and presence.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::fs::File;
use std::ops::ControlFlow;
use std::path::Path;
use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use tempfile::TempPath;

use super::connection::{Input, LinkConnection};
use super::frames::Encoded;
use crate::error::{Error, Result};
use crate::events::LogPlace;
use crate::room::team::{IgnoredFiles, Redactor};
use crate::room::{BUSY_TIMEOUT, Room};
use crate::team::Team;
use crate::team::calls::{CallEnd, RequestId};
use crate::team::members::Member;
use crate::team::protocol::{Fact, Happening, Message, PeerState};
use crate::team::requests::{Request, RequestOutcome};

/// A commit frees a file without a word to the room, and it takes git to find that out.
const EXPIRY_PERIOD: Duration = Duration::from_secs(20);
/// Of one peer.
const MAX_SLOW_REQUESTS: usize = 4;

const CLAIMS_WITHOUT_REST: usize = 100;
const MOST_RESTED_CLAIMS: usize = 4_000;
const REST_PER_CLAIM: Duration = Duration::from_micros(500);

/// A host's or a guest's half of the protocol.
pub(super) trait LinkSide {
    /// Breaks if this clone is no longer in the team.
    fn take(&mut self, round: &Round<'_>, input: Input) -> ControlFlow<()>;

    fn send_news(&mut self, round: &Round<'_>) -> Result<()>;

    fn has_more_to_send(&self) -> bool;

    /// After the last of the facts.
    fn say_goodbye(&mut self, round: &Round<'_>);
}

/// The room and its team, for one pass of the link's loop.
pub(super) struct Round<'a> {
    pub room: &'a Room,
    pub team: &'a Team,
    /// Whether it is time to look for what changes with no write.
    pub is_tick: bool,
    redactor: OnceCell<Redactor>,
}

/// A member at the other end of a connection.
pub(super) struct Partner {
    pub connection: LinkConnection,
    pub member: Member,
    /// How far the log has been sent.
    sent: LogPlace,
    pub is_behind: bool,
    slow_requests: Arc<()>,
}

/// Some facts of the log, and where they end.
type Stretch = (Vec<(Fact, Encoded)>, LogPlace);
/// The facts after each place that a partner is at, so that they are worked out once for all.
pub(super) type Stretches = BTreeMap<LogPlace, Option<Stretch>>;

#[derive(Default)]
pub(super) struct OwnPresence {
    ignored: IgnoredFiles,
    expired_at: Option<Instant>,
    rests_until: Option<Instant>,
    /// Whether a refresh has been put off.
    pub is_stale: bool,
}

impl<'a> Round<'a> {
    pub fn new(room: &'a Room, team: &'a Team, is_tick: bool) -> Self {
        Self { room, team, is_tick, redactor: OnceCell::new() }
    }

    /// All that leaves after the handshake goes through here.
    pub fn encode(&self, message: &Message) -> Result<Encoded> {
        Encoded::of(&self.redactor.get_or_init(|| self.room.team().redactor()).redact(message)?)
    }

    /// For what takes long, or waits for the link itself.
    pub fn in_background(&self, work: impl FnOnce(&Round<'_>) + Send + 'static) -> JoinHandle<()> {
        let (repo, environment, team) =
            (self.room.repo.clone(), self.room.environment.clone(), self.team.clone());
        std::thread::spawn(move || {
            if let Ok(room) = Room::open(repo, environment, BUSY_TIMEOUT) {
                work(&Round::new(&room, &team, false));
            }
        })
    }

    /// Gives the answer, and the file that goes with it.
    pub fn serve(
        &self,
        from: &Member,
        id: RequestId,
        request: Request,
        parcel: Option<&Path>,
    ) -> Result<(Encoded, Option<File>)> {
        let served = self.room.team().serve(self.team, from, request, parcel);
        let encoded =
            served.and_then(|(it, file)| Ok((self.encode(&Message::Answer(id, Ok(it)))?, file)));
        encoded.or_else(|error| Ok((self.encode(&Message::Answer(id, Err(error.into())))?, None)))
    }
}

impl Partner {
    /// `sent` is how much of this room's log the member has.
    pub fn new(connection: LinkConnection, member: Member, sent: LogPlace) -> Self {
        Self { connection, member, sent, is_behind: true, slow_requests: Arc::default() }
    }

    pub fn send_facts(&mut self, round: &Round<'_>, stretches: &mut Stretches) -> Result<()> {
        while !self.connection.is_busy() {
            let stretch = match stretches.entry(self.sent) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(new) => new.insert(stretch_after(round, self.sent)?),
            };
            let Some((facts, end)) = stretch else {
                self.is_behind = false;
                return Ok(());
            };
            for (_, encoded) in
                facts.iter().filter(|(fact, _)| fact.is_for(&self.member, round.team))
            {
                self.connection.send(encoded, None)?;
            }
            self.sent = *end;
        }
        self.is_behind = true;
        Ok(())
    }

    pub fn send_calls(&self, round: &Round<'_>) -> Result<()> {
        for (id, call) in round.room.team().take_calls(&self.member.name)? {
            let sent = round.encode(&Message::Request(id, call.request)).and_then(|request| {
                self.connection.send(&request, call.parcel.map(File::open).transpose()?)
            });
            if let Err(error) = sent {
                self.take_answer(round, id, Err(error.into()), None)?;
            }
        }
        Ok(())
    }

    pub fn take_fact(&self, round: &Round<'_>, place: Option<LogPlace>, fact: Fact) -> Result<()> {
        let may_wake = matches!(
            fact.what,
            Happening::Note { .. } | Happening::Notice(_) | Happening::Verdict { .. }
        );
        round.room.team().take_fact(round.team, &self.member, place, fact)?;
        if may_wake {
            wake(round.room);
        }
        Ok(())
    }

    pub fn take_answer(
        &self,
        round: &Round<'_>,
        id: RequestId,
        outcome: RequestOutcome,
        parcel: Option<TempPath>,
    ) -> Result<()> {
        let end =
            CallEnd { outcome: Some(outcome), parcel: parcel.as_ref().map(|it| it.to_path_buf()) };
        if round.room.team().end_call(id, &self.member.name, &end)?
            && let Some(mut parcel) = parcel
        {
            parcel.disable_cleanup(true);
        }
        Ok(())
    }

    pub fn serve_slowly(
        &self,
        round: &Round<'_>,
        id: RequestId,
        request: Request,
        parcel: Option<TempPath>,
    ) -> Result<()> {
        if Arc::strong_count(&self.slow_requests) > MAX_SLOW_REQUESTS {
            let busy = Error::new("too much is being fetched or sent at once").hint("try again");
            return self
                .connection
                .send(&round.encode(&Message::Answer(id, Err(busy.into())))?, None);
        }
        // It does not keep the connection open, so that a member who is removed gets nothing more.
        let (connection, member) = (self.connection.downgrade(), self.member.clone());
        let under_way = Arc::clone(&self.slow_requests);
        round.in_background(move |round| {
            if let Ok((answer, file)) = round.serve(&member, id, request, parcel.as_deref()) {
                connection.send(answer, file);
            }
            wake(round.room);
            drop(under_way);
        });
        Ok(())
    }
}

impl OwnPresence {
    /// `None` while it rests. All of it is read, sent and taken in each time, which in a room with
    /// thousands of claims would take a core from the hooks.
    pub fn refresh(&mut self, round: &Round<'_>) -> Result<Option<Vec<PeerState>>> {
        self.is_stale = self.rests_until.is_some_and(|at| Instant::now() < at);
        if self.is_stale {
            return Ok(None);
        }
        if self.expired_at.is_none_or(|at| at.elapsed() >= EXPIRY_PERIOD) {
            round.room.claims().expire()?;
            (self.ignored, self.expired_at) = (IgnoredFiles::default(), Some(Instant::now()));
        }
        let states = round.room.team().own_presence(round.team, &mut self.ignored)?;
        let claims = states.iter().map(|it| it.files.len()).sum::<usize>();
        let excess = claims.min(MOST_RESTED_CLAIMS).saturating_sub(CLAIMS_WITHOUT_REST);
        self.rests_until = Some(Instant::now() + REST_PER_CLAIM * excess.try_into().unwrap_or(0));
        Ok(Some(states))
    }
}

/// A session or the person may have been called on. If this fails, the next hook does it.
pub(super) fn wake(room: &Room) {
    drop((room.sharing().wake_by_command(), room.announce_notes()));
}

fn stretch_after(round: &Round<'_>, last: LogPlace) -> Result<Option<Stretch>> {
    let Some((facts, end)) = round.room.team().facts_after(round.team, last)? else {
        return Ok(None);
    };
    // One that is too large to send must not hold up the rest.
    let encoded = facts.into_iter().filter_map(|(place, fact)| {
        let encoded = round.encode(&Message::Fact(Some(place), Box::new(fact.clone()))).ok()?;
        Some((fact, encoded))
    });
    Ok(Some((encoded.collect(), end)))
}
