//! Follows a reference from module to module, to the name or the function that it means.

use std::collections::BTreeSet;

use crate::git::RepoPath;
use crate::radar::languages::{self, ProjectFiles};
use crate::radar::outline::{Callee, Parameters, Reference, with_name};

/// How many modules a name is followed through, as from one index file to the next.
const MAX_HOPS: usize = 200;

/// Where the search for a name led.
#[derive(Default)]
pub struct Lookup {
    pub outcome: Outcome,
    /// The name, as the module that the reference leads to should have it.
    pub name: String,
    pub files: Vec<RepoPath>,
    /// Whether it took a manifest to find that module.
    pub is_by_manifest: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Outcome {
    /// The reference leads to no module of this project.
    #[default]
    Nowhere,
    Missing,
    /// It is there, or it may be.
    Found,
}

/// Where a function is defined.
pub struct Definition {
    pub module: RepoPath,
    name: String,
    is_local: bool,
}

impl Definition {
    /// What it takes in this version of the project, if that is sure.
    pub fn parameters(&self, project: &dyn ProjectFiles) -> Option<Parameters> {
        let outline = project.outline(&self.module)?;
        let functions = if self.is_local { &outline.local_functions } else { &outline.functions };
        functions.get(&self.name).copied()
    }
}

/// Looks for a name in its module, and from there through re-exports and wildcards.
pub fn follow(project: &dyn ProjectFiles, file: &RepoPath, reference: &Reference) -> Lookup {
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
            lookup.is_by_manifest = target.is_by_manifest;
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
    let may_have = |(module, name): &(RepoPath, String)| {
        languages::of(module).is_some_and(|it| it.has_from_elsewhere(project, module, name))
    };
    let outcome = if visited.is_empty() {
        Outcome::Nowhere
    } else if visited.iter().any(may_have) {
        Outcome::Found
    } else {
        Outcome::Missing
    };
    Lookup { outcome, ..lookup }
}

/// The function that a call in `file` is sure to reach, and what it takes.
pub fn function(
    project: &dyn ProjectFiles,
    file: &RepoPath,
    callee: &Callee,
) -> Option<(Definition, Parameters)> {
    let definition = match callee {
        Callee::Local(name) => {
            Definition { module: file.clone(), name: name.clone(), is_local: true }
        }
        Callee::Elsewhere(reference) => only_definition(project, file, reference)?,
    };
    definition.parameters(project).map(|parameters| (definition, parameters))
}

/// Goes down every way that the reference may lead. A second definition is a variant for another
/// platform, and so may be anything that is out of sight.
fn only_definition(
    project: &dyn ProjectFiles,
    file: &RepoPath,
    reference: &Reference,
) -> Option<Definition> {
    let (mut found, mut visited) = (Vec::new(), BTreeSet::new());
    let mut pending = vec![(file.clone(), reference.clone())];
    while let Some((from, reference)) = pending.pop() {
        let target = languages::of(&from)?.resolve(project, &from, &reference)?;
        let name = target.name.filter(|_| visited.len() < MAX_HOPS)?;
        let path = [std::slice::from_ref(&name), &target.members].concat();
        for module in target.files {
            if !visited.insert((module.clone(), name.clone())) {
                continue;
            }
            let outline = project.outline(&module).filter(|it| !it.rebound.contains(&name))?;
            match outline.exports.get(&name) {
                Some(Some(origin)) => {
                    pending.push((module, [&origin[..], &target.members].concat()));
                }
                Some(None) => {
                    found.push(Definition { module, name: path.join("."), is_local: false });
                }
                None if outline.is_open => return None,
                None => {
                    let sources = outline.wildcards.iter();
                    pending.extend(sources.map(|it| (module.clone(), [&it[..], &path].concat())));
                }
            }
        }
    }
    found.pop().filter(|_| found.is_empty())
}
