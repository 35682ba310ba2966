//! What a claim is on, and how a person's or a model's words become that.

use std::fmt;
use std::path::Path;

use super::Pattern;
use crate::error::{Error, Result};
use crate::git::{Case, CheckoutId, Location, Repo};
use crate::sys::files;
use crate::text;

const MAX_PATH_LENGTH: usize = 4096;
const MAX_RESOURCE_LENGTH: usize = 100;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Target {
    Paths {
        checkout: CheckoutId,
        pattern: Pattern,
    },
    /// Anything else that only one session can use at a time, such as `port:3000`.
    Resource(String),
}

impl Target {
    pub fn file(location: &Location) -> Self {
        Self::Paths {
            checkout: location.checkout.id.clone(),
            pattern: Pattern::File(location.path.clone()),
        }
    }

    /// Reads a file, a folder, a glob or a `kind:name` resource, relative to `cwd`.
    pub fn parse(word: &str, cwd: &Path, repo: &Repo) -> Result<Self> {
        if word.trim().is_empty() || word.len() > MAX_PATH_LENGTH {
            return Err(Error::misuse(format!(
                "`{}` is not a path",
                text::headline(word, 60).unwrap_or_default()
            ))
            .hint("name a file, a folder or a glob, or `.` for everything"));
        }
        if looks_like_resource(word) && !cwd.join(word).exists() {
            return Self::resource(word);
        }
        let (literal, glob) = Pattern::split_at_glob(word, cwd);
        if glob.split('/').any(|name| name == "..") {
            return Err(Error::misuse(format!("`{word}` has `..` after a wildcard"))
                .hint("write the glob without it"));
        }
        let resolved = files::resolve(&literal);
        let Location { checkout, path } = repo.require_location(&resolved, word)?;
        let pattern = if glob.is_empty() {
            // What does not exist yet is taken for a folder unless its name has a dot.
            let may_be_folder = word.ends_with('/') || !path.file_name().contains('.');
            let is_folder = resolved.metadata().map_or(may_be_folder, |found| found.is_dir());
            if is_folder { Pattern::Folder(path) } else { Pattern::File(path) }
        } else {
            Pattern::compile_word(word, &glob)?;
            Pattern::Glob { base: path, glob }
        };
        Ok(Self::Paths { checkout: checkout.id, pattern })
    }

    pub fn resource(name: &str) -> Result<Self> {
        let name = name.trim().to_lowercase();
        if name.is_empty()
            || name.len() > MAX_RESOURCE_LENGTH
            || name.contains(text::is_invisible_command)
        {
            return Err(Error::misuse("a resource needs a short name on one line")
                .hint("name it like `port:3000` or `db:migrations`"));
        }
        Ok(Self::Resource(name))
    }

    /// Whether the two name a common resource, or a common path in whichever checkouts.
    pub fn overlaps(&self, other: &Self, case: Case) -> bool {
        match (self, other) {
            (Self::Paths { pattern, .. }, Self::Paths { pattern: other, .. }) => {
                pattern.overlaps(other, case)
            }
            _ => self == other,
        }
    }

    /// Whether this plainly covers all that `other` does, in whichever checkouts.
    pub fn includes(&self, other: &Self, case: Case) -> bool {
        match (self, other) {
            (Self::Paths { pattern, .. }, Self::Paths { pattern: inner, .. }) => {
                pattern.includes(inner, case)
            }
            _ => self == other,
        }
    }

    /// A resource has none: it is exclusive across the whole room.
    pub fn checkout(&self) -> Option<&CheckoutId> {
        match self {
            Self::Paths { checkout, .. } => Some(checkout),
            Self::Resource(_) => None,
        }
    }

    pub fn is_file(&self) -> bool {
        matches!(self, Self::Paths { pattern: Pattern::File(_), .. })
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Paths { pattern, .. } => pattern.fmt(f),
            Self::Resource(name) => f.write_str(name),
        }
    }
}

/// One letter before the colon would be a Windows drive.
fn looks_like_resource(word: &str) -> bool {
    word.split_once(':').is_some_and(|(kind, name)| {
        kind.len() > 1
            && kind.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
            && !name.is_empty()
    })
}
