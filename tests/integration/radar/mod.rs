//! The radar: conflicts and names that will not meet.

mod cache;
mod calls;
mod modules;

use serde_json::{Value, json};

use crate::fixture::{HUDDLE, Handshake, Plug, Project, assert_mentions, eventually, files_under};

type Files<'a> = &'a [(&'a str, &'a str)];

/// Stands for a file's content, to delete the file.
const GONE: &str = "(gone)";

fn findings(project: &Project) -> Vec<Value> {
    project.json(&["radar"])["findings"].as_array().unwrap().clone()
}

/// What the radar says when two worktrees change these files.
fn found(base: Files<'_>, one: Files<'_>, other: Files<'_>) -> String {
    let project = Project::new();
    project.commit_files(&[&[("README", "")], base].concat());
    for (name, files) in [("one", one), ("other", other)] {
        let worktree = project.attach(name);
        for &(path, content) in files {
            worktree.write(path, content);
            if content == GONE {
                std::fs::remove_file(worktree.root.join(path)).unwrap();
            }
        }
    }
    let details =
        findings(&project).into_iter().map(|it| it["detail"].as_str().unwrap().to_owned());
    details.collect::<Vec<_>>().join("\n")
}

fn numbered(changes: &[(usize, &str)]) -> String {
    let line = |n| {
        changes
            .iter()
            .find(|(at, _)| *at == n)
            .map_or(format!("line {n}"), |(_, new)| (*new).into())
    };
    (1..=30).map(|n| line(n) + "\n").collect()
}

#[test]
fn edits_that_would_conflict_are_found_with_each_sides_lines() {
    let base = &[("f.txt", &*numbered(&[]))];
    let one = numbered(&[(1, "a\nb\nc"), (20, "mine\nmine")]);
    insta::assert_snapshot!(found(base, &[("f.txt", &one)], &[("f.txt", &numbered(&[(20, "theirs")]))]), @"f.txt would conflict when merged: one changed lines 22-23 and other changed line 20.");
    insta::assert_snapshot!(found(base, &[("f.txt", &one)], &[("f.txt", GONE)]), @"f.txt would conflict when merged: other has deleted or moved it, and one has changed it.");
    insta::assert_snapshot!(found(base, &[("new", "a\n")], &[("new", "b\n")]), @"new would conflict when merged: one changed line 1 and other changed line 1.");
    let moved = numbered(&[(20, "theirs")]);
    insta::assert_snapshot!(found(base, &[("f.txt", &one)], &[("f.txt", GONE), ("g.txt", &moved)]), @"g.txt would conflict when merged: other has moved it here, and one has changed the same lines under its old name.");
}

#[test]
fn edits_that_merge_cleanly_are_no_finding() {
    let (base, one) = (&[("f.txt", &*numbered(&[]))], numbered(&[(3, "mine")]));
    assert_eq!(found(base, &[("f.txt", &one)], &[("f.txt", &numbered(&[(20, "theirs")]))]), "");
    assert_eq!(found(base, &[("f.txt", &one)], &[("f.txt", &one)]), "");
    assert_eq!(found(base, &[("f.txt", &one)], &[("f.txt", GONE), ("g.txt", base[0].1)]), "");
}

#[test]
fn typescript_and_javascript_names() {
    let api = [("src/api.ts", "export async function listItems() {}\nexport type Item = {};\n")];
    let user = |code| found(&[], &[("src/ui.tsx", code)], &api);
    insta::assert_snapshot!(user("\u{feff}// ui\r\nimport { getItems, type Item } from './api.js';\r\n"), @"one uses `getItems` at src/ui.tsx:2, but other has written `listItems` in src/api.ts.");
    insta::assert_snapshot!(user("import * as api from './api';\napi.listItems();\napi.drop();\n"), @"one uses `drop` at src/ui.tsx:3, but other has no such name in src/api.ts.");
    let quiet = "import { listItems as get } from './api';\nimport { x } from 'api';\n\
                 import { y } from '@/api';\nimport { z } from './absent';\n\
                 import * as api from './api';\n[[]].map((api) => api.length);\n";
    assert_eq!(user(quiet), "");

    let index = [
        ("lib/index.js", "export * from './items.js';\n"),
        ("lib/items.js", "export const total = 1;\n"),
    ];
    let app = [("app.js", "import { total } from './lib';\n")];
    insta::assert_snapshot!(found(&index, &app, &[("lib/items.js", "export const totals = 1;\n")]), @"one uses `total` at app.js:1, but other has replaced it with `totals` in lib/items.js.");
    assert_eq!(found(&index, &app, &[("lib/items.js", "export * from 'elsewhere';\n")]), "");
    assert_eq!(found(&index, &app, &[("lib/items.js", "export const { = \n")]), "");

    let required = [("a.js", "const { getItems } = require('./b');\n")];
    insta::assert_snapshot!(found(&[], &required, &[("b.js", "module.exports = { listItems() {} };\n")]), @"one uses `getItems` at a.js:1, but other has written `listItems` in b.js.");
    assert_eq!(found(&[], &required, &[("b.js", "exports.getItems = () => [];\n")]), "");
    assert_eq!(found(&[], &required, &[("b.js", "module.exports = make();\n")]), "");
}

