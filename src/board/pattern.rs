//! Patterns: data files that turn a goal into tasks with roles.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Deserialize;

use super::plan::PlanStep;
use super::task::TaskSpec;
use crate::error::{Error, Result};
use crate::git::Repo;
use crate::settings::Environment;
use crate::sys::files;
use crate::text;

const BUILT_IN: &[(&str, &str)] = &[
    ("discover", include_str!("patterns/discover.toml")),
    ("hybrid", include_str!("patterns/hybrid.toml")),
    ("red-team", include_str!("patterns/red-team.toml")),
    ("research", include_str!("patterns/research.toml")),
    ("review-cycle", include_str!("patterns/review-cycle.toml")),
    ("spike", include_str!("patterns/spike.toml")),
    ("tdd", include_str!("patterns/tdd.toml")),
];
const PROJECT_FOLDER: &str = ".huddle/patterns";
const MAX_FILE_BYTES: usize = 64 << 10;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TaskPattern {
    #[serde(default)]
    pub about: String,
    #[serde(rename = "task")]
    parts: Vec<Part>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Part {
    role: String,
    goal: String,
    /// Roles that are listed above this one.
    #[serde(default)]
    after: Vec<String>,
    #[serde(default)]
    apart_from: Vec<String>,
    #[serde(default)]
    review: bool,
    #[serde(default)]
    must_fail: bool,
}

/// By name: the project's over the person's, over those that are built in.
pub fn all(
    repo: Option<&Repo>,
    environment: &Environment,
) -> BTreeMap<String, Result<TaskPattern>> {
    let built_in = BUILT_IN.iter().map(|(name, source)| ((*name).to_owned(), parse(name, source)));
    let own =
        environment.config_folder().ok().map(|folder| files::resolve(&folder.join("patterns")));
    let folders = own.into_iter().chain(repo.map(|repo| repo.here().root.join(PROJECT_FOLDER)));
    let paths = folders.flat_map(|it| std::fs::read_dir(it).into_iter().flatten().flatten());
    let read = |path: PathBuf| {
        let name = path.file_name()?.to_str()?.strip_suffix(".toml")?;
        // A link would let a cloned repository have the Plug read any file.
        let file = std::fs::File::open(&path).ok().filter(|_| files::resolve(&path) == path)?;
        let source = text::decode(&files::read_up_to(file, MAX_FILE_BYTES).ok()?);
        Some((text::headline(name, 60)?, parse(&path.to_string_lossy(), &source)))
    };
    built_in.chain(paths.filter_map(|entry| read(entry.path()))).collect()
}

pub fn require(repo: &Repo, environment: &Environment, name: &str) -> Result<TaskPattern> {
    let mut patterns = all(Some(repo), environment);
    let is_meant = |known: &&String| known.eq_ignore_ascii_case(name.trim());
    let known = patterns.keys().filter(is_meant).max_by_key(|it| *it == name.trim()).cloned();
    known.and_then(|known| patterns.remove(&known)).unwrap_or_else(|| {
        Err(Error::new(format!("there is no pattern called {}", super::excerpt(name)))
            .hint(format!("choose from {}", text::list(patterns.keys(), usize::MAX))))
    })
}

fn parse(file: &str, source: &str) -> Result<TaskPattern> {
    let refuse = |problem: String| {
        Error::new(format!("cannot read the pattern `{file}`: {problem}")).hint("fix that file")
    };
    let pattern: TaskPattern = toml_edit::de::from_str(source).map_err(|error| {
        let line = text::line_at(source, error.span().map_or(0, |span| span.start));
        refuse(format!("{} on line {line}", error.message()))
    })?;
    for (place, part) in pattern.parts.iter().enumerate() {
        let is_above = |role: &&String| pattern.parts[..place].iter().any(|it| it.role == **role);
        if let Some(role) = part.after.iter().chain(&part.apart_from).find(|role| !is_above(role)) {
            return Err(refuse(format!(
                "`{}` names `{role}`, which is no role above it",
                part.role
            )));
        }
    }
    Ok(pattern)
}

impl TaskPattern {
    pub fn expand(&self, goal: &str) -> Vec<PlanStep> {
        let step = |(place, part): (usize, &Part)| {
            let places = |roles: &[String]| {
                (0..place).filter(|&above| roles.contains(&self.parts[above].role)).collect()
            };
            let spec = TaskSpec {
                goal: part.goal.trim().replace("{goal}", goal),
                role: text::headline(&part.role, 40),
                skips_review: !part.review,
                must_fail: part.must_fail,
                ..TaskSpec::default()
            };
            PlanStep { spec, after: places(&part.after), apart_from: places(&part.apart_from) }
        };
        self.parts.iter().enumerate().map(step).collect()
    }
}
