//! Finds the `tsconfig.json` or `jsconfig.json` that governs a file, with all that it inherits.

use std::collections::BTreeMap;

use super::patterns::{best_match, glob_matches};
use super::workspace;
use crate::git::RepoPath;
use crate::radar::languages::ProjectFiles;
use crate::radar::manifests::{OneOrMany, PACKAGE_JSON};

const TSCONFIG: &str = "tsconfig.json";
const NAMES: [&str; 2] = [TSCONFIG, "jsconfig.json"];
/// Stands for the folder of the config that is in use, rather than of the one that has it.
const OWN_FOLDER: &str = "${configDir}";
/// How many configs are followed from one, which also ends a circle.
const MAX_CONFIGS: usize = 64;

/// One config and those that it extends. Its paths are from the repository's root.
#[derive(Default)]
pub struct TsProject {
    folder: RepoPath,
    base_url: Option<RepoPath>,
    /// With the folder of the config that has them.
    paths: Option<(RepoPath, BTreeMap<String, Vec<String>>)>,
    files: Option<Vec<RepoPath>>,
    include: Option<Vec<RepoPath>>,
    exclude: Option<Vec<RepoPath>>,
    references: Vec<RepoPath>,
    root_dir: Option<RepoPath>,
    out_dir: Option<RepoPath>,
    declaration_dir: Option<RepoPath>,
    is_composite: bool,
}

/// A config that is half-written, so that there is no telling where anything leads.
pub struct BrokenConfig;

impl TsProject {
    /// As in an editor: the nearest config that includes the file, itself or by a reference. Where
    /// none does, it is the nearest, as for a bundler.
    pub fn of(project: &dyn ProjectFiles, file: &RepoPath) -> Result<Self, BrokenConfig> {
        let folders: Vec<_> = file.folders_above().collect();
        let paths = folders.iter().rev().flat_map(|folder| NAMES.map(|name| folder.join(name)));
        let mut nearest = None;
        for path in paths.filter(|path| project.has(path)) {
            let (mut queue, mut next) = (vec![path], 0);
            while let Some(path) = queue.get(next).filter(|_| next < MAX_CONFIGS) {
                let config = Self::read(project, path)?;
                if config.includes(file) {
                    return Ok(config);
                }
                queue.extend(config.references.iter().filter(|it| project.has(it)).cloned());
                nearest.get_or_insert(config);
                next += 1;
            }
        }
        Ok(nearest.unwrap_or_default())
    }

    pub fn read(project: &dyn ProjectFiles, path: &RepoPath) -> Result<Self, BrokenConfig> {
        let mut config = Self { folder: path.parent(), ..Self::default() };
        config.apply(project, path, &mut { MAX_CONFIGS }).ok_or(BrokenConfig)?;
        Ok(config)
    }

    /// The paths to try for a specifier that is not relative, in order.
    pub fn candidates(&self, specifier: &str) -> Vec<RepoPath> {
        let aliased = self.paths.as_ref().and_then(|(folder, paths)| {
            let (targets, star) = best_match(paths, specifier)?;
            let base = self.base_url.as_ref().unwrap_or(folder);
            Some(targets.iter().filter_map(|it| self.place(base, &it.replace('*', star))).collect())
        });
        aliased
            .unwrap_or_else(|| self.base_url.iter().filter_map(|it| it.follow(specifier)).collect())
    }

    /// Where the compiler takes an output from, if the config leaves no doubt.
    pub fn source_of(&self, output: &RepoPath) -> Option<RepoPath> {
        let rest = [&self.declaration_dir, &self.out_dir]
            .into_iter()
            .find_map(|folder| output.below(folder.as_ref()?))?;
        // Without a `rootDir`, it is the deepest folder that has all the sources.
        let root = match (&self.root_dir, self.include.as_deref(), &self.files) {
            (Some(root), ..) => root.clone(),
            _ if self.is_composite => self.folder.clone(),
            (None, Some([only]), None) => {
                let fixed = only.as_str().split('/').take_while(|name| !name.contains('*'));
                RepoPath::from_git(fixed.collect::<Vec<_>>().join("/"))
            }
            _ => return None,
        };
        Some(root.join(rest))
    }

