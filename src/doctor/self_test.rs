//! Runs the installed hook command and the Plug for real, in a throw-away repository, so that the
//! person's own room gains no session.

use std::io::{BufRead as _, BufReader, Write as _};
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::agents::isolated::IsolatedRepo;
use crate::agents::{Agent, HookProcess, Hooks};
use crate::claims::Target;
use crate::connect::installed::{Installed, InstalledHook};
use crate::error::{Error, Result};
use crate::git::{Git, Repo, RepoPath};
use crate::room::claims::ClaimRequest;
use crate::room::{self, Room};
use crate::settings::Environment;
use crate::sys::files;

const FILE: &str = "held.txt";
const TIMEOUT: Duration = Duration::from_secs(10);

pub(super) struct SelfTest<'a> {
    installed: &'a Installed,
    project: IsolatedRepo,
    _folder: TempDir,
}

impl<'a> SelfTest<'a> {
    /// Sets up a room in which the person holds one file.
    pub fn new(installed: &'a Installed) -> Result<Self> {
        let folder = tempfile::Builder::new().prefix("huddle-doctor-").tempdir()?;
        let repo = files::resolve(folder.path());
        Git::new(&repo, "init").args(["--quiet", "--template="]).run()?;
        let room = Room::open(Repo::discover(&repo)?, Environment::read(), room::BUSY_TIMEOUT)?;
        let targets = &[Target::file(&room.repo.here().at(RepoPath::from_git(FILE)))];
        room.person()?.claims().claim(&ClaimRequest { targets, reason: None, take_over: false })?;
        let binary = installed.program.clone().into();
        Ok(Self {
            installed,
            project: IsolatedRepo { binary, home: repo.join("home"), repo },
            _folder: folder,
        })
    }

    /// `None` if no hook is installed.
    pub fn hook(&self, agent: &dyn Agent, hooks: &dyn Hooks) -> Option<Result<String>> {
        let (event, payload) =
            hooks.sample_write(&self.project.repo.join(FILE), &self.project.repo);
        let payload = payload.to_string();
        let HookProcess { command, input } = match self.installed.hook(agent, event)? {
            InstalledHook::Command(command) => hooks.process(command, &payload),
            InstalledHook::Plugin => {
                let mut command = Command::new(&self.project.binary);
                command.args(["hook", agent.id()]).args(event);
                HookProcess { command, input: payload }
            }
        };
        let stop = send_and_await(self.project.confine(command), &input, Input::Ends, |line| {
            line.contains(&format!("holds {FILE}")).then_some(())
        });
        Some(match stop {
            Some(()) => Ok("ran, and stopped an edit of a held file".to_owned()),
            None => Err(self.failure("let an edit of a held file through")),
        })
    }

    pub fn plug(&self) -> Result<String> {
        let client = json!({"name": "doctor", "version": "1"});
        let offer =
            json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client});
        let requests = [
            json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": offer}),
            json!({"jsonrpc": "2.0", "method": "notifications/initialized"}),
            json!({"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": {"name": "huddle_check_in"}}),
        ];
        let mut command = self.project.huddle();
        command.arg("mcp");
        let input = requests.map(|request| format!("{request}\n")).concat();
        let answered = send_and_await(command, &input, Input::StaysOpen, |line| {
            let reply: Value = serde_json::from_str(line).ok()?;
            (reply["id"] == 2).then(|| reply["result"].to_string().contains(FILE))
        });
        match answered {
            Some(true) => Ok("started, and answered a check-in".to_owned()),
            _ => Err(self.failure("gave no answer to a check-in")),
        }
    }

    fn failure(&self, symptom: &str) -> Error {
        let program = &self.installed.program;
        Error::new(match which::which(program) {
            Ok(_) => format!("`{program}` {symptom}"),
            Err(_) => format!("`{program}` is not there"),
        })
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Input {
    Ends,
    StaysOpen,
}

/// Sends a program `text`, and reads its lines until `pick` takes one. `None` if none comes in time.
fn send_and_await<T>(
    mut command: Command,
    text: &str,
    input: Input,
    pick: impl Fn(&str) -> Option<T>,
) -> Option<T> {
    let piped = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut child = piped.spawn().ok()?;
    let (mut stdin, stdout) = child.stdin.take().zip(child.stdout.take())?;
    // A failed write means that it has exited, which shows below as no reply.
    drop(stdin.write_all(text.as_bytes()));
    let _open = (input == Input::StaysOpen).then_some(stdin);
    let (send, lines) = mpsc::channel();
    std::thread::spawn(move || {
        BufReader::new(stdout).lines().map_while(Result::ok).try_for_each(|line| send.send(line))
    });
    let picked = std::iter::from_fn(|| lines.recv_timeout(TIMEOUT).ok()).find_map(|it| pick(&it));
    drop((child.kill(), child.wait()));
    picked
}
