//! Protects what is a peer's other than its files: its commits, its unfinished merge, its worktree
//! and branch, and its ports.

use std::path::Path;

use super::Guard;
use super::decision::Objection;
use super::git::doomed_by;
use crate::claims::{self, Target};
use crate::error::Result;
use crate::git::Location;
use crate::sessions::marks::{self, Mark};
use crate::sessions::{self, Session};
use crate::shell::{Effect, GitAction, Kill, Script, Threat};
use crate::sys::files;

impl Guard<'_> {
    pub(super) fn objections_beyond_files(
        &self,
        script: &Script,
        others: &[Session],
    ) -> Result<Vec<Objection>> {
        let (mut threats, mut has_committed) = (Vec::new(), false);
        for GitAction { folder, effect } in script.git.iter().filter(|_| !others.is_empty()) {
            let Some(folder) = self.room.repo.locate(&files::resolve(folder)) else { continue };
            // After a commit of its own, the last commits are no longer those that are there now.
            if !(has_committed && matches!(effect, Effect::DropCommits { .. })) {
                threats.extend(self.git_threats(&folder, effect, others)?);
            }
            has_committed |= effect.is_commit();
        }
        for tree in script.trees.iter().filter(|tree| tree.is_removed) {
            threats.extend(self.worktrees_in(&files::resolve(&tree.folder), others));
        }
        for other in others.iter().filter(|_| !script.kills.is_empty()) {
            let ports = self.ports_of(other)?;
            threats.extend(script.kills.iter().filter_map(|kill| match *kill {
                Kill::Port(port) => ports.contains(&port).then_some((other, Threat::Port(port))),
                Kill::ByName => Some((other, Threat::Programs(*ports.first()?))),
            }));
        }
        threats.dedup_by(|one, other| one.0.id == other.0.id && one.1 == other.1);

        let mut objections = Vec::new();
        for (owner, threat) in threats {
            let yields = !owner.state.is_working()
                || matches!(threat, Threat::Programs(_))
                || sessions::launchers(&self.room.store, self.session.id)?.contains(&owner.id);
            objections.push(Objection {
                threat,
                owner: owner.clone(),
                files: Vec::new(),
                yields,
                instead: None,
            });
        }
        Ok(objections)
    }

    /// Whether the command would delete or move the room, or any of its database.
    pub(super) fn takes_journal(&self, script: &Script) -> bool {
        let room_dir = self.room.repo.room_dir();
        let trees = script.trees.iter().filter(|tree| tree.is_removed).map(|tree| &tree.folder);
        let is_database =
            |file: &Path| file.starts_with(&room_dir) && file.file_stem() == Some("room".as_ref());
        let mut gone = trees.chain(&script.removed).map(|path| files::resolve_entry(path));
        gone.any(|path| room_dir.starts_with(&path) || is_database(&path))
    }

    fn git_threats<'s>(
        &self,
        folder: &Location,
        effect: &Effect,
        others: &'s [Session],
    ) -> Result<Vec<(&'s Session, Threat)>> {
        let (repo, db, checkout) = (&self.room.repo, &self.room.store, &folder.checkout);
        let marked = |mark| -> Result<_> {
            Result::Ok(
                marks::holder_of(db, mark)?.and_then(|id| others.iter().find(|it| it.id == id)),
            )
        };
        Ok(match effect {
            Effect::DropCommits { after } => {
                let dropped = match after {
                    Some(revision) => folder.commits_after(revision)?,
                    None => Vec::from_iter(
                        repo.head(&checkout.id).commit.filter(|_| folder.repository().is_root()),
                    ),
                };
                let mut threats = Vec::new();
                for commit in &dropped {
                    threats.extend(
                        marked(Mark::Committed(commit))?
                            .map(|it| (it, Threat::Commit(commit.clone()))),
                    );
                }
                threats
            }
            Effect::Abort => {
                let starter = marked(Mark::BeganOperation(&checkout.id))?;
                Vec::from_iter(starter.zip(repo.operation_in(checkout).map(Threat::Operation)))
            }
            Effect::DeleteBranch(name) => {
                let is_on_it =
                    |it: &&Session| repo.head(&it.checkout).branch.as_ref() == Some(name);
                others
                    .iter()
                    .filter(is_on_it)
                    .map(|it| (it, Threat::Branch(name.clone())))
                    .collect()
            }
            Effect::RemoveWorktree if folder.path.is_root() => {
                self.worktrees_in(&checkout.root, others)
            }
            Effect::Clean(clean) if clean.takes_repositories => {
                let doomed = doomed_by(folder, clean)?;
                doomed
                    .iter()
                    .flat_map(|entry| self.worktrees_in(&entry.absolute(), others))
                    .collect()
            }
            _ => Vec::new(),
        })
    }

    /// The peers whose linked worktree is at or below a folder.
    fn worktrees_in<'s>(&self, folder: &Path, others: &'s [Session]) -> Vec<(&'s Session, Threat)> {
        let is_inside = |session: &&Session| {
            let checkout = self.room.repo.checkout(&session.checkout);
            checkout.is_some_and(|it| !it.id.is_main() && it.root.starts_with(folder))
        };
        others.iter().filter(is_inside).map(|session| (session, Threat::Worktree)).collect()
    }

    /// Those that it has claimed, and that of its attached worktree unless this session shares it.
    fn ports_of(&self, session: &Session) -> Result<Vec<u16>> {
        let port = |claim: claims::Claim| match claim.target {
            Target::Resource(name) => name.strip_prefix("port:")?.parse().ok(),
            Target::Paths { .. } => None,
        };
        let attached = self
            .room
            .worktrees()
            .worktree_of(session)?
            .filter(|_| session.checkout != self.session.checkout);
        let claimed = claims::held_by(&self.room.store, session.id)?.into_iter().filter_map(port);
        Ok(claimed.chain(attached.map(|worktree| worktree.port)).collect())
    }
}
