//! Commits a view, and leaves the working files as they are.

use std::collections::BTreeSet;

use super::SessionViews;
use super::checkout::setup_failure;
use super::hook_changes::HookChanges;
use super::view::{View, Viewers};
use crate::error::{Error, ErrorKind, Result};
use crate::events::{self, Event};
use crate::git::{CommitId, Head, PrivateCheckout, RepoPath, TreeId};
use crate::ids::SessionId;
use crate::journal::{self, EditKind, Operation, pending_edits};
use crate::notes::inbox;
use crate::room::recovery::CommitOutcome;
use crate::sessions::marks::{self, Mark};
use crate::sessions::{self, Session, SessionState, heads};
use crate::sys::lock::Lock;
use crate::{notices, text};

/// How often a commit starts again because another has come first.
const MAX_TRIES: usize = 3;

pub struct CommitRequest<'a> {
    pub session: &'a str,
    /// The others whose work goes into the same commit.
    pub with: &'a [String],
    pub message: &'a str,
    /// The view that has passed the tests. Any other is refused.
    pub tested: Option<&'a TreeId>,
}

impl SessionViews<'_> {
    pub fn commit(&self, request: &CommitRequest<'_>) -> Result<CommitOutcome> {
        let (room, recovery) = (self.room, self.session.recovery());
        let session = recovery.require_own_or_any(request.session, "commit")?;
        let with: Vec<Session> =
            request.with.iter().map(|name| recovery.require_named(name)).collect::<Result<_>>()?;
        room.require_writable()?;
        if !room.claims_by_line()? {
            return recovery.commit_files(&session, &with, request.message);
        }
        let _one_at_a_time = Lock::acquire(
            &room.repo.room_dir(),
            "commit",
            room.settings.limits.command_time.duration(),
        )?;
        let viewers = Viewers { session: &session, with: with.iter().map(|it| it.id).collect() };
        self.require_say_in(&viewers)?;
        for _ in 0..MAX_TRIES {
            let view = self.view_of(&viewers)?;
            self.require_foundations(&viewers, &view)?;
            if request.tested.is_some_and(|tested| *tested != view.tree) {
                let problem = "the work or its branch has changed since it was tested";
                return Err(Error::new(problem).kind(ErrorKind::Doubtful));
            }
            let history = view.checkout.history();
            if view.share.files.is_empty()
                || view.head.as_ref().map(|it| history.tree_of(it)).transpose()?.as_ref()
                    == Some(&view.tree)
            {
                return Ok(CommitOutcome { left: view.share.left, ..CommitOutcome::default() });
            }
            view.checkout.require_no_merge()?;
            let Some((commit, changed_by_hooks)) =
                self.run_git_commit(&session, &view, request.message)?
            else {
                continue;
            };
            self.record_commit(&viewers, &view, &commit)?;
            return Ok(CommitOutcome {
                commit: Some(commit),
                files: view.share.files,
                left: view.share.left,
                changed_by_hooks,
            });
        }
        Err(Error::new("other commits keep coming first")
            .detail("nothing was committed")
            .hint("try again"))
    }

    /// From an agent's shell, only the work that its own rests on, or this would be a way round the guard.
    fn require_say_in(&self, viewers: &Viewers<'_>) -> Result<()> {
        if self.session.is_person() || viewers.with.is_empty() {
            return Ok(());
        }
        let (needed, _) = self.with_foundations(viewers.session)?;
        let Some(other) = viewers.with.iter().find(|it| !needed.all().contains(it)) else {
            return Ok(());
        };
        let other = sessions::get(&self.room.store, *other)?.name;
        Err(Error::new(format!(
            "only the user can commit {}'s work, since yours does not rest on it",
            other.to_model()
        ))
        .hint(format!("leave out `--with {other}`; if yours needs that work, ask with a note for it to be committed first")))
    }

    /// A session's view, together with all the work that it rests on.
    pub(super) fn with_foundations<'s>(&self, session: &'s Session) -> Result<(Viewers<'s>, View)> {
        let mut viewers = Viewers { session, with: Vec::new() };
        loop {
            let view = self.view_of(&viewers)?;
            let count = viewers.with.len();
            viewers.with = view
                .share
                .foundations
                .keys()
                .chain(&viewers.with)
                .copied()
                .collect::<BTreeSet<_>>()
                .into_iter()
                .collect();
            if viewers.with.len() == count {
                return Ok((viewers, view));
            }
        }
    }

    fn require_foundations(&self, viewers: &Viewers<'_>, view: &View) -> Result<()> {
        if view.share.foundations.is_empty() {
            return Ok(());
        }
        let (db, name) = (&self.room.store, &viewers.session.name);
        let mut refusal = Error::new(format!("cannot commit {name}'s work alone"));
        for (other, files) in &view.share.foundations {
            let whose = sessions::get(db, *other)?.name;
            let whose = if self.session.is_person() && *other == SessionId::PERSON {
                "your".to_owned()
            } else {
                format!("{}'s", whose.to_model())
            };
            refusal = refusal.detail(format!(
                "it rests on {whose} uncommitted lines in {}: it changes them, or lies within them",
                text::list(files, 10)
            ));
        }
        let mut command = format!("huddle commit {name}");
        for other in viewers.with.iter().chain(view.share.foundations.keys()) {
            command = format!("{command} --with {}", sessions::get(db, *other)?.name);
        }
        Err(refusal.detail("nothing was committed").hint(format!(
            "commit the two together with `{command} -m TEXT`, or have that work committed first"
        )))
    }

    /// Gives the commit and the files that its hooks have changed, or `None` if `HEAD` has moved.
    fn run_git_commit(
        &self,
        session: &Session,
        view: &View,
        message: &str,
    ) -> Result<Option<(CommitId, Vec<RepoPath>)>> {
        let failed = |error: Error| {
            error.detail("nothing was committed").hint("fix what git reports and try again")
        };
        let commit = |private: &PrivateCheckout<'_>| {
            private.commit(view.head.as_ref(), message, |commit| self.update_index(view, commit))
        };
        if !view.checkout.has_commit_hooks()? {
            let folder = tempfile::Builder::new().prefix("huddle-commit-").tempdir()?;
            let private = PrivateCheckout::at(folder.path(), &self.room.repo, &view.checkout)?;
            private.stage(view.head.as_ref(), &view.tree)?;
            return Ok(commit(&private)?.map_err(failed)?.map(|commit| (commit, Vec::new())));
        }
        let place = self.take_checkout(view)?;
        if let Some(setup) = self.prepare(&place, view, &|_| ())? {
            return Err(setup_failure(&setup).detail("nothing was committed"));
        }
        let bring_back =
            |commit| self.bring_back_hook_changes(session, view, &place.private, commit);
        let refusal = match commit(&place.private)? {
            Ok(None) => return Ok(None),
            // The commit stands, whatever becomes of this.
            Ok(Some(commit)) => {
                return Ok(Some((
                    commit.clone(),
                    bring_back(Some(&commit)).unwrap_or_default().brought_back,
                )));
            }
            Err(refusal) => refusal,
        };
        let HookChanges { brought_back, left_out } = bring_back(None)?;
        // The session cannot make these fixes itself, so running the command again would not help.
        if !left_out.is_empty() {
            place.private.checkout.stage(brought_back.iter().chain(&left_out))?;
            return Ok(commit(&place.private)?
                .map_err(failed)?
                .map(|commit| (commit, brought_back)));
        }
        Err(match &brought_back[..] {
            [] => failed(refusal.detail(format!(
                "the hooks ran on HEAD plus {}'s lines, without anyone else's",
                session.name
            ))),
            files => failed(refusal.detail(format!(
                "what the hooks changed in {} is now in your files",
                text::list(files, 10)
            )))
            .hint("if that is all that they asked for, run this again"),
        })
    }

    fn record_commit(&self, viewers: &Viewers<'_>, view: &View, commit: &CommitId) -> Result<()> {
        let (room, all) = (self.room, viewers.all());
        for owned in
            view.share.files.iter().filter(|it| !view.share.whole.contains(&it.change.file.path))
        {
            let (file, now) = (&owned.change.file, room.snapshot(&owned.change.file)?);
            // Lines are kept only for a content that the journal has, and an edit by hand may be the last.
            if journal::latest(&room.store, file)?.is_some_and(|last| last.after != now.version)
                && pending_edits::on(&room.store, file)?.is_empty()
            {
                let operation = Operation::new(
                    viewers.session.id,
                    EditKind::Noticed,
                    room.now(),
                    view.head.clone(),
                );
                room.write_with_blobs(&[room.blob_of(file, &now)?], |tx| {
                    journal::record(tx, &operation, file, now.version, now.version)
                })?;
            }
            room.keep_lines(file, &all)?;
        }
        room.store.write(|tx| {
            for id in all.iter().filter(|id| ![self.session.id, SessionId::PERSON].contains(id)) {
                let files = view.share.files.iter().filter(|it| it.work.authors().contains(id));
                let paths: Vec<&RepoPath> = files.map(|it| &it.change.file.path).collect();
                (!paths.is_empty())
                    .then(|| inbox::notify(tx, *id, &notices::committed(self.session, &paths)))
                    .transpose()?;
            }
            let Viewers { session, .. } = viewers;
            events::record(tx, session.id, &Event::Committed { commit: commit.clone() })?;
            if session.state != SessionState::Ended && !session.is_person() {
                marks::set(tx, session.id, Mark::Committed(commit))?;
            }
            // No file has changed under the others, which the notice of a moved `HEAD` would suggest.
            for peer in sessions::live(tx)? {
                let known = heads::known(tx, peer.id, &view.checkout.id)?;
                if let Some(known) = known.filter(|it| it.commit == view.head) {
                    let head = Head { commit: Some(commit.clone()), ..known };
                    heads::set(tx, peer.id, &view.checkout.id, &head)?;
                    if !all.contains(&peer.id) && peer.id != self.session.id {
                        inbox::notify(tx, peer.id, &notices::peer_committed(session, commit))?;
                    }
                }
            }
            Ok(())
        })
    }
}