#[test]
fn removing_what_the_other_has_begun_to_call_is_found() {
    let filler = "\n// filler\n".repeat(5);
    let base = [("m.js", &*format!("export function old() {{}}\n{filler}"))];
    let removed = [("m.js", &*filler)];
    let caller = [("n.js", "import { old } from './m.js';\nold();\n")];
    insta::assert_snapshot!(found(&base, &caller, &removed), @"one uses `old` at n.js:1, but other has removed it from m.js.");
    insta::assert_snapshot!(found(&base, &caller, &[("m.js", GONE)]), @"one uses `old` at n.js:1, but other has removed it from m.js.");
    insta::assert_snapshot!(found(&base, &[("m.js", &format!("{}old();\n", base[0].1))], &removed), @"one uses `old` at m.js:12, but other has removed it from m.js.");
    // A call that was there all along is for the remover's own tests to catch.
    let commented = format!("{}// a comment\n", caller[0].1);
    assert_eq!(found(&[base[0], caller[0]], &[("n.js", &commented)], &removed), "");
}

#[test]
fn python_names() {
    let base = [("src/shop/__init__.py", "")];
    let api =
        [("src/shop/api.py", "import os\nif os.name:\n    LIMIT = 1\ndef list_items(): ...\n")];
    let user = |code| found(&base, &[("src/shop/ui.py", code)], &api);
    insta::assert_snapshot!(user("from .api import LIMIT, get_items\n"), @"one uses `get_items` at src/shop/ui.py:1, but other has written `list_items` in src/shop/api.py.");
    insta::assert_snapshot!(user("import shop.api\n\nshop.api.get_items().sort()\n"), @"one uses `get_items` at src/shop/ui.py:3, but other has written `list_items` in src/shop/api.py.");
    insta::assert_snapshot!(found(&base, &[("tests/t.py", "from shop import api\napi.get_items()\n")], &api), @"one uses `get_items` at tests/t.py:2, but other has written `list_items` in src/shop/api.py.");
    let quiet = "from . import api\nfrom api import x\nfrom .api import os, list_items\napi.__name__\n\
                 try:\n    from .api import fast\nexcept ImportError:\n    fast = None\n";
    assert_eq!(user(quiet), "");
    let lazy = [("src/shop/api.py", "def __getattr__(name): ...\n")];
    assert_eq!(found(&base, &[("src/shop/ui.py", "from .api import x\n")], &lazy), "");
}

#[test]
fn rust_names() {
    let base = [
        ("Cargo.toml", "[package]\nname = \"the-shop\"\n"),
        ("src/lib.rs", "pub mod api;\nmod ui;\n"),
        ("src/api/mod.rs", ""),
    ];
    let api = [(
        "src/api/mod.rs",
        "pub use std::vec::Vec;\npub enum Item { One }\npub fn list_items() {}\n",
    )];
    let user = |path, code| found(&base, &[(path, code)], &api);
    insta::assert_snapshot!(user("src/ui.rs", "use crate::api::{self, Item::One, get_items};\n"), @"one uses `get_items` at src/ui.rs:1, but other has written `list_items` in src/api/mod.rs.");
    insta::assert_snapshot!(user("src/ui.rs", "use super::api;\nfn f() { api::get_items(); }\n"), @"one uses `get_items` at src/ui.rs:2, but other has written `list_items` in src/api/mod.rs.");
    insta::assert_snapshot!(user("src/main.rs", "fn main() { the_shop::api::get_items(); }\n"), @"one uses `get_items` at src/main.rs:1, but other has written `list_items` in src/api/mod.rs.");
    let quiet = "use crate::api::{Item, Vec};\nuse serde::api::x;\n\
                 fn f() { crate::api::list_items(); Item::One; Vec::new(); }\n\
                 mod tests { fn t() { super::api::absent(); } }\n";
    assert_eq!(user("src/ui.rs", quiet), "");
    let generated = [("src/api/mod.rs", "make_items!();\n")];
    assert_eq!(found(&base, &[("src/ui.rs", "use crate::api::get_items;\n")], &generated), "");
}

