//! Pairing: a free session offers to take a part of another's task.
//!
//! The offer stands unless the owner declines it in time. The room then makes it a task of its own.

use super::{Task, TaskState};
use crate::board::moves::Offer;
use crate::board::notice::BoardNotice;
use crate::board::refusal::Refusal;
use crate::board::{BoardContext, Effects, excerpt};
use crate::events::BoardEvent;

/// From this progress on, a task is too far along to share.
pub const PAIRING_UNTIL: u8 = 50;

impl Task {
    pub fn offer_help(
        &mut self,
        offer: Offer,
        context: &BoardContext,
        effects: &mut Effects,
    ) -> Result<(), Refusal> {
        let task = self.id;
        if self.owner().is_some_and(|owner| owner.is_worker || offer.by.is_worker) {
            return Err(Refusal::WorkersDoNotPair);
        }
        match &mut self.state {
            TaskState::Taken { offer: Some(_), .. } => Err(Refusal::OfferIsOpen { task }),
            TaskState::Taken { owner, offer: open, .. } if self.progress < PAIRING_UNTIL => {
                effects
                    .log(&offer.by, BoardEvent::HelpOffered { task, part: excerpt(&offer.goal) });
                *open = Some(offer.clone());
                let time_to_decline = context.rules.pairing;
                effects.notify(owner, BoardNotice::HelpOffered { task, offer, time_to_decline });
                Ok(())
            }
            _ => Err(Refusal::NotShareable),
        }
    }

    /// Gives the offer, if there is one, to be made a task.
    pub fn accept_offer(&mut self) -> Option<Offer> {
        let TaskState::Taken { offer, .. } = &mut self.state else { return None };
        offer.take()
    }

    pub fn decline_offer(&mut self, effects: &mut Effects) {
        if let TaskState::Taken { owner, offer, .. } = &mut self.state
            && let Some(Offer { by, .. }) = offer.take()
        {
            effects.log(owner, BoardEvent::HelpDeclined { task: self.id, helper: by.name.clone() });
            effects.notify(&by, BoardNotice::HelpNotNeeded { task: self.id });
        }
    }

    /// Forgets the offer of a helper that has gone, and gives one that was not declined in time.
    pub(super) fn tick_offer(
        &mut self,
        context: &BoardContext,
        effects: &mut Effects,
    ) -> Option<Offer> {
        let TaskState::Taken { offer, .. } = &mut self.state else { return None };
        if let Some(lapsed) = offer.take_if(|offer| !context.is_present(&offer.by)) {
            effects.log(&lapsed.by, BoardEvent::OfferLapsed { task: self.id });
        }
        offer.take_if(|offer| offer.at + context.rules.pairing <= context.now)
    }
}
