//! Launches any agent that speaks the Agent Client Protocol, with Huddle as its client.

mod client;
mod set_up;
mod updates;

use std::collections::HashSet;
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::mpsc;

use self::client::{AgentMessage, Assignment};
use self::set_up::SessionWishes;
use super::backend::{Backend, BackendListener, BackendRequest};
use super::exit::{BackendExit, LaunchFailure};
use super::permissions;
use crate::error::{Error, Result};
use crate::ids::CallId;
use crate::journal::pending_edits::ToolOutcome;
use crate::settings::{AcpSettings, WORKER_VARIABLE};
use crate::sys::job::reaper::Reaper;
use crate::sys::job::{RunningJob, Streams};
use crate::{secrets, text};

pub struct AcpBackend {
    pub program: PathBuf,
    pub settings: AcpSettings,
}

impl Backend for AcpBackend {
    fn run(
        &self,
        request: &BackendRequest<'_>,
        listener: &mut dyn BackendListener,
    ) -> Result<BackendExit> {
        let mut command = request.command(&self.program);
        command.args(&self.settings.command.arguments).args(request.flags).envs(&self.settings.env);
        let assignment = Assignment {
            wishes: SessionWishes::new(request, &self.settings)?,
            prompt: request.prompt.to_owned(),
        };
        let ((input, to_agent), (from_agent, output)) = (std::io::pipe()?, std::io::pipe()?);
        let _reaper = Reaper::start(WORKER_VARIABLE, request.worker_mark)?;
        let running = match RunningJob::start_with_input(
            command,
            input.into(),
            Streams::OutputTo(output),
            None,
        ) {
            Ok(running) => running,
            Err(error) => return Ok(BackendExit::not_started(&self.program, &error)),
        };
        let (sender, messages) = mpsc::channel();
        std::thread::spawn(move || client::converse(&assignment, (to_agent, from_agent), &sender));

        let mut supervisor =
            Supervisor { request, listener, allowed: HashSet::new(), has_warned: false };
        let mut ending = None;
        let finished = running.follow(|_| {
            ending =
                ending.take().or_else(|| messages.try_iter().find_map(|it| supervisor.hear(it)));
            if ending.is_some() || supervisor.listener.should_stop() {
                return ControlFlow::Break(());
            }
            ControlFlow::Continue(())
        })?;
        for call in supervisor.allowed {
            listener.after_tool(&call, ToolOutcome::Unknown);
        }
        let gone = || Err(text::last_lines(finished.output.trim_end(), 1));
        let why = ending.transpose()?.unwrap_or_else(gone).err();
        let failure = why.map(|why| LaunchFailure::explained_by(Some(&why), None, &finished));
        Ok(BackendExit { failure, took: finished.took })
    }

    fn counts_whole_conversation(&self) -> bool {
        false
    }
}

/// Answers an agent's requests, and notices if it acts without making one.
struct Supervisor<'a> {
    request: &'a BackendRequest<'a>,
    listener: &'a mut dyn BackendListener,
    /// The calls that have had a yes, and have not ended.
    allowed: HashSet<CallId>,
    has_warned: bool,
}

/// The inner error is why the agent has failed, and the outer one ends the run.
type Ending = Result<Result<(), String>>;

impl Supervisor<'_> {
    fn hear(&mut self, message: AgentMessage) -> Option<Ending> {
        match message {
            AgentMessage::Events(events) => self.listener.hear(events),
            AgentMessage::Asks(tool, answer) => {
                let refusal = permissions::refusal_by_level(&tool.action, self.request)
                    .or_else(|| self.listener.before_tool(&tool));
                match &refusal {
                    Some(reason) => self.listener.report_refusal(reason),
                    None => drop(self.allowed.insert(tool.call)),
                }
                drop(answer.send(refusal));
            }
            AgentMessage::ToolEnded(ended) if self.allowed.remove(&ended.call) => {
                self.listener.after_tool(&ended.call, ended.outcome);
            }
            AgentMessage::ToolEnded(ended) if ended.has_edited => {
                let problem = Error::new("an ACP agent edits without asking")
                    .hint("have it ask, by its own settings or by `mode` in its `[acp]` table");
                if self.request.approvals.is_none() {
                    return Some(Err(problem.detail("it has done so where it may only read")));
                } else if !std::mem::replace(&mut self.has_warned, true) {
                    self.listener.warn(&problem.detail("Huddle cannot guard what it does"));
                }
            }
            AgentMessage::ToolEnded(_) => {}
            AgentMessage::TurnEnded(result) => return Some(Ok(result)),
            AgentMessage::Misconfigured(why) => {
                return Some(Err(Error::new(secrets::scrub(&format!(
                    "an ACP agent cannot be set up: {why}"
                )))));
            }
        }
        None
    }
}
