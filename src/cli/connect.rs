//! `huddle connect`: shows the changes to the agents' config, asks, and makes them.

use serde::Serialize;

use super::agents::{caveats, named_agents};
use super::json::ConfigChangeJson;
use super::terminal::{self, CAUTION, GOOD, STRONG, Terminal, paint, short_path};
use crate::agents::roster::Roster;
use crate::agents::{self, Agent, WiringScope};
use crate::connect::{self, FileSkipReason, PlannedChange, Rescue, Skipped};
use crate::error::{Error, ErrorKind, Result};
use crate::git::{Git, Repo};
use crate::room::{self, Room};
use crate::settings::{Environment, Settings};
use crate::{repositories, text};

/// Wire Huddle into your agents' config for this project
#[derive(Default, clap::Args)]
#[expect(clippy::struct_excessive_bools, reason = "they are the command's flags")]
pub struct ConnectArgs {
    /// The agents to connect [default: those on PATH, or as `huddle agents` says]
    #[arg(value_name = "AGENT")]
    agents: Vec<String>,
    /// Apply the changes without asking
    #[arg(short, long)]
    yes: bool,
    /// Show the changes and stop
    #[arg(long)]
    dry_run: bool,
    /// Write config that is meant to be committed, so that the whole team is connected
    #[arg(long)]
    shared: bool,
    /// Let a direct note wake an idle session, which spends tokens
    #[arg(long)]
    wake: bool,
    /// Only print the entry to paste into any other MCP client
    #[arg(long, conflicts_with_all = ["agents", "wake"])]
    print: bool,
}

impl ConnectArgs {
    pub fn of(agents: &[&dyn Agent], yes: bool) -> Self {
        Self {
            agents: agents.iter().map(|it| it.id().to_owned()).collect(),
            yes,
            ..Self::default()
        }
    }

    pub fn run(self, terminal: &Terminal) -> Result<()> {
        let scope = if self.shared { WiringScope::Shared } else { WiringScope::Local };
        if self.print {
            let huddle = ServerJson { command: connect::program(scope)?, args: ["mcp"] };
            let config = McpConfigJson { mcp_servers: ServersJson { huddle } };
            terminal.report(&config, [serde_json::to_string_pretty(&config)?]);
            terminal.hint(
                "if the client starts servers outside the project, add \"--project\" and its path \
                 to `args`. It has no hooks, so tell it to call huddle_claim before it edits",
            );
            return Ok(());
        }
        self.connect(scope, terminal)
    }

    fn connect(self, scope: WiringScope, terminal: &Terminal) -> Result<()> {
        let named = named_agents(&self.agents)?;
        named.iter().try_for_each(|agent| require_connectable(*agent))?;
        let repo = self.find_or_make_repo(terminal)?;
        let agents = if named.is_empty() { wanted_agents()? } else { named };
        let mut outcome = connect::connect(&repo, &agents, scope)?;
        let is_waking = Settings::load(&repo, &Environment::read()).wake;
        let is_offered =
            !is_waking && !self.yes && !self.dry_run && !outcome.plan.changes.is_empty();
        if self.wake
            || is_offered
                && terminal.ask("Should a direct note wake an idle session? That spends tokens.")?
        {
            outcome.plan.enable_waking()?;
        } else if !is_waking {
            outcome.next_steps.push(
                "If a direct note should wake an idle session, which spends \
                tokens, run `huddle connect --wake`"
                    .to_owned(),
            );
        }
        let changes = &outcome.plan.changes;

        terminal.show(changes.iter().flat_map(preview));
        let warnings: Vec<Error> = outcome.skipped.iter().map(skip_warning).collect();
        terminal.warn(&warnings);
        if outcome.connected.is_empty() {
            return Err(Error::new("no agent could be connected").detail("no files were changed"));
        }
        if !self.dry_run {
            terminal.confirm("Make these changes?", self.yes || changes.is_empty())?;
            outcome.plan.apply()?;
            if let Err(error) = repositories::list::add(&repo, &Environment::read()) {
                terminal
                    .warn(&[error.detail("`huddle status --all` will not show this repository")]);
            }
            if Room::exists(&repo) {
                // A room that cannot be opened is for `doctor`, and must not fail the wiring.
                drop(
                    Room::open(repo.clone(), Environment::read(), room::BUSY_TIMEOUT)
                        .and_then(|room| room.reconnect()),
                );
            }
        }
        if self.shared {
            let commit = "Commit these files. Other worktrees and clones get them that way, and \
                need `huddle` on PATH";
            outcome.next_steps.insert(0, commit.to_owned());
        }

        let titles = text::list(outcome.connected.iter().map(|agent| agent.title()), usize::MAX);
        let files = text::count(changes.len(), "file");
        let mut lines = vec![match (changes.is_empty(), self.dry_run) {
            (true, _) => format!("Already connected: {titles}"),
            (false, true) => {
                format!("Would connect {titles} by changing {files}; nothing was changed")
            }
            (false, false) => format!(
                "{} {titles} ({files} changed; `huddle disconnect` undoes it)",
                paint(GOOD, "Connected")
            ),
        }];
        if !warnings.is_empty() {
            lines.push(paint(
                CAUTION,
                format!("Only in part: see the {} above", text::count(warnings.len(), "warning")),
            ));
        }
        for agent in outcome.connected.iter().filter(|agent| !caveats(**agent).is_empty()) {
            lines.push(format!("{}: {}", agent.title(), caveats(*agent).join(", ")));
        }
        if !self.dry_run {
            lines.extend(outcome.plan.rescues.iter().map(describe_rescue));
            lines.push(paint(STRONG, "\nStill to do:"));
            let steps = outcome.next_steps.iter().map(String::as_str).chain([
                "Check it all with `huddle doctor`, and see who is here with `huddle peers`",
            ]);
            lines.extend(steps.zip(1..).map(|(step, number)| format!("  {number}. {step}")));
        }
        let json = ConnectJson {
            agents: outcome.connected.iter().map(|agent| agent.id()).collect(),
            applied: !self.dry_run,
            changes: changes.iter().map(Into::into).collect(),
            skipped: warnings.iter().map(ToString::to_string).collect(),
            next_steps: &outcome.next_steps,
        };
        terminal.report(&json, lines);
        Ok(())
    }

