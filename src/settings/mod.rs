//! Settings: `huddle.toml` in the repository over what was chosen at `connect`, over `config.toml`
//! in the user's folder; and the `HUDDLE_*` variables.

mod acp;
mod agents;
mod any_case;
mod crew;
mod environment;
mod limits;
mod relay;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use serde::Deserialize;

pub use self::acp::AcpSettings;
pub use self::agents::{AgentSettings, ModelName, RoutingMethod, Tier};
pub use self::any_case::AnyCase;
pub use self::crew::{Budget, Dollars, LaunchKind, Price};
pub use self::environment::{
    Environment, RADAR_PERIOD, WORKER_VARIABLE, ascii_only, clock, debugging, is_windows,
};
pub use self::limits::{Limit, Limits};
pub use self::relay::{Relay, RelaySettings};
use crate::error::{Error, Result};
use crate::git::{Repo, RepoPath};
use crate::sys::files;
use crate::text;

pub const PROJECT_FILE: &str = "huddle.toml";

/// Dependency lock files: every session's package manager rewrites them, and none owns them.
pub const LOCK_FILES: &[&str] = &[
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

/// Each setting's key, default and meaning.
pub const KEYS: &[[&str; 3]] = &[
    [
        "on_conflict",
        "`\"ask\"`",
        "On a clash: `ask` you where the agent can and otherwise deny, always `deny`, or only \
         `warn` both sessions",
    ],
    [
        "claims",
        "`\"lines\"`",
        "What an edit claims: the session's [own lines](lines.md), or whole `files`. A room that an \
         earlier version made stays on `files` until its next `huddle connect`",
    ],
    [
        "shared",
        "Dependency lock files",
        "Files that editing never claims, as `.gitignore` globs. A list replaces the default",
    ],
    [
        "wake",
        "`false`",
        "Whether a direct note [wakes](guide.md#waking) an idle session. `huddle connect --wake` \
         sets it for this clone, over your own file and under `huddle.toml`",
    ],
    [
        "notify",
        "None",
        "A command that is run when a session [needs you](attention.md). Only your own file can set it",
    ],
    [
        "borrow",
        "Asked once",
        "Whether [worktrees](branches.md#attaching) get the main checkout's dependencies and `.env` \
         files. `huddle attach` keeps your answer for this clone, under `huddle.toml`",
    ],
    ["link", "Detected", "Git-ignored folders that worktrees get from the main checkout"],
    ["setup", "None", "A command that makes a new worktree ready to run"],
    [
        "verify",
        "Detected",
        "The tests that a landing must pass. Only the value committed on the target branch \
         counts, or else your own file's",
    ],
    [
        "land",
        "`\"merge\"`",
        "The [history](branches.md#history) that a landing leaves: `merge`, `squash` or `rebase`. \
         Under git's `merge.ff = only`, the default is `rebase`",
    ],
    [
        "agents_may_skip_tests",
        "`false`",
        "Whether an agent's shell may land without the project's tests. Only your own file can set it",
    ],
    [
        "relay",
        "None",
        "The [relay](teammates.md#relays) through which teammates reach you, or `public` for iroh's, \
         which is not tested. Only your own file can set it",
    ],
    [
        "relay_certificate",
        "None",
        "A PEM file with the private authority of a relay's certificate. Only your own file can set it",
    ],
    [
        "budget",
        "None",
        "The most that [launched agents](crew.md#budgets) may spend. Of two files' figures, the lower counts",
    ],
    [
        "prices",
        "A dated table",
        "What [a model's tokens](cost.md#prices) cost. Your own file's figures come first",
    ],
    ["strengths", "None", "The [kinds of task](crew.md#build) that each agent gets first"],
    [
        "agents",
        "None",
        "Each launched agent's [models](models.md#settings). Only your own file can set its time limit and flags",
    ],
    [
        "acp",
        "None",
        "[Further agents](crew.md#any-acp-agent) for a crew, which speak ACP. Only your own file can set it",
    ],
    [
        "route",
        "`\"outcomes\"`",
        "What [routing](models.md#routing) goes by: your verified `outcomes`, or plain `rules`",
    ],
];

#[derive(Debug, Default)]
pub struct Settings {
    pub on_conflict: OnConflict,
    /// `None` leaves it to the room's age.
    pub claims: Option<ClaimUnit>,
    /// Whether a direct note wakes an idle session, which spends tokens.
    pub wake: bool,
    /// Run when a session comes to need the person. Only their own file can set it.
    pub notify: Option<String>,
    /// `None` stands for the dependency lock files.
    shared: Option<SharedGlobs>,
    /// Whether worktrees get what is detected in the main checkout. `None` until the person has said.
    pub borrow: Option<bool>,
    /// Git-ignored folders that worktrees get from the main checkout. `None` leaves it to `borrow`.
    pub link: Option<Vec<RepoPath>>,
    /// Makes a new worktree ready to run.
    pub setup: Option<String>,
    /// As it is on disk. A landing goes by [`verify_command`].
    pub verify: Option<String>,
    /// `None` leaves it to git's config.
    pub land: Option<LandStyle>,
    /// Only the person's own file can set it.
    pub agents_may_skip_tests: bool,
    /// Likewise.
    pub relay: RelaySettings,
    /// `None` if the radar runs only when it is asked to.
    pub radar_period: Option<Duration>,
    pub limits: Limits,
    pub budget: Budget,
    /// By model.
    pub prices: BTreeMap<String, Price>,
    /// By agent.
    pub strengths: BTreeMap<String, Vec<LaunchKind>>,
    /// By agent.
    pub agents: BTreeMap<String, AgentSettings>,
    /// By the name that the person has given each. Only their own file can set it.
    pub acp: BTreeMap<String, AcpSettings>,
    pub route: RoutingMethod,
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

/// What an automatic claim covers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ClaimUnit {
    Lines,
    Files,
}

/// The history that a landing leaves.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum LandStyle {
    Merge,
    Squash,
    Rebase,
}

