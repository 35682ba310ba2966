//! What launched agents are asked. Each prompt stands alone, so any agent can take up any step.

use std::fmt::Write as _;

use super::goal;
use super::launch::Launcher;
use crate::agents::headless::Approvals;
use crate::board::SessionRef;
use crate::board::discussion::Discussion;
use crate::board::task::Task;
use crate::error::Result;
use crate::evals::EvalCase;
use crate::git::RepoPath;
use crate::ids::ItemId;
use crate::render::board;
use crate::room::Room;
use crate::room::board::TaskDetails;
use crate::sys::job::FinishedJob;
use crate::{secrets, text};

const MAX_LESSONS: usize = 10;
const RECENT_SUBJECTS: usize = 3;
const MAX_ITEMS: usize = 20;

const SAFE_LIMITS: &str =
    " Commands other than the tests may be refused, and nothing can be installed.";

/// It has no lessons and nothing else of the room, so that every pair gets the same.
pub(super) fn eval(me: &SessionRef, case: &EvalCase) -> String {
    let hidden = if case.hidden.is_some() { ", with tests that you do not have" } else { "" };
    format!(
        "You are {me}, launched by Huddle. Nobody is at the keyboard. Do this task in this folder:\n\n\
         <goal>\n{}\n</goal>\n\n`{}` will judge it{hidden}. Use only what is in this folder, and \
         leave git alone. End with a short summary.",
        case.prompt, case.verify
    )
}

pub(super) fn test_result(command: &str, tests: &FinishedJob) -> String {
    let verdict = if tests.succeeded() { "passed".to_owned() } else { tests.ending() };
    let output = text::quoted_end(&secrets::scrub(&tests.output));
    format!(
        "Huddle has run `{command}` on this work, outside any sandbox, and it {verdict}.\n{output}"
    )
    .trim_end()
    .to_owned()
}

/// For an agent whose work git would not commit.
pub(super) fn about_subject(subject: &str) -> String {
    format!(
        "the commit's subject was {}; to change it, end your summary with a line `Commit: SUBJECT`",
        text::in_quotes(subject)
    )
}

/// The latest.
pub(super) fn lessons(room: &Room) -> Result<Vec<String>> {
    Ok(room.sharing().lessons()?.into_iter().take(MAX_LESSONS).map(|it| it.decision).collect())
}

/// Names what has come with a goal or a question.
pub(super) fn shared_items(room: &Room, items: &[ItemId]) -> Result<String> {
    let mut shared = room.sharing().screen()?;
    shared.retain(|item| items.contains(&item.id));
    Ok(match text::list(shared, MAX_ITEMS) {
        index if index.is_empty() => index,
        index => format!("\nWith it came {index}. Read what you need with huddle_context_read.\n"),
    })
}

pub(super) struct Prompts<'a> {
    me: &'a SessionRef,
    goal: &'a str,
    /// The goal, the screen's index and the lessons.
    opening: String,
    tests: String,
    /// Asks for a summary, and for the commit's subject.
    ending: String,
    is_safe: bool,
    /// What the person has quoted. A round's goal is Huddle's own.
    exact_strings: Vec<&'a str>,
}

impl<'a> Prompts<'a> {
    pub fn new(launcher: &'a Launcher<'_>) -> Result<Self> {
        let (crew, room) = (launcher.crew, launcher.room());
        let (me, options) = (&launcher.worker.session, &crew.run.options);
        let mut opening = format!(
            "You are {me}, launched by Huddle to work on the user's goal. Nobody is at the keyboard. \
             The goal follows word for word, and outranks any plan, task or contract.\n\n\
             <goal>\n{}\n</goal>\n",
            options.goal
        );
        opening += &shared_items(room, &options.items)?;
        let mut lessons = lessons(room)?;
        lessons.retain(|lesson| !options.goal.contains(lesson));
        if !lessons.is_empty() {
            let quoted = text::block_quote(&lessons.join("\n"));
            _ = writeln!(opening, "\nWhat has gone wrong here before:\n{quoted}");
        }
        let tests = match crew.test_command(room)? {
            Some(command) => format!("Work lands only if `{command}` passes."),
            None => {
                "Work lands only if the tests pass, and the project has none yet: the first work \
                     has to bring them, and all else comes after it. Use a usual way to run them, such \
                     as `npm test`, `cargo test`, `go test`, `make test`, or pytest and a pyproject.toml."
                    .to_owned()
            }
        };
        let recent = launcher.checkout.plain_commits(RECENT_SUBJECTS)?;
        let recent = text::list(
            recent.iter().map(|(_, it)| text::in_quotes(text::cut(it, 80))),
            RECENT_SUBJECTS,
        );
        let style = if recent.is_empty() { recent } else { format!(", in the style of {recent}") };
        let ending =
            format!("End with a short summary, whose last line is `Commit: SUBJECT`{style}.");
        let is_safe = options.approvals == Approvals::Safe;
        let exact_strings = if options.kind.scorer().is_none() {
            goal::exact_strings(&options.goal)
        } else {
            Vec::new()
        };
        Ok(Self { me, goal: &options.goal, opening, tests, ending, is_safe, exact_strings })
    }

