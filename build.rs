//! Links the release binary statically on Linux. A hook is a new process before and after every
//! tool call, and the dynamic loader would take a quarter of its time.
//!
//! The usual way, `-C target-feature=+crt-static`, is a flag that `cargo install` has no way to get
//! from a package. So each library that the standard library asks for is answered with a linker
//! script that names the static ones. Where those are not installed, the binary is linked as usual.
//!
//! It puts the functions that hooks run side by side, since each 64 kB of the executable that a
//! process touches costs it a page fault.
//!
//! It also hashes the code whose results the radar caches, so that no other build trusts them.

use std::hash::{DefaultHasher, Hasher as _};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

const ASKED_FOR: [&str; 7] = ["gcc_s", "util", "rt", "pthread", "m", "dl", "c"];
const ARCHIVES: [&str; 4] = ["libc.a", "libm.a", "libgcc.a", "libgcc_eh.a"];
const HOT_FUNCTIONS: &str = "benches/hot-functions.txt";

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rerun-if-env-changed=HUDDLE_LINK_DYNAMIC");
    println!("cargo::rustc-env=HUDDLE_RADAR_CODE={:016x}", radar_code()?);
    let variable = |name| env::var(name).unwrap_or_default();
    let applies = variable("PROFILE") == "release"
        && variable("TARGET") == variable("HOST")
        && variable("TARGET").ends_with("-linux-gnu")
        && !variable("CARGO_CFG_TARGET_FEATURE").contains("crt-static")
        && variable("HUDDLE_LINK_DYNAMIC").is_empty();
    let archives = ARCHIVES.iter().map(|name| locate(name)).collect::<Option<Vec<_>>>();
    let Some(archives) = archives.filter(|_| applies) else { return Ok(()) };

    let folder = PathBuf::from(variable("OUT_DIR"));
    for name in ASKED_FOR {
        fs::write(folder.join(format!("lib{name}.a")), format!("GROUP({})", archives.join(" ")))?;
    }
    for argument in [&format!("-L{}", folder.display()), "-static", "-no-pie"] {
        println!("cargo::rustc-link-arg-bins={argument}");
    }
    // Only the usual linkers are known to take this script: mold and gold do not.
    let flags = variable("CARGO_ENCODED_RUSTFLAGS");
    if variable("RUSTC_LINKER").is_empty() && !flags.contains("link") {
        let script = folder.join("hot-functions.ld");
        fs::write(&script, hot_functions_script()?)?;
        println!("cargo::rustc-link-arg-bins=-T{}", script.display());
    }
    Ok(())
}

/// A linker script with a section for each paragraph of the list.
fn hot_functions_script() -> io::Result<String> {
    println!("cargo::rerun-if-changed={HOT_FUNCTIONS}");
    let list = fs::read_to_string(HOT_FUNCTIONS)?;
    let sections = list.split("\n\n").enumerate().map(|(number, paragraph)| {
        let names = paragraph.lines().filter(|line| !line.starts_with('#'));
        let inputs: Vec<_> =
            names.map(|name| format!("*(.text.{name} .text.unlikely.{name})")).collect();
        format!(".text.hot{number} : {{ {} }}", inputs.join("\n"))
    });
    Ok(format!("SECTIONS {{ {} }} INSERT BEFORE .text;", sections.collect::<Vec<_>>().join("\n")))
}

fn radar_code() -> io::Result<u64> {
    let mut pending: Vec<_> = ["src/radar", "src/git", "Cargo.lock"].map(PathBuf::from).into();
    pending.retain(|path| path.exists());
    let mut hasher = DefaultHasher::new();
    while let Some(path) = pending.pop() {
        println!("cargo::rerun-if-changed={}", path.display());
        if path.is_dir() {
            for entry in fs::read_dir(path)? {
                pending.push(entry?.path());
            }
            pending.sort();
        } else {
            hasher.write(&fs::read(path)?);
        }
    }
    Ok(hasher.finish())
}

/// The archive's path, in quotes.
fn locate(name: &str) -> Option<String> {
    let output = Command::new("cc").arg(format!("-print-file-name={name}")).output().ok()?;
    let path = String::from_utf8(output.stdout).ok()?.trim().to_owned();
    Path::new(&path).is_absolute().then(|| format!("\"{path}\""))
}