/// Whose a settings file is. A clone or an agent can write a repository's.
#[derive(Clone, Copy)]
enum FileOwner {
    Person,
    Repository,
}

#[derive(Deserialize)]
struct SettingsFile {
    claims: Option<AnyCase<ClaimUnit>>,
    on_conflict: Option<AnyCase<OnConflict>>,
    wake: Option<bool>,
    notify: Option<String>,
    shared: Option<SharedGlobs>,
    borrow: Option<bool>,
    link: Option<Vec<LinkedFolder>>,
    setup: Option<String>,
    verify: Option<String>,
    land: Option<AnyCase<LandStyle>>,
    agents_may_skip_tests: Option<bool>,
    relay: Option<Relay>,
    relay_certificate: Option<PathBuf>,
    #[serde(default)]
    budget: Budget,
    #[serde(default)]
    prices: BTreeMap<String, Price>,
    #[serde(default)]
    strengths: BTreeMap<String, Vec<AnyCase<LaunchKind>>>,
    #[serde(default)]
    agents: BTreeMap<String, AgentSettings>,
    acp: Option<BTreeMap<String, AcpSettings>>,
    route: Option<AnyCase<RoutingMethod>>,
    #[serde(flatten)]
    unknown: BTreeMap<String, serde_json::Value>,
}

impl Settings {
    /// The person's own alone, for outside a repository.
    pub fn load_own(environment: &Environment) -> Self {
        let mut settings = Self::default();
        settings.limits = Limits::from_environment(environment, &mut settings.problems);
        settings.radar_period = environment.radar_period().unwrap_or_else(|problem| {
            settings.problems.push(problem);
            Some(RADAR_PERIOD)
        });
        let own = user_file(environment).map(|path| settings.overlay(&path, FileOwner::Person));
        settings.problems.extend(own.and_then(Result::err));
        settings
    }

    pub fn load(repo: &Repo, environment: &Environment) -> Self {
        let mut settings = Self::load_own(environment);
        let in_project = std::iter::once(repo.here().clone())
            .chain(repo.main_checkout())
            .map(|checkout| checkout.root.join(PROJECT_FILE))
            .find(|path| path.exists());
        for path in [connect_file(repo), attach_file(repo)].into_iter().chain(in_project) {
            if let Err(problem) = settings.overlay(&path, FileOwner::Repository) {
                settings.problems.push(problem);
            }
        }
        settings
    }

    pub fn of_agent(&self, id: &str) -> AgentSettings {
        self.agents.get(id).cloned().unwrap_or_default()
    }

    /// Whether the file is everybody's, and so is never claimed automatically.
    pub fn is_shared(&self, path: &RepoPath) -> bool {
        match &self.shared {
            Some(SharedGlobs(globs)) => globs.is_match(path.as_str()),
            None => LOCK_FILES.contains(&path.file_name()),
        }
    }

