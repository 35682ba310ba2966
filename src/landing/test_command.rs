//! The command that a merge must pass.

use std::fmt;

use crate::error::Result;
use crate::git::{History, RepoPath, TreeId};
use crate::settings::{self, Environment};

const MANIFEST: &str = "package.json";
/// The test script that `npm init` writes, which always fails.
const NPM_PLACEHOLDER: &str = "no test specified";

/// A file at the root that shows how a project is tested: its name, the start of a line that it
/// must have, and the command. The first that fits wins.
const SIGNS: &[(&str, &str, &str)] = &[
    ("Cargo.toml", "[workspace]", "cargo test --workspace"),
    ("Cargo.toml", "", "cargo test"),
    ("go.mod", "", "go test ./..."),
    ("pytest.ini", "", PYTEST),
    ("conftest.py", "", PYTEST),
    ("pyproject.toml", "[tool.pytest", PYTEST),
    ("setup.cfg", "[tool:pytest]", PYTEST),
    ("tox.ini", "[pytest]", PYTEST),
    ("mvnw", "", "./mvnw --batch-mode test"),
    ("pom.xml", "", "mvn --batch-mode test"),
    ("gradlew", "", "./gradlew test"),
    ("build.gradle", "", "gradle test"),
    ("build.gradle.kts", "", "gradle test"),
    ("Makefile", "test:", "make test"),
    ("makefile", "test:", "make test"),
    ("GNUmakefile", "test:", "make test"),
    ("Makefile", "check:", "make check"),
    ("Rakefile", "", RAKE),
    ("pyproject.toml", "", PYTEST),
    ("setup.py", "", PYTEST),
];
const PYTEST: &str = "pytest";
const RAKE: &str = "rake";

