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

mod commands;
mod dragged;
mod observer;

mod state;

use std::io::IsTerminal as _;
use std::sync::{Arc, mpsc};

use self::editor::{Entry, LineEditor};
use self::input::Input;
use self::state::PromptState;
use super::terminal::{FAINT, Terminal, paint};
use crate::agents::shell_callers;
use crate::crew::{Chat, Intent, Question, RunChoices};
use crate::error::{Error, Result};
use crate::{narration, text};

const HELP: &str = "\
A goal               starts a run, or joins the queue:  Round the tax on each line
A question           is answered by an agent that only reads:  where are we?
resume               goes on with a run that was stopped, and then with the queue
queue [clear]        lists the goals that wait, or drops them
COMMAND              is any of `huddle --help`, without the `huddle`
@SESSION TEXT        sends a note, and `@all` one to everybody
!COMMAND             runs in your shell. There are also `cd` and `clear`
approvals LEVEL      sets what agents may do unasked: safe, auto or yolo
relay URL            saves the relay through which teammates reach you
Shift+Tab            changes the mode: manual, auto or plan
Ctrl-C               stops the run. `exit` or Ctrl-D leaves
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
    commands::outlive_ctrl_c()?;
    first_visit::walk_through_setup(terminal)?;
    super::status::run(terminal).unwrap_or_else(|error| terminal.error(&error));
    terminal.tell([paint(FAINT, "Type a goal, a question or a command. `help` tells more.")]);

    let (lines, to_print) = mpsc::channel();
    let state = Arc::new(PromptState::new(
        Chat::new(RunChoices::default())?,
        Terminal::above_prompt(lines),
    ));
    let mut prompt = Prompt { terminal, editor: LineEditor::new(&state, to_print)?, state };
    needs::watch(&prompt.state);
    let ending = prompt.read_until_exit();
    prompt.state.stop_work();
    prompt.state.wait_for_work();
    terminal.tell(prompt.editor.unprinted());
    ending
}

impl Prompt<'_> {
    fn read_until_exit(&mut self) -> Result<()> {
        loop {
            let input = match self.editor.read()? {
                Entry::Line(line) => self.interpret(&line)?,
                Entry::Interrupt => {
                    self.state.stop_work();
                    continue;
                }
                Entry::End => Input::Exit,
                Entry::Terminate => return Ok(()),
            };
            match input {
                Input::Exit if self.may_leave()? => return Ok(()),
                input => self.act(input).unwrap_or_else(|error| self.terminal.error(&error)),
            }
        }
    }

    fn interpret(&mut self, line: &str) -> Result<Input> {
        if input::yes_or_no(line).is_some_and(|answer| self.state.answer_approval(answer)) {
            return Ok(Input::Nothing);
        }
        let input = Input::read(line);
        if matches!(input, Input::Said(..) | Input::Mistake(_))
            && let Some(rest) = self.editor.take_unmarked_paste()?
        {
            sharing::share_paste(&self.state, &format!("{line}\n{rest}"));
            return Ok(Input::Nothing);
        }
        self.editor.remember(line);
        Ok(input)
    }

    fn act(&mut self, input: Input) -> Result<()> {
        let (terminal, state) = (self.terminal, &self.state);
        match input {
            Input::Nothing | Input::Exit => {}
            Input::Help => terminal.tell([HELP.to_owned()]),
            Input::Clear => self.editor.clear()?,
            Input::Cd(folder) => commands::change_folder(folder, state, terminal)?,
            Input::Shell(command) => commands::run_in_shell(&command, terminal)?,
            Input::Command(words) => commands::run_huddle(&words)?,
            Input::Approvals(level) => commands::set_approvals(level.as_deref(), state, terminal)?,
            Input::Relay(relay) => commands::save_relay(&relay, terminal)?,
            Input::Queue { clears } => queue::list(state, clears, terminal),
            Input::Files(files) => sharing::share_files(state, &files),
            Input::Said(Intent::Goal, goal) => queue::add(state, goal)?,
            Input::Said(Intent::PerhapsGoal, goal) => {
                if self.editor.confirm(&narration::question(Question::StartRun(&goal)))? {
                    queue::add(state, goal)?;
                }
            }
            Input::Said(Intent::Question, question) => answers::ask(state, question)?,
            Input::Said(Intent::Resume, _) => queue::resume(state)?,
            Input::Said(Intent::Stray, word) => {
                let word = text::headline(&word, 40).unwrap_or_default();
                return Err(Error::misuse(format!(
                    "`{word}` is not a command, and nothing was started"
                ))
                .hint("give a goal or a question as a sentence; `help` lists the rest"));
            }
            Input::Mistake(error) => return Err(error),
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
            (false, _) => self.editor.confirm(&format!("Drop {goals} and leave?")),
            (true, 0) => self.editor.confirm("A run is under way. Stop it and leave?"),
            (true, _) => self
                .editor
                .confirm(&format!("A run is under way. Stop it, drop {goals} and leave?")),
        }
    }
}
