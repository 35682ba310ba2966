//! Which files and checkouts a command is seen to change, apart from what it has git do.

use std::collections::BTreeSet;
use std::path::Path;

use crate::claims::{self, Pattern, Target};
use crate::error::Result;
use crate::git::{Checkout, Location};
use crate::lines::Proposal;
use crate::room::{Proposals, Room};
use crate::shell::{FolderChange, Script};
use crate::sys::files;

pub(super) struct FileImpact {
    pub changed: Proposals,
    /// The files and folders whose content it does away with.
    destroyed: BTreeSet<Location>,
    /// The checkouts that its paths lead into.
    pub checkouts: BTreeSet<Checkout>,
}

impl FileImpact {
    pub fn of(script: &Script, room: &Room) -> Result<Self> {
        let locate = |path: &Path| room.repo.locate(&files::resolve_entry(path));
        let mut changed = room.locate(&script.edits, Path::new(""));
        let whole = |file| (file, Proposal::Unknown);
        let mut destroyed: BTreeSet<_> =
            script.removed.iter().filter_map(|file| locate(file)).collect();
        destroyed.extend(
            script.overwritten.iter().filter_map(|file| room.repo.locate(&files::resolve(file))),
        );
        let mut checkouts = BTreeSet::new();
        for FolderChange { folder, is_removed, copied_to } in &script.trees {
            let path = files::resolve(folder);
            if *is_removed {
                let inner = room.repo.checkouts().into_iter();
                checkouts.extend(inner.filter(|checkout| checkout.root.starts_with(&path)));
            }
            let Some(folder) = room.repo.locate(&path) else { continue };
            let inside = files_in(&folder, room)?;
            if let Some(copy) = copied_to {
                let below = inside.iter().filter_map(|file| file.path.below(&folder.path));
                changed.extend(below.filter_map(|rest| locate(&copy.join(rest))).map(whole));
            }
            if *is_removed {
                changed.extend(inside.into_iter().map(whole));
                destroyed.extend(copied_to.is_none().then_some(folder));
            }
        }
        checkouts.extend(changed.keys().map(|file| file.checkout.clone()));
        Ok(Self { changed, destroyed, checkouts })
    }

    pub fn destroys(&self, file: &Location) -> bool {
        let mut places = file.path.folders_above().chain([file.path.clone()]);
        !self.destroyed.is_empty()
            && places.any(|it| self.destroyed.contains(&file.checkout.at(it)))
    }
}

/// The files in a folder that claims could be on. In a very large one, those that are claimed by
/// name, and the folder itself, which stands in for the rest.
fn files_in(folder: &Location, room: &Room) -> Result<Vec<Location>> {
    let limit = room.settings.limits.paths_per_call.value();
    let mut inside: Vec<Location> = folder.clone().walk().take(limit + 1).collect();
    if inside.len() > limit || inside.is_empty() {
        inside = vec![folder.clone()];
    }
    for claim in claims::all(&room.store)? {
        if let Target::Paths { checkout, pattern: Pattern::File(path) } = claim.target
            && checkout == folder.checkout.id
            && folder.path.contains(&path)
        {
            inside.push(folder.checkout.at(path));
        }
    }
    Ok(inside)
}
