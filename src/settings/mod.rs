//! Settings: `huddle.toml` in the repository over what was chosen at `connect`, over `config.toml`
//! in the user's folder; and the `HUDDLE_*` variables.

mod limits;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use serde::Deserialize;

pub use self::limits::{Limit, Limits};
use crate::error::{Error, Result};
use crate::git::{Repo, RepoPath};
use crate::{files, text};

const PROJECT_FILE: &str = "huddle.toml";
const HOME_VARIABLE: &str = "HUDDLE_HOME";
const DEBUG_VARIABLE: &str = "HUDDLE_DEBUG";

/// Dependency lock files: every session's package manager rewrites them, and none owns them.
const LOCK_FILES: &[&str] = &[
    "Cargo.lock",
    "package-lock.json",
    "npm-shrinkwrap.json",
    "pnpm-lock.yaml",
    "yarn.lock",
    "bun.lock",
    "bun.lockb",
    "deno.lock",
    "poetry.lock",
    "uv.lock",
    "Pipfile.lock",
    "pdm.lock",
    "go.sum",
    "Gemfile.lock",
    "composer.lock",
    "mix.lock",
    "pubspec.lock",
    "flake.lock",
    "Podfile.lock",
    "Package.resolved",
    "packages.lock.json",
    "gradle.lockfile",
];

#[derive(Debug, Default)]
pub struct Settings {
    pub on_conflict: OnConflict,
    /// Whether a direct note wakes an idle session, which spends tokens.
    pub wake: bool,
    /// `None` stands for the dependency lock files.
    shared: Option<SharedGlobs>,
    pub limits: Limits,
    /// What could not be read. Defaults stand in, so that a typo does not switch the guard off.
    pub problems: Vec<Error>,
}

/// What happens to an edit of a file that a working session holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum OnConflict {
    /// Ask the person where the agent can, and deny where it cannot.
    #[default]
    Ask,
    Deny,
    Warn,
}

#[derive(Deserialize)]
struct SettingsFile {
    on_conflict: Option<OnConflict>,
    wake: Option<bool>,
    shared: Option<SharedGlobs>,
    #[serde(flatten)]
    unknown: BTreeMap<String, serde_json::Value>,
}

impl Settings {
    pub fn load(repo: &Repo) -> Self {
        let mut settings = Self::default();
        settings.limits = Limits::from_environment(&mut settings.problems);
        let in_project = std::iter::once(repo.here().clone())
            .chain(repo.main_checkout())
            .map(|checkout| checkout.root.join(PROJECT_FILE))
            .find(|path| path.exists());
        for path in user_file().into_iter().chain([connect_file(repo)]).chain(in_project) {
            if let Err(problem) = settings.overlay(&path) {
                settings.problems.push(problem);
            }
        }
        settings
    }

    /// Whether the file is everybody's, and so is never claimed automatically.
    pub fn is_shared(&self, path: &RepoPath) -> bool {
        match &self.shared {
            Some(SharedGlobs(globs)) => globs.is_match(path.as_str()),
            None => LOCK_FILES.contains(&path.file_name()),
        }
    }

    fn overlay(&mut self, path: &Path) -> Result<()> {
        let Some(bytes) = files::if_present(fs_err::read(path))? else { return Ok(()) };
        let source = text::decode(&bytes);
        let file: SettingsFile = toml_edit::de::from_str(&source).map_err(|error| {
            let line = text::line_at(&source, error.span().map_or(0, |span| span.start));
            let reason = error.message();
            Error::new(format!("cannot read `{}`: {reason} on line {line}", path.display()))
                .hint("fix that line; until then the file's settings are ignored")
        })?;
        self.on_conflict = file.on_conflict.unwrap_or(self.on_conflict);
        self.wake = file.wake.unwrap_or(self.wake);
        self.shared = file.shared.or(self.shared.take());
        match file.unknown.keys().next() {
            Some(key) => {
                Err(Error::new(format!("unknown setting `{key}` in `{}`", path.display())).hint(
                    "remove it or fix its spelling; the settings are `on_conflict`, \
                     `shared` and `wake`",
                ))
            }
            None => Ok(()),
        }
    }
}

/// Whether to print causes in full and log what hooks decide.
pub fn debugging() -> bool {
    std::env::var_os(DEBUG_VARIABLE).is_some_and(|value| !value.is_empty() && value != "0")
}

/// Every variable that Huddle reads, for agents that pass only named ones to the Plug.
pub fn variables() -> impl Iterator<Item = &'static str> {
    [HOME_VARIABLE, DEBUG_VARIABLE].into_iter().chain(Limits::variables())
}

/// What the person chose at `huddle connect`. It goes with the rest at `disconnect`.
pub fn connect_file(repo: &Repo) -> PathBuf {
    repo.room_dir().join("connect/settings.toml")
}

fn user_file() -> Option<PathBuf> {
    let home = std::env::var_os(HOME_VARIABLE).filter(|home| !home.is_empty()).map(PathBuf::from);
    Some(home.or_else(|| Some(dirs::config_dir()?.join("huddle")))?.join("config.toml"))
}

/// Globs in the manner of `.gitignore`: one without a slash matches at any depth, and one that
/// matches a folder matches all that is in it.
#[derive(Debug, Deserialize)]
#[serde(try_from = "Vec<String>")]
struct SharedGlobs(GlobSet);

impl TryFrom<Vec<String>> for SharedGlobs {
    type Error = globset::Error;

    fn try_from(globs: Vec<String>) -> Result<Self, Self::Error> {
        let mut set = GlobSetBuilder::new();
        for glob in &globs {
            let glob = glob.trim_end_matches('/');
            let depth = if glob.contains('/') { "" } else { "**/" };
            let glob = glob.trim_start_matches("./").trim_start_matches('/');
            for inside in ["", "/**"] {
                let whole = format!("{depth}{glob}{inside}");
                set.add(GlobBuilder::new(&whole).literal_separator(true).build()?);
            }
        }
        set.build().map(Self)
    }
}
