//! Sorts programs: those that only read, those that run others, and those that write.

use std::path::Path;

use super::arguments::Arguments;
use super::readers::only_reads;
use super::walk::Walker;
use super::{Effect, GitAction, Word};

/// Builds and tests leave source alone, and run for long enough that watching them would blame
/// them for the person's own edits.
const BUILDS_AND_TESTS: &[&str] = &[
    "cargo bench",
    "cargo build",
    "cargo check",
    "cargo clippy",
    "cargo doc",
    "cargo nextest",
    "cargo test",
    "go build",
    "go test",
    "go vet",
    "npm test",
    "npm run test",
    "pnpm test",
    "yarn test",
    "bun test",
    "pytest",
    "python -m pytest",
    "python3 -m pytest",
    "mypy",
    "tsc",
    "npx tsc",
];
/// An option or a variable with one of these in its name has a build or a test rewrite source.
const FIXING_WORDS: &[&str] = &["accept", "bless", "fix", "regen", "snapshot", "update", "write"];

/// Programs that run the rest of their arguments: the options that take a value, and how many
/// operands of their own come first.
const WRAPPERS: &[(&str, &str, usize)] = &[
    ("builtin", "", 0),
    ("caffeinate", "-t -w", 0),
    ("command", "", 0),
    ("doas", "-u", 0),
    ("env", "-u --unset -C --chdir", 0),
    ("exec", "-a", 0),
    ("flock", "-w --timeout -E", 1),
    ("ionice", "-c -n", 0),
    ("nice", "-n --adjustment", 0),
    ("nohup", "", 0),
    ("setsid", "", 0),
    ("stdbuf", "-i -o -e", 0),
    ("sudo", "-u --user -g --group -D --chdir", 0),
    ("time", "-f -o", 0),
    ("timeout", "-s --signal -k --kill-after", 1),
];

impl Walker {
    /// Follows one simple command. `input` is the here-document that it is fed.
    pub fn follow_command(&mut self, words: &[Word], input: Option<&str>) {
        let assignments: Vec<(&str, &str)> =
            words.iter().map_while(|word| assignment(word.as_deref()?)).collect();
        let words = &words[assignments.len()..];
        let Some((program, arguments)) = words.split_first() else { return };
        let Some(program) =
            program.as_deref().and_then(|program| Path::new(program).file_name()?.to_str())
        else {
            self.script.is_opaque = true;
            return;
        };
        if let Some(body) = self.functions.get(program).cloned() {
            return self.with_parameters(arguments, |walker| walker.follow_source(&body));
        }
        match program {
            "cd" | "pushd" | "popd" => {
                self.change_folder(program, &Arguments::parse(arguments, ""));
            }
            "read" | "unset" => {
                arguments.iter().flatten().for_each(|variable| self.set_variable(variable, None));
            }
            "eval" => self.follow_source_if_known(
                arguments
                    .iter()
                    .cloned()
                    .collect::<Option<Vec<_>>>()
                    .map(|words| words.join(" "))
                    .as_deref(),
            ),
            "sh" | "bash" | "zsh" | "dash" | "ksh" => self.follow_shell(arguments, input),
            "xargs" => self.follow_xargs(arguments),
            "find" => self.follow_find(arguments),
            "git" => self.follow_git(arguments, &assignments),
            "trap" => self.in_subshell(|walker| {
                walker.follow_source_if_known(arguments.first().map_or(Some(""), Option::as_deref));
            }),
            "gh" => self.follow_gh(arguments),
            "huddle" => {
                let command = arguments.first().and_then(Option::as_deref);
                self.script.may_move_head |= matches!(command, Some("commit" | "land"));
                self.script.commits |= command == Some("commit");
            }
            _ if only_reads(program) => {}
            _ if is_build_or_test(program, arguments, &assignments) => {
                self.script.builds_or_tests = true;
            }
            _ if self.follow_process_tool(program, arguments) => {}
            _ => match WRAPPERS.iter().find(|(wrapper, ..)| *wrapper == program) {
                Some(&(_, valued, own_operands)) => {
                    self.follow_wrapper(
                        &Arguments::parse_leading(arguments, valued),
                        own_operands,
                        input,
                    );
                }
                None => self.follow_writer(program, arguments, input),
            },
        }
    }

