//! Opens an agent on this terminal, in Huddle's place.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::agents::Agent;
use crate::connect::attached;
use crate::error::{Error, Result};
use crate::git::Checkout;
use crate::room::Room;
use crate::sys::process::{Process, forget_repository};
use crate::worktree::provision::dependencies;
use crate::worktree::{Worktree, ports};

/// An agent whose program has been found, which is checked before anything is changed.
pub struct Opener {
    agent: &'static dyn Agent,
    program: PathBuf,
}

impl Opener {
    /// `instead` is what else the person can do if it is not installed.
    pub fn find(agent: &'static dyn Agent, instead: &str) -> Result<Self> {
        let profile = agent.profile();
        let program = profile.find_cli().ok_or_else(|| {
            Error::new(format!("`{}` is not on PATH", profile.programs[0]))
                .detail("nothing was changed")
                .hint(format!("install it with `huddle setup {}`, or {instead}", profile.id))
        })?;
        Ok(Self { agent, program })
    }

    /// Returns only if the agent cannot be started.
    pub fn open(
        &self,
        room: Room,
        checkout: &Checkout,
        worktree: Option<&Worktree>,
        arguments: &[OsString],
    ) -> Result<()> {
        let mut command = Command::new(&self.program);
        command.args(attached::launch_arguments(&room.repo, self.agent, checkout, arguments)?);
        command.current_dir(&checkout.root).env("PWD", &checkout.root);
        forget_repository(&mut command);
        if let Some(worktree) = worktree {
            command.env(ports::VARIABLE, worktree.port.to_string());
            command.envs(dependencies::activation(checkout, &room.environment));
            if let Some(process) = Process::find(std::process::id()) {
                room.worktrees().record_launch(worktree, process)?;
            }
        }
        drop(room);
        Err(exec_agent(command, &self.program))
    }
}

/// Replaces this process with the agent, which thus gets the terminal and the signals, and sets the
/// exit code.
fn exec_agent(mut command: Command, program: &Path) -> Error {
    let failure = cfg_select! {
        unix => std::os::unix::process::CommandExt::exec(&mut command),
        _ => match command.status() {
            Ok(status) => std::process::exit(status.code().unwrap_or(1)),
            Err(failure) => failure,
        },
    };
    Error::new(format!("cannot start `{}`: {failure}", program.display()))
        .hint("check that it runs by itself")
}
