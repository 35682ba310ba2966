//! Eval cases: tasks with a judge, one file each in `.huddle/evals`.

use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::git::{Checkout, RepoPath};
use crate::routing::{TaskKind, TaskProfile};
use crate::settings::AnyCase;
use crate::sys::files;
use crate::text;

pub const FOLDER: &str = ".huddle/evals";
const TEST_FOLDERS: [&str; 6] = ["test", "tests", "spec", "specs", "__tests__", "testdata"];

/// A case's file name, without `.toml`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct CaseName(pub String);

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct EvalCase {
    pub prompt: String,
    /// Fails before the work, and passes after it.
    pub verify: String,
    /// By default, what the prompt's words suggest.
    pub kind: Option<AnyCase<TaskKind>>,
    /// The commit to start from. By default, `HEAD`.
    pub base: Option<String>,
    pub hidden: Option<HiddenTests>,
}

/// Files that the agent does not get, and that are put in place before `verify` runs.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct HiddenTests {
    /// The commit that has them.
    pub from: String,
    pub files: Vec<String>,
}

impl EvalCase {
    pub fn load(checkout: &Checkout, name: &CaseName) -> Result<Self> {
        let bytes = files::if_present(fs_err::read(name.file(checkout)))?.ok_or_else(|| {
            Error::new(format!("there is no case `{name}`"))
                .hint(format!("choose from the files in `{FOLDER}`"))
        })?;
        let (source, file) = (text::decode(&bytes), format!("`{FOLDER}/{name}.toml`"));
        let case: Self = toml_edit::de::from_str(&source).map_err(|error| {
            let line = text::line_at(&source, error.span().map_or(0, |span| span.start));
            Error::new(format!("cannot read {file}: {} on line {line}", error.message()))
                .hint("a case has `prompt` and `verify`, and may have `kind`, `base` and `hidden`")
        })?;
        if case.prompt.trim().is_empty() || case.verify.trim().is_empty() {
            return Err(Error::new(format!("{file} has an empty `prompt` or `verify`"))
                .hint("give the task, and the command that judges it"));
        }
        Ok(case)
    }

    pub fn save(&self, checkout: &Checkout, name: &CaseName) -> Result<()> {
        let text =
            toml_edit::ser::to_string_pretty(self).map_err(|it| Error::new(it.to_string()))?;
        fs_err::create_dir_all(checkout.root.join(FOLDER))?;
        files::replace(&name.file(checkout), text.as_bytes())
    }

    pub fn profile(&self) -> TaskProfile {
        let by_words = TaskProfile::of(&self.prompt);
        TaskProfile { kind: self.kind.as_ref().map_or(by_words.kind, |it| it.0), ..by_words }
    }
}

impl CaseName {
    /// Of all the checkout's cases, in order.
    pub fn all(checkout: &Checkout) -> Result<Vec<Self>> {
        let entries = files::if_present(fs_err::read_dir(checkout.root.join(FOLDER)))?;
        let name = |entry: fs_err::DirEntry| {
            let name = entry.file_name().to_str()?.strip_suffix(".toml")?.to_owned();
            // An editor's lock file, or what macOS leaves beside a file.
            (!name.starts_with('.')).then_some(Self(name))
        };
        let mut names: Vec<Self> =
            entries.into_iter().flatten().flatten().filter_map(name).collect();
        names.sort();
        Ok(names)
    }

    /// Takes a case's name, or its file's path.
    pub fn typed(word: &str) -> Self {
        let file = word.rsplit(['/', '\\']).next().unwrap_or(word);
        Self(file.trim_end_matches(".toml").to_owned())
    }

    fn file(&self, checkout: &Checkout) -> PathBuf {
        checkout.root.join(FOLDER).join(format!("{}.toml", self.0))
    }
}

impl fmt::Display for CaseName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&text::spelled_out(&self.0))
    }
}

/// By the habits of the usual languages: `tests/a.py`, `a_test.go`, `a.spec.ts`, `ATest.java`.
pub fn is_test_file(path: &RepoPath) -> bool {
    let name = path.file_name();
    let stem = name.rsplit_once('.').map_or(name, |(stem, _)| stem);
    path.as_str().split('/').any(|folder| TEST_FOLDERS.contains(&folder))
        || stem
            .split(['.', '_', '-'])
            .any(|word| ["test", "tests", "spec", "conftest"].contains(&word))
        || ["Test", "Tests"].iter().any(|ending| stem.ends_with(ending))
}
