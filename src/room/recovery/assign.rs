//! Corrects whose uncommitted work a file holds.

use super::Recovery;
use crate::claims::{self, Origin};
use crate::error::{Error, Result};
use crate::git::{ContentForm, FileSource, Location};
use crate::ids::SessionId;
use crate::journal::{self, Edit, EditKind, EditSource, Operation, Snapshot};
use crate::room::ActiveSession;
use crate::sessions::Session;
use crate::store::Tx;
use crate::text;

impl Recovery<'_, &ActiveSession<'_>> {
    /// Gives the dirty files at or below `paths` to the named session, and says which they were.
    ///
    /// In a file that commands have changed, only those changes move, since only they can be a
    /// wrong guess. Any other file moves whole.
    pub fn assign(&self, name: &str, paths: &[Location]) -> Result<(Session, Vec<Location>)> {
        let to = self.require_named(name)?;
        let mut files: Vec<Location> =
            self.changes()?.into_iter().map(|it| it.change.file).collect();
        if let Some(clean) = paths.iter().find(|path| !files.iter().any(|file| path.contains(file)))
        {
            return Err(Error::new(format!("`{}` has no uncommitted changes", clean.path))
                .detail("nothing was changed")
                .hint("`huddle changes` lists the files that have"));
        }
        files.retain(|file| paths.iter().any(|path| path.contains(file)));
        let (mut moves, mut by_hand) = (Vec::new(), Vec::new());
        for (file, work) in self.room.ownership().work(&files)? {
            let has_hand_edits = work.authors().contains(&SessionId::PERSON);
            let mut edits = work.edits;
            edits.retain(|edit| edit.kind != EditKind::Undo);
            if edits.iter().any(Edit::is_by_command) {
                edits.retain(Edit::is_by_command);
            } else if edits.is_empty() || has_hand_edits && self.session.is_person() {
                by_hand.extend((!to.is_person()).then_some(file));
            }
            moves.push((file, edits));
        }
        self.require_say_in(&moves)?;

        let is_live = !to.is_person() && to.is_live(&self.room.repo.room_dir());
        self.journal_as_work_of(to.id, &by_hand)?;
        for (file, edits) in &moves {
            self.room.store.write(|tx| {
                edits
                    .iter()
                    .try_for_each(|edit| journal::reassign(tx, edit, to.id, self.session.id))?;
                self.move_claim(tx, file, edits, is_live.then_some(to.id))
            })?;
        }
        Ok((to, files))
    }

    /// From an agent's shell, only what is or may be its own, or this would be a way round the guard.
    fn require_say_in(&self, moves: &[(&Location, Vec<Edit>)]) -> Result<()> {
        let me = self.session.id;
        let is_mine = |edit: &Edit| edit.session == me || edit.suspects.contains(&me);
        let others =
            moves.iter().filter(|(_, edits)| edits.is_empty() || !edits.iter().all(is_mine));
        match text::list(others.map(|(file, _)| &file.path), 10) {
            files if files.is_empty() || self.session.is_person() => Ok(()),
            files => Err(Error::new(format!("only the user can reassign {files}"))
                .detail("nothing was changed")
                .hint("name just the files that are yours or unsure, or ask the user to run this")),
        }
    }

    fn journal_as_work_of(&self, session: SessionId, files: &[&Location]) -> Result<()> {
        let (room, at) = (self.room, self.room.now());
        for same in files.chunk_by(|one, other| one.checkout == other.checkout) {
            let checkout = &same[0].checkout;
            let paths = same.iter().map(|file| &file.path);
            let mut committed =
                checkout.contents(FileSource::Head, paths, ContentForm::CheckedOut)?;
            let head = room.repo.head(&checkout.id).commit;
            let operation = Operation {
                source: EditSource::Command,
                ..Operation::new(session, EditKind::Edit, at, head)
            };
            for file in same {
                let now: Snapshot = room.snapshot(file)?;
                let before = now.with_content(committed.remove(&file.path));
                let blobs = [room.blob_of(file, &before)?, room.blob_of(file, &now)?];
                room.write_with_blobs(&blobs, |tx| {
                    journal::record(tx, &operation, file, before.version, now.version)
                })?;
            }
        }
        Ok(())
    }

    pub(in crate::room) fn move_claim(
        &self,
        tx: &Tx<'_>,
        file: &Location,
        moved: &[Edit],
        to: Option<SessionId>,
    ) -> Result<()> {
        let case = self.room.case;
        let was_for_them = |claim: &claims::Claim| {
            claim.origin == Origin::Automatic
                && moved.iter().any(|edit| edit.session == claim.session)
        };
        for claim in claims::on_file(tx, file, case)?.iter().filter(|it| was_for_them(it)) {
            claims::lapse(tx, claim)?;
        }
        let (held, by_line) = (claims::on_file(tx, file, case)?, self.room.claims_by_line()?);
        let leaves_room = |claim: &claims::Claim| {
            by_line && claim.origin == Origin::Automatic && Some(claim.session) != to
        };
        match to.filter(|_| self.room.claims_by_editing(file) && held.iter().all(leaves_room)) {
            Some(session) => claims::add_automatic(tx, session, file, case),
            None => Ok(()),
        }
    }
}
