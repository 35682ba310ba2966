//! Paths inside a checkout, in the one form in which they are compared.

use std::ffi::OsString;
use std::fmt::{self, Write as _};
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::sys::path_text;
use crate::sys::sql::sql_newtype;
use crate::text;

const MAX_LENGTH: usize = 4096;

/// A path from a checkout's root, with `/` between its names and no `.`, `..` or symbolic link
/// on the way. The root itself is empty. A name that is not UTF-8 is held as [`path_text`], so the
/// file system gets [`Self::to_os`], and never [`Self::as_str`].
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct RepoPath(String);
sql_newtype!(RepoPath);

/// Whether a volume takes `README` and `readme` for one file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Case {
    Exact,
    Folded,
}

impl Case {
    pub fn fold(self, text: &str) -> String {
        match self {
            Self::Exact => text.to_owned(),
            Self::Folded => text.to_lowercase(),
        }
    }
}

impl RepoPath {
    /// Takes a path that is in this form already, as those that git prints are.
    pub fn from_git(path: impl Into<String>) -> Self {
        Self(path.into())
    }

    /// Takes what is left of a resolved path once its checkout's root is stripped.
    pub(super) fn from_relative(path: &Path) -> Self {
        Self(path.iter().map(path_text::from_os).collect::<Vec<_>>().join("/"))
    }

    /// Whether a path that has come from outside stays among a checkout's files, on any system.
    pub fn is_well_formed(&self) -> bool {
        let is_name =
            |name: &str| !matches!(name, "" | "." | "..") && !name.eq_ignore_ascii_case(".git");
        self.is_root()
            || self.0.len() <= MAX_LENGTH
                && self.0.split(['/', '\\']).all(is_name)
                && self.0.get(1..2) != Some(":")
                && !self.0.contains(text::is_invisible_command)
    }

    /// Likewise for a file, a folder or a glob as it is shown.
    pub fn is_well_formed_word(word: &str) -> bool {
        word == "."
            || Self::from_git(word.strip_suffix('/').unwrap_or(word)).is_well_formed()
                && word != "/"
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn to_os(&self) -> OsString {
        path_text::to_os(&self.0)
    }

    pub fn is_root(&self) -> bool {
        self.0.is_empty()
    }

    pub fn file_name(&self) -> &str {
        self.0.rsplit('/').next().unwrap_or_default()
    }

    pub fn join(&self, rest: &str) -> Self {
        Self(if self.is_root() { rest.to_owned() } else { format!("{}/{rest}", self.0) })
    }

    /// The folder that this is in. The root is its own.
    pub fn parent(&self) -> Self {
        self.folders_above().last().unwrap_or_default()
    }

    /// Where a relative path leads from this folder, by its letters alone. `None` if outside.
    pub fn follow(&self, relative: &str) -> Option<Self> {
        relative.split('/').try_fold(self.clone(), |path, name| match name {
            "" | "." => Some(path),
            ".." => (!path.is_root()).then(|| path.parent()),
            name => Some(path.join(name)),
        })
    }

    pub fn folded(&self, case: Case) -> Self {
        Self(case.fold(&self.0))
    }

    /// Whether `other` is this path or lies below it. `src/a` does not contain `src/ab`.
    pub fn contains(&self, other: &Self) -> bool {
        other.below(self).is_some()
    }

    /// The rest of this path after `folder`.
    pub fn below(&self, folder: &Self) -> Option<&str> {
        let rest = self.0.strip_prefix(&folder.0)?;
        if folder.is_root() || rest.is_empty() { Some(rest) } else { rest.strip_prefix('/') }
    }

    /// The folders above this path, from the root down.
    pub fn folders_above(&self) -> impl Iterator<Item = Self> {
        let root = (!self.is_root()).then_some(0);
        let ends = root.into_iter().chain(self.0.match_indices('/').map(|(slash, _)| slash));
        ends.map(|end| Self(self.0[..end].to_owned()))
    }
}

/// A file's name is somebody's text too, so control characters and stray bytes are spelled out.
impl fmt::Display for RepoPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_root() {
            return f.write_char('.');
        }
        self.0.chars().try_for_each(|c| {
            if let Some(byte) = path_text::escaped_byte(c) {
                write!(f, "\\x{byte:02x}")
            } else if text::is_invisible_command(c) {
                write!(f, "{}", c.escape_default())
            } else {
                f.write_char(c)
            }
        })
    }
}
