//! Huddle's side of the protocol, for one prompt.

use std::io::{PipeReader, PipeWriter};
use std::sync::mpsc::Sender;
use std::sync::{Mutex, MutexGuard};

use agent_client_protocol::v1::ConnectionTo;
use agent_client_protocol::v1::schema::{
    PermissionOptionKind, PromptRequest, RequestPermissionOutcome, RequestPermissionRequest,
    RequestPermissionResponse, SelectedPermissionOutcome, SessionNotification, StopReason,
};
use agent_client_protocol::{
    self as acp, ByteStreams, UntypedMessage, on_receive_notification, on_receive_request,
};
use blocking::Unblock;
use futures::channel::oneshot;

use super::set_up::SessionWishes;
use super::updates::{EndedCall, UpdateReader};
use crate::agents::headless::StreamEvent;
use crate::crew::launch::backend::ToolUse;
use crate::sys::lock::locked;

/// How often an agent is told to go on after a refusal has ended its turn.
const MAX_FOLLOW_UPS: usize = 10;

pub(super) struct Assignment {
    pub wishes: SessionWishes,
    pub prompt: String,
}

/// What the protocol's thread tells the launch's.
pub(super) enum AgentMessage {
    Events(Vec<StreamEvent>),
    /// The answer is any reason to refuse.
    Asks(ToolUse, oneshot::Sender<Option<String>>),
    ToolEnded(EndedCall),
    /// It is not sent if the agent has simply gone.
    TurnEnded(Result<(), String>),
    /// Its settings do not fit it, so another launch would end the same way.
    Misconfigured(String),
}

struct Client<'a> {
    messages: &'a Sender<AgentMessage>,
    reader: Mutex<UpdateReader>,
}

/// Returns when the agent has finished, or has gone.
pub(super) fn converse(
    assignment: &Assignment,
    (to_agent, from_agent): (PipeWriter, PipeReader),
    messages: &Sender<AgentMessage>,
) {
    let client = &Client { messages, reader: Mutex::default() };
    let connection = acp::Client
        .v1()
        .on_receive_notification(
            async |notification: SessionNotification, _| {
                let (events, ended) = client.reader().read(notification.update);
                client.send(AgentMessage::Events(events));
                if let Some(ended) = ended {
                    client.send(AgentMessage::ToolEnded(ended));
                }
                Ok(())
            },
            on_receive_notification!(),
        )
        .on_receive_request(
            async |request: RequestPermissionRequest, responder, _| {
                responder.respond(RequestPermissionResponse::new(client.answer(request).await))
            },
            on_receive_request!(),
        )
        // An agent waits for the answers to its vendor's own requests too.
        .on_receive_request(
            async |_: UntypedMessage, responder, _| {
                responder.respond_with_error(acp::Error::method_not_found())
            },
            on_receive_request!(),
        )
        .connect_with(
            ByteStreams::new(Unblock::new(to_agent), Unblock::new(from_agent)),
            async |agent| {
                match client.work(&agent, assignment).await {
                    Err(error) if acp::is_incoming_transport_closed(&error) => {}
                    Err(error) if error.code == acp::ErrorCode::INVALID_PARAMS => {
                        client.send(AgentMessage::Misconfigured(in_words(&error)));
                    }
                    ending => {
                        client.send(AgentMessage::TurnEnded(ending.map_err(|it| in_words(&it))));
                    }
                }
                Ok(())
            },
        );
    // A broken connection shows as the agent's exit, or as its silence.
    drop(futures::executor::block_on(connection));
}

impl Client<'_> {
    async fn work(
        &self,
        agent: &ConnectionTo<acp::Agent>,
        assignment: &Assignment,
    ) -> acp::Result<()> {
        let session = assignment.wishes.open(agent).await?;
        let mut prompt = assignment.prompt.clone();
        for _ in 0..=MAX_FOLLOW_UPS {
            let request = PromptRequest::new(session.clone(), vec![prompt.into()]);
            let response = agent.send_request(request).block_task().await?;
            let (events, unexplained) = self.reader().end_turn(response.usage.as_ref());
            self.send(AgentMessage::Events(events));
            // A refusal cannot carry its reason, and some agents take one for the person's "stop".
            match (response.stop_reason, unexplained) {
                (StopReason::EndTurn | StopReason::Cancelled, Some(reasons)) => {
                    prompt = format!(
                        "Huddle refused that call, and not the user. {reasons}\nGo on without it."
                    );
                }
                (StopReason::EndTurn, None) => return Ok(()),
                (reason, _) => return Err(failure(format!("it stopped early: {reason:?}"))),
            }
        }
        Err(failure("it kept asking for what it may not do".to_owned()))
    }

    /// Never "always", which would end the asking.
    async fn answer(&self, request: RequestPermissionRequest) -> RequestPermissionOutcome {
        let (tool, (answer, answered)) =
            (self.reader().tool_use(request.tool_call), oneshot::channel());
        self.send(AgentMessage::Asks(tool, answer));
        let kind = match answered.await {
            Ok(None) => PermissionOptionKind::AllowOnce,
            Ok(Some(reason)) => {
                self.reader().refuse(reason);
                PermissionOptionKind::RejectOnce
            }
            Err(oneshot::Canceled) => return RequestPermissionOutcome::Cancelled,
        };
        let chosen = request.options.into_iter().find(|option| option.kind == kind);
        chosen.map_or(RequestPermissionOutcome::Cancelled, |option| {
            RequestPermissionOutcome::Selected(SelectedPermissionOutcome::new(option.option_id))
        })
    }

    fn send(&self, message: AgentMessage) {
        // The launch has been stopped, if nobody listens.
        drop(self.messages.send(message));
    }

    fn reader(&self) -> MutexGuard<'_, UpdateReader> {
        locked(&self.reader)
    }
}

fn failure(why: String) -> acp::Error {
    acp::Error::new(acp::ErrorCode::INTERNAL_ERROR, why)
}

/// Agents often give only "Internal error" as the message, and the cause as data.
fn in_words(error: &acp::Error) -> String {
    let data = error.data.as_ref().map(|data| format!(": {data}"));
    format!("{}{}", error.message, data.unwrap_or_default())
}
