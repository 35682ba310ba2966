//! Resumes from a shared file's kept weave, so that a hook's time does not grow with the file's history.
//!
//! A kept weave is of the content that one edit left, which never changes. So it cannot drift: at
//! worst it is behind, and the edits since then bring it up to date.

use rusqlite::params;

use super::replay::Replay;
use crate::error::Result;
use crate::git::{CommitId, Location};
use crate::journal::{Edit, EditId, Snapshot};
use crate::lines::{StoredWeave, Weave};
use crate::store::Db;

pub(super) struct KeptWeave {
    pub stored: StoredWeave,
    first_edit: EditId,
    pub last_edit: Edit,
    pub head: Option<CommitId>,
}

impl KeptWeave {
    pub fn load(db: &Db, file: &Location) -> Result<Option<Self>> {
        let sql = "SELECT runs, removed, first_edit, weaves.head AS woven_on, edits.*
                   FROM weaves JOIN edits ON id = last_edit WHERE weaves.checkout = ? AND weaves.path = ?";
        db.row(sql, params![file.checkout.id, file.path], |row| {
            Ok(Self {
                stored: StoredWeave { runs: row.get(0)?, removed: row.get(1)? },
                first_edit: row.get(2)?,
                head: row.get(3)?,
                last_edit: Edit::from_row(row)?,
            })
        })
    }

    pub fn resume<'a>(&self, db: &'a Db, now: &'a Snapshot) -> Result<Option<Replay<'a>>> {
        let version = self.last_edit.after;
        let weave = if version == now.version {
            Weave::load(&self.stored, now.bytes())
        } else {
            Weave::load(&self.stored, Snapshot::load(db, version)?.bytes())
        };
        Ok(weave.map(|weave| Replay {
            db,
            now,
            weave,
            digest: version.map(|it| it.digest),
            head: self.head.clone(),
            first_edit: Some(self.first_edit),
            last_edit: Some(self.last_edit.id),
        }))
    }
}
