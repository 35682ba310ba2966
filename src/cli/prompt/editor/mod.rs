//! The line editor, which has the terminal while the prompt waits.

mod history;
mod keys;
mod look;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::Receiver;
use std::sync::{Arc, Mutex};

use reedline::{ColumnarMenu, ExternalOutput, MenuBuilder as _, Reedline, ReedlineMenu, Signal};

use self::history::SavedHistory;
use self::keys::Keys;
use self::look::{Footer, Label, Unstyled};
use super::completion::Completions;
use super::state::PromptState;
use super::{burst, input};
use crate::cli::terminal::has_colour;
use crate::error::{Error, Result};
use crate::sys::lock::locked;

const COMPLETION_MENU: &str = "completions";

pub(super) struct LineEditor {
    reedline: Reedline,
    history: SavedHistory,
    to_print: ToPrint,
    terminated: Arc<AtomicBool>,
    /// Whether the last line was there before the prompt was drawn for it.
    pub was_typed_ahead: bool,
}

pub(super) enum LineEntry {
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
    pub fn new(
        state: &Arc<PromptState>,
        to_print: Receiver<String>,
        terminated: Arc<AtomicBool>,
    ) -> Result<Self> {
        let (to_print, typed) = (ToPrint(Arc::new(Mutex::new(to_print))), Arc::default());
        // The line editor resets its own flag.
        let (history, ends_reading) = (SavedHistory::open(), Arc::default());
        signal_hook::flag::register(signal_hook::consts::SIGTERM, Arc::clone(&ends_reading))?;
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
            .with_break_signal(ends_reading);
        state.repaint.get_or_init(|| reedline.repaint_signal());
        Ok(Self { reedline, history, to_print, terminated, was_typed_ahead: false })
    }

    pub fn read(&mut self) -> Result<LineEntry> {
        self.read_after(&Label::usual())
    }

    /// Anything but a yes is a no.
    pub fn confirm(&mut self, question: &str) -> Result<bool> {
        let answer = self.read_after(&Label::question(question))?;
        Ok(matches!(answer, LineEntry::Line(line) if input::yes_or_no(&line) == Some(true)))
    }

    fn read_after(&mut self, label: &Label) -> Result<LineEntry> {
        if self.terminated.load(Ordering::Relaxed) {
            return Ok(LineEntry::Terminate);
        }
        self.was_typed_ahead = burst::is_waiting();
        let signal = self.reedline.read_line(label).map_err(|error| {
            Error::new(format!("cannot read from this terminal: {error}"))
                .hint("give a command, such as `huddle status`")
        })?;
        Ok(match signal {
            Signal::Success(line) => LineEntry::Line(line),
            Signal::CtrlD => LineEntry::End,
            Signal::ExternalBreak(_) => LineEntry::Terminate,
            _ => LineEntry::Interrupt,
        })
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
