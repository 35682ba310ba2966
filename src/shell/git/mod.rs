//! What a git command would do to uncommitted work.

mod subcommands;

use std::path::PathBuf;

use super::Word;
use super::arguments::Arguments;
use super::walk::Walker;
use crate::git::Git;
use crate::text;

/// These change no file of the checkout, and do not move `HEAD`.
const READERS: &str = "archive blame branch bundle cat-file check-attr check-ignore cherry \
    config count-objects describe diff diff-files diff-index diff-tree fetch for-each-ref \
    format-patch fsck gc grep hash-object help init log ls-files ls-remote ls-tree \
    merge-base merge-tree name-rev notes push range-diff reflog remote rev-list rev-parse \
    shortlog show show-branch show-ref status tag var verify-commit version whatchanged";

#[derive(Debug)]
pub struct GitAction {
    /// Where git runs, which is where its pathspecs start.
    pub folder: PathBuf,
    pub effect: Effect,
}

#[derive(Debug)]
pub enum Effect {
    Files(Selection),
    Clean(Clean),
    /// Harms nothing, but spares what it unstages from a later commit in the same command.
    Unstage {
        pathspecs: Vec<String>,
    },
    /// Something destructive in an unknown folder, which may be in the session's own checkout.
    Unplaced,
    /// Checks out another commit.
    Switch {
        to: Option<String>,
    },
    /// Acts on a stash entry, or the newest, which any worktree may have made.
    UseStash {
        usage: StashUse,
        entry: Option<String>,
    },
}

/// Which dirty files a command takes, and what it does with them.
#[derive(Clone, Debug)]
pub struct Selection {
    pub harm: Harm,
    pub reach: Reach,
    /// Empty for the whole checkout, which is also what unknown paths are taken for.
    pub pathspecs: Vec<String>,
    /// The start of a command to suggest instead, `git NARROWED -- FILES`, which does the same to
    /// only some files. Empty if there is none, as for a command that also moves `HEAD`.
    pub narrowed: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Harm {
    Discard,
    Stash,
    Stage,
    Commit,
}

/// The kinds of change that a command takes.
#[derive(Clone, Copy, Debug)]
pub struct Reach {
    pub staged: bool,
    pub unstaged: bool,
    pub untracked: bool,
}

#[derive(Debug)]
pub struct Clean {
    pub takes_folders: bool,
    pub ignored: Ignored,
    pub excludes: Vec<String>,
    pub pathspecs: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ignored {
    Kept,
    AlsoTaken,
    OnlyTaken,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StashUse {
    Apply,
    Pop,
    Drop,
    Clear,
}

impl Reach {
    const STAGED: Self = Self { staged: true, unstaged: false, untracked: false };
    const UNSTAGED: Self = Self { staged: false, unstaged: true, untracked: false };
    const TRACKED: Self = Self { staged: true, unstaged: true, untracked: false };
    const EVERYTHING: Self = Self { staged: true, unstaged: true, untracked: true };
}

impl Harm {
    pub fn verb(self) -> &'static str {
        match self {
            Self::Discard => "discard",
            Self::Stash => "stash",
            Self::Stage => "stage",
            Self::Commit => "commit",
        }
    }
}

impl Effect {
    pub fn is_destructive(&self) -> bool {
        matches!(
            self,
            Self::Files(Selection { harm: Harm::Discard | Harm::Stash, .. })
                | Self::Clean(_)
                | Self::Unplaced
        )
    }
}

impl Walker {
    pub fn follow_git(&mut self, words: &[Word]) {
        let own =
            Arguments::parse_leading(words, "-C -c --git-dir --work-tree --namespace --config-env");
        let Some((subcommand, words)) = own.operands.split_first() else { return };
        self.has_new_repository |=
            matches!(subcommand.as_deref(), Some("init" | "clone" | "worktree"));
        if subcommand
            .as_deref()
            .is_some_and(|name| READERS.split_whitespace().any(|reader| reader == name))
        {
            return;
        }
        self.in_subshell(|walker| {
            for folder in own.values("-C").chain(own.values("--work-tree")) {
                walker.scope.cwd = folder.and_then(|folder| walker.scope.path(folder));
            }
            match (subcommand, walker.scope.cwd.clone()) {
                (Some(name), Some(folder)) if !own.has("--git-dir") || own.has("--work-tree") => {
                    let known = walker.script.git.len();
                    let has_moved_head = std::mem::take(&mut walker.script.may_move_head);
                    if !walker.follow_git_subcommand(name, words, &folder) {
                        walker.follow_git_alias(name, words, &folder);
                    }
                    let script = &mut walker.script;
                    script.git_folders.extend(
                        (script.may_move_head || script.git.len() > known).then_some(folder),
                    );
                    script.may_move_head |= has_moved_head;
                }
                (Some(name), None) if !walker.has_new_repository => {
                    let (known, folder) = (walker.script.git.len(), walker.start.clone());
                    walker.follow_git_subcommand(name, words, &folder);
                    let is_destructive = walker
                        .script
                        .git
                        .drain(known..)
                        .any(|action| action.effect.is_destructive());
                    walker.script.git.extend(
                        is_destructive.then_some(GitAction { folder, effect: Effect::Unplaced }),
                    );
                    walker.script.is_opaque = true;
                }
                _ => walker.script.is_opaque = true,
            }
        });
    }

