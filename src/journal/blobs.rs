//! The journal's contents, each stored once.
//!
//! A small one is stored as it is. A larger one is compressed against a *base*, an earlier content
//! of the same file, so it costs about as much as the lines that differ. A base has no base of its
//! own, so loading any content reads two rows at most.

use std::io::{Read as _, Write as _};

use rusqlite::params;

use super::{FileVersion, Snapshot};
use crate::error::{Error, Result};
use crate::store::{Db, Tx};
use crate::sys::digest::Digest;

/// Up to a database page, compressing costs a hook more time than it saves space.
const MAX_PLAIN_BYTES: usize = 4 << 10;
/// About what can be written in a few milliseconds.
pub const BATCH_BYTES: usize = 1 << 20;
/// Lets a match reach back over a whole base. zstd shrinks it to what the contents need.
const WINDOW_LOG: u32 = 27;

/// A content that is ready to store. Making one is the slow part, and needs no write lock.
pub struct Blob {
    pub version: Option<FileVersion>,
    row: Option<Row>,
}

struct Row {
    digest: Digest,
    form: Form,
    bytes: Vec<u8>,
}

enum Form {
    /// It is in the journal already.
    Stored,
    Plain,
    Compressed {
        size: usize,
        base: Option<Digest>,
    },
}

impl Blob {
    /// `similar` looks up the version that it most likely resembles.
    pub fn of(
        db: &Db,
        snapshot: &Snapshot,
        similar: impl FnOnce() -> Result<Option<FileVersion>>,
    ) -> Result<Self> {
        let version = snapshot.version;
        let (Some(FileVersion { digest, .. }), Some((_, content))) = (version, snapshot.parts())
        else {
            return Ok(Self { version, row: None });
        };
        if content.len() <= MAX_PLAIN_BYTES {
            let row = Row { digest, form: Form::Plain, bytes: content.to_vec() };
            return Ok(Self { version, row: Some(row) });
        }
        if size_of(db, digest)?.is_some() {
            return Ok(Self {
                version,
                row: Some(Row { digest, form: Form::Stored, bytes: Vec::new() }),
            });
        }
        let base = similar()?.map(|it| usable_base(db, it.digest)).transpose()?.flatten();
        let prefix = base.map(|base| load(db, base)).transpose()?.flatten();
        let bytes = compress(content, prefix.as_deref().unwrap_or_default())?;
        let form = Form::Compressed { size: content.len(), base: prefix.and(base) };
        Ok(Self { version, row: Some(Row { digest, form, bytes }) })
    }

    /// How many bytes storing it writes.
    pub fn stored_bytes(&self) -> usize {
        self.row.as_ref().map_or(0, |row| row.bytes.len())
    }

    /// How many of these one transaction should store.
    pub fn batch_length(blobs: &[Self]) -> usize {
        let mut bytes = 0;
        let fits = |blob: &&Self| {
            let has_room = bytes < BATCH_BYTES;
            bytes += blob.stored_bytes().max(MAX_PLAIN_BYTES);
            has_room
        };
        blobs.iter().take_while(fits).count()
    }

    pub fn store(&self, tx: &Tx<'_>) -> Result<()> {
        let Some(Row { digest, form, bytes }) = &self.row else { return Ok(()) };
        // The journal may have been trimmed since this was made.
        let require = |digest| {
            size_of(tx, digest)?
                .map(drop)
                .ok_or_else(|| Error::new("the journal was being trimmed").hint("try again"))
        };
        match *form {
            Form::Stored => require(*digest),
            Form::Plain => {
                let sql = "INSERT OR IGNORE INTO blobs (digest, content) VALUES (?, ?)";
                tx.execute(sql, params![digest, bytes]).map(drop)
            }
            Form::Compressed { size, base } => {
                base.map_or(Ok(()), require)?;
                let sql = "INSERT OR IGNORE INTO compressed_blobs (digest, size, base, content)
                           VALUES (?, ?, ?, ?)";
                tx.execute(sql, params![digest, size.cast_signed(), base, bytes]).map(drop)
            }
        }
    }
}

impl Snapshot {
    pub fn load(db: &Db, version: Option<FileVersion>) -> Result<Self> {
        let content = version.map(|version| load(db, version.digest)).transpose()?;
        Ok(Self { version, content: content.flatten() })
    }
}

/// `None` for a content that was too large to keep.
fn load(db: &Db, digest: Digest) -> Result<Option<Vec<u8>>> {
    let sql = "SELECT content, base FROM compressed_blobs WHERE digest = ?";
    let compressed: Option<(Vec<u8>, Option<Digest>)> =
        db.row(sql, [digest], |row| row.try_into())?;
    let Some((frame, base)) = compressed else {
        return db.row("SELECT content FROM blobs WHERE digest = ?", [digest], |row| row.get(0));
    };
    let prefix = base.map(|base| load(db, base)).transpose()?.flatten().unwrap_or_default();
    let mut content = Vec::new();
    zstd::Decoder::with_ref_prefix(&frame[..], &prefix)?.read_to_end(&mut content)?;
    Ok(Some(content))
}

/// The size of a content, without loading it. `None` if it was too large to keep.
pub fn size_of(db: &Db, digest: Digest) -> Result<Option<usize>> {
    let sql = "SELECT size FROM compressed_blobs WHERE digest = ?1
               UNION ALL SELECT length(content) FROM blobs WHERE digest = ?1";
    Ok(db.row(sql, [digest], |row| row.get::<_, u32>(0))?.map(|size| size as usize))
}

/// The base of `similar`, or `similar` itself. As a file drifts from its base the differences grow,
/// so once they have cost as much as the base did, there is none, and the next content becomes one.
fn usable_base(db: &Db, similar: Digest) -> Result<Option<Digest>> {
    let sql = "WITH candidate AS (
                   SELECT coalesce((SELECT base FROM compressed_blobs WHERE digest = ?1), ?1) AS id
               ), cost AS (
                   SELECT length(content) AS bytes FROM compressed_blobs, candidate WHERE digest = id
                   UNION ALL SELECT length(content) FROM blobs, candidate WHERE digest = id
               )
               SELECT id FROM candidate, cost
               WHERE bytes > (SELECT total(length(content)) FROM compressed_blobs WHERE base = id)";
    db.row(sql, [similar], |row| row.get(0))
}

fn compress(content: &[u8], prefix: &[u8]) -> std::io::Result<Vec<u8>> {
    let level = zstd::DEFAULT_COMPRESSION_LEVEL;
    let mut encoder = zstd::Encoder::with_ref_prefix(Vec::new(), level, prefix)?;
    encoder.set_pledged_src_size(Some(content.len() as u64))?;
    encoder.include_checksum(true)?;
    encoder.window_log(WINDOW_LOG)?;
    encoder.long_distance_matching(!prefix.is_empty())?;
    encoder.write_all(content)?;
    encoder.finish()
}
