//! What has to be asked of git in order to read one of its commands.

use std::cell::Cell;
use std::path::Path;

use crate::git::Git;

/// A loop over many files must not run git for each.
const MAX_QUERIES: usize = 20;

pub(super) struct GitQueries<'a> {
    pub folder: &'a Path,
    /// Given with `-c`, each as `key=value`.
    pub settings: &'a [&'a str],
    /// How many have been made for the whole command.
    pub count: &'a Cell<usize>,
}

impl GitQueries<'_> {
    pub fn setting(&self, key: &str) -> Option<String> {
        let given = self.settings.iter().rev().map(|it| it.split_once('=').unwrap_or((it, "true")));
        match given.into_iter().find(|(name, _)| name.eq_ignore_ascii_case(key)) {
            Some((_, value)) => Some(value.to_owned()),
            None => self.ask("config", &["--get", key]),
        }
    }

    pub fn is_on(&self, key: &str) -> bool {
        let value = self.setting(key).unwrap_or_default().to_lowercase();
        matches!(value.as_str(), "true" | "yes" | "on" | "1")
    }

    /// Whether a word that could also be a commit, or a branch to guess, names files.
    pub fn names_files(&self, word: &str) -> bool {
        if self.count.get() >= MAX_QUERIES {
            return self.folder.join(word).exists();
        }
        word != "-"
            && self
                .ask("rev-parse", &["--verify", "--quiet", &format!("{word}^{{commit}}")])
                .is_none()
            && self.ask("ls-files", &["--", word]).is_some()
    }

    fn ask(&self, subcommand: &'static str, arguments: &[&str]) -> Option<String> {
        if self.count.replace(self.count.get() + 1) > MAX_QUERIES {
            return None;
        }
        Git::new(self.folder, subcommand)
            .args(arguments)
            .ask_line()
            .ok()?
            .filter(|line| !line.is_empty())
    }
}
