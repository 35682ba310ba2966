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
use crate::error::Result;
use crate::journal::pending_edits::ToolOutcome;
use crate::settings::{AcpSettings, WORKER_VARIABLE};
use crate::sys::job::reaper::Reaper;
use crate::sys::job::{RunningJob, Streams};
use crate::text;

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

        let (mut allowed, mut ending) = (HashSet::new(), None);
        let finished = running.follow(|_| {
            for message in messages.try_iter() {
                match message {
                    AgentMessage::Events(events) => listener.hear(events),
                    AgentMessage::Asks(tool, answer) => {
                        let refusal = permissions::refusal_by_level(&tool.action, request)
                            .or_else(|| listener.before_tool(&tool));
                        allowed.extend(refusal.is_none().then_some(tool.call));
                        drop(answer.send(refusal));
                    }
                    AgentMessage::ToolEnded(call, outcome) if allowed.remove(&call) => {
                        listener.after_tool(&call, outcome);
                    }
                    AgentMessage::ToolEnded(..) => {}
                    AgentMessage::TurnEnded(result) => ending = Some(result),
                }
            }
            if ending.is_some() || listener.should_stop() {
                return ControlFlow::Break(());
            }
            ControlFlow::Continue(())
        })?;
        for call in allowed {
            listener.after_tool(&call, ToolOutcome::Unknown);
        }
        let failure = match ending {
            Some(Ok(())) => None,
            Some(Err(why)) => Some(LaunchFailure::explained_by(Some(&why), None, &finished)),
            None => {
                let last_words = text::last_lines(finished.output.trim_end(), 1);
                Some(LaunchFailure::explained_by(Some(&last_words), None, &finished))
            }
        };
        Ok(BackendExit { failure, took: finished.took })
    }

    fn counts_whole_conversation(&self) -> bool {
        false
    }
}
