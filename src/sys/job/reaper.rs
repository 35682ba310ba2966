//! Ends what an agent has started outside its process group, as agents do with their commands.
//!
//! Those are known by a variable that they have inherited. The reaper is a process of its own, which
//! acts when its input closes, so it does so however Huddle ends.

use std::ffi::OsString;
use std::process::{Child, Command, Stdio};

use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};

use crate::error::{Error, Result};

pub const COMMAND: &str = "reap";
/// A process may start another while they are being listed.
const MAX_PASSES: usize = 5;

/// Reaps when it is dropped.
pub struct Reaper(Child);

impl Reaper {
    pub fn start(variable: &str, value: &str) -> Result<Self> {
        let mut command = Command::new(std::env::current_exe()?);
        command.args([COMMAND, &format!("{variable}={value}")]);
        command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        // Out of reach of Ctrl-C.
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        Ok(Self(command.spawn()?))
    }
}

impl Drop for Reaper {
    fn drop(&mut self) {
        drop(self.0.wait());
    }
}

/// The reaper's own side. `mark` is `NAME=VALUE`.
pub fn reap(mark: &OsString) -> Result<()> {
    std::io::copy(&mut std::io::stdin(), &mut std::io::sink())?;
    let wanted = ProcessRefreshKind::nothing().without_tasks().with_environ(UpdateKind::Always);
    for _ in 0..MAX_PASSES {
        let mut system = System::new().map_err(|error| Error::new(error.to_string()))?;
        system.refresh_processes_specifics(ProcessesToUpdate::All, true, wanted);
        let marked = system.processes().values().filter(|it| it.environ().contains(mark));
        if marked.filter(|process| process.kill()).count() == 0 {
            break;
        }
    }
    Ok(())
}
