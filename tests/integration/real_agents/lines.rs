//! Real agents in the same files at the same time.

use super::agent::Agent;
use super::agent::Vendor::{Claude, Codex, Copilot, Gemini, OpenCode};
use super::connected;
use super::home::Home;
use crate::fixture::{HUDDLE, Project, assert_mentions, run};

const FILES: [(&str, &str); 4] = [
    ("shop.py", "def total(items):\n    return sum(items)\n"),
    ("test_shop.py", "import shop\n\nassert shop.total([1, 2]) == 3\n"),
    ("CHANGELOG.md", "# Changes\n- Totals\n"),
    ("huddle.toml", "verify = 'python3 test_shop.py'\n"),
];

/// The three edits of a feature: a function, its test and a line in the changelog.
fn feature(name: &str) -> [(&'static str, &'static str, String); 3] {
    let (code, test, heading) =
        ("    return sum(items)", "assert shop.total([1, 2]) == 3", "# Changes");
    [
        ("shop.py", code, format!("{code}\n\n\ndef {name}(items):\n    return total(items)")),
        ("test_shop.py", test, format!("{test}\nassert shop.{name}([4]) == 4")),
        ("CHANGELOG.md", heading, format!("{heading}\n- Add {name}")),
    ]
}

#[track_caller]
fn edit_unstopped(agent: &mut Agent, (path, old, new): &(&str, &str, String)) -> String {
    let heard = agent.edit(path, old, new);
    assert!(!heard.contains("Huddle stopped"), "{heard}");
    heard
}

#[test]
#[ignore = "needs the real agents: run tests/agents/run"]
fn two_features_in_the_same_files_make_two_commits_that_each_pass_alone() {
    let project = Project::new();
    project.commit_files(&FILES);
    let project = connected(project);
    let mut homes = [Home::new(), Home::new()];
    homes[1].codex_sandbox = "danger-full-access";
    let mut agents = [
        homes[0].open(Claude, &project, &project.root),
        homes[1].open(Codex, &project, &project.root),
    ];
    let heard = std::thread::scope(|scope| {
        let [claude, codex] = &mut agents;
        let builders = [(claude, "tax"), (codex, "refund")].map(|(agent, name)| {
            scope.spawn(move || {
                feature(name).iter().map(|edit| edit_unstopped(agent, edit)).collect::<String>()
            })
        });
        builders.map(|builder| builder.join().unwrap())
    });

    for ((agent, heard), (own, other)) in
        agents.iter_mut().zip(heard).zip([("tax", "refund"), ("refund", "tax")])
    {
        let heard = heard + &agent.shell(&format!("{HUDDLE} test"));
        assert_mentions(&heard, &["has been editing shop.py too", "Passed on"]);
        assert_mentions(
            &agent.shell(&format!("{HUDDLE} commit -m 'Add {own}'")),
            &["Committed 3 files"],
        );
        let added = project.git(&["show", "--format=", "--unified=0"]);
        let added: Vec<&str> = added.lines().filter(|line| line.starts_with(['+', '-'])).collect();
        assert_eq!(
            [own, other].map(|name| added.iter().filter(|it| it.contains(name)).count()),
            [3, 0],
            "{added:?}"
        );
        let alone = project.outside.join(own);
        project.git(&["clone", "--quiet", ".", alone.to_str().unwrap()]);
        run(project.command("python3").arg("test_shop.py").current_dir(alone), b"").ok();
    }
    assert_eq!(project.status(), "");
    assert!(!project.huddle(&["story"]).ok().contains("stopped"));
    agents.into_iter().for_each(Agent::finish);
}

#[test]
#[ignore = "needs the real agents: run tests/agents/run"]
fn codex_is_told_what_to_do_where_its_sandbox_cannot_commit_or_test() {
    let project = connected(Project::new());
    let home = Home::new();
    let mut codex = home.open(Codex, &project, &project.root);
    codex.edit("a.rs", "one", "two");
    for command in ["commit -m Work", "test -- true"] {
        assert_mentions(
            &codex.shell(&format!("{HUDDLE} {command}")),
            &["sandbox", "escalated permissions"],
        );
    }
    assert_eq!(project.status(), " M a.rs\n");
    codex.finish();
}

#[test]
#[ignore = "needs the real agents: run tests/agents/run"]
fn each_agents_edit_of_a_crlf_file_is_worked_out_as_it_then_makes_it() {
    for vendor in [Claude, Codex, Gemini, OpenCode, Copilot] {
        let (project, name) = (Project::new(), format!("{vendor:?}").to_lowercase());
        project.commit_files(&[("list.txt", "first\r\nsecond\r\nlast")]);
        project.huddle(&["connect", "--yes", &name]).ok();
        let peer = project.claude();
        peer.replace("list.txt", "first", "first\r\npeer").passed();
        let home = Home::new();
        let mut agent = home.open(vendor, &project, &project.root);
        edit_unstopped(&mut agent, &("list.txt", "second", "own".into()));
        assert_mentions(
            &agent.edit("list.txt", "peer", "mine"),
            &["claude-1 holds line 2 of list.txt"],
        );
        peer.huddle(&["commit", "-m", "Peer"]).ok();
        let committed = project.git(&["show", "HEAD:list.txt"]);
        assert_eq!(
            committed.lines().collect::<Vec<_>>(),
            ["first", "peer", "second", "last"],
            "{vendor:?}"
        );
        assert_mentions(&project.read("list.txt"), &["own"]);
        agent.finish();
    }
}
