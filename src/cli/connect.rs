//! `huddle connect`: shows the changes to the agents' config, asks, and makes them.

use serde::Serialize;

use super::agents::{caveats, named_agents};
use super::json::ConfigChangeJson;
use super::terminal::{self, BAD, CAUTION, GOOD, STRONG, Terminal, paint, short_path};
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
    #[arg(skip)]
    preview: Preview,
}

/// How the changes are shown before the question.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Preview {
    #[default]
    Diff,
    /// A line for each file, and the diff on request.
    Files,
}

impl ConnectArgs {
    pub fn of(agents: &[&dyn Agent], yes: bool, preview: Preview) -> Self {
        Self {
            agents: agents.iter().map(|it| it.id().to_owned()).collect(),
            yes,
            preview,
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
        let is_news = !is_waking && !outcome.plan.changes.is_empty();
        let is_offered = is_news && !self.yes && !self.dry_run && terminal.can_ask();
        if self.wake
            || is_offered
                && terminal.ask("Should a direct note wake an idle session? That spends tokens.")?
        {
            outcome.plan.enable_waking()?;
        } else if is_news && !is_offered {
            outcome.next_steps.push(
                "If a direct note should wake an idle session, which spends \
                tokens, run `huddle connect --wake`"
                    .to_owned(),
            );
        }
        let changes = &outcome.plan.changes;

        match self.preview {
            Preview::Diff => terminal.show(changes.iter().flat_map(preview)),
            Preview::Files => terminal.show(file_lines(changes)),
        }
        let warnings: Vec<Error> = outcome.skipped.iter().map(skip_warning).collect();
        terminal.warn(&warnings);
        if outcome.connected.is_empty() {
            return Err(Error::new("no agent could be connected").detail("no files were changed"));
        }
        if !self.dry_run {
            self.confirm(changes, terminal)?;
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

    fn confirm(&self, changes: &[PlannedChange], terminal: &Terminal) -> Result<()> {
        const QUESTION: &str = "Make these changes?";
        let already_yes = self.yes || changes.is_empty();
        if already_yes || self.preview == Preview::Diff || !terminal.can_ask() {
            return terminal.confirm(QUESTION, already_yes);
        }
        let question = format!("{} [y/N, or d for the diff]", paint(STRONG, QUESTION));
        match terminal.ask_for_text(&question)?.to_lowercase().as_str() {
            "y" | "yes" => Ok(()),
            "d" | "diff" => {
                terminal.show(changes.iter().flat_map(preview));
                terminal.confirm(QUESTION, false)
            }
            _ => Err(terminal::cancelled()),
        }
    }

    /// Making a repository is the person's own decision, so `--yes` does not answer that.
    fn find_or_make_repo(&self, terminal: &Terminal) -> Result<Repo> {
        let cwd = super::cwd()?;
        let may_ask = !self.yes && !self.dry_run && terminal.can_ask();
        match Repo::discover(&cwd) {
            Err(error) if error.kind == ErrorKind::NoRepository && may_ask => {
                if !offer_git_init(&cwd, terminal)? {
                    return Err(terminal::cancelled().hint("run this in your project's folder"));
                }
                Repo::discover(&cwd)
            }
            found => found,
        }
    }
}

/// Says whether it has been run.
pub(super) fn offer_git_init(folder: &std::path::Path, terminal: &Terminal) -> Result<bool> {
    let question =
        format!("Huddle needs a git repository. Run `git init` in {}?", folder.display());
    if !terminal.ask(&question)? {
        return Ok(false);
    }
    Git::new(folder, "init").run().map(|_| true)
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

/// `  create  .mcp.json  +9 lines`, for each file.
fn file_lines(changes: &[PlannedChange]) -> Vec<String> {
    let width = changes.iter().map(|it| short_path(&it.path).chars().count()).max().unwrap_or(0);
    let line = |change: &PlannedChange| {
        let verb = match (&change.before, &change.after) {
            (None, _) => "create",
            (_, None) => "delete",
            _ => "change",
        };
        let diff = change.diff();
        let counts = [('+', GOOD), ('-', BAD)].into_iter().filter_map(|(sign, style)| {
            let lines = diff.lines().filter(|line| line.starts_with(sign)).count();
            (lines > 0).then(|| paint(style, format!("{sign}{}", text::count(lines, "line"))))
        });
        format!("  {verb}  {:width$}  {}", short_path(&change.path), text::list(counts, 2))
    };
    changes.iter().map(line).collect()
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
