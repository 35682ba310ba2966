//! A small room for the machines' tests.

use std::fmt::Debug;
use std::time::Duration;

use serde_json::json;

use super::refusal::Refusal;
use super::{BoardContext, BoardRules, Effects, SessionRef};
use crate::sys::time::Timestamp;

pub const SILENCE: u64 = 600;
pub const PAIRING: u64 = 60;

/// `Ann` and `Bob` are of one vendor, and `Cat` is of another.
#[derive(Clone, Copy, Debug)]
pub enum Who {
    Person,
    Ann,
    Bob,
    Cat,
}

impl Who {
    pub fn session(self) -> SessionRef {
        let (name, agent) = match self {
            Self::Person => ("you", "person"),
            Self::Ann => ("ann", "claude"),
            Self::Bob => ("bob", "claude"),
            Self::Cat => ("cat", "codex"),
        };
        serde_json::from_value(json!({"id": self as i64, "name": name, "agent": agent})).unwrap()
    }
}

/// Something that happens in the room, apart from the machine.
#[derive(Clone, Copy, Debug)]
pub enum Meanwhile {
    Seconds(u64),
    Leaves(Who),
    Idles(Who),
}

/// All three sessions are at work.
pub fn context() -> BoardContext {
    let rules = BoardRules {
        silence: Duration::from_secs(SILENCE),
        pairing: Duration::from_secs(PAIRING),
        max_turns: 4,
        has_buddy_checks: true,
    };
    let present = [Who::Ann, Who::Bob, Who::Cat].map(Who::session).into();
    BoardContext { now: Timestamp::default(), present, idle: Vec::new(), rules }
}

impl Meanwhile {
    pub fn change(self, context: &mut BoardContext) {
        match self {
            Self::Seconds(seconds) => context.now = context.now + Duration::from_secs(seconds),
            Self::Leaves(who) => context.present.retain(|it| *it != who.session()),
            Self::Idles(who) => context.idle.push((who.session().id, context.now)),
        }
    }
}

/// What a move did, by the variants' names: `!Refusal Event recipient:Notice`.
pub fn summary(outcome: &Result<(), Refusal>, effects: &Effects) -> String {
    let refusal = outcome.as_ref().err().map(|refusal| format!("!{}", variant(refusal)));
    let events = effects.events.iter().map(|(_, event)| variant(event));
    let notices = effects.notices.iter().map(|(to, notice)| {
        let to = context().present.into_iter().find(|session| session.id == *to);
        format!("{}:{}", to.map_or("you".to_owned(), |it| it.to_string()), variant(notice))
    });
    refusal.into_iter().chain(events).chain(notices).collect::<Vec<_>>().join(" ")
}

fn variant(value: &impl Debug) -> String {
    format!("{value:?}").chars().take_while(char::is_ascii_alphabetic).collect()
}

/// The machine as it would be after being saved and read again.
pub fn reloaded<T: serde::Serialize + serde::de::DeserializeOwned>(machine: &T) -> T {
    serde_json::from_str(&serde_json::to_string(machine).unwrap()).unwrap()
}
