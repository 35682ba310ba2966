//! Holds one side's new code against what the other side provides, once both are merged.

mod calls;
mod lookup;
mod names;

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::languages::ProjectFiles;
use super::outline::{Outline, Parameters};
use crate::git::RepoPath;
use crate::text;

/// Two sides' work: the user's, which refers to names, and the provider's, which should have them.
pub struct Comparison<'a> {
    pub changed_by_user: &'a BTreeSet<RepoPath>,
    pub changed_by_provider: &'a BTreeSet<RepoPath>,
    /// The project before and after the user's work.
    pub users_base: &'a dyn ProjectFiles,
    pub users_tip: &'a dyn ProjectFiles,
    /// The project before and after the provider's work.
    pub before: &'a dyn ProjectFiles,
    pub providers_tip: &'a dyn ProjectFiles,
    pub merged: &'a dyn ProjectFiles,
    /// Then each side's tip has the other's work too.
    pub shares_checkout: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Mismatch {
    /// Where the name is used.
    pub file: RepoPath,
    pub line: usize,
    pub name: String,
    /// The other side's file that should provide it.
    pub module: RepoPath,
    pub fault: Fault,
}

#[derive(Serialize, Deserialize)]
pub enum Fault {
    Missing {
        was_removed: bool,
        /// The other side's new name that is most like it.
        instead: Option<String>,
    },
    WrongCount {
        given: usize,
        taken: Parameters,
        is_new_function: bool,
    },
}

/// A file that the user has changed: as it was, as the user has it, and as it is once merged.
#[derive(Clone, Copy)]
struct ChangedFile<'a> {
    path: &'a RepoPath,
    old: &'a Outline,
    own: &'a Outline,
    merged: &'a Outline,
}

impl Comparison<'_> {
    pub fn mismatches(&self) -> Vec<Mismatch> {
        let mut found: Vec<Mismatch> = Vec::new();
        for path in self.changed_by_user {
            let Some((own, merged)) = self.users_tip.outline(path).zip(self.merged.outline(path))
            else {
                continue;
            };
            let old = self.users_base.outline(path).unwrap_or_default();
            let file = ChangedFile { path, old: &old, own: &own, merged: &merged };
            found.extend(self.broken_references(file));
            found.extend(self.calls_of_removed(file));
            found.extend(self.unfit_calls(file));
        }
        let mut seen = BTreeSet::new();
        found.retain(|mismatch| seen.insert(mismatch.key()));
        found
    }
}

impl Mismatch {
    /// Without the sides, so that it stays the same finding when one of them lands.
    pub fn key(&self) -> String {
        let kind = match self.fault {
            Fault::Missing { .. } => "name",
            Fault::WrongCount { .. } => "call",
        };
        format!("{kind}\n{}\n{}", self.file, self.name)
    }

    pub fn describe(&self, [user, provider]: [&str; 2]) -> String {
        let Self { file, line, module, .. } = self;
        let quote = |name: &str| format!("`{}`", text::headline(name, 80).unwrap_or_default());
        let name = quote(&self.name);
        let (usage, lack) = match &self.fault {
            Fault::Missing { was_removed, instead } => {
                let lack = match (was_removed, instead.as_deref().map(quote)) {
                    (true, Some(instead)) => format!("has replaced it with {instead} in"),
                    (true, None) => "has removed it from".to_owned(),
                    (false, Some(instead)) => format!("has written {instead} in"),
                    (false, None) => "has no such name in".to_owned(),
                };
                (format!("uses {name}"), lack)
            }
            Fault::WrongCount { given, taken, is_new_function } => {
                let verb = if *is_new_function { "written" } else { "changed" };
                let usage = format!("calls {name} with {}", text::count(*given, "argument"));
                (usage, format!("has {verb} it to take {taken} in"))
            }
        };
        format!("{user} {usage} at {file}:{line}, but {provider} {lack} {module}.")
    }
}
