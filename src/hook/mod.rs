//! The hook front end: one event from an agent goes in, and at most one answer comes out.

use std::time::Duration;

use crate::agents::{Answer, HookCall, HookEvent, Hooks, Speaker, Verdict};
use crate::digest::Digest;
use crate::error::{Error, Result};
use crate::git::Repo;
use crate::journal::flights::Outcome;
use crate::room::{Channel, Decision, Member, Room, ShellCall};
use crate::shell::Script;
use crate::voice::stops::{self, Tool};
use crate::voice::{CONTEXT_BYTES, briefing};

/// A hook is gone by then whatever happens, and the agent carries on.
pub const DEADLINE: Duration = Duration::from_millis(1_800);
/// Short enough to leave time for a warning.
const PATIENCE: Duration = Duration::from_millis(1_200);

/// The repository that the session belongs to, seen from the checkout that it is in now.
///
/// A session's shell may have wandered into a submodule, another project or none.
pub fn repo_of(call: &HookCall) -> Option<Repo> {
    let at_cwd = Repo::discover(&call.cwd).ok();
    let at_home = call
        .home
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
    let room = Room::open(repo, PATIENCE)?;
    // These can trail a session's end, and must not bring it back.
    let member = match call.event {
        HookEvent::Exit | HookEvent::Interrupted | HookEvent::SubagentEnd | HookEvent::Listen => {
            room.recognise(&call.caller)?
        }
        _ => Some(room.admit(&call.caller, Channel::Hook)?),
    };
    member.map_or_else(|| Ok(Answer::default()), |member| handle(agent, call, member, if_cut_short))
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
    mut member: Member<'_>,
    if_cut_short: &dyn Fn(Answer),
) -> Result<Answer> {
    let speaker = &call.caller.speaker;
    match &call.event {
        HookEvent::Start => {
            member.settle_here()?;
            member.go_idle()?;
            member.name_model(call.model.as_deref())?;
            return brief(&member);
        }
        HookEvent::Compacted => return brief(&member),
        HookEvent::Prompt(prompt) => {
            member.settle_here()?;
            member.begin_turn(prompt.as_deref())?;
            return news(call, &member);
        }
        HookEvent::BeforeEdit { call: id, touches } => {
            member.start_working(speaker)?;
            let files = member.room.locate(touches, &call.cwd);
            let decision = member.before_edit(id, &files, agent.can_ask())?;
            return rule(call, &member, &decision, Tool::Edit);
        }
        HookEvent::BeforeShell { call: id, command } => {
            member.start_working(speaker)?;
            let script = &Script::read(command, &call.cwd);
            if !script.is_harmless() {
                let shell = ShellCall {
                    id,
                    fingerprint: &Digest::of(command).short(),
                    cwd: &call.cwd,
                    script,
                    can_ask: agent.can_ask(),
                };
                let decision = member.before_command(&shell, |decision| {
                    if_cut_short(stops::answer(&decision, Tool::Shell));
                })?;
                return rule(call, &member, &decision, Tool::Shell);
            }
        }
        HookEvent::BeforeOtherTool { call: id } => {
            member.settle_here()?;
            member.start_working(speaker)?;
            member.note_call(id)?;
        }
        HookEvent::AfterTools { calls, run } => {
            member.start_working(speaker)?;
            member.after_tools(calls, if *run { Outcome::Ran } else { Outcome::Unknown })?;
            member.room.wake_by_command()?;
            return news(call, &member);
        }
        HookEvent::TurnEnd { extended } if *speaker == Speaker::Session => {
            if let Some(news) = member.end_turn(*extended, CONTEXT_BYTES)? {
                let verdict = Verdict::Extend(format!(
                    "{news}\nAct on this or answer it if that is needed, then finish."
                ));
                return Ok(Answer { verdict, ..Answer::default() });
            }
            member.room.wake_by_command()?;
            member.room.tidy()?;
        }
        HookEvent::TurnEnd { .. } | HookEvent::SubagentEnd => member.finish_subagent(speaker)?,
        HookEvent::Interrupted => member.interrupt()?,
        HookEvent::Exit => member.exit()?,
        HookEvent::Listen if member.listen()? => {
            return Ok(Answer { verdict: Verdict::Wake, ..Answer::default() });
        }
        HookEvent::Listen | HookEvent::Other => {}
    }
    Ok(Answer::default())
}

fn brief(member: &Member<'_>) -> Result<Answer> {
    let briefing = briefing::briefing(&member.session, &member.overview()?);
    let news = member.take_news(CONTEXT_BYTES - briefing.len())?;
    Ok(Answer {
        context: Some([briefing].into_iter().chain(news).collect::<Vec<_>>().join("\n")),
        warning: member.room.settings.problems.first().map(|problem| format!("Huddle: {problem}")),
        ..Answer::default()
    })
}

fn rule(call: &HookCall, member: &Member<'_>, decision: &Decision, tool: Tool) -> Result<Answer> {
    let answer = stops::answer(decision, tool);
    if call.carries_context {
        return Ok(answer);
    }
    member.defer(&stops::remarks(decision))?;
    Ok(Answer { context: None, ..answer })
}

fn news(call: &HookCall, member: &Member<'_>) -> Result<Answer> {
    let news = call.carries_context.then(|| member.take_news(CONTEXT_BYTES));
    Ok(Answer { context: news.transpose()?.flatten(), ..Answer::default() })
}
