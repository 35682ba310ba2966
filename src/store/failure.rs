//! Says what a database failure means for the person, and what to do about it.

use std::io;
use std::path::Path;

use rusqlite::ErrorCode;

use crate::error::{Error, ErrorKind};

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        let explained = match error.sqlite_error_code() {
            Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked) => Self::new(
                "the room's database is locked by another process",
            )
            .hint("try again; if it stays locked, close whatever has `.git/huddle/room.db` open"),
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => {
                Self::new("the room's database is corrupt")
                    .hint("move `.git/huddle/room.db*` aside, and Huddle starts a new room")
            }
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

fn read_only() -> Error {
    Error::new("the room cannot be written from here")
        .kind(ErrorKind::RoomReadOnly)
        .hint("run this outside any sandbox, as a user who can write `.git/huddle`")
}
