//! A simulation of routing: `huddle advise` picks among made-up models of known skill and price.
//!
//! A task is tried, with fresh advice each time, until it passes. Each attempt's outcome is drawn
//! from a seeded generator, and written where a verified launch would put it.

use std::os::unix::fs::PermissionsExt as _;
use std::path::Path;

use rand::rngs::StdRng;
use rand::{RngExt as _, SeedableRng as _};
use serde_json::Value;

use crate::room::{Room, Size};

const SEEDS: u32 = 10;
const TASKS: u32 = 100;
const KINDS: [&str; 4] = ["docs", "test", "bugfix", "security"];
const TASK: &str = "A task of a middling size, whose kind is given by a flag";
const SECONDS: f64 = 120.0;

struct Model {
    name: &'static str,
    tier: &'static str,
    /// Of one attempt, on average.
    cost: f64,
    /// The chance of passing each of the [`KINDS`].
    skill: [f64; 4],
}

/// From the cheapest to the strongest. The tiers do not tell the two in the middle apart.
const MODELS: [Model; 4] = [
    Model { name: "a", tier: "light", cost: 0.15, skill: [0.9, 0.5, 0.1, 0.03] },
    Model { name: "b", tier: "standard", cost: 0.45, skill: [0.9, 0.85, 0.35, 0.15] },
    Model { name: "c", tier: "standard", cost: 0.5, skill: [0.9, 0.6, 0.8, 0.2] },
    Model { name: "d", tier: "strong", cost: 1.2, skill: [0.95, 0.9, 0.85, 0.8] },
];

pub fn report(binary: &Path) {
    let runs: Vec<[f64; 2]> = (0..SEEDS).map(|seed| simulate(binary, seed)).collect();
    let best = |kind| (0..MODELS.len()).map(|it| cost_to_pass(it, kind)).fold(f64::MAX, f64::min);
    let oracle = over_kinds(best);
    println!("| Policy | Cost per passed task | Times the oracle's |\n|---|---|---|");
    let row = |name: &str, cost: f64| println!("| {name} | ${cost:.2} | {:.2} |", cost / oracle);
    let mean = |column: usize| runs.iter().map(|run| run[column]).sum::<f64>() / f64::from(SEEDS);
    row("An oracle", oracle);
    row(&format!("Routing, after {TASKS} tasks"), mean(1));
    row("That, with the worst seed", runs.iter().map(|run| run[1]).fold(0.0, f64::max));
    row(&format!("Routing, over those {TASKS} tasks"), mean(0));
    row("Always the strongest", over_kinds(|kind| cost_to_pass(MODELS.len() - 1, kind)));
    row("Always the cheapest", over_kinds(|kind| cost_to_pass(0, kind)));
}

/// What a task has cost on average, and what one is expected to cost by the advice at the end.
fn simulate(binary: &Path, seed: u32) -> [f64; 2] {
    let room = Room::fill(binary, Size { files: 0, claims: 0, events: 0 });
    let home = tempfile::tempdir().unwrap();
    let settings = MODELS.iter().map(|Model { name, tier, cost, .. }| {
        let price = format!("input = {cost}, output = {}", cost * 5.0);
        format!("agents.aider.models.{name} = '{tier}'\nprices.{name} = {{ {price} }}\n")
    });
    room.write("huddle.toml", &settings.collect::<Vec<_>>().concat());
    let agent = room.write("bin/aider", "#!/bin/sh\necho >>work\n");
    std::fs::set_permissions(&agent, std::fs::Permissions::from_mode(0o755)).unwrap();
    let path = format!("{}:{}", agent.parent().unwrap().display(), std::env::var("PATH").unwrap());
    let huddle = |arguments: &[&str]| {
        let mut command = room.huddle();
        command.env("HUDDLE_HOME", home.path()).env("PATH", &path).arg("--json").args(arguments);
        serde_json::from_slice::<Value>(&command.output().unwrap().stdout).unwrap()
    };
    // One real launch makes the database, and gives the repository's key. No model is named in it.
    huddle(&["run", "Begin", "--agent", "aider", "--verify", "true"]);
    let outcomes = rusqlite::Connection::open(home.path().join("outcomes.db")).unwrap();
    outcomes.execute("UPDATE outcomes SET size = 'medium', seconds = ?", [SECONDS]).unwrap();
    let advise = |kind: usize| {
        let advice = huddle(&["advise", TASK, "--kind", KINDS[kind], "--agents", "aider"]);
        MODELS.iter().position(|model| advice["ranking"][0]["model"] == model.name).unwrap()
    };
    let (mut random, mut spent) = (StdRng::seed_from_u64(seed.into()), 0.0);
    for kind in (0..TASKS).zip((0..KINDS.len()).cycle()).map(|(_, kind)| kind) {
        loop {
            let Model { name, cost, skill, .. } = MODELS[advise(kind)];
            let (has_passed, cost) =
                (random.random_bool(skill[kind]), cost * random.random_range(0.5..1.5));
            let add = "INSERT INTO outcomes SELECT repository, max(launch) + 1, at, 'aider', ?, 0, ?, 'medium', ?, ?, ? FROM outcomes";
            outcomes.execute(add, (name, KINDS[kind], has_passed, cost, SECONDS)).unwrap();
            spent += cost;
            if has_passed {
                break;
            }
        }
    }
    [spent / f64::from(TASKS), over_kinds(|kind| cost_to_pass(advise(kind), kind))]
}

fn cost_to_pass(model: usize, kind: usize) -> f64 {
    MODELS[model].cost / MODELS[model].skill[kind]
}

fn over_kinds(cost: impl Fn(usize) -> f64) -> f64 {
    (0..KINDS.len()).map(cost).sum::<f64>() / 4.0
}
