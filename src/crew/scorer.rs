//! The command that scores `evolve`'s rounds: its own files, its number, and a round's verdict.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::LazyLock;

use regex::Regex;

use crate::error::{Error, Result};
use crate::git::{BlobId, CommitId, History, RepoPath};
use crate::ids::RunId;
use crate::room::Room;
use crate::sys::cancel::CancelToken;
use crate::{secrets, text};

/// The words that may come before the script in a command that runs one.
const RUNNERS: [&str; 22] = [
    "sh", "bash", "zsh", "pwsh", "python", "pytest", "node", "deno", "bun", "tsx", "npx", "ruby",
    "perl", "php", "go", "uv", "poetry", "run", "env", "time", "exec", "awk",
];
/// All that is in a script's folder belongs to it, if the folder's name begins so.
const FOLDERS: [&str; 3] = ["bench", "eval", "scor"];
static NUMBER: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"(?:^|[^\w.])([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)").ok());

pub struct ScorerRequest {
    pub command: String,
    /// The files and folders that it is made of. With none, those that the command runs.
    pub paths: Vec<RepoPath>,
    pub is_lower_better: bool,
}

pub(super) struct Scorer {
    pub command: String,
    pub paths: Vec<RepoPath>,
    pub is_lower_better: bool,
    start: CommitId,
}

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, serde::Serialize)]
pub struct Score(f64);

pub struct Round {
    pub number: u16,
    pub run: RunId,
    /// All that it has landed, if anything.
    pub commit: Option<CommitId>,
    pub verdict: RoundVerdict,
}

pub enum RoundVerdict {
    Kept(Score),
    Worse {
        score: Score,
        best: Score,
    },
    /// It has changed these files of the scorer's.
    Tampered(Vec<RepoPath>),
    /// It has changed nothing, or the tests or the scorer fail on it.
    Failed(Error),
}

impl Scorer {
    /// As it is at the commit `start`.
    pub fn new(room: &Room, request: ScorerRequest, start: &CommitId) -> Result<Self> {
        let ScorerRequest { command, mut paths, is_lower_better } = request;
        let (here, history) = (room.repo.here(), room.repo.here().history());
        if command.contains(&format!("{}/", here.root.display())) {
            return Err(Error::misuse(
                "the scorer names this checkout, so it would not see a round's work",
            )
            .hint("give its paths from the repository's root, as in `--score ./score.sh`"));
        }
        let files = history.files(&history.tree_of(start)?)?;
        if let Some(missing) =
            paths.iter().find(|path| !files.keys().any(|file| path.contains(file)))
        {
            return Err(Error::new(format!("`{missing}` is not in the last commit"))
                .hint("commit the scorer first"));
        }
        if paths.is_empty() {
            paths = Tree { history: &history, files }.scripts_of(&command, true)?;
            paths.sort();
            paths.dedup();
        }
        Ok(Self { command, paths, is_lower_better, start: start.clone() })
    }

    /// The scorer's files that differ between the start and a commit.
    pub fn changed_in(&self, room: &Room, commit: &CommitId) -> Result<Vec<RepoPath>> {
        let changed = room.repo.here().history().differences(&self.start, commit)?;
        Ok(changed
            .into_iter()
            .map(|it| it.path)
            .filter(|it| self.paths.iter().any(|own| own.contains(it)))
            .collect())
    }

    /// In a checkout that has nothing but the commit. The inner error is the scorer's own.
    pub fn score(
        &self,
        room: &Room,
        commit: &CommitId,
        cancel: &CancelToken,
    ) -> Result<Result<Score>> {
        let tree = room.repo.here().history().tree_of(commit)?;
        let finished =
            room.person()?.session_views().test_tree(commit, tree, &self.command, cancel)?;
        let problem = match Score::read(&finished.output) {
            Some(score) if finished.succeeded() => return Ok(Ok(score)),
            _ if finished.succeeded() => "does not end on a line with one number".to_owned(),
            _ => finished.ending(),
        };
        let error = Error::new(secrets::scrub(&format!("`{}` {problem}", self.command)));
        Ok(Err(error.detail(text::quoted_end(&secrets::scrub(&finished.output)))))
    }

    pub fn is_worse(&self, score: Score, than: Score) -> bool {
        if self.is_lower_better { score > than } else { score < than }
    }
}

struct Tree<'a> {
    history: &'a History,
    files: BTreeMap<RepoPath, BlobId>,
}

