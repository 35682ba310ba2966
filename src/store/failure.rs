//! Says what a database failure means for the person, and what to do about it.

use std::io;
use std::path::Path;

use rusqlite::{ErrorCode, ffi};

use crate::error::{Error, ErrorKind};

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        let extended = error.sqlite_error().map(|it| it.extended_code.get());
        let explained = match error.sqlite_error_code() {
            _ if matches!(extended, Some(ffi::SQLITE_IOERR_SHMMAP | ffi::SQLITE_IOERR_SHMOPEN)) => {
                Self::new("this file system cannot hold the room's database")
                    .kind(ErrorKind::NoSharedMemory)
                    .hint("move the repository to a local disk")
            }
            Some(ErrorCode::SystemIoFailure) => {
                Self::new("the room's database cannot be read or written")
                    .hint("check that the disk has room, and is a local one")
            }
            Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked) => Self::new(
                "the room's database is locked by another process",
            )
            .hint("try again; if it stays locked, close whatever has `.git/huddle/room.db` open"),
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => corrupt(),
            Some(ErrorCode::ReadOnly | ErrorCode::CannotOpen | ErrorCode::PermissionDenied) => {
                read_only()
            }
            Some(ErrorCode::DiskFull) => {
                Self::new("the disk is full, so the room cannot be written")
                    .hint("free some space and try again")
            }
            _ => Self::new(format!("the room's database failed: {error}")),
        };
        explained.cause(error)
    }
}

pub(super) fn no_folder(folder: &Path, error: io::Error) -> Error {
    let explained = match error.kind() {
        io::ErrorKind::PermissionDenied | io::ErrorKind::ReadOnlyFilesystem => read_only(),
        _ => Error::new(format!("cannot make the room's folder `{}`: {error}", folder.display())),
    };
    explained.cause(error)
}

pub(super) fn corrupt() -> Error {
    Error::new("the room's database is corrupt")
        .kind(ErrorKind::RoomCorrupt)
        .hint("run `huddle doctor --fix`, which sets it aside and starts a new room")
}

fn read_only() -> Error {
    Error::new("the room cannot be written from here")
        .kind(ErrorKind::RoomReadOnly)
        .hint("run this outside any sandbox, as a user who can write `.git/huddle`")
}
