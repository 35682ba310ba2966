//! Guesses whom a session will meet in its task, and in which files.
//!
//! A task is likely to touch the files that its words name, and those that most commits touch. The
//! guess reads only git's index and latest commits, and only if a peer is at work in the checkout.

use std::collections::{BTreeSet, HashMap};

use super::Turns;
use crate::claims::{Claim, Origin, Pattern, Target};
use crate::error::Result;
use crate::git::{Checkout, RepoPath};
use crate::ids::SessionName;
use crate::room::claims::Peer;

const RECENT_COMMITS: usize = 20;
/// A word that fits more files than this, as `mod.rs` may, names none of them.
const MAX_NAMESAKES: usize = 3;
/// Words that any task may use without meaning a file of that name.
const COMMON_WORDS: [&str; 24] = [
    "add", "all", "and", "build", "change", "check", "create", "delete", "file", "files", "fix",
    "for", "from", "make", "move", "new", "remove", "rename", "run", "set", "the", "update", "use",
    "with",
];

/// The files of a session's task in which it is likely to meet one peer. There is at least one.
pub struct Meeting {
    pub peer: SessionName,
    /// Those that the peer has edited, or is likely to.
    pub shared: Vec<RepoPath>,
    /// Those that it has claimed on purpose, and so holds whole.
    pub reserved: Vec<RepoPath>,
}

impl Turns<'_, '_> {
    /// It is only a guess, so if git cannot answer there are none. Nor are there where claims
    /// are by file, since sessions then take turns.
    pub fn likely_meetings(&self, peers: &[Peer]) -> Vec<Meeting> {
        let neighbours: Vec<&Peer> = peers
            .iter()
            .filter(|Peer { session, claims, .. }| {
                let has_task_here =
                    session.task.is_some() && session.checkout == self.session.checkout;
                session.id != self.session.id
                    && (has_task_here
                        || claims.iter().any(|claim| self.pattern_here(claim).is_some()))
            })
            .collect();
        match (&self.session.task, self.room.repo.checkout(&self.session.checkout)) {
            (Some(task), Some(checkout))
                if !neighbours.is_empty() && self.room.claims_by_line().unwrap_or(false) =>
            {
                self.meetings_in(&checkout, task, &neighbours).unwrap_or_default()
            }
            _ => Vec::new(),
        }
    }

    fn meetings_in(
        &self,
        checkout: &Checkout,
        task: &str,
        peers: &[&Peer],
    ) -> Result<Vec<Meeting>> {
        let mut files = checkout.tracked_files()?;
        let mut habitual = checkout.often_changed(RECENT_COMMITS)?;
        habitual.retain(|path| files.contains(path));
        // A file that a peer has just made is not in the index yet.
        for claim in peers.iter().flat_map(|peer| &peer.claims) {
            if let Some(Pattern::File(path)) = self.pattern_here(claim) {
                files.push(path.clone());
            }
        }
        let mut own = named_files(task, &files);
        own.extend(&habitual);
        own.retain(|path| self.room.claims_by_editing(&checkout.at((*path).clone())));
        if own.is_empty() {
            return Ok(Vec::new());
        }
        let meeting = |peer: &&Peer| {
            let task =
                peer.session.task.as_deref().filter(|_| peer.session.checkout == checkout.id);
            let expected = task.map(|task| named_files(task, &files).into_iter().chain(&habitual));
            self.meeting_with(peer, &expected.into_iter().flatten().collect(), &own)
        };
        Ok(peers.iter().filter_map(meeting).collect())
    }

    /// Sorts the session's `own` likely files by what the peer holds, and is `expected` to touch.
    fn meeting_with(
        &self,
        peer: &Peer,
        expected: &BTreeSet<&RepoPath>,
        own: &BTreeSet<&RepoPath>,
    ) -> Option<Meeting> {
        let (mut shared, mut reserved) = (Vec::new(), Vec::new());
        for &path in own {
            let file = Pattern::File(path.clone());
            let covers = |claim: &&Claim| {
                self.pattern_here(claim).is_some_and(|held| held.includes(&file, self.room.case))
            };
            let origins: Vec<Origin> =
                peer.claims.iter().filter(covers).map(|it| it.origin).collect();
            if origins.iter().any(|origin| *origin != Origin::Automatic) {
                reserved.push(path.clone());
            } else if !origins.is_empty() || expected.contains(path) {
                shared.push(path.clone());
            }
        }
        let is_likely = !shared.is_empty() || !reserved.is_empty();
        is_likely.then(|| Meeting { peer: peer.session.name.clone(), shared, reserved })
    }

    /// What a claim covers in the session's checkout.
    fn pattern_here<'c>(&self, claim: &'c Claim) -> Option<&'c Pattern> {
        match &claim.target {
            Target::Paths { checkout, pattern } if *checkout == self.session.checkout => {
                Some(pattern)
            }
            _ => None,
        }
    }
}

/// The files that a task's words name, in any case: by path, by the end of one, or by stem.
fn named_files<'f>(task: &str, files: &'f [RepoPath]) -> BTreeSet<&'f RepoPath> {
    let task = task.to_ascii_lowercase();
    let mut by_word: HashMap<&str, BTreeSet<&RepoPath>> = task
        .split(|c: char| !c.is_alphanumeric() && !"/._-".contains(c))
        .map(|word| word.trim_start_matches("./").trim_end_matches('.'))
        .filter(|word| word.len() > 2 && !COMMON_WORDS.contains(word))
        .map(|word| (word, BTreeSet::new()))
        .collect();
    let mut named = BTreeSet::new();
    for file in files {
        let path = file.as_str().to_ascii_lowercase();
        if by_word.contains_key(path.as_str()) {
            named.insert(file);
        }
        let endings = path.match_indices('/').map(|(slash, _)| &path[slash + 1..]);
        let stem = path.rsplit('/').next().and_then(|name| name.split('.').next());
        for name in endings.chain(stem) {
            if let Some(namesakes) = by_word.get_mut(name) {
                namesakes.insert(file);
            }
        }
    }
    named.extend(by_word.into_values().filter(|files| files.len() <= MAX_NAMESAKES).flatten());
    named
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_task_names_files_by_path_name_or_stem() {
        let files = [
            "CHANGELOG.md",
            "src/add.rs",
            "src/tax.rs",
            "a/mod.rs",
            "b/mod.rs",
            "c/mod.rs",
            "d/mod.rs",
        ]
        .map(RepoPath::from_git);
        let cases: [(&str, &[&str]); 6] = [
            ("Round VAT in `./src/tax.rs`.", &["src/tax.rs"]),
            ("Add tax, and note it in the changelog", &["CHANGELOG.md", "src/tax.rs"]),
            ("Mend add.rs:12", &["src/add.rs"]),
            ("Tidy mod.rs", &[]),
            ("Tidy b/mod.rs", &["b/mod.rs"]),
            ("Check the syntax", &[]),
        ];
        for (task, expected) in cases {
            let named: Vec<_> = named_files(task, &files).iter().map(|it| it.as_str()).collect();
            assert_eq!(named, expected, "{task}");
        }
    }
}
