//! Each git subcommand's options, as far as they decide which work it takes.

use std::path::Path;

use super::queries::GitQueries;
use super::{Clean, Effect, GitAction, Harm, Ignored, Reach, Selection, StashUse};
use crate::git::Repo;
use crate::shell::Word;
use crate::shell::arguments::{self, Arguments};
use crate::shell::walk::Walker;
use crate::shell::writers::Transfer;
use crate::sys::files;

const RESTORE_BOTH: &str = "restore --staged --worktree";
/// A longer commit message is not repeated in a suggested command.
const MAX_VALUE_LENGTH: usize = 200;

impl Walker {
    /// `None` for a subcommand that is not known here.
    pub(super) fn git_subcommand_effects(
        &mut self,
        name: &str,
        words: &[Word],
        folder: &Path,
        settings: &[&str],
    ) -> Option<Vec<Effect>> {
        let valued = valued_options(name);
        let words = arguments::spell_out(words, &format!("{valued} {}", flags(name)));
        let arguments = &Arguments::parse(&words, valued);
        let git = &GitQueries { folder, settings, count: &self.git_queries };
        let is_dry_run = arguments.has("--dry-run")
            || arguments.has("-n") && matches!(name, "add" | "clean" | "rm" | "mv");
        if is_dry_run || arguments.has("-h --help") {
            return Some(Vec::new());
        }
        let effects = match name {
            "add" | "stage" => add(arguments),
            "commit" => commit(arguments),
            "restore" => restore(arguments),
            "checkout" => checkout(arguments, git),
            "switch" => switch(arguments),
            "reset" => reset(arguments, git),
            "clean" => vec![Effect::Clean(clean(arguments))],
            "stash" => stash(arguments),
            "rm" if arguments.has("--cached") => {
                vec![select_files(
                    Harm::Stage,
                    Reach::TRACKED,
                    pathspecs(arguments, 0),
                    "rm --cached",
                )]
            }
            "rm" => {
                self.remove(&arguments.operands, arguments.has("-r"));
                vec![discard(Reach::TRACKED, pathspecs(arguments, 0), "rm -f")]
            }
            "mv" => {
                self.transfer(arguments, Transfer::Move);
                Vec::new()
            }
            "merge" | "rebase" | "pull" | "cherry-pick" | "revert" | "am" => {
                merge_or_rebase(name, arguments, git)
            }
            "read-tree" if arguments.has("-u") && arguments.has("--reset") => vec![discard_all()],
            "checkout-index" if arguments.has("-f --force") && !arguments.has("--prefix") => {
                vec![discard(Reach::UNSTAGED, pathspecs(arguments, 0), "restore")]
            }
            "bisect"
                if matches!(
                    arguments.operand(0),
                    Some("good" | "bad" | "old" | "new" | "skip" | "run")
                ) || arguments.operands.len() > 2 =>
            {
                vec![Effect::Switch { to: None }]
            }
            "worktree" if matches!(arguments.operand(0), Some("remove" | "move")) => {
                self.remove_worktree(arguments, folder);
                return Some(Vec::new());
            }
            "branch" | "update-ref" if arguments.has("-d -D --delete") => {
                let names = arguments.operands.iter().flatten();
                return Some(
                    names.map(|it| Effect::DeleteBranch(it.replace("refs/heads/", ""))).collect(),
                );
            }
            "branch" | "clone" | "worktree" => return Some(Vec::new()),
            "apply" | "format-patch" | "update-ref" | "bisect" | "read-tree" | "checkout-index"
            | "submodule" => Vec::new(),
            _ => return None,
        };
        self.script.may_move_head |= !matches!(
            name,
            "add" | "stage" | "restore" | "clean" | "stash" | "rm" | "mv" | "apply"
        );
        // The others may change clean files too, and a commit runs the user's hooks, which often format.
        self.script.is_opaque |= !matches!(name, "add" | "stage" | "clean" | "mv" | "stash");
        self.script.commits |= name == "commit";
        self.script.runs_commit_hooks |=
            name == "commit" && !arguments.has("-n --no-verify --dry-run");
        Some(effects)
    }