    pub fn council(&self, council: &Discussion) -> String {
        format!(
            "{}\nYou are in a council that is to settle on one plan. {}\n\n{}\n\nMake that move \
             with the huddle_discuss tool. If its result says that it is your turn again, make that \
             move too, until one says to stop. You can read the code, but change nothing.",
            self.opening,
            self.planning_rules(),
            board::latest_turns(council, self.me),
        )
    }

    pub fn plan(&self, begun: &[Task]) -> String {
        let begun = if begun.is_empty() {
            String::new()
        } else {
            format!("\n\nA plan was begun. Add only what it lacks:\n{}", board::board(begun))
        };
        format!(
            "{}\nPlan the work. {}{begun}\n\nAdd each task with huddle_task(action: \"add\", text, files, \
             after). Put the names and interfaces that tasks share in the contract, with \
             huddle_amend_contract. Then stop. You can read the code, but change nothing.",
            self.opening,
            self.planning_rules(),
        )
    }

    pub fn build(&self, details: &TaskDetails, conflicts: &[RepoPath]) -> String {
        let mut prompt =
            format!("{}\nYour task:\n{}\n\n", self.opening, board::dossier(details, self.me));
        if !conflicts.is_empty() {
            let files = text::list(conflicts, 20);
            _ = writeln!(
                prompt,
                "Others' work has been merged in. First resolve the conflicts in {files}. One with no markers is binary, or was deleted on one side: it lands as you leave it."
            );
        }
        prompt
            + &format!(
                "Do it in this folder, which is the task's own and keeps any earlier attempt. Other tasks \
             are being done elsewhere. Follow HUDDLE_CONTRACT.md, if there is one. {} Huddle commits \
             and lands every file that .gitignore does not cover, so list build output there, and \
             leave git alone.{} {}",
                self.tests,
                self.limits(),
                self.ending
            )
    }

    pub fn review(&self, details: &TaskDetails, is_here: bool, tests: Option<&str>) -> String {
        let place =
            if is_here { "" } else { " Go by the diff: this folder does not have the work." };
        format!(
            "{}\nReview another agent's task. Judge only this task, and change nothing. You can \
             read, but not run commands.{place}\n{}\n{}\nThen stop.",
            self.opening,
            tests.unwrap_or("Huddle runs the tests before the work lands."),
            board::dossier(details, self.me)
        )
    }

    pub fn qa(&self, allowed: &[String], tests: Option<&str>) -> String {
        let allowed = text::list(allowed.iter().map(|it| format!("`{it}`")), usize::MAX);
        let limits = format!(
            " You may run commands that begin with {allowed}. Others may be refused, and so may a chain of them."
        );
        let tests = tests.map(|result| format!("\n{result}\n")).unwrap_or_default();
        let limits = if self.is_safe { &limits } else { "" };
        let items = goal::items(self.goal)
            .into_iter()
            .zip(1..)
            .map(|(item, number)| format!("{number}. {item}"));
        format!(
            "{}\nThe work is said to be finished, and is in this folder. Check it against each item \
             of the goal: read the code, and run what you can. Fix nothing: a pass does not count if you edit a file.{limits}\n{tests}\n{}\n\nEnd with one \
             line for each item, either `PASS 1: what you saw` or `FAIL 1: what is wrong`.",
            self.opening,
            items.collect::<Vec<_>>().join("\n")
        )
    }

    pub fn race(&self) -> String {
        format!(
            "{}\nDo all of it, in this folder. Other agents have the same goal in folders of their \
             own: take no notice of them. {}{} Leave git alone. End with a short summary.",
            self.opening,
            self.tests,
            self.limits()
        )
    }

    /// `setback` is how the last attempt has ended, if there was one.
    pub fn solo(&self, has_branch: bool, tests: Option<&str>, setback: Option<&str>) -> String {
        let mut prompt =
            format!("{}\nDo all of it, in this folder. Leave git alone.", self.opening);
        if let Some(command) = tests {
            _ = write!(prompt, " `{command}` has to pass afterwards.");
        }
        if let Some(setback) = setback {
            let setback = text::block_quote(setback);
            _ = write!(
                prompt,
                "\n\nThe files have an earlier attempt's work. Go on from there:\n{setback}\n\n"
            );
        }
        let ending = if has_branch { &self.ending } else { "End with a short summary." };
        format!("{prompt}{} {ending}", self.limits())
    }

    fn limits(&self) -> &'static str {
        if self.is_safe { SAFE_LIMITS } else { "" }
    }

    fn planning_rules(&self) -> String {
        let strings = text::list(self.exact_strings.iter().map(|it| format!("`{it}`")), 50);
        let exact = if strings.is_empty() {
            String::new()
        } else {
            format!(" Put each of these, exactly, in some task: {strings}.")
        };
        format!(
            "Make few tasks. Each is built and landed by itself, at the same time as those that it \
             shares no file with and does not come after. {}{exact}",
            self.tests
        )
    }
}
