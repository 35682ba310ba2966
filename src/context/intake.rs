//! Turns what a person hands over into an item.

use std::io::Read;

use super::NewItem;
use crate::error::{Error, Result};
use crate::settings::Limits;
use crate::{files, text};

const TITLE_WIDTH: usize = 100;

impl NewItem {
    /// Reads text from `source`, which errors call `name`. With no title, its first line is one.
    pub fn read(
        source: impl Read,
        name: &str,
        title: Option<&str>,
        limits: &Limits,
    ) -> Result<Self> {
        let bytes = files::read_up_to(source, limits.screen_text.most())?;
        limits.screen_text.check(
            bytes.len(),
            name,
            "add the part that matters, as with `tail -n 2000 FILE | huddle add -`",
        )?;
        let decoded = text::decode(&bytes);
        if decoded.contains('\0') {
            return Err(
                Error::new(format!("{name} is not text")).hint("add a log or another text file")
            );
        }
        let text = text::plain(&decoded);
        let first_line = text::headline(&text, TITLE_WIDTH).ok_or_else(|| {
            Error::new(format!("{name} is empty"))
                .hint("to catch a command's errors too, pipe it with `2>&1 | huddle add -`")
        })?;
        Ok(Self {
            title: title.and_then(|title| text::headline(title, TITLE_WIDTH)).unwrap_or(first_line),
            text,
        })
    }
}
