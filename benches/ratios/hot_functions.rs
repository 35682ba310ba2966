//! Lists the functions that hooks and the Plug run, for `build.rs` to link side by side.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::json;

use crate::room::{Room, Size};
use crate::samples::Samples;
use crate::time_hooks;

const SMALL: Size = Size { files: 100, claims: 1, events: 0 };
const HEADING: &str = "# The functions that an edit's hooks run; then the rest of a command's; then of the Plug's.\n\
    # A stale list only makes them slower. docs/performance.md says how to write it anew.\n";

/// A function's hash or a crate's, in either of Rust's two manglings.
static HASHES: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"17h[0-9a-f]{16}E.*|(?<before>Cs)[0-9A-Za-z]{10,11}_").unwrap());

pub fn write(binary: &Path) {
    let folder = tempfile::tempdir().unwrap();
    let (profiles, traced) = (folder.path().join("profiles"), folder.path().join("huddle"));
    let callgrind = format!(
        "#!/bin/sh\nexec valgrind -q --tool=callgrind --demangle=no --compress-strings=no \
         --callgrind-out-file='{}/%p' '{}' \"$@\"\n",
        profiles.display(),
        binary.display()
    );
    fs_err::create_dir(&profiles).unwrap();
    fs_err::write(&traced, callgrind).unwrap();
    assert!(std::process::Command::new("chmod").arg("+x").arg(&traced).status().unwrap().success());

    // A session's first hooks are not usual ones.
    let mut room = Room::fill(binary, SMALL);
    edit(&room, 0);
    room.binary = traced;
    let steps: [&dyn Fn(); 3] =
        [&|| edit(&room, 1), &|| time_hooks(&room, 10, &mut Samples::default()), &|| claim(&room)];
    let mut listed = BTreeSet::new();
    let paragraphs = steps.map(|step| {
        step();
        let new = take_functions(&profiles).into_iter().filter(|name| listed.insert(name.clone()));
        new.map(|name| name + "\n").collect::<String>()
    });
    assert!(listed.iter().any(|name| name.contains("6huddle")), "the binary has no symbols");
    let list = Path::new(env!("CARGO_MANIFEST_DIR")).join("benches/hot-functions.txt");
    fs_err::write(list, HEADING.to_owned() + &paragraphs.join("\n")).unwrap();
}

fn edit(room: &Room, round: usize) {
    let files = [0, 1, 2].map(|turn| room.unclaimed_file(round * 3 + turn));
    let write = json!({"file_path": files[0], "content": "x"});
    let replace = json!({"file_path": files[1], "old_string": "4", "new_string": "x"});
    let patch = json!({"command": format!("*** Update File: {}", files[2].display())});
    let calls = [
        (room.claude(), "Write", write),
        (room.claude(), "Edit", replace),
        (room.codex(), "apply_patch", patch),
    ];
    for ((session, tool, input), file) in calls.iter().zip(files) {
        session.hook("PreToolUse", tool, input).run();
        fs_err::write(file, "edited").unwrap();
        session.hook("PostToolUse", tool, input).run();
    }
}

fn claim(room: &Room) {
    let mut plug = room.codex_plug("traced");
    plug.tool_list();
    plug.claim(&["traced.rs".to_owned()]);
    plug.close();
}

/// Empties the folder of its profiles.
fn take_functions(profiles: &Path) -> BTreeSet<String> {
    let mut functions = BTreeSet::new();
    for profile in fs_err::read_dir(profiles).unwrap().map(|entry| entry.unwrap().path()) {
        let text = fs_err::read_to_string(&profile).unwrap();
        functions.extend(text.lines().filter_map(|line| pattern(line.strip_prefix("fn=")?)));
        fs_err::remove_file(profile).unwrap();
    }
    functions
}

/// A symbol's name, with `*` for what differs between builds. `None` for code with no symbol.
fn pattern(symbol: &str) -> Option<String> {
    // Callgrind numbers recursive calls.
    let name = symbol.split('\'').next()?;
    (!name.starts_with(['0', '('])).then(|| HASHES.replace_all(name, "${before}*").into_owned())
}
