//! Checks what has landed against the goal, item by item.

use std::collections::BTreeSet;
use std::time::Duration;

use regex::RegexBuilder;

use super::events::{Activity, RunEvent};
use super::launch::{LaunchRequest, LaunchResult, Launcher, Workplace};
use super::prompts::{self, Prompts};
use super::{Crew, Worker, goal, worktree_name};
use crate::board::SessionRef;
use crate::error::{Error, Result};
use crate::git::{Checkout, RepoPath};
use crate::room::Room;
use crate::settings::LaunchKind;
use crate::usage::{Launch, LaunchOutcome};
use crate::worktree::provision::dependencies;
use crate::{secrets, text};

/// A round that finds nothing in less time, or with no tool call, may not have looked.
const SUSPICIOUSLY_QUICK: Duration = Duration::from_secs(30);
/// A goal that quotes one of these is more likely to warn of it than to ask for it.
const NOT_FOR_QA: [&str; 8] = ["rm", "sudo", "dd", "git", "kill", "ssh", "publish", "deploy"];
/// `PASS 1: evidence` and `1. PASS: evidence`, in whatever Markdown a model wraps them.
const VERDICTS: [&str; 2] = [
    r"^[\W\d_]*(?<word>PASS|FAIL)[ *]+(?:item )?(?<item>\d+) ?[:.)*|–—-][\s:*_`|]*(?<why>.*?)[`|\s]*$",
    r"^\W*(?:item )?(?<item>\d+)\W+(?<word>PASS|FAIL)\b[\s:.*_`|–—-]*(?<why>.*?)[`|\s]*$",
];

/// A worker's judgement of one item of the goal.
pub struct QaVerdict {
    pub item: String,
    pub passed: bool,
    pub evidence: String,
    pub by: SessionRef,
}

/// One worker's verdicts on every item.
struct Opinion {
    verdicts: Vec<QaVerdict>,
    is_quick: bool,
}

struct Inspection {
    result: LaunchResult,
    /// How the tests failed on what has landed, if they did.
    red_tests: Option<Error>,
    /// By the agent, which has then judged something else than what has landed.
    edited: BTreeSet<RepoPath>,
}

/// One verdict for each item of the goal.
pub(super) fn run_qa(crew: &Crew<'_>, room: &Room) -> Result<Vec<QaVerdict>> {
    let mut passed = room.runs().launches_of(crew.run.id)?;
    passed.retain(|launch| launch.outcome == LaunchOutcome::Passed);
    let mut workers: Vec<&Worker> = crew.remaining_workers().collect();
    // Whoever has built the least is the least likely to be blind to it.
    workers.sort_by_key(|worker| {
        let is_its = |launch: &Launch| launch.is_by(&worker.session.name);
        (passed.iter().filter(|it| is_its(it)).count(), passed.iter().rposition(is_its))
    });
    // An agent that is alone gets a second go, in a new conversation.
    let turns = workers.iter().cycle().take(workers.len().max(2));
    let mut first_opinion = None;
    for worker in turns.filter(|worker| !crew.is_away(worker)) {
        let Some(Opinion { verdicts, is_quick }) = opinion_of(crew, worker, room)? else {
            continue;
        };
        if first_opinion.is_some() || !is_quick || verdicts.iter().any(|verdict| !verdict.passed) {
            return Ok(verdicts);
        }
        crew.notify(RunEvent::QaTooQuick { worker: &worker.session });
        first_opinion = Some(verdicts);
    }
    if first_opinion.is_some() {
        crew.notify(RunEvent::QaHasNoSecondOpinion);
    }
    first_opinion.ok_or_else(|| Error::new("no agent gave a verdict on every item of the goal"))
}

/// `None` if the worker leaves an item out, or passes work that it has changed.
fn opinion_of(crew: &Crew<'_>, worker: &Worker, room: &Room) -> Result<Option<Opinion>> {
    let name = worktree_name(&crew.run, "qa")?;
    let discard = || room.person()?.runs().discard_named(&name);
    // One from a run that was killed would be out of date.
    discard()?;
    let inspection = Launcher::visit(crew, worker, room, Workplace::Scratch(name.clone()), inspect);
    let Inspection { result, red_tests, edited } = discard().and(inspection)?;
    let (worker, items) = (&worker.session, goal::items(&crew.run.options.goal));
    let Some(verdicts) = read_verdicts(&result.words, &items, worker) else {
        if result.launch.outcome == LaunchOutcome::Finished {
            crew.notify(RunEvent::QaIncomplete { worker });
        }
        return Ok(None);
    };
    if verdicts.iter().all(|verdict| verdict.passed) {
        red_tests.map_or(Ok(()), Err)?;
        if !edited.is_empty() {
            crew.notify(RunEvent::QaEditedFiles { worker, files: &edited });
            return Ok(None);
        }
    }
    let is_quick = result.took < SUSPICIOUSLY_QUICK || result.tool_calls == 0;
    Ok(Some(Opinion { verdicts, is_quick }))
}

