//! `huddle handoff`: gives a session's task and work to another session, or to a new agent.

use std::ffi::OsString;

use serde::Serialize;

use super::open_agent::Opener;
use super::terminal::{GOOD, STRONG, Terminal, paint};
use crate::agents::{self, Agent};
use crate::error::{Error, Result};
use crate::git::RepoPath;
use crate::ids::{FindingId, NoteId, SessionName};
use crate::notices::handoff::opening_prompt;
use crate::room::handoff::{Handoff, Successor};
use crate::room::sharing::Arrival;
use crate::room::worktrees::AttachOptions;
use crate::room::{ActiveSession, Room};
use crate::sessions::Session;
use crate::sys::process::Process;
use crate::{connect, text};

/// Give a stuck or rate-limited session's task and work to another
#[derive(clap::Args)]
pub struct HandoffArgs {
    /// The session, live or ended, or the attached worktree
    from: String,
    /// A live session, or an agent to open on this terminal
    to: String,
    /// Leave out your prompts to the first session
    #[arg(long)]
    no_prompts: bool,
    /// Do not ask, and pass on your prompts
    #[arg(short, long)]
    yes: bool,
    /// Passed on to an agent that is opened
    #[arg(last = true, value_name = "ARGS")]
    arguments: Vec<OsString>,
}

impl HandoffArgs {
    pub fn run(self, terminal: &Terminal) -> Result<()> {
        let room = super::open_room(terminal)?;
        let person = super::caller(&room)?;
        let mut handoff = person.plan_handoff(&self.from)?;
        let Some(agent) = agents::find(&self.to.to_lowercase()) else {
            return self.to_session(&person, handoff, terminal);
        };
        require_reachable(&room, agent, &handoff)?;
        let opener = Opener::find(agent, "name a live session")?;
        let process = Process::find(std::process::id()).ok_or_else(|| {
            Error::new("this system does not let Huddle follow its own process")
                .hint("open the agent yourself, and name its session")
        })?;
        self.confirm(&mut handoff, &format!("a new {}", agent.title()), None, terminal)?;
        if let Some(worktree) = &handoff.worktree {
            let options = AttachOptions { name: Some(worktree.name.clone()), ..Default::default() };
            terminal.warn(&person.worktrees().attach(agent, &options)?.provisioned.warnings);
        }
        let (to, _) = person.hand_over(&mut handoff, &Successor::New(agent, process))?;
        report(&handoff, &to, terminal);

        let mut arguments = self.arguments;
        match agent.prompt_arguments(&opening_prompt(&handoff.from)) {
            Some(prompt) => arguments.extend(prompt.into_iter().map(OsString::from)),
            None => terminal.hint("when it has opened, tell it to carry on"),
        }
        opener.open(room, &handoff.checkout, handoff.worktree.as_ref(), &arguments).map_err(
            |error| {
                error.detail(format!(
                    "the work is {0}'s now, so the next try is `huddle handoff {0} TO`",
                    to.name
                ))
            },
        )
    }

    fn to_session(
        &self,
        person: &ActiveSession<'_>,
        mut handoff: Handoff,
        terminal: &Terminal,
    ) -> Result<()> {
        let successor = person.require_successor(&handoff, &self.to)?;
        if !self.arguments.is_empty() {
            return Err(Error::misuse("a session that is already open takes no arguments")
                .hint("leave out `--` and what follows it"));
        }
        let merger = person.has_own_work(&successor)?.then(|| {
            Error::new(format!("{} has work of its own", text::plain(&self.to)))
                .detail("the two become one, to commit, to undo and to hand on")
        });
        self.confirm(&mut handoff, &self.to, merger.as_ref(), terminal)?;
        let (to, arrival) = person.hand_over(&mut handoff, &successor)?;
        report(&handoff, &to, terminal);
        terminal.hint(&match arrival {
            Arrival::NextToolCall => format!("{} hears of it at its next tool call", to.name),
            Arrival::OnWaking => format!("{} is being woken for it", to.name),
            _ => format!("{} is idle: tell it to carry on", to.name),
        });
        Ok(())
    }

