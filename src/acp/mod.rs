//! `huddle acp`: the crew as an agent for editors, over the Agent Client Protocol.
//!
//! An editor's session is a [`Chat`], and each of its prompts a turn on a thread of its own.

mod history;
mod turn;

mod attachments;
mod observer;

mod editor;
mod updates;

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;

use agent_client_protocol::schema::ProtocolVersion;
use agent_client_protocol::v1::schema::{
    AgentCapabilities, CancelNotification, Implementation, InitializeRequest, InitializeResponse,
    ListSessionsRequest, ListSessionsResponse, LoadSessionRequest, LoadSessionResponse,
    NewSessionRequest, NewSessionResponse, PromptCapabilities, PromptRequest, PromptResponse,
    SessionCapabilities, SessionId, SessionListCapabilities, SetSessionModeRequest,
    SetSessionModeResponse,
};
use agent_client_protocol::v1::{ConnectionTo, Responder};
use agent_client_protocol::{
    self as protocol, Client, on_receive_notification, on_receive_request,
};

use self::editor::Editor;
use self::turn::EditorTurn;
use crate::crew::{Chat, ChatMode, RunChoices};
use crate::error::{Error, Result};
use crate::git::Repo;
use crate::ids::ChatId;
use crate::sys::cancel::CancelToken;
use crate::sys::lock::locked;

struct Server<'a> {
    choices: &'a RunChoices,
    sessions: Mutex<HashMap<SessionId, EditorSession>>,
}

struct EditorSession {
    repo: Repo,
    chat: Arc<Mutex<Chat>>,
    /// The latest, which may be over.
    turn: Option<RunningTurn>,
}

struct RunningTurn {
    cancel: CancelToken,
    thread: JoinHandle<()>,
}

/// Returns once the editor has gone, and every run has wound down.
pub fn serve(choices: &RunChoices) -> Result<()> {
    let server = &Server { choices, sessions: Mutex::default() };
    let connection = protocol::Agent
        .v1()
        .on_receive_request(
            async |_: InitializeRequest, responder, _| responder.respond(capabilities()),
            on_receive_request!(),
        )
        .on_receive_request(
            async |request: NewSessionRequest, responder, client| {
                server.open(&request.cwd, responder, client)
            },
            on_receive_request!(),
        )
        .on_receive_request(
            async |request: LoadSessionRequest, responder, client| {
                responder.respond_with_result(server.load(request, client).map_err(refusal))
            },
            on_receive_request!(),
        )
        .on_receive_request(
            async |request: ListSessionsRequest, responder, _| {
                let listed = history::list(&request.cwd.unwrap_or_else(|| ".".into()));
                responder
                    .respond_with_result(listed.map(ListSessionsResponse::new).map_err(refusal))
            },
            on_receive_request!(),
        )
        .on_receive_request(
            async |request: SetSessionModeRequest, responder, _| {
                responder.respond_with_result(server.set_mode(&request).map_err(refusal))
            },
            on_receive_request!(),
        )
        .on_receive_request(
            async |request: PromptRequest, responder, client| {
                server.begin_turn(request, responder, client)
            },
            on_receive_request!(),
        )
        .on_receive_notification(
            async |cancel: CancelNotification, _| {
                let sessions = locked(&server.sessions);
                if let Some(turn) = sessions.get(&cancel.session_id).and_then(|it| it.turn.as_ref())
                {
                    turn.cancel.cancel();
                }
                Ok(())
            },
            on_receive_notification!(),
        )
        .connect_to(protocol::Stdio::new());
    let ending = futures::executor::block_on(connection);
    let turns: Vec<_> = locked(&server.sessions).drain().filter_map(|(_, it)| it.turn).collect();
    for turn in &turns {
        turn.cancel.cancel();
    }
    for turn in turns {
        drop(turn.thread.join());
    }
    ending.map_err(|error| Error::new(format!("the connection to the editor has failed: {error}")))
}

fn capabilities() -> InitializeResponse {
    let capabilities = AgentCapabilities::new()
        .load_session(true)
        .prompt_capabilities(PromptCapabilities::new().image(true).embedded_context(true))
        .session_capabilities(SessionCapabilities::new().list(SessionListCapabilities::new()));
    InitializeResponse::new(ProtocolVersion::V1)
        .agent_capabilities(capabilities)
        .agent_info(Implementation::new("huddle", env!("CARGO_PKG_VERSION")).title("Huddle"))
}

