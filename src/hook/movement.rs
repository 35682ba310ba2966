//! What each of an agent's events shows about whether its session still needs the person.

use crate::agents::{HookCall, HookEvent, Speaker};
use crate::error::Result;
use crate::room::ActiveSession;
use crate::room::attention::{Movement, Mover};

/// Drops the session's needs that this event shows to be over.
pub(super) fn follow(call: &HookCall, session: &mut ActiveSession<'_>) -> Result<()> {
    let movement = match &call.event {
        HookEvent::Prompt(Some(_)) if call.caller.speaker == Speaker::Session => {
            Movement::PersonActed
        }
        HookEvent::Start | HookEvent::Cleared | HookEvent::Interrupted => Movement::PersonActed,
        // OpenCode says this again after a usage limit or a turn's end, and nothing has moved.
        HookEvent::TurnEnd { message: None, .. } if !session.state.is_working() => return Ok(()),
        HookEvent::Prompt(_) | HookEvent::TurnEnd { .. } => Movement::TurnChanged,
        HookEvent::SubagentEnd if call.caller.speaker != Speaker::Session => Movement::TurnChanged,
        HookEvent::BeforeEdit { .. }
        | HookEvent::BeforeShell { .. }
        | HookEvent::BeforeOtherTool { .. } => Movement::CallStarted,
        HookEvent::AfterTools { .. } | HookEvent::DialogClosed => Movement::CallEnded,
        HookEvent::Compacted
        | HookEvent::DialogOpened(_)
        | HookEvent::UsageLimit(_)
        | HookEvent::Listen
        | HookEvent::SubagentEnd
        | HookEvent::Exit
        | HookEvent::Other => return Ok(()),
    };
    session.attention().moved(mover(call), movement)
}

pub(super) fn mover(call: &HookCall) -> Mover<'_> {
    Mover { speaker: &call.caller.speaker, fingerprint: call.fingerprint.as_ref() }
}