    /// Shows what would go, and asks. The prompts have a question of their own.
    fn confirm(
        &self,
        handoff: &mut Handoff,
        to: &str,
        warning: Option<&Error>,
        terminal: &Terminal,
    ) -> Result<()> {
        if self.no_prompts {
            handoff.prompts.clear();
        }
        terminal.tell(preview(handoff));
        let from = &handoff.from;
        if from.state.is_working() && from.needs.0.is_empty() {
            terminal.warn(&[Error::new(format!("{} is still at work", from.name))
                .detail("it will be told to stop, after its next tool call")]);
        }
        if from.is_at_prompt() {
            terminal.warn(&[Error::new(format!("{} waits for permission", from.name))
                .hint("say no in its terminal, or it will still do what it asks to")]);
        }
        terminal.warn(warning.map_or(&[], std::slice::from_ref));
        terminal.confirm(&format!("Hand this to {}?", text::plain(to)), self.yes)?;
        if !(handoff.prompts.is_empty() || self.yes || terminal.ask("Pass on your prompts too?")?) {
            handoff.prompts.clear();
        }
        Ok(())
    }
}

/// An agent that Huddle is not wired into would never hear of the work.
fn require_reachable(room: &Room, agent: &dyn Agent, handoff: &Handoff) -> Result<()> {
    let is_connected = connect::connected(&room.repo)?.iter().any(|it| it.id() == agent.id());
    let refusal = match agent.obstacle() {
        Some(obstacle) => Error::new(format!("{} cannot be told of the work", agent.title()))
            .detail(obstacle)
            .hint("choose another agent"),
        // Reopening an attached worktree connects it.
        None if is_connected || handoff.worktree.is_some() => return Ok(()),
        None => Error::new(format!("{} is not connected here", agent.title()))
            .hint(format!("run `huddle connect {}` first", agent.id())),
    };
    Err(refusal.detail("nothing was changed"))
}

fn preview(handoff: &Handoff) -> Vec<String> {
    let Handoff { from, worktree, prompts, files, notes, findings, .. } = handoff;
    let notes = notes.iter().map(|note| format!("{} from {}", note.id, note.sender));
    let need = from.needs.first(from.host);
    let rows = [
        ("at", need.and_then(|it| it.detail.clone()).unwrap_or_default()),
        ("task", from.task.clone().unwrap_or_default()),
        ("branch", worktree.as_ref().map(|it| it.branch.to_string()).unwrap_or_default()),
        ("files", text::list(files.iter().map(|it| &it.change.file.path), 12)),
        ("notes", text::list(notes, 8)),
        ("findings", text::list(findings.iter().map(|it| it.id), 8)),
    ];
    let state = need.map_or(from.state.word(), |it| it.reason.words());
    let mut lines = vec![format!("{}  {state}", paint(STRONG, &from.name))];
    let rows = rows.iter().filter(|(_, value)| !value.is_empty());
    lines.extend(rows.map(|(label, value)| format!("  {label:9}{}", text::plain(value))));
    if let Some(message) = &from.last_message {
        lines.extend(["Its last message:".to_owned(), text::block_quote(message)]);
    }
    for (prompt, number) in prompts.iter().zip(1..) {
        lines.push(format!("Your prompt {number} of {}:", prompts.len()));
        lines.push(text::block_quote(prompt.as_str()));
    }
    lines
}

fn report(handoff: &Handoff, to: &Session, terminal: &Terminal) {
    let json = HandoffJson {
        from: &handoff.from.name,
        to: &to.name,
        task: handoff.from.task.as_deref(),
        files: handoff.files.iter().map(|it| &it.change.file.path).collect(),
        prompts: handoff.prompts.len(),
        notes: handoff.notes.iter().map(|note| note.id).collect(),
        findings: handoff.findings.iter().map(|finding| finding.id).collect(),
    };
    let line = format!("{} {}'s work to {}", paint(GOOD, "Handed"), json.from, json.to);
    terminal.report(&json, [line]);
}

#[derive(Serialize)]
struct HandoffJson<'a> {
    from: &'a SessionName,
    to: &'a SessionName,
    task: Option<&'a str>,
    files: Vec<&'a RepoPath>,
    prompts: usize,
    notes: Vec<NoteId>,
    findings: Vec<FindingId>,
}
