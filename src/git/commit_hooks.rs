//! The hooks that git runs for a commit.

use std::path::{Path, PathBuf};

use super::{Checkout, Git, Variables};
use crate::error::Result;
use crate::sys::{files, path_text};
use crate::text;

const COMMIT_HOOKS: [&str; 4] = ["pre-commit", "prepare-commit-msg", "commit-msg", "post-commit"];
/// A hook with one of these in it takes unstaged changes out of the files while it runs.
const SETS_WORK_ASIDE: [&str; 11] = [
    "lint-staged",
    "nano-staged",
    "hook-impl",
    "pre-commit run",
    "prek ",
    "lefthook",
    "overcommit",
    "git stash",
    "git checkout",
    "git restore",
    "git reset --hard",
];
/// How many scripts deep a hook is followed.
const MAX_DEPTH: usize = 2;
const MAX_SCRIPT_BYTES: usize = 64 << 10;

impl Checkout {
    pub fn hooks_folder(&self) -> Result<PathBuf> {
        let folder = Git::new(&self.root, "rev-parse").args(["--git-path", "hooks"]).run()?;
        Ok(self.root.join(path_text::to_os(path_text::from_bytes(&folder).trim_end_matches('\n'))))
    }

    pub fn has_commit_hooks(&self) -> Result<bool> {
        let folder = self.hooks_folder()?;
        let in_config = Git::new(&self.root, "config").args(["--get-regexp", r"^hook\..*\.event$"]);
        Ok(COMMIT_HOOKS.iter().any(|name| folder.join(name).exists()) || in_config.ask()?.is_some())
    }

    /// The message as the `commit-msg` hook leaves it, or that hook's objection.
    pub fn check_message(&self, message: &str, variables: &Variables) -> Result<String> {
        let file = tempfile::NamedTempFile::new()?;
        fs_err::write(file.path(), message)?;
        let hook =
            Git::new(&self.root, "hook").args(["run", "--ignore-missing", "commit-msg", "--"]);
        hook.variables(variables).args([file.path()]).run()?;
        Ok(text::decode(&fs_err::read(file.path())?))
    }

    /// Whether the pre-commit hook, by its text or that of the scripts that it names, hides unstaged work.
    pub fn commit_sets_work_aside(&self) -> Result<bool> {
        let folder = self.hooks_folder()?;
        let mut scripts = vec![folder.join("pre-commit")];
        // Husky's hooks, in `.husky/_`, run those of the same name in the folder above.
        scripts.extend(folder.ends_with("_").then(|| folder.with_file_name("pre-commit")));
        for _ in 0..=MAX_DEPTH {
            let texts: Vec<String> =
                scripts.iter().filter_map(|script| read_script(script)).collect();
            let lines = || {
                texts
                    .iter()
                    .flat_map(|text| text.lines())
                    .filter(|it| !it.trim_start().starts_with('#'))
            };
            if lines().any(|line| SETS_WORK_ASIDE.iter().any(|sign| line.contains(sign))) {
                return Ok(true);
            }
            let words = lines().flat_map(|line| line.split([' ', '"', '\'', ';', ')']));
            let script_of = |word: &str| match word {
                "npm" | "pnpm" | "yarn" | "bun" => self.root.join("package.json"),
                "make" => self.root.join("Makefile"),
                path => self.root.join(path.trim_start_matches('/')),
            };
            scripts = words.map(script_of).filter(|path| path.is_file()).collect();
            scripts.sort();
            scripts.dedup();
        }
        Ok(false)
    }
}

fn read_script(path: &Path) -> Option<String> {
    let file = std::fs::File::open(path).ok()?;
    Some(text::decode(&files::read_up_to(file, MAX_SCRIPT_BYTES).ok()?))
}
