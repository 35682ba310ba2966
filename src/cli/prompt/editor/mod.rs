//! The line editor, which has the terminal while the prompt waits.

mod burst;
mod history;
mod keys;
mod look;

use std::sync::mpsc::Receiver;
use std::sync::{Arc, Mutex};

use reedline::{
    ColumnarMenu, EditCommand, ExternalOutput, MenuBuilder as _, Reedline, ReedlineMenu, Signal,
};

use self::history::SavedHistory;
use self::keys::Keys;
use self::look::{Footer, Label, Unstyled};
use super::completion::Completions;
use super::input;
use super::state::PromptState;
use crate::cli::terminal::has_colour;
use crate::error::{Error, Result};
use crate::sys::lock::locked;

const COMPLETION_MENU: &str = "completions";

pub(super) struct LineEditor {
    reedline: Reedline,
    history: SavedHistory,
    to_print: ToPrint,
    /// A whole line that was taken for the start of a paste, and is none.
    typed_ahead: Option<String>,
}

pub(super) enum Entry {
    Line(String),
    /// Ctrl-C.
    Interrupt,
    /// Ctrl-D.
    End,
    /// `SIGTERM`, after which nothing is asked.
    Terminate,
}

/// What other threads have to say. It is not bounded, since a run must never wait to be heard.
#[derive(Clone)]
struct ToPrint(Arc<Mutex<Receiver<String>>>);

impl ExternalOutput for ToPrint {
    fn drain(&mut self) -> std::io::Result<Vec<String>> {
        Ok(locked(&self.0).try_iter().collect())
    }
}

impl LineEditor {
    pub fn new(state: &Arc<PromptState>, to_print: Receiver<String>) -> Result<Self> {
        let (to_print, typed) = (ToPrint(Arc::new(Mutex::new(to_print))), Arc::default());
        let (history, terminated) = (SavedHistory::open(), Arc::default());
        signal_hook::flag::register(signal_hook::consts::SIGTERM, Arc::clone(&terminated))?;
        let menu = ColumnarMenu::default().with_name(COMPLETION_MENU).with_marker("");
        let mut reedline = Reedline::create()
            .use_bracketed_paste(true)
            .with_ansi_colors(has_colour())
            .with_highlighter(Box::new(Unstyled))
            .with_edit_mode(Box::new(Keys::new(Arc::clone(state), Arc::clone(&typed))))
            .with_status_line(Box::new(Footer { state: Arc::clone(state), typed }))
            .with_completer(Box::new(Completions))
            .with_menu(ReedlineMenu::EngineCompleter(Box::new(menu)))
            .with_quick_completions(true)
            .with_partial_completions(true)
            .with_history(Box::new(history.copy()))
            .with_external_printer(to_print.clone())
            .with_break_signal(terminated);
        state.repaint.get_or_init(|| reedline.repaint_signal());
        Ok(Self { reedline, history, to_print, typed_ahead: None })
    }

    pub fn read(&mut self) -> Result<Entry> {
        match self.typed_ahead.take() {
            Some(line) => Ok(Entry::Line(line)),
            None => self.read_after(&Label::usual()),
        }
    }

    /// Anything but a yes is a no.
    pub fn confirm(&mut self, question: &str) -> Result<bool> {
        let half_typed = self.reedline.current_buffer_contents().to_owned();
        self.reedline.run_edit_commands(&[EditCommand::Clear]);
        let answer = self.read_after(&Label::question(question))?;
        self.reedline.run_edit_commands(&[EditCommand::InsertString(half_typed)]);
        Ok(matches!(answer, Entry::Line(line) if input::yes_or_no(&line) == Some(true)))
    }

    fn read_after(&mut self, label: &Label) -> Result<Entry> {
        let signal = self.reedline.read_line(label).map_err(|error| {
            Error::new(format!("cannot read from this terminal: {error}"))
                .hint("give a command, such as `huddle status`")
        })?;
        Ok(match signal {
            Signal::Success(line) => Entry::Line(line),
            Signal::CtrlD => Entry::End,
            Signal::ExternalBreak(_) => Entry::Terminate,
            _ => Entry::Interrupt,
        })
    }

    /// The lines that follow the last one at once, if there are several. That is a paste in a terminal
    /// that does not mark them, and each of its lines would otherwise start a run.
    pub fn take_unmarked_paste(&mut self) -> Result<Option<String>> {
        let text = burst::read()?;
        if text.trim().contains('\n') {
            return Ok(Some(text));
        }
        let (line, rest) = text
            .trim_start()
            .split_once('\n')
            .map_or((None, &*text), |(line, rest)| (Some(line), rest));
        self.typed_ahead = line.map(str::to_owned);
        self.reedline.run_edit_commands(&[EditCommand::InsertString(rest.to_owned())]);
        Ok(None)
    }

    /// For later visits.
    pub fn remember(&mut self, line: &str) {
        self.history.add(line);
    }

    pub fn clear(&mut self) -> Result<()> {
        Ok(self.reedline.clear_screen()?)
    }

    pub fn unprinted(&mut self) -> Vec<String> {
        self.to_print.drain().unwrap_or_default()
    }
}
