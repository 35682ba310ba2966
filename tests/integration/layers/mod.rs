//! Holds the source to the layers of `docs/architecture.md`.
//!
//! `src/lib.rs` and `src/room/mod.rs` declare their modules in groups, from the top layer down.

mod source;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::LazyLock;

use self::source::{Crate, ModulePath};

static HUDDLE: LazyLock<Crate> =
    LazyLock::new(|| Crate::read(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src")));

const LAYERED: [&[&str]; 2] = [&[], &["room"]];

/// For each module, which of its children use which.
type Uses = BTreeMap<ModulePath, BTreeSet<(String, String)>>;

#[test]
fn imports_point_down_and_form_no_cycle() {
    assert_eq!(violations(&HUDDLE), [""; 0]);
}

#[test]
fn upward_imports_and_cycles_are_noticed_however_they_are_written() {
    const TREE: [(&str, &str); 10] = [
        ("lib.rs", "mod cli;\n\nmod room;\n\nmod notes;\nmod store;"),
        ("cli.rs", "use crate::room::Room;"),
        ("room/mod.rs", "pub mod board;\n\npub mod claims;"),
        ("room/handles.rs", "fn board() {} fn claims() {}"),
        ("room/board.rs", "fn take() { session.claims().claim() }"),
        ("room/claims.rs", ""),
        ("notes/mod.rs", "mod inbox;\nmod note;\npub use self::inbox::Inbox;"),
        ("notes/inbox.rs", "use super::note::Note;\nuse crate::store::Tx;"),
        ("notes/note.rs", ""),
        ("store.rs", ""),
    ];
    let cases: [(&str, &str, &[&str]); 8] = [
        ("store.rs", "// crate::cli\nconst A: &str = \"crate::cli\";", &[]),
        ("store.rs", "mod tests { use crate::cli; }", &[]),
        (
            "room/claims.rs",
            "use crate::{store as db, cli::{self, Args}};",
            &["room uses cli, which is above it", "cycle: cli, room"],
        ),
        (
            "room/claims.rs",
            "fn f() { format!(\"{}\", crate::cli::NAME) }",
            &["room uses cli, which is above it", "cycle: cli, room"],
        ),
        (
            "room/claims.rs",
            "fn f() { room.board().list() }",
            &[
                "room::claims uses room::board, which is above it",
                "cycle: room::board, room::claims",
            ],
        ),
        ("store.rs", "use crate::notes::Inbox;", &["cycle: notes, store"]),
        ("notes/note.rs", "use super::Inbox;", &["cycle: notes::inbox, notes::note"]),
        ("notes/note.rs", "use super::super::room;", &["notes uses room, which is above it"]),
    ];
    for (changed, code, expected) in cases {
        let files = TREE
            .map(|(file, text)| (file.into(), if file == changed { code } else { text }.into()));
        assert_eq!(violations(&Crate::of(files)), expected, "{changed}: {code}");
    }
}

#[test]
fn what_a_layer_must_not_know_stays_out_of_it() {
    const ENVIRONMENT: &[&str] = &[
        "env ::",
        "dirs ::",
        "which ::",
        "SystemTime",
        "Environment :: read",
        "settings :: clock",
        "shell_callers",
        "of_this_process",
        "process :: id",
    ];
    const ASYNC: &[&str] = &["rmcp ::", "tokio ::", "iroh ::"];
    for (path, module) in &HUDDLE.modules {
        let forbidden = match path.first().map(String::as_str) {
            Some("room") => [ENVIRONMENT, ASYNC].concat(),
            Some("mcp") => vec!["iroh ::"],
            Some("link" | "fuzzing") => vec!["rmcp ::"],
            _ => ASYNC.to_vec(),
        };
        let found = forbidden.iter().find(|phrase| module.mentions(phrase));
        assert_eq!(found, None, "in {}", path.join("::"));
    }
}

#[test]
fn no_two_public_types_share_a_name() {
    let mut homes: BTreeMap<&str, Vec<String>> = BTreeMap::new();
    for (path, module) in &HUDDLE.modules {
        module.public_types().for_each(|name| homes.entry(name).or_default().push(path.join("::")));
    }
    assert_eq!(homes["Room"], ["room"]);
    homes.retain(|_, homes| homes.len() > 1);
    assert_eq!(homes, BTreeMap::new());
}

#[test]
fn the_code_map_names_every_module_and_no_file_that_is_gone() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let page = std::fs::read_to_string(root.join("docs/architecture.md")).unwrap();
    let map = page.split("## Decisions").next().unwrap();
    let quoted: BTreeSet<&str> = map.split('`').skip(1).step_by(2).collect();
    let is_path = |word: &&&str| {
        word.contains('/') && word.chars().all(|c| c.is_ascii_lowercase() || "/_.".contains(c))
    };
    let exists = |path: &&&str| root.join("src").join(path).exists() || root.join(path).exists();
    let gone: Vec<_> = quoted.iter().filter(is_path).filter(|path| !exists(path)).collect();
    assert_eq!(gone, [&"src/tax.rs"], "only the example's file is not Huddle's own");

    for module in HUDDLE.modules[&Vec::new()].layers().into_iter().skip(1).flatten() {
        assert!(quoted.contains(module), "`{module}` is in no layer of the page");
    }
}

fn violations(source: &Crate) -> Vec<String> {
    let mut found = Vec::new();
    for (parent, uses) in uses_among_siblings(source) {
        let name = |child: &str| [&parent[..], &[child.to_owned()]].concat().join("::");
        if LAYERED.iter().any(|layered| parent == *layered) {
            let layers = source.modules[&parent].layers();
            let depth = |child: &str| layers.iter().position(|layer| layer.contains(&child));
            for (user, used) in uses.iter().filter(|(user, used)| depth(used) < depth(user)) {
                found.push(format!("{} uses {}, which is above it", name(user), name(used)));
            }
        }
        let circular: Vec<String> = in_cycles(uses).iter().map(|child| name(child)).collect();
        found.extend((!circular.is_empty()).then(|| format!("cycle: {}", circular.join(", "))));
    }
    found
}

fn uses_among_siblings(source: &Crate) -> Uses {
    let room = |child: &[&str]| {
        &source.modules[&["room"].iter().chain(child).map(|&it| it.to_owned()).collect::<Vec<_>>()]
    };
    let mut room_folders = room(&[]).layers().concat();
    room_folders.retain(|folder| room(&["handles"]).mentions(&format!("fn {folder} (")));
    let mut uses = Uses::new();
    for (user, module) in &source.modules {
        // A call such as `.board()` uses that folder of the room, though it needs no import.
        let by_handle = room_folders
            .iter()
            .filter(|folder| {
                user.starts_with(&["room".into()]) && module.mentions(&format!(". {folder} ( )"))
            })
            .map(|&folder| vec!["room".to_owned(), folder.to_owned()]);
        for used in source.used_by(module).into_iter().chain(by_handle) {
            if let Some(fork) = user.iter().zip(&used).position(|(one, other)| one != other) {
                let pair = (user[fork].clone(), used[fork].clone());
                uses.entry(user[..fork].to_vec()).or_default().insert(pair);
            }
        }
    }
    uses
}

/// What is left after peeling off, again and again, whatever uses nothing or is used by nothing.
fn in_cycles(mut uses: BTreeSet<(String, String)>) -> BTreeSet<String> {
    loop {
        let (importers, imported): (BTreeSet<_>, BTreeSet<_>) = uses.iter().cloned().unzip();
        let before = uses.len();
        uses.retain(|(one, other)| imported.contains(one) && importers.contains(other));
        if uses.len() == before {
            return importers;
        }
    }
}