    /// Git takes a worktree's path, or just the end of it.
    fn remove_worktree(&mut self, arguments: &Arguments, folder: &Path) {
        let Some(named) = arguments.operand(1) else { return self.script.is_opaque = true };
        let checkouts = Repo::discover(folder).map(|repo| repo.checkouts()).unwrap_or_default();
        let by_end = checkouts.into_iter().find(|it| !it.id.is_main() && it.root.ends_with(named));
        let folder = by_end.map_or_else(|| files::resolve(&folder.join(named)), |it| it.root);
        if arguments.operand(0) == Some("remove") && arguments.has("-f --force") {
            let effect = discard(Reach::EVERYTHING, Vec::new(), RESTORE_BOTH);
            self.add_git_action(GitAction { folder: folder.clone(), effect });
        }
        self.add_git_action(GitAction { folder, effect: Effect::RemoveWorktree });
    }
}

fn valued_options(subcommand: &str) -> &'static str {
    match subcommand {
        "commit" => {
            "-m --message -F --file -C --reuse-message -c --reedit-message -t \
             --template --author --date --fixup --squash --cleanup --trailer \
             --pathspec-from-file -S? -u?"
        }
        "checkout" => "-b -B --orphan --pathspec-from-file",
        "switch" => "-c -C --create --force-create --orphan",
        "restore" => "-s --source --pathspec-from-file",
        "clean" => "-e --exclude",
        "stash" | "merge" => "-m --message --pathspec-from-file",
        "rebase" => "--onto -x --exec -s --strategy -X --strategy-option",
        _ => "--pathspec-from-file",
    }
}

/// The long options without a value that matter here, and those that begin as they do.
fn flags(subcommand: &str) -> &'static str {
    match subcommand {
        "add" | "stage" => "--all --update --patch --intent-to-add --dry-run",
        "commit" => "--all --amend --include --only --dry-run",
        "checkout" | "switch" => "--force --discard-changes --patch",
        "restore" => "--staged --worktree --patch",
        "reset" => "--hard --merge --mixed --soft --keep",
        "stash" => "--all --include-untracked --staged",
        "rm" => "--cached --force --dry-run",
        _ => "--abort --skip --quit --autostash --rebase --force --delete --dry-run",
    }
}

fn add(arguments: &Arguments) -> Vec<Effect> {
    let names_nothing = arguments.operands.is_empty()
        && !arguments.has("-A --all -u --update -p --patch --pathspec-from-file");
    if names_nothing || arguments.has("-N --intent-to-add") {
        return Vec::new();
    }
    let reach = Reach { untracked: !arguments.has("-u --update -p --patch"), ..Reach::UNSTAGED };
    vec![select_files(Harm::Stage, reach, pathspecs(arguments, 0), "add")]
}

fn commit(arguments: &Arguments) -> Vec<Effect> {
    let mut narrowed = vec!["commit".to_owned()];
    for (option, value) in &arguments.options {
        let takes_value =
            value.is_some() || valued_options("commit").split(' ').any(|valued| valued == option);
        let value = value.as_deref().filter(|value| {
            !value.is_empty() && value.len() <= MAX_VALUE_LENGTH && !value.contains('\n')
        });
        match (option.as_str(), value.unwrap_or("<as before>")) {
            ("-a" | "--all" | "-i" | "--include" | "--pathspec-from-file" | "-S" | "-u", _) => {}
            _ if !takes_value => narrowed.push(option.clone()),
            (long, value) if long.starts_with("--") => narrowed.push(format!("{long}={value}")),
            (short, value) => narrowed.extend([short, value].map(str::to_owned)),
        }
    }
    let names_files = !arguments.operands.is_empty() || arguments.has("--pathspec-from-file");
    let named = (names_files || arguments.has("-a --all"))
        .then(|| (Reach::TRACKED, pathspecs(arguments, 0)));
    let takes_staged =
        arguments.has("-i --include") || named.is_none() && !arguments.has("-o --only");
    let selections = named.into_iter().chain(takes_staged.then(|| (Reach::STAGED, Vec::new())));
    let selection = |(reach, pathspecs)| Selection {
        harm: Harm::Commit,
        reach,
        pathspecs,
        narrowed: narrowed.clone(),
        source: None,
    };
    let amended = arguments.has("--amend").then_some(Effect::DropCommits { after: None });
    amended.into_iter().chain(selections.map(selection).map(Effect::Files)).collect()
}

fn restore(arguments: &Arguments) -> Vec<Effect> {
    let pathspecs = pathspecs(arguments, 0);
    let (index, worktree) = (arguments.has("-S --staged"), arguments.has("-W --worktree"));
    match arguments.value("-s --source") {
        _ if arguments.operands.is_empty() && !arguments.has("-p --patch --pathspec-from-file") => {
            Vec::new()
        }
        _ if index && !worktree => vec![Effect::Unstage { pathspecs }],
        Some(source) => {
            vec![
                discard(Reach::TRACKED, pathspecs, &format!("restore --source={source}"))
                    .taken_from(Some(source)),
            ]
        }
        None if index => vec![discard(Reach::TRACKED, pathspecs, RESTORE_BOTH)],
        None => vec![discard(Reach::UNSTAGED, pathspecs, "restore")],
    }
}

