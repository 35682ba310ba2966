//! The hook front end: one event from an agent goes in, and at most one answer comes out.

mod guarded_call;

use std::time::{Duration, Instant};

use self::guarded_call::GuardedCall;
use crate::agents::{Answer, HookCall, HookEvent, Hooks, Lineage, Speaker, Verdict};
use crate::error::{Error, Result};
use crate::git::Repo;
use crate::journal::pending_edits::ToolOutcome;
use crate::render::{CONTEXT_BYTES, briefing};
use crate::room::sessions::Channel;
use crate::room::{ActiveSession, Room, maintenance};
use crate::settings::Environment;

/// A hook is gone by then whatever happens, and the agent carries on.
pub const TIME_LIMIT: Duration = Duration::from_millis(1_800);
/// Short enough to leave time for a warning.
const BUSY_TIMEOUT: Duration = Duration::from_millis(1_200);

/// The repository that the session belongs to, seen from the checkout that it is in now.
///
/// A session's shell may have wandered into a submodule, another project or none.
pub fn repo_of(call: &HookCall) -> Option<Repo> {
    let at_cwd = Repo::discover(&call.cwd).ok();
    let at_home = call
        .opened_in
        .as_deref()
        .and_then(|home| if home == call.cwd { at_cwd.clone() } else { Repo::discover(home).ok() });
    let at_own = || Repo::discover(&std::env::current_dir().ok()?).ok();
    let has_room = |repo: &Repo| repo.room_dir().exists();
    let chosen = (at_home.iter().chain(&at_cwd).find(|repo| has_room(repo)).cloned())
        .or_else(|| at_own().filter(has_room))
        .or_else(|| at_cwd.clone().or(at_home))?;
    Some(at_cwd.filter(|repo| repo.common_dir() == chosen.common_dir()).unwrap_or(chosen))
}

/// Answers a hook. Along the way, `fallback` is given what to answer should it fail, or not be
/// done by the `deadline`.
pub fn answer(
    agent: &dyn Hooks,
    call: &HookCall,
    repo: Repo,
    deadline: Instant,
    fallback: &dyn Fn(Answer),
) -> Result<Answer> {
    if call.event == HookEvent::Other {
        return Ok(Answer::default());
    }
    let room = Room::open(repo, Environment::read(), BUSY_TIMEOUT)?.with_deadline(deadline);
    let tool_call = GuardedCall { room: &room, call, can_ask: agent.can_ask(), fallback };
    let session = match &call.event {
        HookEvent::BeforeEdit { call: id, touches } => return tool_call.edit(id, touches),
        HookEvent::BeforeShell { call: id, command } => return tool_call.shell(id, command),
        // These can trail a session's end, and must not bring it back.
        HookEvent::Exit | HookEvent::Interrupted | HookEvent::SubagentEnd | HookEvent::Listen => {
            room.sessions().recognise(&call.caller)?
        }
        _ => Some(room.sessions().admit(&call.caller, Channel::Hook, Lineage::of_this_process)?),
    };
    session.map_or_else(|| Ok(Answer::default()), |session| handle(call, session))
}

/// Lets the person know that Huddle is out of action, at the moments when that matters.
pub fn on_failure(call: &HookCall, error: &Error, fallback: Answer) -> Answer {
    if !matches!(fallback.verdict, Verdict::Neutral) {
        return fallback;
    }
    let matters = matches!(
        call.event,
        HookEvent::Start | HookEvent::Prompt(_) | HookEvent::BeforeEdit { .. }
    );
    Answer {
        warning: matters.then(|| format!("Huddle is not guarding this session: {error}")),
        ..Answer::default()
    }
}

fn handle(call: &HookCall, mut session: ActiveSession<'_>) -> Result<Answer> {
    let speaker = &call.caller.speaker;
    match &call.event {
        HookEvent::Start => {
            session.turns().follow_checkout()?;
            session.turns().go_idle()?;
            session.runs().record_model(call.model.as_deref())?;
            return brief(&session);
        }
        HookEvent::Compacted => return brief(&session),
        HookEvent::Prompt(prompt) => {
            session.turns().follow_checkout()?;
            session.turns().begin_turn(prompt.as_deref())?;
            return news(call, &session);
        }
        HookEvent::BeforeOtherTool { call: id } => {
            session.turns().follow_checkout()?;
            session.turns().start_working(speaker)?;
            session.turns().remember_call(id)?;
        }
        HookEvent::AfterTools { calls, run } => {
            session.turns().start_working(speaker)?;
            session
                .guard()
                .after_tools(calls, if *run { ToolOutcome::Ran } else { ToolOutcome::Unknown })?;
            session.room.sharing().wake_by_command()?;
            return news(call, &session);
        }
        HookEvent::TurnEnd { extended } if *speaker == Speaker::Session => {
            if let Some(news) = session.turns().end_turn(*extended, CONTEXT_BYTES)? {
                let verdict = Verdict::Extend(format!(
                    "{news}\nAct on this or answer it if that is needed, then finish."
                ));
                return Ok(Answer { verdict, ..Answer::default() });
            }
            session.room.sharing().wake_by_command()?;
            maintenance::tidy(session.room)?;
        }
        HookEvent::TurnEnd { .. } | HookEvent::SubagentEnd => {
            session.turns().finish_subagent(speaker)?;
        }
        HookEvent::Interrupted => session.turns().interrupt()?,
        HookEvent::Exit => session.turns().exit()?,
        HookEvent::Listen if session.sharing().wait_for_wake()? => {
            return Ok(Answer { verdict: Verdict::Wake, ..Answer::default() });
        }
        HookEvent::Listen
        | HookEvent::Other
        | HookEvent::BeforeEdit { .. }
        | HookEvent::BeforeShell { .. } => {}
    }
    Ok(Answer::default())
}

fn brief(session: &ActiveSession<'_>) -> Result<Answer> {
    let briefing = briefing::briefing(session, &session.overview()?);
    let news = session.sharing().take_news(CONTEXT_BYTES - briefing.len())?;
    Ok(Answer {
        context: Some([briefing].into_iter().chain(news).collect::<Vec<_>>().join("\n")),
        warning: session.room.settings.problems.first().map(|problem| format!("Huddle: {problem}")),
        ..Answer::default()
    })
}

fn news(call: &HookCall, session: &ActiveSession<'_>) -> Result<Answer> {
    let news = call.carries_context.then(|| session.sharing().take_news(CONTEXT_BYTES));
    Ok(Answer { context: news.transpose()?.flatten(), ..Answer::default() })
}
