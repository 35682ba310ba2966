//! `huddle run` launches the real agents: models, budgets and usage limits.

use std::time::Duration;

use serde_json::{Value, json};

use super::agent::Vendor::{self, Claude, Codex};
use super::home::Home;
use crate::fixture::{HUDDLE, Project, assert_mentions, eventually, run};

const EACH: [(Vendor, &str, [&str; 2]); 2] = [
    (Claude, "claude", ["claude-haiku-5-5", "claude-sonnet-5-5"]),
    (Codex, "codex", ["gpt-6-luna", "gpt-6.2-sol"]),
];

#[test]
#[ignore = "needs the real agents: run tests/agents/run"]
fn each_gets_the_chosen_model_and_then_a_stronger_and_its_work_can_be_undone() {
    for (vendor, id, [light, stronger]) in EACH {
        let (project, home) = (&Project::new(), Home::new());
        let start = [
            "run",
            "Count on",
            "--agent",
            id,
            "--model",
            light,
            "--heal",
            "--verify",
            "grep four a.rs",
        ];
        let (running, [mut agent]) = home.crew([vendor], project, &start);
        for (model, old, new) in
            [(light, "one", "two"), (light, "two", "three"), (stronger, "three", "four")]
        {
            assert_eq!(agent.launched(project, &["Count on"]).turn.model, model);
            agent.edit("a.rs", old, new);
            agent.say("Counted.");
        }
        assert_mentions(
            &running.exits_with(Some(0)),
            &["escalating to", "changed a.rs", "is done"],
        );
        project.huddle(&["undo", &format!("{id}-1"), "--yes"]).ok();
        assert_eq!(project.read("a.rs"), "one\n");
    }
}

#[test]
#[ignore = "needs the real agents: run tests/agents/run"]
fn each_stops_at_a_budget_on_its_default_model_and_is_counted_once_when_it_is_resumed() {
    // An answer is one token in and one out.
    for ((vendor, id, _), answers) in EACH.into_iter().zip([4, 2]) {
        let (project, home) = (&Project::new(), Home::new());
        let (running, [mut agent]) = home.crew(
            [vendor],
            project,
            &["run", "Count on", "--agent", id, "--budget", "0.00009"],
        );
        assert_eq!(agent.launched(project, &["Count on"]).keep_spending(20), answers, "{id}");
        assert_mentions(&running.exits_with(Some(1)), &["budget of $0.0001 is used up"]);

        let (running, [mut agent]) =
            home.crew([vendor], project, &["run", "--resume", "--agent", id, "--budget", "1"]);
        agent.launched(project, &["It was interrupted"]).say("Counted.");
        running.exits_with(Some(0));
        assert_eq!(project.json(&["cost"])["total"]["tokens"]["output"], answers + 1, "{id}");
    }
}

#[test]
#[ignore = "needs the real agents: run tests/agents/run"]
fn each_pauses_at_a_usage_limit_and_finishes_after_it() {
    for (vendor, id, _) in EACH {
        let (project, mut home) = (&Project::new(), Home::new());
        home.has_subscription = true;
        let (running, [mut agent]) = home.crew(
            [vendor],
            project,
            &["run", "Count on", "--agent", id, "--heal", "--verify", "grep three a.rs"],
        );
        agent.launched(project, &["Count on"]).edit("a.rs", "one", "two");
        agent.hit_limit(Duration::from_mins(150));
        eventually("it waits", || running.output().contains("waiting until"));
        assert_mentions(&running.output(), &["is rate-limited until", "hit your", ", 2h "]);
        project.advance_clock(Duration::from_hours(3));
        agent.launched(project, &["It was interrupted"]).edit("a.rs", "two", "three");
        agent.say("Counted.");
        assert_mentions(&running.exits_with(Some(0)), &["is done", "in 2 launches"]);
        assert_eq!(project.json(&["bench"])["pairs"][0]["attempts"], 1);
    }
}

#[test]
#[ignore = "needs the real agents: run tests/agents/run"]
fn aider_works_in_a_copy_commits_nothing_and_can_be_undone() {
    let server = tiny_http::Server::http("127.0.0.1:0").unwrap();
    let url = format!("http://{}/v1", server.server_addr());
    std::thread::spawn(move || {
        for request in server.incoming_requests() {
            let message = json!({"role": "assistant", "content": "a.rs\n```\n// two\n```\n"});
            let usage = json!({"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110});
            let answer = json!({"choices": [{"index": 0, "message": message, "finish_reason": "stop"}], "usage": usage});
            let kind = tiny_http::Header::from_bytes("Content-Type", "application/json").unwrap();
            drop(
                request.respond(
                    tiny_http::Response::from_string(answer.to_string()).with_header(kind),
                ),
            );
        }
    });
    let (project, pinned) = (Project::new(), std::env::var("HUDDLE_TEST_AIDER").unwrap());
    let start = project.tip("main");
    project.write("b.rs", "mine\n");
    let mut command = project.command(HUDDLE);
    command.env("PATH", format!("{pinned}:{}", std::env::var("PATH").unwrap()));
    command
        .env("OPENAI_API_BASE", url)
        .env("OPENAI_API_KEY", "dummy")
        .env("LITELLM_LOCAL_MODEL_COST_MAP", "True");
    command.args([
        "run",
        "Count on in a.rs",
        "--agent",
        "aider:openai/m",
        "--verify",
        "grep two a.rs",
        "--json",
    ]);
    let ran: Value = serde_json::from_str(&run(&mut command, b"").ok()).unwrap();
    assert_eq!(
        [&ran["files"], &ran["launches"][0]["model"]],
        [&json!(["a.rs"]), &json!("openai/m")]
    );
    assert_eq!(ran["total"]["tokens"]["output"], 10);
    assert_eq!((project.tip("main"), project.status()), (start, " M a.rs\n M b.rs\n".into()));
    project.huddle(&["undo", "aider-1", "--yes"]).ok();
    assert_eq!([project.read("a.rs"), project.read("b.rs")], ["one\n", "mine\n"]);
}
