//! Takes the checkpoints before a command, and finds what it would destroy that is not saved.

use std::collections::BTreeSet;

use super::Guard;
use super::decision::Halt;
use super::shell::{CommandReview, ShellCall};
use crate::error::Result;
use crate::git::{Checkout, ContentForm, FileSource, Location};
use crate::ids::SessionId;
use crate::journal::commands::NamedPaths;
use crate::journal::{self, Snapshot};
use crate::notices;
use crate::sessions::marks::{self, Mark};

#[derive(Default)]
pub(super) struct SaveOutcome {
    /// Why something that the command would destroy is not in the journal.
    pub at_risk: Option<Halt>,
    /// For the person, if other files are not.
    pub warning: Option<String>,
}

impl Guard<'_> {
    pub(super) fn save_before(
        &self,
        call: &ShellCall<'_>,
        reached: &BTreeSet<Checkout>,
        review: &mut CommandReview,
    ) -> Result<SaveOutcome> {
        let (room, mut scans) = (self.room, std::mem::take(&mut review.scans));
        let is_at_risk =
            |file: &Location| review.discarded.contains(file) || review.files.destroys(file);
        let names = NamedPaths::of(call.text, &room.repo.here().root);
        let is_urgent = |file: &Location| is_at_risk(file) || names.includes(&file.path);
        self.save_staged(&review.partly_staged)?;

        // A script can reach the worktrees that lie inside its own checkout, though it seldom does.
        let mut checkouts = reached.clone();
        if call.script.may_write_unnamed_files() {
            let is_inner =
                |it: &Checkout| reached.iter().any(|outer| it.root.starts_with(&outer.root));
            checkouts.extend(room.repo.checkouts().into_iter().filter(is_inner));
        }
        let (mut too_large, mut unread) = (Vec::new(), Vec::new());
        for checkout in &checkouts {
            let scan = match scans.iter().position(|scan| scan.checkout == *checkout) {
                Some(scanned) => scans.swap_remove(scanned),
                None => room.checkpoints().scan(checkout)?,
            };
            too_large.extend(
                scan.too_large.iter().filter(|it| is_at_risk(it)).map(|it| it.path.clone()),
            );
            unread.extend(room.checkpoints().before_command(scan, &is_urgent)?);
        }
        let at_risk = match too_large[..] {
            [] => unread.iter().any(is_at_risk).then_some(Halt::TooSlow),
            _ => Some(Halt::TooLarge(too_large)),
        };
        let told = Mark::Told { about: SessionId::PERSON, topic: "unsaved files" };
        let is_news = at_risk.is_none()
            && !unread.is_empty()
            && room.store.write(|tx| marks::set(tx, self.session.id, told))?;
        Ok(SaveOutcome { at_risk, warning: is_news.then(|| notices::not_saved_yet(&unread)) })
    }

    /// A checkpoint has only what is on disk.
    fn save_staged(&self, files: &BTreeSet<Location>) -> Result<()> {
        let (room, at) = (self.room, self.room.now());
        for checkout in files.iter().map(|file| &file.checkout).collect::<BTreeSet<_>>() {
            let paths =
                files.iter().filter(|file| file.checkout == *checkout).map(|file| &file.path);
            let (mut staged, limit) = (Vec::new(), room.settings.limits.journal_file.value());
            checkout.read_files(
                FileSource::Index,
                paths,
                ContentForm::CheckedOut,
                limit,
                |path, file| {
                    staged.push((checkout.at(path), Snapshot::from_git(file)));
                },
            )?;
            for (file, content) in staged {
                let blob = [room.blob_of(&file, &content)?];
                room.write_with_blobs(&blob, |tx| {
                    journal::save(tx, self.session.id, at, &file, content.version)
                })?;
            }
        }
        Ok(())
    }
}
