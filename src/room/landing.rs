//! Landing a branch: merge it, test the result, and only then move the real branch.

use std::collections::BTreeSet;
use std::time::Duration;

use super::branches::BranchState;
use super::queueing::Ticket;
use super::{Member, Room};
use crate::connect::attached::WiredFiles;
use crate::error::{Error, ErrorKind, Result};
use crate::findings::Finding;
use crate::git::{Branch, Change, CommitId, History, Merge, RepoPath, TreeId};
use crate::job::{Finished, Job};
use crate::landing::gate::{self, Gate, Source};
use crate::landing::scratch::Scratch;
use crate::landing::{self, Advance, Stage};
use crate::worktree::{self, Worktree, furnishing, ports};
use crate::{events, text};

/// How often a merge is tested again because its target has moved meanwhile.
const MOST_ATTEMPTS: usize = 5;
const MOST_NAMED: usize = 10;

pub struct LandRequest<'a> {
    pub worktree: &'a Worktree,
    pub verify: Verify<'a>,
    pub time_limit: Duration,
    /// Pushes the branch to this remote, and leaves the target where it is.
    pub push_to: Option<&'a str>,
    pub on_progress: &'a dyn Fn(Progress<'_>),
}

#[derive(Clone, Copy)]
pub enum Verify<'a> {
    AsTheTargetSays,
    With(&'a str),
    Skip,
}

