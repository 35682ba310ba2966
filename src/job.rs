//! Runs a person's shell command, such as their tests, so that nothing of it is left running.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{BufRead as _, BufReader, PipeReader, Read as _};
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use crate::error::{Error, Result};
use crate::{git, text};

const POLL: Duration = Duration::from_millis(20);
/// How long a command that has run out of time gets to clean up.
const GRACE: Duration = Duration::from_secs(2);
const LONGEST_LINE: u64 = 64 << 10;
const KEPT_BYTES: usize = 512 << 10;

pub struct Job<'a> {
    pub command: &'a str,
    pub folder: &'a Path,
    pub variables: &'a [(&'static str, String)],
    pub time_limit: Duration,
    /// Stays locked for as long as any of the job may be running.
    pub lock: Option<File>,
}

pub struct Finished {
    /// `None` if it ran out of time.
    pub status: Option<ExitStatus>,
    /// The end of what it printed.
    pub output: String,
    pub took: Duration,
}

impl Job<'_> {
    /// Hands each line of output to `on_line` as it comes.
    pub fn run(self, on_line: &dyn Fn(&str)) -> Result<Finished> {
        let (reader, writer) = std::io::pipe()?;
        let mut command = shell(self.command);
        git::forget_repository(&mut command);
        command.current_dir(self.folder).envs(self.variables.iter().cloned());
        command.stdin(Stdio::null()).stdout(writer.try_clone()?).stderr(writer);
        let mut group = Group::start(command, self.lock).map_err(|error| {
            Error::new(format!("cannot run `{}`: {error}", self.command)).cause(error)
        })?;

        let (started, lines) = (Instant::now(), read_lines(reader));
        let mut tail = Tail::default();
        let mut listen = |patience| match lines.recv_timeout(patience) {
            Ok(line) => {
                on_line(&line);
                tail.push(line);
                true
            }
            Err(RecvTimeoutError::Timeout) => false,
            Err(RecvTimeoutError::Disconnected) => {
                std::thread::sleep(POLL / 10);
                false
            }
        };
        let mut wait_until = |group: &mut Group, limit: Duration| -> Result<Option<ExitStatus>> {
            loop {
                let status = group.leader.try_wait()?;
                if status.is_some() || started.elapsed() >= limit {
                    return Ok(status);
                }
                listen(POLL);
            }
        };
        let status = wait_until(&mut group, self.time_limit)?;
        let took = started.elapsed();
        if status.is_none() {
            group.ask_to_stop();
            wait_until(&mut group, self.time_limit + GRACE)?;
        }
        drop(group);
        let killed = Instant::now();
        // Bounded, because a daemon that has left the group may still hold the pipe.
        while killed.elapsed() < GRACE && listen(10 * POLL) {}
        Ok(Finished { status, output: Vec::from(tail.lines).concat(), took })
    }
}

impl Finished {
    pub fn succeeded(&self) -> bool {
        self.status.is_some_and(|status| status.success())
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

#[derive(Default)]
struct Tail {
    lines: VecDeque<String>,
    bytes: usize,
}

impl Tail {
    fn push(&mut self, line: String) {
        self.bytes += line.len();
        self.lines.push_back(line);
        while self.bytes > KEPT_BYTES
            && let Some(oldest) = self.lines.pop_front()
        {
            self.bytes -= oldest.len();
        }
    }
}

fn read_lines(pipe: PipeReader) -> Receiver<String> {
    let (send, lines) = mpsc::sync_channel(256);
    std::thread::spawn(move || {
        let (mut pipe, mut line) = (BufReader::new(pipe), Vec::new());
        while pipe.by_ref().take(LONGEST_LINE).read_until(b'\n', &mut line).is_ok_and(|n| n > 0)
            && send.send(text::decode(&line)).is_ok()
        {
            line.clear();
        }
    });
    lines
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

/// A process and all that it starts. They are killed when this is dropped.
struct Group {
    leader: Child,
    /// Kills the group when its input closes, which happens however Huddle ends.
    #[cfg(unix)]
    warden: Child,
    #[cfg(not(unix))]
    _lock: Option<File>,
}

#[cfg(unix)]
impl Group {
    fn start(mut command: Command, lock: Option<File>) -> std::io::Result<Self> {
        use std::os::unix::process::CommandExt as _;
        let warden = shell("trap '' TERM HUP INT; read -r _; kill -s KILL 0")
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(lock.map_or_else(Stdio::null, Stdio::from))
            .stderr(Stdio::null())
            .spawn()?;
        Ok(Self { leader: command.process_group(warden.id().cast_signed()).spawn()?, warden })
    }

    fn ask_to_stop(&self) {
        self.signal(rustix::process::Signal::TERM);
    }

    fn signal(&self, signal: rustix::process::Signal) {
        let group = rustix::process::Pid::from_child(&self.warden);
        // This fails only if all of them have ended.
        _ = rustix::process::kill_process_group(group, signal);
    }
}

#[cfg(unix)]
impl Drop for Group {
    fn drop(&mut self) {
        self.signal(rustix::process::Signal::KILL);
        drop((self.warden.wait(), self.leader.kill(), self.leader.wait()));
    }
}

#[cfg(not(unix))]
impl Group {
    fn start(mut command: Command, lock: Option<File>) -> std::io::Result<Self> {
        Ok(Self { leader: command.spawn()?, _lock: lock })
    }

    fn ask_to_stop(&self) {
        let pid = self.leader.id().to_string();
        drop(Command::new("taskkill").args(["/T", "/F", "/PID", &pid]).output());
    }
}

#[cfg(not(unix))]
impl Drop for Group {
    fn drop(&mut self) {
        self.ask_to_stop();
    }
}
