//! Puts a long paste or a dragged file on the screen, to go with the next goal.

use std::path::PathBuf;

use super::state::PromptState;
use crate::context::{Intake, IntakeReader};
use crate::error::{Error, Result};

const LONG_LINES: usize = 10;
const LONG_BYTES: usize = 2_000;

pub(super) fn is_long(paste: &str) -> bool {
    paste.len() >= LONG_BYTES || paste.trim().lines().count() >= LONG_LINES
}

pub(super) fn share_paste(state: &PromptState, paste: &str) {
    share(state, |reader| reader.stream(paste.as_bytes()));
}

pub(super) fn share_files(state: &PromptState, files: &[PathBuf]) {
    for file in files {
        share(state, |reader| {
            reader.file(file, &file.file_name().unwrap_or_default().to_string_lossy())
        });
    }
}

fn share(state: &PromptState, read: impl FnOnce(&IntakeReader<'_>) -> Result<Intake>) {
    let terminal = &state.above;
    let added = crate::cli::open_room(terminal).and_then(|room| {
        let intake = read(&IntakeReader::new(&room.settings.limits))?;
        terminal.warn(intake.caveat.clone().map(Error::new).as_slice());
        state.lock().chat.share(&room, vec![(intake, None)])
    });
    match added {
        Ok(added) => {
            terminal
                .tell(added.iter().map(|it| format!("Added {it}. It goes with your next goal")));
        }
        Err(error) => terminal.error(&error),
    }
}
