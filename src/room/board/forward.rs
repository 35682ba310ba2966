//! On a guest, hands a move to the host, who has the board.

use super::{Board, is_copy};
use crate::board::discussion::Discussion;
use crate::board::run::Run;
use crate::board::store;
use crate::board::task::Task;
use crate::error::{Error, Result};
use crate::ids::TeamName;
use crate::room::ActiveSession;
use crate::room::team_calls::unexpected;
use crate::team;
use crate::team::requests::{BoardRequest, Request, Response};

impl Board<'_, &ActiveSession<'_>> {
    /// Whether a move on this record, or else on the session's own or a new one, is the host's to make.
    pub(super) fn is_for_host(&self, id: Option<impl Into<i64>>) -> Result<bool> {
        let db = &self.room.store;
        if let Some(id) = id {
            return is_copy(db, id);
        }
        let is_its_own = |run: &Run| run.workers.contains(&self.session.to_ref());
        Ok(team::is_guest(db)? && !store::unfinished::<Run>(db)?.iter().any(is_its_own))
    }

    /// For what the host's person alone decides.
    pub(super) fn require_not_a_copy(&self, id: impl Into<i64>) -> Result<()> {
        if !is_copy(&self.room.store, id)? {
            return Ok(());
        }
        let host = team::require(&self.room.store)?.host;
        Err(Error::new(format!("the board is {host}'s, who alone decides that"))
            .hint(format!("ask with `huddle note --to {host} TEXT`")))
    }

    pub(super) fn forward(&self, what: BoardRequest) -> Result<Response> {
        let by = team::require(&self.room.store)?.name_of(&self.session.name)?;
        self.room.ask_host(Request::Board { by, what })
    }

    pub(super) fn forward_for_tasks(&self, what: BoardRequest) -> Result<Vec<Task>> {
        match self.forward(what)? {
            Response::Tasks(ids) => store::these_tasks(&self.room.store, &ids),
            _ => Err(unexpected()),
        }
    }

    pub(super) fn forward_for_task(&self, what: BoardRequest) -> Result<Task> {
        self.forward_for_tasks(what)?.pop().ok_or_else(unexpected)
    }

    pub(super) fn forward_for_discussion(&self, what: BoardRequest) -> Result<Discussion> {
        match self.forward(what)? {
            Response::Discussion(id) => store::require(&self.room.store, id),
            _ => Err(unexpected()),
        }
    }

    pub(super) fn team_names(&self, names: &[String]) -> Result<Vec<TeamName>> {
        let team = team::require(&self.room.store)?;
        let of = |name: &String| team.name_of(&self.room.sessions().require_in_team(name)?.name);
        names.iter().map(of).collect()
    }
}