    fn follow_wrapper(&mut self, arguments: &Arguments, own_operands: usize, input: Option<&str>) {
        let wrapped = arguments.operands.get(own_operands..).unwrap_or_default();
        if arguments.has("-C -D --chdir") {
            self.in_subshell(|walker| {
                walker.scope.cwd =
                    arguments.value("-C -D --chdir").and_then(|folder| walker.scope.path(folder));
                walker.follow_command(wrapped, input);
            });
        } else if !(arguments.has("-v -V") && wrapped.len() == 1) {
            // `command -v rm` only asks where it is.
            self.follow_command(wrapped, input);
        }
    }

    fn change_folder(&mut self, program: &str, arguments: &Arguments) {
        let destination = match (program, arguments.operands.first()) {
            ("popd", _) => self.earlier_folders.pop().flatten(),
            (_, Some(Some(previous))) if previous == "-" => self.earlier_folders.pop().flatten(),
            (_, Some(folder)) => folder.as_deref().and_then(|folder| self.scope.path(folder)),
            (_, None) => dirs::home_dir(),
        };
        let left = std::mem::replace(&mut self.scope.cwd, destination);
        if program != "popd" {
            self.earlier_folders.push(left);
        }
    }

    fn follow_shell(&mut self, arguments: &[Word], input: Option<&str>) {
        let arguments = Arguments::parse_leading(arguments, "-o -O");
        let source = if arguments.has("-c") {
            arguments.operand(0)
        } else {
            input.filter(|_| arguments.operands.is_empty())
        };
        if !arguments.has("-n") {
            let parameters = arguments.operands.get(2..).unwrap_or_default();
            self.in_subshell(|walker| {
                walker.with_parameters(parameters, |walker| walker.follow_source_if_known(source));
            });
        }
    }

    /// `xargs` turns its input into arguments, which are therefore unknown.
    fn follow_xargs(&mut self, arguments: &[Word]) {
        let arguments = Arguments::parse_leading(arguments, "-I -n -P -d -L -s -a -E");
        if !arguments.operands.is_empty() {
            self.follow_with_unknown_words(&arguments.operands, arguments.value("-I"));
        }
    }

    fn follow_find(&mut self, arguments: &[Word]) {
        let is =
            |word: &Word, names: &[&str]| word.as_deref().is_some_and(|word| names.contains(&word));
        self.script.is_opaque |= arguments.iter().any(|word| {
            is(word, &["-delete", "-fprint", "-fprint0", "-fprintf", "-fls", "-execdir"])
        });
        for action in arguments.split(|word| is(word, &["-exec", "-ok"])).skip(1) {
            let command = action.split(|word| is(word, &[";", "+"])).next().unwrap_or_default();
            self.follow_with_unknown_words(command, Some("{}"));
        }
    }

    /// Runs a command with unknown words where `placeholder` stands, or else at its end.
    fn follow_with_unknown_words(&mut self, command: &[Word], placeholder: Option<&str>) {
        let is_known =
            |word: &String| placeholder.is_none_or(|placeholder| !word.contains(placeholder));
        let mut words: Vec<Word> =
            command.iter().map(|word| word.clone().filter(is_known)).collect();
        words.extend(placeholder.is_none().then_some(None));
        self.in_subshell(|walker| walker.follow_command(&words, None));
    }

    fn follow_gh(&mut self, arguments: &[Word]) {
        let arguments = Arguments::parse(arguments, "-R --repo");
        self.script.is_opaque |= matches!(
            arguments.operand(1),
            Some("checkout" | "clone" | "download" | "merge" | "sync")
        );
        if (arguments.operand(0), arguments.operand(1)) == (Some("pr"), Some("checkout")) {
            self.script.may_move_head = true;
            self.script.git.extend(
                self.scope
                    .cwd
                    .clone()
                    .map(|folder| GitAction { folder, effect: Effect::Switch { to: None } }),
            );
        }
    }

    fn with_parameters(&mut self, parameters: &[Word], body: impl FnOnce(&mut Self)) {
        for position in 1..=9 {
            self.set_variable(
                &position.to_string(),
                parameters.get(position - 1).cloned().flatten(),
            );
        }
        body(self);
        (1..=9).for_each(|position| self.set_variable(&position.to_string(), None));
    }

    fn follow_source_if_known(&mut self, source: Option<&str>) {
        match source {
            Some(source) => self.follow_source(source),
            None => self.script.is_opaque = true,
        }
    }
}