fn inspect(launcher: &Launcher<'_>) -> Result<Inspection> {
    launcher.set_up()?;
    let landed = launcher.room().runs().baseline(&launcher.checkout)?;
    let (test_result, red_tests) = run_landed_tests(launcher)?;
    let edited_by_tests = landed.edited()?;
    let commands =
        quoted_commands(&launcher.crew.run.options.goal, launcher.room(), &launcher.checkout);
    let prompt =
        Prompts::new(launcher)?.qa(&launcher.allowed_commands(&commands)?, test_result.as_deref());
    let request = LaunchRequest::new(Activity::CheckingGoal, prompt, LaunchKind::Qa);
    let result = launcher.launch_or_drop(&LaunchRequest { may_edit: true, commands, ..request })?;
    Ok(Inspection { result, red_tests, edited: &landed.edited()? - &edited_by_tests })
}

/// What the goal has in backticks and is a command, without which QA could not see it work.
pub(super) fn quoted_commands(goal: &str, room: &Room, checkout: &Checkout) -> Vec<String> {
    let is_program = |name: &str| {
        let venv = dependencies::python_environment(checkout);
        name.contains('/') && checkout.root.join(name).is_file()
            || venv.is_some_and(|folder| folder.join("bin").join(name).is_file())
            || room.environment.find_program(name).is_some()
    };
    let is_command = |quote: &&str| {
        goal.contains(&format!("`{quote}`"))
            && quote.split_whitespace().next().is_some_and(is_program)
            && !quote.split_whitespace().any(|word| NOT_FOR_QA.contains(&word))
    };
    goal::exact_strings(goal).into_iter().filter(is_command).map(str::to_owned).collect()
}

/// No landing has run them if no task changed anything, or if the person has committed since. Gives
/// their result for the agent, and any failure for the person.
fn run_landed_tests(launcher: &Launcher<'_>) -> Result<(Option<String>, Option<Error>)> {
    let (crew, room) = (launcher.crew, launcher.room());
    let Some(command) = crew.test_command(room)? else { return Ok((None, None)) };
    launcher.report_busy(Activity::RunningTests);
    let tests = room.runs().run_tests(&command, &launcher.checkout, &crew.cancel)?;
    let failure = (!tests.succeeded()).then(|| {
        let (ending, target) = (tests.ending(), &crew.run.target);
        let problem = format!("QA found nothing, but `{command}` {ending} on {target}");
        Error::new(secrets::scrub(&problem))
            .detail(text::quoted_end(&secrets::scrub(&tests.output)))
            .hint("fix the tests, or give another command with `--verify`")
    });
    Ok((Some(prompts::test_result(&command, &tests)), failure))
}

/// Where an item has several verdicts, a failure counts.
fn read_verdicts(answer: &str, items: &[&str], by: &SessionRef) -> Option<Vec<QaVerdict>> {
    let forms = VERDICTS.map(|form| RegexBuilder::new(form).case_insensitive(true).build());
    let read_line = |line| forms.iter().flatten().find_map(|form| form.captures(line));
    let lines: Vec<_> = answer.lines().filter_map(read_line).collect();
    let verdict = |(item, number): (&&str, usize)| {
        let given = lines.iter().filter(|line| line["item"].parse() == Ok(number));
        let (passed, evidence) =
            given.map(|line| (line["word"].eq_ignore_ascii_case("pass"), &line["why"])).min()?;
        let evidence = secrets::headline(evidence, 600).unwrap_or_default();
        Some(QaVerdict { item: (*item).to_owned(), passed, evidence, by: by.clone() })
    };
    items.iter().zip(1..).map(verdict).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn verdicts_are_read_through_markdown_and_none_may_be_missing() {
        let by = r#"{"id": 1, "name": "codex-1", "agent": "codex"}"#;
        let by = serde_json::from_str(by).expect("a session");
        let check = |answer| {
            let verdicts = read_verdicts(answer, &["a", "b"], &by)?;
            Some(verdicts.into_iter().map(|it| (it.passed, it.evidence)).collect::<Vec<_>>())
        };
        let expected = Some(vec![(true, "ran it".to_owned()), (false, "no b".to_owned())]);
        assert_eq!(check("So:\n- **PASS 1:** ran it\r\n2. `Fail 2: no b`"), expected);
        assert_eq!(check("PASS 1: ran it\nPASS 2: fine\nFAIL 2: no b"), expected);
        assert_eq!(check("Item 1: PASS - ran it\n# fail 1\n| 2 | FAIL | no b |"), expected);
        assert_eq!(check("1. PASS: 2 tests ran"), None);
        assert_eq!(check("PASS 1: ran it\nPASS 12: all the rest pass too"), None);
    }
}
