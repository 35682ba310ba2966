//! Finds names that one side has begun to use and that the other's code will not provide. Where a
//! name cannot be followed to its module, or the module's names cannot all be seen, it says nothing.

use std::collections::BTreeSet;

use super::languages::{self, ProjectFiles};
use super::outline::{Outline, Reference, with_name};
use super::sources::SourceCache;
use super::{Side, Work};
use crate::error::Result;
use crate::git::{RepoPath, TreeId};
use crate::text;

/// How many modules a name is followed through, as from one index file to the next.
const MAX_HOPS: usize = 200;
/// How alike, from 0 to 1, two names must be for one to be taken as meant for the other.
const MIN_SIMILARITY: f32 = 0.55;

pub(super) struct Mismatch {
    /// Where the name is used.
    pub file: RepoPath,
    pub line: usize,
    pub name: String,
    /// The other side's file that should provide it.
    pub module: RepoPath,
    pub was_removed: bool,
    /// The other side's new name that is most like it.
    pub instead: Option<String>,
}

/// Where the search for a name led.
#[derive(Default)]
struct Lookup {
    outcome: Outcome,
    /// The name, as the module that the reference leads to should have it.
    name: String,
    files: Vec<RepoPath>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Outcome {
    /// The reference leads to no module of this project.
    #[default]
    Nowhere,
    Missing,
    /// It is there, or it may be.
    Found,
}

/// Two sides' work: the user's, which refers to names, and the provider's, which should have them.
struct Comparison<'a> {
    changed_by_user: &'a BTreeSet<RepoPath>,
    changed_by_provider: &'a BTreeSet<RepoPath>,
    /// The project before and after the user's work.
    users_base: &'a dyn ProjectFiles,
    users_tip: &'a dyn ProjectFiles,
    /// The project before the provider's work, and with both sides' work.
    before: &'a dyn ProjectFiles,
    merged: &'a dyn ProjectFiles,
}

pub(super) fn mismatches(
    cache: &SourceCache<'_>,
    user: &Work<'_>,
    provider: &Work<'_>,
    merged: &TreeId,
) -> Result<Vec<Mismatch>> {
    let has_code = |work: &Work<'_>| work.changed.iter().any(|path| languages::of(path).is_some());
    if !has_code(user) || !has_code(provider) {
        return Ok(Vec::new());
    }
    let comparison = Comparison {
        changed_by_user: &user.changed,
        changed_by_provider: &provider.changed,
        users_base: &cache.tree(&user.base)?,
        users_tip: &cache.tree(&user.tree)?,
        before: &cache.tree(&provider.base)?,
        merged: &cache.tree(merged)?,
    };
    Ok(comparison.mismatches())
}

