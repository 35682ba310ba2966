//! Follows a program's output until it ends, or has to be ended.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{BufRead as _, BufReader, PipeReader, PipeWriter, Read as _};
use std::ops::ControlFlow;
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender};
use std::time::{Duration, Instant};

use super::FinishedJob;
use super::group::ProcessGroup;
use crate::error::Result;
use crate::sys::process::forget_repository;
use crate::text;

const POLL: Duration = Duration::from_millis(20);
/// How long a program that is being stopped gets to clean up.
const GRACE: Duration = Duration::from_secs(2);
const MAX_LINE_BYTES: u64 = 512 << 10;
const KEPT_BYTES: usize = 512 << 10;

pub struct RunningJob {
    group: ProcessGroup,
    lines: Receiver<String>,
    started: Instant,
}

/// How standard output and standard error are read.
pub enum Streams {
    /// In the order in which they were written.
    Merged,
    /// So that neither can break into a line of the other.
    Apart,
    /// Only standard error. Standard output goes here.
    OutputTo(PipeWriter),
}

impl RunningJob {
    /// `lock` stays locked for as long as any of it may be running.
    pub fn start(command: Command, streams: Streams, lock: Option<File>) -> std::io::Result<Self> {
        Self::start_with_input(command, Stdio::null(), streams, lock)
    }

    pub fn start_with_input(
        mut command: Command,
        input: Stdio,
        streams: Streams,
        lock: Option<File>,
    ) -> std::io::Result<Self> {
        let (send, lines) = mpsc::sync_channel(64);
        let open = || {
            std::io::pipe().map(|(reader, writer)| {
                read_lines(reader, send.clone());
                writer
            })
        };
        let errors = open()?;
        let output = match streams {
            Streams::Merged => errors.try_clone()?,
            Streams::Apart => open()?,
            Streams::OutputTo(pipe) => pipe,
        };
        forget_repository(command.stdin(input).stdout(output).stderr(errors));
        Ok(Self { group: ProcessGroup::start(command, lock)?, lines, started: Instant::now() })
    }

    /// Hands `listener` each line as it comes, and `None` while none does. A break stops the program.
    pub fn follow(
        self,
        mut listener: impl FnMut(Option<&str>) -> ControlFlow<()>,
    ) -> Result<FinishedJob> {
        let Self { mut group, lines, started } = self;
        let mut tail = Tail::default();
        let mut listen = |timeout| {
            let line = lines.recv_timeout(timeout);
            if line == Err(RecvTimeoutError::Disconnected) {
                std::thread::sleep(POLL / 10);
            }
            let heard = (line.is_ok(), listener(line.as_deref().ok()));
            if let Ok(line) = line {
                tail.push(line);
            }
            heard
        };
        let status = loop {
            let status = group.leader.try_wait()?;
            if status.is_some() || listen(POLL).1.is_break() {
                break status;
            }
        };
        let took = started.elapsed();
        if status.is_none() {
            group.ask_to_stop();
            while group.leader.try_wait()?.is_none() && started.elapsed() < took + GRACE {
                _ = listen(POLL);
            }
        }
        drop(group);
        let killed = Instant::now();
        // Bounded, because a daemon that has left the group may still hold the pipe.
        while killed.elapsed() < GRACE && listen(10 * POLL).0 {}
        Ok(FinishedJob { status, output: Vec::from(tail.lines).concat(), took })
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

fn read_lines(pipe: PipeReader, send: SyncSender<String>) {
    std::thread::spawn(move || {
        let (mut pipe, mut line) = (BufReader::new(pipe), Vec::new());
        while pipe.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut line).is_ok_and(|n| n > 0)
            && send.send(text::decode(&line)).is_ok()
        {
            line.clear();
        }
    });
}