/// Splits `NAME=value`.
fn assignment(word: &str) -> Option<(&str, &str)> {
    let is_name = |name: &str| {
        !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
    };
    word.split_once('=').filter(|(name, _)| is_name(name))
}

fn is_build_or_test(program: &str, arguments: &[Word], assignments: &[(&str, &str)]) -> bool {
    let words = || [Some(program)].into_iter().chain(arguments.iter().map(Option::as_deref));
    let is_start =
        |start: &&str| start.split(' ').map(Some).eq(words().take(start.split(' ').count()));
    let options = words().flatten().filter(|word| word.starts_with('-'));
    let rewrites_source = |name: &str| {
        name == "-u" || FIXING_WORDS.iter().any(|word| name.to_lowercase().contains(word))
    };
    BUILDS_AND_TESTS.iter().any(is_start)
        && !options.chain(assignments.iter().map(|(name, _)| *name)).any(rewrites_source)
}

#[cfg(test)]
#[cfg(unix)]
mod tests {
    use crate::shell::testing::check;

    #[test]
    fn readers_and_checks_are_harmless_and_other_programs_are_opaque() {
        check(&[
            ("cat a.rs | /usr/bin/grep rm", ""),
            ("cargo test --lib; python -m pytest", ""),
            ("cargo clippy --fix", "opaque"),
            ("cargo fmt", "opaque"),
            ("./build.sh", "opaque"),
            ("$UNSET a.rs", "opaque"),
            ("huddle peers", ""),
            ("huddle land", "HEAD"),
            ("gh pr view 1", ""),
            ("gh -R a/b pr checkout 1", "switch to ?; opaque; HEAD"),
            ("INSTA_UPDATE=always cargo test", "opaque"),
            ("pytest --inline-snapshot=fix", "opaque"),
            ("trap 'rm a.rs' EXIT", "remove a.rs"),
        ]);
    }

    #[test]
    fn a_wrapper_runs_the_rest_of_its_arguments() {
        check(&[
            ("LANG=C /bin/rm a.rs", "remove a.rs"),
            ("sudo -u me nice -n 5 rm a.rs", "remove a.rs"),
            ("timeout -s KILL 5 rm a.rs", "remove a.rs"),
            ("env LANG=C rm a.rs", "remove a.rs"),
            ("env -C src rm app.rs; rm a.rs", "remove src/app.rs; remove a.rs"),
            ("command -v ./build.sh", ""),
        ]);
    }

    #[test]
    fn a_change_of_folder_moves_later_paths() {
        check(&[
            ("cd src; rm app.rs", "remove src/app.rs"),
            ("cd src; cd -; rm a.rs", "remove a.rs"),
            (
                "pushd src; pushd sub; popd; rm app.rs; popd; rm a.rs",
                "remove src/app.rs; remove a.rs",
            ),
            ("cd $UNSET; rm a.rs /elsewhere", "remove /elsewhere; opaque"),
        ]);
    }

    #[test]
    fn source_that_a_shell_is_given_is_followed() {
        check(&[
            ("bash -lc 'cd src; rm app.rs'; rm a.rs", "remove src/app.rs; remove a.rs"),
            (r#"sh -c 'rm "$1"' sh a.rs"#, "remove a.rs"),
            ("sh <<END\nrm a.rs\nEND", "remove a.rs"),
            ("bash <<< 'rm a.rs'", "remove a.rs"),
            ("sh -n -c 'rm a.rs'", ""),
            ("sh build.sh", "opaque"),
            ("eval cd src; rm app.rs", "remove src/app.rs"),
            (r#"eval "$UNSET""#, "opaque"),
            ("F=a.rs; read F; rm $F", "opaque"),
        ]);
    }

    #[test]
    fn the_files_that_xargs_and_find_supply_are_unknown() {
        check(&[
            ("ls | xargs wc -l", ""),
            ("ls | xargs rm a.rs", "remove a.rs; opaque"),
            ("ls | xargs -I % cp % b.rs", "write b.rs; opaque"),
            ("find . -name '*.rs' -exec grep one {} +", ""),
            (r"find . -exec rm a.rs {} \;", "remove a.rs; opaque"),
            ("find . -delete", "opaque"),
        ]);
    }
}
