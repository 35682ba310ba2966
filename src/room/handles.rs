//! The ways into the room's folders.
//!
//! A handle that comes from the [`Room`] can do what needs no session, such as listing. One that
//! comes from an [`ActiveSession`] can do that too, and can also act as that session.

use super::attention::Attention;
use super::board::Board;
use super::checkpoints::Checkpoints;
use super::claims::Claims;
use super::costs::Costs;
use super::evals::Evals;
use super::guard::Guard;
use super::radar::Radar;
use super::recorder::Recorder;
use super::recovery::Recovery;
use super::runs::Runs;
use super::session_views::SessionViews;
use super::sessions::Sessions;
use super::sharing::Sharing;
use super::team::Teams;
use super::turns::Turns;
use super::worktrees::Worktrees;
use super::{ActiveSession, Room};

impl Room {
    pub(super) fn checkpoints(&self) -> Checkpoints<'_> {
        Checkpoints { room: self }
    }

    pub fn sessions(&self) -> Sessions<'_> {
        Sessions { room: self, session: () }
    }

    pub fn claims(&self) -> Claims<'_> {
        Claims { room: self, session: () }
    }

    pub fn sharing(&self) -> Sharing<'_> {
        Sharing { room: self, session: () }
    }

    pub fn radar(&self) -> Radar<'_> {
        Radar { room: self, session: () }
    }

    pub fn worktrees(&self) -> Worktrees<'_> {
        Worktrees { room: self, session: () }
    }

    pub fn recovery(&self) -> Recovery<'_> {
        Recovery { room: self, session: () }
    }

    pub fn board(&self) -> Board<'_> {
        Board { room: self, session: () }
    }

    pub fn team(&self) -> Teams<'_> {
        Teams { room: self, session: () }
    }

    pub fn costs(&self) -> Costs<'_> {
        Costs { room: self }
    }

    pub fn evals(&self) -> Evals<'_> {
        Evals { room: self }
    }

    pub fn runs(&self) -> Runs<'_> {
        Runs { room: self, session: () }
    }
}

impl<'r> ActiveSession<'r> {
    pub(super) fn recorder(&self) -> Recorder<'_> {
        Recorder { room: self.room, session: self }
    }

    pub fn sessions(&self) -> Sessions<'_, &Self> {
        Sessions { room: self.room, session: self }
    }

    pub fn claims(&self) -> Claims<'_, &Self> {
        Claims { room: self.room, session: self }
    }

    pub fn sharing(&self) -> Sharing<'_, &Self> {
        Sharing { room: self.room, session: self }
    }

    pub fn radar(&self) -> Radar<'_, &Self> {
        Radar { room: self.room, session: self }
    }

    pub fn worktrees(&self) -> Worktrees<'_, &Self> {
        Worktrees { room: self.room, session: self }
    }

    pub fn recovery(&self) -> Recovery<'_, &Self> {
        Recovery { room: self.room, session: self }
    }

    pub fn board(&self) -> Board<'_, &Self> {
        Board { room: self.room, session: self }
    }

    pub fn runs(&self) -> Runs<'_, &Self> {
        Runs { room: self.room, session: self }
    }

    pub fn team(&self) -> Teams<'_, &Self> {
        Teams { room: self.room, session: self }
    }

    pub fn session_views(&self) -> SessionViews<'_> {
        SessionViews { room: self.room, session: self }
    }

    pub fn guard(&self) -> Guard<'_> {
        Guard { room: self.room, session: self }
    }

    pub fn attention(&mut self) -> Attention<'_, 'r> {
        Attention { room: self.room, session: self }
    }

    pub fn turns(&mut self) -> Turns<'_, 'r> {
        Turns { room: self.room, session: self }
    }
}
