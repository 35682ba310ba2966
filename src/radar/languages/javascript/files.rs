//! Completes a path that leaves out its extension, or its `index`.

use crate::git::RepoPath;
use crate::radar::languages::ProjectFiles;

const EXTENSIONS: &[&str] = &["ts", "tsx", "mts", "cts", "js", "jsx", "mjs", "cjs"];
const DECLARATIONS: &[&str] = &["d.ts", "d.mts", "d.cts"];
const SCRIPTS: &[&str] = &["js", "jsx", "mjs", "cjs"];

/// The module at a path: one file, or a script and the declarations beside it.
pub fn module_at(project: &dyn ProjectFiles, path: &RepoPath) -> Option<Vec<RepoPath>> {
    let existing = |stem: &str, extensions: &[&str]| {
        let mut files = extensions.iter().map(|it| RepoPath::from_git(format!("{stem}.{it}")));
        files.find(|file| project.has(file))
    };
    // TypeScript is imported by the name of its output.
    let stem = without(path.as_str(), SCRIPTS).unwrap_or(path.as_str());
    let index = path.join("index");
    let completed = |stem| existing(stem, EXTENSIONS).or_else(|| existing(stem, DECLARATIONS));
    let file = (project.has(path).then(|| path.clone()))
        .or_else(|| completed(stem))
        .or_else(|| completed(index.as_str()))?;
    let declarations = without(file.as_str(), SCRIPTS).and_then(|it| existing(it, DECLARATIONS));
    Some([file].into_iter().chain(declarations).collect())
}

/// The path of a compiler's output, without its extension.
pub fn output_stem(path: &str) -> &str {
    without(path, DECLARATIONS).or(without(path, SCRIPTS)).unwrap_or(path)
}

/// Whether it is TypeScript that somebody writes, rather than what a compiler makes of that.
pub fn is_typescript_source(path: &RepoPath) -> bool {
    let path = path.as_str();
    without(path, EXTENSIONS).is_some() && output_stem(path) == path
}

fn without<'p>(path: &'p str, extensions: &[&str]) -> Option<&'p str> {
    extensions.iter().find_map(|extension| path.strip_suffix(extension)?.strip_suffix('.'))
}
