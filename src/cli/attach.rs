//! `huddle attach`: prepares a worktree, and starts an agent in it.

use std::borrow::Cow;
use std::ffi::OsString;

use serde::Serialize;

use super::open_agent::Opener;
use super::terminal::{GOOD, Terminal, paint, short_path};
use crate::agents::{self, Agent};
use crate::error::{Error, Result};
use crate::git::{Branch, Repo, RepoPath};
use crate::ids::WorktreeName;
use crate::room::Room;
use crate::room::worktrees::{
    AttachOptions, Attached, Borrowable, Provisioned, require_attachable,
};
use crate::worktree::{Worktree, ports};
use crate::{settings, text};

const MAX_LISTED: usize = 8;

/// Open an agent on a branch and in a worktree of its own
#[derive(clap::Args)]
pub struct AttachArgs {
    /// The agent to open
    agent: String,
    /// What to call the worktree; one that exists is reopened [default: from the branch, or AGENT-a, AGENT-b, ...]
    #[arg(long)]
    name: Option<String>,
    /// The branch to work on: a new one, or one that is here or on a remote [default: huddle/NAME]
    #[arg(long, value_name = "BRANCH")]
    branch: Option<String>,
    /// The branch to start from and land on, here or on a remote [default: the current one]
    #[arg(long, value_name = "BRANCH")]
    base: Option<String>,
    /// Only prepare the worktree
    #[arg(long)]
    no_launch: bool,
    /// Bring the main checkout's dependencies and run the setup command without asking
    #[arg(short, long)]
    yes: bool,
    /// Passed on to the agent
    #[arg(last = true, value_name = "ARGS")]
    arguments: Vec<OsString>,
}

impl AttachArgs {
    pub fn run(self, terminal: &Terminal) -> Result<()> {
        let agent = agents::require(&self.agent)?;
        let name = self.name.as_deref().map(str::parse).transpose()?;
        require_attachable(&Repo::discover(&super::cwd()?)?)?;
        let opener =
            (!self.no_launch).then(|| Opener::find(agent, "give `--no-launch`")).transpose()?;
        let mut room = super::open_room(terminal)?;
        let unasked = self.settle_offer(&mut room, terminal)?;
        let [branch, target] = [&self.branch, &self.base].map(|named| named.clone().map(Branch));
        let options = AttachOptions { name, branch, target, is_scratch: false };
        let attached = super::caller(&room)?.worktrees().attach(agent, &options)?;
        let Worktree { name, root, target, port, .. } = &attached.worktree;

        let lines = describe(&attached, agent);
        // Standard output is the agent's, if one is to follow.
        if self.no_launch {
            terminal.show(lines);
        } else {
            terminal.tell(lines);
        }
        terminal.warn(&attached.provisioned.warnings);
        if let Some(Borrowable { dependencies, env_files }) = unasked {
            let lacking = text::list(dependencies.iter().chain(&env_files), MAX_LISTED);
            let again = format!("huddle attach {} --name {name} --yes", self.agent);
            terminal
                .warn(&[Error::new(format!("the worktree lacks the main checkout's {lacking}"))
                    .hint(format!("to bring them, now and from here on, use `{again}`"))]);
        }
        let left_behind = room.repo.here().changes()?.len();
        if attached.is_new && left_behind > 0 {
            let files = text::count(left_behind, "uncommitted file");
            terminal
                .hint(&format!("it starts from the last commit, without this checkout's {files}"));
        }
        self.set_up(&room, &attached, terminal)?;

        let Some(opener) = opener else {
            let branch = attached.worktree.branch.clone();
            let path = root.to_string_lossy();
            terminal.report(&AttachJson { name, branch, path, target, port: *port }, []);
            terminal.hint(&format!("open it with `huddle attach {} --name {name}`", agent.id()));
            return Ok(());
        };
        terminal.hint(&format!("when its work is ready, run `huddle land {name}`"));
        opener.open(room, &attached.checkout, Some(&attached.worktree), &self.arguments)
    }