    /// Pairs an effect with the folder to ask git in. Git cannot run in a folder that the command
    /// has yet to make, so an effect on the whole checkout takes the nearest one that exists.
    fn locate_effect(&self, folder: &std::path::Path, effect: Effect) -> GitAction {
        let is_for_all = matches!(&effect, Effect::Switch { .. } | Effect::UseStash { .. })
            || matches!(&effect, Effect::Files(selection) if selection.pathspecs.is_empty());
        let is_new = !self.has_new_repository
            && self.made_folders.iter().any(|made| made.starts_with(folder));
        let existing =
            folder.ancestors().find(|above| above.is_dir()).filter(|_| is_new && is_for_all);
        GitAction { folder: existing.unwrap_or(folder).to_owned(), effect }
    }

    fn follow_git_alias(&mut self, name: &str, words: &[Word], folder: &std::path::Path) {
        let defined = Git::new(folder, "config").args(["--get", &format!("alias.{name}")]).ask();
        let definition = text::decode(&defined.ok().flatten().unwrap_or_default());
        let expansion = match definition.trim().strip_prefix('!') {
            Some(shell) => format!("cd \"$(git rev-parse --show-toplevel)\"; {shell}"),
            None if definition.is_empty() => return self.script.is_opaque = true,
            None => format!("git {}", definition.trim()),
        };
        let quoted = |word: &Word| {
            word.as_deref().and_then(|word| shlex::try_quote(word).ok().map(String::from))
        };
        let arguments: Vec<String> = words
            .iter()
            .map(|word| quoted(word).unwrap_or_else(|| "$unknown".to_owned()))
            .collect();
        self.follow_source(&format!("{expansion} {}", arguments.join(" ")));
    }
}

/// What a git command would do to another session.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Threat {
    Work(Harm),
    Switch,
    Stash(StashUse),
    /// Deleting the config that guards it.
    Wiring,
}

#[cfg(test)]
#[cfg(unix)]
mod tests {
    use crate::shell::testing::check;

    #[test]
    fn git_acts_in_the_folder_that_it_is_given() {
        check(&[
            ("git -c a=b status; git log -p", ""),
            ("git -C src add .", "in src: stage unstaged+new of ."),
            ("cd src; git stash", "in src: stash staged+unstaged"),
            ("mkdir new; cd new; git stash", "stash staged+unstaged"),
            ("mkdir new; cd new; git init; git stash", "in new: stash staged+unstaged"),
            ("git --git-dir=other stash", "opaque"),
        ]);
    }

    #[test]
    fn in_an_unknown_folder_only_destruction_counts() {
        check(&[
            ("cd $UNSET; git clean -f", "destroy somewhere; opaque"),
            ("git -C $UNSET add .", "opaque"),
            ("git init $UNSET; cd $UNSET; git clean -f", "opaque"),
        ]);
    }

    #[test]
    fn an_alias_is_followed() {
        check(&[
            ("git wipe", "discard staged+unstaged; opaque; HEAD"),
            ("cd src; git drop-a", "remove a.rs"),
            ("git no-such-alias", "opaque"),
        ]);
    }
}
