//! Checks what has landed against the goal, item by item.

use std::collections::BTreeSet;
use std::time::Duration;

use regex::RegexBuilder;
use serde::Serialize;

use super::hand::{Debrief, Errand, Hand};
use super::prompts::Prompts;
use super::{Crew, Seat, Update, goal, worktree_name};
use crate::error::{Error, Result};
use crate::git::RepoPath;
use crate::ids::SessionName;
use crate::room::Room;
use crate::settings::TaskKind;
use crate::usage::LaunchOutcome;
use crate::{secrets, text};

/// A round that finds nothing in less time, or with no tool call, may not have looked.
const SUSPICIOUSLY_QUICK: Duration = Duration::from_secs(30);
/// `PASS 1: evidence` and `1. PASS: evidence`, in whatever Markdown a model wraps them.
const VERDICTS: [&str; 2] = [
    r"^[\W\d_]*(?<word>PASS|FAIL)[ *]+(?:item )?(?<item>\d+) ?[:.)*|–—-][\s:*_`|]*(?<why>.*?)[`|\s]*$",
    r"^\W*(?:item )?(?<item>\d+)\W+(?<word>PASS|FAIL)\b[\s:.*_`|–—-]*(?<why>.*?)[`|\s]*$",
];

#[derive(Clone, Debug, Serialize)]
pub struct Verdict {
    pub item: String,
    pub passed: bool,
    pub evidence: String,
    pub by: SessionName,
}

struct Inspection {
    debrief: Debrief,
    /// How the tests failed on what has landed, if they did.
    red_tests: Option<Error>,
    /// By the agent, which has then judged something else than what has landed.
    edited: BTreeSet<RepoPath>,
}

impl Crew<'_> {
    /// One verdict for each item of the goal.
    pub(super) fn assure(&self, room: &Room) -> Result<Vec<Verdict>> {
        let launches = room.runs().launches_of(self.run.id)?;
        let mut seats: Vec<&Seat> = self.able().collect();
        // Whoever has built the least is the least likely to be blind to it.
        seats.sort_by_key(|seat| {
            launches
                .iter()
                .filter(|it| it.agent == seat.mate.agent && it.outcome == LaunchOutcome::Passed)
                .count()
        });
        let mut first_opinion = None;
        // An agent that is alone gets a second go, in a new conversation.
        for seat in seats
            .iter()
            .cycle()
            .take(seats.len().max(2))
            .filter(|it| self.able().any(|able| able.mate == it.mate))
        {
            let Some((verdicts, is_quick)) = self.check(seat, room)? else { continue };
            if first_opinion.is_some()
                || !is_quick
                || verdicts.iter().any(|verdict| !verdict.passed)
            {
                return Ok(verdicts);
            }
            self.tell(&format!(
                "{} found nothing, suspiciously quickly, so a second opinion follows",
                seat.mate
            ));
            first_opinion = Some(verdicts);
        }
        if first_opinion.is_some() {
            self.warn(&Error::new("no second opinion could be had, so the first stands"));
        }
        first_opinion.ok_or_else(|| Error::new("no agent gave a verdict on every item of the goal"))
    }

    /// A seat's verdicts, if it gives them all, and whether it was quick about it.
    fn check(&self, seat: &Seat, room: &Room) -> Result<Option<(Vec<Verdict>, bool)>> {
        let name = worktree_name(&self.run, "qa")?;
        let discard = || {
            room.worktrees()
                .require_worktree(name.as_str())
                .ok()
                .map_or(Ok(()), |it| room.person()?.runs().discard(&it))
        };
        // One from a run that was killed would be out of date.
        discard()?;
        let inspection = self.visit(seat, room, name.clone(), true, inspect);
        let Inspection { debrief, red_tests, edited } = discard().and(inspection)?;
        let verdicts = read(&debrief.words, &goal::items(&self.run.options.goal), &seat.mate.name);
        if verdicts.is_none() && debrief.launch.outcome == LaunchOutcome::Finished {
            self.warn(&Error::new(format!("{} did not give a verdict on every item", seat.mate)));
        }
        if verdicts.as_ref().is_some_and(|all| all.iter().all(|verdict| verdict.passed)) {
            red_tests.map_or(Ok(()), Err)?;
            if !edited.is_empty() {
                let (mate, files) = (&seat.mate, text::list(edited, 8));
                self.warn(&Error::new(format!("{mate}'s pass does not count: it changed {files}")));
                return Ok(None);
            }
        }
        Ok(verdicts.map(|verdicts| {
            (verdicts, debrief.took < SUSPICIOUSLY_QUICK || debrief.tool_calls == 0)
        }))
    }
}

fn inspect(hand: &Hand<'_>) -> Result<Inspection> {
    let (room, checkout) = (hand.session.room, &hand.place.checkout);
    hand.set_up()?;
    let landed = room.runs().baseline(checkout)?;
    let red_tests = run_landed_tests(hand)?;
    let edited_by_tests = landed.edited()?;
    let errand = Errand::ask("checking the goal", Prompts::new(hand)?.check(), TaskKind::Qa);
    let debrief = hand.run(&Errand { may_edit: true, ..errand })?;
    Ok(Inspection { debrief, red_tests, edited: &landed.edited()? - &edited_by_tests })
}

/// No landing has run them if no task changed anything, or if the person has committed since.
fn run_landed_tests(hand: &Hand<'_>) -> Result<Option<Error>> {
    let (room, target) = (hand.session.room, &hand.crew.run.target);
    let Some(command) = hand.crew.test_command(room)? else { return Ok(None) };
    hand.crew.audience.show(Update::Errand(&hand.seat.mate, Some("running the tests")));
    let tests = room.runs().run_tests(&command, &hand.place.checkout)?;
    Ok((!tests.succeeded()).then(|| {
        let problem = format!("QA found nothing, but `{command}` {} on {target}", tests.ending());
        Error::new(secrets::scrub(&problem))
            .detail(text::quoted_end(&secrets::scrub(&tests.output)))
            .hint("fix the tests, or give another command with `--verify`")
    }))
}

/// Where an item has several verdicts, a failure counts.
fn read(answer: &str, items: &[&str], by: &SessionName) -> Option<Vec<Verdict>> {
    let forms = VERDICTS.map(|form| RegexBuilder::new(form).case_insensitive(true).build());
    let read_line = |line| forms.iter().flatten().find_map(|form| form.captures(line));
    let lines: Vec<_> = answer.lines().filter_map(read_line).collect();
    let verdict = |(item, number): (&&str, usize)| {
        let given = lines.iter().filter(|line| line["item"].parse() == Ok(number));
        let (passed, evidence) =
            given.map(|line| (line["word"].eq_ignore_ascii_case("pass"), &line["why"])).min()?;
        let evidence = secrets::headline(evidence, 600).unwrap_or_default();
        Some(Verdict { item: (*item).to_owned(), passed, evidence, by: by.clone() })
    };
    items.iter().zip(1..).map(verdict).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn verdicts_are_read_through_markdown_and_none_may_be_missing() {
        let check = |answer| {
            let verdicts = read(answer, &["a", "b"], &SessionName::huddle())?;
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
