//! Finds what Copilot's model said last, which its hooks leave to the transcript.

use std::fs::File;
use std::io::{Seek as _, SeekFrom};
use std::path::Path;
use std::time::{Duration, Instant};

use serde_json::Value;

use crate::sys::files;
use crate::text;

/// The message is among the last few events, however long the transcript.
const TAIL_BYTES: usize = 256 << 10;
/// Copilot writes the transcript in the background, so it can lag behind the hook.
const MAX_LAG: Duration = Duration::from_millis(500);
const POLL: Duration = Duration::from_millis(20);

/// For the hook at the end of a turn.
pub(super) fn read(transcript: &Path) -> Option<String> {
    let started = Instant::now();
    loop {
        let tail = tail(transcript)?;
        let events = tail.lines().rev().filter_map(|line| serde_json::from_str::<Value>(line).ok());
        let mut events = events.take_while(|event| event["type"] != "user.message");
        // A hook that has ended is that of the turn before.
        let stop = events.find(|event| event["data"]["hookType"] == "agentStop");
        if stop.is_some_and(|event| event["type"] == "hook.start") {
            let message = events.find(|event| event["type"] == "assistant.message")?;
            return message["data"]["content"].as_str().map(str::to_owned);
        }
        if started.elapsed() > MAX_LAG {
            return None;
        }
        std::thread::sleep(POLL);
    }
}

fn tail(transcript: &Path) -> Option<String> {
    let size = transcript.metadata().ok().filter(std::fs::Metadata::is_file)?.len();
    let mut file = File::open(transcript).ok()?;
    file.seek(SeekFrom::Start(size.saturating_sub(TAIL_BYTES as u64))).ok()?;
    Some(text::decode(&files::read_up_to(file, TAIL_BYTES).ok()?))
}
