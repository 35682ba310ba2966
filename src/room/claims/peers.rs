//! Who is in the room, and what each holds.

use std::collections::{BTreeMap, HashMap};

use super::Claims;
use crate::claims::{self, Claim, Origin, Target};
use crate::error::Result;
use crate::git::Location;
use crate::lines::LineRanges;
use crate::notes::{self, Note};
use crate::sessions::{NeedsYou, Session};

pub struct Peer {
    pub session: Session,
    /// What has stopped it, or else its oldest note that the person has not read.
    pub needs_you: Option<NeedsYou>,
    pub claims: Vec<Claim>,
    /// Its lines in those of the files that another session holds lines of too.
    pub lines: HashMap<Target, LineRanges>,
}

impl Peer {
    /// What a session needs the person for, given the notes that they have not read.
    pub(in crate::room) fn need_of(session: &Session, unread: &[Note]) -> Option<NeedsYou> {
        let note = unread.iter().find(|note| note.sender == session.name);
        session.needs.first(session.host).cloned().or_else(|| note.map(Note::need))
    }

    /// `src/tax.rs`, or in a shared file `src/tax.rs (lines 3-5)`.
    pub fn describe(&self, claim: &Claim) -> String {
        match self.lines.get(&claim.target) {
            Some(lines) => format!("{} ({lines})", claim.target),
            None => claim.target.to_string(),
        }
    }
}

impl<S> Claims<'_, S> {
    /// The live sessions, oldest first, and then the person if they hold anything.
    pub fn peers(&self) -> Result<Vec<Peer>> {
        let sessions = self
            .room
            .sessions()
            .refresh_team()?
            .into_iter()
            .chain([self.room.person()?.into_inner()]);
        self.expire()?;
        let unread = notes::unread_by_person(&self.room.store)?;
        let mut peers = Vec::new();
        for session in sessions {
            let claims = claims::held_by(&self.room.store, session.id)?;
            if !session.is_person() || !claims.is_empty() {
                let needs_you = Peer::need_of(&session, &unread);
                peers.push(Peer { session, needs_you, claims, lines: HashMap::new() });
            }
        }
        self.add_lines(&mut peers)?;
        Ok(peers)
    }

    /// Ends the claims whose work is committed, or in a git-ignored file.
    pub fn expire(&self) -> Result<()> {
        self.expire_stale(&claims::all(&self.room.store)?)
    }

    fn add_lines(&self, peers: &mut [Peer]) -> Result<()> {
        let mut holders: HashMap<&Target, Vec<usize>> = HashMap::new();
        for (position, peer) in peers.iter().enumerate() {
            for claim in peer.claims.iter().filter(|claim| claim.origin == Origin::Automatic) {
                holders.entry(&claim.target).or_default().push(position);
            }
        }
        let locate = |(target, holders): (&Target, Vec<usize>)| match target {
            Target::Paths { checkout, pattern } if holders.len() > 1 => {
                Some((self.room.repo.checkout(checkout)?.at(pattern.base().clone()), holders))
            }
            _ => None,
        };
        let shared: BTreeMap<Location, Vec<usize>> =
            holders.into_iter().filter_map(locate).collect();
        for (file, work) in self.room.ownership().work(shared.keys())? {
            for (lines, position) in
                work.lines.iter().flat_map(|it| shared[file].iter().map(move |at| (it, *at)))
            {
                let own = lines.weave.lines_of(peers[position].session.id);
                peers[position].lines.extend((!own.is_empty()).then(|| (Target::file(file), own)));
            }
        }
        Ok(())
    }
}
