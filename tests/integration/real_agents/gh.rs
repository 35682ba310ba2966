//! `huddle land --pr` with the real `gh`, against a mock of GitHub's API on loopback.

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::fixture::{HUDDLE, Project, Run, assert_mentions, run};

/// `gh` speaks plain HTTP to this host, and so goes through a proxy, which is the mock.
const HOST: &str = "github.localhost";

struct GitHub {
    proxy: String,
    /// What the one pull request was created with, and its body as last updated.
    request: Arc<Mutex<Value>>,
}

impl GitHub {
    fn start() -> Self {
        let server = tiny_http::Server::http("127.0.0.1:0").unwrap();
        let github =
            Self { proxy: format!("http://{}", server.server_addr()), request: Arc::default() };
        let request = Arc::clone(&github.request);
        std::thread::spawn(move || {
            for mut call in server.incoming_requests() {
                let asked: Value = serde_json::from_reader(call.as_reader()).unwrap_or_default();
                let data = answer(&asked, &mut request.lock().unwrap());
                let kind: tiny_http::Header = "Content-Type: application/json".parse().unwrap();
                let body = tiny_http::Response::from_string(json!({"data": data}).to_string());
                call.respond(body.with_header(kind)).unwrap();
            }
        });
        github
    }

    fn land(&self, project: &Project, arguments: &[&str]) -> Run {
        let mut command = project.command(HUDDLE);
        command.envs([
            ("GH_HOST", HOST),
            ("GH_TOKEN", "dummy"),
            ("GH_NO_UPDATE_NOTIFIER", "1"),
            ("GH_TELEMETRY", "0"),
        ]);
        command.envs([("HTTP_PROXY", &self.proxy), ("HTTPS_PROXY", &self.proxy)]);
        run(command.args(["land", "api", "--pr", "--verify", "true"]).args(arguments), b"")
    }

    fn request(&self) -> Value {
        self.request.lock().unwrap().clone()
    }
}

fn answer(asked: &Value, request: &mut Value) -> Value {
    let (query, variables) = (asked["query"].as_str().unwrap_or_default(), &asked["variables"]);
    let head = request["headRefName"].as_str().unwrap_or_default();
    let (owner, branch) = head.split_once(':').unwrap_or(("acme", head));
    let url = format!("http://{HOST}/acme/shop/pull/7");
    let open = json!({
        "id": "PR", "number": 7, "url": url, "state": "OPEN", "body": request["body"], "baseRefName": "main",
        "headRefName": branch, "headRepositoryOwner": {"login": owner}, "isCrossRepository": owner != "acme",
    });
    if query.contains("createPullRequest") {
        *request = variables["input"].clone();
        json!({"createPullRequest": {"pullRequest": {"id": "PR", "url": url}}})
    } else if query.contains("updatePullRequest") {
        request["body"] = variables["input"]["body"].clone();
        json!({"updatePullRequest": {"__typename": ""}})
    } else if query.contains("pullRequests(") {
        json!({"repository": {"pullRequests": {"nodes": Vec::from_iter((!request.is_null()).then_some(open))}}})
    } else if query.contains("pullRequest(")
        && query.contains("projectItems")
        && !query.contains("body")
    {
        json!({"repository": {"pullRequest": {"projectItems": {"nodes": []}}}})
    } else if query.contains("pullRequest(") {
        json!({"repository": {"pullRequest": open}})
    } else {
        let owner = variables["owner"].as_str().unwrap_or("acme");
        let repository = json!({
            "id": owner, "name": "shop", "owner": {"login": owner}, "viewerPermission": "WRITE",
            "defaultBranchRef": {"name": "main"},
        });
        if query.contains("repo_000") {
            json!({"repo_000": repository})
        } else {
            json!({"repository": repository})
        }
    }
}

/// A remote with an address on the mock, which git reaches on this disk.
fn add_hosted(project: &Project, remote: &str, owner: &str) {
    let bare = project.outside.join(format!("{owner}/shop.git"));
    project.git(&["clone", "--bare", "--single-branch", ".", bare.to_str().unwrap()]);
    project.git(&["remote", "add", remote, &format!("git@{HOST}:{owner}/shop.git")]);
    let in_place_of_ssh = format!("cd {} && sh -c 'eval \"$2\"' -", project.outside.display());
    project.git(&["config", "core.sshCommand", &in_place_of_ssh]);
    project.git(&["config", "ssh.variant", "simple"]);
}

#[test]
#[ignore = "needs `gh` and a private network: run tests/agents/run"]
fn a_draft_is_opened_from_the_work_and_updated_around_what_people_have_written() {
    let (project, github) = (Project::new(), GitHub::start());
    add_hosted(&project, "origin", "acme");
    let worktree = project.attach("api");
    let mut session = worktree.commit("a.rs", "two\n").open("codex");
    session.call("huddle_done", json!({"summary": "--Count to `two` $(now)"})).passed();
    project.attach("rival").commit("a.rs", "three\n");

    assert_mentions(
        &github.land(&project, &["--draft"]).ok(),
        &["Pull request: http://github.localhost/acme/shop/pull/7"],
    );
    let opened = github.request();
    let fields =
        ["title", "draft", "baseRefName", "headRefName"].map(|field| opened[field].clone());
    assert_eq!(json!(fields), json!(["--Count to `two` $(now)", true, "main", "huddle/api"]));
    let body = opened["body"].as_str().unwrap();
    assert_mentions(
        body,
        &["- Change a.rs", "Passed on the merge with main at", "a.rs would conflict"],
    );

    github.request.lock().unwrap()["body"] = format!("Closes 5\n\n{body}").into();
    worktree.commit("b.rs", "two\n");
    assert_mentions(&github.land(&project, &[]).ok(), &["Updated the pull request"]);
    let body = github.request()["body"].as_str().unwrap().to_owned();
    assert!(body.starts_with("Closes 5") && body.matches("- Change ").count() == 2, "{body}");
}

#[test]
#[ignore = "needs `gh` and a private network: run tests/agents/run"]
fn from_a_fork_it_is_opened_on_the_project_and_found_again() {
    let (project, github) = (Project::new(), GitHub::start());
    add_hosted(&project, "origin", "me");
    add_hosted(&project, "upstream", "acme");
    project.attach("api").commit("a.rs", "two\n");

    github.land(&project, &[]).ok();
    let opened = github.request();
    assert_eq!([&opened["repositoryId"], &opened["headRefName"]], ["acme", "me:huddle/api"]);
    assert_mentions(&github.land(&project, &[]).ok(), &["Updated the pull request"]);
}
