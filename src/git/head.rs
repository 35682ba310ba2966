//! Where `HEAD` is, read from git's files because hooks look on every call.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{CheckoutId, Repo};
use crate::sys::sql::sql_newtype;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Head {
    /// `None` when detached.
    pub branch: Option<String>,
    /// `None` before the first commit, and where refs are kept in a reftable.
    pub commit: Option<CommitId>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct CommitId(pub String);
sql_newtype!(CommitId);

impl Repo {
    pub fn head(&self, checkout: &CheckoutId) -> Head {
        let Some(head) = read(self.git_dir(checkout).join("HEAD")) else { return Head::default() };
        let Some(name) = head.strip_prefix("ref: ") else {
            return Head { branch: None, commit: Some(CommitId(head)) };
        };
        Head {
            branch: Some(name.trim_start_matches("refs/heads/").to_owned()),
            commit: self.read_ref(name),
        }
    }

    pub(super) fn read_ref(&self, name: &str) -> Option<CommitId> {
        let packed = || {
            let packed = read(self.common_dir().join("packed-refs"))?;
            packed
                .lines()
                .find_map(|line| Some(line.strip_suffix(name)?.strip_suffix(' ')?.to_owned()))
        };
        read(self.common_dir().join(name)).or_else(packed).map(CommitId)
    }
}

fn read(path: PathBuf) -> Option<String> {
    std::fs::read_to_string(path).ok().map(|text| text.trim().to_owned())
}

impl CommitId {
    /// One that has come from outside may be anything, such as an option of git's.
    pub fn is_well_formed(&self) -> bool {
        matches!(self.0.len(), 40 | 64) && self.0.bytes().all(|byte| byte.is_ascii_hexdigit())
    }

    pub fn short(&self) -> &str {
        crate::text::cut(&self.0, 7)
    }
}
