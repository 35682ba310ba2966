//! What every tool call shares: find out who is calling, act as that session, add the news.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use rmcp::RoleServer;
use rmcp::model::{CallToolResult, ContentBlock, RequestId};
use rmcp::service::RequestContext;

use super::Plug;
use crate::agents::{self, Caller, Identity, Lineage, SessionKey};
use crate::claims::Target;
use crate::error::{Error, Result};
use crate::git::Repo;
use crate::ids::AgentName;
use crate::render::CONTEXT_BYTES;
use crate::room::sessions::Channel;
use crate::room::sharing::Handover;
use crate::room::{self, ActiveSession, Room};
use crate::sessions::LifeLock;
use crate::settings::Environment;
use crate::sys::lock::locked;

/// For a client whose time-out is not known.
const SAFE_WAIT: Duration = Duration::from_secs(25);

pub(super) type ToolRequest = RequestContext<RoleServer>;

pub(super) struct Dispatcher {
    pub cwd: PathBuf,
    /// Kept open between calls. A call that finds it in use, as during a wait, opens another.
    idle_room: Mutex<Option<Room>>,
    /// For a client that cannot name its session, the session lives as long as this lock is held.
    lock: Mutex<Option<LifeLock>>,
    is_closed: AtomicBool,
    /// The news in each result that has yet to be written.
    unsent: Mutex<HashMap<RequestId, Handover>>,
}

/// One tool call in progress.
pub(super) struct ToolCall<'a> {
    pub session: ActiveSession<'a>,
    /// Goes out with the result's text.
    pub attachment: Option<ContentBlock>,
    /// Cleared by a tool that says it is read-only, since news leaves the queue when it is told.
    pub carries_news: bool,
    dispatcher: &'a Dispatcher,
    request: &'a ToolRequest,
}

impl Plug {
    /// Runs a tool's body off the async thread. An error becomes a result that the model can act
    /// on, because clients often hide protocol errors.
    pub(super) async fn run(
        &self,
        request: ToolRequest,
        body: impl FnOnce(&mut ToolCall<'_>) -> Result<String> + Send + 'static,
    ) -> CallToolResult {
        let dispatcher = Arc::clone(&self.dispatcher);
        let finished =
            tokio::task::spawn_blocking(move || dispatcher.dispatch(&request, body)).await;
        let crashed =
            || Error::new("this tool crashed").hint("carry on without it, and tell the user");
        finished.unwrap_or_else(|_| Err(crashed())).unwrap_or_else(|error| result(Err(error), None))
    }
}

impl Dispatcher {
    pub fn new(cwd: PathBuf) -> Self {
        Self {
            cwd,
            idle_room: Mutex::default(),
            lock: Mutex::default(),
            is_closed: AtomicBool::new(false),
            unsent: Mutex::default(),
        }
    }

    /// The client has gone, so no call should go on waiting.
    pub fn close(&self) {
        self.is_closed.store(true, Ordering::Relaxed);
    }

    /// Learns whether these messages, one to a line, have reached the client.
    pub fn on_write(&self, messages: &[u8], is_written: bool) {
        #[derive(serde::Deserialize)]
        struct Response {
            id: RequestId,
        }
        if self.unsent().is_empty() {
            return;
        }
        let responses = serde_json::Deserializer::from_slice(messages).into_iter::<Response>();
        for Response { id } in responses.flatten() {
            let news = self.unsent().remove(&id);
            if let Some(news) = news.filter(|_| !is_written) {
                self.put_back(&news);
            }
        }
    }

    /// Queues again the news in the results that were never written.
    pub fn put_back_unsent(&self) {
        let unsent = std::mem::take(&mut *self.unsent());
        for news in unsent.values() {
            self.put_back(news);
        }
    }

    /// The client cannot be reached, so there is nobody to tell if this fails.
    fn put_back(&self, news: &Handover) {
        drop(self.take_room().and_then(|room| room.sharing().put_back(news)));
    }

    fn unsent(&self) -> MutexGuard<'_, HashMap<RequestId, Handover>> {
        locked(&self.unsent)
    }

    fn take_room(&self) -> Result<Room> {
        let idle = locked(&self.idle_room).take();
        match idle.and_then(Room::refreshed) {
            Some(room) => Ok(room),
            None => Room::open(Repo::discover(&self.cwd)?, Environment::read(), room::BUSY_TIMEOUT),
        }
    }

