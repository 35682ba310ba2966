//! Judges work by an eval case, and makes cases from the repository's own commits.

use std::collections::BTreeSet;
use std::path::Path;

use super::Room;
use crate::error::{Error, Result};
use crate::evals::{self, CaseName, EvalCase, HiddenTests};
use crate::git::{Checkout, CommitId, RepoPath};
use crate::ids::WorktreeName;
use crate::routing::TaskProfile;
use crate::settings::AnyCase;
use crate::sys::cancel::CancelToken;
use crate::sys::job::FinishedJob;
use crate::{secrets, text};

const MAX_COMMITS_READ: usize = 2_000;
/// A larger commit is no one task, and its message cannot tell all of it.
const MAX_FILES: usize = 20;
/// For each case that is wanted. Each costs two runs of the tests.
const MAX_TRIES_EACH: usize = 10;

pub struct Evals<'a> {
    pub(super) room: &'a Room,
}

/// A case whose commits have been found.
pub struct ReadyCase {
    pub name: CaseName,
    pub case: EvalCase,
    pub base: CommitId,
    hidden_from: Option<CommitId>,
}

pub struct HistoryRequest<'a> {
    pub count: usize,
    /// In place of each commit's own test command.
    pub verify: Option<&'a str>,
    pub cancel: &'a CancelToken,
    /// For each commit that is tested: its subject, and why it makes no case, if it makes none.
    pub on_commit: &'a dyn Fn(&CommitId, &str, Option<&Error>),
}

