//! Finds the scripts of the repository that a command runs, as opposed to the files that it reads.
//!
//! It does not look into a script, since that may well run the very program that is to be improved.

use std::collections::BTreeSet;

use crate::error::Result;
use crate::git::{CommitId, History, RepoPath, TreeId};

/// The words that may come before the script in a command that runs one.
const RUNNERS: [&str; 22] = [
    "sh", "bash", "zsh", "pwsh", "python", "pytest", "node", "deno", "bun", "tsx", "npx", "ruby",
    "perl", "php", "go", "uv", "poetry", "run", "env", "time", "exec", "awk",
];
/// All that is in a script's folder belongs to it, if the folder's name begins so.
const FOLDERS: [&str; 3] = ["bench", "eval", "scor"];

pub(super) struct ScriptFinder<'a> {
    history: &'a History,
    tree: TreeId,
    /// Only the regular ones.
    files: BTreeSet<RepoPath>,
}

impl<'a> ScriptFinder<'a> {
    pub fn new(history: &'a History, commit: &CommitId) -> Result<Self> {
        let tree = history.tree_of(commit)?;
        Ok(Self { history, files: history.files(&tree)?.into_keys().collect(), tree })
    }

    /// A file, or a folder that has one.
    pub fn has(&self, path: &RepoPath) -> bool {
        !path.is_root() && self.files.iter().any(|file| path.contains(file))
    }

    /// Also those of a task runner's recipe, and the file that has the recipe.
    pub fn scripts_of(&self, command: &str) -> Result<BTreeSet<RepoPath>> {
        let mut scripts = BTreeSet::new();
        for (folder, program, argument) in programs(command, RepoPath::default()) {
            scripts.extend(self.script(&folder, program)?);
            let Some((file, recipe)) = self.recipe(&folder, program, argument)? else { continue };
            scripts.insert(file);
            for (folder, program, _) in programs(&recipe, folder) {
                scripts.extend(self.script(&folder, program)?);
            }
        }
        Ok(scripts)
    }

    /// For a symbolic link, both it and what it leads to.
    fn script(&self, folder: &RepoPath, word: &str) -> Result<Vec<RepoPath>> {
        let as_module = format!("{}.py", word.replace('.', "/"));
        let paths: Vec<_> = [word, &as_module].iter().filter_map(|it| folder.follow(it)).collect();
        if let Some(path) = paths.iter().find(|path| self.has(path)) {
            return Ok(vec![with_own_folder(path)]);
        }
        let Some(link) = paths.first() else { return Ok(Vec::new()) };
        let target = self.history.text_at(&self.tree, link.as_str())?;
        let target = target.and_then(|it| link.parent().follow(&it)).filter(|it| self.has(it));
        Ok(target.map_or_else(Vec::new, |target| vec![link.clone(), with_own_folder(&target)]))
    }

    /// The file in which a task runner finds `name`, and the commands that it finds there.
    fn recipe(
        &self,
        folder: &RepoPath,
        runner: &str,
        name: &str,
    ) -> Result<Option<(RepoPath, String)>> {
        let names: &[&str] = match runner {
            "npm" | "pnpm" | "yarn" => &["package.json"],
            "make" => &["GNUmakefile", "makefile", "Makefile"],
            "just" => &["justfile", "Justfile"],
            _ => &[],
        };
        let Some(file) = names.iter().map(|it| folder.join(it)).find(|it| self.files.contains(it))
        else {
            return Ok(None);
        };
        let source = self.history.text_at(&self.tree, file.as_str())?.unwrap_or_default();
        let recipe = if let Ok(package) = serde_json::from_str::<serde_json::Value>(&source) {
            package["scripts"][name].as_str().unwrap_or_default().to_owned()
        } else {
            let lines =
                source.lines().skip_while(|line| !line.starts_with(&format!("{name}:"))).skip(1);
            lines.take_while(|line| line.starts_with([' ', '\t'])).collect::<Vec<_>>().join("\n")
        };
        Ok(Some((file, recipe)))
    }
}

/// Each program that a command runs, with the folder that it runs in and its first argument.
fn programs(command: &str, mut folder: RepoPath) -> Vec<(RepoPath, &str, &str)> {
    let mut programs = Vec::new();
    for part in command.split(['&', ';', '|', '\n', '(', ')']) {
        let words = part.split_whitespace().map(|it| it.trim_matches(['\'', '"', '@']));
        let mut words = words.filter(|word| !comes_before_a_script(word));
        match (words.next(), words.next().unwrap_or_default()) {
            (Some("cd"), to) => folder = folder.follow(to).unwrap_or(folder),
            (Some(program), argument) => programs.push((folder.clone(), program, argument)),
            (None, _) => {}
        }
    }
    programs
}

fn comes_before_a_script(word: &str) -> bool {
    let program = word.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    word.starts_with('-') || word.contains('=') || RUNNERS.contains(&program)
}

fn with_own_folder(script: &RepoPath) -> RepoPath {
    let is_its_own =
        |folder: &RepoPath| FOLDERS.iter().any(|it| folder.file_name().starts_with(it));
    Some(script.parent()).filter(is_its_own).unwrap_or_else(|| script.clone())
}
