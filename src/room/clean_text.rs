//! Makes somebody's text fit to store.

use super::Room;
use crate::error::Result;
use crate::secrets;

impl Room {
    /// Somebody's text as it may be stored: within the limit, plain, and without secrets.
    pub fn sanitize(&self, text: &str) -> Result<String> {
        let instead = "put long text on the screen, with huddle_context_add or `huddle add`";
        self.settings.limits.note.check(text.len(), "the text", instead)?;
        Ok(secrets::scrub(text.trim()))
    }

    pub fn sanitize_lines(&self, lines: &[String]) -> Result<Vec<String>> {
        self.sanitize(&lines.concat())?;
        lines.iter().filter(|it| !it.trim().is_empty()).map(|line| self.sanitize(line)).collect()
    }
}