impl Evals<'_> {
    /// `head` is the base of a case that names none.
    pub fn require_case(&self, name: &CaseName, head: &CommitId) -> Result<ReadyCase> {
        let mut case = EvalCase::load(self.room.repo.here(), name)?;
        case.base.get_or_insert_with(|| head.0.clone());
        self.resolve(name.clone(), case)
    }

    /// A command that cannot even be started would fail every agent, and is an error.
    pub fn fails_at_base(&self, ready: &ReadyCase, cancel: &CancelToken) -> Result<bool> {
        let before = self.judge(ready, None, cancel)?;
        let program = ready.case.verify.split_whitespace().next().unwrap_or_default();
        // A path may be of a script that the task asks for.
        if before.lacks_a_program() && !program.contains('/') {
            return Err(Error::new(format!("the `verify` of `{}` cannot be run", ready.name))
                .detail(text::quoted_end(&secrets::scrub(&before.output)))
                .hint("install what it needs, or correct the case"));
        }
        Ok(!before.succeeded())
    }

    /// Runs the case's `verify` on its base, with its hidden tests and with any `work`: a checkout,
    /// and the files that differ there.
    pub fn judge(
        &self,
        ready: &ReadyCase,
        work: Option<(&Checkout, &BTreeSet<RepoPath>)>,
        cancel: &CancelToken,
    ) -> Result<FinishedJob> {
        let checkout = work.map_or(self.room.repo.here(), |(checkout, _)| checkout);
        let files = ready.case.hidden.as_ref().map(|hidden| &hidden.files[..]);
        let changed = work.into_iter().flat_map(|(_, changed)| changed);
        let tree = checkout.overlay(&ready.base, changed, ready.hidden_from.as_ref().zip(files))?;
        self.room.person()?.session_views().test_tree(&ready.base, tree, &ready.case.verify, cancel)
    }

    /// Saves a case for each of the latest commits whose tests fail without its other changes, and
    /// pass with them. It passes over those that are cases already.
    pub fn make_from_history(&self, request: &HistoryRequest<'_>) -> Result<Vec<CaseName>> {
        let here = self.room.repo.here();
        let (existing, mut made) = (CaseName::all(here)?, Vec::new());
        let mut tries = request.count.saturating_mul(MAX_TRIES_EACH);
        for (commit, subject) in here.plain_commits(MAX_COMMITS_READ)? {
            if made.len() == request.count || tries == 0 {
                break;
            } else if existing.iter().any(|name| name.0.ends_with(commit.short())) {
                continue;
            }
            let Some(ready) = self.draft(&commit, &subject, request.verify)? else { continue };
            tries -= 1;
            let proof = self.prove(&ready, &commit, request.cancel)?;
            if proof.is_ok() {
                ready.case.save(here, &ready.name)?;
                made.push(ready.name.clone());
            }
            (request.on_commit)(&commit, &subject, proof.as_ref().err());
        }
        Ok(made)
    }

    /// `None` unless the commit changes both tests and something else, and has a test command.
    fn draft(
        &self,
        commit: &CommitId,
        subject: &str,
        verify: Option<&str>,
    ) -> Result<Option<ReadyCase>> {
        let here = self.room.repo.here();
        let Some(base) = here.find_commit(&format!("{}^", commit.0))? else { return Ok(None) };
        let changed = here.history().differences(&base, commit)?;
        let paths = changed.iter().filter(|it| !it.is_submodule).map(|it| &it.path);
        let tests: Vec<_> =
            paths.filter(|it| evals::is_test_file(it)).map(|it| it.as_str().to_owned()).collect();
        if tests.is_empty() || tests.len() == changed.len() || changed.len() > MAX_FILES {
            return Ok(None);
        }
        let own_command = || self.room.runs().test_command_at(commit);
        let Some(verify) = verify.map_or_else(own_command, |it| Ok(Some(it.to_owned())))? else {
            return Ok(None);
        };
        let prompt = without_trailers(&text::plain(&here.message_of(commit)?));
        let words = WorktreeName::after(&subject.replace('/', " ")).next();
        let words = words.map_or("commit".into(), |it| text::cut(it.as_str(), 40).to_owned());
        let case = EvalCase {
            kind: Some(AnyCase(TaskProfile::of(&prompt).kind)),
            prompt,
            verify,
            base: Some(base.0),
            hidden: Some(HiddenTests { from: commit.0.clone(), files: tests }),
        };
        let name = CaseName(format!("{}-{}", words.trim_end_matches('-'), commit.short()));
        (!case.prompt.is_empty()).then(|| self.resolve(name, case)).transpose()
    }

    /// The inner error is why it is no case.
    fn prove(
        &self,
        ready: &ReadyCase,
        commit: &CommitId,
        cancel: &CancelToken,
    ) -> Result<Result<()>> {
        let (verify, tree) = (&ready.case.verify, self.room.repo.here().history().tree_of(commit)?);
        let after = self.room.person()?.session_views().test_tree(commit, tree, verify, cancel)?;
        if !after.succeeded() {
            let error = Error::new(format!("`{verify}` {} even with the change", after.ending()));
            return Ok(Err(error.detail(text::quoted_end(&secrets::scrub(&after.output)))));
        }
        let fails_before = !self.judge(ready, None, cancel)?.succeeded();
        Ok(fails_before
            .then_some(())
            .ok_or_else(|| Error::new("its tests pass without the change")))
    }

    fn resolve(&self, name: CaseName, case: EvalCase) -> Result<ReadyCase> {
        let find = |commit: &str| {
            self.room.repo.here().find_commit(commit)?.ok_or_else(|| {
                Error::new(format!("the case `{name}` names `{commit}`, which is no commit here"))
                    .hint("fetch it, as with `git fetch --unshallow`, or correct the case")
            })
        };
        let base = find(case.base.as_deref().unwrap_or("HEAD"))?;
        let hidden_from = case.hidden.as_ref().map(|it| find(&it.from)).transpose()?;
        if let Some((hidden, from)) = case.hidden.as_ref().zip(hidden_from.as_ref()) {
            let history = self.room.repo.here().history();
            let mut known = history.files(&history.tree_of(from)?)?;
            known.extend(history.files(&history.tree_of(&base)?)?);
            let is_there =
                |file: &&String| known.keys().any(|it| Path::new(it.as_str()).starts_with(file));
            if let Some(file) = hidden.files.iter().find(|file| !is_there(file)) {
                return Err(Error::new(format!(
                    "the case `{name}` hides `{file}`, which {} lacks",
                    from.short()
                ))
                .hint("correct `hidden.files`, whose paths start at the repository's root"));
            }
        }
        Ok(ReadyCase { name, case, base, hidden_from })
    }
}

/// Drops lines such as `Signed-off-by: NAME`, which are no part of the task.
fn without_trailers(message: &str) -> String {
    let is_trailer = |line: &str| {
        line.split_once(": ").is_some_and(|(key, _)| key.to_lowercase().ends_with("-by"))
    };
    message
        .lines()
        .filter(|line| !is_trailer(line))
        .collect::<Vec<_>>()
        .join("\n")
        .trim()
        .to_owned()
}
