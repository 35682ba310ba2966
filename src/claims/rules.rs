//! The rule for one session wanting what another has claimed.

use super::Origin;

/// All that the rule depends on.
#[derive(Clone, Copy, Debug)]
pub struct Clash {
    pub origin: Origin,
    pub holder: Holder,
    pub overriding: Override,
    /// Whether the claim is on lines, and the edit leaves those alone.
    pub is_apart: bool,
}

/// Where the holder stands, as seen by the session that wants the claim.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Holder {
    Working,
    Idle,
    /// It launched the other session from its shell, and is waiting for it.
    Launcher,
    InAnotherCheckout,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Override {
    None,
    /// It was stopped once, and asks again.
    Repeated,
    TakeOver,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ruling {
    /// Go ahead, and the holder keeps its claim.
    Lend,
    /// Go ahead, and both hold lines of the file.
    Share,
    /// Go ahead, and both are told that their work may conflict when merged.
    Mention,
    /// Go ahead, and the claim changes hands.
    Move,
    Stop(Obstacle),
}

/// Why a session was stopped, from the easiest to get past to the hardest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Obstacle {
    /// An idle session's uncommitted work is in the file. Repeating the call passes.
    IdleWork,
    /// An idle session claimed it on purpose. It takes `take_over`.
    IdleClaim,
    /// Only the holder or the person can clear the way.
    Working,
}

impl Clash {
    pub fn ruling(self) -> Ruling {
        match (self.holder, self.origin, self.overriding) {
            (Holder::InAnotherCheckout, ..) => Ruling::Mention,
            _ if self.is_apart => Ruling::Share,
            (Holder::Launcher, ..) => Ruling::Lend,
            (Holder::Working, ..) => Ruling::Stop(Obstacle::Working),
            (Holder::Idle, Origin::Automatic, Override::None) => Ruling::Stop(Obstacle::IdleWork),
            (Holder::Idle, Origin::Automatic, _) | (Holder::Idle, _, Override::TakeOver) => {
                Ruling::Move
            }
            (Holder::Idle, Origin::Explicit | Origin::Awaited, _) => {
                Ruling::Stop(Obstacle::IdleClaim)
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Origin::{Automatic, Explicit};
    use super::*;

    #[test]
    fn only_an_idle_holder_can_be_got_past() {
        let cases = [
            (Holder::Working, Automatic, Override::TakeOver, Ruling::Stop(Obstacle::Working)),
            (Holder::Idle, Automatic, Override::None, Ruling::Stop(Obstacle::IdleWork)),
            (Holder::Idle, Automatic, Override::Repeated, Ruling::Move),
            (Holder::Idle, Explicit, Override::Repeated, Ruling::Stop(Obstacle::IdleClaim)),
            (Holder::Idle, Explicit, Override::TakeOver, Ruling::Move),
            (Holder::Launcher, Explicit, Override::None, Ruling::Lend),
            (Holder::InAnotherCheckout, Explicit, Override::None, Ruling::Mention),
        ];
        for (holder, origin, overriding, expected) in cases {
            let clash = Clash { origin, holder, overriding, is_apart: false };
            assert_eq!(clash.ruling(), expected, "{clash:?}");
        }
    }
}
