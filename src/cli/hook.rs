//! `huddle hook`. Whatever goes wrong here, it exits 0 in time and the agent carries on.

use std::any::Any;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::agents::{self, Answer, HookCall, Hooks};
use crate::error::{Error, Result};
use crate::hook::{self, Responder};
use crate::sys::{files, json};
use crate::text;

/// A payload holds the whole of a file that is being written.
const MAX_PAYLOAD_BYTES: usize = 64 << 20;
const WATCHDOG_STACK: usize = 256 << 10;
/// A listener runs in the background, where it holds nobody up.
const LISTEN_TIMEOUT: Duration = Duration::from_hours(7 * 24);

/// Answer one of an agent's hooks, given its payload on standard input (agents run this)
#[derive(clap::Args)]
pub struct HookArgs {
    /// The agent whose hook this is
    agent: String,
    /// The event, where the payload does not name it
    event: Option<String>,
}

impl HookArgs {
    /// Reads the process's arguments if they are `hook ...`, forgiving any mistake in them.
    pub fn from_arguments() -> Option<Self> {
        let mut words = std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned());
        words.next().filter(|command| command == "hook")?;
        let hook = Self { agent: words.next().unwrap_or_default(), event: words.next() };
        (!matches!(hook.agent.as_str(), "-h" | "--help")).then_some(hook)
    }

    pub fn run(self) -> ! {
        let is_listener = self.event.as_deref() == Some(agents::LISTEN);
        let time_limit = if is_listener { LISTEN_TIMEOUT } else { hook::TIME_LIMIT };
        let deadline = Instant::now() + time_limit;
        let hooks = agents::require(&self.agent).ok().and_then(|agent| agent.hooks());
        let responder = Arc::new(Responder::new(&self.agent, hooks, self.event.as_deref()));

        let at_deadline = Arc::clone(&responder);
        let watchdog = std::thread::Builder::new().stack_size(WATCHDOG_STACK).spawn(move || {
            std::thread::sleep(time_limit);
            let hint = "if this keeps happening, see `.git/huddle/hooks.log` with HUDDLE_DEBUG=1";
            at_deadline.exit(Err(Error::new("it missed its deadline").hint(hint)))
        });
        let outcome = watchdog.map_err(Error::from).and_then(|_| {
            let hooks = hooks.ok_or_else(|| Error::new("no agent of that name has hooks"))?;
            panic::catch_unwind(AssertUnwindSafe(|| self.respond(hooks, deadline, &responder)))
                .unwrap_or_else(|panic| Err(crash(&*panic)))
        });
        responder.exit(outcome)
    }

    fn respond(&self, hooks: &dyn Hooks, deadline: Instant, responder: &Responder) -> Result<()> {
        let mut payload = files::read_up_to(std::io::stdin().lock(), MAX_PAYLOAD_BYTES)?;
        if payload.len() > MAX_PAYLOAD_BYTES {
            return Err(unreadable(&format!("it is over {} MB", MAX_PAYLOAD_BYTES >> 20)));
        }
        json::replace_lone_surrogates(&mut payload);
        let payload = text::decode(&payload);
        if hooks.is_from_another_agent(&payload) {
            return responder.send(&Answer::default());
        }
        let call = self.read(hooks, &payload).inspect_err(|_| responder.salvage(&payload))?;
        let Some(repo) = hook::repo_of(&call) else { return Ok(()) };
        responder.begin(&call, &repo);
        hook::answer(hooks, &call, repo, deadline, responder)
    }

    fn read(&self, hooks: &dyn Hooks, payload: &str) -> Result<HookCall> {
        match hooks.read(payload, self.event.as_deref()) {
            Ok(call) if call.event_name.is_empty() => Err(unreadable("it names no event")),
            read => read.map_err(|error| unreadable(&error.message)),
        }
    }
}

fn unreadable(cause: &str) -> Error {
    Error::new(format!("it cannot read the hook's payload: {cause}")).hint("run `huddle doctor`")
}

fn crash(panic: &(dyn Any + Send)) -> Error {
    let formatted = panic.downcast_ref::<String>().map(String::as_str);
    let message = formatted.or_else(|| panic.downcast_ref::<&str>().copied());
    Error::new(format!("it panicked: {}", message.unwrap_or_default()))
}
