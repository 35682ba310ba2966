//! The shared screen.

use std::process::Stdio;

use base64::Engine as _;
use serde_json::json;

use crate::fixture::samples::{self, github_token, private_key, secret_core};
use crate::fixture::{HUDDLE, Project, assert_mentions, files_under, run};

fn numbered_log(lines: usize) -> String {
    (1..=lines).map(|number| format!("step {number}\n")).collect::<Vec<_>>().concat()
}

fn utf16(text: &str) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
}

fn text_of(project: &Project, id: &str) -> String {
    project.huddle(&["ctx", "show", id, "--raw"]).ok()
}

fn titles(project: &Project, sources: &[&str]) -> Vec<String> {
    let added = project.json(&[&["add"], sources].concat());
    added["items"]
        .as_array()
        .unwrap()
        .iter()
        .map(|item| item["title"].as_str().unwrap().to_owned())
        .collect()
}

#[track_caller]
fn assert_no_secret_in_the_room(project: &Project) {
    for (path, content) in files_under(&project.path(".git/huddle")) {
        assert!(
            !content.to_lowercase().contains(&secret_core()[..9].to_lowercase()),
            "{}",
            path.display()
        );
    }
}

#[test]
fn sessions_hear_one_line_and_read_400_lines_a_call() {
    let project = Project::new();
    let mut a = project.codex();
    project.write("err.log", numbered_log(500));
    assert_eq!(project.json(&["add", "err.log"])["items"][0]["id"], "ctx-1");
    insta::assert_snapshot!(a.news(), @r#"[Huddle] the user put ctx-1 "err.log" (500 lines) on the screen. Read with huddle_context_read."#);

    let first = a.call("huddle_context_read", json!({"id": "ctx-1"})).passed();
    assert_mentions(&first, &["lines 1-400 of 500", "\n400\tstep 400\n", "offset: 401"]);
    assert!(!first.contains("step 401"));
    let second = a.call("huddle_context_read", json!({"id": "ctx-1", "offset": 401})).passed();
    assert!(second.contains("\n401\tstep 401\n") && second.ends_with("500\tstep 500"), "{second}");
    a.call("huddle_context_read", json!({"id": "ctx-9"})).stopped(&["ctx-9", "ctx-1"]);
}

#[test]
fn items_are_titled_by_their_first_error_and_searched_together() {
    let project = Project::new();
    run(
        project.command(HUDDLE).args(["add", "-"]),
        b"Compiling thiserror\n0 errors so far\nERROR: no such column (a.b)\n",
    )
    .ok();
    project.write("build.log", "warning: unused\nerror[E0308]: mismatched column (a.b)\n");
    project.huddle(&["add", "build.log", "a.rs"]).ok();
    insta::assert_snapshot!(project.transcript(&project.huddle(&["ctx"])), @"
    exit 0
    ctx-1  ERROR: no such column (a.b)  3 lines, from you Ns ago
    ctx-2  build.log: error[E0308]: mismatched column (a.b)  2 lines, from you Ns ago
    ctx-3  a.rs  1 line, from you Ns ago
    ");
    insta::assert_snapshot!(project.transcript(&project.huddle(&["ctx", "search", "COLUMN", "(a.b"])), @"
    exit 0
    ctx-2:2  error[E0308]: mismatched column (a.b)
    ctx-1:3  ERROR: no such column (a.b)
    ");
    let found =
        project.codex().call("huddle_context_read", json!({"query": "Column (a.b"})).passed();
    assert_mentions(&found, &["ctx-1:3\tERROR: no such column", "ctx-2:2\t"]);
}

#[test]
fn a_folder_honours_git_ignore_and_a_glob_does_as_the_shell_would() {
    let project = Project::new();
    project.write(".gitignore", "*.log\n");
    project.write("docs/logo.png", samples::png());
    for (path, content) in [
        ("docs/a.md", "a"),
        ("docs/deep/b.md", "b"),
        ("docs/run.log", "c"),
        ("docs/empty.md", ""),
        ("docs/app", "\0"),
    ] {
        project.write(path, content);
    }
    assert_eq!(titles(&project, &["docs"]), ["docs/a.md", "docs/deep/b.md", "docs/logo.png"]);
    assert_mentions(
        &project.huddle(&["add", "docs"]).stderr,
        &["skipped: `docs/app` is not text", "`docs/empty.md` is empty"],
    );
    assert_eq!(titles(&project, &["docs/*.{log,md}"]), ["docs/a.md", "docs/run.log"]);
    assert_mentions(&project.huddle(&["add", "**/*.nothing"]).refused(), &["no files to add"]);
}

#[test]
fn logs_as_people_have_them_are_the_clean_log_and_so_get_its_id() {
    let project = Project::new();
    let a = project.codex();
    let clean = "fetching 100%\n\nerror: café is closed\n";
    let variants = [
        clean.as_bytes().to_vec(),
        utf16(&clean.replace('\n', "\r\n")),
        format!("\u{feff}{}", clean.trim_end()).into_bytes(),
        clean.replace('\n', "\r").into_bytes(),
        format!("fetching\x1b[2K\x1b[1G{clean}\0").into_bytes(),
        "fetching 1%\r\x1b[Kfetching 50%\r\x1b[Kfetching 100%\r\n\x1b[0m\n\x1b[1;31merror\x1b[0m: café is closed\r\x1b[K\n".into(),
    ];
    for variant in variants {
        project.write("run.log", variant);
        assert_eq!(project.json(&["add", "run.log"])["items"][0]["id"], "ctx-1");
    }
    assert_eq!(text_of(&project, "ctx-1"), clean);
    assert_eq!(a.news().lines().count(), 1);

    project.write("run.log", [b"stray \xff byte\n", clean.as_bytes()].concat());
    project.huddle(&["add", "run.log"]).ok();
    assert_eq!(text_of(&project, "ctx-2"), format!("stray \u{fffd} byte\n{clean}"));
}

#[test]
fn one_minified_line_is_read_whole_in_pages_that_fit() {
    let project = Project::new();
    let line = "function(é){};".repeat(70_000) + "needle";
    project.write("app.min.js", &line);
    project.huddle(&["add", "app.min.js"]).ok();
    let mut a = project.codex();
    let (mut read, mut offset) = (String::new(), Some(1));
    while let Some(first) = offset {
        let page = a.call("huddle_context_read", json!({"id": "ctx-1", "offset": first})).passed();
        assert!(page.len() < 30_000);
        read.extend(page.lines().filter_map(|line| Some(line.split_once('\t')?.1)));
        offset = page
            .rsplit_once("offset: ")
            .map(|(_, rest)| rest.trim_end_matches(')').parse::<u32>().unwrap());
    }
    assert_eq!(read, line);
    assert!(a.call("huddle_context_read", json!({"query": "needle"})).passed().len() < 1_000);
}

#[test]
fn no_secret_reaches_a_read_a_search_a_title_or_any_file_of_the_room() {
    let project = Project::new();
    let (mut a, core, token) = (project.codex(), secret_core(), github_token());
    let kept = "commit 9d905d5432a1b7c8e0f3a6d2c4b8e1f7a0c3d5e9 550e8400-e29b-41d4-a716-446655440000 db.internal:5432";
    let coloured = format!("{}\x1b[0m{}", &token[..12], &token[12..]);
    let log = format!(
        "error: {coloured} refused\n{}DB_PASSWORD={core}\npostgres://app:{core}@db\n{kept}\n",
        private_key()
    );
    // The journal would keep these as they are, like any uncommitted file that git does not ignore.
    project.commit_files(&[(".gitignore", "*.log\n*.pdf\n")]);
    project.write("deploy.log", utf16(&log));
    project.write("report.pdf", samples::pdf(&token));
    let added = project.json(&["add", "deploy.log", "report.pdf"]);
    assert_eq!([&added["items"][0]["redacted"], &added["items"][1]["redacted"]], [4, 1]);
    insta::assert_snapshot!(a.call("huddle_context_read", json!({"id": "ctx-1"})).passed(), @r#"
    ctx-1 "deploy.log: error: [REDACTED GitHub token] refused", lines 1-9 of 9:
    1	error: [REDACTED GitHub token] refused
    2	[REDACTED private key]
    3	
    4	
    5	
    6	
    7	DB_PASSWORD=[REDACTED secret]
    8	postgres://app:[REDACTED password]@db
    9	commit 9d905d5432a1b7c8e0f3a6d2c4b8e1f7a0c3d5e9 550e8400-e29b-41d4-a716-446655440000 db.internal:5432
    "#);
    assert_eq!(project.json(&["ctx", "search", &core[..8]])["total"], 0);

    a.prompt(&format!("{} use {token}", "x".repeat(140)));
    a.call("huddle_context_add", json!({"text": format!("mine is {token}"), "title": token}))
        .passed();
    assert_mentions(&a.note("you", &token), &["redacted"]);
    a.call("huddle_memory", json!({"remember": token, "why": token})).passed();
    a.call("huddle_claim", json!({"paths": ["a.rs"], "reason": token})).passed();
    assert_mentions(&project.huddle(&["peers"]).ok(), &["use [REDACTED"]);
    a.call("huddle_check_in", json!({"task": token})).passed();
    a.try_shell(&format!("TOKEN={token} git reset --hard")).passed();
    a.call("huddle_done", json!({"summary": token})).passed();
    a.call("huddle_amend_contract", json!({"new": token, "why": "w"}))
        .stopped(&["secret", "placeholder"]);
    assert_no_secret_in_the_room(&project);

    assert_eq!(project.json(&["add", "deploy.log", "--no-redact"])["items"][0]["redacted"], 0);
    assert!(
        text_of(&project, "ctx-4").contains(&token)
            && !project.huddle(&["ctx"]).ok().contains(&core)
    );
    project.huddle(&["ctx", "rm", "ctx-4"]).ok();
    assert_no_secret_in_the_room(&project);
}

#[test]
fn an_image_comes_back_as_an_image_and_a_pdf_as_text_each_with_a_path() {
    let project = Project::new();
    let said = run(project.command(HUDDLE).args(["add", "-"]), &samples::png());
    assert_mentions(&said.stderr, &["images are not scanned"]);
    project.write("spec.pdf", samples::pdf("Totals are in cents"));
    project.huddle(&["add", "spec.pdf"]).ok();

    let mut a = project.codex();
    let [image, pdf] =
        ["ctx-1", "ctx-2"].map(|id| a.call("huddle_context_read", json!({"id": id})));
    let data = base64::engine::general_purpose::STANDARD.encode(samples::png());
    assert_eq!(
        image.raw["content"][1],
        json!({"type": "image", "data": data, "mimeType": "image/png"})
    );
    assert_mentions(&pdf.text, &["[page 1]", "Totals are in cents"]);
    let paths = [&image, &pdf]
        .map(|reply| reply.text.lines().next().unwrap().strip_prefix("File: ").unwrap());
    assert_eq!(
        paths.map(|path| std::fs::read(path).unwrap()),
        [samples::png(), samples::pdf("Totals are in cents")]
    );

    project.huddle(&["ctx", "rm", "ctx-1", "ctx-7"]).refused();
    assert_eq!(project.huddle(&["ctx", "rm", "ctx-1"]).ok(), "Removed ctx-1\n");
    assert_eq!(project.huddle(&["ctx", "clear"]).ok(), "Removed ctx-2\n");
    assert!(files_under(&project.path(".git/huddle/screen")).is_empty());
}

#[test]
fn a_bad_pdf_is_added_without_text_and_harms_nothing() {
    let project = Project::new();
    let good = String::from_utf8(samples::pdf("Hello")).unwrap();
    // Cut short; with a font that the parser panics on; with a page that is its own parent.
    let bad = [
        good[..200].to_owned(),
        good.replace("/F1 12", "/F9 12"),
        good.replace("/Parent 2", "/Parent 3").replace("/MediaBox", "/MediaBax"),
    ];
    for pdf in bad {
        project.write("bad.pdf", pdf);
        let said = project.huddle(&["add", "bad.pdf"]);
        assert_mentions(&said.stderr, &["gave no text", "not scanned"]);
        said.ok();
    }
}

#[test]
fn an_agent_shares_only_files_of_its_checkout_that_git_does_not_ignore() {
    let project = Project::new();
    project.commit_files(&[(".gitignore", ".env\nvendor/\n")]);
    project.git(&["init", "vendor/nested"]);
    for path in [".env", "../private.txt", "vendor/nested/key.txt"] {
        project.write(path, "private\n");
    }
    std::os::unix::fs::symlink("../private.txt", project.path("link.txt")).unwrap();
    let (mut a, b) = (project.codex(), project.claude());
    let refusals = [
        (".env", "git-ignored"),
        ("vendor/nested/key.txt", "git-ignored"),
        ("../private.txt", "outside"),
        ("link.txt", "outside"),
        (".git/config", "outside"),
        ("src", "not a file"),
    ];
    for (path, reason) in refusals {
        a.call("huddle_context_add", json!({"path": path})).stopped(&[reason]);
    }
    assert_eq!(
        a.call("huddle_context_add", json!({"path": "a.rs"})).passed(),
        "Added ctx-1 \"a.rs\" (1 line)."
    );
    assert_mentions(&b.news(), &["codex-1 put ctx-1"]);
}

#[test]
fn a_pinned_note_shows_at_its_line_for_everyone() {
    let project = Project::new();
    project.write("err.log", numbered_log(3));
    project.huddle(&["add", "err.log"]).ok();
    let mut a = project.codex();
    a.call("huddle_note", json!({"text": "this one is mine", "on": "ctx-1", "line": 2})).passed();
    a.call("huddle_note", json!({"text": "x", "on": "ctx-1", "line": 9})).stopped(&["no line 9"]);
    project.huddle(&["ctx", "note", "ctx-1:3", "start", "here"]).ok();

    insta::assert_snapshot!(project.transcript(&project.huddle(&["ctx", "show", "ctx-1"])), @"
    exit 0
    ctx-1  err.log  3 lines, from you Ns ago
        1  step 1
        2  step 2
           ^ codex-1: this one is mine
        3  step 3
           ^ you: start here
    ");
    let read = project.claude().call("huddle_context_read", json!({"id": "ctx-1"})).passed();
    assert_mentions(
        &read,
        &["by codex-1 on line 2: \"this one is mine\"", "by the user on line 3"],
    );
}

#[test]
fn a_log_over_the_cap_is_refused_and_its_tail_is_not() {
    let project = Project::new();
    let log = format!("{}\n{}last line\n", "filler ".repeat(150), private_key());
    let oversized = format!("{}\n", "filler ".repeat(150)).repeat(4_000) + &log;
    for content in [oversized.as_bytes().to_vec(), utf16(&oversized)] {
        project.write("big.log", &content);
        let add = |args: &[&str], input: &[u8]| {
            run(
                project.command(HUDDLE).env("HUDDLE_CTX_MAX_TEXT_MB", "1").arg("add").args(args),
                input,
            )
        };
        assert_mentions(
            &add(&["big.log"], b"").refused(),
            &["1 MB", "--tail N", "HUDDLE_CTX_MAX_TEXT_MB"],
        );
        // The cut runs through the key.
        assert_mentions(&add(&["big.log", "--tail", "3"], b"").ok(), &["ctx-1", "3 lines"]);
        assert_mentions(&add(&["-", "--tail", "3"], &content).ok(), &["ctx-1"]);
    }
    assert_eq!(text_of(&project, "ctx-1"), "[REDACTED private key]\n\nlast line\n");
    assert_no_secret_in_the_room(&project);
}

#[test]
fn an_endless_pipe_and_the_other_caps_are_refused() {
    let project = Project::new();
    let mut endless =
        project.command("yes").stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let refused = project
        .command(HUDDLE)
        .args(["add", "-"])
        .stdin(endless.stdout.take().unwrap())
        .output()
        .unwrap();
    endless.wait().unwrap();
    assert_mentions(&String::from_utf8_lossy(&refused.stderr), &["2 MB"]);

    project.write("shot.png", [samples::png(), vec![0; 1 << 20]].concat());
    for variable in ["HUDDLE_CTX_MAX_FILE_MB", "HUDDLE_CTX_MAX_TOTAL_MB"] {
        assert_mentions(
            &run(project.command(HUDDLE).env(variable, "1").args(["add", "shot.png"]), b"")
                .refused(),
            &["1 MB", variable],
        );
    }
    assert_eq!(project.json(&["ctx"])["items"], json!([]));
}

#[test]
fn one_bad_source_adds_nothing() {
    let project = Project::new();
    project.write("empty.log", "");
    project.write("program", b"\x7fELF\0\0\x01");
    for (source, cause) in
        [("missing.log", "No such file"), ("empty.log", "empty"), ("program", "not text")]
    {
        assert_mentions(
            &project.huddle(&["add", "a.rs", source]).refused(),
            &[source, cause, "hint:"],
        );
    }
    assert_eq!(project.json(&["ctx"])["items"], json!([]));
}

#[test]
fn text_in_another_encoding_gets_a_warning_and_is_read_once_that_is_named() {
    let project = Project::new();
    for (label, line) in
        [("Shift_JIS", "エラー: 接続できません\n"), ("cp1251", "Ошибка: нет связи\n")]
    {
        let encoding = encoding_rs::Encoding::for_label(label.as_bytes()).unwrap();
        project.write("old.log", encoding.encode(line).0);
        assert_mentions(&project.huddle(&["add", "old.log"]).stderr, &["not UTF-8", "--encoding"]);
        let named = project.huddle(&["add", "old.log", "--encoding", label, "--json"]);
        assert_eq!(named.stderr, "");
        let added: serde_json::Value = serde_json::from_str(&named.stdout).unwrap();
        assert_eq!(text_of(&project, added["items"][0]["id"].as_str().unwrap()), line);
    }
    assert_eq!(project.huddle(&["add", "old.log", "--encoding", "klingon"]).code, 2);
    project.write("new.log", "a true \u{fffd}\n");
    assert_eq!(project.huddle(&["add", "new.log"]).stderr, "");
}
