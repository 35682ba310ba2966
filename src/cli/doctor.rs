//! `huddle doctor`: prints the result of each check, with the fix for each failure.

use serde::Serialize;

use super::agents::{caveats, named_agents};
use super::terminal::{ACCENT, BAD, CAUTION, FAINT, GOOD, STRONG, Terminal, paint};
use crate::agents::{Check, CheckStatus};
use crate::doctor::{self, DoctorReport};
use crate::error::{Error, ErrorKind, Result};
use crate::git::Repo;
use crate::text;

/// Check git, the room and each agent, by running its hook and the Plug for real
#[derive(clap::Args)]
pub struct DoctorArgs {
    /// The agents to check [default: those that are connected or installed]
    #[arg(value_name = "AGENT")]
    agents: Vec<String>,
    /// First repair Huddle's own wiring, and set a corrupt database aside
    #[arg(long)]
    fix: bool,
}

impl DoctorArgs {
    pub fn run(self, terminal: &Terminal) -> Result<()> {
        let (named, repo) = (named_agents(&self.agents)?, Repo::discover(&super::cwd()?));
        let repairs = match &repo {
            Ok(repo) if self.fix => doctor::repair(repo, &named)?,
            _ => Vec::new(),
        };
        let progress = terminal.live_output();
        let DoctorReport { project, agents } = doctor::examine(repo, &named);
        drop(progress);

        let mut lines: Vec<String> = repairs.iter().map(|repair| text::plain(repair)).collect();
        lines.push(paint(STRONG, "Project"));
        lines.extend(project.iter().flat_map(describe));
        for (agent, checks) in &agents {
            let caveats = Some(caveats(*agent).join(", ")).filter(|caveats| !caveats.is_empty());
            let caveats = caveats.map(|caveats| paint(FAINT, format!(" ({caveats})")));
            lines.push(format!(
                "\n{}{}",
                paint(STRONG, agent.title()),
                caveats.unwrap_or_default()
            ));
            lines.extend(checks.iter().flat_map(describe));
        }
        let all = project.iter().chain(agents.iter().flat_map(|(_, checks)| checks));
        let failures = all.filter(|check| check.status == CheckStatus::Fail).count();
        lines.extend((failures == 0).then(|| "\nNo problems found".to_owned()));
        let agents = agents.iter().map(|(agent, checks)| AgentJson {
            id: agent.id(),
            verified: agent.profile().is_verified,
            guarded: agent.hooks().is_some(),
            checks: checks.iter().map(Into::into).collect(),
        });
        let json = DoctorJson {
            ok: failures == 0,
            repairs,
            checks: project.iter().map(Into::into).collect(),
            agents: agents.collect(),
        };
        terminal.report(&json, lines);
        match failures {
            0 => Ok(()),
            _ => Err(Error::new(format!("{} failed", text::count(failures, "check")))
                .kind(ErrorKind::Reported)),
        }
    }
}

fn describe(Check { name, status, detail, fix }: &Check) -> Vec<String> {
    let label = match status {
        CheckStatus::Ok => paint(GOOD, "ok  "),
        CheckStatus::Unknown => paint(FAINT, "?   "),
        CheckStatus::Warn => paint(CAUTION, "warn"),
        CheckStatus::Fail => paint(BAD, "FAIL"),
    };
    let fix =
        fix.iter().map(|fix| format!("{:20}{} {}", "", paint(ACCENT, "fix:"), text::plain(fix)));
    [format!("  {label}  {name:10}  {}", text::plain(detail))].into_iter().chain(fix).collect()
}

#[derive(Serialize)]
struct DoctorJson<'a> {
    ok: bool,
    repairs: Vec<String>,
    checks: Vec<CheckJson<'a>>,
    agents: Vec<AgentJson<'a>>,
}

#[derive(Serialize)]
struct AgentJson<'a> {
    id: &'static str,
    verified: bool,
    guarded: bool,
    checks: Vec<CheckJson<'a>>,
}

#[derive(Serialize)]
struct CheckJson<'a> {
    name: &'static str,
    status: &'static str,
    detail: &'a str,
    fix: Option<&'a str>,
}

impl<'a> From<&'a Check> for CheckJson<'a> {
    fn from(Check { name, status, detail, fix }: &'a Check) -> Self {
        let status = match status {
            CheckStatus::Ok => "ok",
            CheckStatus::Unknown => "unknown",
            CheckStatus::Warn => "warn",
            CheckStatus::Fail => "fail",
        };
        Self { name, status, detail, fix: fix.as_deref() }
    }
}
