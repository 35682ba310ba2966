//! Gives the agent one answer, and sees to it that no failure goes unsaid.

use std::io::Write as _;
use std::sync::{Mutex, MutexGuard};

use serde::Deserialize;

use crate::agents::{Answer, HookCall, Hooks, LISTEN, SessionKey, Verdict};
use crate::error::{Error, Result};
use crate::git::Repo;
use crate::hook_failures::HookFailure;
use crate::ids::AgentName;
use crate::sys::lock::locked;
use crate::{settings, text};

const LOG_FILE: &str = "hooks.log";
/// An error may quote a whole payload, and agents drop a long text.
const MAX_CAUSE_BYTES: usize = 1_000;

/// A hook's standard output, which the thread that does the work shares with the watchdog.
///
/// It is told of the call as that becomes known, so that a failure at any point can be answered in
/// the agent's dialect and counted in the right room. At most one answer is written.
pub struct Responder {
    agent: AgentName,
    /// Absent if the command line names no agent that has hooks.
    hooks: Option<&'static dyn Hooks>,
    /// Any output from a listener would start a turn.
    is_listener: bool,
    progress: Mutex<Progress>,
}

#[derive(Default)]
struct Progress {
    event: String,
    session: Option<SessionKey>,
    repo: Option<Repo>,
    fallback: Answer,
    is_answered: bool,
}

impl Responder {
    pub fn new(agent: &str, hooks: Option<&'static dyn Hooks>, event: Option<&str>) -> Self {
        let progress =
            Progress { event: event.unwrap_or_default().to_owned(), ..Progress::default() };
        let is_listener = event == Some(LISTEN);
        Self { agent: AgentName::new(agent), hooks, is_listener, progress: Mutex::new(progress) }
    }

    pub fn begin(&self, call: &HookCall, repo: &Repo) {
        let mut progress = self.progress();
        progress.event.clone_from(&call.event_name);
        progress.session = Some(call.caller.identity.key.clone());
        progress.repo = Some(repo.clone());
    }

    /// Takes the event's name, if there is one, from a payload that could not be read as a whole.
    pub fn salvage(&self, payload: &str) {
        #[derive(Deserialize)]
        struct Named {
            hook_event_name: String,
        }
        if let Ok(Named { hook_event_name }) = serde_json::from_str(payload) {
            self.progress().event = hook_event_name;
        }
    }

    /// Keeps a stop that stands even if the hook fails. A neutral answer withdraws it.
    pub(super) fn fall_back_on(&self, answer: Answer) {
        self.progress().fallback = answer;
    }

    pub fn send(&self, answer: &Answer) -> Result<()> {
        let mut progress = self.progress();
        self.write(&progress.event, answer)?;
        progress.is_answered = true;
        self.log(&progress, Ok(answer));
        Ok(())
    }

    /// Holds the lock to the end, so that the other thread cannot answer as well.
    pub fn exit(&self, outcome: Result<()>) -> ! {
        let progress = self.progress();
        if let Some(error) = outcome.err().filter(|_| !progress.is_answered) {
            self.report(&progress, &error);
        }
        std::process::exit(0)
    }

    /// These are the last resorts, so each is tried whatever became of the one before.
    fn report(&self, progress: &Progress, error: &Error) {
        if !self.is_listener {
            drop(self.write(&progress.event, &on_failure(error, &progress.fallback)));
        }
        let failure = HookFailure {
            session: progress.session.clone(),
            stopped: is_stop(&progress.fallback),
            ..HookFailure::new(settings::clock().now(), self.agent.clone(), &progress.event, error)
        };
        drop(progress.repo().map(|repo| failure.record(&repo)));
        self.log(progress, Err(error));
    }

    fn write(&self, event: &str, answer: &Answer) -> Result<()> {
        let Some(output) = self.hooks.and_then(|hooks| hooks.write(event, &printable(answer)))
        else {
            return Ok(());
        };
        let written = std::io::stdout().write_all((output + "\n").as_bytes());
        written.map_err(|error| Error::new(format!("it cannot write its answer: {error}")))
    }

    /// The wiring discards standard error, so what hooks decide also goes to a file in the room.
    fn log(&self, progress: &Progress, outcome: Result<&Answer, &Error>) {
        if !settings::debugging() {
            return;
        }
        let (now, Progress { session, event, .. }) = (settings::clock().now(), progress);
        let line = format!("{now:?} {session:?} {event} {}: {outcome:?}\n", self.agent.as_str());
        drop(std::io::stderr().write_all(line.as_bytes()));
        if let Some(path) = progress.repo().map(|repo| repo.room_dir().join(LOG_FILE)) {
            let file = std::fs::File::options().create(true).append(true).open(path);
            drop(file.and_then(|mut file| file.write_all(line.as_bytes())));
        }
    }

    fn progress(&self) -> MutexGuard<'_, Progress> {
        locked(&self.progress)
    }
}

impl Progress {
    /// Until the payload has named one, the repository that the hook was started in.
    fn repo(&self) -> Option<Repo> {
        self.repo.clone().or_else(|| Repo::discover(&std::env::current_dir().ok()?).ok())
    }
}

/// Every answer passes through here, so no branch, path or subject in one reaches a model raw.
fn printable(answer: &Answer) -> Answer {
    let mut answer = answer.clone();
    let reason = match &mut answer.verdict {
        Verdict::Deny(reason) | Verdict::Ask(reason) | Verdict::Extend(reason) => Some(reason),
        Verdict::Neutral | Verdict::Wake => None,
    };
    for words in reason.into_iter().chain(&mut answer.context).chain(&mut answer.warning) {
        *words = text::printable(words);
    }
    answer
}

fn on_failure(error: &Error, fallback: &Answer) -> Answer {
    let cause = text::plain(&error.to_string());
    let cause = text::cut(&cause, MAX_CAUSE_BYTES);
    if is_stop(fallback) {
        let warning = format!("Huddle stopped this call, but could not finish its checks: {cause}");
        return Answer { verdict: fallback.verdict.clone(), context: None, warning: Some(warning) };
    }
    Answer {
        warning: Some(format!("Huddle is not guarding this session: {cause}")),
        ..Answer::default()
    }
}

fn is_stop(answer: &Answer) -> bool {
    matches!(answer.verdict, Verdict::Deny(_) | Verdict::Ask(_))
}
