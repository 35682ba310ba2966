//! The contract and its versions.

use serde_json::json;

use crate::fixture::{Project, assert_mentions};

const FILE: &str = "HUDDLE_CONTRACT.md";

#[test]
fn an_amendment_from_any_checkout_is_a_version_whose_diff_everyone_gets() {
    let project = Project::new();
    let worktree = project.worktree("../feature");
    let (mut a, mut b) = (project.claude(), project.unstarted("codex", &worktree).started());
    a.call("huddle_amend_contract", json!({"new": "- getItems()", "why": "name the API"})).passed();
    b.news();
    b.call(
        "huddle_amend_contract",
        json!({"old": "getItems", "new": "listItems", "why": "it lists"}),
    )
    .passed();

    assert_eq!(project.read(FILE), "# Contract\n\n- listItems()\n");
    assert!(!worktree.join(FILE).exists());
    assert_mentions(&b.try_edit(FILE).passed(), &["only a copy", "huddle_amend_contract"]);
    insta::assert_snapshot!(a.news(), @r#"
    [Huddle] codex-1 changed the contract to v2: "it lists"
    > @@ -1,3 +1,3 @@
    >  # Contract
    >  
    > -- getItems()
    > +- listItems()
    "#);
    assert_eq!(b.news(), "");
    assert_mentions(
        &b.call("huddle_context_read", json!({"id": "contract"})).passed(),
        &["v2", "- listItems()"],
    );
    insta::assert_snapshot!(project.transcript(&project.huddle(&["contract", "log"])), @"
    exit 0
    v2  codex-1  Ns ago  it lists
    v1  claude-1  Ns ago  name the API
    ");
    assert_mentions(&project.huddle(&["contract", "diff", "v1"]).ok(), &["+- getItems()"]);
}

#[test]
fn a_stale_ambiguous_or_oversized_amendment_is_refused() {
    let project = Project::new();
    project.write(FILE, "id: u64\nparent id: u64\n");
    let mut a = project.claude();
    let mut amend = |old: &str, new: &str| {
        a.call("huddle_amend_contract", json!({"old": old, "new": new, "why": "w"}))
    };
    amend("id: u32", "id: Id").stopped(&["not in the contract", "> parent id: u64"]);
    amend("id: u64", "id: Id").stopped(&["more than once"]);
    amend("", &"x".repeat(300_000)).stopped(&["256 KB"]);
    assert_eq!(project.read(FILE), "id: u64\nparent id: u64\n");
    assert_eq!(project.json(&["contract"])["version"], 1);
}

#[test]
fn a_hand_edit_becomes_a_version_by_whoever_made_it() {
    let project = Project::new();
    let (a, b) = (project.claude(), project.codex());
    project.write(FILE, "by hand\n");
    assert_mentions(&a.news(), &["the user changed the contract to v1", "+by hand"]);

    a.edit(FILE, "with a tool\n").silent();
    assert_mentions(&b.news(), &["claude-1 changed the contract to v2", "+with a tool"]);
}

#[test]
fn a_contract_saved_on_windows_is_amended_as_a_clean_one_and_stays_as_saved() {
    let project = Project::new();
    project.write(FILE, "\u{feff}one\r\ntwo\r\n");
    project
        .claude()
        .call("huddle_amend_contract", json!({"old": "one\ntwo", "new": "one\n2", "why": "w"}))
        .passed();
    assert_eq!(project.read(FILE), "\u{feff}one\r\n2\r\n");
    assert_eq!(project.json(&["contract"])["version"], 2);
}

#[test]
fn a_contract_that_is_a_link_is_neither_read_nor_written() {
    let project = Project::new();
    project.write("../private.txt", "private\n");
    std::os::unix::fs::symlink("../private.txt", project.path(FILE)).unwrap();
    let mut a = project.claude();
    a.call("huddle_context_read", json!({"id": "contract"})).stopped(&["not a regular file"]);
    a.call("huddle_amend_contract", json!({"new": "x", "why": "w"}))
        .stopped(&["not a regular file"]);
    assert_eq!(project.read("../private.txt"), "private\n");
    a.edit("a.rs", "two\n").silent();
}
