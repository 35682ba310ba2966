//! Installed dependencies: where they are, how commands find them, and how a lack of them shows.

use std::path::PathBuf;
use std::sync::LazyLock;

use regex::Regex;

use crate::error::Error;
use crate::git::{Checkout, Location};
use crate::settings::Environment;
use crate::sys::job::FinishedJob;

/// Where package managers install a project's dependencies.
const FOLDERS: &[&str] = &["node_modules", ".venv", "venv", "vendor", ".bundle", "Pods"];
const VIRTUAL_ENVIRONMENTS: &[&str] = &[".venv", "venv", "env", ".env"];
/// Marks a Python virtual environment, whatever its name.
const PYTHON_CONFIG: &str = "pyvenv.cfg";

/// How shells, runtimes and hook runners say that something is not installed.
static SOMETHING_IS_MISSING: LazyLock<Regex> = LazyLock::new(|| {
    let signs = [
        r"command (\S+ )?not found|: not found\s*$|executable \S+ not found|\(code 127\)",
        r"is not recognized as an internal|could not determine executable|spawn \S+ ENOENT|\[ENOENT\]",
        r"cannot find (module|package)|ERR_MODULE_NOT_FOUND|ModuleNotFoundError|no module named",
        r"node_modules missing|cannot load such file|Bundler::GemNotFound",
        r"(node_modules|venv|vendor)/\S*: (no such file|failed to open)|env: \S+ no such file",
    ];
    Regex::new(&format!("(?im){}", signs.join("|"))).expect("the signs are valid patterns")
});

/// Whether a package manager fills this folder.
pub fn are_in(folder: &Location) -> bool {
    let place = folder.absolute();
    let is_named = FOLDERS.contains(&folder.path.file_name()) || place.ends_with("vendor/bundle");
    is_named && place.is_dir() || place.join(PYTHON_CONFIG).is_file()
}

/// The variables that activate a checkout's Python environment, if it has one. Without them a
/// command would miss its tools, or find those of another checkout and run that one's code.
pub fn activation(checkout: &Checkout, environment: &Environment) -> Vec<(&'static str, String)> {
    let variables = python_environment(checkout).and_then(|folder| {
        let programs = folder.join(if cfg!(windows) { "Scripts" } else { "bin" });
        let path = environment.search_path_with(programs)?;
        Some(vec![("VIRTUAL_ENV", folder.to_str()?.to_owned()), ("PATH", path)])
    });
    variables.unwrap_or_default()
}

pub fn python_environment(checkout: &Checkout) -> Option<PathBuf> {
    let mut folders = VIRTUAL_ENVIRONMENTS.iter().map(|name| checkout.root.join(name));
    folders.find(|folder| folder.join(PYTHON_CONFIG).is_file())
}

/// Those at the top of a checkout. It runs no git, so a hook can ask.
pub fn at_root(checkout: &Checkout) -> impl Iterator<Item = &'static str> {
    FOLDERS.iter().copied().filter(|name| checkout.root.join(name).is_dir())
}

/// Adds what to do, if a failure looks like a lack of dependencies. It reads the output of the
/// `job` that failed, or with none, the error's own details, where git puts a hook's.
pub fn explain_if_missing(error: Error, job: Option<&FinishedJob>) -> Error {
    let is_missing = match job {
        Some(job) => job.lacks_a_program() || SOMETHING_IS_MISSING.is_match(&job.output),
        None => error.details.iter().any(|line| SOMETHING_IS_MISSING.is_match(line)),
    };
    if !is_missing {
        return error;
    }
    error.detail("this looks like a missing dependency; worktrees get theirs from the main checkout").detail(
        "run the project's install there, as after a lock file has changed. If that is not it, list \
         the folder under `link` in huddle.toml, or set `setup` to the command that installs it",
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_missing_dependency_is_told_from_a_failing_test() {
        let explains = |line: &str| {
            explain_if_missing(Error::new("failed").detail(line), None).details.len() > 1
        };
        for line in [
            "sh: 1: prettier: not found",
            "bash: line 1: vitest: command not found",
            " ERR_PNPM_RECURSIVE_EXEC_FIRST_FAIL  Command \"lint-staged\" not found",
            "husky - pre-commit script failed (code 127)",
            "✖ prettier --check failed without output (ENOENT). [ENOENT]",
            "Error: Cannot find module 'left-pad'",
            "E   ModuleNotFoundError: No module named 'shop'",
            "Executable `.venv/bin/pyflakes` not found",
            "hook: line 2: node_modules/.bin/eslint: No such file or directory",
        ] {
            assert!(explains(line), "{line}");
        }
        for line in
            ["expected 200, got 404 Not Found", "user not found", "open a.txt: no such file"]
        {
            assert!(!explains(line), "{line}");
        }
    }
}
