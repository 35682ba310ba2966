//! What Huddle takes from the process's environment: the `HUDDLE_*` variables, the user's folders,
//! the search path and the clock.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::error::{Error, Result};
use crate::sys::time::Clock;

const PREFIX: &str = "HUDDLE_";
const HOME_VARIABLE: &str = "HUDDLE_HOME";
/// Tells the hooks and the Plug of a launched agent which session it is.
pub const WORKER_VARIABLE: &str = "HUDDLE_SEAT";
const DEBUG_VARIABLE: &str = "HUDDLE_DEBUG";
const ASCII_VARIABLE: &str = "HUDDLE_ASCII";
const BUDDY_VARIABLE: &str = "HUDDLE_BUDDY";
const RADAR_VARIABLE: &str = "HUDDLE_RADAR_SEC";
const CLOCK_VARIABLE: &str = "HUDDLE_CLOCK";
const SYSTEM_VARIABLE: &str = "HUDDLE_SYSTEM";
pub const RADAR_PERIOD: Duration = Duration::from_secs(20);

/// The variables, other than the limits, that the Plug reads.
pub(super) const PLUG_VARIABLES: [&str; 5] =
    [HOME_VARIABLE, DEBUG_VARIABLE, RADAR_VARIABLE, BUDDY_VARIABLE, WORKER_VARIABLE];

/// A front end reads this once and hands it to the room, which reads no environment of its own.
#[derive(Clone, Debug)]
pub struct Environment {
    variables: BTreeMap<String, String>,
    data_folder: Option<PathBuf>,
    config_folder: Option<PathBuf>,
    search_path: Option<OsString>,
    pub home_folder: Option<PathBuf>,
    pub temp_folder: PathBuf,
    pub clock: Clock,
}

impl Environment {
    pub fn read() -> Self {
        let variables = std::env::vars_os()
            .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
            .filter(|(name, _)| name.starts_with(PREFIX));
        let home = std::env::var_os(HOME_VARIABLE).and_then(|home| std::path::absolute(home).ok());
        Self {
            variables: variables.collect(),
            data_folder: home.clone().or_else(|| Some(dirs::data_local_dir()?.join("huddle"))),
            config_folder: home.or_else(|| Some(dirs::config_dir()?.join("huddle"))),
            search_path: std::env::var_os("PATH"),
            home_folder: dirs::home_dir(),
            temp_folder: std::env::temp_dir(),
            clock: clock(),
        }
    }

    /// One that reaches nothing of the person's.
    #[cfg(test)]
    pub fn within(folder: &Path) -> Self {
        let folder = Some(folder.to_owned());
        Self {
            variables: BTreeMap::new(),
            data_folder: folder.clone(),
            config_folder: folder,
            ..Self::read()
        }
    }

    /// Where Huddle keeps what is too large for the room, such as worktrees.
    pub fn data_folder(&self) -> Result<&Path> {
        self.data_folder.as_deref().ok_or_else(|| no_folder("data"))
    }

    pub fn config_folder(&self) -> Result<&Path> {
        self.config_folder.as_deref().ok_or_else(|| no_folder("config"))
    }

    pub fn find_program(&self, name: impl AsRef<OsStr>) -> Option<PathBuf> {
        which::which_in(name, self.search_path.as_ref(), ".").ok()
    }

    /// The value for `PATH` that has `folder` first.
    pub fn search_path_with(&self, folder: PathBuf) -> Option<String> {
        let rest = self.search_path.iter().flat_map(std::env::split_paths);
        std::env::join_paths(std::iter::once(folder).chain(rest)).ok()?.into_string().ok()
    }

    /// `None` if the radar runs only when it is asked to.
    pub fn radar_period(&self) -> Result<Option<Duration>> {
        let Some(value) = self.variable(RADAR_VARIABLE) else { return Ok(Some(RADAR_PERIOD)) };
        let seconds = if means_off(value) { "0" } else { value.trim() };
        let period =
            seconds.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        period.map(|period| Some(period).filter(|period| !period.is_zero())).ok_or_else(|| {
            Error::new(format!("{RADAR_VARIABLE} is `{value}`, not a number of seconds or `off`"))
                .hint(format!("fix or unset it; until then the radar runs every {RADAR_PERIOD:?}"))
        })
    }

    /// Whether Huddle has launched the agent that this process serves.
    pub fn is_of_worker(&self) -> bool {
        self.variable(WORKER_VARIABLE).is_some_and(|mark| !mark.is_empty())
    }

    pub fn has_buddy_checks(&self) -> bool {
        !self.variable(BUDDY_VARIABLE).is_some_and(means_off)
    }

    pub(super) fn variable(&self, name: &str) -> Option<&str> {
        self.variables.get(name).map(String::as_str)
    }
}

/// Whether agents run their hooks and commands as on Windows. A test can ask for that elsewhere.
pub fn is_windows() -> bool {
    cfg!(windows)
        || std::env::var_os(SYSTEM_VARIABLE).is_some_and(|it| it.eq_ignore_ascii_case("windows"))
}

/// The system's clock, unless a test has asked for one that it can move.
pub fn clock() -> Clock {
    std::env::var_os(CLOCK_VARIABLE).map_or(Clock::System, |file| Clock::Ahead(file.into()))
}

/// Whether to print causes in full and log what hooks decide.
pub fn debugging() -> bool {
    is_on(DEBUG_VARIABLE)
}

/// Whether the terminal can show nothing but ASCII.
pub fn ascii_only() -> bool {
    is_on(ASCII_VARIABLE)
}

fn is_on(variable: &str) -> bool {
    std::env::var_os(variable)
        .is_some_and(|value| !value.is_empty() && !means_off(&value.to_string_lossy()))
}

fn means_off(value: &str) -> bool {
    ["0", "off", "false", "no"].iter().any(|word| value.trim().eq_ignore_ascii_case(word))
}

fn no_folder(kind: &str) -> Error {
    Error::new(format!("cannot find your {kind} folder"))
        .hint(format!("set {HOME_VARIABLE} to a folder"))
}
