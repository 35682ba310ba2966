//! Named locks in the room. The system frees one however its holder ends.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use crate::error::{Error, Result};
use crate::files;

const POLL: Duration = Duration::from_millis(10);

pub struct Lock {
    file: File,
}

impl Lock {
    /// `None` if another process still holds it after `patience`. Allow a little even for a mere
    /// try, because [`Self::is_held`] takes the lock for a moment.
    pub fn try_acquire(room_dir: &Path, name: &str, patience: Duration) -> Result<Option<Self>> {
        files::create_private_folder(&folder(room_dir))?;
        let file = fs_err::File::create(folder(room_dir).join(name))?.into_file();
        let started = Instant::now();
        while fs2::FileExt::try_lock_exclusive(&file).is_err() {
            if started.elapsed() >= patience {
                return Ok(None);
            }
            std::thread::sleep(POLL);
        }
        Ok(Some(Self { file }))
    }

    pub fn acquire(room_dir: &Path, name: &str, patience: Duration) -> Result<Self> {
        Self::try_acquire(room_dir, name, patience)?.ok_or_else(|| {
            Error::new(format!("another Huddle has held the {name} lock for {patience:?}"))
                .hint("try again when it has finished")
        })
    }

    /// Probes with a shared lock: two exclusive probes would each take the other for the holder.
    pub fn is_held(room_dir: &Path, name: &str) -> bool {
        File::open(folder(room_dir).join(name))
            .is_ok_and(|file| fs2::FileExt::try_lock_shared(&file).is_err())
    }

    /// For a lock whose holder, if it has one, no longer matters.
    pub fn discard(room_dir: &Path, name: &str) {
        drop(std::fs::remove_file(folder(room_dir).join(name)));
    }

    /// A handle that keeps the lock held, for a child process that may outlive this one.
    pub fn share(&self) -> Result<File> {
        Ok(self.file.try_clone()?)
    }
}

pub fn folder(room_dir: &Path) -> PathBuf {
    room_dir.join("locks")
}
