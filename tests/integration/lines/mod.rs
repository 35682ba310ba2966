//! Two sessions work in one file at once, and each has its own lines.

mod commit;
mod commit_hooks;
mod guard;
mod overlap;
mod ownership;
mod random;
mod testing;

use crate::fixture::{Project, Session};

const FILE: &str = "routes.js";

/// `route 1` to `route 50`, a line each.
fn routes() -> String {
    (1..=50).flat_map(|n| ["route ".to_owned(), n.to_string(), "\n".to_owned()]).collect()
}

/// [`routes`], with a line after each of those numbers.
fn routes_with(added: &[(usize, &str)]) -> String {
    let add = |all: String, (after, line): &(usize, &str)| {
        all.replacen(&format!("route {after}\n"), &format!("route {after}\n{line}\n"), 1)
    };
    added.iter().fold(routes(), add)
}

const CLAUDES: (usize, &str) = (5, "get(claude)");
const CODEXS: (usize, &str) = (45, "get(codex)");

fn project() -> Project {
    let project = Project::new();
    project.commit_files(&[(FILE, &routes()), ("CHANGELOG.md", "# Changes\n- old\n")]);
    project
}

/// Gives what the session is told.
#[track_caller]
fn add_route(session: &Session<'_>, (after, line): (usize, &str)) -> String {
    let anchor = format!("route {after}\n");
    session.replace(FILE, &anchor, &format!("{anchor}{line}\n")).passed()
}

/// Claude and Codex, each with a route of its own, and with all news heard.
fn two_in_one_file(project: &Project) -> (Session<'_>, Session<'_>) {
    let (claude, codex) = (project.claude(), project.codex());
    add_route(&claude, CLAUDES);
    add_route(&codex, CODEXS);
    claude.news();
    (claude, codex)
}

fn committed(project: &Project, path: &str) -> String {
    project.git(&["show", &format!("HEAD:{path}")])
}

fn hook(project: &Project, path: &str, script: &str) {
    project.write(path, format!("#!/bin/sh\n{script}\n"));
    project.set_mode(path, 0o755);
}
