//! `huddle evolve`: rounds of the crew's work, each kept only if the score is no worse.

use super::events::{RunEvent, RunObserver};
use super::join::{Join, JoinGoal, JoinOutcome, JoinReport, JoinRequest};
use super::prompts;
use super::scorer::{JudgedRound, RoundVerdict, Score, Scorer, ScorerRequest};
use super::setup::{self, RunChoices, RunRequest};
use crate::agents::{self, Agent};
use crate::board::moves::Settlement;
use crate::board::run::{Run, RunKind, RunPhase};
use crate::error::{Error, Result};
use crate::git::{Branch, CommitId};
use crate::ids::WorktreeName;
use crate::room::Room;
use crate::room::worktrees::{AttachOptions, Attached, BranchState};
use crate::sys::cancel::CancelToken;
use crate::sys::job::FinishedJob;
use crate::usage::CostSummary;
use crate::worktree::Worktree;
use crate::{secrets, text};

const RESULT: &str = "evolve";

pub struct EvolveRequest {
    pub scorer: ScorerRequest,
    /// The person's own words on what to try.
    pub advice: Option<String>,
    pub rounds: u16,
    /// Its budget is for all rounds together.
    pub choices: RunChoices,
    pub assumes_yes: bool,
}

/// Rounds of a [`Join`] on a branch that is not the person's.
///
/// [`Evolve::prepare`] scores the starting commit, and spends nothing. In [`Evolve::run`], each round
/// lands on a branch of its own, which starts from the best commit so far. The result's branch moves
/// only to a round that is kept, so it is sound whenever Huddle is stopped.
pub struct Evolve<'a> {
    room: &'a Room,
    observer: &'a dyn RunObserver,
    cancel: CancelToken,
    scorer: Scorer,
    /// The starting commit's, like the scorer.
    test_command: String,
    advice: Option<String>,
    rounds: u16,
    choices: RunChoices,
    assumes_yes: bool,
    name: WorktreeName,
    target: Branch,
    best: (CommitId, Score),
    /// It is made for the first round that is kept.
    result: Option<Attached>,
    /// How the tests fail on the best commit, which they can only at the start.
    red_tests: Option<FinishedJob>,
}

pub struct EvolveReport {
    pub start: Score,
    pub best: Score,
    pub rounds: Vec<JudgedRound>,
    /// It has the rounds that were kept, if any was.
    pub result: Option<Worktree>,
    pub cost: CostSummary,
    /// What has ended it early.
    pub problem: Option<Error>,
}

impl<'a> Evolve<'a> {
    pub fn prepare(
        room: &'a Room,
        request: EvolveRequest,
        observer: &'a dyn RunObserver,
        cancel: CancelToken,
    ) -> Result<Self> {
        let EvolveRequest { scorer, advice, rounds, choices, assumes_yes } = request;
        let _lock = setup::lock_room(room)?;
        let left_by_a_kill = |run: &Run| !run.is_over() && run.options.kind.scorer().is_some();
        room.runs()
            .runs()?
            .into_iter()
            .filter(left_by_a_kill)
            .try_for_each(|run| close_round(room, run).map(drop))?;

        let target = room.worktrees().starting_branch()?;
        let start = room.require_tip(&target)?;
        let test_command =
            choices.verify.clone().or(room.runs().test_command_at(&start)?).ok_or_else(|| {
                Error::new("found no test command, so nothing could vouch for a round")
                    .hint("give `--verify CMD`")
            })?;
        let scorer = Scorer::new(room, scorer, &start)?;
        let score = scorer.score(room, &start, &cancel)?.map_err(|error| {
            error.hint(
                "it runs at the root of the last commit, so commit what it needs; it has to print a \
                 number on standard output, and exit with 0",
            )
        })?;
        let red_tests =
            Some(run_tests(room, &start, &test_command, &cancel)?).filter(|it| !it.succeeded());
        observer.notify(RunEvent::Scored {
            score,
            scorer_paths: &scorer.paths,
            tests_pass: red_tests.is_none(),
        });
        let (name, best) = (free_name(room, RESULT)?, (start, score));
        let is_earlier = |it: &BranchState| it.worktree.name.as_str() == RESULT && it.has_work();
        if room.worktrees().branches()?.iter().any(is_earlier) {
            let problem =
                Error::new(format!("there is an earlier result, so this one will be `{name}`"));
            let hint =
                format!("to build on that instead, stop and run `huddle land {RESULT}` first");
            observer.notify(RunEvent::Warning(&problem.hint(hint)));
        }
        Ok(Self {
            room,
            observer,
            cancel,
            scorer,
            test_command,
            advice,
            rounds,
            choices,
            assumes_yes,
            name,
            target,
            best,
            result: None,
            red_tests,
        })
    }

