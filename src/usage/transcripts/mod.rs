//! The usage of sessions that the person opened, as found in their transcripts.
//!
//! It is kept in `costs.db`, which no hook opens. What has been counted stays there until it is too
//! old, whatever becomes of its transcript.

mod reader;

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use rusqlite::{Row, params};
use siphasher::sip::SipHasher13;

pub use self::reader::{Bookmark, Reading, read_on};
use super::{Spending, prices};
use crate::agents::headless::Tokens;
use crate::agents::transcript::ModelResponse;
use crate::error::Result;
use crate::ids::{AgentName, SessionName};
use crate::sessions::conversations::Conversation;
use crate::settings::Price;
use crate::store::{Db, Tx};
use crate::sys::path_text;
use crate::sys::time::Timestamp;
use crate::text;

const MAX_MODEL_NAME: usize = 100;

/// What one session spent on one model in one day.
pub struct TranscriptUsage {
    pub session: SessionName,
    pub agent: AgentName,
    pub model: Option<String>,
    /// The local date.
    pub day: String,
    pub responses: u32,
    pub spending: Spending,
}

/// A transcript that has been read before.
pub struct KnownTranscript {
    pub session: SessionName,
    pub bookmark: Bookmark,
}

pub fn known(db: &Db) -> Result<HashMap<PathBuf, KnownTranscript>> {
    let rows = db.rows("SELECT * FROM transcripts", [], |row| {
        let bookmark = Bookmark {
            stat: row.get("stat")?,
            offset: row.get::<_, i64>("offset")?.cast_unsigned(),
            tail: row.get("tail")?,
            context: serde_json::from_str(&row.get::<_, String>("context")?).unwrap_or_default(),
        };
        let path = path_text::to_os(&row.get::<_, String>("path")?).into();
        Ok((path, KnownTranscript { session: row.get("session")?, bookmark }))
    })?;
    Ok(rows.into_iter().collect())
}

/// Saves responses together with the bookmark after them. Doing so twice changes nothing, so any
/// number of processes may read a transcript at once.
pub fn record(tx: &Tx<'_>, path: &Path, of: &Conversation, reading: &Reading) -> Result<()> {
    let Bookmark { stat, offset, tail, context } = &reading.bookmark;
    let (path, context) = (path_text::from_os(path), serde_json::to_string(context)?);
    let transcript = tx.value(
        "INSERT INTO transcripts (path, agent, session, stat, offset, tail, context)
         VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)
         ON CONFLICT DO UPDATE SET session = ?3, stat = ?4, offset = ?5, tail = ?6, context = ?7
         RETURNING id",
        params![path, of.agent, of.session, stat, offset.cast_signed(), tail, context],
    )?;
    reading.responses.iter().try_for_each(|response| count(tx, transcript, response))
}

fn count(tx: &Tx<'_>, transcript: i64, response: &ModelResponse) -> Result<()> {
    let hash = |id: &str| SipHasher13::new().hash(id.as_bytes()).cast_signed();
    let Tokens { input, cache_read, cache_write, output } = response.tokens;
    let model = response.model.as_deref().and_then(|it| text::headline(it, MAX_MODEL_NAME));
    let sql = "INSERT INTO responses SELECT ?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10
               WHERE NOT (?11 AND EXISTS (SELECT * FROM responses WHERE id = ?1 AND request != ?2))
               ON CONFLICT DO UPDATE SET input = ?6, cache_read = ?7, cache_write = ?8,
                   long_cache_write = ?9, output = ?10
               WHERE ?6 + ?7 + ?8 + ?10 > input + cache_read + cache_write + output";
    let values = params![
        hash(&response.id),
        hash(response.request.as_deref().unwrap_or_default()),
        transcript,
        model.unwrap_or_default(),
        response.at,
        input,
        cache_read,
        cache_write,
        response.long_cache_write,
        output,
        response.may_be_replay,
    ];
    tx.execute(sql, values).map(drop)
}

/// Gives all of a transcript's usage to the session that has resumed it.
pub fn reassign(tx: &Tx<'_>, path: &Path, session: &SessionName) -> Result<()> {
    let sql = "UPDATE transcripts SET session = ? WHERE path = ?";
    tx.execute(sql, params![session, path_text::from_os(path)]).map(drop)
}

/// Deletes the usage from before `oldest`, and those of the `unnamed` transcripts that then have none.
pub fn forget<'a>(
    tx: &Tx<'_>,
    oldest: Timestamp,
    unnamed: impl IntoIterator<Item = &'a PathBuf>,
) -> Result<()> {
    tx.execute("DELETE FROM responses WHERE at < ?1 - ?1 % 900000", [oldest])?;
    tx.execute("DELETE FROM totals WHERE at < ?1 - ?1 % 900000", [oldest])?;
    let unnamed: Vec<String> = unnamed.into_iter().map(path_text::from_os).collect();
    let sql = "DELETE FROM transcripts WHERE path IN (SELECT value FROM json_each(?))
               AND id NOT IN (SELECT transcript FROM totals)";
    tx.execute(sql, [serde_json::to_string(&unnamed)?]).map(drop)
}

/// Oldest first, by the person's `own` prices or else the table's.
pub fn since(
    db: &Db,
    start: Timestamp,
    own: &BTreeMap<String, Price>,
) -> Result<Vec<TranscriptUsage>> {
    // Whole quarters of an hour come from their totals, and the rest of the first from its responses.
    let sql = "SELECT session, agent, nullif(model, '') AS model,
                   date(at / 1000, 'unixepoch', 'localtime') AS day, sum(responses) AS responses,
                   sum(input) AS input, sum(cache_read) AS cache_read, sum(output) AS output,
                   sum(cache_write) AS cache_write, sum(long_cache_write) AS long_cache_write
               FROM (
                   SELECT * FROM totals WHERE at > ?1
                   UNION ALL
                   SELECT at, transcript, model, 1,
                       input, cache_read, cache_write, long_cache_write, output
                   FROM responses WHERE at >= ?1 AND at < ?1 - ?1 % 900000 + 900000
               ) JOIN transcripts ON transcripts.id = transcript
               GROUP BY session, agent, model, day ORDER BY min(at), min(transcript)";
    db.rows(sql, [start], |row| TranscriptUsage::from_row(row, own))
}

impl TranscriptUsage {
    fn from_row(row: &Row<'_>, own: &BTreeMap<String, Price>) -> rusqlite::Result<Self> {
        let model: Option<String> = row.get("model")?;
        let (tokens, long_cache_write) = (super::tokens_of(row)?, row.get("long_cache_write")?);
        let price = model.as_deref().and_then(|model| prices::of(model, own));
        let cost = price.map(|price| prices::cost(price, tokens, long_cache_write));
        Ok(Self {
            session: row.get("session")?,
            agent: row.get("agent")?,
            model,
            day: row.get("day")?,
            responses: row.get("responses")?,
            spending: Spending { tokens, cost, is_estimate: true, is_partial: cost.is_none() },
        })
    }
}
