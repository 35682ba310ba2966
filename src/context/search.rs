//! Finds text on the screen, whatever its case.

use regex::{Regex, RegexBuilder};

use super::{Item, lines};
use crate::error::{Error, Result};
use crate::ids::ItemId;
use crate::store::Db;
use crate::text;

const MAX_MATCHES: usize = 50;
/// How much of a long line is shown on each side of a match.
const SURROUNDING_BYTES: usize = 150;

pub struct Match {
    pub item: ItemId,
    pub line: usize,
    pub excerpt: String,
}

#[derive(Default)]
pub struct Matches {
    /// The first matching lines, from the newest item back.
    pub shown: Vec<Match>,
    pub total: usize,
}

/// Looks for `query` as literal text in each of `items`.
pub fn search(db: &Db, items: &[Item], query: &str) -> Result<Matches> {
    let pattern = RegexBuilder::new(&regex::escape(query)).case_insensitive(true).build();
    let pattern = pattern
        .map_err(|_| Error::misuse("the query is too long").hint("search for a few words of it"))?;
    let mut matches = Matches::default();
    for item in items.iter().rev() {
        matches.collect(item.id, &super::text_of(db, item)?, &pattern);
    }
    Ok(matches)
}

impl Matches {
    fn collect(&mut self, item: ItemId, text: &str, pattern: &Regex) {
        // The whole text is searched, since a match may straddle the pieces of a long line.
        let mut next = pattern.find(text);
        for line in lines(text) {
            let Some(found) = next else { return };
            let end = line.start + line.text.len();
            if found.start() >= end {
                continue;
            }
            self.total += 1;
            if self.shown.len() < MAX_MATCHES {
                let from = text
                    .ceil_char_boundary(found.start().saturating_sub(SURROUNDING_BYTES))
                    .max(line.start);
                let rest = text::cut(&text[from..], 3 * SURROUNDING_BYTES);
                let excerpt = rest.lines().next().unwrap_or_default().to_owned();
                self.shown.push(Match { item, line: line.number, excerpt });
            }
            next = pattern.find_at(text, end);
        }
    }
}