#[test]
fn go_names() {
    let base = [
        ("go.mod", "module example.com/shop\n"),
        ("api/a.go", "package api\nvar (\n\tLimit = 1\n)\n"),
    ];
    let api = [("api/b.go", "package api\ntype Item struct{}\nfunc ListItems() {}\n")];
    let user = |path, code| found(&base, &[(path, code)], &api);
    let main = "package main\nimport \"example.com/shop/api\"\nvar i api.Item\nfunc main() { api.GetItems(api.Limit) }\n";
    insta::assert_snapshot!(user("main.go", main), @"one uses `GetItems` at main.go:4, but other has written `ListItems` in api/b.go.");
    insta::assert_snapshot!(user("api/c.go", "package api\nfunc f() { GetItems() }\n"), @"one uses `GetItems` at api/c.go:2, but other has written `ListItems` in api/b.go.");
    let quiet = "package api\nimport \"fmt\"\nfunc f(listItem func()) { listItem(); ListItems(); unwritten(); fmt.Println(len(\"\")) }\n";
    assert_eq!(user("api/c.go", quiet), "");
}

#[test]
fn sessions_in_one_checkout_are_both_told_once_and_a_fix_closes_the_finding() {
    let project = Project::new();
    let (mut a, b) = (project.claude(), project.codex());
    a.edit("ui.js", "import { getItems } from './api.js';\n").silent();
    b.edit("api.js", "export const listItems = [];\n").silent();
    b.shell("git add api.js && git commit -m Api");
    insta::assert_snapshot!(project.transcript(&project.huddle(&["radar"])), @r#"
    exit 0
    finding-1  name  ui.js
      claude-1 uses `getItems` at ui.js:1, but codex-1 has written `listItems` in api.js.
    hint: to close one unfixed, run `huddle note --reply-to finding-1 "won't fix: WHY"`
    "#);
    let finding = &findings(&project)[0];
    assert_eq!(
        [&finding["kind"], &finding["sessions"], &finding["path"]],
        [&json!("name"), &json!(["claude-1", "codex-1"]), &json!("ui.js")]
    );
    for session in [&a, &b] {
        assert_mentions(&session.news(), &["Radar finding-1", "`getItems`", "`listItems`"]);
    }
    a.edit("ui.js", "\nimport { getItems } from './api.js';\n").silent();
    assert_eq!((findings(&project).len(), a.news(), b.news()), (1, String::new(), String::new()));

    a.edit("ui.js", "import { listItems } from './api.js';\n").silent();
    a.call("huddle_done", json!({"summary": "ui"})).passed();
    assert_eq!(findings(&project), [json!(null); 0]);
}

#[test]
fn done_is_refused_once_with_the_open_findings_and_an_answer_closes_one() {
    let project = Project::new();
    let (one, other) = (project.attach("one"), project.attach("other"));
    one.commit("a.rs", "mine\n").write("b.rs", "mine\n");
    let (mut a, mut b) = (one.open("claude"), other.open("codex"));
    other.write("a.rs", "theirs\n").write("b.rs", "theirs\n");
    let done = json!({"summary": "did it"});
    insta::assert_snapshot!(a.call("huddle_done", done.clone()).stopped(&[]).text, @r#"
    Not done: 2 open findings.
    - finding-1: a.rs would conflict when merged: claude-1 changed line 1 and codex-1 changed line 1.
    - finding-2: b.rs would conflict when merged: claude-1 changed line 1 and codex-1 changed line 1.
    Next: fix each, or answer it with huddle_note(reply_to: "finding-1", text: "won't fix: why"). Calling huddle_done again passes, and records them as ignored
    "#);
    assert_mentions(
        &a.call("huddle_done", done.clone()).passed(),
        &["ignored: finding-1, finding-2"],
    );
    assert_eq!(findings(&project)[0]["ignored_by"], json!(["claude-1"]));

    b.call("huddle_note", json!({"reply_to": "finding-1", "text": "won't fix: mine is a spike"}))
        .passed();
    assert_mentions(&a.news(), &["codex-1 closed finding-1", "mine is a spike"]);
    project.huddle(&["note", "--reply-to", "finding-2", "won't fix: I will merge it"]).ok();
    assert!(!b.call("huddle_done", done).passed().contains("ignored"));
    assert_eq!(project.json(&["radar"])["answered"][1]["answered_by"], "you");
}

#[test]
fn work_that_has_landed_is_compared_too() {
    let project = Project::new();
    let (one, other) = (project.attach("one"), project.attach("other"));
    one.commit("a.rs", "mine\n").huddle(&["land", "--no-verify"]).ok();
    project.attach("newer").write("b.rs", "newer\n");
    other.write("a.rs", "theirs\n");
    let sides: Vec<_> = findings(&project).iter().map(|it| it["sessions"].clone()).collect();
    assert_eq!(sides, [json!(["other", "main"])]);
}

#[test]
fn the_plug_sweeps_by_itself_unless_that_is_off_and_a_hook_never_does() {
    let project = Project::new();
    let (one, other) = (project.attach("one"), project.attach("other"));
    let session = one.open("codex");
    let plug = |period| {
        let mut command = project.command(HUDDLE);
        Plug::start(command.env("HUDDLE_RADAR_SEC", period).arg("mcp"), "any", Handshake::Classic)
    };
    other.write("a.rs", "theirs\n");
    session.edit("a.rs", "mine\n").silent();
    plug("off").call("huddle_done", json!({"summary": "nothing"})).passed();
    assert!(!session.news().contains("Radar"));
    let _sweeper = plug("0.05");
    eventually("the session is told", || session.news().contains("a.rs would conflict"));
}

#[test]
fn the_radar_writes_nothing_to_the_repository_and_runs_none_of_its_code() {
    let project = Project::new();
    project.commit_files(&[(".gitattributes", "a.rs filter=own\nb.rs merge=own\n")]);
    let (one, other) = (project.attach("one"), project.attach("other"));
    one.write("a.rs", "mine\n").write("b.rs", "mine\n");
    other.write("a.rs", "theirs\n").write("b.rs", "theirs\n");
    let trap = "touch $HOME/ran";
    for key in ["filter.own.clean", "filter.own.smudge", "merge.own.driver", "core.fsmonitor"] {
        project.git(&["config", key, trap]);
    }
    project.write(".git/hooks/post-index-change", format!("#!/bin/sh\n{trap}\n"));
    project.set_mode(".git/hooks/post-index-change", 0o755);
    let everything = || {
        let mut files = files_under(&project.outside);
        files.retain(|path, _| !path.starts_with("repo/.git/huddle"));
        files
    };
    let before = everything();
    assert_eq!(findings(&project)[0]["path"], "a.rs");
    assert_eq!(everything(), before);
}

#[test]
fn a_finding_outlasts_a_syntax_error_and_a_landing_and_land_warns_of_it() {
    let project = Project::new();
    let (one, other) = (project.attach("one"), project.attach("other"));
    one.commit("api.js", "export const listItems = [];\n");
    let import = "import { getItems } from './api.js';\n";
    for (code, expected) in [(import, 1), ("import {", 0), (import, 1)] {
        other.write("ui.js", code);
        assert_eq!(findings(&project).len(), expected);
    }
    assert_mentions(&one.huddle(&["land", "--no-verify"]).stderr, &["finding-1 is open"]);
    let after = findings(&project);
    assert_eq!(
        (&after[0]["id"], &after[0]["sessions"]),
        (&json!("finding-1"), &json!(["other", "main"]))
    );
}

#[test]
fn a_file_and_a_folder_of_one_name_conflict() {
    assert_mentions(&found(&[], &[("n", "")], &[("n/x", "")]), &["one has n, and other has n/x"]);
}

#[test]
fn a_file_added_to_a_folder_that_the_other_has_moved_is_merged_as_git_would() {
    let api = numbered(&[]);
    let moved = [("old/a.txt", GONE), ("new/a.txt", &*api)];
    let project = Project::new();
    project.commit_files(&[("old/a.txt", &api), ("old/keep/b.txt", "b\n")]);
    let (one, other) = (project.attach("one"), project.attach("other"));
    one.git(&["mv", "old", "new"]);
    other.write("old/a.txt", &numbered(&[(3, "mine")])).write("old/added.txt", "added\n");
    assert_eq!(findings(&project)[0]["path"], "new/added.txt");
    assert_eq!(found(&[("old/a.txt", &api), ("old/b.txt", "")], &moved, &[("old/c.txt", "c")]), "");
}
