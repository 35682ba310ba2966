//! Reads the input that follows a line at once, faster than any hand could type it.

use std::io;
use std::time::Duration;

use ratatui::crossterm::event::{self, Event, KeyCode, KeyModifiers};
use ratatui::crossterm::terminal;

const GAP: Duration = Duration::from_millis(30);

/// Whether a key has been pressed that nobody has read.
pub(super) fn is_waiting() -> bool {
    event::poll(Duration::ZERO).unwrap_or_default()
}

/// Empty, and with no delay, if there is none.
pub(super) fn read() -> io::Result<String> {
    let mut text = String::new();
    terminal::enable_raw_mode()?;
    while event::poll(if text.is_empty() { Duration::ZERO } else { GAP })? {
        match event::read()? {
            Event::Key(key) if key.is_release() => {}
            Event::Key(key) => text.extend(match (key.code, key.modifiers) {
                (KeyCode::Enter, _) | (KeyCode::Char('j'), KeyModifiers::CONTROL) => Some('\n'),
                (KeyCode::Tab, _) => Some('\t'),
                (code, KeyModifiers::NONE | KeyModifiers::SHIFT) => code.as_char(),
                _ => None,
            }),
            Event::Paste(pasted) => text += &pasted,
            _ => {}
        }
    }
    #[cfg(unix)]
    text.push_str(&crate::text::plain(&crate::text::decode(&left_in_terminal()?)));
    terminal::disable_raw_mode()?;
    Ok(text)
}

/// Crossterm reads a kilobyte each time that more input comes, and so leaves the end of a long burst.
#[cfg(unix)]
fn left_in_terminal() -> io::Result<Vec<u8>> {
    let (mut bytes, mut chunk) = (Vec::new(), [0; 4096]);
    while rustix::io::ioctl_fionread(io::stdin())? > 0 {
        let length = rustix::io::read(io::stdin(), &mut chunk)?;
        bytes.extend(&chunk[..length]);
        std::thread::sleep(GAP);
    }
    Ok(bytes)
}