    /// Asks, once for a clone, whether worktrees get what the main checkout has. Gives the offer back
    /// if there is no terminal to ask on.
    fn settle_offer(&self, room: &mut Room, terminal: &Terminal) -> Result<Option<Borrowable>> {
        let Some(offer) = room.worktrees().offer()? else { return Ok(None) };
        if !self.yes && !terminal.can_ask() {
            room.settings.borrow = Some(false);
            return Ok(Some(offer));
        }
        let borrows = self.yes || {
            let mut lines = vec!["To run, a worktree needs what git does not bring:".to_owned()];
            lines.extend(listed([("link", &offer.dependencies), ("copy", &offer.env_files)]));
            terminal
                .ask_with_default_yes(&lines.join("\n"), "Give these to this clone's worktrees?")?
        };
        room.worktrees().remember_answer(borrows)?;
        room.settings.borrow = Some(borrows);
        let file = short_path(&settings::attach_file(&room.repo));
        terminal.hint(&format!("`borrow = {borrows}` is remembered in `{file}`"));
        Ok(None)
    }

    /// Runs the setup command, after showing it and asking: a cloned repository can set it to
    /// anything.
    fn set_up(&self, room: &Room, attached: &Attached, terminal: &Terminal) -> Result<()> {
        let Some(setup) = room.worktrees().pending_setup(&attached.worktree)? else {
            return Ok(());
        };
        let again = format!("huddle attach {} --name {}", self.agent, attached.worktree.name);
        terminal
            .tell(["The project's setup command is:".to_owned(), text::block_quote(setup.command)]);
        if !(setup.is_trusted || self.yes || terminal.ask("Run it in the worktree?")?) {
            if !terminal.can_ask() {
                let skipped = format!("the setup command `{}` was not run", setup.command);
                terminal
                    .warn(&[Error::new(skipped).hint(format!("to run it, use `{again} --yes`"))]);
            }
            return Ok(());
        }
        let output = terminal.live_output();
        let finished =
            room.worktrees().set_up(attached, setup.command, None, &|line| output.line(line))?;
        drop(output);
        if finished.succeeded() {
            return Ok(());
        }
        Err(Error::new(format!("the setup command {}", finished.ending()))
            .detail(text::quoted_end(&finished.output))
            .detail(format!("the worktree is at `{}`", attached.worktree.root.display()))
            .hint(format!("fix the cause, then run `{again}`")))
    }
}

fn describe(attached: &Attached, agent: &dyn Agent) -> Vec<String> {
    let Attached { worktree, provisioned, .. } = attached;
    let Worktree { name, target, port, .. } = worktree;
    let verb = paint(GOOD, if attached.is_new { "Attached" } else { "Reopened" });
    let mut lines = vec![
        format!("{verb} {name}, on branch {} from {target}", worktree.branch),
        format!("  path    {}", text::plain(&worktree.root.to_string_lossy())),
        format!("  port    {}={port}", ports::VARIABLE),
    ];
    let Provisioned { copied, linked, cloned, hooks, .. } = provisioned;
    let mut hooks: Vec<RepoPath> = hooks.iter().map(RepoPath::parent).collect();
    hooks.dedup();
    lines.extend(listed([
        ("copied", copied),
        ("cloned", cloned),
        ("linked", linked),
        ("hooks", &hooks),
    ]));
    lines.extend(attached.has_connected.then(|| {
        format!("Connected {} to this repository; `huddle disconnect` undoes that", agent.title())
    }));
    lines
}

/// A line for each label that has paths.
fn listed<const N: usize>(groups: [(&str, &Vec<RepoPath>); N]) -> impl Iterator<Item = String> {
    let filled = groups.into_iter().filter(|(_, paths)| !paths.is_empty());
    filled.map(|(label, paths)| format!("  {label:6}  {}", text::list(paths, MAX_LISTED)))
}

#[derive(Serialize)]
struct AttachJson<'a> {
    name: &'a WorktreeName,
    branch: Branch,
    path: Cow<'a, str>,
    target: &'a Branch,
    port: u16,
}
