//! The terminal itself: taking it over, reading its keys, and lending it to a command.

use std::io::{Write as _, stdout};
use std::sync::mpsc::{self, Sender};
use std::time::Duration;

use ratatui::crossterm::event::{self, Event};
use ratatui::crossterm::{execute, terminal};
use ratatui::{DefaultTerminal, Frame};

use crate::error::Result;

/// The terminal, in raw mode and on the alternate screen except between [`Self::leave`] and
/// [`Self::enter`]. Dropping it, or a panic, puts the terminal back as it was.
///
/// Its thread reads one event and then waits for [`Self::read_next`]. So while an event is being
/// handled nothing is reading, and a command that it starts gets every key.
pub struct Console {
    screen: DefaultTerminal,
    is_on_alternate_screen: bool,
    permits: Sender<()>,
}

impl Console {
    /// `on_input` gets `None` when the terminal has gone.
    pub fn open(on_input: impl Fn(Option<Event>) + Send + 'static) -> Result<Self> {
        let (screen, (permits, permitted)) = (ratatui::try_init()?, mpsc::channel());
        drop(execute!(stdout(), event::EnableBracketedPaste));
        std::thread::spawn(move || permitted.iter().for_each(|()| on_input(event::read().ok())));
        let console = Self { screen, is_on_alternate_screen: true, permits };
        console.read_next();
        Ok(console)
    }

    pub fn read_next(&self) {
        // The thread outlives this sender.
        let _ = self.permits.send(());
    }

    pub fn draw(&mut self, render: impl FnOnce(&mut Frame<'_>)) -> Result<()> {
        self.screen.draw(render)?;
        Ok(())
    }

    /// Gives back the ordinary screen and line editing.
    pub fn leave(&mut self) -> Result<()> {
        terminal::disable_raw_mode()?;
        if std::mem::take(&mut self.is_on_alternate_screen) {
            drop(execute!(stdout(), event::DisableBracketedPaste));
            execute!(stdout(), terminal::LeaveAlternateScreen)?;
        }
        Ok(self.screen.show_cursor()?)
    }

    /// After [`Self::leave`], reads one key that is pressed from now on.
    pub fn await_key(&self, prompt: &str) -> Result<()> {
        terminal::enable_raw_mode()?;
        while event::poll(Duration::ZERO)? {
            event::read()?;
        }
        write(&format!("\r\n{prompt}\r\n"))?;
        self.read_next();
        Ok(())
    }

    pub fn enter(&mut self) -> Result<()> {
        execute!(stdout(), terminal::EnterAlternateScreen)?;
        self.is_on_alternate_screen = true;
        drop(execute!(stdout(), event::EnableBracketedPaste));
        // This makes the next frame be drawn whole.
        let area = self.screen.size()?.into();
        Ok(self.screen.resize(area)?)
    }
}

impl Drop for Console {
    fn drop(&mut self) {
        drop(self.leave());
    }
}

/// Sends bytes to the terminal as they are.
pub fn write(bytes: &str) -> Result<()> {
    let mut terminal = stdout().lock();
    terminal.write_all(bytes.as_bytes())?;
    Ok(terminal.flush()?)
}
