//! The paths that a claim covers, and whether two claims can cover the same one.
//!
//! | Pattern | Covers | Does not cover |
//! |---|---|---|
//! | `src/a` | `src/a`, `src/a/x.rs` | `src/ab` |
//! | `src/*.rs` | `src/a.rs` | `src/a/x.rs` |
//! | `src/**` | `src/a.rs`, `src/a/x.rs` | `srcs/a.rs` |
//! | `app/[id]/page.tsx` | itself, `app/i/page.tsx` | `app/id/page.tsx` |

use std::collections::HashSet;
use std::fmt;
use std::path::{Path, PathBuf};

use globset::{Glob, GlobBuilder};
use regex_automata::Anchored;
use regex_automata::dfa::{Automaton as _, StartKind, dense};
use regex_automata::nfa::thompson;
use regex_automata::util::{start, syntax};

use crate::error::{Error, Result};
use crate::git::{Case, RepoPath};
use crate::sys::path_text;

/// Keeps a pathological glob from eating time and memory.
const AUTOMATON_BYTES: usize = 1 << 20;

#[derive(Clone, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Pattern {
    File(RepoPath),
    Folder(RepoPath),
    /// `glob` applies below `base`, which is literal.
    Glob {
        base: RepoPath,
        glob: String,
    },
}

impl Pattern {
    /// Splits a word into a literal path and the glob below it. A name that exists is literal
    /// whatever it looks like, as `app/[id]` is in a Next.js project.
    pub fn split_at_glob(word: &str, cwd: &Path) -> (PathBuf, String) {
        let mut literal = cwd.to_owned();
        let path = PathBuf::from(path_text::to_os(word));
        let mut names = path.iter().peekable();
        while let Some(name) = names.next_if(|name| {
            !name.to_string_lossy().contains(['*', '?', '[', '{']) || literal.join(name).exists()
        }) {
            literal.push(name);
        }
        let mut glob: Vec<_> = names.map(path_text::from_os).collect();
        if !glob.is_empty() && word.ends_with('/') {
            glob.push("**".into());
        }
        (literal, glob.join("/"))
    }

    /// Compiles the glob part of a word that somebody typed.
    pub fn compile_word(word: &str, glob: &str) -> Result<Glob> {
        compile(glob).map_err(|error| {
            Error::new(format!("`{word}` is not a valid glob: {}", error.kind()))
                .hint("fix the glob, or name the folder that holds the files")
        })
    }

    /// The path that everything covered lies at or below.
    /// For one that has come from outside.
    pub fn is_well_formed(&self) -> bool {
        let (_, _, glob) = self.columns();
        self.base().is_well_formed()
            && RepoPath::from_git(glob).is_well_formed()
            && Self::compile_word(glob, glob).is_ok()
    }

    pub fn base(&self) -> &RepoPath {
        match self {
            Self::File(base) | Self::Folder(base) | Self::Glob { base, .. } => base,
        }
    }

    /// Whether some path, existing or not, is covered by both.
    pub fn overlaps(&self, other: &Self, case: Case) -> bool {
        let (this, other) = (self.folded(case), other.folded(case));
        if !this.base().contains(other.base()) && !other.base().contains(this.base()) {
            return false;
        }
        match (&this, &other) {
            (Self::Glob { base, glob }, Self::File(file))
            | (Self::File(file), Self::Glob { base, glob }) => {
                file.contains(base) || file.below(base).is_some_and(|rest| matches(glob, rest))
            }
            (Self::Glob { .. }, _) | (_, Self::Glob { .. }) => {
                // Globs too large to compare are taken to clash.
                share_a_path(&this.regexes(), &other.regexes()).unwrap_or(true)
            }
            _ => true,
        }
    }

    /// Whether this plainly covers all that `other` does.
    pub fn includes(&self, other: &Self, case: Case) -> bool {
        let (this, other) = (self.folded(case), other.folded(case));
        match (&this, &other) {
            (Self::File(path) | Self::Folder(path), _) => path.contains(other.base()),
            (Self::Glob { base, glob }, Self::File(file)) => {
                file.below(base).is_some_and(|rest| matches(glob, rest))
            }
            (Self::Glob { base, glob }, _) => {
                this == other || glob == "**" && base.contains(other.base())
            }
        }
    }

