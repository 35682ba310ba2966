//! Whether a session is still there. No timer ends one, and "cannot tell" counts as alive.

use std::fs::File;
use std::io::ErrorKind;
use std::path::Path;
use std::time::Duration;

use tempfile::NamedTempFile;

use super::{Session, SessionState};
use crate::agents::SessionKey;
use crate::error::Result;
use crate::ids::SessionName;
use crate::sys::files;
use crate::sys::lock::{self, Lock};
use crate::sys::process::Process;

/// Shows that a session with no process to go by is alive. The system frees the lock
/// however the process ends.
pub struct LifeLock {
    file: NamedTempFile,
}

impl LifeLock {
    pub fn acquire(room_dir: &Path) -> Result<Self> {
        let folder = lock::folder(room_dir);
        files::create_private_folder(&folder)?;
        // A fresh name each time: a recreated file would make a live owner look dead.
        let file = tempfile::Builder::new().prefix("plug-").rand_bytes(12).tempfile_in(folder)?;
        fs2::FileExt::lock_exclusive(file.as_file())?;
        Ok(Self { file })
    }

    /// False once the room has been deleted.
    pub fn is_in_place(&self) -> bool {
        self.file.path().exists()
    }

    pub fn name(&self) -> String {
        self.file.path().file_name().unwrap_or_default().to_string_lossy().into_owned()
    }
}

/// Shows that a hook is waiting to wake a session.
pub struct Listener {
    _lock: Lock,
}

impl Listener {
    /// `None` if the session has a listener already.
    pub fn become_one(room_dir: &Path, session: &SessionName) -> Result<Option<Self>> {
        let lock = Lock::try_acquire(room_dir, &Self::name(session), Duration::from_millis(50))?;
        Ok(lock.map(|lock| Self { _lock: lock }))
    }

    pub fn exists(room_dir: &Path, session: &SessionName) -> bool {
        Lock::is_held(room_dir, &Self::name(session))
    }

    /// For a session that has ended, whose listener is about to see that.
    pub fn dismiss(room_dir: &Path, session: &SessionName) {
        Lock::discard(room_dir, &Self::name(session));
    }

    fn name(session: &SessionName) -> String {
        format!("listener-{session}")
    }
}

impl Session {
    /// Whether it has neither ended nor vanished.
    pub fn is_live(&self, room_dir: &Path) -> bool {
        self.state != SessionState::Ended && !self.has_vanished(room_dir)
    }

    /// Whether its agent has certainly gone without saying so.
    pub fn has_vanished(&self, room_dir: &Path) -> bool {
        match &self.key {
            SessionKey::Lock(name) | SessionKey::Worker(name) => {
                clear_if_abandoned(&lock::folder(room_dir).join(name))
            }
            _ => self.host.is_some_and(Process::is_gone),
        }
    }
}

fn clear_if_abandoned(lock: &Path) -> bool {
    match File::open(lock) {
        // Shared, because two exclusive probes would each take the other for the owner.
        Ok(file) if fs2::FileExt::try_lock_shared(&file).is_ok() => {
            drop(std::fs::remove_file(lock));
            true
        }
        Ok(_) => false,
        Err(error) => error.kind() == ErrorKind::NotFound,
    }
}
