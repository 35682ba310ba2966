//! Keeps a process and its children together, so that they end together.

use std::fs::File;
use std::process::{Child, Command};

/// A process and all that it starts. They are killed when this is dropped.
pub(super) struct ProcessGroup {
    pub leader: Child,
    /// Kills the group when its input closes, which happens however Huddle ends.
    #[cfg(unix)]
    warden: Child,
    #[cfg(not(unix))]
    _lock: Option<File>,
}

#[cfg(unix)]
impl ProcessGroup {
    pub fn start(mut command: Command, lock: Option<File>) -> std::io::Result<Self> {
        use std::os::unix::process::CommandExt as _;
        use std::process::Stdio;
        let warden = super::shell("trap '' TERM HUP INT; read -r _; kill -s KILL 0")
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(lock.map_or_else(Stdio::null, Stdio::from))
            .stderr(Stdio::null())
            .spawn()?;
        Ok(Self { leader: command.process_group(warden.id().cast_signed()).spawn()?, warden })
    }

    pub fn ask_to_stop(&self) {
        self.signal(rustix::process::Signal::TERM);
    }

    fn signal(&self, signal: rustix::process::Signal) {
        let group = rustix::process::Pid::from_child(&self.warden);
        // This fails only if all of them have ended.
        _ = rustix::process::kill_process_group(group, signal);
    }
}

#[cfg(unix)]
impl Drop for ProcessGroup {
    fn drop(&mut self) {
        self.signal(rustix::process::Signal::KILL);
        drop((self.warden.wait(), self.leader.kill(), self.leader.wait()));
    }
}

#[cfg(not(unix))]
impl ProcessGroup {
    pub fn start(mut command: Command, lock: Option<File>) -> std::io::Result<Self> {
        Ok(Self { leader: command.spawn()?, _lock: lock })
    }

    pub fn ask_to_stop(&self) {
        let pid = self.leader.id().to_string();
        drop(Command::new("taskkill").args(["/T", "/F", "/PID", &pid]).output());
    }
}

#[cfg(not(unix))]
impl Drop for ProcessGroup {
    fn drop(&mut self) {
        self.ask_to_stop();
    }
}