    fn overlay(&mut self, path: &Path, owner: FileOwner) -> Result<()> {
        let Some(bytes) = files::if_present(fs_err::read(path))? else { return Ok(()) };
        let mut file = SettingsFile::parse(&text::decode(&bytes), &format!("`{}`", path.display()))
            .map_err(|error| {
                error.hint("fix that line; until then the file's settings are ignored")
            })?;
        match owner {
            FileOwner::Person => {
                self.notify = file.notify.filter(|it| is_command(it));
                self.agents_may_skip_tests = file.agents_may_skip_tests.unwrap_or_default();
                let certificate = file.relay_certificate.map(|it| path.with_file_name("").join(it));
                self.relay = RelaySettings { relay: file.relay, certificate };
                let acp = file.acp.into_iter().flatten();
                self.acp = acp.map(|(name, agent)| (name.to_lowercase(), agent)).collect();
            }
            FileOwner::Repository => {
                let persons_own = [
                    file.notify.map(|_| "notify"),
                    file.agents_may_skip_tests.map(|_| "agents_may_skip_tests"),
                    file.relay.map(|_| "relay"),
                    file.relay_certificate.map(|_| "relay_certificate"),
                    file.acp.map(|_| "acp"),
                ];
                let of_agents = file.agents.values_mut().flat_map(AgentSettings::take_persons_own);
                self.problems.extend(persons_own.into_iter().chain(of_agents).flatten().map(
                    |key| {
                        Error::new(format!("`{key}` in `{}` is ignored", path.display()))
                            .detail("a repository cannot choose that for you")
                            .hint("move it to `config.toml` in your own config folder")
                    },
                ));
            }
        }
        self.land = file.land.map(|it| it.0).or(self.land);
        if let Some(folders) = file.link {
            self.link = Some(folders.into_iter().map(|folder| folder.0).collect());
        }
        self.borrow = file.borrow.or(self.borrow);
        self.setup = file.setup.or(self.setup.take()).filter(|command| is_command(command));
        self.verify = file.verify.or(self.verify.take());
        self.on_conflict = file.on_conflict.map_or(self.on_conflict, |it| it.0);
        self.claims = file.claims.map(|it| it.0).or(self.claims);
        self.wake = file.wake.unwrap_or(self.wake);
        self.shared = file.shared.or(self.shared.take());
        self.budget = self.budget.within(file.budget);
        // The person's own come first, and stay: budgets go by them.
        self.prices = file.prices.into_iter().chain(std::mem::take(&mut self.prices)).collect();
        self.route = file.route.map_or(self.route, |it| it.0);
        for (agent, settings) in file.agents {
            self.agents.entry(agent.to_lowercase()).or_default().overlay(settings);
        }
        for (agent, kinds) in file.strengths {
            self.strengths.insert(agent.to_lowercase(), kinds.iter().map(|it| it.0).collect());
        }
        if !self.strengths.values().flatten().all(|kind| kind.is_of_the_board()) {
            self.strengths.clear();
            return Err(Error::new(format!(
                "`strengths` in `{}` names no kind of task",
                path.display()
            ))
            .hint("choose from `code`, `frontend`, `tests`, `docs` and `research`"));
        }
        match file.unknown.keys().next() {
            Some(key) => {
                let known = text::list(KEYS.iter().map(|[key, ..]| format!("`{key}`")), usize::MAX);
                Err(Error::new(format!("unknown setting `{key}` in `{}`", path.display()))
                    .hint(format!("remove it or fix its spelling; the settings are {known}")))
            }
            None => Ok(()),
        }
    }
}

impl SettingsFile {
    fn parse(source: &str, name: &str) -> Result<Self> {
        toml_edit::de::from_str(source).map_err(|error| {
            let line = text::line_at(source, error.span().map_or(0, |span| span.start));
            Error::new(format!("cannot read {name}: {} on line {line}", error.message()))
        })
    }
}

/// The `verify` setting of a `huddle.toml` that was `committed`, or else the person's own.
pub fn verify_command(
    committed: Option<&str>,
    environment: &Environment,
) -> Result<Option<String>> {
    let name = format!("the target branch's {PROJECT_FILE}");
    let project = SettingsFile::parse(committed.unwrap_or_default(), &name)
        .map_err(|error| error.hint("commit a fix there, or give `--verify CMD`"))?;
    let mut own = Settings::default();
    // What is wrong with it has been reported with the other settings.
    drop(user_file(environment).map(|path| own.overlay(&path, FileOwner::Person)));
    Ok(project.verify.or(own.verify).filter(|command| is_command(command)))
}

fn is_command(setting: &str) -> bool {
    !setting.trim().is_empty()
}

/// The person's variables that the Plug reads, for agents that pass on only those that are named.
pub fn variables() -> impl Iterator<Item = &'static str> {
    environment::PLUG_VARIABLES.into_iter().chain(Limits::variables())
}

/// What the person chose at `huddle connect`. It goes with the rest at `disconnect`.
pub fn connect_file(repo: &Repo) -> PathBuf {
    repo.room_dir().join("connect/settings.toml")
}

/// What the person answered at their first `huddle attach`.
pub fn attach_file(repo: &Repo) -> PathBuf {
    repo.room_dir().join("attach.toml")
}

/// Is there for as long as `huddle sync` is on.
pub fn sync_file(repo: &Repo) -> PathBuf {
    repo.room_dir().join("sync")
}

pub fn user_file(environment: &Environment) -> Option<PathBuf> {
    Some(environment.config_folder().ok()?.join("config.toml"))
}

/// A folder inside the checkout. A cloned repository can set these, so none may lead out of it.
#[derive(Deserialize)]
#[serde(try_from = "String")]
struct LinkedFolder(RepoPath);

impl TryFrom<String> for LinkedFolder {
    type Error = String;

    fn try_from(word: String) -> Result<Self, String> {
        let names: Vec<&str> =
            word.split(['/', '\\']).filter(|name| !matches!(*name, "" | ".")).collect();
        let leaves = |name: &&str| *name == ".." || name.eq_ignore_ascii_case(".git");
        if names.is_empty() || Path::new(&word).has_root() || names.iter().any(leaves) {
            return Err(format!("`{word}` is not a folder inside the checkout"));
        }
        Ok(Self(RepoPath::from_git(names.join("/"))))
    }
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
