//! What launched agents are asked. Each prompt stands alone, so any agent can take up any step.

use std::fmt::Write as _;

use super::goal;
use super::launch::Launcher;
use crate::agents::headless::Approvals;
use crate::board::SessionRef;
use crate::board::discussion::Discussion;
use crate::board::task::Task;
use crate::error::Result;
use crate::git::RepoPath;
use crate::render::board;
use crate::room::board::TaskDetails;
use crate::text;

const MAX_LESSONS: usize = 10;
const MAX_ITEMS: usize = 20;

pub(super) struct Prompts<'a> {
    me: &'a SessionRef,
    goal: &'a str,
    /// The goal, the screen's index and the lessons.
    opening: String,
    tests: String,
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
        let mut shared = room.sharing().screen()?;
        shared.retain(|item| options.items.contains(&item.id));
        if !shared.is_empty() {
            let index = text::list(shared, MAX_ITEMS);
            _ = writeln!(
                opening,
                "\nWith it came {index}. Read what you need with huddle_context_read."
            );
        }
        let lessons: Vec<String> =
            room.sharing().lessons()?.into_iter().take(MAX_LESSONS).map(|it| it.decision).collect();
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
        if options.approvals == Approvals::Safe {
            opening +=
                "\nCommands other than the tests may be refused, and nothing can be installed.\n";
        }
        Ok(Self { me, goal: &options.goal, opening, tests })
    }

    pub fn council(&self, council: &Discussion) -> String {
        format!(
            "{}\nYou are in a council that is to settle on one plan. {}\n\n{}\n\nMake that one move \
             with the huddle_discuss tool, and then stop. You can read the code, but change nothing.",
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
             and lands every file that .gitignore does not cover, so keep build output in that, and \
             leave git alone. End with a short summary.",
                self.tests
            )
    }

    pub fn review(&self, details: &TaskDetails, is_here: bool) -> String {
        let place =
            if is_here { "" } else { " Go by the diff: this folder does not have the work." };
        format!(
            "{}\nReview another agent's task. Judge only this task, and change nothing.{place}\n{}\nThen stop.",
            self.opening,
            board::dossier(details, self.me)
        )
    }

    pub fn qa(&self) -> String {
        let items = goal::items(self.goal)
            .into_iter()
            .zip(1..)
            .map(|(item, number)| format!("{number}. {item}"));
        format!(
            "{}\nThe work is said to be finished, and is in this folder. Check it against each item \
             of the goal: read the code, and run what you can. Fix nothing: a pass does not count if you edit a file.\n\n{}\n\nEnd with one \
             line for each item, either `PASS 1: what you saw` or `FAIL 1: what is wrong`.",
            self.opening,
            items.collect::<Vec<_>>().join("\n")
        )
    }

    pub fn race(&self) -> String {
        format!(
            "{}\nDo all of it, in this folder. Other agents have the same goal in folders of their \
             own: take no notice of them. {} Leave git alone. End with a short summary.",
            self.opening, self.tests
        )
    }

    fn planning_rules(&self) -> String {
        let strings =
            text::list(goal::exact_strings(self.goal).iter().map(|it| format!("`{it}`")), 50);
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