impl Comparison<'_> {
    fn mismatches(&self) -> Vec<Mismatch> {
        let mut found: Vec<Mismatch> = Vec::new();
        for file in self.changed_by_user {
            let Some((own, merged)) = self.users_tip.outline(file).zip(self.merged.outline(file))
            else {
                continue;
            };
            let old = self.users_base.outline(file).unwrap_or_default();
            found.extend(self.broken_references(file, [&old, &own, &merged]));
            found.extend(self.broken_calls(file, [&old, &own, &merged]));
        }
        let mut seen = BTreeSet::new();
        found.retain(|mismatch| seen.insert((mismatch.file.clone(), mismatch.name.clone())));
        found
    }

    /// The references that the user has added to a file and that lead to no name. The outlines
    /// are of the file as it was, as the user has it, and as it is once merged.
    fn broken_references(
        &self,
        file: &RepoPath,
        [old, own, merged]: [&Outline; 3],
    ) -> Vec<Mismatch> {
        let times = |outline: &Outline, reference: &Reference| {
            outline.uses.iter().filter(|used| used.reference == *reference).count()
        };
        let mut seen = BTreeSet::new();
        let distinct = own.uses.iter().filter(|used| seen.insert(&used.reference));
        distinct
            .filter(|used| times(own, &used.reference) > times(old, &used.reference))
            .filter(|used| times(merged, &used.reference) > 0)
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
        if now.outcome == Outcome::Nowhere && !was_removed {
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
            was_removed,
            instead,
        })
    }

    /// Whether a module listed the name before. An open module counts as `Found` without that.
    fn was_exported(&self, lookup: &Lookup) -> bool {
        let mut outlines = lookup.files.iter().filter_map(|path| self.before.outline(path));
        outlines.any(|outline| outline.exports.contains_key(&lookup.name))
    }

    /// New calls, within one file, of something that the provider has taken out of that file.
    fn broken_calls(&self, file: &RepoPath, [old, own, merged]: [&Outline; 3]) -> Vec<Mismatch> {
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
                was_removed: true,
                instead: most_similar(name, merged.bound.difference(&own.bound)),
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

/// Looks for a name in its module, and from there through re-exports and wildcards.
fn follow(project: &dyn ProjectFiles, file: &RepoPath, reference: &Reference) -> Lookup {
    let mut lookup = Lookup::default();
    let mut visited = BTreeSet::new();
    let mut pending = vec![(file.clone(), reference.clone())];
    while let Some((from, reference)) = pending.pop() {
        let target = languages::of(&from).and_then(|it| it.resolve(project, &from, &reference));
        let Some(target) = target.filter(|_| visited.len() < MAX_HOPS) else {
            let outcome = if visited.is_empty() { Outcome::Nowhere } else { Outcome::Found };
            return Lookup { outcome, ..lookup };
        };
        let Some(name) = target.name else { return Lookup { outcome: Outcome::Found, ..lookup } };
        if visited.is_empty() {
            lookup.name.clone_from(&name);
        }
        for module in target.files {
            if !visited.insert((module.clone(), name.clone())) {
                continue;
            }
            lookup.files.push(module.clone());
            let outline = project.outline(&module);
            match outline.as_deref().map(|outline| (outline, outline.exports.get(&name))) {
                Some((_, Some(Some(origin)))) => pending.push((module, origin.clone())),
                Some((outline, None)) if !outline.is_open => {
                    let sources = outline.wildcards.iter();
                    pending
                        .extend(sources.map(|source| (module.clone(), with_name(source, &name))));
                }
                _ => return Lookup { outcome: Outcome::Found, ..lookup },
            }
        }
    }
    Lookup {
        outcome: if visited.is_empty() { Outcome::Nowhere } else { Outcome::Missing },
        ..lookup
    }
}

impl Mismatch {
    pub fn describe(&self, parties: [&Side; 2]) -> String {
        let Self { file, line, module, .. } = self;
        let [user, provider] = parties.map(Side::title);
        let quote = |name: &str| format!("`{}`", text::headline(name, 80).unwrap_or_default());
        let lack = match (self.was_removed, self.instead.as_deref().map(quote)) {
            (true, Some(instead)) => format!("has replaced it with {instead} in {module}"),
            (true, None) => format!("has removed it from {module}"),
            (false, Some(instead)) => format!("has written {instead} in {module}"),
            (false, None) => format!("has no such name in {module}"),
        };
        format!("{user} uses {} at {file}:{line}, but {provider} {lack}.", quote(&self.name))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::radar::testing::{Files, SampleProject};

    /// The files that the user writes, those that the provider writes, and what is found.
    type Row<'a> = (Files<'a>, Files<'a>, &'a str);

    const BASE: Files<'_> = &[
        ("api.ts", "export function getItems() {}"),
        ("index.ts", "export * from './api';"),
        ("renamed.ts", "export { getItems as list } from './api';"),
        ("old.ts", "import { getItems } from './api';"),
    ];
    const GETS: (&str, &str) = ("ui.ts", "\nimport { getItems } from './api';");
    const SAVES: (&str, &str) = ("ui.ts", "import { saveItem } from './api';");
    const EMPTIES: (&str, &str) = ("api.ts", "");

    /// Where both sides write a file, the provider's stands for the merged one.
    #[track_caller]
    fn check(base: Files<'_>, rows: &[Row<'_>]) {
        let paths =
            |files: Files<'_>| files.iter().map(|file| RepoPath::from_git(file.0)).collect();
        for &(user, provider, expected) in rows {
            let before = &SampleProject::new(&[base]);
            let comparison = Comparison {
                changed_by_user: &paths(user),
                changed_by_provider: &paths(provider),
                users_base: before,
                users_tip: &SampleProject::new(&[base, user]),
                before,
                merged: &SampleProject::new(&[base, user, provider]),
            };
            let found: Vec<_> = comparison.mismatches().iter().map(describe).collect();
            assert_eq!(found.join("; "), expected, "{user:?} against {provider:?}");
        }
    }

    fn describe(Mismatch { file, line, name, module, was_removed, instead }: &Mismatch) -> String {
        let lack = if *was_removed { "left" } else { "is not in" };
        let instead = instead.as_ref().map(|it| format!(", see {it}")).unwrap_or_default();
        format!("{file}:{line} {name} {lack} {module}{instead}")
    }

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
}
