//! Makes somebody's text fit to store.

use std::ops::Deref;

use super::Room;
use crate::error::Result;
use crate::{secrets, text};

/// Somebody's text as it may be stored: within the limit, trimmed, plain, and without secrets.
///
/// Only this module can put words into one, so an operation that takes it need not trust its caller.
#[derive(Clone, Debug, Default)]
pub struct CleanText(String);

impl Room {
    /// Refuses a text that is over the limit.
    pub fn sanitize(&self, text: &str) -> Result<CleanText> {
        let instead = "put long text on the screen, with huddle_context_add or `huddle add`";
        self.settings.limits.note.check(text.len(), "the text", instead)?;
        Ok(CleanText(secrets::scrub(text.trim())))
    }

    /// Holds the lines to the limit together, and leaves out the blank ones.
    pub fn sanitize_lines(&self, lines: &[String]) -> Result<Vec<CleanText>> {
        self.sanitize(&lines.concat())?;
        lines.iter().filter(|it| !it.trim().is_empty()).map(|line| self.sanitize(line)).collect()
    }

    /// Cuts the text to the limit, for when nobody is there to shorten it.
    pub fn sanitize_to_fit(&self, text: &str) -> CleanText {
        // Scrubbed first, since half a secret would not be recognised.
        let scrubbed = secrets::scrub(text.trim());
        CleanText(text::cut(&scrubbed, self.settings.limits.note.value()).to_owned())
    }
}

impl Deref for CleanText {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl AsRef<str> for CleanText {
    fn as_ref(&self) -> &str {
        &self.0
    }
}

impl From<CleanText> for String {
    fn from(text: CleanText) -> Self {
        text.0
    }
}
