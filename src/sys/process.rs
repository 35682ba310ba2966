//! Telling one process from another, and whether it is still there.

use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;

use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};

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
    /// In the system's own unit, from an origin that does not move when the clock is set.
    pub started: i64,
    /// The pid namespace in which `pid` means this process; 0 where the system has none.
    pub namespace: i64,
}

/// A process as it is now.
pub struct ProcessInfo {
    pub process: Process,
    pub name: String,
    parent: Option<u32>,
}

impl Process {
    pub fn find(pid: u32) -> Option<Self> {
        ProcessInfo::find(pid).map(|running| running.process)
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

    /// Its command line, or nothing if that cannot be read.
    pub fn arguments(self) -> Vec<String> {
        let only = [Pid::from_u32(self.pid)];
        let Ok(mut system) = System::new() else { return Vec::new() };
        let wanted = ProcessRefreshKind::nothing().without_tasks().with_cmd(UpdateKind::Always);
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&only), false, wanted);
        let words = system.process(only[0]).into_iter().flat_map(sysinfo::Process::cmd);
        words.map(|word| word.to_string_lossy().into_owned()).collect()
    }

    /// Its children, their children, and so on. This lists every process of the system.
    pub fn descendants(self) -> Vec<Self> {
        let Some(mut system) = System::new().ok().filter(|_| Self::find(self.pid) == Some(self))
        else {
            return Vec::new();
        };
        let wanted = ProcessRefreshKind::nothing().without_tasks();
        system.refresh_processes_specifics(ProcessesToUpdate::All, false, wanted);
        let mut others: Vec<_> = system.processes().values().collect();
        let (mut parents, mut found) = (vec![Pid::from_u32(self.pid)], Vec::new());
        while let Some(parent) = parents.pop() {
            for child in others.extract_if(.., |it| it.parent() == Some(parent)) {
                parents.push(child.pid());
                found.extend(Self::find(child.pid().as_u32()));
            }
        }
        found
    }

    /// Whether it has certainly ended. From another pid namespace there is no telling.
    pub fn is_gone(self) -> bool {
        self.namespace == own_namespace() && Self::find(self.pid) != Some(self)
    }
}

/// This process's parent, that one's parent, and so on.
pub fn ancestors() -> impl Iterator<Item = ProcessInfo> {
    let mut next = cfg_select! {
        unix => Some(std::os::unix::process::parent_id()),
        _ => ProcessInfo::find(std::process::id()).and_then(|own| own.parent),
    };
    // Bounded, because pids that are reused while we look could form a ring.
    std::iter::from_fn(move || ProcessInfo::find(next?).inspect(|found| next = found.parent))
        .take(64)
}

/// The nearest ancestor that is this program, or an interpreter that runs it.
pub fn ancestor_running(program: &str) -> Option<Process> {
    ancestors().map(|ancestor| ancestor.process).find(|process| {
        let mut operands =
            process.arguments().into_iter().filter(|it| !it.starts_with('-')).take(2);
        operands.any(|word| Path::new(&word).file_stem().is_some_and(|stem| stem == program))
    })
}

impl ProcessInfo {
    /// One small read. sysinfo makes four, two of them of a file that grows with the processors.
    #[cfg(target_os = "linux")]
    fn find(pid: u32) -> Option<Self> {
        let stat = crate::text::decode(&std::fs::read(format!("/proc/{pid}/stat")).ok()?);
        let (name, rest) = stat.split_once('(')?.1.rsplit_once(") ")?;
        let mut fields = rest.split(' ');
        fields.next().filter(|state| !matches!(*state, "Z" | "X"))?;
        let parent = fields.next()?.parse().ok().filter(|&parent| parent != 0);
        let started = fields.nth(17)?.parse().ok()?;
        let process = Process { pid, started, namespace: own_namespace() };
        Some(Self { process, name: name.to_owned(), parent })
    }

    #[cfg(not(target_os = "linux"))]
    fn find(pid: u32) -> Option<Self> {
        use sysinfo::ProcessStatus;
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
        let started = found.start_time().cast_signed();
        Some(Self {
            process: Process { pid, started, namespace: own_namespace() },
            name: found.name().to_string_lossy().into_owned(),
            parent: found.parent().map(Pid::as_u32),
        })
    }
}

fn own_namespace() -> i64 {
    static NAMESPACE: LazyLock<i64> = LazyLock::new(|| {
        let link = std::fs::read_link("/proc/self/ns/pid").unwrap_or_default();
        link.to_string_lossy().trim_matches(|c: char| !c.is_ascii_digit()).parse().unwrap_or(0)
    });
    *NAMESPACE
}

/// These would send git to another repository than the folder that we chose. Git sets them
/// for its own hooks, from which Huddle may be run.
const REPOSITORY_VARIABLES: &[&str] =
    &["GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_INDEX_FILE", "GIT_PREFIX"];

/// Has git, if the command runs it, go by the command's folder.
pub fn forget_repository(command: &mut Command) {
    for variable in REPOSITORY_VARIABLES {
        command.env_remove(variable);
    }
}
