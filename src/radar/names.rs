//! Finds names that one side has begun to use and that the other's code will not provide. Where a
//! name cannot be followed to its module, or the module's names cannot all be seen, it says nothing.

use std::collections::BTreeSet;

use super::languages::{self, ProjectFiles as _};
use super::outline::{Outline, Reference, with_name};
use super::sources::{SourceCache, SourceTree};
use super::{Side, Work};
use crate::error::Result;
use crate::git::{RepoPath, TreeId};
use crate::text;

/// How many modules a name is followed through, as from one index file to the next.
const MAX_HOPS: usize = 200;
/// How alike, from 0 to 1, two names must be for one to be taken as meant for the other.
const LIKENESS: f32 = 0.55;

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
struct Trail {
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

struct Comparison<'a> {
    user: &'a Work<'a>,
    provider: &'a Work<'a>,
    /// The project before the provider's work, and with both sides' work.
    before: SourceTree<'a>,
    merged: SourceTree<'a>,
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
    let (users_base, users_tip) = (cache.tree(&user.base)?, cache.tree(&user.tree)?);
    let (before, merged) = (cache.tree(&provider.base)?, cache.tree(merged)?);
    let comparison = Comparison { user, provider, before, merged };
    let mut found: Vec<Mismatch> = Vec::new();
    for file in &user.changed {
        let Some((own, result)) = users_tip.outline(file).zip(comparison.merged.outline(file))
        else {
            continue;
        };
        let old = users_base.outline(file).unwrap_or_default();
        found.extend(comparison.imports(file, [&old, &own, &result]));
        found.extend(comparison.calls(file, [&old, &own, &result]));
    }
    let mut seen = BTreeSet::new();
    found.retain(|mismatch| seen.insert((mismatch.file.clone(), mismatch.name.clone())));
    Ok(found)
}

impl Comparison<'_> {
    /// Takes the file as it was, as the user has it, and as it is once merged.
    fn imports(&self, file: &RepoPath, [old, own, merged]: [&Outline; 3]) -> Vec<Mismatch> {
        let times = |outline: &Outline, reference: &Reference| {
            outline.uses.iter().filter(|used| used.reference == *reference).count()
        };
        let mut seen = BTreeSet::new();
        let distinct = own.uses.iter().filter(|used| seen.insert(&used.reference));
        distinct
            .filter(|used| times(own, &used.reference) > times(old, &used.reference))
            .filter(|used| times(merged, &used.reference) > 0)
            .filter_map(|used| self.check(file, &used.reference, used.line))
            .collect()
    }

    fn check(&self, file: &RepoPath, reference: &Reference, line: usize) -> Option<Mismatch> {
        let now = follow(&self.merged, file, reference);
        if now.outcome == Outcome::Found {
            return None;
        }
        let was = follow(&self.before, file, reference);
        let was_removed = was.outcome == Outcome::Found && self.before_had(&was);
        if now.outcome == Outcome::Nowhere && !was_removed {
            return None;
        }
        let name = if was_removed { was.name } else { now.name };
        let searched = || was.files.iter().rev().filter(|_| was_removed).chain(&now.files);
        let theirs: Vec<_> =
            searched().filter(|path| self.provider.changed.contains(path)).collect();
        let likeliest =
            theirs.iter().find_map(|module| Some((module, self.likeness(&name, module)?)));
        let (module, instead) = likeliest.unzip();
        // In a module that both are writing, it may be the user who has yet to add the name.
        let is_users_too = now.files.iter().any(|path| self.user.changed.contains(path));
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

    /// Whether the name was really seen, and not just possible.
    fn before_had(&self, trail: &Trail) -> bool {
        let mut outlines = trail.files.iter().filter_map(|path| self.before.outline(path));
        outlines.any(|outline| outline.exports.contains_key(&trail.name))
    }

    /// New calls, within one file, of something that the provider has taken out of that file.
    fn calls(&self, file: &RepoPath, [old, own, merged]: [&Outline; 3]) -> Vec<Mismatch> {
        if !self.provider.changed.contains(file) || merged.is_open || !merged.wildcards.is_empty() {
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
    fn likeness(&self, name: &str, module: &RepoPath) -> Option<String> {
        let (old, new) =
            (self.before.outline(module).unwrap_or_default(), self.merged.outline(module)?);
        most_similar(name, new.exports.keys().filter(|added| !old.exports.contains_key(*added)))
    }
}

fn closest<'n>(name: &str, candidates: impl Iterator<Item = &'n String>) -> Option<String> {
    let candidates: Vec<&str> = candidates.map(String::as_str).collect();
    similar::get_close_matches(name, &candidates, 1, LIKENESS).pop().map(str::to_owned)
}

/// Looks for a name in its module, and on through whatever that passes on from others.
fn follow(project: &SourceTree<'_>, file: &RepoPath, reference: &Reference) -> Trail {
    let mut trail = Trail::default();
    let mut visited = BTreeSet::new();
    let mut pending = vec![(file.clone(), reference.clone())];
    while let Some((from, reference)) = pending.pop() {
        let target = languages::of(&from).and_then(|it| it.resolve(project, &from, &reference));
        let Some(target) = target.filter(|_| visited.len() < MAX_HOPS) else {
            let outcome = if visited.is_empty() { Outcome::Nowhere } else { Outcome::Found };
            return Trail { outcome, ..trail };
        };
        let Some(name) = target.name else { return Trail { outcome: Outcome::Found, ..trail } };
        if visited.is_empty() {
            trail.name.clone_from(&name);
        }
        for module in target.files {
            if !visited.insert((module.clone(), name.clone())) {
                continue;
            }
            trail.files.push(module.clone());
            let outline = project.outline(&module);
            match outline.as_deref().map(|outline| (outline, outline.exports.get(&name))) {
                Some((_, Some(Some(origin)))) => pending.push((module, origin.clone())),
                Some((outline, None)) if !outline.is_open => {
                    let sources = outline.wildcards.iter();
                    pending
                        .extend(sources.map(|source| (module.clone(), with_name(source, &name))));
                }
                _ => return Trail { outcome: Outcome::Found, ..trail },
            }
        }
    }
    Trail { outcome: if visited.is_empty() { Outcome::Nowhere } else { Outcome::Missing }, ..trail }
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
