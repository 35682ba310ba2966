//! The command that scores `evolve`'s rounds: its own files, its number, and a round's verdict.

use std::fmt;
use std::sync::LazyLock;

use regex::Regex;

use super::scripts::ScriptFinder;
use crate::error::{Error, Result};
use crate::git::{CommitId, RepoPath};
use crate::ids::RunId;
use crate::room::Room;
use crate::sys::cancel::CancelToken;
use crate::sys::job;
use crate::{secrets, text};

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

pub struct JudgedRound {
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
        let tree = ScriptFinder::new(&history, start)?;
        if let Some(missing) = paths.iter().find(|path| !tree.has(path)) {
            return Err(Error::new(format!("`{missing}` is not in the last commit"))
                .hint("commit the scorer first"));
        }
        if paths.is_empty() {
            paths = tree.scripts_of(&command)?.into_iter().collect();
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
        // Apart from standard error, where a warning may come last.
        let printed = tempfile::NamedTempFile::new_in(&room.environment.temp_folder)?;
        let command = job::with_output_to(&self.command, printed.path());
        let finished = room.person()?.session_views().run_afresh(commit, &command, cancel)?;
        let printed = text::decode(&fs_err::read(printed.path())?);
        let problem = match Score::read(&printed) {
            Some(score) if finished.succeeded() => return Ok(Ok(score)),
            _ if finished.succeeded() => "does not end on a line with one number".to_owned(),
            _ => finished.ending(),
        };
        let error = Error::new(secrets::scrub(&format!("`{}` {problem}", self.command)));
        Ok(Err(error.detail(text::quoted_end(&secrets::scrub(&(printed + &finished.output))))))
    }

    pub fn is_worse(&self, score: Score, than: Score) -> bool {
        if self.is_lower_better { score > than } else { score < than }
    }
}

impl Score {
    /// The one number in the last line, but for what `make` adds after it.
    fn read(output: &str) -> Option<Self> {
        let output = text::plain(output);
        let last = output
            .lines()
            .rfind(|line| !line.trim().is_empty() && !line.contains(": Leaving directory"))?;
        let mut numbers = NUMBER.as_ref()?.captures_iter(last);
        let number: f64 = numbers.next().filter(|_| numbers.next().is_none())?[1].parse().ok()?;
        number.is_finite().then_some(Self(number))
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
        ("ran 30 cases\n-1.5e2\n", Some(-150.0)),
        ("5\nmake[1]: Leaving directory '/a/1'", Some(5.0)),
        ("10000\ntime: 2 s", Some(2.0)),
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
