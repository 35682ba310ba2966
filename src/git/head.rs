//! Where `HEAD` is, read from git's files because hooks look on every call.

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
        let read = |path| std::fs::read_to_string(path).ok().map(|text| text.trim().to_owned());
        let Some(head) = read(self.git_dir(checkout).join("HEAD")) else { return Head::default() };
        let Some(name) = head.strip_prefix("ref: ") else {
            return Head { branch: None, commit: Some(CommitId(head)) };
        };
        let packed = || {
            let packed = read(self.common_dir().join("packed-refs"))?;
            packed
                .lines()
                .find_map(|line| Some(line.strip_suffix(name)?.strip_suffix(' ')?.to_owned()))
        };
        let commit = read(self.common_dir().join(name)).or_else(packed).map(CommitId);
        Head { branch: Some(name.trim_start_matches("refs/heads/").to_owned()), commit }
    }
}

impl CommitId {
    pub fn short(&self) -> &str {
        crate::text::cut(&self.0, 7)
    }
}
