//! The one way that Huddle runs `git`.

use std::ffi::OsStr;
use std::io::Write as _;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};

use crate::error::{Error, ErrorKind, Result};
use crate::sys::path_text;
use crate::sys::process::forget_repository;
use crate::text;

const MAX_PATHSPECS: usize = 20;
/// These would change what the paths that we pass mean.
const PATHSPEC_VARIABLES: [&str; 4] =
    ["GIT_LITERAL_PATHSPECS", "GIT_GLOB_PATHSPECS", "GIT_NOGLOB_PATHSPECS", "GIT_ICASE_PATHSPECS"];
/// The settings that name a program to run on a file's content.
const CONTENT_PROGRAMS: &str = r"^filter\..*\.(clean|smudge|process|required)$|^merge\..*\.driver$";

static FORBIDS_PROGRAMS: AtomicBool = AtomicBool::new(false);

/// From now on, no git that this process starts runs a program that a repository's config names.
pub fn forbid_repository_programs() {
    FORBIDS_PROGRAMS.store(true, Ordering::Relaxed);
}

/// For the environment of git's hooks.
pub type Variables = [(&'static str, String)];

/// One run of git, with its output captured.
pub struct Git {
    command: Command,
    subcommand: &'static str,
    folder: PathBuf,
    input: Vec<u8>,
    forbids_programs: bool,
}

impl Git {
    pub fn new(folder: &Path, subcommand: &'static str) -> Self {
        let mut command = Command::new("git");
        // Without the first flag, a mere `status` takes `index.lock` and can fail somebody's
        // commit.
        command.args(["--no-optional-locks", "-C"]).arg(folder).arg(subcommand);
        forget_repository(command.stdin(Stdio::piped()));
        for variable in PATHSPEC_VARIABLES {
            command.env_remove(variable);
        }
        let forbids_programs = FORBIDS_PROGRAMS.load(Ordering::Relaxed);
        if forbids_programs && matches!(subcommand, "diff" | "log" | "show") {
            command.args(["--no-textconv", "--no-ext-diff"]);
        }
        Self { command, subcommand, folder: folder.to_owned(), input: Vec::new(), forbids_programs }
    }

    pub fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.command.args(args);
        self
    }

    /// Limits the command to these paths, none of which is read as a pattern.
    pub fn paths<'a>(self, paths: impl IntoIterator<Item = &'a str>) -> Self {
        self.args(["--"])
            .args(paths.into_iter().map(|path| path_text::to_os(&format!(":(literal){path}"))))
    }

    /// As [`Self::paths`], for a caller that picks them out of the answer anyway. Git matches each
    /// file against each path, so with many it is quicker to ask about all.
    pub fn paths_if_few(self, paths: &[&str]) -> Self {
        self.paths(paths.iter().copied().filter(|_| paths.len() <= MAX_PATHSPECS))
    }

    pub fn envs<'a>(mut self, variables: impl IntoIterator<Item = (&'a str, &'a OsStr)>) -> Self {
        self.command.envs(variables);
        self
    }

    pub fn variables(self, variables: &Variables) -> Self {
        self.envs(variables.iter().map(|(name, value)| (*name, value.as_ref())))
    }

    pub fn input(self, input: impl Into<Vec<u8>>) -> Self {
        Self { input: input.into(), ..self }
    }

    /// As [`Self::input`], for text that has paths in it.
    pub fn input_paths(self, input: &str) -> Self {
        self.input(path_text::to_bytes(input))
    }

    /// What git printed, or an error with its complaint.
    pub fn run(self) -> Result<Vec<u8>> {
        let subcommand = self.subcommand;
        let output = self.output()?;
        if output.status.success() {
            return Ok(output.stdout);
        }
        if output.status.code().is_none() {
            return Err(Error::new(format!("`git {subcommand}` was interrupted"))
                .kind(ErrorKind::Interrupted));
        }
        let complaint = text::plain(&text::decode(&[output.stdout, output.stderr].concat()));
        let failed = Error::new(format!("`git {subcommand}` failed"));
        Err(complaint.lines().filter(|line| !line.is_empty()).fold(failed, Error::detail))
    }

    /// What git printed, for questions that it answers with failure when there is nothing.
    pub fn ask(self) -> Result<Option<Vec<u8>>> {
        let output = self.output()?;
        Ok(output.status.success().then_some(output.stdout))
    }

    /// As [`Self::run`], for an answer of one line.
    pub fn line(self) -> Result<String> {
        Ok(text::decode(&self.run()?).trim_end().to_owned())
    }

    pub fn ask_line(self) -> Result<Option<String>> {
        Ok(self.ask()?.map(|line| text::decode(&line).trim_end().to_owned()))
    }

    /// Keeps git out of reach of the signals that end this process, and has it hold `lock`.
    pub(super) fn shielded(mut self, lock: std::fs::File) -> Self {
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut self.command, 0);
        self.command.stdin(lock);
        self
    }

    pub(super) fn output(mut self) -> Result<Output> {
        if self.forbids_programs {
            self = self.with_programs_off()?;
        }
        let piped = self.command.stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = piped.spawn().map_err(|error| {
            Error::new(format!("cannot run git: {error}"))
                .hint("install git 2.38 or later and put it on PATH")
        })?;
        let stdin = child.stdin.take().filter(|_| !self.input.is_empty());
        std::thread::scope(|scope| {
            // From a thread, because git may fill its output pipe before it has read everything.
            if let Some(mut stdin) = stdin {
                scope.spawn(move || stdin.write_all(&self.input));
            }
            Ok(child.wait_with_output()?)
        })
    }

    /// Adds to any settings that the command has in its environment already.
    pub(super) fn settings(mut self, settings: &[(String, impl AsRef<str>)]) -> Self {
        const COUNT: &str = "GIT_CONFIG_COUNT";
        let own = self.command.get_envs().find(|(name, _)| *name == COUNT);
        let count = own.map_or_else(|| std::env::var_os(COUNT), |(_, it)| it.map(OsStr::to_owned));
        let first: usize = count.and_then(|it| it.to_str()?.parse().ok()).unwrap_or(0);
        self.command.env(COUNT, (first + settings.len()).to_string());
        for (number, (key, value)) in (first..).zip(settings) {
            self.command.env(format!("GIT_CONFIG_KEY_{number}"), path_text::to_os(key));
            self.command
                .env(format!("GIT_CONFIG_VALUE_{number}"), path_text::to_os(value.as_ref()));
        }
        self
    }

    fn with_programs_off(mut self) -> Result<Self> {
        // The config is read each time, since a session can change it while the Plug runs.
        let mut config = fixed_programs_off();
        if self.may_filter() {
            config.extend(content_programs_off(&self.folder)?);
        }
        let enters_submodules = self.command.get_args().all(|it| it != "--ignore-submodules");
        if matches!(self.subcommand, "status" | "diff") && enters_submodules {
            for submodule in submodules(&self.folder)? {
                config.extend(content_programs_off(&submodule)?);
            }
        }
        self.command.env("GIT_NO_LAZY_FETCH", "1");
        Ok(self.settings(&config))
    }

    /// True unless the command is known to leave files' content alone.
    fn may_filter(&self) -> bool {
        let has = |flag: &str| self.command.get_args().any(|argument| argument == flag);
        match self.subcommand {
            "check-attr" | "check-ignore" | "config" | "for-each-ref" | "ls-tree"
            | "merge-base" | "rev-list" | "rev-parse" | "symbolic-ref" => false,
            "cat-file" => has("--filters"),
            "ls-files" => !has("--stage") || has("--modified"),
            _ => true,
        }
    }
}

