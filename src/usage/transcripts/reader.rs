//! Reads what a transcript has gained since it was last read.

use std::io::{self, BufRead as _, BufReader, Read as _, Seek as _, SeekFrom};
use std::path::Path;

use fs_err::File;

use crate::agents::transcript::{ModelResponse, TranscriptContext, TranscriptFormat};
use crate::journal::FileStat;
use crate::sys::digest::Digest;
use crate::sys::files;

/// Far more than a model can write in one response. A longer line is a tool's output or an image.
const MAX_LINE_BYTES: u64 = 16 << 20;
const TAIL_BYTES: u64 = 4 << 10;
const BUFFER_BYTES: usize = 256 << 10;

/// Where reading stopped, which is always at the end of a line.
///
/// Losing one costs only time, since a response that is read again is still counted once.
#[derive(Clone)]
pub struct Bookmark {
    pub(super) stat: FileStat,
    pub(super) offset: u64,
    /// Of the bytes before `offset`, which differ if the file has been truncated or replaced.
    pub(super) tail: Digest,
    pub(super) context: TranscriptContext,
}

pub struct Reading {
    pub responses: Vec<ModelResponse>,
    pub bookmark: Bookmark,
}

/// `None` if the file is as it was at the `bookmark`, or is not there.
pub fn read_on(
    path: &Path,
    format: &dyn TranscriptFormat,
    bookmark: Option<Bookmark>,
) -> io::Result<Option<Reading>> {
    let metadata = files::if_present(fs_err::metadata(path))?.filter(std::fs::Metadata::is_file);
    let stat = FileStat::with_change_time(metadata.as_ref());
    if metadata.is_none() || bookmark.as_ref().is_some_and(|it| it.stat == stat) {
        return Ok(None);
    }
    let mut file = File::open(path)?;
    let (mut offset, mut context) = match bookmark {
        Some(it) if tail(&mut file, it.offset)? == it.tail => (it.offset, it.context),
        _ => (0, TranscriptContext::default()),
    };
    file.seek(SeekFrom::Start(offset))?;

    let mut source = BufReader::with_capacity(BUFFER_BYTES, &mut file);
    let (mut line, mut responses, mut skipped) = (Vec::new(), Vec::new(), 0);
    loop {
        line.clear();
        let length = source.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut line)? as u64;
        if line.ends_with(b"\n") {
            if skipped == 0 {
                responses.extend(format.responses(&line, &mut context));
            }
            offset += std::mem::take(&mut skipped) + length;
        } else if length == MAX_LINE_BYTES {
            skipped += length;
        } else {
            // Anything after the last line break is still being written.
            break;
        }
    }
    responses.retain(|response| response.tokens.total() > 0);
    let bookmark = Bookmark { stat, offset, tail: tail(&mut file, offset)?, context };
    Ok(Some(Reading { responses, bookmark }))
}

fn tail(file: &mut File, end: u64) -> io::Result<Digest> {
    let start = file.seek(SeekFrom::Start(end.saturating_sub(TAIL_BYTES)))?;
    let mut bytes = Vec::new();
    file.take(end - start).read_to_end(&mut bytes)?;
    Ok(Digest::of(bytes))
}
