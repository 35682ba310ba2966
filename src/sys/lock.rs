//! Named locks in the room. The system frees one however its holder ends.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::files;
use crate::error::{Error, Result};

const POLL: Duration = Duration::from_millis(10);

pub struct Lock {
    file: File,
}

impl Lock {
    /// `None` if another process still holds it after `timeout`. Allow a little even for a mere
    /// try, because [`Self::is_held`] takes the lock for a moment.
    pub fn try_acquire(room_dir: &Path, name: &str, timeout: Duration) -> Result<Option<Self>> {
        files::create_private_folder(&folder(room_dir))?;
        let file = fs_err::File::create(folder(room_dir).join(name))?.into_file();
        let started = Instant::now();
        while let Err(error) = fs2::FileExt::try_lock_exclusive(&file) {
            if error.raw_os_error() != fs2::lock_contended_error().raw_os_error() {
                return Err(Error::new(format!("cannot take the {name} lock: {error}"))
                    .hint("keep the repository on a file system that has file locks"));
            }
            if started.elapsed() >= timeout {
                return Ok(None);
            }
            std::thread::sleep(POLL);
        }
        Ok(Some(Self { file }))
    }

    pub fn acquire(room_dir: &Path, name: &str, timeout: Duration) -> Result<Self> {
        Self::try_acquire(room_dir, name, timeout)?.ok_or_else(|| {
            Error::new(format!("another Huddle has held the {name} lock for {timeout:?}"))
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

/// Locks a mutex whose value stays usable if a thread has panicked with it.
pub fn locked<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
