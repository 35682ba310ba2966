//! The hook front end: one event from an agent goes in, and at most one answer comes out.

use std::collections::BTreeSet;
use std::time::Duration;

use crate::agents::{Agent, Answer, CallId, HookCall, HookEvent, Speaker, Touch, Verdict};
use crate::error::{Error, Result};
use crate::git::{Location, Repo};
use crate::journal::flights::Outcome;
use crate::room::{Channel, EditRuling, Member, Room};
use crate::voice::{CONTEXT_BYTES, briefing, stops};

/// A hook is gone by then whatever happens, and the agent carries on.
pub const DEADLINE: Duration = Duration::from_millis(1_800);
/// Short enough to leave time for a warning.
const PATIENCE: Duration = Duration::from_millis(1_200);

/// The repository that the session belongs to, seen from the checkout that it is in now.
///
/// A session's shell may have wandered into a submodule, another project or none.
pub fn repo_of(call: &HookCall) -> Option<Repo> {
    let at_cwd = Repo::discover(&call.cwd).ok();
    let at_home = call.home.as_deref().and_then(|home| Repo::discover(home).ok());
    let at_own = || Repo::discover(&std::env::current_dir().ok()?).ok();
    let has_room = |repo: &Repo| repo.room_dir().exists();
    let chosen = (at_home.iter().chain(&at_cwd).find(|repo| has_room(repo)).cloned())
        .or_else(|| at_own().filter(has_room))
        .or_else(|| at_cwd.clone().or(at_home))?;
    Some(at_cwd.filter(|repo| repo.common_dir() == chosen.common_dir()).unwrap_or(chosen))
}

pub fn answer(agent: &dyn Agent, call: &HookCall, repo: Repo) -> Result<Answer> {
    if call.event == HookEvent::Other {
        return Ok(Answer::default());
    }
    let room = Room::open(repo, PATIENCE)?;
    // These can trail a session's end, and must not bring it back.
    let member = match call.event {
        HookEvent::Exit | HookEvent::Interrupted | HookEvent::SubagentEnd => {
            room.recognise(&call.caller)?
        }
        _ => Some(room.admit(&call.caller, Channel::Hook)?),
    };
    member.map_or_else(|| Ok(Answer::default()), |member| handle(agent, call, member))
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

fn handle(agent: &dyn Agent, call: &HookCall, mut member: Member<'_>) -> Result<Answer> {
    let speaker = &call.caller.speaker;
    match &call.event {
        HookEvent::Start => {
            member.settle_here()?;
            member.go_idle()?;
            return brief(&member);
        }
        HookEvent::Compacted => return brief(&member),
        HookEvent::Prompt(prompt) => {
            member.settle_here()?;
            member.begin_turn(prompt.as_deref())?;
            return news(&member);
        }
        HookEvent::BeforeEdit { call: id, touches } => {
            member.start_working(speaker)?;
            let files = locate(&member.room.repo, call, touches);
            return guard_edit(agent, &member, id, &files);
        }
        HookEvent::BeforeOtherTool { call: id } => {
            member.settle_here()?;
            member.start_working(speaker)?;
            member.note_call(id)?;
        }
        HookEvent::AfterTools { calls, succeeded } => {
            member.start_working(speaker)?;
            member.after_tools(calls, if *succeeded { Outcome::Ran } else { Outcome::Unknown })?;
            return news(&member);
        }
        HookEvent::TurnEnd { extended } if *speaker == Speaker::Session => {
            if let Some(news) = member.end_turn(*extended, CONTEXT_BYTES)? {
                let verdict = Verdict::Extend(format!(
                    "{news}\nAct on this or answer it if that is needed, then finish."
                ));
                return Ok(Answer { verdict, ..Answer::default() });
            }
        }
        HookEvent::TurnEnd { .. } | HookEvent::SubagentEnd => member.finish_subagent(speaker)?,
        HookEvent::Interrupted => member.interrupt()?,
        HookEvent::Exit => member.leave()?,
        HookEvent::Other => {}
    }
    Ok(Answer::default())
}

fn brief(member: &Member<'_>) -> Result<Answer> {
    let briefing = briefing::briefing(&member.session, &member.room.overview()?);
    let news = member.take_news(CONTEXT_BYTES - briefing.len())?;
    Ok(Answer {
        context: Some([briefing].into_iter().chain(news).collect::<Vec<_>>().join("\n")),
        warning: member.room.settings.problems.first().map(|problem| format!("Huddle: {problem}")),
        ..Answer::default()
    })
}

fn news(member: &Member<'_>) -> Result<Answer> {
    Ok(Answer { context: member.take_news(CONTEXT_BYTES)?, ..Answer::default() })
}

/// Paths outside the repository are none of Huddle's business.
fn locate(repo: &Repo, call: &HookCall, touches: &[Touch]) -> Vec<Location> {
    let files = touches.iter().filter_map(|touch| repo.locate(&touch.resolve(&call.cwd)));
    files.filter(|file| !file.absolute().is_dir()).collect::<BTreeSet<_>>().into_iter().collect()
}

fn guard_edit(
    agent: &dyn Agent,
    member: &Member<'_>,
    call: &CallId,
    files: &[Location],
) -> Result<Answer> {
    let (verdict, context) = match member.before_edit(call, files, agent.can_ask())? {
        EditRuling::Deny(blockers) => (Verdict::Deny(stops::denial(&blockers)), None),
        EditRuling::Ask(blockers) => {
            (Verdict::Ask(stops::question(&blockers)), Some(stops::if_declined(&blockers)))
        }
        EditRuling::Proceed { despite, mut remarks } => {
            remarks.extend((!despite.is_empty()).then(|| stops::warning(&despite)));
            let lines: Vec<String> =
                remarks.iter().map(|remark| format!("[Huddle] {remark}")).collect();
            let context = crate::text::cut(&lines.join("\n"), CONTEXT_BYTES).to_owned();
            (Verdict::Neutral, Some(context).filter(|context| !context.is_empty()))
        }
    };
    Ok(Answer { verdict, context, warning: None })
}
