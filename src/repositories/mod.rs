//! Every repository that the person has connected, seen from any folder.

pub mod list;

use std::path::PathBuf;

use crate::error::Result;
use crate::git::Repo;
use crate::room::Room;
use crate::room::summary::RoomSummary;
use crate::settings::Environment;

/// What was found in one repository. A room that cannot be read spoils only its own `found`.
pub struct Visit<T> {
    /// Its leading checkout.
    pub root: PathBuf,
    pub found: Result<T>,
}

/// Who is in each repository: first those where somebody needs the person, then those with
/// sessions. It runs no git, and changes no room.
pub fn summaries(environment: &Environment) -> Result<Vec<Visit<RoomSummary>>> {
    let mut visits = visit(list::read(environment)?, environment, Room::summary);
    visits.sort_by_key(|visit| {
        std::cmp::Reverse(visit.found.as_ref().ok().map(RoomSummary::urgency))
    });
    Ok(visits)
}

/// Reads each repository's room, without making or upgrading any. One that has no room yet gives
/// the default.
pub fn visit<T: Default>(
    repos: Vec<Repo>,
    environment: &Environment,
    read: impl Fn(&Room) -> Result<T>,
) -> Vec<Visit<T>> {
    let visit_one = |repo: Repo| {
        let root = repo.here().root.clone();
        let opened = Room::open_as_it_is(repo, environment.clone());
        Visit { root, found: opened.and_then(|it| it.as_ref().map_or(Ok(T::default()), &read)) }
    };
    repos.into_iter().map(visit_one).collect()
}
