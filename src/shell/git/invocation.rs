//! Follows one run of git: its own options, the repository that it acts on, and aliases.

use std::path::Path;

use super::queries::GitQueries;
use super::{Effect, GitAction, Harm, Reach, Selection};
use crate::git::Repo;
use crate::shell::Word;
use crate::shell::arguments::Arguments;
use crate::shell::walk::Walker;
use crate::sys::files;

/// These change no file of the checkout, and do not move `HEAD`.
const READERS: &str = "archive blame bundle cat-file check-attr check-ignore cherry \
    config count-objects describe diff diff-files diff-index diff-tree fetch for-each-ref \
    fsck gc grep hash-object help init log ls-files ls-remote ls-tree \
    merge-base merge-tree name-rev notes push range-diff reflog remote rev-list rev-parse \
    shortlog show show-branch show-ref status tag var verify-commit version whatchanged";
/// The guard asks git about each action, so beyond this many, each is taken to be on all files.
const MAX_ACTIONS: usize = 20;

impl Walker {
    /// `variables` are those set for this run alone.
    pub fn follow_git(&mut self, words: &[Word], variables: &[(&str, &str)]) {
        let own =
            Arguments::parse_leading(words, "-C -c --git-dir --work-tree --namespace --config-env");
        let Some((name, words)) = own.operands.split_first() else { return };
        let Some(name) = name.as_deref() else { return self.script.is_opaque = true };
        let variable = |name| {
            variables.iter().find(|it| it.0 == name).map(|it| it.1.trim_matches(['"', '\'']))
        };
        self.has_new_repository |= matches!(name, "init" | "clone" | "worktree");
        self.in_subshell(|walker| {
            for folder in own.values("-C") {
                walker.scope.cwd = folder.and_then(|folder| walker.scope.path(folder));
            }
            if READERS.split_whitespace().any(|reader| reader == name) {
                let output = if name == "archive" { "-o --output" } else { "--output" };
                return walker.write_named_by_option(&Arguments::parse(words, output), output);
            }
            let git_dir = own.values("--git-dir").last().or(variable("GIT_DIR").map(Some));
            let git_dir = git_dir.map(|folder| folder.and_then(|folder| walker.scope.path(folder)));
            if let Some(folder) =
                own.values("--work-tree").last().or(variable("GIT_WORK_TREE").map(Some))
            {
                walker.scope.cwd = folder.and_then(|folder| walker.scope.path(folder));
            }
            let settings: Vec<&str> = own.values("-c").flatten().collect();
            match walker.scope.cwd.clone() {
                // With another repository's history, what it does to these files cannot be told.
                Some(folder)
                    if git_dir.is_some_and(|it| !is_git_dir_of(it.as_deref(), &folder)) =>
                {
                    walker.script.is_opaque = true;
                }
                Some(folder) => {
                    let has_own_index = variable("GIT_INDEX_FILE").is_some();
                    walker.follow_git_in(&folder, name, words, &settings, has_own_index);
                }
                None => walker.follow_git_somewhere(name, words, &settings),
            }
        });
    }

    /// What is too long or too deep to follow may do anything that its words allow.
    pub fn give_up_on(&mut self, source: &str) {
        self.script.is_opaque = true;
        if source.split(|c: char| !c.is_alphanumeric()).any(|word| word == "git") {
            let (pathspecs, narrowed, source) = Default::default();
            let all = Selection {
                harm: Harm::Discard,
                reach: Reach::EVERYTHING,
                pathspecs,
                narrowed,
                source,
            };
            let folder = self.scope.cwd.clone().unwrap_or_else(|| self.start.clone());
            self.add_git_action(GitAction { folder, effect: Effect::Files(all) });
        }
    }

    fn follow_git_in(
        &mut self,
        folder: &Path,
        name: &str,
        words: &[Word],
        settings: &[&str],
        has_own_index: bool,
    ) {
        let has_moved_head = std::mem::take(&mut self.script.may_move_head);
        match self.git_subcommand_effects(name, words, folder, settings) {
            Some(mut effects) => {
                // With an index of its own, git stages and commits nothing from the checkout's.
                effects.retain(|effect| !has_own_index || effect.is_destructive());
                self.script.is_opaque |= has_own_index;
                let is_change = self.script.may_move_head || !effects.is_empty();
                if is_change && !self.script.git_folders.iter().any(|known| known == folder) {
                    self.script.git_folders.push(folder.to_owned());
                }
                for effect in effects {
                    self.add_git_action(self.locate_effect(folder, effect));
                }
            }
            None => self.follow_git_alias(name, words, folder, settings),
        }
        self.script.may_move_head |= has_moved_head;
    }