impl Server<'_> {
    fn open(
        &self,
        folder: &Path,
        responder: Responder<NewSessionResponse>,
        client: ConnectionTo<Client>,
    ) -> protocol::Result<()> {
        let (repo, chat) = match Repo::discover(folder)
            .and_then(|repo| Ok((repo, Chat::new(self.choices.clone())?)))
        {
            Ok(opened) => opened,
            Err(error) => return responder.respond_with_error(refusal(error)),
        };
        let editor = Editor::new(client, SessionId::new(chat.id.0.as_str()));
        let response =
            NewSessionResponse::new(editor.session.clone()).modes(updates::modes(chat.mode()));
        locked(&self.sessions).insert(editor.session.clone(), EditorSession::new(repo, chat));
        responder.respond(response)?;
        editor.send(updates::commands());
        Ok(())
    }

    fn load(
        &self,
        request: LoadSessionRequest,
        client: ConnectionTo<Client>,
    ) -> Result<LoadSessionResponse> {
        let (repo, editor) =
            (Repo::discover(&request.cwd)?, Editor::new(client, request.session_id));
        let (room, mut chat) = (history::open(&repo)?, Chat::new(self.choices.clone())?);
        chat.reopen(ChatId(editor.session.to_string()), room.as_ref())?;
        history::replay(room, &chat, &editor)?;
        editor.send(updates::commands());
        let mut sessions = locked(&self.sessions);
        let session =
            sessions.entry(editor.session).or_insert_with(|| EditorSession::new(repo, chat));
        Ok(LoadSessionResponse::new().modes(updates::modes(locked(&session.chat).mode())))
    }

    /// A run that is under way keeps the mode that it began in.
    fn set_mode(&self, request: &SetSessionModeRequest) -> Result<SetSessionModeResponse> {
        let mode = ChatMode::ALL.into_iter().find(|mode| mode.to_string() == *request.mode_id.0);
        let mode = mode.ok_or_else(|| {
            Error::misuse(format!("there is no mode `{}`", request.mode_id))
                .hint("choose `manual`, `auto` or `plan`")
        })?;
        let sessions = locked(&self.sessions);
        locked(&sessions.get(&request.session_id).ok_or_else(unknown_session)?.chat).set_mode(mode);
        Ok(SetSessionModeResponse::new())
    }

    /// A handler holds up every other message, so this only starts the turn.
    fn begin_turn(
        &self,
        request: PromptRequest,
        responder: Responder<PromptResponse>,
        client: ConnectionTo<Client>,
    ) -> protocol::Result<()> {
        let mut sessions = locked(&self.sessions);
        let Some(session) = sessions.get_mut(&request.session_id) else {
            return responder.respond_with_error(refusal(unknown_session()));
        };
        if session.turn.as_ref().is_some_and(|turn| !turn.cancel.is_cancelled()) {
            let busy = Error::new("this thread's last prompt is still being worked on")
                .hint("stop that, or ask your question in another thread");
            return responder.respond_with_error(refusal(busy));
        }
        let (cancel, earlier) = (CancelToken::default(), session.turn.take());
        let turn = EditorTurn {
            repo: session.repo.clone(),
            chat: Arc::clone(&session.chat),
            editor: Editor::new(client, request.session_id),
            cancel: cancel.clone(),
        };
        let thread = std::thread::spawn(move || {
            drop(earlier.map(|winding_down| winding_down.thread.join()));
            let response = turn.take(request.prompt);
            // Which marks the turn as over, before the editor can send another.
            turn.cancel.cancel();
            drop(responder.respond(response));
        });
        session.turn = Some(RunningTurn { cancel, thread });
        Ok(())
    }
}

impl EditorSession {
    fn new(repo: Repo, chat: Chat) -> Self {
        Self { repo, chat: Arc::new(Mutex::new(chat)), turn: None }
    }
}

fn unknown_session() -> Error {
    Error::misuse("there is no such session").hint("start a new thread")
}

#[expect(clippy::needless_pass_by_value, reason = "it is for `map_err`")]
fn refusal(error: Error) -> protocol::Error {
    protocol::Error::new(protocol::ErrorCode::INVALID_PARAMS, error.to_string())
}