/// Settings that keep git from starting the programs that it has one key for.
pub(super) fn fixed_programs_off() -> Vec<(String, &'static str)> {
    let config = [
        ("core.fsmonitor", "false"),
        ("core.hooksPath", "/dev/null"),
        ("commit.gpgSign", "false"),
        ("log.showSignature", "false"),
    ];
    config.map(|(key, value)| (key.to_owned(), value)).into()
}

/// Settings that switch off each filter and merge driver of the repository at `folder`.
pub(super) fn content_programs_off(folder: &Path) -> Result<Vec<(String, &'static str)>> {
    let keys =
        Git::new(folder, "config").args(["-z", "--name-only", "--get-regexp", CONTENT_PROGRAMS]);
    let switch_off = |key: String| {
        // A driver might have resolved the conflict, so its stand-in reports none.
        let value = if key.starts_with("merge.") { "true" } else { "" };
        (key, value)
    };
    Ok(records(&keys.ask()?.unwrap_or_default()).map(switch_off).collect())
}

/// The checked-out submodules at any depth, in each of which `git status` runs another.
fn submodules(folder: &Path) -> Result<Vec<PathBuf>> {
    let staged =
        Git::new(folder, "ls-files").args(["-z", "--stage", ":/"]).ask()?.unwrap_or_default();
    let mut found = Vec::new();
    for record in records(&staged).filter(|record| record.starts_with("160000 ")) {
        let path = folder.join(path_text::to_os(record.split_once('\t').unwrap_or_default().1));
        // With a broken `.git`, git would answer for the repository above, again and again.
        if path.join(".git").exists() && !path.is_symlink() && is_repository_root(&path)? {
            found.extend(submodules(&path)?);
            found.push(path);
        }
    }
    Ok(found)
}

fn is_repository_root(folder: &Path) -> Result<bool> {
    Ok(Git::new(folder, "rev-parse")
        .args(["--show-cdup"])
        .ask_line()?
        .is_some_and(|up| up.is_empty()))
}

/// The records of `-z` output.
pub(super) fn records(output: &[u8]) -> impl Iterator<Item = String> {
    output.split(|&byte| byte == 0).filter(|record| !record.is_empty()).map(path_text::from_bytes)
}