    /// After a `cd` to somewhere unknown, which may still be in the session's own checkout.
    fn follow_git_somewhere(&mut self, name: &str, words: &[Word], settings: &[&str]) {
        self.script.is_opaque = true;
        let folder = self.start.clone();
        if !self.has_new_repository
            && let Some(effects) = self.git_subcommand_effects(name, words, &folder, settings)
            && effects.iter().any(Effect::is_destructive)
        {
            self.add_git_action(GitAction { folder, effect: Effect::Unplaced });
        }
    }

    /// Joins an action to the one before if they differ only in their files, as in a loop.
    pub(super) fn add_git_action(&mut self, mut action: GitAction) {
        let actions = &mut self.script.git;
        if let (Some(GitAction { folder, effect: Effect::Files(last) }), Effect::Files(next)) =
            (actions.last_mut(), &action.effect)
        {
            let is_plain =
                |specs: &[String]| !specs.is_empty() && !specs.iter().any(|it| it.starts_with(':'));
            let is_alike = (last.harm, last.reach, &last.narrowed, &last.source)
                == (next.harm, next.reach, &next.narrowed, &next.source);
            if *folder == action.folder
                && is_alike
                && is_plain(&last.pathspecs)
                && is_plain(&next.pathspecs)
            {
                return last.pathspecs.extend(next.pathspecs.iter().cloned());
            }
        }
        if actions.len() >= MAX_ACTIONS {
            match &mut action.effect {
                Effect::Files(selection) => {
                    (selection.pathspecs, selection.narrowed) = Default::default();
                }
                Effect::Clean(clean) => clean.pathspecs.clear(),
                Effect::Unstage { .. } => return,
                _ => {}
            }
        }
        if actions.len() < MAX_ACTIONS && actions.last() != Some(&action)
            || !actions.contains(&action)
        {
            actions.push(action);
        }
    }

    /// Pairs an effect with the folder to ask git in. Git cannot run in a folder that the command
    /// has yet to make, so an effect on the whole checkout takes the nearest one that exists.
    fn locate_effect(&self, folder: &Path, effect: Effect) -> GitAction {
        let is_for_all = matches!(&effect, Effect::Switch { .. } | Effect::UseStash { .. })
            || matches!(&effect, Effect::Files(selection) if selection.pathspecs.is_empty());
        let is_new = !self.has_new_repository
            && self.made_folders.iter().any(|made| made.starts_with(folder));
        let existing =
            folder.ancestors().find(|above| above.is_dir()).filter(|_| is_new && is_for_all);
        GitAction { folder: existing.unwrap_or(folder).to_owned(), effect }
    }

    fn follow_git_alias(&mut self, name: &str, words: &[Word], folder: &Path, settings: &[&str]) {
        let git = GitQueries { folder, settings, count: &self.git_queries };
        let Some(definition) = git.setting(&format!("alias.{name}")) else {
            return self.script.is_opaque = true;
        };
        let expansion = match definition.strip_prefix('!') {
            Some(shell) => format!("cd \"$(git rev-parse --show-toplevel)\"; {shell}"),
            None => format!("git {definition}"),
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

fn is_git_dir_of(git_dir: Option<&Path>, folder: &Path) -> bool {
    let own = Repo::discover(folder).ok().map(|repo| repo.git_dir(&repo.here().id));
    own.is_some() && own == git_dir.map(files::resolve)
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

    #[test]
    fn variables_settings_and_abbreviations_do_not_hide_what_git_does() {
        const RESET: &str = "discard staged+unstaged; opaque; HEAD";
        check(&[
            ("GIT_DIR=.git git reset --hard", RESET),
            ("git --git-dir=.git reset --har", RESET),
            ("GIT_INDEX_FILE=other git reset --hard", RESET),
            ("GIT_INDEX_FILE=other git add -A", "opaque"),
            ("GIT_DIR=/elsewhere git reset --hard", "opaque"),
            ("git -c alias.x='reset --hard' x", RESET),
            ("git -c merge.autostash=true merge x", "stash staged+unstaged; opaque; HEAD"),
            ("git -c rebase.autoStash=false rebase x", "opaque; HEAD"),
        ]);
    }
}
