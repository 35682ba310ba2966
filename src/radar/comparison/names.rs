//! Finds names that one side has begun to use and that the other's code will not provide. Where a
//! name cannot be followed to its module, or the module's names cannot all be seen, it says nothing.

use std::collections::{BTreeSet, HashMap};

use super::lookup::{Lookup, Outcome, follow};
use super::{ChangedFile, Comparison, Fault, Mismatch};
use crate::git::RepoPath;
use crate::radar::manifests::ManifestKind;
use crate::radar::outline::{Outline, Reference};

/// How alike, from 0 to 1, two names must be for one to be taken as meant for the other.
const MIN_SIMILARITY: f32 = 0.55;

impl Comparison<'_> {
    /// The references that the user has added to a file and that lead to no name.
    pub(super) fn broken_references(&self, file: ChangedFile<'_>) -> Vec<Mismatch> {
        let ChangedFile { path: file, old, own, merged } = file;
        let [in_old, in_own, in_merged] = [old, own, merged].map(|outline| {
            let mut times = HashMap::<&Reference, usize>::new();
            for used in &outline.uses {
                *times.entry(&used.reference).or_default() += 1;
            }
            times
        });
        let mut seen = BTreeSet::new();
        let distinct = own.uses.iter().filter(|used| seen.insert(&used.reference));
        distinct
            .filter(|used| in_own.get(&used.reference) > in_old.get(&used.reference))
            .filter(|used| in_merged.contains_key(&used.reference))
            .filter_map(|used| self.check_reference(file, &used.reference, used.line))
            .collect()
    }

    fn check_reference(
        &self,
        file: &RepoPath,
        reference: &Reference,
        line: usize,
    ) -> Option<Mismatch> {
        let now = follow(self.merged, file, reference);
        if now.outcome == Outcome::Found {
            return None;
        }
        let was = follow(self.before, file, reference);
        let was_removed = was.outcome == Outcome::Found && self.was_exported(&was);
        // With another manifest, it may lead to an installed package, which is out of sight.
        let may_be_redirected = || {
            was.is_by_manifest
                && self.changed_by_provider.iter().any(|path| ManifestKind::of(path).is_some())
        };
        if now.outcome == Outcome::Nowhere && (!was_removed || may_be_redirected()) {
            return None;
        }
        let name = if was_removed { was.name } else { now.name };
        let searched = || was.files.iter().rev().filter(|_| was_removed).chain(&now.files);
        let theirs: Vec<_> =
            searched().filter(|path| self.changed_by_provider.contains(path)).collect();
        let likeliest = theirs
            .iter()
            .find_map(|module| Some((module, self.most_similar_new_name(&name, module)?)));
        let (module, instead) = likeliest.unzip();
        // In a module that both are writing, it may be the user who has yet to add the name.
        let is_users_too = now.files.iter().any(|path| self.changed_by_user.contains(path));
        let module = (*module.or(theirs.first())?).clone();
        (was_removed || instead.is_some() || !is_users_too).then(|| Mismatch {
            file: file.clone(),
            line,
            name,
            module,
            fault: Fault::Missing { was_removed, instead },
        })
    }

    /// Whether a module listed the name before. An open module counts as `Found` without that.
    fn was_exported(&self, lookup: &Lookup) -> bool {
        let mut outlines = lookup.files.iter().filter_map(|path| self.before.outline(path));
        outlines.any(|outline| outline.exports.contains_key(&lookup.name))
    }

    /// New calls, within one file, of something that the provider has taken out of that file.
    pub(super) fn calls_of_removed(&self, file: ChangedFile<'_>) -> Vec<Mismatch> {
        let ChangedFile { path: file, old, own, merged } = file;
        if !self.changed_by_provider.contains(file)
            || merged.is_open
            || !merged.wildcards.is_empty()
        {
            return Vec::new();
        }
        let times = |outline: &Outline, name: &String| {
            outline.calls.iter().filter(|(called, _)| called == name).count()
        };
        let removed = own.bound.difference(&merged.bound);
        let mismatch = |name: &String| {
            let (_, line) = own.calls.iter().rfind(|(called, _)| called == name)?;
            Some(Mismatch {
                file: file.clone(),
                line: *line,
                name: name.clone(),
                module: file.clone(),
                fault: Fault::Missing {
                    was_removed: true,
                    instead: most_similar(name, merged.bound.difference(&own.bound)),
                },
            })
        };
        removed
            .filter(|name| times(own, name) > times(old, name) && times(merged, name) > 0)
            // In Go it may have moved to another file of the package.
            .filter(|name| !merged.uses.iter().any(|used| used.reference.last() == Some(name)))
            .filter_map(mismatch)
            .collect()
    }

    /// The name that the provider has added to a module that is most like this one.
    fn most_similar_new_name(&self, name: &str, module: &RepoPath) -> Option<String> {
        let (old, new) =
            (self.before.outline(module).unwrap_or_default(), self.merged.outline(module)?);
        most_similar(name, new.exports.keys().filter(|added| !old.exports.contains_key(*added)))
    }
}

fn most_similar<'n>(name: &str, candidates: impl Iterator<Item = &'n String>) -> Option<String> {
    let candidates: Vec<&str> = candidates.map(String::as_str).collect();
    similar::get_close_matches(name, &candidates, 1, MIN_SIMILARITY).pop().map(str::to_owned)
}