    /// Making a repository is the person's own decision, so `--yes` does not answer that.
    fn find_or_make_repo(&self, terminal: &Terminal) -> Result<Repo> {
        let cwd = super::cwd()?;
        let question =
            format!("Huddle needs a git repository. Run `git init` in {}?", cwd.display());
        match Repo::discover(&cwd) {
            Err(error)
                if error.kind == ErrorKind::NoRepository
                    && !self.yes
                    && !self.dry_run
                    && terminal.ask(&question)? =>
            {
                Git::new(&cwd, "init").run()?;
                Repo::discover(&cwd)
            }
            found => found,
        }
    }
}

fn wanted_agents() -> Result<Vec<&'static dyn Agent>> {
    let wanted = Roster::load()?.wanted();
    let connectable: Vec<_> = wanted.iter().copied().filter(|it| it.obstacle().is_none()).collect();
    if connectable.is_empty() {
        wanted.iter().try_for_each(|agent| require_connectable(*agent))?;
        return Err(Error::new("found no agent on PATH to connect")
            .detail(format!("Huddle knows {}", agents::ids(agents::ALL)))
            .hint(format!(
                "run `huddle setup` to install one, or name it, as in `huddle connect {}`",
                agents::ALL[0].id()
            )));
    }
    Ok(connectable)
}

fn require_connectable(agent: &dyn Agent) -> Result<()> {
    agent.obstacle().map_or(Ok(()), |obstacle| {
        Err(Error::new(format!("{} cannot share a checkout: {obstacle}", agent.title()))
            .detail("no files were changed")
            .hint(format!("give it a worktree of its own with `huddle attach {}`", agent.id())))
    })
}

fn skip_warning(Skipped { agent, path, reason, without }: &Skipped) -> Error {
    let (reason, hint) = match reason {
        FileSkipReason::Tracked => (
            "git tracks it".to_owned(),
            format!("to change it, run `huddle connect {agent} --shared`"),
        ),
        FileSkipReason::LinksOutside(target) => (
            format!("it links outside the repository, to `{}`", target.display()),
            format!("replace the link with a copy, and run `huddle connect {agent}` again"),
        ),
    };
    Error::new(format!("skipped `{}`: {reason}", short_path(path)))
        .detail(format!("without it, {without}"))
        .hint(hint)
}

pub(super) fn describe_rescue(Rescue { of, kept_at, .. }: &Rescue) -> String {
    format!(
        "`{}` has been deleted or replaced since `huddle connect`; what it held before is in `{}`",
        short_path(of),
        short_path(kept_at)
    )
}

pub(super) fn preview(change: &PlannedChange) -> Vec<String> {
    let side = |text: &Option<String>| {
        if text.is_some() { short_path(&change.path) } else { "/dev/null".to_owned() }
    };
    let header =
        paint(STRONG, format!("--- {}\n+++ {}", side(&change.before), side(&change.after)));
    [header]
        .into_iter()
        .chain(terminal::diff_lines(&change.diff()))
        .chain([String::new()])
        .collect()
}

#[derive(Serialize)]
struct ConnectJson<'a> {
    agents: Vec<&'static str>,
    applied: bool,
    changes: Vec<ConfigChangeJson<'a>>,
    skipped: Vec<String>,
    next_steps: &'a [String],
}

/// What `--print` gives, to paste into the config of any MCP client.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct McpConfigJson {
    mcp_servers: ServersJson,
}

#[derive(Serialize)]
struct ServersJson {
    huddle: ServerJson,
}

#[derive(Serialize)]
struct ServerJson {
    command: String,
    args: [&'static str; 1],
}
