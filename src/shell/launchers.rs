//! Finds git or a writer among the arguments of an unknown program, as in `uv run git stash`.

use std::path::Path;

use super::Word;
use super::walk::Walker;

/// These run a command somewhere else, or only talk about one.
const NOT_LAUNCHERS: &str = "adb apk apt apt-get aws az brew dnf docker gcloud gsutil help info \
    kubectl man mosh pacman podman rclone s3cmd ssh tldr vagrant whatis yum";
/// These have subcommands that are named like writers, as in `npm rm`.
const WITH_SUBCOMMANDS: &str = "bun cargo conda deno dvc go helm hg jj mise npm ollama pip pnpm \
    poetry svn uv yarn";
const RUN_WORDS: &[&str] = &["run", "exec", "x", "--"];
const LAUNCHED: &str = "bash chmod cp dd fuser kill kill-port killall ln mv perl pkill rm sed sh \
    tee truncate unlink";

impl Walker {
    pub fn follow_launched(&mut self, launcher: &str, words: &[Word], input: Option<&str>) {
        let is_in = |list: &str, name: &str| list.split_whitespace().any(|listed| listed == name);
        if is_in(NOT_LAUNCHERS, launcher) {
            return;
        }
        if sets_work_aside([launcher].into_iter().chain(words.iter().flatten().map(String::as_str)))
        {
            self.script.hook_runner_folder.clone_from(&self.scope.cwd);
        }
        let (mut may_be_writer, mut previous) = (!is_in(WITH_SUBCOMMANDS, launcher), "");
        for (position, word) in words.iter().enumerate() {
            let word = word.as_deref().unwrap_or_default();
            if word.starts_with("git ") && matches!(previous, "" | "-c" | "--run" | "--command") {
                return self.in_subshell(|walker| walker.follow_source(word));
            }
            let program = Path::new(word).file_name().and_then(|name| name.to_str());
            if program.is_some_and(|it| it == "git" || may_be_writer && is_in(LAUNCHED, it)) {
                return self.in_subshell(|walker| walker.follow_command(&words[position..], input));
            }
            may_be_writer |= RUN_WORDS.contains(&word);
            previous = word;
        }
    }
}

/// Whether the command is a hook manager, perhaps behind a launcher, that is run on the staged files.
fn sets_work_aside<'a>(words: impl Iterator<Item = &'a str>) -> bool {
    const LAUNCHERS: &str = "-m bun bunx exec npm npx pnpm poetry python python3 run uv uvx yarn";
    let names = words.map(|word| word.rsplit('/').next().unwrap_or(word));
    let words: Vec<&str> =
        names.skip_while(|word| LAUNCHERS.split(' ').any(|it| it == *word)).collect();
    let has = |options: &str| words.iter().any(|word| options.split(' ').any(|it| it == *word));
    match words[..] {
        _ if has("-a --all-files --files -h --help --version") => false,
        ["lint-staged" | "nano-staged", ..] | ["lefthook", "run", "pre-commit", ..] => true,
        ["pre-commit" | "pre_commit" | "prek", ref rest @ ..] => matches!(rest, [] | ["run", ..]),
        _ => false,
    }
}

#[cfg(test)]
#[cfg(unix)]
mod tests {
    use crate::shell::testing::check;

    #[test]
    fn git_and_writers_are_found_behind_any_launcher() {
        check(&[
            ("rtk git add -A", "stage unstaged+new; opaque"),
            ("uv run --no-sync git stash", "stash staged+unstaged; opaque"),
            ("direnv exec . /usr/bin/git add a.rs", "stage unstaged+new of a.rs; opaque"),
            ("nix-shell --run 'git add a.rs'", "stage unstaged+new of a.rs; opaque"),
            ("chronic rm a.rs", "remove a.rs; opaque"),
            ("poetry run sh -c 'rm a.rs'", "remove a.rs; opaque"),
            ("rtk git status", "opaque"),
            ("npm rm a.rs", "opaque"),
            ("ssh build git reset --hard", "opaque"),
            ("notify --title 'git reset --hard'", "opaque"),
        ]);
    }
}
