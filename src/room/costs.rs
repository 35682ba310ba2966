//! What the sessions have cost: workers by their launches, and the others by their transcripts.
//!
//! Nothing here writes to the room's own database, or is called from a hook.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::{BUSY_TIMEOUT, Room};
use crate::agents::{self, Agent};
use crate::error::{Error, ErrorKind, Result};
use crate::ids::SessionName;
use crate::sessions::conversations::{self, Conversation};
use crate::store::{self, Store};
use crate::sys::time::Timestamp;
use crate::usage::transcripts::{self, KnownTranscript, Reading, TranscriptUsage};
use crate::usage::{self, Launch, Spending};

pub struct Costs<'a> {
    pub(super) room: &'a Room,
}

/// All that was used since some time, oldest first. No response is in both lists.
#[derive(Default)]
pub struct CostReport {
    pub launches: Vec<Launch>,
    pub hand_opened: Vec<TranscriptUsage>,
    /// Why some of what was opened by hand is missing.
    pub problems: Vec<Error>,
}

impl Costs<'_> {
    /// Each session's cost so far. It reads only what the transcripts have gained, which takes
    /// seconds the first time if they are large, and otherwise a `stat` of each.
    pub fn refresh_by_session(&self) -> Result<BTreeMap<SessionName, Spending>> {
        let report = self.refresh_since(Timestamp::default())?;
        let launched =
            report.launches.iter().filter_map(|it| Some((it.worker.clone()?, it.into())));
        let opened = report.hand_opened.into_iter().map(|it| (it.session, it.spending));
        let mut sums = BTreeMap::<_, Spending>::new();
        for (session, spending) in launched.chain(opened) {
            *sums.entry(session).or_default() += spending;
        }
        Ok(sums)
    }

    pub fn refresh_since(&self, start: Timestamp) -> Result<CostReport> {
        let (db, folder) = (&self.room.store, self.room.repo.room_dir());
        let conversations = conversations::with_transcripts(db)?;
        let mut report = CostReport { launches: usage::since(db, start)?, ..CostReport::default() };
        if conversations.is_empty() && !store::COSTS.exists_in(&folder) {
            return Ok(report);
        }
        let mut read = || {
            let clock = &self.room.environment.clock;
            let cache = Store::open(&store::COSTS, &folder, clock, BUSY_TIMEOUT)?;
            report.problems = self.catch_up(&cache, &conversations)?;
            transcripts::since(&cache, start, &self.room.settings.prices)
        };
        let found = read().or_else(|error| match error.kind {
            // All that is lost is the usage of transcripts that are gone.
            ErrorKind::RoomCorrupt => store::COSTS.delete_from(&folder).and_then(|()| read()),
            _ => Err(error),
        });
        match found {
            Ok(usage) => report.hand_opened = usage,
            Err(error) => {
                report.problems.push(
                    Error::new("sessions that were opened by hand cannot be counted")
                        .detail(format!("`{}`: {}", store::COSTS.file_name, error.message)),
                );
            }
        }
        Ok(report)
    }

    /// Counts what is new in each transcript, and gives the errors of those that cannot be read. The
    /// cache is locked only to save what has been read.
    fn catch_up(&self, cache: &Store, conversations: &[Conversation]) -> Result<Vec<Error>> {
        let mut known = transcripts::known(cache)?;
        let (mut seen, mut problems, mut has_read) = (HashSet::new(), Vec::new(), false);
        for conversation in conversations {
            let agent = agents::find(conversation.agent.as_str());
            let Some(format) = agent.and_then(Agent::transcripts) else { continue };
            let own = std::iter::once(conversation.transcript.clone());
            let files = own.chain(format.subagent_transcripts(&conversation.transcript));
            for file in files.filter(|file| seen.insert(file.clone())) {
                let bookmark = take_over(cache, &mut known, &file, &conversation.session)?;
                match transcripts::read_on(&file, format, bookmark) {
                    Ok(None) => {}
                    Ok(Some(mut reading)) => {
                        self.drop_launched(&mut reading, conversation)?;
                        cache.write(|tx| transcripts::record(tx, &file, conversation, &reading))?;
                        has_read = true;
                    }
                    Err(error) => problems.push(error.into()),
                }
            }
        }
        if has_read {
            let oldest = self.room.now() - self.room.settings.limits.history_age.duration();
            cache.write(|tx| transcripts::forget(tx, oldest, known.keys()))?;
        }
        Ok(problems)
    }

    /// The person may resume or fork a worker's conversation, whose launches have been counted.
    fn drop_launched(&self, reading: &mut Reading, conversation: &Conversation) -> Result<()> {
        let is_inherited = |at: Timestamp| at < conversation.first_seen;
        if reading.responses.iter().any(|response| is_inherited(response.at)) {
            let mut launches = usage::since(&self.room.store, Timestamp::default())?;
            launches.retain(|launch| launch.agent == conversation.agent);
            let is_launched =
                |at| launches.iter().any(|it| (it.started_at..=it.seen_at).contains(&at));
            reading.responses.retain(|it| !(is_inherited(it.at) && is_launched(it.at)));
        }
        Ok(())
    }
}

/// Takes a transcript's bookmark out of `known`, and makes its usage that of `session`.
fn take_over(
    cache: &Store,
    known: &mut HashMap<PathBuf, KnownTranscript>,
    file: &Path,
    session: &SessionName,
) -> Result<Option<transcripts::Bookmark>> {
    let Some(earlier) = known.remove(file) else { return Ok(None) };
    if earlier.session != *session {
        cache.write(|tx| transcripts::reassign(tx, file, session))?;
    }
    Ok(Some(earlier.bookmark))
}
