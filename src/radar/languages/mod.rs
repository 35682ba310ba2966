//! What the radar needs to know of each language: how to outline a file, and how to find a module.

mod go;
mod javascript;
mod python;
mod rust;

use std::rc::Rc;

use super::manifests::Manifest;
use super::outline::{Outline, ParsedFile};
use crate::git::RepoPath;

pub trait Language {
    fn grammar(&self, extension: &str) -> tree_sitter::Language;

    fn outline(&self, source: &ParsedFile<'_>) -> Outline;

    /// Where a reference that is written in `from` leads. `None` if not into this project.
    fn resolve(
        &self,
        project: &dyn ProjectFiles,
        from: &RepoPath,
        reference: &[String],
    ) -> Option<Resolution>;

    /// Whether a macro, or another file, may put this name into a module that says nothing of it.
    fn has_from_elsewhere(&self, _: &dyn ProjectFiles, _module: &RepoPath, _name: &str) -> bool {
        false
    }
}

/// The files of one version of the project, among which a language looks for a module.
pub trait ProjectFiles {
    fn has(&self, path: &RepoPath) -> bool;

    fn has_folder(&self, folder: &RepoPath) -> bool;

    /// At any depth, in order.
    fn files_below(&self, folder: &RepoPath) -> Vec<&RepoPath>;

    /// Every `package.json`.
    fn package_files(&self) -> Vec<&RepoPath>;

    /// `None` unless it is a manifest that parses.
    fn manifest(&self, path: &RepoPath) -> Option<Rc<Manifest>>;

    /// `None` unless it is a source file that parses.
    fn outline(&self, path: &RepoPath) -> Option<Rc<Outline>>;
}

/// Where a reference leads.
pub struct Resolution {
    /// The module: one file, or all those of a package.
    pub files: Vec<RepoPath>,
    /// What it should offer. `None` where the reference is to the module itself.
    pub name: Option<String>,
    /// The rest of the reference, as `new` in `db::Pool::new`.
    pub members: Vec<String>,
    /// Whether it leads here only because a manifest says so.
    pub is_by_manifest: bool,
}

impl Resolution {
    /// The `path` is what is left of the reference after the module.
    fn new(files: Vec<RepoPath>, path: &[String]) -> Self {
        let members = path.iter().skip(1).cloned().collect();
        Self { files, name: path.first().cloned(), members, is_by_manifest: false }
    }
}

pub fn of(path: &RepoPath) -> Option<&'static dyn Language> {
    Some(match extension(path) {
        "ts" | "tsx" | "mts" | "cts" | "js" | "jsx" | "mjs" | "cjs" => &javascript::JavaScript,
        "py" => &python::Python,
        "rs" => &rust::Rust,
        "go" => &go::Go,
        _ => return None,
    })
}

/// `None` for a file with a syntax error: half-written code proves nothing.
pub fn outline(language: &dyn Language, path: &RepoPath, text: &str) -> Option<Outline> {
    let mut parser = tree_sitter::Parser::new();
    parser.set_language(&language.grammar(extension(path))).ok()?;
    let tree = parser.parse(text, None)?;
    let root = tree.root_node();
    (!root.has_error()).then(|| language.outline(&ParsedFile { text, root }))
}

pub fn extension(path: &RepoPath) -> &str {
    path.file_name().rsplit_once('.').map_or("", |(_, extension)| extension)
}

/// The folder of the nearest file called `name` above `path`.
fn nearest_with(project: &dyn ProjectFiles, path: &RepoPath, name: &str) -> Option<RepoPath> {
    path.folders_above().filter(|folder| project.has(&folder.join(name))).last()
}