    fn folded(&self, case: Case) -> Self {
        match self {
            Self::File(path) => Self::File(path.folded(case)),
            Self::Folder(path) => Self::Folder(path.folded(case)),
            Self::Glob { base, glob } => {
                Self::Glob { base: base.folded(case), glob: case.fold(glob) }
            }
        }
    }

    /// Regular expressions that between them match the covered paths.
    fn regexes(&self) -> Vec<String> {
        let base = globset::escape(self.base().as_str());
        let below =
            |glob: &str| if base.is_empty() { glob.to_owned() } else { format!("{base}/{glob}") };
        let globs = match self {
            Self::File(_) => vec![base.clone()],
            Self::Folder(_) => vec![below("**")],
            Self::Glob { glob, .. } => vec![below(glob), below(&globset::escape(glob))],
        };
        globs.iter().filter_map(|glob| Some(compile(glob).ok()?.regex().to_owned())).collect()
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(path) | Self::Folder(path) => path.fmt(f),
            Self::Glob { base, glob } => base.join(glob).fmt(f),
        }
    }
}

fn compile(glob: &str) -> Result<Glob, globset::Error> {
    GlobBuilder::new(glob)
        .literal_separator(true)
        .backslash_escape(false)
        .empty_alternates(true)
        .build()
}

/// A name like `[id].tsx` is as likely a file as a glob, so a glob also matches its own text.
fn matches(glob: &str, path: &str) -> bool {
    glob == path || compile(glob).is_ok_and(|glob| glob.compile_matcher().is_match(path))
}

/// Searches the product of two automata for a well-formed path that both accept.
fn share_a_path(left: &[String], right: &[String]) -> Option<bool> {
    let (left, right) = (automaton(left)?, automaton(right)?);
    let from_the_start = start::Config::new().anchored(Anchored::Yes);
    // The third part is whether a name has begun: no path has `//`, or ends in `/`.
    let first =
        (left.start_state(&from_the_start).ok()?, right.start_state(&from_the_start).ok()?, false);
    let mut seen = HashSet::from([first]);
    let mut pending = vec![first];
    while let Some((l, r, in_name)) = pending.pop() {
        if in_name
            && left.is_match_state(left.next_eoi_state(l))
            && right.is_match_state(right.next_eoi_state(r))
        {
            return Some(true);
        }
        for byte in (1..=u8::MAX).filter(|&byte| in_name || byte != b'/') {
            let next = (left.next_state(l, byte), right.next_state(r, byte), byte != b'/');
            if !left.is_dead_state(next.0) && !right.is_dead_state(next.1) && seen.insert(next) {
                pending.push(next);
            }
        }
    }
    Some(false)
}