fn checkout(arguments: &Arguments, git: &GitQueries<'_>) -> Vec<Effect> {
    let revisions = arguments.before_separator.unwrap_or_else(|| leading_revisions(arguments, git));
    if arguments.operands.len() == revisions && !arguments.has("-p --patch --pathspec-from-file") {
        return switch(arguments);
    }
    let pathspecs = pathspecs(arguments, revisions);
    vec![match revisions {
        0 => discard(Reach::UNSTAGED, pathspecs, "checkout"),
        _ => discard(
            Reach::TRACKED,
            pathspecs,
            &format!("checkout {}", arguments.operand(0).unwrap_or("HEAD")),
        )
        .taken_from(arguments.operand(0)),
    }]
}

fn switch(arguments: &Arguments) -> Vec<Effect> {
    let forced = arguments
        .has("-f --force --discard-changes")
        .then(|| discard_all().taken_from(arguments.operand(0)));
    // A new branch at `HEAD` changes no file.
    let stays = arguments.operands.is_empty() || arguments.operand(0) == Some("HEAD");
    let to = arguments.operand(0).map(str::to_owned);
    forced
        .into_iter()
        .chain((!stays || arguments.has("--orphan")).then_some(Effect::Switch { to }))
        .collect()
}

fn reset(arguments: &Arguments, git: &GitQueries<'_>) -> Vec<Effect> {
    let has_mode = arguments.has("--hard --merge --soft --keep");
    let revisions = match arguments.before_separator {
        _ if has_mode => arguments.operands.len().min(1),
        Some(revisions) => revisions,
        None => leading_revisions(arguments, git),
    };
    let moves_head =
        revisions == 1 && arguments.operands.len() == 1 && arguments.operand(0) != Some("HEAD");
    let target = arguments.operand(0).filter(|_| moves_head);
    let on_files = if arguments.has("--hard") {
        Some(if moves_head {
            discard(Reach::TRACKED, Vec::new(), "").taken_from(target)
        } else {
            discard_all()
        })
    } else if arguments.has("--merge") {
        Some(discard(Reach::STAGED, Vec::new(), RESTORE_BOTH))
    } else {
        let is_known = !has_mode && !arguments.operands.contains(&None);
        is_known.then(|| Effect::Unstage { pathspecs: pathspecs(arguments, revisions) })
    };
    let dropped = target.map(|target| Effect::DropCommits { after: Some(target.to_owned()) });
    on_files.into_iter().chain(dropped).collect()
}

fn clean(arguments: &Arguments) -> Clean {
    let ignored = match (arguments.has("-x"), arguments.has("-X")) {
        (_, true) => Ignored::OnlyTaken,
        (true, _) => Ignored::AlsoTaken,
        _ => Ignored::Kept,
    };
    Clean {
        takes_folders: arguments.has("-d") || !arguments.operands.is_empty(),
        takes_repositories: arguments.values("-f --force").count() > 1,
        ignored,
        excludes: arguments.values("-e --exclude").flatten().map(str::to_owned).collect(),
        pathspecs: pathspecs(arguments, 0),
    }
}

fn stash(arguments: &Arguments) -> Vec<Effect> {
    let verb = arguments.operand(0).filter(|_| arguments.before_separator != Some(0));
    let entry = |index| arguments.operand(index).map(str::to_owned);
    let pathspecs = match verb {
        None => pathspecs(arguments, 0),
        Some("push") => pathspecs(arguments, 1),
        Some("save") => Vec::new(),
        Some("apply") => return vec![Effect::UseStash { usage: StashUse::Apply, entry: entry(1) }],
        Some("pop") => return vec![Effect::UseStash { usage: StashUse::Pop, entry: entry(1) }],
        Some("branch") => return vec![Effect::UseStash { usage: StashUse::Pop, entry: entry(2) }],
        Some("drop") => return vec![Effect::UseStash { usage: StashUse::Drop, entry: entry(1) }],
        Some("clear") => return vec![Effect::UseStash { usage: StashUse::Clear, entry: None }],
        Some(_) => return Vec::new(),
    };
    let ignored = arguments.has("-a --all").then(|| {
        Effect::Clean(Clean {
            takes_folders: true,
            takes_repositories: false,
            ignored: Ignored::OnlyTaken,
            excludes: Vec::new(),
            pathspecs: pathspecs.clone(),
        })
    });
    let stashed = if arguments.has("-u --include-untracked -a --all") {
        select_files(Harm::Stash, Reach::EVERYTHING, pathspecs, "stash push -u")
    } else {
        select_files(
            Harm::Stash,
            if arguments.has("-S --staged") { Reach::STAGED } else { Reach::TRACKED },
            pathspecs,
            "stash push",
        )
    };
    [stashed].into_iter().chain(ignored).collect()
}

