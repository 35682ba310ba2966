//! The hook front end: one event from an agent goes in, and at most one answer comes out.

mod guarded_call;
mod movement;
mod responder;

use std::time::{Duration, Instant};

use self::guarded_call::GuardedCall;
pub use self::responder::Responder;
use crate::agents::{Answer, HookCall, HookEvent, Hooks, Lineage, Speaker, Verdict};
use crate::error::Result;
use crate::git::Repo;
use crate::journal::pending_edits::ToolOutcome;
use crate::render::{CONTEXT_BYTES, briefing};
use crate::repositories;
use crate::room::sessions::Channel;
use crate::room::sharing::Handover;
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

/// Answers a hook through `responder`, which holds any stop that is decided before the `deadline`.
pub fn answer(
    agent: &dyn Hooks,
    call: &HookCall,
    repo: Repo,
    deadline: Instant,
    responder: &Responder,
) -> Result<()> {
    if call.event == HookEvent::Other {
        return responder.send(&Answer::default());
    }
    let room = Room::open(repo, Environment::read(), BUSY_TIMEOUT)?.with_deadline(deadline);
    let tool_call = GuardedCall { room: &room, call, agent, responder };
    let session = match &call.event {
        HookEvent::BeforeEdit { call: id, edits } => {
            return responder.send(&tool_call.edit(id, edits)?);
        }
        HookEvent::BeforeShell { call: id, command, syntax } => {
            return responder.send(&tool_call.shell(id, command, *syntax)?);
        }
        // These can trail a session's end, and must not bring it back.
        HookEvent::Exit
        | HookEvent::Interrupted
        | HookEvent::SubagentEnd
        | HookEvent::Listen
        | HookEvent::DialogOpened(_)
        | HookEvent::DialogClosed
        | HookEvent::UsageLimit(_) => room.sessions().recognise(&call.caller)?,
        _ => Some(room.sessions().admit(&call.caller, Channel::Hook, Lineage::of_this_process)?),
    };
    let Reply { answer, news } =
        session.map(|it| handle(agent, call, it)).transpose()?.unwrap_or_default();
    let sent = responder.send(&answer);
    if let Some(news) = news.filter(|_| sent.is_err()) {
        room.sharing().put_back(&news)?;
    }
    sent
}

/// An answer, and the news that has left the queue to go in it.
#[derive(Default)]
struct Reply {
    answer: Answer,
    news: Option<Handover>,
}

fn handle(agent: &dyn Hooks, call: &HookCall, mut session: ActiveSession<'_>) -> Result<Reply> {
    let (speaker, host) = (&call.caller.speaker, session.host);
    let is_attended = || agent.is_attended(host);
    movement::follow(call, &mut session)?;
    match &call.event {
        HookEvent::Start => {
            session.turns().follow_checkout()?;
            session.turns().go_idle()?;
            session.runs().record_model(call.model.as_deref())?;
            repositories::list::add_if_missing(&session.room.repo, &session.room.environment);
            session.room.revive_link();
            session.room.worktrees().discover_and_wire();
            return brief(&session);
        }
        HookEvent::Cleared => session.turns().forget_conversation()?,
        HookEvent::Compacted => return brief(&session),
        HookEvent::Prompt(prompt) => {
            session.turns().follow_checkout()?;
            session.guard().after_unreported_commands()?;
            session.turns().begin_turn(prompt.as_deref())?;
            session.room.revive_link();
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
            call.command_output.iter().try_for_each(|it| session.guard().explain_failure(it))?;
            if call.command_output.as_ref().is_some_and(|it| it.command.contains("worktree")) {
                session.room.worktrees().discover_and_wire();
            }
            if !run && *speaker == Speaker::Session {
                // A skill's commands are over by the end of the batch that loaded it.
                session.guard().after_unreported_commands()?;
            }
            session.room.sharing().wake_by_command()?;
            return news(call, &session);
        }
        HookEvent::TurnEnd { extended, message } if *speaker == Speaker::Session => {
            session.guard().after_unreported_commands()?;
            if let Some(news) = session.turns().end_turn(*extended, CONTEXT_BYTES)? {
                let verdict = Verdict::Extend(format!(
                    "{}\nAct on this or answer it if that is needed, then finish.",
                    news.text
                ));
                return Ok(Reply {
                    answer: Answer { verdict, ..Answer::default() },
                    news: Some(news),
                });
            }
            if let Some(message) = message {
                session.attention().end_turn(message, is_attended)?;
            }
            session.room.announce_notes()?;
            session.room.sharing().wake_by_command()?;
            maintenance::tidy(session.room)?;
        }
        HookEvent::TurnEnd { .. } | HookEvent::SubagentEnd => {
            session.turns().finish_subagent(speaker)?;
        }
        HookEvent::Interrupted => session.turns().interrupt()?,
        HookEvent::DialogOpened(dialog) if is_attended() => {
            session.attention().open_dialog(movement::mover(call), dialog)?;
        }
        HookEvent::UsageLimit(error) => {
            session.turns().interrupt()?;
            if is_attended() {
                session.attention().hit_usage_limit(error.as_deref())?;
            }
        }
        HookEvent::Exit => session.turns().exit()?,
        HookEvent::Listen if session.sharing().wait_for_wake()? => {
            let answer = Answer { verdict: Verdict::Wake, ..Answer::default() };
            return Ok(Reply { answer, news: None });
        }
        HookEvent::Listen
        | HookEvent::Other
        | HookEvent::DialogOpened(_)
        | HookEvent::DialogClosed
        | HookEvent::BeforeEdit { .. }
        | HookEvent::BeforeShell { .. } => {}
    }
    Ok(Reply::default())
}

fn brief(session: &ActiveSession<'_>) -> Result<Reply> {
    let mut briefing = briefing::briefing(session, &session.overview()?);
    // The wiring has its whole path, but the commands that the model is given do not.
    if let (Err(_), Ok(program)) = (which::which("huddle"), std::env::current_exe()) {
        briefing += &briefing::not_on_path(&program);
    }
    let news = session.sharing().take_news(CONTEXT_BYTES - briefing.len())?;
    let answer = Answer {
        context: Some(match &news {
            Some(news) => format!("{briefing}\n{}", news.text),
            None => briefing,
        }),
        warning: session.room.settings.problems.first().map(|problem| format!("Huddle: {problem}")),
        ..Answer::default()
    };
    Ok(Reply { answer, news })
}

fn news(call: &HookCall, session: &ActiveSession<'_>) -> Result<Reply> {
    let news =
        if call.carries_context { session.sharing().take_news(CONTEXT_BYTES)? } else { None };
    let context = news.as_ref().map(|news| news.text.clone());
    Ok(Reply { answer: Answer { context, ..Answer::default() }, news })
}
