//! Tells a command's first try from its repeat, even while the database cannot be written.

use std::path::{Path, PathBuf};

use crate::ids::SessionName;
use crate::sys::files;

/// A command that is stopped if its files cannot be saved. It leaves an empty file, by which the
/// repeat is known and passes, however this try ends.
pub struct FirstTry(PathBuf);

impl FirstTry {
    pub fn of(room_dir: &Path, session: &SessionName, fingerprint: &str) -> Self {
        Self(folder(room_dir, session).join(fingerprint))
    }

    /// Says whether this is the first. Where no file can be left it is not, since a repeat would
    /// never pass.
    pub fn begin(&self) -> bool {
        self.0.parent().is_some_and(|folder| files::create_private_folder(folder).is_ok())
            && std::fs::File::create_new(&self.0).is_ok()
    }

    /// Makes the next try a first one again.
    pub fn forget(&self) {
        drop(std::fs::remove_file(&self.0));
    }

    pub fn forget_all(room_dir: &Path, session: &SessionName) {
        drop(std::fs::remove_dir_all(folder(room_dir, session)));
    }
}

fn folder(room_dir: &Path, session: &SessionName) -> PathBuf {
    room_dir.join("tries").join(session.as_str())
}
