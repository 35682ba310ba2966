//! `huddle advise`, `models` and `bench`.

use serde_json::{Value, json};

use crate::fixture::{Crew, Project, assert_mentions};
use crate::run::report;

const BUG: &str = "Fix the total, which is a cent too low when the cart has several taxed lines";

fn first(crew: &Crew<'_>, task: &str) -> Value {
    report(crew, &["advise", task, "--agents", "claude"])["ranking"][0].clone()
}

#[test]
fn advice_spends_nothing_and_gives_its_reasons() {
    let project = Project::new();
    let crew = Crew::new(&project, "");
    insta::assert_snapshot!(project.transcript(&crew.run(&["advise", BUG, "--budget", "1"])));
    let draws = (0..8).map(|_| report(&crew, &["advise", BUG, "--explore"])["ranking"].to_string());
    assert!(draws.collect::<std::collections::BTreeSet<_>>().len() > 1);
    project.write("huddle.toml", "route = 'rules'");
    assert_eq!(
        [&first(&crew, BUG)["model"], &first(&crew, "Fix a typo")["model"]],
        ["claude-sonnet-5-5", "claude-haiku-5-5"]
    );
    assert_eq!(crew.launches(""), [""; 0]);
}

#[test]
fn verified_outcomes_move_the_ranking_for_their_kind_and_fill_the_leaderboard() {
    let project = Project::new();
    let habits = r"build() { cost=0.01; once crashed && exit 9; case $model in *haiku*) echo 2 ;; *) echo two ;; esac >a.rs; }";
    let crew = Crew::new(&project, habits);
    assert_eq!(first(&crew, BUG)["model"], "claude-haiku-5-5");
    for _ in 0..4 {
        crew.run(&["race", BUG, "--agents", "claude:claude-haiku-5-5"]).refused();
    }
    crew.run(&["race", BUG, "--agents", "claude:claude-sonnet-5-5"]).ok();
    let best = first(&crew, BUG);
    assert_eq!(
        [&best["model"], &best["reasons"][1]],
        ["claude-sonnet-5-5", "passed 1 of 1 bugfix attempts here"]
    );
    crew.run(&["run", BUG, "--explain"]).ok();

    let pairs = &project.json(&["bench", "--by", "kind"])["pairs"];
    let row = |place: usize| {
        ["group", "passed", "attempts", "cost_per_pass"].map(|key| pairs[place][key].clone())
    };
    assert_eq!(json!([row(0), row(1)]), json!([["bugfix", 1, 1, 0.01], ["bugfix", 0, 3, null]]));
    assert_eq!(project.json(&["bench", "--kind", "docs"])["pairs"], json!([]));

    project.git(&["clone", ".", "../other"]);
    let elsewhere = |arguments: &[&str]| {
        crate::fixture::run(crew.command(arguments).current_dir(project.path("../other")), b"").ok()
    };
    assert_mentions(&elsewhere(&["bench"]), &["No verified outcomes"]);
    assert_mentions(&elsewhere(&["bench", "--all"]), &["0 of 3", "0% to 56%"]);
    assert_mentions(
        &elsewhere(&["advise", BUG, "--agents", "claude"]),
        &["in your other repositories"],
    );
}

#[test]
fn settings_change_the_catalogue_and_an_imported_table_replaces_the_tiers() {
    let project = Project::new();
    let crew = Crew::new(&project, "");
    project
        .write("huddle.toml", "agents.codex.only = ['local']\nagents.codex.models.local = 'Light'");
    let listed = report(&crew, &["models"]);
    let codex: Vec<_> =
        listed["models"].as_array().unwrap().iter().filter(|it| it["agent"] == "codex").collect();
    assert_eq!(
        (codex.len(), &codex[0]["tier"], &codex[0]["availability"]),
        (1, &json!("light"), &json!("ready"))
    );

    let import =
        ["models", "import", "../scores.csv", "--licence", "CC-BY-4.0", "--date", "2026-11-01"];
    let table = "\u{feff}Model version,mean_score,Notes\r\nclaude-haiku-5-5-20260901_high,0.1,\"a, b\"\r\nother,,\r\n";
    project.write("../scores.csv", table);
    assert_mentions(
        &crew.run(&import).stderr,
        &["from scores.csv, of 2026-11-01, under CC-BY-4.0"],
    );
    assert_eq!(first(&crew, BUG)["model"], "claude-sonnet-5-5");
    project.write("../scores.csv", "model,score\na,62\n");
    assert_mentions(&crew.run(&import).refused(), &["`62` on line 2", "nothing was changed"]);
    project.write("../scores.csv", "model,score\na,0,62\n");
    assert_mentions(&crew.run(&import).refused(), &["3 fields"]);
    crew.run(&["models", "forget"]).ok();
    assert_eq!(first(&crew, BUG)["model"], "claude-haiku-5-5");
}
