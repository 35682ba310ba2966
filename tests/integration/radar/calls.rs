//! Calls that do not fit the parameters that the other side has given their function.

use serde_json::json;

use super::{findings, found};
use crate::fixture::{Project, assert_mentions};

#[test]
fn a_new_call_with_the_old_number_of_arguments_is_found_in_each_language() {
    let changed = |base: &[(&str, &str)], user: (&str, &str), new: &str| {
        found(base, &[user], &[(base[0].0, new)])
    };
    insta::assert_snapshot!(changed(
        &[("tax.ts", "export function rate(land: Land) {}\n")],
        ("ui.ts", "\u{feff}import { rate } from './tax';\r\nrate('de');\r\n"),
        "export function rate(land: Land, day: Date, kind?: Kind) {}\n",
    ), @"one calls `rate` with 1 argument at ui.ts:2, but other has changed it to take 2 to 3 in tax.ts.");
    insta::assert_snapshot!(changed(
        &[("tax.js", "exports.rate = (land, day) => land + day;\n")],
        ("ui.js", "const tax = require('./tax');\ntax.rate('de', 1);\n"),
        "exports.rate = (land) => land;\n",
    ), @"one calls `tax.rate` with 2 arguments at ui.js:2, but other has changed it to take 1 in tax.js.");
    insta::assert_snapshot!(changed(
        &[("tax.py", "def rate(land): ...\n")],
        ("ui.py", "import tax\ntax.rate(land='de')\n"),
        "def rate(land, day, *rest): ...\n",
    ), @"one calls `tax.rate` with 1 argument at ui.py:2, but other has changed it to take at least 2 in tax.py.");
    insta::assert_snapshot!(changed(
        &[("src/tax.rs", "pub struct Rate;\nimpl Rate { pub fn new() {} }\n"), ("Cargo.toml", "")],
        ("src/ui.rs", "use crate::tax::Rate;\nfn f() { Rate::new(); }\n"),
        "pub struct Rate;\nimpl Rate { pub fn new(day: Day) {} }\n",
    ), @"one calls `Rate::new` with 0 arguments at src/ui.rs:2, but other has changed it to take 1 in src/tax.rs.");
    insta::assert_snapshot!(changed(
        &[("tax/a.go", "package tax\nfunc Rate(land string) {}\n"), ("go.mod", "module shop\n")],
        ("main.go", "package main\nimport \"shop/tax\"\nfunc main() { tax.Rate(\"de\") }\n"),
        "package tax\nfunc Rate(land, day string) {}\n",
    ), @"one calls `tax.Rate` with 1 argument at main.go:3, but other has changed it to take 2 in tax/a.go.");
}

#[test]
fn in_one_file_only_the_call_that_the_other_could_not_mend_is_found() {
    let file = |parameters: &str, arguments: &str, end: &str| {
        format!("def rate({parameters}): ...\nrate({arguments})\n{}{end}", "# filler\n".repeat(5))
    };
    let (base, user) = (file("land", "1", ""), file("land", "1", "rate(2)\n"));
    let provider = file("land, day", "1, 0", "");
    insta::assert_snapshot!(found(&[("a.py", &base)], &[("a.py", &user)], &[("a.py", &provider)]), @"one calls `rate` with 1 argument at a.py:8, but other has changed it to take 2 in a.py.");
}

#[test]
fn sessions_in_one_checkout_are_told_and_either_ones_fix_closes_the_finding() {
    let project = Project::new();
    project.commit_files(&[("tax.ts", "export function rate(land) {}\n")]);
    let (a, b) = (project.claude(), project.codex());
    let call = |arguments| format!("import {{ rate }} from './tax';\nrate({arguments});\n");
    a.edit("ui.ts", call("1")).silent();
    b.edit("tax.ts", "export function rate(land, day) {}\n").silent();
    let finding = &findings(&project)[0];
    assert_eq!(
        [&finding["kind"], &finding["sessions"], &finding["path"]],
        [&json!("name"), &json!(["claude-1", "codex-1"]), &json!("ui.ts")]
    );
    for session in [&a, &b] {
        assert_mentions(&session.news(), &["claude-1 calls `rate` with 1 argument", "take 2"]);
    }
    for (session, path, text, open) in [
        (&a, "ui.ts", &*call("1, 2"), 0),
        (&a, "ui.ts", &*call("3"), 1),
        (&b, "tax.ts", "export function rate(land, day = 0) {}\n", 0),
    ] {
        session.edit(path, text).passed();
        assert_eq!(findings(&project).len(), open, "{text}");
    }
}
