//! What the tables of this module's tests share: a checkout, and a [`Script`] in short words.

use std::path::{Path, PathBuf};

use tempfile::TempDir;

use super::{Clean, Effect, FolderChange, GitAction, Ignored, Script, Selection};
use crate::git::Git;
use crate::sys::files::{self, TouchedPath};

/// A repository that tracks `a.rs`, `b.rs`, `.hidden.rs` and `src/app.rs`.
pub struct Sample {
    pub root: PathBuf,
    _folder: TempDir,
}

/// Reads each command in a [`Sample`], and expects what it will do, with `; ` between the steps.
#[track_caller]
pub fn check(rows: &[(&str, &str)]) {
    let sample = Sample::new();
    for (command, expected) in rows {
        assert_eq!(sample.describe(&Script::read(command, &sample.root)), *expected, "{command}");
    }
}

impl Sample {
    pub fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let root = files::resolve(folder.path());
        fs_err::create_dir(root.join("src")).unwrap();
        for file in ["a.rs", "b.rs", ".hidden.rs", "src/app.rs"] {
            fs_err::write(root.join(file), "").unwrap();
        }
        Git::new(&root, "init").args(["--quiet", "--template="]).run().unwrap();
        Git::new(&root, "add").args(["--force", "."]).run().unwrap();
        for setting in [
            ["alias.wipe", "reset --hard"],
            ["alias.drop-a", "!rm a.rs"],
            ["merge.autoStash", "false"],
            ["rebase.autoStash", "true"],
        ] {
            Git::new(&root, "config").args(setting).run().unwrap();
        }
        Self { root, _folder: folder }
    }

    fn describe(&self, script: &Script) -> String {
        let touches = script.edits.iter().map(|edit| match &edit.path {
            TouchedPath::Write(path) => format!("write {}", self.show(path)),
            TouchedPath::Unlink(path) if script.removed.contains(path) => {
                format!("remove {}", self.show(path))
            }
            TouchedPath::Unlink(path) => format!("unlink {}", self.show(path)),
        });
        let trees = script.trees.iter().map(|tree| self.describe_tree(tree));
        let git = script.git.iter().map(|GitAction { folder, effect }| {
            if *folder == self.root {
                describe_effect(effect)
            } else {
                format!("in {}: {}", self.show(folder), describe_effect(effect))
            }
        });
        let flags = [(script.is_opaque, "opaque"), (script.may_move_head, "HEAD")];
        let flags = flags.into_iter().filter(|(is_set, _)| *is_set).map(|(_, it)| it.to_owned());
        let kills = script.kills.iter().map(|kill| format!("kill {kill:?}"));
        touches.chain(trees).chain(git).chain(kills).chain(flags).collect::<Vec<_>>().join("; ")
    }

    fn describe_tree(&self, tree: &FolderChange) -> String {
        let folder = self.show(&tree.folder);
        match (&tree.copied_to, tree.is_removed) {
            (Some(target), true) => format!("move {folder}/ to {}", self.show(target)),
            (Some(target), false) => format!("copy {folder}/ to {}", self.show(target)),
            (None, true) => format!("remove {folder}/"),
            (None, false) => format!("copy {folder}/"),
        }
    }

    fn show(&self, path: &Path) -> String {
        path.strip_prefix(&self.root).unwrap_or(path).display().to_string()
    }
}

fn describe_effect(effect: &Effect) -> String {
    let of = |pathspecs: &[String]| match pathspecs {
        [] => String::new(),
        _ => format!(" of {}", pathspecs.join(" ")),
    };
    match effect {
        Effect::Files(Selection { harm, reach, pathspecs, .. }) => {
            let kinds =
                [(reach.staged, "staged"), (reach.unstaged, "unstaged"), (reach.untracked, "new")];
            let kinds: Vec<_> = kinds.iter().filter(|kind| kind.0).map(|kind| kind.1).collect();
            format!("{} {}{}", harm.verb(), kinds.join("+"), of(pathspecs))
        }
        Effect::Clean(Clean { takes_folders, ignored, excludes, pathspecs, .. }) => {
            let kinds = match ignored {
                Ignored::Kept => "new",
                Ignored::AlsoTaken => "new+ignored",
                Ignored::OnlyTaken => "ignored",
            };
            let depth = if *takes_folders { "folders" } else { "files" };
            let spared = excludes.iter().flat_map(|it| [" but ", it]).collect::<String>();
            format!("clean {kinds} {depth}{}{spared}", of(pathspecs))
        }
        Effect::Unstage { pathspecs } => format!("unstage{}", of(pathspecs)),
        Effect::DropCommits { after: None } => "amend".to_owned(),
        Effect::DropCommits { after: Some(revision) } => format!("back to {revision}"),
        Effect::Abort => "abort".to_owned(),
        Effect::DeleteBranch(name) => format!("delete {name}"),
        Effect::RemoveWorktree => "remove worktree".to_owned(),
        Effect::Unplaced => "destroy somewhere".to_owned(),
        Effect::Switch { to } => format!("switch to {}", to.as_deref().unwrap_or("?")),
        Effect::UseStash { usage, entry } => {
            format!("{usage:?} {}", entry.as_deref().unwrap_or("newest")).to_lowercase()
        }
    }
}