fn automaton(regexes: &[String]) -> Option<dense::DFA<Vec<u32>>> {
    let config = dense::Config::new()
        .match_kind(regex_automata::MatchKind::All)
        .start_kind(StartKind::Anchored)
        .dfa_size_limit(Some(AUTOMATON_BYTES))
        .determinize_size_limit(Some(AUTOMATON_BYTES));
    dense::Builder::new()
        .configure(config)
        .syntax(syntax::Config::new().utf8(false).dot_matches_new_line(true))
        .thompson(thompson::Config::new().utf8(false))
        .build_many(regexes)
        .ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A trailing slash makes a folder, and a glob starts at its first special name.
    fn pattern(text: &str) -> Pattern {
        if let Some(special) = text.find(['*', '?', '[', '{']) {
            let split = text[..special].rfind('/');
            let base = RepoPath::from_git(&text[..split.unwrap_or(0)]);
            return Pattern::Glob {
                base,
                glob: text[split.map_or(0, |slash| slash + 1)..].to_owned(),
            };
        }
        match text.strip_suffix('/') {
            Some(folder) => Pattern::Folder(RepoPath::from_git(folder)),
            None => Pattern::File(RepoPath::from_git(text)),
        }
    }

    #[test]
    fn overlap_is_exact_in_either_order() {
        let cases = [
            ("src/**", "src/app.rs", true),
            ("src/a*", "src/*.rs", true),
            ("src/a/", "src/ab/", false),
            ("src/a", "src/ab", false),
            ("src/a", "src/a/x.rs", true),
            ("/", "README.md", true),
            ("/", "**/*.rs", true),
            ("src/*.rs", "src/*.ts", false),
            ("src/*.rs", "src/a/x.rs", false),
            ("src/*.rs", "src/a/", false),
            ("src/*", "src/a/", false),
            ("**/*.rs", "docs/", true),
            ("**/*.rs", "README.md", false),
            ("**/*.rs", "**/*.ts", false),
            ("**/test_*", "src/*_test.py", true),
            ("src/{a,b}/*", "src/b/**", true),
            ("src/{a,b}/*", "src/c/**", false),
            ("src/[a-c]*", "src/[d-f]*", false),
            ("a/*/c", "a/?*/**/d", false),
            ("app/[id]/page.tsx", "app/[id]/page.tsx", true),
            ("src/caf*.rs", "src/*é.rs", true),
        ];
        for (left, right, expected) in cases {
            assert_eq!(
                pattern(left).overlaps(&pattern(right), Case::Exact),
                expected,
                "{left} and {right}"
            );
            assert_eq!(
                pattern(right).overlaps(&pattern(left), Case::Exact),
                expected,
                "{right} and {left}"
            );
        }
    }

    /// The names that generated patterns are made of, each with the names that it matches of those
    /// in [`NAMES`]. Two of them that can match one name at all do so within that list.
    const PARTS: &[(&str, &[&str])] = &[
        ("a", &["a"]),
        ("b", &["b"]),
        ("ab", &["ab"]),
        ("?", &["a", "b"]),
        ("a*", &["a", "ab"]),
        ("*b", &["b", "ab"]),
        ("{a,ab}", &["a", "ab"]),
        ("[b-c]", &["b"]),
        ("*", NAMES),
        ("**", NAMES),
    ];
    const NAMES: &[&str] = &["a", "b", "ab"];

    /// Whether the parts match the path, by trying every way.
    fn oracle(parts: &[usize], path: &[&str]) -> bool {
        let Some((&first, rest)) = parts.split_first() else { return path.is_empty() };
        match (PARTS[first], path) {
            (_, []) => false,
            (("**", _), _) if rest.is_empty() => true,
            (("**", _), [_, below @ ..]) => oracle(rest, path) || oracle(parts, below),
            ((_, names), [name, below @ ..]) => names.contains(name) && oracle(rest, below),
        }
    }

    #[test]
    fn overlap_agrees_with_trying_every_path() {
        let mut paths = vec![Vec::new()];
        for shorter in 0..(1 + 3 + 9 + 27 + 81 + 243) {
            let longer = NAMES.iter().map(|name| [&paths[shorter][..], &[*name]].concat());
            paths.extend(longer.collect::<Vec<Vec<&str>>>());
        }
        let spell =
            |parts: &[usize]| parts.iter().map(|&it| PARTS[it].0).collect::<Vec<_>>().join("/");
        // What has no wildcard is claimed as a folder, with all that is in it.
        let claim = |parts: &[usize]| match pattern(&spell(parts)) {
            Pattern::File(path) => (Pattern::Folder(path), [parts, &[PARTS.len() - 1]].concat()),
            glob => (glob, parts.to_vec()),
        };
        let parts = || proptest::collection::vec(0..PARTS.len(), 1..=3);
        let mut runner = proptest::test_runner::TestRunner::deterministic();
        let outcome = runner.run(&(parts(), parts()), |(left, right)| {
            let ((left, left_parts), (right, right_parts)) = (claim(&left), claim(&right));
            let expected =
                paths.iter().any(|it| oracle(&left_parts, it) && oracle(&right_parts, it));
            proptest::prop_assert_eq!(
                left.overlaps(&right, Case::Exact),
                expected,
                "{} and {}",
                left,
                right
            );
            Ok(())
        });
        outcome.unwrap();
    }

    #[test]
    fn a_glob_covers_the_file_that_is_spelled_like_it() {
        let file = Pattern::File(RepoPath::from_git("app/[id]/page.tsx"));
        assert!(pattern("app/[id]/page.tsx").overlaps(&file, Case::Exact));
    }

    #[test]
    fn case_matters_only_where_the_volume_keeps_it() {
        for (left, right) in [("README.md", "readme.MD"), ("SRC/*.RS", "src/a.rs")] {
            assert!(!pattern(left).overlaps(&pattern(right), Case::Exact));
            assert!(pattern(left).overlaps(&pattern(right), Case::Folded));
        }
    }
}
