//! Runs the person's `notify` command when a session comes to need them.
//!
//! The sender only starts another `huddle`, which shares no pipe or process group with it. That one
//! runs the command, keeps it to its time, and leaves a record if it fails.

use std::io::{Seek as _, Write as _};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::git::Repo;
use crate::ids::{AgentName, SessionName};
use crate::sessions::{NeedReason, NeedsYou, Session};
use crate::settings::{Environment, Settings, WORKER_VARIABLE};
use crate::sys::files;
use crate::sys::job::{self, RunningJob, Streams};
use crate::sys::time::Timestamp;
use crate::{secrets, text};

/// The hidden subcommand that calls [`run`].
pub const COMMAND: &str = "run-notify";
const TIME_LIMIT: Duration = Duration::from_secs(10);
const FAILURE_FILE: &str = "notify-failure.json";
const CAUSE_WIDTH: usize = 200;

/// What the command reads, as one line of JSON. The names are a public interface.
#[derive(Serialize)]
pub struct Notification<'a> {
    repository: String,
    session: &'a SessionName,
    agent: &'a AgentName,
    reason: NeedReason,
    since: Timestamp,
    /// `claude-1 waits for permission`, with none of an agent's words.
    title: String,
    /// The need's detail, or nothing.
    text: &'a str,
}

/// How the latest run of the command failed. A run that succeeds removes it.
#[derive(Serialize, Deserialize)]
pub struct NotifyFailure {
    pub at: Timestamp,
    pub cause: String,
}

impl<'a> Notification<'a> {
    pub fn new(repo: &Repo, session: &'a Session, need: &'a NeedsYou) -> Self {
        Self {
            repository: repo.leading_checkout().root.to_string_lossy().into_owned(),
            session: &session.name,
            agent: &session.agent,
            reason: need.reason,
            since: need.since,
            title: format!("{} {}", session.name, need.reason.words()),
            text: need.detail.as_deref().unwrap_or_default(),
        }
    }

    /// Returns at once. A failure is only recorded, since it is no concern of the sender's.
    pub fn send(&self, repo: &Repo) {
        if let Err(error) = self.start_runner(repo) {
            drop(NotifyFailure::record(repo, self.since, &error));
        }
    }

    fn start_runner(&self, repo: &Repo) -> Result<()> {
        // A file, because a write to a pipe could wait for its reader.
        let mut input = tempfile::tempfile_in(repo.room_dir())?;
        input.write_all((serde_json::to_string(self)? + "\n").as_bytes())?;
        input.rewind()?;
        let mut runner = Command::new(std::env::current_exe()?);
        // A run ends whatever has its worker's variable.
        runner.arg(COMMAND).current_dir(&repo.here().root).env_remove(WORKER_VARIABLE);
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut runner, 0);
        let mut runner = runner.stdin(input).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
        // A Plug lives long enough to collect zombies.
        std::thread::Builder::new().spawn(move || runner.wait())?;
        Ok(())
    }
}

/// Runs the person's command on this process's standard input.
pub fn run(repo: &Repo, environment: &Environment) -> Result<()> {
    let Some(command) = Settings::load(repo, environment).notify else { return Ok(()) };
    // Outside the repository, so that a relative path cannot name a file that an agent wrote.
    match run_in(environment.config_folder()?, &command) {
        Ok(()) => NotifyFailure::clear(repo).map(drop),
        Err(error) => NotifyFailure::record(repo, environment.clock.now(), &error),
    }
}

fn run_in(folder: &Path, command: &str) -> Result<()> {
    let (mut shell, started) = (job::shell(command), Instant::now());
    shell.current_dir(folder);
    let running = RunningJob::start_with_input(shell, Stdio::inherit(), Streams::Merged, None)?;
    let finished = running.follow(|_| {
        if started.elapsed() < TIME_LIMIT {
            ControlFlow::Continue(())
        } else {
            ControlFlow::Break(())
        }
    })?;
    if finished.succeeded() {
        return Ok(());
    }
    let said = text::last_lines(&finished.output, 1);
    let colon = if said.is_empty() { "" } else { ": " };
    Err(Error::new(format!("it {}{colon}{said}", finished.ending())))
}

impl NotifyFailure {
    pub fn latest(repo: &Repo) -> Option<Self> {
        serde_json::from_slice(&std::fs::read(Self::file(repo)).ok()?).ok()
    }

    /// Says whether there was anything to clear.
    pub fn clear(repo: &Repo) -> Result<bool> {
        Ok(files::if_present(fs_err::remove_file(Self::file(repo)))?.is_some())
    }

    fn record(repo: &Repo, at: Timestamp, error: &Error) -> Result<()> {
        let cause = secrets::headline(&error.message, CAUSE_WIDTH).unwrap_or_default();
        Ok(fs_err::write(Self::file(repo), serde_json::to_string(&Self { at, cause })?)?)
    }

    fn file(repo: &Repo) -> PathBuf {
        repo.room_dir().join(FAILURE_FILE)
    }
}
