//! End-to-end tests of the real binary, against real git and real SQLite. Only the agents are
//! faked, except in `real_agents`.

#![cfg(unix)]
#![allow(clippy::unwrap_used, reason = "a panic is how a test's helper fails")]

mod fixture;

mod acp_agents;
mod attach;
mod attach_branches;
mod attach_ready;
mod attention;
mod belongings;
mod board;
mod checkpoints;
mod claims;
mod cli;
mod compatibility;
mod connect;
mod contract;
mod cost;
mod detach_force;
mod discussions;
mod doctor;
mod editors;
mod eval;
mod evolve;
mod faults;
mod found_worktrees;
mod generated_configs;
mod guard_warnings;
mod guide;
mod handoff;
mod hook_failures;
mod hook_wiring;
mod interleaving;
mod join;
mod json;
mod land;
mod land_doubts;
mod land_styles;
mod layers;
mod limits;
mod lines;
mod meetings;
mod memory;
mod notes;
mod odd_input;
mod plug;
mod plugins;
mod prompt;
mod pull_requests;
mod race;
mod radar;
mod real_agents;
mod records;
mod recovery;
mod repositories;
mod routing;
mod run;
mod screen;
mod sessions;
mod shell;
mod story_page;
mod stress;
mod submodules;
mod task_summary;
mod teammates;
mod usage_limits;
mod vendors;
mod view;
mod view_picture;
mod waits;
mod waking;

#[test]
fn every_test_file_is_listed_above() {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/integration");
    for entry in std::fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        let name = path.file_stem().unwrap().to_str().unwrap();
        let is_listed = include_str!("main.rs").contains(&format!("mod {name};"));
        assert!(
            is_listed || name.starts_with('.') || ["main", "snapshots"].contains(&name),
            "{name} is never run"
        );
    }
}
