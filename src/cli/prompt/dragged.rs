//! Recognises the files that have been dragged in, however the terminal has written their paths.

use std::path::{Path, PathBuf};

use url::Url;

/// `None` unless the text is nothing but the whole paths of files that exist.
pub(super) fn files(text: &str) -> Option<Vec<PathBuf>> {
    let lines = text.lines().map(str::trim).filter(|line| !line.is_empty());
    let files = lines.map(files_in_line).collect::<Option<Vec<_>>>()?.concat();
    (!files.is_empty()).then_some(files)
}

fn files_in_line(line: &str) -> Option<Vec<PathBuf>> {
    // PowerShell's form, in which a quote is doubled and a backslash is itself.
    let quoted = line
        .trim_start_matches("& ")
        .strip_prefix(['\'', '"'])
        .and_then(|it| it.strip_suffix(['\'', '"']));
    let one = file(line).or_else(|| file(&quoted?.replace("''", "'")));
    one.map(|it| vec![it]).or_else(|| {
        shlex::split(line).filter(|it| !it.is_empty())?.iter().map(|it| file(it)).collect()
    })
}

fn file(word: &str) -> Option<PathBuf> {
    let path = if word.starts_with("file:") {
        Url::parse(word).ok()?.to_file_path().ok()?
    } else {
        with_home(word)
    };
    (path.is_absolute() && path.is_file()).then_some(path)
}

/// As a shell reads `~`.
pub(super) fn with_home(word: &str) -> PathBuf {
    let below_home = Path::new(word).strip_prefix("~").ok();
    below_home.and_then(|rest| Some(dirs::home_dir()?.join(rest))).unwrap_or_else(|| word.into())
}

#[cfg(all(test, unix))]
#[test]
fn a_path_is_read_in_each_terminals_form() {
    let folder = tempfile::tempdir().expect("a folder");
    let [shot, log] = ["Ada's shot (1).png", "b.log"].map(|name| folder.path().join(name));
    for file in [&shot, &log] {
        std::fs::write(file, "x").expect("a file");
    }
    let forms = [
        "@/Ada's shot (1).png",
        r"@/Ada\'s\ shot\ \(1\).png ",
        r"'@/Ada'\''s shot (1).png' ",
        "\"@/Ada's shot (1).png\"",
        "& '@/Ada''s shot (1).png'",
        "file://@/Ada's%20shot%20(1).png\r\n",
    ];
    let read = |form: &str| files(&form.replace('@', &folder.path().to_string_lossy()));
    for form in forms {
        assert_eq!(read(form), Some(vec![shot.clone()]), "{form}");
        let separator = if form.starts_with(['\'', '"']) { " " } else { "\n" };
        assert_eq!(
            read(&format!("{form}{separator}@/b.log")),
            Some(vec![shot.clone(), log.clone()])
        );
    }
    for other in ["", "# a note", "Cargo.toml", "@", "@/gone.log", "read @/b.log"] {
        assert_eq!(read(other), None, "{other}");
    }
}
