//! Catches the write of a whole file from an old read, which would drop what others have written since.

use super::Guard;
use super::survey::Survey;
use crate::claims::Target;
use crate::error::Result;
use crate::git::{Location, RepoPath};
use crate::ids::{SessionId, SessionName};
use crate::journal::{self, Edit, EditId, known_edits};
use crate::lines::{Proposal, TouchedLine, Writer};
use crate::room::Proposals;
use crate::room::claims::Overlap;
use crate::sessions;

/// What one session has done to a file during this one's turn, and a write would undo.
#[derive(Clone)]
pub struct StaleWrite {
    pub path: RepoPath,
    pub author: SessionName,
    pub(super) author_id: SessionId,
    pub lines: Vec<TouchedLine>,
}

#[derive(Default)]
pub(super) struct WriteCheck {
    pub stale: Vec<StaleWrite>,
    /// The last edit of each file that has been checked.
    pub checked: Vec<(Location, EditId)>,
}

impl Guard<'_> {
    pub(super) fn check_writes(
        &self,
        proposals: &Proposals,
        survey: &Survey,
    ) -> Result<WriteCheck> {
        let (db, me, mut check) = (&self.room.store, self.session.id, WriteCheck::default());
        for (file, proposal) in proposals {
            let Proposal::Write(content) = proposal else { continue };
            let unseen = known_edits::unseen_by(db, me, file)?;
            let Some(last) = unseen.last() else { continue };
            if !self.room.claims_by_line()? {
                break;
            }
            check.checked.push((file.clone(), last.id));
            if self.is_cleared_by(survey, file, &unseen) {
                continue;
            }
            let Some(mut weave) =
                journal::lines_written_by(db, &unseen, &self.room.snapshot(file)?)?
            else {
                continue;
            };
            let mut touched = weave.change(Writer::Tool(me), content.as_bytes());
            touched.retain(|line| line.author != SessionId::PERSON);
            touched.sort_by_key(|line| line.author);
            for lines in touched.chunk_by(|one, other| one.author == other.author) {
                let author = sessions::get(db, lines[0].author)?;
                let (path, lines) = (file.path.clone(), lines.to_vec());
                check.stale.push(StaleWrite {
                    path,
                    author: author.name,
                    author_id: author.id,
                    lines,
                });
            }
        }
        Ok(check)
    }

    /// Whether all these edits are uncommitted and still held, and the survey has found them untouched.
    fn is_cleared_by(&self, survey: &Survey, file: &Location, unseen: &[Edit]) -> bool {
        let (head, target) = (self.room.repo.head(&file.checkout.id).commit, Target::file(file));
        let is_untouched = |edit: &Edit| {
            edit.session == self.session.id
                || survey.overlaps.get(&(target.clone(), edit.session)) == Some(&Overlap::None)
        };
        unseen.iter().all(|edit| edit.head == head && is_untouched(edit))
    }
}
