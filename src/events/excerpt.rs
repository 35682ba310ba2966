//! As much of somebody's words as an event or a notice holds.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::text;

const WIDTH: usize = 300;

/// The start of somebody's words, on one line. It is shown in quotes.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(from = "String")]
pub struct Excerpt(String);

/// One from another machine may be neither short nor on one line.
impl From<String> for Excerpt {
    fn from(words: String) -> Self {
        excerpt(&words)
    }
}

pub fn excerpt(words: &str) -> Excerpt {
    Excerpt(text::headline(&words.trim().replace('\n', " / "), WIDTH).unwrap_or_default())
}

impl Excerpt {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Excerpt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&text::in_quotes(&self.0))
    }
}