    fn dispatch(
        &self,
        request: &ToolRequest,
        body: impl FnOnce(&mut ToolCall<'_>) -> Result<String>,
    ) -> Result<CallToolResult> {
        let room = self.take_room()?;
        let caller = self.caller(request, &room)?;
        let session = room.sessions().admit(&caller, Channel::Plug, Lineage::of_this_process)?;
        let mut call =
            ToolCall { session, attachment: None, carries_news: true, dispatcher: self, request };
        call.session.turns().start_working(&caller.speaker)?;
        room.revive_link();
        let outcome = body(&mut call);
        // The call has had its effect, so this must not fail it. The end of the turn tries again.
        drop(room.announce_notes());
        // Nobody reads a cancelled call's result, so news put there would be lost.
        let news = if request.ct.is_cancelled() || !call.carries_news {
            None
        } else {
            call.session.sharing().take_news(CONTEXT_BYTES).unwrap_or_default()
        };
        let mut result = result(outcome, news.as_ref().map(|news| news.text.clone()));
        self.unsent().extend(news.map(|news| (request.id.clone(), news)));
        result.content.extend(call.attachment);
        *locked(&self.idle_room) = Some(room);
        Ok(result)
    }

    /// Asked on each call: the stateless protocol has no handshake, and some agents name their
    /// session only here.
    fn caller(&self, request: &ToolRequest, room: &Room) -> Result<Caller> {
        let client = request.client_info().map(|client| client.name).unwrap_or_default();
        let agent = agents::of_client(&client);
        let known = agent.and_then(|agent| agent.plug_caller(&request.meta));
        if let Some(caller) = known.or_else(|| Identity::of_acp_worker().map(Caller::from)) {
            return Ok(caller);
        }
        let mut held = locked(&self.lock);
        let name = match held.as_ref().filter(|lock| lock.is_in_place()) {
            Some(lock) => lock.name(),
            None => held.insert(LifeLock::acquire(&room.repo.room_dir())?).name(),
        };
        let key = SessionKey::Lock(name);
        let agent = AgentName::new(agent.map_or(&client, |agent| agent.id()));
        Ok(Identity { agent, key, host: None, conversation: None, transcript: None }.into())
    }
}

impl<'a> ToolCall<'a> {
    /// A test of whether the client has cancelled the call, or gone.
    pub fn cancellation(&self) -> impl Fn() -> bool + use<'a> {
        let (request, dispatcher) = (self.request, self.dispatcher);
        || request.ct.is_cancelled() || dispatcher.is_closed.load(Ordering::Relaxed)
    }

    /// How long the call can wait before the client gives up on it.
    pub fn max_wait(&self) -> Duration {
        let agent = self.request.client_info().and_then(|client| agents::of_client(&client.name));
        let seconds = agent.and_then(|agent| agent.profile().max_wait_seconds);
        seconds.map_or(SAFE_WAIT, Duration::from_secs)
    }

    pub fn targets(&self, paths: &[String], resources: &[String]) -> Result<Vec<Target>> {
        self.session.room.claims().targets(paths, resources, &self.base_of(paths))
    }

    /// The folder from which relative `paths` are resolved. That is normally the Plug's own. It is
    /// the checkout's root if the session has moved to another checkout, or if the paths exist only
    /// from there, as the paths in Huddle's messages do.
    pub fn base_of(&self, paths: &[String]) -> PathBuf {
        let (repo, cwd) = (&self.session.room.repo, &self.dispatcher.cwd);
        let checkout = repo.checkout(&self.session.checkout).unwrap_or_else(|| repo.here().clone());
        let tops = || {
            paths
                .iter()
                .map(Path::new)
                .filter(|path| path.is_relative())
                .filter_map(|path| path.iter().next())
        };
        let any_start_in = |base: &Path| tops().any(|top| base.join(top).exists());
        if checkout != *repo.here() || any_start_in(&checkout.root) && !any_start_in(cwd) {
            checkout.root
        } else {
            cwd.clone()
        }
    }
}

fn result(outcome: Result<String>, news: Option<String>) -> CallToolResult {
    let content = |text: String| {
        let whole = [text].into_iter().chain(news).collect::<Vec<_>>().join("\n\n");
        vec![ContentBlock::text(crate::text::printable(&whole))]
    };
    match outcome {
        Ok(text) => CallToolResult::success(content(text)),
        Err(error) => CallToolResult::error(content(error.to_string())),
    }
}