/// A lock file, and the command that runs a project's tools where it has one.
const JAVASCRIPT_RUNNERS: &[(&str, &str)] = &[
    ("pnpm-lock.yaml", "pnpm test"),
    ("yarn.lock", "yarn test"),
    ("bun.lock", "bun run test"),
    ("bun.lockb", "bun run test"),
];
const WRAPPERS: &[(&str, &str, &str)] = &[
    (PYTEST, "uv.lock", "uv run pytest"),
    (PYTEST, "poetry.lock", "poetry run pytest"),
    (RAKE, "Gemfile", "bundle exec rake"),
];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TestCommand {
    pub command: String,
    pub source: TestCommandSource,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TestCommandSource {
    Flag,
    Setting,
    Detected(&'static str),
}

/// The test command that the target branch sets. Only where it has none may the merged result bring one,
/// as with a project's first code.
pub fn find(
    history: &History,
    target: &TreeId,
    merged: &TreeId,
    environment: &Environment,
) -> Result<Option<TestCommand>> {
    let committed = history.text_at(target, settings::PROJECT_FILE)?;
    if let Some(command) = settings::verify_command(committed.as_deref(), environment)? {
        return Ok(Some(TestCommand { command, source: TestCommandSource::Setting }));
    }
    Ok(detect_in(history, target).or_else(|| detect_in(history, merged)))
}

pub fn detect_in(history: &History, tree: &TreeId) -> Option<TestCommand> {
    detect(|name| history.text_at(tree, name).ok().flatten())
}

/// What tests are run with. Those that would otherwise watch for changes go by `CI`.
pub fn variables(port: u16) -> [(&'static str, String); 2] {
    [(crate::worktree::ports::VARIABLE, port.to_string()), ("CI", "true".to_owned())]
}

/// Every command that may be detected.
pub fn detectable() -> impl Iterator<Item = &'static str> {
    let signs = SIGNS.iter().chain(WRAPPERS).map(|(.., command)| *command);
    signs
        .chain(JAVASCRIPT_RUNNERS.iter().map(|(_, command)| *command))
        .chain(["npm test", "bun test"])
}

/// Whether a file is one by which a test command may be detected.
pub fn is_sign(path: &RepoPath) -> bool {
    SIGNS.iter().map(|(file, ..)| *file).chain([MANIFEST]).any(|file| file == path.as_str())
}

fn detect(read: impl Fn(&str) -> Option<String>) -> Option<TestCommand> {
    let (file, command) = javascript(&read).or_else(|| {
        let fits = |(file, line, _): &&(&str, &str, &str)| {
            read(file).is_some_and(|text| line.is_empty() || has_line(&text, line))
        };
        SIGNS.iter().find(fits).map(|(file, _, command)| (*file, *command))
    })?;
    let wrapper = WRAPPERS.iter().find(|(tool, file, _)| *tool == command && read(file).is_some());
    let command = wrapper.map_or(command, |(.., wrapped)| wrapped).to_owned();
    Some(TestCommand { command, source: TestCommandSource::Detected(file) })
}

fn javascript(read: impl Fn(&str) -> Option<String>) -> Option<(&'static str, &'static str)> {
    let manifest: serde_json::Value = serde_json::from_str(&read(MANIFEST)?).ok()?;
    let declared = manifest["packageManager"].as_str().and_then(|name| name.split('@').next());
    let is_used = |(lock_file, command): &&(&str, &str)| match declared {
        Some(manager) => command.split(' ').next() == Some(manager),
        None => read(lock_file).is_some(),
    };
    let runner = JAVASCRIPT_RUNNERS.iter().find(is_used).map_or("npm test", |(_, command)| command);
    match manifest["scripts"]["test"].as_str() {
        Some(script) if !script.contains(NPM_PLACEHOLDER) => Some((MANIFEST, runner)),
        _ => runner.starts_with("bun").then_some((MANIFEST, "bun test")),
    }
}

fn has_line(text: &str, start: &str) -> bool {
    text.lines().any(|line| line.replace(' ', "").starts_with(start))
}

impl fmt::Display for TestCommand {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}`", self.command)?;
        match self.source {
            TestCommandSource::Flag => Ok(()),
            TestCommandSource::Setting => f.write_str(" (the `verify` setting)"),
            TestCommandSource::Detected(file) => write!(f, " (going by {file})"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TESTED: (&str, &str) = ("package.json", r#"{"scripts": {"test": "vitest"}}"#);

    #[track_caller]
    fn check(files: &[(&str, &str)], expected: Option<&str>) {
        let read = |name: &str| files.iter().find(|file| file.0 == name).map(|f| f.1.to_owned());
        assert_eq!(detect(read).map(|gate| gate.command).as_deref(), expected);
    }

    #[test]
    fn each_ecosystem_is_detected() {
        check(&[TESTED], Some("npm test"));
        check(&[TESTED, ("pnpm-lock.yaml", "")], Some("pnpm test"));
        check(&[TESTED, ("yarn.lock", "")], Some("yarn test"));
        check(&[TESTED, ("bun.lock", "")], Some("bun run test"));
        check(&[("package.json", "{}"), ("bun.lockb", "")], Some("bun test"));
        let declared = r#"{"packageManager": "pnpm@9.0.0", "scripts": {"test": "jest"}}"#;
        check(&[("package.json", declared), ("yarn.lock", "")], Some("pnpm test"));
        check(&[("Cargo.toml", "[package]")], Some("cargo test"));
        check(&[("Cargo.toml", "[package]\r\n[workspace]\r\n")], Some("cargo test --workspace"));
        check(&[("go.mod", "module m")], Some("go test ./..."));
        check(&[("pyproject.toml", "[project]")], Some("pytest"));
        check(&[("pytest.ini", ""), ("uv.lock", "")], Some("uv run pytest"));
        check(&[("Rakefile", ""), ("Gemfile", "")], Some("bundle exec rake"));
        check(&[("pom.xml", "")], Some("mvn --batch-mode test"));
        check(&[("build.gradle.kts", ""), ("gradlew", "")], Some("./gradlew test"));
        check(&[("Makefile", "all:\ntest : all\n")], Some("make test"));
    }

    #[test]
    fn a_project_with_no_tests_has_no_gate() {
        let fresh = r#"{"scripts": {"test": "echo \"Error: no test specified\" && exit 1"}}"#;
        check(&[("package.json", fresh)], None);
        check(&[("Makefile", "latest:\n")], None);
        check(&[("package.json", fresh), ("Cargo.toml", "")], Some("cargo test"));
    }
}