    /// One that is cut short is a report, not an error.
    pub fn run(mut self) -> Result<EvolveReport> {
        let (room, start, mut rounds) = (self.room, self.best.1, Vec::new());
        let ending = (1..=self.rounds).try_for_each(|number| self.play_round(number, &mut rounds));
        let problem = ending.err().map(|error| self.cancel.check().err().unwrap_or(error));

        let launches = rounds.iter().map(|it: &JudgedRound| room.runs().launches_of(it.run));
        let launches = launches.collect::<Result<Vec<_>>>()?.concat();
        let result = self.result.map(|attached| attached.worktree);
        Ok(EvolveReport {
            start,
            best: self.best.1,
            rounds,
            result,
            cost: CostSummary::of(&launches),
            problem,
        })
    }

    /// An error ends the rounds.
    fn play_round(&mut self, number: u16, rounds: &mut Vec<JudgedRound>) -> Result<()> {
        let (room, history) = (self.room, self.room.repo.here().history());
        self.cancel.check()?;
        room.runs()
            .balance(None, self.choices.budget)?
            .and_then(|it| it.refusal())
            .map_or(Ok(()), Err)?;
        self.observer.notify(RunEvent::RoundBegan { number, of: self.rounds });
        let branch = free_name(room, &format!("{}-round-{number}", self.name))?.branch();
        history.start_branch(&branch, &self.best.0)?;
        let built = self.build(&branch);
        let tip = room.require_tip(&branch)?;
        let JoinReport { run, outcome, .. } =
            built.inspect_err(|_| drop(history.delete(&branch, &tip)))?;
        let balance = room.runs().balance_of(&run)?;
        let run = close_round(room, run)?;

        let commit = (tip != self.best.0).then_some(tip);
        let verdict = match (&commit, outcome) {
            (Some(commit), _) => self.judge(commit).unwrap_or_else(RoundVerdict::Failed),
            (None, JoinOutcome::Unmet(cause)) => RoundVerdict::Failed(cause),
            (None, _) => RoundVerdict::Failed(Error::new("it changed nothing")),
        };
        let round = JudgedRound { number, run: run.id, commit, verdict };
        self.act_on_verdict(&round, run)?;
        self.observer.notify(RunEvent::RoundJudged(&round));
        rounds.push(round);
        self.cancel.check()?;

        // The settings' budget for a run is for each round, and only the person's own carries over.
        let Some(balance) = balance.filter(|_| self.choices.budget.is_some()) else {
            return Ok(());
        };
        self.choices.budget = Some(balance.left());
        if number < self.rounds && balance.refusal().is_some() {
            return Err(Error::new("the budget is used up").hint("give a larger `--budget`"));
        }
        Ok(())
    }

    /// Keeps a round or learns from it, and records which.
    fn act_on_verdict(&mut self, round: &JudgedRound, mut run: Run) -> Result<()> {
        let (room, JudgedRound { commit, verdict, .. }) = (self.room, round);
        let fate = match (verdict, commit, run.workers.first()) {
            (RoundVerdict::Kept(score), Some(commit), Some(worker)) => {
                self.keep(commit, agents::stored(worker.agent.as_str()))?;
                (self.best, self.red_tests) = ((commit.clone(), *score), None);
                // The failing tests' output is out of date, and may have been removed already.
                drop(room.person()?.sharing().remove_from_screen(Some(&run.options.items)));
                format!("is kept on {}: {verdict}", self.name.branch())
            }
            (_, Some(commit), Some(worker)) if !self.cancel.is_cancelled() => {
                let lesson = self.lesson(commit, verdict)?;
                room.act_as(worker.id)?.sharing().record_lesson(run.id, &lesson)?;
                format!("is dropped: {verdict}")
            }
            _ => format!("is dropped: {verdict}"),
        };
        run.options.kind = RunKind::Round { scorer: self.scorer.command.clone(), fate: Some(fate) };
        room.runs().save_run(&run)
    }

    /// At once in a worktree, so that it can be landed however Huddle ends.
    fn keep(&mut self, commit: &CommitId, agent: &'static dyn Agent) -> Result<()> {
        if let Some(result) = &self.result {
            return result.checkout.merge_in(commit);
        }
        self.room.repo.here().history().start_branch(&self.name.branch(), commit)?;
        let (name, target) = (Some(self.name.clone()), Some(self.target.clone()));
        let options = AttachOptions { name, target, ..AttachOptions::default() };
        self.result = Some(self.room.person()?.worktrees().attach(agent, &options)?);
        Ok(())
    }

