//! Runs other programs, such as a person's tests, so that nothing of them is left running.

mod group;
mod keys;
pub mod reaper;
mod running;

use std::fs::File;
use std::ops::ControlFlow;
use std::path::Path;
use std::process::{Command, ExitStatus};
use std::time::{Duration, Instant};

pub use self::keys::{interrupt_own_group, refuse_suspension};
pub use self::running::{RunningJob, Streams};
use super::cancel::CancelToken;
use crate::error::{Error, Result};

/// A shell command.
pub struct Job<'a> {
    pub command: &'a str,
    pub folder: &'a Path,
    pub variables: &'a [(&'static str, String)],
    pub time_limit: Duration,
    /// Stays locked for as long as any of the job may be running.
    pub lock: Option<File>,
}

pub struct FinishedJob {
    /// `None` if it had to be stopped.
    pub status: Option<ExitStatus>,
    /// The end of what it printed.
    pub output: String,
    pub took: Duration,
}

impl Job<'_> {
    /// Hands each line of output to `on_line` as it comes. If `cancel` is cancelled, the job is
    /// stopped, and that is an error.
    pub fn run(self, cancel: Option<&CancelToken>, on_line: &dyn Fn(&str)) -> Result<FinishedJob> {
        let (mut command, started) = (shell(self.command), Instant::now());
        command.current_dir(self.folder).envs(self.variables.iter().cloned());
        let running = RunningJob::start(command, Streams::Merged, self.lock).map_err(|error| {
            Error::new(format!("cannot run `{}`: {error}", self.command)).cause(error)
        })?;
        let finished = running.follow(|line| {
            line.into_iter().for_each(on_line);
            if started.elapsed() >= self.time_limit || cancel.is_some_and(CancelToken::is_cancelled)
            {
                return ControlFlow::Break(());
            }
            ControlFlow::Continue(())
        })?;
        cancel.map_or(Ok(()), CancelToken::check).map(|()| finished)
    }
}

impl FinishedJob {
    pub fn succeeded(&self) -> bool {
        self.status.is_some_and(|status| status.success())
    }

    /// Whether it has ended as a shell does that cannot find a program.
    pub fn lacks_a_program(&self) -> bool {
        self.status.and_then(|status| status.code()) == Some(127)
    }

    /// `exited with 1`, `timed out after 600s`.
    pub fn ending(&self) -> String {
        match self.status.map(|status| status.code()) {
            Some(Some(code)) => format!("exited with {code}"),
            Some(None) => "was killed".to_owned(),
            None => format!("timed out after {}s", self.took.as_secs()),
        }
    }
}

/// The system's shell, given one command.
pub fn shell(script: &str) -> Command {
    let mut command = Command::new(if cfg!(windows) { "cmd" } else { "sh" });
    cfg_select! {
        windows => { std::os::windows::process::CommandExt::raw_arg(command.arg("/C"), script); }
        _ => { command.args(["-c", script]); }
    }
    command
}

/// Words as one command for [`shell`].
pub fn join<'a>(words: impl Iterator<Item = &'a str>) -> String {
    if cfg!(windows) {
        // `cmd` strips the outermost pair of quotes.
        format!("\"{}\"", words.map(|word| format!("\"{word}\"")).collect::<Vec<_>>().join(" "))
    } else {
        shlex::try_join(words).unwrap_or_default()
    }
}

/// A script for [`shell`], with its standard output going to a file.
pub fn with_output_to(script: &str, file: &Path) -> String {
    let file = file.to_string_lossy();
    if cfg!(windows) {
        format!("({script}) >\"{file}\"")
    } else {
        format!("exec >{}\n{script}", shlex::try_quote(&file).unwrap_or_default())
    }
}
