//! The order in which dirty files are saved, for when there is no time to save them all.

use std::collections::HashMap;

use crate::git::RepoPath;

/// An untracked folder with more files than this is taken for dependencies or build output.
const FLOOD_FILES: usize = 1_000;
const SMALL_BYTES: u64 = 256 << 10;

/// From the most worth saving to the least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Worth {
    Tracked,
    SmallUntracked,
    LargeUntracked,
    Flood,
}

impl Worth {
    /// Whether such files can come in any amount, and so get only a part of a hook's time.
    pub fn is_bulk(self) -> bool {
        self >= Self::LargeUntracked
    }
}

/// The folders that hold a flood of untracked files.
pub struct Floods(Vec<RepoPath>);

impl Floods {
    pub fn among(untracked: &[&RepoPath]) -> Self {
        let mut counts: HashMap<&str, usize> = HashMap::new();
        for path in untracked.iter().filter(|_| untracked.len() > FLOOD_FILES).map(|it| it.as_str())
        {
            path.match_indices('/')
                .for_each(|(end, _)| *counts.entry(&path[..end]).or_default() += 1);
        }
        counts.retain(|_, count| *count > FLOOD_FILES / 2);
        // `src` is no flood if nearly all of its untracked files are in `src/vendor`.
        let is_flood = |(folder, count): &(&&str, &usize)| {
            let is_inside =
                |other: &str| other.strip_prefix(**folder).is_some_and(|it| it.starts_with('/'));
            **count > FLOOD_FILES
                && !counts.iter().any(|(other, part)| is_inside(other) && part * 10 >= **count * 9)
        };
        Self(
            counts.iter().filter(is_flood).map(|(folder, _)| RepoPath::from_git(*folder)).collect(),
        )
    }

    pub fn worth_of_untracked(&self, path: &RepoPath, size: u64) -> Worth {
        match size {
            _ if self.0.iter().any(|folder| folder.contains(path)) => Worth::Flood,
            ..=SMALL_BYTES => Worth::SmallUntracked,
            _ => Worth::LargeUntracked,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flood_is_the_folder_that_holds_it_and_not_the_one_above() {
        let many = |folder: &'static str, count| {
            (0..count).map(move |n| RepoPath::from_git(format!("{folder}/{}/{n}.js", n % 40)))
        };
        let paths: Vec<RepoPath> = (many("src/vendor", 3_000).chain(many("node_modules", 2_000)))
            .chain(many("node_modules/typescript", 1_500))
            .chain(many("docs", 900))
            .collect();
        let floods = Floods::among(&paths.iter().collect::<Vec<_>>());
        let cases = [
            ("notes.txt", 10, Worth::SmallUntracked),
            ("src/new.rs", 10, Worth::SmallUntracked),
            ("docs/1/1.js", 10, Worth::SmallUntracked),
            ("data.csv", 1 << 20, Worth::LargeUntracked),
            ("src/vendor/1/1.js", 10, Worth::Flood),
            ("node_modules/1/1.js", 10, Worth::Flood),
            ("node_modules/typescript/1/1.js", 10, Worth::Flood),
        ];
        for (path, size, expected) in cases {
            assert_eq!(
                floods.worth_of_untracked(&RepoPath::from_git(path), size),
                expected,
                "{path}"
            );
        }
    }
}
