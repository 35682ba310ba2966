//! `huddle ›`, where the person talks to the crew and gives commands.
//!
//! This thread only reads lines. Runs, answers and the watch for who needs the person each have a
//! thread of their own, and print above the line. A Huddle command is a process of its own.

mod first_visit;

mod editor;
mod input;

mod answers;
mod completion;
mod needs;
mod queue;
mod sharing;

mod burst;
mod commands;
mod dragged;
mod observer;
mod signals;

mod state;

use std::io::IsTerminal as _;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use self::editor::{LineEditor, LineEntry};
use self::input::TypedLine;
use self::state::PromptState;
use super::terminal::{FAINT, Terminal, diff_lines, paint};
use crate::agents::shell_callers;
use crate::crew::{Chat, Intent, Question, RunChoices};
use crate::error::{Error, Result};
use crate::sys::cancel::CancelToken;
use crate::sys::job;
use crate::{narration, text};

const POLL: Duration = Duration::from_millis(20);
const HELP: &str = "\
A goal            starts a run, or is queued:  Round the tax on each line
A question        is answered by an agent that only reads:  where are we?
COMMAND           is any of `huddle --help`, without the `huddle`
@SESSION TEXT     sends a note, and `@all` one to everybody
!COMMAND          runs in your shell. There are also `cd` and `clear`
stop, Ctrl-C      stops the run
resume            goes on with a stopped run, and then with the queue
queue [clear]     lists the goals that wait, or drops them
approvals LEVEL   sets what agents may do unasked: safe, auto or yolo
relay URL         saves the relay through which teammates reach you
Shift+Tab         changes the mode: manual, auto or plan
exit, Ctrl-D      leaves
A long paste or a dragged file goes on the screen, and with your next goal.";

struct Prompt<'a> {
    terminal: &'a Terminal,
    state: Arc<PromptState>,
    editor: LineEditor,
}

/// It takes a person, at a terminal that can be drawn on.
pub fn can_open(terminal: &Terminal) -> bool {
    terminal.can_ask()
        && std::io::stdout().is_terminal()
        && std::env::var_os("TERM").is_none_or(|name| name != "dumb")
        && shell_callers().is_empty()
}

pub fn run(terminal: &Terminal) -> Result<()> {
    first_visit::offer_git_init(terminal)?;
    signals::outlive_keys()?;
    first_visit::walk_through_setup(terminal)?;
    super::status::run(terminal).unwrap_or_else(|error| terminal.error(&error));
    terminal.tell([paint(FAINT, "Type a goal, a question or a command. `help` tells more.")]);

    let (lines, to_print) = mpsc::channel();
    let state = Arc::new(PromptState::new(
        Chat::new(RunChoices::default())?,
        Terminal::above_prompt(lines),
    ));
    first_visit::offer_resume(&state.lock().chat, terminal);
    let terminated = signals::stop_when_terminated(&state)?;
    let mut prompt =
        Prompt { terminal, editor: LineEditor::new(&state, to_print, terminated)?, state };
    needs::watch(&prompt.state);
    let ending = prompt.read_until_exit();
    prompt.state.stop_work();
    terminal.tell(
        prompt.state.has_work().then(|| paint(FAINT, "Stopping; Ctrl-C cuts a commit hook short")),
    );
    while prompt.state.has_work() {
        std::thread::sleep(POLL);
    }
    terminal.tell(prompt.editor.unprinted());
    ending
}