pub enum Progress<'a> {
    Waiting { behind: &'a [String] },
    SettingUp { command: &'a str },
    Testing { gate: &'a Gate },
    Output(&'a str),
    TargetMoved,
    Warning(Error),
}

pub struct Landed {
    /// What the target moved to, or would have.
    pub commit: CommitId,
    /// The subjects of the branch's commits, newest first.
    pub commits: Vec<String>,
    pub files: Vec<RepoPath>,
    /// The gate that it passed, and how long that took.
    pub tested: Option<(Gate, Duration)>,
}

/// Something that the branch must fix.
pub(super) enum Fault {
    Conflict(BTreeSet<RepoPath>),
    Failed { command: String, finished: Finished },
}

/// A branch as merged with its target at one moment.
struct Candidate {
    base: CommitId,
    tip: CommitId,
    merge: Merge,
}

impl Member<'_> {
    /// Refuses now what would be refused later, before the person is asked anything.
    pub fn check_landable(&self, state: &BranchState, verify: Verify<'_>) -> Result<()> {
        let BranchState { worktree, checkout, dirty, .. } = state;
        let (repo, branch) = (&self.room.repo, worktree.branch());
        worktree.require_intact(repo)?;
        if worktree.is_trial {
            let (name, place) = (&worktree.name, worktree.root.display());
            return Err(Error::new(format!(
                "`{name}` is a run's throw-away worktree, and does not land"
            ))
            .detail("a race's begins with a copy of your uncommitted work")
            .hint(format!(
                "copy what you want from `{place}`; `git status` there lists the agent's edits"
            )));
        }
        if let Some(checkout) = checkout {
            let place = checkout.root.display();
            if let Some(operation) = repo.operation_in(checkout) {
                return Err(Error::new(format!("{operation} is unfinished in `{place}`"))
                    .hint("finish or abort it, and land again"));
            }
            if checkout.branch()?.as_ref() != Some(&branch) {
                return Err(Error::new(format!("`{place}` is no longer on {branch}"))
                    .hint(format!("bring its work onto that branch, and `git switch {branch}`")));
            }
        }
        if let Some(nested) =
            dirty.iter().find(|change| change.file.absolute().join(".git").exists())
        {
            let path = &nested.file.path;
            let own = Error::new(format!(
                "`{path}` is a git repository of its own, and cannot be committed"
            ));
            return Err(if nested.is_new {
                own.hint("delete its `.git`, or move it out, or ignore it")
            } else {
                moves_a_submodule(path)
            });
        }
        // A project's first tests may be among the uncommitted files.
        if dirty.iter().any(|change| change.is_new && gate::is_sign(&change.file.path)) {
            return Ok(());
        }
        if state.has_work() {
            self.room.gate(&self.room.candidate(worktree)?, verify, worktree)?;
        }
        Ok(())
    }

    /// The radar's open findings about a worktree. They are for the person to weigh: only tests
    /// decide a landing.
    pub fn findings_about(&self, state: &BranchState) -> Result<Vec<Finding>> {
        if self.room.settings.radar_period.is_some() {
            drop(self.room.sweep());
        }
        let sessions = state.sessions.iter().map(|session| session.name.as_str());
        let names: Vec<&str> = sessions.chain([state.worktree.name.as_str()]).collect();
        let mut open = self.room.findings()?;
        open.retain(|it| {
            it.answer.is_none() && it.sides.iter().any(|side| names.contains(&&**side))
        });
        Ok(open)
    }

    /// Commits what is uncommitted in a worktree, by default in its last session's words.
    pub fn commit_leftovers(&self, state: &BranchState, message: Option<&str>) -> Result<()> {
        let Some(checkout) = &state.checkout else { return Ok(()) };
        let last = landing::last_verdict(self.store(), &state.worktree.name)?;
        let since = last.map_or(state.worktree.made_at, |last| last.at);
        let said = events::last_words_in(self.store(), &checkout.id, since)?;
        let fallback = format!("Add the work of {}", state.worktree.name);
        let changes: Vec<&Change> = state.dirty.iter().collect();
        let message = message.or(said.as_deref()).unwrap_or(&fallback);
        checkout.commit(&changes, message).map_err(|error| {
            error.detail("nothing was committed").hint("fix what git reports and land again")
        })
    }

    /// `None` if the target has all of the branch already.
    pub fn land(&self, request: &LandRequest<'_>) -> Result<Option<Landed>> {
        let mut ticket = self.wait_for_turn(request.worktree, request.on_progress)?;
        let outcome = self.land_in_turn(request, &mut ticket);
        if !ticket.landing.stage.is_over() {
            let problem = outcome.as_ref().err().map(|error| error.message.clone());
            self.room.close(&mut ticket.landing, Stage::Abandoned, problem)?;
        }
        outcome
    }

    fn land_in_turn(
        &self,
        request: &LandRequest<'_>,
        ticket: &mut Ticket,
    ) -> Result<Option<Landed>> {
        let (room, worktree) = (self.room, request.worktree);
        let (history, target) = (room.repo.here().history(), &worktree.target);
        for _ in 0..MOST_ATTEMPTS {
            let candidate = room.candidate(worktree)?;
            let commits = history.ahead(&candidate.tip, &candidate.base)?;
            if commits.is_empty() {
                return Ok(None);
            }
            if !candidate.merge.conflicts.is_empty() {
                let fault = Fault::Conflict(candidate.merge.conflicts);
                return Err(self.reject(worktree, &mut ticket.landing, &fault)?);
            }
            let gate = room.gate(&candidate, request.verify, worktree)?;
            let advance = candidate.commit(&history, worktree)?;
            let files = room.check_content(&advance, &candidate.merge.tree, worktree)?;
            if request.push_to.is_none() {
                room.check_way_is_clear(target, &advance)?;
            }
            let tested = match gate.map(|gate| room.test(gate, &advance.to, request, ticket)) {
                Some(run) => match run? {
                    Ok(passed) => Some(passed),
                    Err(fault) => {
                        return Err(self.reject(worktree, &mut ticket.landing, &fault)?);
                    }
                },
                None => None,
            };
            let landed = Landed { commit: advance.to.clone(), commits, files, tested };
            if let Some(remote) = request.push_to {
                history.push(remote, &candidate.tip, &worktree.branch())?;
                room.close(&mut ticket.landing, Stage::Pushed, None)?;
                return Ok(Some(landed));
            }
            if room.move_target(ticket, &advance)? {
                return Ok(Some(landed));
            }
            (request.on_progress)(Progress::TargetMoved);
        }
        Err(Error::new(format!("{target} moved during each of {MOST_ATTEMPTS} test runs"))
            .detail("nothing was landed")
            .hint("land again when it is quieter"))
    }
}

impl Candidate {
    /// The branch itself where it is up to date, and otherwise a merge commit.
    fn commit(&self, history: &History, worktree: &Worktree) -> Result<Advance> {
        let to = if history.contains(&self.tip, &self.base)? {
            self.tip.clone()
        } else {
            let message =
                format!("Merge branch '{}' into {}\n", worktree.branch(), worktree.target);
            history.commit(&self.merge.tree, &[&self.base, &self.tip], &message)?
        };
        Ok(Advance { from: self.base.clone(), to })
    }
}

impl Room {
    pub fn remote_for(&self, target: &Branch) -> Result<String> {
        self.repo.here().history().remote_of(target)?.ok_or_else(|| {
            Error::new("there is no remote to push to")
                .hint("add one with `git remote add origin URL`, or land without `--pr`")
        })
    }

    fn candidate(&self, worktree: &Worktree) -> Result<Candidate> {
        let (base, tip) =
            (self.require_tip(&worktree.target)?, self.require_tip(&worktree.branch())?);
        Ok(Candidate { merge: self.repo.here().history().merge(&base, &tip)?, base, tip })
    }

    fn gate(
        &self,
        candidate: &Candidate,
        verify: Verify<'_>,
        Worktree { target, .. }: &Worktree,
    ) -> Result<Option<Gate>> {
        let history = self.repo.here().history();
        let found = match verify {
            Verify::Skip => return Ok(None),
            Verify::With(command) => Some(Gate { command: command.into(), source: Source::Flag }),
            Verify::AsTheTargetSays => {
                gate::find(&history, &history.tree_of(&candidate.base)?, &candidate.merge.tree)?
            }
        };
        found.map(Some).ok_or_else(|| {
            Error::new("found no test command, and untested work does not land")
                .kind(ErrorKind::Rejected)
                .detail("nothing was changed")
                .hint(format!(
                    "give `--verify CMD`, commit `verify = \"CMD\"` in huddle.toml on {target}, \
                     or give `--no-verify`"
                ))
        })
    }

    /// The files that a landing changes, if it brings nothing that must not land.
    fn check_content(
        &self,
        advance: &Advance,
        tree: &TreeId,
        worktree: &Worktree,
    ) -> Result<Vec<RepoPath>> {
        let (history, wired) = (self.repo.here().history(), WiredFiles::load(&self.repo)?);
        let differences = history.differences(&advance.from, &advance.to)?;
        let copies = furnishing::included(&self.repo.leading_checkout())?;
        for difference in &differences {
            let path = &difference.path;
            if difference.is_submodule {
                return Err(moves_a_submodule(path));
            }
            let is_huddles = difference.is_added
                && (copies.iter().any(|copy| copy.path == *path)
                    || wired
                        .is_huddles(path, || history.text_at(tree, path.as_str()).ok().flatten()));
            if is_huddles {
                let place = worktree.root.display();
                return Err(Error::new(format!(
                    "the branch commits `{path}`, which Huddle put there"
                ))
                .detail("it is for this machine alone; nothing was landed")
                .hint(format!("in `{place}`, run `git rm --cached {path}` and commit")));
            }
        }
        Ok(differences.into_iter().map(|difference| difference.path).collect())
    }

    fn test(
        &self,
        gate: Gate,
        commit: &CommitId,
        request: &LandRequest<'_>,
        ticket: &mut Ticket,
    ) -> Result<Result<(Gate, Duration), Fault>> {
        self.advance_to(&mut ticket.landing, Stage::Testing)?;
        let tell = request.on_progress;
        let scratch = Scratch::at(&self.repo, commit)?;
        // The copies are made afresh, since the originals may have changed.
        for file in furnishing::included(&self.repo.leading_checkout())? {
            scratch.forget(&file.path)?;
        }
        self.unlink(&scratch.checkout)?;
        self.furnish(&scratch.checkout)?;
        let port = ports::free(&self.store, &self.repo)?;
        let run = |command: &str| -> Result<Result<Duration, Fault>> {
            let job = Job {
                command,
                folder: &scratch.checkout.root,
                variables: &gate::variables(port),
                time_limit: request.time_limit,
                lock: Some(ticket.lock.share()?),
            };
            let finished = job.run(&|line| tell(Progress::Output(line)))?;
            let (took, command) = (finished.took, command.to_owned());
            Ok(if finished.succeeded() {
                Ok(took)
            } else {
                Err(Fault::Failed { command, finished })
            })
        };
        match self.settings.setup.as_deref() {
            Some(command) if worktree::is_trusted(&self.store, command)? => {
                let set_up = || {
                    tell(Progress::SettingUp { command });
                    Ok(self.without_links(&scratch.checkout, command, || run(command))?.err())
                };
                if let Some(fault) = scratch.set_up_once(command, commit, set_up)? {
                    return Ok(Err(fault));
                }
            }
            Some(command) => tell(Progress::Warning(
                Error::new(format!("skipped the setup command `{command}`: it has had no yes"))
                    .hint("`huddle attach` asks for one"),
            )),
            None => {}
        }
        tell(Progress::Testing { gate: &gate });
        let outcome = run(&gate.command)?;
        let mut rewritten = scratch.checkout.changes()?;
        rewritten.retain(|change| !change.is_new);
        if outcome.is_ok() && !rewritten.is_empty() {
            let files = some_of(rewritten.iter().map(|change| &change.file.path));
            tell(Progress::Warning(
                Error::new(format!("the tests changed {files}, and those changes do not land"))
                    .hint("have the test command check, and not fix"),
            ));
        }
        Ok(outcome.map(|took| (gate, took)))
    }
}

fn moves_a_submodule(path: &RepoPath) -> Error {
    Error::new(format!("the work changes the submodule `{path}`"))
        .detail("its commits may be only in this worktree; nothing was landed")
        .hint("push the submodule, and merge this branch with git")
}

pub(super) fn some_of<'p>(paths: impl IntoIterator<Item = &'p RepoPath>) -> String {
    text::list(paths, MOST_NAMED)
}