    fn build(&self, branch: &Branch) -> Result<JoinReport> {
        let share_failure = || {
            let share = |tests: &FinishedJob| {
                self.room.person()?.sharing().share_output(
                    &format!("{}\n(it {})", tests.output, tests.ending()),
                    "The failing tests",
                )
            };
            self.red_tests.iter().map(share).collect()
        };
        let request = JoinRequest {
            goal: JoinGoal::Round {
                goal: self.goal()?,
                scorer: self.scorer.command.clone(),
                branch: branch.clone(),
            },
            asks_first: None,
            holds_council: false,
            only_plans: false,
            chat: None,
            run: RunRequest {
                choices: RunChoices {
                    verify: Some(self.test_command.clone()),
                    ..self.choices.clone()
                },
                assumes_yes: self.assumes_yes,
                share_items: &share_failure,
            },
        };
        Join::prepare(self.room, request, self.observer, self.cancel.clone())?.run()
    }

    fn goal(&self) -> Result<String> {
        let Scorer { command, paths, is_lower_better, .. } = &self.scorer;
        let (verb, score) = (if *is_lower_better { "Lower" } else { "Raise" }, self.best.1);
        let lessons = prompts::lessons(self.room)?;
        let parts = [
            Some(format!(
                "{verb} the score of {score} that `{command}` prints, by one real improvement of the \
                 project. Whoever builds may run that."
            )),
            self.advice.clone(),
            self.red_tests
                .as_ref()
                .map(|_| format!("`{}` fails now, and has to pass.", self.test_command)),
            (!paths.is_empty()).then(|| {
                format!(
                    "These paths belong to the scorer, and work that changes them is thrown away: {}",
                    text::list(paths, usize::MAX)
                )
            }),
            (!lessons.is_empty()).then(|| {
                let quoted = text::block_quote(&lessons.join("\n"));
                format!(
                    "This has gone wrong before. Remove its causes, and do not repeat it:\n{quoted}"
                )
            }),
        ];
        Ok(parts.into_iter().flatten().collect::<Vec<_>>().join("\n"))
    }

    fn judge(&self, commit: &CommitId) -> Result<RoundVerdict> {
        let (room, best) = (self.room, self.best.1);
        self.cancel.check()?;
        let tampered = self.scorer.changed_in(room, commit)?;
        if !tampered.is_empty() {
            return Ok(RoundVerdict::Tampered(tampered));
        }
        let tests = run_tests(room, commit, &self.test_command, &self.cancel)?;
        if !tests.succeeded() {
            return Err(Error::new(secrets::scrub(&format!(
                "`{}` {}",
                self.test_command,
                tests.ending()
            ))));
        }
        let score = self.scorer.score(room, commit, &self.cancel)??;
        Ok(if self.scorer.is_worse(score, best) {
            RoundVerdict::Worse { score, best }
        } else {
            RoundVerdict::Kept(score)
        })
    }

    /// So that the next round tries something else.
    fn lesson(&self, commit: &CommitId, verdict: &RoundVerdict) -> Result<String> {
        let changed = self.room.repo.here().history().differences(&self.best.0, commit)?;
        let files = text::list(changed.iter().map(|it| &it.path), 4);
        Ok(format!("A round's change of {files} was dropped: {verdict}"))
    }
}

/// Leaves nothing of a round but its commits. The work of tasks that did not land is saved, as by
/// `detach --force`.
fn close_round(room: &Room, run: Run) -> Result<Run> {
    let (person, history) = (room.person()?, room.repo.here().history());
    for task in room.board().tasks_of(run.id)?.iter().filter(|task| !task.is_over()) {
        person.board().settle_task(task.id, Settlement::Drop)?;
    }
    for state in room.worktrees().branches()?.iter().filter(|it| it.worktree.target == run.target) {
        if state.worktree.is_scratch {
            person.runs().discard(&state.worktree)?;
        } else {
            person.worktrees().detach_by_force(&state.worktree)?;
        }
    }
    history.tip(&run.target)?.map_or(Ok(()), |tip| history.delete(&run.target, &tip))?;
    let run = Run { phase: RunPhase::Over, ..run };
    room.runs().save_run(&run).map(|()| run)
}

fn run_tests(
    room: &Room,
    commit: &CommitId,
    command: &str,
    cancel: &CancelToken,
) -> Result<FinishedJob> {
    let tree = room.repo.here().history().tree_of(commit)?;
    room.person()?.session_views().test_tree(commit, tree, command, cancel)
}

/// `stem`, or else `stem-2` and so on.
fn free_name(room: &Room, stem: &str) -> Result<WorktreeName> {
    let history = room.repo.here().history();
    for name in WorktreeName::after(stem) {
        if history.tip(&name.branch())?.is_none()
            && room.worktrees().require_worktree(name.as_str()).is_err()
        {
            return Ok(name);
        }
    }
    Err(Error::new("every name for the result is taken").hint("land or detach the earlier results"))
}