impl Prompt<'_> {
    fn read_until_exit(&mut self) -> Result<()> {
        loop {
            let input = match self.editor.read()? {
                LineEntry::Line(line) => self.interpret(&line)?,
                LineEntry::Interrupt => {
                    self.interrupt();
                    continue;
                }
                LineEntry::End => TypedLine::Exit,
                LineEntry::Terminate => return Ok(()),
            };
            match input {
                TypedLine::Exit if self.may_leave()? => return Ok(()),
                input => self.act(input).unwrap_or_else(|error| self.terminal.error(&error)),
            }
        }
    }

    fn interrupt(&self) {
        if self.state.lock().run.as_ref().is_some_and(CancelToken::is_cancelled) {
            job::interrupt_own_group();
        }
        self.state.stop_work();
    }

    fn interpret(&mut self, line: &str) -> Result<TypedLine> {
        let diff = self.state.lock().approval.as_ref().map(|it| it.diff.clone());
        let is_asked = diff.is_some();
        if let Some(diff) =
            diff.filter(|diff| !diff.is_empty() && matches!(line.trim(), "d" | "diff"))
        {
            self.terminal.show(diff_lines(&diff));
            return Ok(TypedLine::Nothing);
        }
        match input::yes_or_no(line) {
            Some(_) if is_asked && self.editor.was_typed_ahead => {
                let problem = Error::misuse("that was typed ahead, perhaps for something else");
                return Ok(TypedLine::Mistake(problem.hint("answer again")));
            }
            Some(answer) if self.state.answer_approval(answer) => return Ok(TypedLine::Nothing),
            _ => {}
        }
        let mut input = TypedLine::read(line);
        // In a terminal that does not mark a paste, each of its lines would start a run.
        if matches!(input, TypedLine::Said(intent, _) if intent != Intent::Resume)
            || matches!(input, TypedLine::Mistake(_))
        {
            let rest = burst::read()?;
            let whole = format!("{line}\n{rest}");
            if sharing::is_long(&whole) {
                sharing::share_paste(&self.state, &whole);
                return Ok(TypedLine::Nothing);
            } else if !rest.trim().is_empty() {
                input = TypedLine::Said(Intent::PerhapsGoal, whole.trim().to_owned());
            }
        }
        self.editor.remember(line);
        Ok(input)
    }

    /// One question at a time is shown, so that a yes cannot go to the wrong one.
    fn confirm(&mut self, question: &str) -> Result<bool> {
        self.state.lock().is_confirming = true;
        let answer = self.editor.confirm(question);
        self.state.lock().is_confirming = false;
        answer
    }

    fn act(&mut self, input: TypedLine) -> Result<()> {
        let (terminal, state) = (self.terminal, &Arc::clone(&self.state));
        match input {
            TypedLine::Nothing | TypedLine::Exit => {}
            TypedLine::Stop => state.stop_work(),
            TypedLine::Help => terminal.tell([HELP.to_owned()]),
            TypedLine::Clear => self.editor.clear()?,
            TypedLine::Cd(folder) => commands::change_folder(folder, state, terminal)?,
            TypedLine::Shell(command) => commands::run_in_shell(&command, terminal)?,
            TypedLine::Command(words) => commands::run_huddle(&words)?,
            TypedLine::Approvals(level) => {
                commands::set_approvals(level.as_deref(), state, terminal)?;
            }
            TypedLine::Relay(relay) => commands::save_relay(&relay, terminal)?,
            TypedLine::Queue { clears } => queue::list(state, clears, terminal),
            TypedLine::Files(files) => sharing::share_files(state, &files),
            TypedLine::Said(Intent::Goal, goal) => queue::add(state, goal)?,
            TypedLine::Said(Intent::PerhapsGoal, goal) => {
                if goal.split_whitespace().next().is_some_and(|it| which::which(it).is_ok()) {
                    terminal.hint("a `!` before it runs it in your shell");
                }
                if self.confirm(&narration::question(Question::StartRun(&goal)))? {
                    queue::add(state, goal)?;
                }
            }
            TypedLine::Said(Intent::Question, question) => answers::ask(state, question)?,
            TypedLine::Said(Intent::Resume, _) => queue::resume(state)?,
            TypedLine::Said(Intent::Stray, word) => {
                let word = text::headline(&word, 40).unwrap_or_default();
                return Err(Error::misuse(format!(
                    "`{word}` is not a command, and nothing was started"
                ))
                .hint("give a goal or a question as a sentence; `help` lists the rest"));
            }
            TypedLine::Mistake(error) => return Err(error),
        }
        Ok(())
    }

    fn may_leave(&mut self) -> Result<bool> {
        let (is_running, waiting) = {
            let state = self.state.lock();
            (state.is_running(), state.queued.len() + state.held.len())
        };
        let goals = text::count(waiting, "queued goal");
        match (is_running, waiting) {
            (false, 0) => Ok(true),
            (false, _) => self.confirm(&format!("Drop {goals} and leave?")),
            (true, 0) => self.confirm("A run is under way. Stop it and leave?"),
            (true, _) => {
                self.confirm(&format!("A run is under way. Stop it, drop {goals} and leave?"))
            }
        }
    }
}
