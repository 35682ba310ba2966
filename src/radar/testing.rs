//! What the tables of this module's tests share: a project in memory, and outlines in short words.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::comparison::{Comparison, Fault, Mismatch};
use super::languages::{self, ProjectFiles};
use super::manifests::{Manifest, ManifestKind, PACKAGE_JSON};
use super::outline::{Callee, Outline, Parameters};
use crate::git::RepoPath;

/// Paths with their text.
pub type Files<'a> = &'a [(&'a str, &'a str)];

struct SampleProject(BTreeMap<RepoPath, String>);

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

/// Outlines each source as `file`, and expects its functions as `name/parameters`, and then its
/// counted calls as `reference(arguments)`.
#[track_caller]
pub fn check_signatures(file: &str, rows: &[(&str, &str)]) {
    for (source, expected) in rows {
        let project = SampleProject::new(&[&[(file, source)]]);
        let outline = project.outline(&RepoPath::from_git(file)).expect(source);
        let functions =
            outline.functions.iter().map(|(name, Parameters { least, most })| match most {
                Some(most) if most == least => format!("{name}/{least}"),
                Some(most) => format!("{name}/{least}-{most}"),
                None => format!("{name}/{least}+"),
            });
        let calls = outline.counted_calls.iter().map(|call| match &call.callee {
            Callee::Local(name) => format!("{name}({})", call.arguments),
            Callee::Elsewhere(reference) => format!("{}({})", reference.join("."), call.arguments),
        });
        assert_eq!(functions.chain(calls).collect::<Vec<_>>().join(" "), *expected, "{source}");
    }
}

/// Rows of the files that the user writes, those that the provider writes, and what is found.
/// Where both sides write a file, the provider's stands for the merged one.
#[track_caller]
pub fn check_comparisons(base: Files<'_>, rows: &[(Files<'_>, Files<'_>, &str)]) {
    let paths = |files: Files<'_>| files.iter().map(|file| RepoPath::from_git(file.0)).collect();
    for &(user, provider, expected) in rows {
        let before = &SampleProject::new(&[base]);
        let comparison = Comparison {
            changed_by_user: &paths(user),
            changed_by_provider: &paths(provider),
            users_base: before,
            users_tip: &SampleProject::new(&[base, user]),
            before,
            providers_tip: &SampleProject::new(&[base, provider]),
            merged: &SampleProject::new(&[base, user, provider]),
            shares_checkout: false,
        };
        let found: Vec<_> = comparison.mismatches().iter().map(describe_mismatch).collect();
        assert_eq!(found.join("; "), expected, "{user:?} against {provider:?}");
    }
}

fn describe_mismatch(Mismatch { file, line, name, module, fault }: &Mismatch) -> String {
    match fault {
        Fault::Missing { was_removed, instead } => {
            let lack = if *was_removed { "left" } else { "is not in" };
            let instead = instead.as_ref().map(|it| format!(", see {it}")).unwrap_or_default();
            format!("{file}:{line} {name} {lack} {module}{instead}")
        }
        Fault::WrongCount { given, taken, .. } => {
            format!("{file}:{line} {name}({given}) takes {taken} in {module}")
        }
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
    fn new(layers: &[Files<'_>]) -> Self {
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

    fn files_below(&self, folder: &RepoPath) -> Vec<&RepoPath> {
        self.0.keys().filter(|path| folder.contains(path)).collect()
    }

    fn package_files(&self) -> Vec<&RepoPath> {
        self.0.keys().filter(|path| path.file_name() == PACKAGE_JSON).collect()
    }

    fn manifest(&self, path: &RepoPath) -> Option<Rc<Manifest>> {
        ManifestKind::of(path)?.parse(self.0.get(path)?).map(Rc::new)
    }

    fn outline(&self, path: &RepoPath) -> Option<Rc<Outline>> {
        languages::outline(languages::of(path)?, path, self.0.get(path)?).map(Rc::new)
    }
}
