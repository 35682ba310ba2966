//! What the tables of this module's tests share: a project in memory, and outlines in short words.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::languages::{self, ProjectFiles};
use super::outline::Outline;
use crate::git::RepoPath;

/// Paths with their text.
pub type Files<'a> = &'a [(&'a str, &'a str)];

pub struct SampleProject(BTreeMap<RepoPath, String>);

/// Outlines each source as `file`, and expects the parts that are not empty, with `; ` between
/// them. A reference is written with dots, and a re-export as `name=origin`.
#[track_caller]
pub fn check_outlines(file: &str, rows: &[(&str, &str)]) {
    for (source, expected) in rows {
        let outline = SampleProject::new(&[&[(file, source)]]).outline(&RepoPath::from_git(file));
        assert_eq!(outline.map_or("no outline".into(), |it| describe(&it)), *expected, "{source}");
    }
}

/// Resolves each reference from a file, and expects `name in files`, or only the files for a
/// reference to a module, or nothing for one that leaves the project.
#[track_caller]
pub fn check_resolutions(files: Files<'_>, rows: &[(&str, &[&str], &str)]) {
    let project = SampleProject::new(&[files]);
    for (from, reference, expected) in rows {
        let from = RepoPath::from_git(*from);
        let reference: Vec<String> = reference.iter().map(ToString::to_string).collect();
        let resolution = languages::of(&from).unwrap().resolve(&project, &from, &reference);
        let found = resolution.map(|it| {
            let files = it.files.iter().map(RepoPath::as_str).collect::<Vec<_>>().join(" ");
            it.name.map(|name| name + " in ").unwrap_or_default() + &files
        });
        assert_eq!(found.unwrap_or_default(), *expected, "{reference:?} from {from}");
    }
}

fn describe(outline: &Outline) -> String {
    let exports = outline.exports.iter().map(|(name, origin)| match origin {
        Some(origin) => format!("{name}={}", origin.join(".")),
        None => name.clone(),
    });
    let private = outline.bound.iter().filter(|name| !outline.exports.contains_key(*name));
    let wildcards = outline.wildcards.iter().map(|module| module.join(".") + ".*");
    let unseen = outline.is_open.then(|| "anything".to_owned());
    let parts: [(&str, Vec<String>); 4] = [
        ("exports", exports.chain(wildcards).chain(unseen).collect()),
        ("keeps", private.cloned().collect()),
        ("uses", outline.uses.iter().map(|used| used.reference.join(".")).collect()),
        ("calls", outline.calls.iter().map(|(name, _)| name.clone()).collect()),
    ];
    let parts = parts.iter().filter(|(_, names)| !names.is_empty());
    parts.map(|(verb, names)| format!("{verb} {}", names.join(" "))).collect::<Vec<_>>().join("; ")
}

impl SampleProject {
    /// Each layer's files replace those of the layers before it.
    pub fn new(layers: &[Files<'_>]) -> Self {
        let files = layers.iter().copied().flatten();
        Self(files.map(|(path, text)| (RepoPath::from_git(*path), (*text).to_owned())).collect())
    }
}

impl ProjectFiles for SampleProject {
    fn has(&self, path: &RepoPath) -> bool {
        self.0.contains_key(path)
    }

    fn has_folder(&self, folder: &RepoPath) -> bool {
        self.0.keys().any(|path| path != folder && folder.contains(path))
    }

    fn files_in(&self, folder: &RepoPath) -> Vec<RepoPath> {
        self.0.keys().filter(|path| path.parent() == *folder).cloned().collect()
    }

    fn text(&self, path: &RepoPath) -> Option<String> {
        self.0.get(path).cloned()
    }

    fn outline(&self, path: &RepoPath) -> Option<Rc<Outline>> {
        languages::outline(languages::of(path)?, path, self.0.get(path)?).map(Rc::new)
    }
}