/// These refuse to overwrite uncommitted work, unless they are told to stash it or to give up.
fn merge_or_rebase(name: &str, arguments: &Arguments, git: &GitQueries<'_>) -> Vec<Effect> {
    let is_rebase = name == "rebase" || name == "pull" && arguments.has("-r --rebase");
    if arguments.has("--abort --skip") {
        let reach = if is_rebase { Reach::TRACKED } else { Reach::STAGED };
        return vec![discard(reach, Vec::new(), ""), Effect::Abort];
    }
    if arguments.has("--quit") {
        return vec![Effect::Abort];
    }
    let is_set_to_stash = || match name {
        _ if is_rebase => git.is_on("rebase.autoStash"),
        "pull" if git.is_on("pull.rebase") => git.is_on("rebase.autoStash"),
        _ => git.is_on("merge.autoStash"),
    };
    let can_stash =
        matches!(name, "merge" | "rebase" | "pull") && !arguments.has("--no-autostash --continue");
    let stashes = can_stash && (arguments.has("--autostash") || is_set_to_stash());
    let switch = (name == "rebase" && arguments.operands.len() > 1)
        .then(|| Effect::Switch { to: arguments.operand(1).map(str::to_owned) });
    stashes
        .then(|| select_files(Harm::Stash, Reach::TRACKED, Vec::new(), ""))
        .into_iter()
        .chain(switch)
        .collect()
}

/// How many operands come before the paths: 0 if the first names tracked files and no commit,
/// and otherwise 1, since git also takes the name of a remote's branch.
fn leading_revisions(arguments: &Arguments, git: &GitQueries<'_>) -> usize {
    let names_files = arguments.operand(0).is_some_and(|word| git.names_files(word));
    usize::from(!arguments.operands.is_empty() && !names_files)
}

/// The operands from `first` on. An unknown one could name any file, so it makes the list empty,
/// which stands for the whole checkout.
fn pathspecs(arguments: &Arguments, first: usize) -> Vec<String> {
    arguments.operands.iter().skip(first).cloned().collect::<Option<_>>().unwrap_or_default()
}

fn discard_all() -> Effect {
    discard(Reach::TRACKED, Vec::new(), RESTORE_BOTH)
}

fn discard(reach: Reach, pathspecs: Vec<String>, narrowed: &str) -> Effect {
    select_files(Harm::Discard, reach, pathspecs, narrowed)
}

fn select_files(harm: Harm, reach: Reach, pathspecs: Vec<String>, narrowed: &str) -> Effect {
    Effect::Files(Selection {
        harm,
        reach,
        pathspecs,
        narrowed: narrowed.split_whitespace().map(str::to_owned).collect(),
        source: None,
    })
}

impl Effect {
    fn taken_from(mut self, revision: Option<&str>) -> Self {
        if let Self::Files(selection) = &mut self {
            selection.source = revision.map(str::to_owned);
        }
        self
    }
}

#[cfg(test)]
#[cfg(unix)]
mod tests {
    use super::*;
    use crate::shell::Script;
    use crate::shell::testing::{Sample, check};

    #[test]
    fn add_and_commit_take_what_they_name() {
        check(&[
            ("git add", ""),
            ("git add -A", "stage unstaged+new"),
            ("git add -u src", "stage unstaged of src"),
            ("git add a.rs $UNSET", "stage unstaged+new"),
            ("git add -n .; git add -N .", ""),
            ("git rm --cached a.rs", "stage staged+unstaged of a.rs; opaque"),
            ("git commit -m a.rs", "commit staged; opaque; HEAD"),
            ("git commit -nam text", "commit staged+unstaged; opaque; HEAD"),
            ("git commit -m text a.rs", "commit staged+unstaged of a.rs; opaque; HEAD"),
            ("git commit -i a.rs", "commit staged+unstaged of a.rs; commit staged; opaque; HEAD"),
            ("git commit --amend --only", "amend; opaque; HEAD"),
            ("git commit --dry-run", ""),
        ]);
    }

