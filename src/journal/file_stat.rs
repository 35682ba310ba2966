//! A cheap sign that a file may have changed.

use std::fs::Metadata;
use std::time::{Duration, UNIX_EPOCH};

use siphasher::sip::SipHasher13;

use crate::git::Location;
use crate::sys::files::{self, FileId};
use crate::sys::sql::sql_newtype;

/// FAT keeps times to two seconds.
pub const COARSE_TICK: Duration = Duration::from_secs(2);

/// A hash of a file's size, time, mode and inode. A new one is only a reason to read the file again.
///
/// Rooms store it, so neither the hash nor the bytes that go into it may change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FileStat(i64);
sql_newtype!(FileStat);

impl FileStat {
    pub fn of(file: &Location) -> Self {
        let Ok(metadata) = file.absolute().symlink_metadata() else { return Self::hash(&[]) };
        let (mode, id) = (files::mode(&metadata), FileId::from(&metadata));
        Self::of_parts(metadata.len(), modified(&metadata), mode, id.0)
    }

    /// Also changes when a write keeps the size and puts the old time back, as `cp -p` may.
    ///
    /// Where a file system keeps whole seconds, a file that is written twice in one looks unchanged.
    /// So while such a file is that new, it gets a stat that it will never have again.
    pub fn with_change_time(found: Option<&Metadata>) -> Self {
        let Some(metadata) = found else { return Self::hash(&[]) };
        let modified = modified(metadata);
        let is_coarse = modified.subsec_nanos() == 0;
        let age = is_coarse.then(|| (UNIX_EPOCH + modified).elapsed().ok()).flatten();
        let plain = Self::of_parts(
            metadata.len(),
            modified,
            files::mode(metadata),
            FileId::from(metadata).0,
        );
        Self::hash(&[
            &plain.0.to_le_bytes(),
            &files::change_time(metadata).unwrap_or_default().as_nanos().to_le_bytes(),
            &age.filter(|age| *age < COARSE_TICK).unwrap_or_default().as_nanos().to_le_bytes(),
        ])
    }

    fn of_parts(size: u64, modified: Duration, mode: u32, inode: u64) -> Self {
        const HAS_TIME: u64 = 1;
        Self::hash(&[
            &size.to_le_bytes(),
            &HAS_TIME.to_le_bytes(),
            &modified.as_secs().to_le_bytes(),
            &modified.subsec_nanos().to_le_bytes(),
            &mode.to_le_bytes(),
            &inode.to_le_bytes(),
        ])
    }

    fn hash(parts: &[&[u8]]) -> Self {
        Self(SipHasher13::new().hash(&parts.concat()).cast_signed())
    }
}

fn modified(metadata: &Metadata) -> Duration {
    metadata.modified().ok().and_then(|at| at.duration_since(UNIX_EPOCH).ok()).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_are_those_that_released_rooms_hold() {
        let modified = Duration::new(1_700_000_000, 123_456_789);
        assert_eq!(
            FileStat::of_parts(1_234, modified, 0o644, 42),
            FileStat(-820_852_940_507_123_291)
        );
        assert_eq!(FileStat::hash(&[]), FileStat(-3_315_872_660_926_475_476), "a missing file");
    }
}
