//! Has automatic claims follow their lines into a file that has been renamed.

use super::Claims;
use crate::claims::{self, Origin};
use crate::error::Result;
use crate::git::Location;
use crate::journal::{Edit, Snapshot, blobs};
use crate::room::ActiveSession;

impl Claims<'_, &ActiveSession<'_>> {
    /// Is called before each edit, with the journal's `newest` row on the file. So it goes no further
    /// unless the file has only just appeared, with a content that is not new to the journal.
    pub(in crate::room) fn follow_rename(
        &self,
        file: &Location,
        now: &Snapshot,
        newest: Option<&Edit>,
    ) -> Result<()> {
        let (room, db) = (self.room, &self.room.store);
        let Some(version) = now.version.filter(|_| !now.bytes().is_empty()) else { return Ok(()) };
        let has_appeared = match newest {
            Some(edit) => {
                edit.before.is_none()
                    || !edit.kind.is_change() && crate::journal::latest(db, file)?.is_none()
            }
            None => blobs::size_of(db, version.digest)?.is_some(),
        };
        if !has_appeared || !room.claims_by_line()? {
            return Ok(());
        }
        let is_on_a_gone_file = |claim: &claims::Claim| match &claim.target {
            claims::Target::Paths { checkout, pattern } => {
                claim.origin == Origin::Automatic
                    && *checkout == file.checkout.id
                    && !file.checkout.absolute(pattern.base()).exists()
            }
            claims::Target::Resource(_) => false,
        };
        if !claims::all(db)?
            .iter()
            .any(|claim| claim.session != self.session.id && is_on_a_gone_file(claim))
        {
            return Ok(());
        }
        let Some(renamed) = room.ownership().lines(file, now, &[])?.and_then(|lines| lines.renamed)
        else {
            return Ok(());
        };
        db.write(|tx| {
            let held = claims::on_file(tx, file, room.case)?;
            for claim in claims::on_file(tx, &file.checkout.at(renamed.from), room.case)? {
                if claim.origin == Origin::Automatic
                    && held
                        .iter()
                        .all(|it| it.origin == Origin::Automatic && it.session != claim.session)
                {
                    claims::add_automatic(tx, claim.session, file, room.case)?;
                }
            }
            Ok(())
        })
    }
}
