//! Telling one process from another, and whether it is still there.

use std::path::Path;

use sysinfo::{Pid, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind};

/// Programs that stand between an agent and its hook without being the agent.
const GO_BETWEENS: &[&str] = &[
    "sh",
    "bash",
    "dash",
    "ash",
    "ksh",
    "zsh",
    "fish",
    "csh",
    "tcsh",
    "nu",
    "elvish",
    "xonsh",
    "pwsh",
    "powershell",
    "cmd",
    "env",
    "timeout",
];

/// One run of a program. The start time keeps a reused pid from passing for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Process {
    pub pid: u32,
    /// In seconds, from an origin that does not move when the clock is set.
    pub started: i64,
    /// The pid namespace in which `pid` means this process; 0 where the system has none.
    pub namespace: i64,
}

/// A process as it is now.
pub struct Running {
    pub process: Process,
    pub name: String,
    parent: Option<u32>,
}

impl Process {
    pub fn find(pid: u32) -> Option<Self> {
        Running::find(pid).map(|running| running.process)
    }

    /// The process that started this one.
    pub fn parent() -> Option<Self> {
        ancestors().next().map(|parent| parent.process)
    }

    /// The nearest ancestor that is not just a shell.
    pub fn launcher() -> Option<Self> {
        ancestors()
            .find(|ancestor| !GO_BETWEENS.contains(&ancestor.name.trim_end_matches(".exe")))
            .map(|ancestor| ancestor.process)
    }

    /// Whether it has certainly ended. From another pid namespace there is no telling.
    pub fn is_gone(self) -> bool {
        self.namespace == own_namespace() && Self::find(self.pid) != Some(self)
    }
}

/// This process's parent, that one's parent, and so on.
pub fn ancestors() -> impl Iterator<Item = Running> {
    let mut next = Running::find(std::process::id()).and_then(|own| own.parent);
    // Bounded, because pids that are reused while we look could form a ring.
    std::iter::from_fn(move || Running::find(next?).inspect(|found| next = found.parent)).take(64)
}

/// The nearest ancestor that is this program, or an interpreter that runs it.
pub fn ancestor_running(program: &str) -> Option<Process> {
    let is_it = |ancestor: &Running| {
        let only = [Pid::from_u32(ancestor.process.pid)];
        let mut system = System::new().ok()?;
        let wanted = ProcessRefreshKind::nothing().without_tasks().with_cmd(UpdateKind::Always);
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&only), false, wanted);
        let words = system.process(only[0])?.cmd().iter().map(Path::new);
        let mut operands = words.filter(|word| !word.to_string_lossy().starts_with('-')).take(2);
        Some(operands.any(|word| word.file_stem().is_some_and(|stem| stem == program)))
    };
    ancestors().find(|ancestor| is_it(ancestor) == Some(true)).map(|ancestor| ancestor.process)
}

impl Running {
    fn find(pid: u32) -> Option<Self> {
        let mut system = System::new().ok()?;
        let only = [Pid::from_u32(pid)];
        system.refresh_processes_specifics(
            ProcessesToUpdate::Some(&only),
            false,
            ProcessRefreshKind::nothing().without_tasks(),
        );
        let found = system.process(only[0])?;
        if matches!(found.status(), ProcessStatus::Zombie | ProcessStatus::Dead) {
            return None;
        }
        // Linux counts from boot, and sysinfo adds a boot time that shifts with the clock.
        let origin = if cfg!(target_os = "linux") { System::boot_time().ok()? } else { 0 };
        let started = found.start_time().saturating_sub(origin).cast_signed();
        Some(Self {
            process: Process { pid, started, namespace: own_namespace() },
            name: found.name().to_string_lossy().into_owned(),
            parent: found.parent().map(Pid::as_u32),
        })
    }
}

fn own_namespace() -> i64 {
    let link = std::fs::read_link("/proc/self/ns/pid").unwrap_or_default();
    link.to_string_lossy().trim_matches(|c: char| !c.is_ascii_digit()).parse().unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reused_pid_is_another_process() {
        let own = Process::find(std::process::id()).unwrap();
        assert!(!own.is_gone());
        assert!(Process { started: own.started - 1, ..own }.is_gone());
    }

    #[test]
    fn a_process_in_another_namespace_counts_as_alive() {
        let unseen = Process { pid: u32::MAX >> 1, started: 1, namespace: own_namespace() };
        assert!(unseen.is_gone());
        assert!(!Process { namespace: unseen.namespace + 1, ..unseen }.is_gone());
    }
}
