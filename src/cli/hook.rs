//! `huddle hook`. Whatever goes wrong here, it exits 0 in time and the agent carries on.

use std::cell::RefCell;
use std::io::Write as _;
use std::panic::AssertUnwindSafe;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use crate::agents::{self, Answer, HookCall, Hooks};
use crate::error::{Error, Result};
use crate::git::Repo;
use crate::sys::files;
use crate::{hook, settings};

/// A payload holds the whole of a file that is being written.
const MAX_PAYLOAD_BYTES: usize = 64 << 20;
const WATCHDOG_STACK: usize = 64 << 10;
/// A listener runs in the background, where it holds nobody up.
const LISTEN_TIMEOUT: Duration = Duration::from_hours(7 * 24);
const LOG_FILE: &str = "hooks.log";

/// The repository whose room has the log, once the payload has named it.
static LOGGED_IN: OnceLock<Repo> = OnceLock::new();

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
        // Each offer replaces the one before, and the last to come in time is the answer.
        let offered = Arc::new(Mutex::new(None));
        let (at_deadline, agent) = (Arc::clone(&offered), self.agent.clone());
        let watchdog = std::thread::Builder::new().stack_size(WATCHDOG_STACK).spawn(move || {
            std::thread::sleep(time_limit);
            log(&format!("{agent}: missed its deadline"));
            finish(&at_deadline)
        });
        if watchdog.is_ok() {
            let offer = |output| *offered.lock().unwrap_or_else(PoisonError::into_inner) = output;
            if let Err(panic) =
                std::panic::catch_unwind(AssertUnwindSafe(|| self.respond(deadline, &offer)))
            {
                let formatted = panic.downcast_ref::<String>().map(String::as_str);
                let message = formatted.or_else(|| panic.downcast_ref::<&str>().copied());
                log(&format!("{}: panicked: {}", self.agent, message.unwrap_or_default()));
            }
        }
        finish(&offered)
    }

    fn respond(&self, deadline: Instant, offer: &dyn Fn(Option<String>)) {
        let (agent, call) = match self.read() {
            Ok(read) => read,
            Err(error) => return log(&format!("{}: ignored: {error}", self.agent)),
        };
        let Some(repo) = hook::repo_of(&call) else { return };
        if settings::debugging() {
            LOGGED_IN.get_or_init(|| repo.clone());
        }
        let too_slow = Error::new("it took too long")
            .hint("if this keeps happening, see `.git/huddle/hooks.log` with HUDDLE_DEBUG=1");
        let fallback = RefCell::new(Answer::default());
        let on_failure = |error: &Error| {
            agent.write(&call, &hook::on_failure(&call, error, fallback.borrow().clone()))
        };
        offer(on_failure(&too_slow));

        let answer = hook::answer(agent, &call, repo, deadline, &|answer| {
            fallback.replace(answer);
            offer(on_failure(&too_slow));
        });
        log(&format!(
            "{} {:?} {}: {answer:?}",
            self.agent, call.caller.identity.key, call.event_name
        ));
        offer(answer.map_or_else(|error| on_failure(&error), |answer| agent.write(&call, &answer)));
    }

    fn read(&self) -> Result<(&'static dyn Hooks, HookCall)> {
        let agent =
            agents::require(&self.agent)?.hooks().ok_or_else(|| Error::new("it has no hooks"))?;
        let payload = files::read_up_to(std::io::stdin().lock(), MAX_PAYLOAD_BYTES)?;
        Ok((agent, agent.read(&crate::text::decode(&payload), self.event.as_deref())?))
    }
}

/// Holds the lock to the end, so that only one thread answers.
fn finish(offered: &Mutex<Option<String>>) -> ! {
    let output = offered.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(output) = &*output {
        drop(writeln!(std::io::stdout(), "{output}"));
    }
    std::process::exit(0)
}

/// The wiring discards standard error, so what hooks decide also goes to a file in the room.
fn log(line: &str) {
    if !settings::debugging() {
        return;
    }
    let line = format!("{:?} {line}\n", settings::clock().now());
    drop(std::io::stderr().write_all(line.as_bytes()));
    let here = || Repo::discover(&std::env::current_dir().ok()?).ok();
    if let Some(repo) = LOGGED_IN.get().cloned().or_else(here) {
        let file =
            std::fs::File::options().create(true).append(true).open(repo.room_dir().join(LOG_FILE));
        drop(file.and_then(|mut file| file.write_all(line.as_bytes())));
    }
}