    /// Takes a file's settings, over those of the files that it extends.
    fn apply(
        &mut self,
        project: &dyn ProjectFiles,
        path: &RepoPath,
        left: &mut usize,
    ) -> Option<()> {
        *left = left.checked_sub(1)?;
        let manifest = project.manifest(path)?;
        let (config, folder) = (manifest.as_tsconfig()?, path.parent());
        for base in config.extends.iter().flat_map(OneOrMany::as_slice) {
            // One that is installed or generated is out of sight.
            if let Some(base) = extended(project, path, base) {
                self.apply(project, &base, left)?;
            }
        }
        let options = &config.compiler_options;
        let one = |own: &Option<String>, inherited: &Option<RepoPath>| {
            own.as_ref().map_or_else(|| inherited.clone(), |path| self.place(&folder, path))
        };
        let many = |own: &Option<Vec<String>>, inherited: &Option<Vec<RepoPath>>| {
            let placed = own.iter().flatten().filter_map(|path| self.place(&folder, path));
            if own.is_some() { Some(placed.collect()) } else { inherited.clone() }
        };
        let references = config.references.iter().filter_map(|it| folder.follow(&it.path));
        *self = Self {
            folder: self.folder.clone(),
            base_url: one(&options.base_url, &self.base_url),
            root_dir: one(&options.root_dir, &self.root_dir),
            out_dir: one(&options.out_dir, &self.out_dir),
            declaration_dir: one(&options.declaration_dir, &self.declaration_dir),
            files: many(&config.files, &self.files),
            include: many(&config.include, &self.include),
            exclude: many(&config.exclude, &self.exclude),
            references: references
                .map(|path| if project.has(&path) { path } else { path.join(TSCONFIG) })
                .collect(),
            is_composite: options.composite.unwrap_or(self.is_composite),
            paths: options.paths.clone().map(|paths| (folder.clone(), paths)).or(self.paths.take()),
        };
        Some(())
    }

    fn includes(&self, file: &RepoPath) -> bool {
        // A pattern that matches a folder takes in all below it.
        let matches = |patterns: &[RepoPath]| {
            patterns.iter().any(|it| glob_matches(it.join("**").as_str(), file.as_str()))
        };
        let is_included = match (&self.include, &self.files) {
            (Some(include), _) => matches(include),
            (None, Some(_)) => false,
            (None, None) => self.folder.contains(file),
        };
        self.files.as_ref().is_some_and(|files| files.contains(file))
            || is_included && !self.exclude.as_deref().is_some_and(matches)
    }

    fn place(&self, folder: &RepoPath, path: &str) -> Option<RepoPath> {
        match path.strip_prefix(OWN_FOLDER) {
            Some(rest) => self.folder.follow(rest),
            None => folder.follow(path).filter(|_| !path.starts_with('/')),
        }
    }
}

/// The file that an `extends` names, by its path or as part of a package of the workspace.
fn extended(project: &dyn ProjectFiles, from: &RepoPath, name: &str) -> Option<RepoPath> {
    let path = if name.starts_with('.') {
        from.parent().follow(name)?
    } else {
        let (folder, subpath) = workspace::locate(project, from, name)?;
        let manifest = project.manifest(&folder.join(PACKAGE_JSON))?;
        let exports = manifest.as_package()?.exports.as_ref();
        let exported = exports.and_then(|exports| workspace::targets(exports, &subpath).pop());
        folder.follow(&exported.unwrap_or(subpath))?
    };
    let completed = [RepoPath::from_git(format!("{}.json", path.as_str())), path.join(TSCONFIG)];
    [path].into_iter().chain(completed).find(|path| project.has(path))
}
