//! Checks one agent, in the order in which its problems should be fixed.

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::failed;
use super::self_test::SelfTest;
use crate::agents::{Agent, Check, Hooks, Inspection, Profile, WiringScope};
use crate::connect::installed::Installed;
use crate::connect::{self, FileSkipReason};
use crate::error::Result;
use crate::git::Repo;
use crate::sys::job::Job;
use crate::text;

const TIMEOUT: Duration = Duration::from_secs(20);
const REWIRE: &str = "run `huddle doctor --fix`";

pub(super) fn examine(
    agent: &'static dyn Agent,
    repo: Option<&Repo>,
    is_connected: bool,
) -> Vec<Check> {
    let profile @ Profile { id, programs, sign_in, .. } = agent.profile();
    let mut checks = Vec::new();
    if let Some(path) = profile.find() {
        checks.push(Check::ok("installed", path.to_string_lossy()));
        checks.push(match (signed_in(agent), sign_in) {
            (Some(true), _) => Check::ok("signed in", "yes"),
            (Some(false), Some(command)) => {
                Check::fail("signed in", "no", format!("run `{command}`"))
            }
            _ => Check::unknown("signed in", "its program does not say"),
        });
    } else {
        let fix = format!("run `{}`", profile.install_command());
        checks.push(Check::fail("installed", format!("`{}` is not on PATH", programs[0]), fix));
    }
    match repo.filter(|_| agent.obstacle().is_none()) {
        Some(repo) if is_connected => {
            let wired = check_wiring(agent, repo, &mut checks);
            checks.extend(wired.err().map(|error| failed("connected", &error)));
        }
        Some(_) => {
            let fix = format!("run `huddle connect {id}`, or `huddle agents skip {id}`");
            checks.push(Check::fail("connected", "no", fix));
        }
        None => {}
    }
    checks
}

/// Asks the agent's program whether it is signed in. `None` if that cannot be found out.
pub fn signed_in(agent: &dyn Agent) -> Option<bool> {
    let program = agent.profile().find_cli()?;
    agent.is_signed_in(&|arguments| {
        let words = [program.to_str()?].into_iter().chain(arguments.iter().copied());
        let job = Job {
            command: &crate::sys::job::join(words),
            // Outside the project, so that the agent loads none of the project's config.
            folder: &std::env::temp_dir(),
            variables: &[],
            time_limit: TIMEOUT,
            lock: None,
        };
        job.run(None, &|_| ()).ok().filter(|finished| finished.status.is_some())
    })
}

fn check_wiring(agent: &'static dyn Agent, repo: &Repo, checks: &mut Vec<Check>) -> Result<()> {
    let (id, here) = (agent.id(), &repo.here().root);
    let fresh = connect::connect(repo, &[agent], WiringScope::Local)?;
    let installed = Installed::read(repo, agent)?;
    let outdated = names(fresh.plan.changes.iter().map(|change| &change.path), here);
    let damaged = names(&installed.damaged, here);
    let rewire = rewiring_advice(agent, &installed, !outdated.is_empty());
    checks.push(if !damaged.is_empty() {
        Check::fail("connected", format!("the wiring is missing from {damaged}"), &rewire)
    } else if let Some(misses) = installed.misses {
        let detail = format!("yes, but a new `huddle connect` would guard more: {misses}");
        Check::warn("connected", detail, &rewire)
    } else if !outdated.is_empty() {
        Check::warn("connected", format!("not up to date in {outdated}"), &rewire)
    } else {
        Check::ok("connected", if fresh.skipped.is_empty() { "yes" } else { "in part" })
    });
    for skipped in &fresh.skipped {
        let (reason, fix) = match skipped.reason {
            FileSkipReason::Tracked => {
                ("git tracks", format!("run `huddle connect {id} --shared`"))
            }
            FileSkipReason::LinksOutside(_) => (
                "a link leads out of the repository from",
                format!("replace it with a copy, and {REWIRE}"),
            ),
        };
        let detail = format!(
            "{reason} `{}`; without it, {}",
            relative_to(&skipped.path, here),
            skipped.without
        );
        checks.push(Check::fail("config", detail, fix));
    }
    if !installed.exposed.is_empty() {
        let detail = format!("git can see {}", names(&installed.exposed, here));
        let fix =
            format!("{REWIRE}; if it stays, unstage it and take its `!` line out of .gitignore");
        checks.push(Check::warn("out of git", detail, fix));
    }
    checks.extend(agent.inspect(&Inspection { main: &repo.leading_checkout().root, here }));

    let self_test = SelfTest::new(&installed)?;
    let fix = match installed.misses {
        Some(_) if installed.is_intact() => &rewire,
        _ if installed.program == "huddle" => "put `huddle` on PATH",
        _ => REWIRE,
    };
    let outcomes = [
        ("hook", agent.hooks().and_then(|hooks| self_test.hook(agent, hooks))),
        ("Plug", installed.has_plug().then(|| self_test.plug())),
    ];
    checks.extend(outcomes.into_iter().filter_map(|(name, outcome)| {
        Some(
            outcome?.map_or_else(
                |error| Check::fail(name, error.message, fix),
                |it| Check::ok(name, it),
            ),
        )
    }));
    Ok(())
}

/// `can_fix` if `doctor --fix`, which leaves tracked files alone, has anything to write.
fn rewiring_advice(agent: &dyn Agent, installed: &Installed, can_fix: bool) -> String {
    let is_committed = installed.scope == WiringScope::Shared && installed.misses.is_some();
    let step = if can_fix && !is_committed {
        REWIRE.to_owned()
    } else {
        format!("run `huddle connect {} --shared`, and commit that", agent.id())
    };
    match agent.hooks().and_then(Hooks::caveat_on_rewiring) {
        Some(caveat) => format!("{step}; {caveat}"),
        None => step,
    }
}

fn names<'a>(paths: impl IntoIterator<Item = &'a PathBuf>, here: &Path) -> String {
    text::list(paths.into_iter().map(|path| format!("`{}`", relative_to(path, here))), 4)
}

fn relative_to(path: &Path, here: &Path) -> String {
    path.strip_prefix(here).unwrap_or(path).to_string_lossy().into_owned()
}
