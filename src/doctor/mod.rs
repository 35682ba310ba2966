//! Checks all that Huddle depends on, and repairs what is Huddle's own.

mod agent;
mod self_test;

pub use self::agent::signed_in;
use crate::agents::roster::Roster;
use crate::agents::{self, Agent, Check, WiringScope};
use crate::error::{Error, ErrorKind, Result};
use crate::git::{Git, Repo};
use crate::notify::NotifyFailure;
use crate::room::{self, Room};
use crate::settings::{self, Environment, Settings};
use crate::{connect, hook_failures, store, text};

const OLDEST_GIT: [u32; 2] = [2, 38];

pub struct DoctorReport {
    pub project: Vec<Check>,
    pub agents: Vec<(&'static dyn Agent, Vec<Check>)>,
}

/// Examines the agents that are named, or else those that are connected or wanted.
pub fn examine(repo: Result<Repo>, named: &[&'static dyn Agent]) -> DoctorReport {
    let mut project = vec![git()];
    let repo = match repo {
        Ok(repo) => Some(repo),
        Err(error) => {
            project.push(failed("repository", &error));
            None
        }
    };
    project.extend(repo.iter().filter_map(refusal_by_git));
    project.extend(repo.iter().flat_map(room_and_settings));
    let mut or_report = |name, error: Error| project.push(failed(name, &error));
    let roster = Roster::load().map_err(|error| or_report("roster", error)).unwrap_or_default();
    let connected = repo.as_ref().map_or(Ok(Vec::new()), connect::connected);
    let connected = connected.map_err(|error| or_report("wiring", error)).unwrap_or_default();

    let is_in =
        |list: &[&dyn Agent], agent: &dyn Agent| list.iter().any(|it| it.id() == agent.id());
    let is_examined = |agent: &&dyn Agent| match named {
        [] => roster.wants(*agent) || is_in(&connected, *agent),
        named => is_in(named, *agent),
    };
    let agents: Vec<_> = std::thread::scope(|scope| {
        let examine = |agent: &'static dyn Agent| {
            let (repo, is_connected) = (repo.as_ref(), is_in(&connected, agent));
            (agent, scope.spawn(move || agent::examine(agent, repo, is_connected)))
        };
        let running: Vec<_> =
            agents::ALL.iter().copied().filter(is_examined).map(examine).collect();
        let crashed = || vec![Check::unknown("checks", "they crashed")];
        running
            .into_iter()
            .map(|(agent, it)| (agent, it.join().unwrap_or_else(|_| crashed())))
            .collect()
    });
    if agents.is_empty() {
        project.push(Check::fail("agents", "none is installed or connected", "run `huddle setup`"));
    }
    DoctorReport { project, agents }
}

/// Says what it repaired. It connects no agent that was not connected.
pub fn repair(repo: &Repo, named: &[&dyn Agent]) -> Result<Vec<String>> {
    let mut repairs = Vec::new();
    match open_and_check(repo) {
        Err(error) if error.kind == ErrorKind::RoomCorrupt => {
            let aside = store::set_aside(&repo.room_dir())?;
            repairs.push(format!("Set the corrupt database aside, in `{}`", aside.display()));
        }
        Ok(Some(room)) => {
            let given_up = room.board().give_up_unreadable_records()?;
            repairs.extend(
                given_up.iter().map(|it| format!("Gave up {}, which cannot be read", it.name)),
            );
        }
        // The report that follows says what is wrong.
        Ok(None) | Err(_) => {}
    }
    if hook_failures::clear(repo)? {
        repairs.push("Cleared the record of failed hooks".to_owned());
    }
    if NotifyFailure::clear(repo)? {
        repairs.push("Cleared the record of a failed `notify`".to_owned());
    }
    let is_meant =
        |agent: &&dyn Agent| named.is_empty() || named.iter().any(|it| it.id() == agent.id());
    for agent in connect::connected(repo)?.into_iter().filter(is_meant) {
        // A config that cannot be read is the person's to fix, and the report says so.
        let Ok(connect::ConnectPlan { plan, .. }) =
            connect::connect(repo, &[agent], WiringScope::Local)
        else {
            continue;
        };
        plan.apply()?;
        repairs.extend(plan.changes.iter().map(|it| format!("Rewired `{}`", it.path.display())));
    }
    Ok(repairs)
}

fn git() -> Check {
    let upgrade = "install git 2.38 or later, and put it on PATH";
    let Ok(said) = Git::new(".".as_ref(), "version").line() else {
        return Check::fail("git", "it cannot be run", upgrade);
    };
    let version = said.split_whitespace().nth(2).unwrap_or_default();
    let numbers: Vec<u32> = version.split('.').map_while(|part| part.parse().ok()).collect();
    if numbers[..] < OLDEST_GIT[..] {
        return Check::fail("git", format!("{version} is too old"), upgrade);
    }
    Check::ok("git", version)
}

/// Huddle finds a repository without git, and so finds one that git will not work in, such as
/// another user's.
fn refusal_by_git(repo: &Repo) -> Option<Check> {
    let said = Git::new(&repo.here().root, "rev-parse").args(["--git-dir"]).run().err()?.details;
    let said = said.iter().map(|line| line.trim()).collect::<Vec<_>>().join(" ");
    let fix = "do as git says, and run `huddle doctor` again";
    (!said.is_empty()).then(|| Check::fail("repository", format!("git refuses it: {said}"), fix))
}

fn room_and_settings(repo: &Repo) -> Vec<Check> {
    let room = open_and_check(repo);
    let mut checks = match &room {
        Ok(None) => vec![Check::ok("room", "none yet: the first session makes it")],
        Ok(Some(room)) => room_checks(room).unwrap_or_else(|error| vec![failed("room", &error)]),
        Err(error) => vec![failed("room", error)],
    };
    let live = room.ok().flatten().and_then(|room| room.sessions().refresh_live().ok());
    let now = settings::clock().now();
    for failures in hook_failures::recent(repo, now, &live.unwrap_or_default()) {
        let fix = "mend the cause, and clear this with `huddle doctor --fix`";
        checks.push(Check::warn("hooks", failures.describe(now), fix));
    }
    let Settings { notify, problems, .. } = Settings::load(repo, &Environment::read());
    if let Some(NotifyFailure { at, cause }) = notify.and_then(|_| NotifyFailure::latest(repo)) {
        let detail = format!("your command failed {} ago: {cause}", at.age_at(now));
        let fix =
            "mend `notify` in your own `config.toml`, and clear this with `huddle doctor --fix`";
        checks.push(Check::warn("notify", detail, fix));
    }
    checks.extend(problems.iter().map(|problem| failed("settings", problem)));
    checks
}

fn room_checks(room: &Room) -> Result<Vec<Check>> {
    let live = room.sessions().refresh_live()?;
    let mut checks =
        vec![Check::ok("room", format!("sound, {}", text::count(live.len(), "session")))];
    if let Some(overview) = room.team().overview()? {
        let down = text::list(overview.unreachable().iter().map(|it| &it.name), 8);
        let down = (!down.is_empty()).then(|| format!("the link to {down} is down"));
        checks.push(match overview.team.problem.as_deref().map(text::plain).or(down) {
            Some(problem) => {
                Check::warn("team", problem, "`huddle team` starts the link, and shows each")
            }
            None => Check::ok(
                "team",
                format!("linked to {}", text::count(overview.members.len(), "member")),
            ),
        });
    }
    for record in room.board().unreadable_records()? {
        let report = if record.has_ended { Check::warn } else { Check::fail };
        let Error { message, hint, .. } = record.into();
        checks.push(report("board", message, hint.unwrap_or_default()));
    }
    for session in live.iter().filter(|session| !session.guarded) {
        if let Some(hooks) = agents::find(session.agent.as_str()).and_then(Agent::hooks) {
            let detail = format!("{} is open, and its hooks have not run", session.name);
            checks.push(Check::warn("session", detail, hooks.how_to_guard()));
        }
    }
    Ok(checks)
}

fn open_and_check(repo: &Repo) -> Result<Option<Room>> {
    if !Room::exists(repo) {
        return Ok(None);
    }
    let room = Room::open(repo.clone(), Environment::read(), room::BUSY_TIMEOUT)?;
    room.check().map(|()| Some(room))
}

fn failed(name: &'static str, error: &Error) -> Check {
    let fix = error.hint.as_deref().unwrap_or("fix that, and run `huddle doctor` again");
    Check::fail(name, &error.message, fix)
}
