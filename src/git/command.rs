//! The one way that Huddle runs `git`.

use std::ffi::OsStr;
use std::io::Write as _;
use std::path::Path;
use std::process::{Command, Output, Stdio};

use crate::error::{Error, Result};
use crate::sys::process::forget_repository;
use crate::text;

const MAX_PATHSPECS: usize = 20;

/// One run of git, with its output captured.
pub struct Git {
    command: Command,
    subcommand: &'static str,
    input: Vec<u8>,
}

impl Git {
    pub fn new(folder: &Path, subcommand: &'static str) -> Self {
        let mut command = Command::new("git");
        // Without the first flag, a mere `status` takes `index.lock` and can fail somebody's
        // commit.
        command.args(["--no-optional-locks", "-C"]).arg(folder).arg(subcommand);
        forget_repository(command.stdin(Stdio::piped()));
        Self { command, subcommand, input: Vec::new() }
    }

    pub fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.command.args(args);
        self
    }

    /// Limits the command to these paths, none of which is read as a pattern.
    pub fn paths<'a>(self, paths: impl IntoIterator<Item = &'a str>) -> Self {
        self.args(["--"]).args(paths.into_iter().map(|path| format!(":(literal){path}")))
    }

    /// As [`Self::paths`], for a caller that picks them out of the answer anyway. Git matches each
    /// file against each path, so with many it is quicker to ask about all.
    pub fn paths_if_few(self, paths: &[&str]) -> Self {
        self.paths(paths.iter().copied().filter(|_| paths.len() <= MAX_PATHSPECS))
    }

    pub fn envs<'a>(mut self, variables: impl IntoIterator<Item = (&'a str, &'a OsStr)>) -> Self {
        self.command.envs(variables);
        self
    }

    pub fn input(self, input: impl Into<Vec<u8>>) -> Self {
        Self { input: input.into(), ..self }
    }

    /// What git printed, or an error with its complaint.
    pub fn run(self) -> Result<Vec<u8>> {
        let subcommand = self.subcommand;
        let output = self.output()?;
        if output.status.success() {
            return Ok(output.stdout);
        }
        let complaint = text::plain(&text::decode(&[output.stdout, output.stderr].concat()));
        let failed = Error::new(format!("`git {subcommand}` failed"));
        Err(complaint.lines().filter(|line| !line.is_empty()).fold(failed, Error::detail))
    }

    /// What git printed, for questions that it answers with failure when there is nothing.
    pub fn ask(self) -> Result<Option<Vec<u8>>> {
        let output = self.output()?;
        Ok(output.status.success().then_some(output.stdout))
    }

    /// As [`Self::run`], for an answer of one line.
    pub fn line(self) -> Result<String> {
        Ok(text::decode(&self.run()?).trim_end().to_owned())
    }

    pub fn ask_line(self) -> Result<Option<String>> {
        Ok(self.ask()?.map(|line| text::decode(&line).trim_end().to_owned()))
    }

    /// Keeps git out of reach of the signals that end this process, and has it hold `lock`.
    pub(super) fn shielded(mut self, lock: std::fs::File) -> Self {
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut self.command, 0);
        self.command.stdin(lock);
        self
    }

    pub(super) fn output(mut self) -> Result<Output> {
        let piped = self.command.stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = piped.spawn().map_err(|error| {
            Error::new(format!("cannot run git: {error}"))
                .hint("install git 2.38 or later and put it on PATH")
        })?;
        let stdin = child.stdin.take().filter(|_| !self.input.is_empty());
        std::thread::scope(|scope| {
            // From a thread, because git may fill its output pipe before it has read everything.
            if let Some(mut stdin) = stdin {
                scope.spawn(move || stdin.write_all(&self.input));
            }
            Ok(child.wait_with_output()?)
        })
    }
}

/// The records of `-z` output.
pub(super) fn records(output: &[u8]) -> impl Iterator<Item = String> {
    output
        .split(|&byte| byte == 0)
        .filter(|record| !record.is_empty())
        .map(|record| String::from_utf8_lossy(record).into_owned())
}
