//! The lines of earlier visits, in the person's data folder and without their secrets.

use reedline::{FileBackedHistory, History as _, HistoryItem, SearchDirection, SearchQuery};

use crate::secrets;
use crate::settings::Environment;
use crate::sys::files;

const MAX_LINES: usize = 1_000;

/// The prompt works without it, if the folder cannot be written.
pub(super) struct SavedHistory(FileBackedHistory);

impl SavedHistory {
    pub fn open() -> Self {
        let open = || {
            let folder = Environment::read().data_folder().ok()?.join("prompt");
            files::create_private_folder(&folder).ok()?;
            FileBackedHistory::with_file(MAX_LINES, folder.join("history")).ok()
        };
        Self(open().unwrap_or_default())
    }

    /// For the line editor, which adds each line to it as it was typed. That is never saved.
    pub fn copy(&self) -> FileBackedHistory {
        let mut copy = FileBackedHistory::default();
        for item in self
            .0
            .search(SearchQuery::everything(SearchDirection::Forward, None))
            .unwrap_or_default()
        {
            drop(copy.save(HistoryItem::from_command_line(item.command_line)));
        }
        copy
    }

    pub fn add(&mut self, line: &str) {
        drop((
            self.0.save(HistoryItem::from_command_line(secrets::scrub(line.trim()))),
            self.0.sync(),
        ));
    }
}