impl Tree<'_> {
    /// What a command runs, and not what it reads. It does not look into a script, since that may
    /// well run the very program that is to be improved.
    fn scripts_of(&self, command: &str, follows_recipes: bool) -> Result<Vec<RepoPath>> {
        let mut scripts = Vec::new();
        for part in command.split(['&', ';', '|', '\n', '(', ')']) {
            let words: Vec<&str> =
                part.split_whitespace().map(|it| it.trim_matches(['\'', '"', '@'])).collect();
            let mut rest = words.iter().copied().skip_while(|word| comes_before_a_script(word));
            let Some(program) = rest.next() else { continue };
            scripts.extend(
                self.script(program)
                    .or_else(|| self.script(&format!("{}.py", program.replace('.', "/")))),
            );
            let name = rest.find(|word| !comes_before_a_script(word)).unwrap_or_default();
            if follows_recipes && let Some((file, recipe)) = self.recipe(program, name)? {
                scripts.push(file);
                scripts.extend(self.scripts_of(&recipe, false)?);
            }
        }
        Ok(scripts)
    }

    fn script(&self, word: &str) -> Option<RepoPath> {
        let path = RepoPath::from_git(word.trim_start_matches("./").trim_end_matches('/'));
        self.files.keys().find(|file| !word.is_empty() && path.contains(file))?;
        let is_its_own = |folder: &&str| {
            FOLDERS
                .iter()
                .any(|it| folder.rsplit('/').next().is_some_and(|name| name.starts_with(it)))
        };
        let folder = path.as_str().rsplit_once('/').map(|(folder, _)| folder).filter(is_its_own);
        Some(folder.map_or_else(|| path.clone(), RepoPath::from_git))
    }

    /// The file in which a task runner finds `name`, and the commands that it finds there.
    fn recipe(&self, runner: &str, name: &str) -> Result<Option<(RepoPath, String)>> {
        let names: &[&str] = match runner {
            "npm" | "pnpm" | "yarn" => &["package.json"],
            "make" => &["GNUmakefile", "makefile", "Makefile"],
            "just" => &["justfile", "Justfile"],
            _ => &[],
        };
        let Some((file, blob)) =
            names.iter().find_map(|it| self.files.get_key_value(&RepoPath::from_git(*it)))
        else {
            return Ok(None);
        };
        let source = self.history.text(blob)?;
        let recipe = if let Ok(package) = serde_json::from_str::<serde_json::Value>(&source) {
            package["scripts"][name].as_str().unwrap_or_default().to_owned()
        } else {
            let lines =
                source.lines().skip_while(|line| !line.starts_with(&format!("{name}:"))).skip(1);
            lines.take_while(|line| line.starts_with([' ', '\t'])).collect::<Vec<_>>().join("\n")
        };
        Ok(Some((file.clone(), recipe)))
    }
}

fn comes_before_a_script(word: &str) -> bool {
    let program = word.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    word.starts_with('-') || word.contains('=') || RUNNERS.contains(&program)
}

impl Score {
    /// The one number in the last line. Standard error is mixed in, so any line that is nothing but
    /// a number comes first.
    fn read(output: &str) -> Option<Self> {
        let output = text::plain(output);
        let alone = output.lines().rev().find_map(|line| line.trim().parse::<f64>().ok());
        let in_last_line = || {
            let last = output.lines().rfind(|line| !line.trim().is_empty())?;
            let mut numbers = NUMBER.as_ref()?.captures_iter(last);
            numbers.next().filter(|_| numbers.next().is_none())?[1].parse().ok()
        };
        alone.or_else(in_last_line).filter(|number| number.is_finite()).map(Self)
    }
}

/// What follows "it is kept:" or "it is dropped:".
impl fmt::Display for RoundVerdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Kept(score) => write!(f, "it scores {score}"),
            Self::Worse { score, best } => {
                write!(f, "it scores {score}, which is worse than {best}")
            }
            Self::Tampered(files) => write!(f, "it changes the scorer's {}", text::list(files, 4)),
            Self::Failed(error) => f.write_str(&error.message),
        }
    }
}

impl fmt::Display for Score {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

#[cfg(test)]
#[test]
fn a_score_is_one_number_and_never_a_guess() {
    let cases = [
        ("7\r\n", Some(7.0)),
        ("ran 30 cases\n-1.5e2\nwarning: node 20 is old\n", Some(-150.0)),
        ("\x1b[32mcoverage: 81.5%\x1b[0m\n\n", Some(81.5)),
        ("p99: 12ms", Some(12.0)),
        ("passed 3 of 4", None),
        ("1,234", None),
        ("3\nNaN", None),
        ("", None),
    ];
    for (output, score) in cases {
        assert_eq!(Score::read(output), score.map(Score), "{output:?}");
    }
}