    #[test]
    fn restore_reset_and_rm_discard_or_only_unstage() {
        check(&[
            ("git restore a.rs", "discard unstaged of a.rs; opaque"),
            ("git restore --staged a.rs", "unstage of a.rs; opaque"),
            ("git restore -SW a.rs", "discard staged+unstaged of a.rs; opaque"),
            ("git restore -s main a.rs", "discard staged+unstaged of a.rs; opaque"),
            ("git reset --hard main", "discard staged+unstaged; back to main; opaque; HEAD"),
            ("git reset --merge", "discard staged; opaque; HEAD"),
            ("git reset --soft main", "back to main; opaque; HEAD"),
            ("git reset a.rs", "unstage of a.rs; opaque; HEAD"),
            ("git reset main a.rs", "unstage of a.rs; opaque; HEAD"),
            ("git rm a.rs", "remove a.rs; discard staged+unstaged of a.rs; opaque"),
            ("git mv a.rs src", "unlink a.rs; unlink src/a.rs"),
        ]);
    }

    #[test]
    fn checkout_tells_a_file_from_a_branch() {
        check(&[
            ("git checkout a.rs", "discard unstaged of a.rs; opaque; HEAD"),
            ("git checkout -- topic", "discard unstaged of topic; opaque; HEAD"),
            ("git checkout topic a.rs", "discard staged+unstaged of a.rs; opaque; HEAD"),
            ("git checkout topic", "switch to topic; opaque; HEAD"),
            ("git checkout -b topic", "opaque; HEAD"),
            ("git switch -c topic main", "switch to main; opaque; HEAD"),
            ("git switch -f topic", "discard staged+unstaged; switch to topic; opaque; HEAD"),
        ]);
    }

    #[test]
    fn clean_and_stash_reach_as_far_as_their_options_say() {
        check(&[
            ("git clean -f", "clean new files"),
            ("git clean -fdx -e keep", "clean new+ignored folders but keep"),
            ("git clean -fX src", "clean ignored folders of src"),
            ("git clean -nd", ""),
            ("git stash", "stash staged+unstaged"),
            ("git stash push -u -m text a.rs", "stash staged+unstaged+new of a.rs"),
            ("git stash --staged", "stash staged"),
            ("git stash -a", "stash staged+unstaged+new; clean ignored folders"),
            ("git stash save text", "stash staged+unstaged"),
            ("git stash -- pop", "stash staged+unstaged of pop"),
            ("git stash pop; git stash apply 1", "pop newest; apply 1"),
            ("git stash drop 2; git stash branch topic 3", "drop 2; pop 3"),
            ("git stash list", ""),
        ]);
    }

    #[test]
    fn merging_takes_work_only_when_it_stashes_or_gives_up() {
        check(&[
            ("git merge topic", "opaque; HEAD"),
            ("git merge --autostash topic", "stash staged+unstaged; opaque; HEAD"),
            ("git pull --rebase", "stash staged+unstaged; opaque; HEAD"),
            ("git rebase --no-autostash main topic", "switch to topic; opaque; HEAD"),
            ("git merge --abort", "discard staged; abort; opaque; HEAD"),
            ("git rebase --skip", "discard staged+unstaged; abort; opaque; HEAD"),
        ]);
    }

    #[test]
    fn rarer_subcommands_destroy_work_too() {
        check(&[
            ("git read-tree -u --reset HEAD", "discard staged+unstaged; opaque; HEAD"),
            ("git checkout-index -f a.rs", "discard unstaged of a.rs; opaque; HEAD"),
            ("git bisect good", "switch to ?; opaque; HEAD"),
            (
                "git worktree remove -f other",
                "in other: discard staged+unstaged+new; in other: remove worktree",
            ),
            ("git worktree remove other", "in other: remove worktree"),
        ]);
    }

    #[test]
    fn the_narrower_command_does_the_same_to_named_files() {
        let sample = Sample::new();
        for (command, expected) in [
            ("git add -A", "add"),
            ("git commit -a --amend -m text", "commit --amend -m text"),
            ("git commit --message=$(date)", "commit --message=<as before>"),
            ("git restore -s main .", "restore --source=main"),
            ("git reset --hard", RESTORE_BOTH),
            ("git reset --hard main", ""),
            ("git stash -u", "stash push -u"),
        ] {
            let script = Script::read(command, &sample.root);
            let selection = script.git.iter().find_map(|action| match &action.effect {
                Effect::Files(selection) => Some(selection),
                _ => None,
            });
            assert_eq!(selection.unwrap().narrowed.join(" "), expected, "{command}");
        }
    }
}