#[cfg(test)]
mod tests {
    use crate::radar::testing::{Files, check_comparisons as check};

    const BASE: Files<'_> = &[
        ("api.ts", "export function getItems() {}"),
        ("index.ts", "export * from './api';"),
        ("renamed.ts", "export { getItems as list } from './api';"),
        ("old.ts", "import { getItems } from './api';"),
    ];
    const GETS: (&str, &str) = ("ui.ts", "\nimport { getItems } from './api';");
    const SAVES: (&str, &str) = ("ui.ts", "import { saveItem } from './api';");
    const EMPTIES: (&str, &str) = ("api.ts", "");

    #[test]
    fn a_new_use_of_a_name_that_the_other_side_lacks_is_found() {
        let renames = ("api.ts", "export function fetchItems() {}");
        let misspells = ("api.ts", "export function saveItems() {}");
        let calls_again = ("old.ts", "import { getItems } from './api'; getItems();");
        check(
            BASE,
            &[
                (&[GETS], &[EMPTIES], "ui.ts:2 getItems left api.ts"),
                (&[GETS], &[renames], "ui.ts:2 getItems left api.ts, see fetchItems"),
                (&[GETS], &[("api.ts", "export let zoo;")], "ui.ts:2 getItems left api.ts"),
                (&[calls_again], &[EMPTIES], "old.ts:1 getItems left api.ts"),
                (&[SAVES], &[EMPTIES], "ui.ts:1 saveItem is not in api.ts"),
                (&[SAVES], &[misspells], "ui.ts:1 saveItem is not in api.ts, see saveItems"),
            ],
        );
    }

    #[test]
    fn a_name_is_followed_through_re_exports() {
        let by_index = ("ui.ts", "import { getItems } from './index';");
        let by_alias = ("ui.ts", "import { list } from './renamed';");
        let moves = [("api.ts", "export * from './new';"), ("new.ts", "export let getItems;")];
        let loops = ("api.ts", "export * from './index';");
        check(
            BASE,
            &[
                (&[by_index], &[EMPTIES], "ui.ts:1 getItems left api.ts"),
                (&[by_alias], &[EMPTIES], "ui.ts:1 list left api.ts"),
                (&[by_index], &moves, ""),
                (&[by_index], &[loops], "ui.ts:1 getItems left api.ts"),
            ],
        );
    }

    #[test]
    fn nothing_is_said_where_the_name_may_be_there_or_the_other_side_is_not_the_cause() {
        let keeps_old_use = ("old.ts", "import { getItems } from './api'; let more;");
        check(
            BASE,
            &[
                (&[SAVES], &[("api.ts", "export function saveItem() {}")], ""),
                (&[GETS], &[("api.ts", "export = anything;")], ""),
                (&[GETS], &[("api.ts", "export * from 'a-package';")], ""),
                (&[GETS], &[("api.ts", "export function half(")], ""),
                (&[("ui.ts", "import { getItems } from 'api';")], &[EMPTIES], ""),
                (&[SAVES], &[("other.ts", "")], ""),
                (&[keeps_old_use], &[EMPTIES], ""),
                // The user is writing the module too, and may yet add the name.
                (&[SAVES, EMPTIES], &[EMPTIES], ""),
            ],
        );
    }

    #[test]
    fn a_new_call_of_what_the_other_side_took_out_of_the_same_file_is_found() {
        let base = [("a.py", "def load(): pass")];
        let calls = [("a.py", "def load(): pass\nload()")];
        let renames = ("a.py", "def load_all(): pass\nload()");
        check(
            &base,
            &[
                (&calls, &[renames], "a.py:2 load left a.py, see load_all"),
                (&calls, &[("a.py", "def load_all(): pass\nload_all()")], ""),
                (&calls, &[("a.py", "from other import *\nload()")], ""),
            ],
        );
    }

    #[test]
    fn a_name_that_another_crate_drops_is_found_unless_it_may_be_out_of_sight() {
        let base = [
            ("app/Cargo.toml", "package.name = 'app'\ndependencies.core.path = '../core'"),
            ("core/Cargo.toml", "package.name = 'core'"),
            ("core/src/lib.rs", "pub fn get() {}"),
            ("core/src/macros.rs", "#[macro_export] macro_rules! shout { () => {} }"),
        ];
        let (gets, empties) = (("app/src/lib.rs", "use core::get;"), ("core/src/lib.rs", ""));
        let builds = ("app/src/lib.rs", "use core::JobBuilder;");
        let released = ("app/Cargo.toml", "package.name = 'app'\ndependencies.core = '1'");
        check(
            &base,
            &[
                (&[gets], &[empties], "app/src/lib.rs:1 get left core/src/lib.rs"),
                (&[gets], &[empties, released], ""),
                (&[builds], &[("core/src/lib.rs", "#[derive(Clone, a::Builder)] struct Job;")], ""),
                (
                    &[builds],
                    &[("core/src/lib.rs", "#[derive(Clone)] struct Job;")],
                    "app/src/lib.rs:1 JobBuilder is not in core/src/lib.rs",
                ),
                (&[("app/src/lib.rs", "pub use core::shout;")], &[empties], ""),
            ],
        );
    }
}
