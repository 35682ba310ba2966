//! The hook front end: one event from an agent goes in, and at most one answer comes out.

use std::time::Duration;

use crate::agents::{Answer, HookCall, HookEvent, Hooks, Lineage, Speaker, Verdict};
use crate::error::{Error, Result};
use crate::git::Repo;
use crate::journal::pending_edits::ToolOutcome;
use crate::render::stops::{self, Tool};
use crate::render::{CONTEXT_BYTES, briefing};
use crate::room::guard::{Decision, ShellCall};
use crate::room::sessions::Channel;
use crate::room::{ActiveSession, Room, maintenance};
use crate::settings::Environment;
use crate::shell::Script;
use crate::sys::digest::Digest;

/// A hook is gone by then whatever happens, and the agent carries on.
pub const DEADLINE: Duration = Duration::from_millis(1_800);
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

/// Answers a hook. Along the way, `if_cut_short` is given what to answer should time run out.
pub fn answer(
    agent: &dyn Hooks,
    call: &HookCall,
    repo: Repo,
    if_cut_short: &dyn Fn(Answer),
) -> Result<Answer> {
    if call.event == HookEvent::Other {
        return Ok(Answer::default());
    }
    let room = Room::open(repo, Environment::read(), BUSY_TIMEOUT)?;
    // These can trail a session's end, and must not bring it back.
    let session = match call.event {
        HookEvent::Exit | HookEvent::Interrupted | HookEvent::SubagentEnd | HookEvent::Listen => {
            room.sessions().recognise(&call.caller)?
        }
        _ => Some(room.sessions().admit(&call.caller, Channel::Hook, Lineage::of_this_process)?),
    };
    session
        .map_or_else(|| Ok(Answer::default()), |session| handle(agent, call, session, if_cut_short))
}

/// Lets the person know that Huddle is out of action, at the moments when that matters.
pub fn on_failure(call: &HookCall, error: &Error) -> Answer {
    let matters = matches!(
        call.event,
        HookEvent::Start | HookEvent::Prompt(_) | HookEvent::BeforeEdit { .. }
    );
    Answer {
        warning: matters.then(|| format!("Huddle is not guarding this session: {error}")),
        ..Answer::default()
    }
}

fn handle(
    agent: &dyn Hooks,
    call: &HookCall,
    mut session: ActiveSession<'_>,
    if_cut_short: &dyn Fn(Answer),
) -> Result<Answer> {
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
        HookEvent::BeforeEdit { call: id, touches } => {
            session.turns().start_working(speaker)?;
            let files = session.room.locate(touches, &call.cwd);
            let decision = session.guard().before_edit(id, &files, agent.can_ask())?;
            return rule(call, &session, &decision, Tool::Edit);
        }
        HookEvent::BeforeShell { call: id, command } => {
            session.turns().start_working(speaker)?;
            let script = &Script::read(command, &call.cwd);
            if !script.is_harmless() {
                let shell = ShellCall {
                    id,
                    fingerprint: &Digest::of(command).short(),
                    cwd: &call.cwd,
                    script,
                    can_ask: agent.can_ask(),
                };
                let decision = session.guard().before_command(&shell, |decision| {
                    if_cut_short(stops::answer(&decision, Tool::Shell));
                })?;
                return rule(call, &session, &decision, Tool::Shell);
            }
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
        HookEvent::Listen | HookEvent::Other => {}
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

fn rule(
    call: &HookCall,
    session: &ActiveSession<'_>,
    decision: &Decision,
    tool: Tool,
) -> Result<Answer> {
    let answer = stops::answer(decision, tool);
    if call.carries_context {
        return Ok(answer);
    }
    session.sharing().defer(&stops::remarks(decision))?;
    Ok(Answer { context: None, ..answer })
}

fn news(call: &HookCall, session: &ActiveSession<'_>) -> Result<Answer> {
    let news = call.carries_context.then(|| session.sharing().take_news(CONTEXT_BYTES));
    Ok(Answer { context: news.transpose()?.flatten(), ..Answer::default() })
}
