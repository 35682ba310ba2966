//! Reads what an `apply_patch` call does to each file.
//!
//! ```text
//! *** Begin Patch
//! *** Update File: old.rs
//! *** Move to: new.rs
//! @@
//! -before
//! +after
//! *** Delete File: gone.rs
//! *** End Patch
//! ```

use super::FileEdit;
use crate::lines::{PatchHunk, PatchLine, Proposal};
use crate::sys::files::TouchedPath;

pub fn edits(text: &str) -> Vec<FileEdit> {
    let mut edits: Vec<FileEdit> = Vec::new();
    let mut in_update = false;
    for line in text.lines().take_while(|line| line.trim_end() != "*** End Patch") {
        // Headers may be indented, except within an update, where a space begins a context line.
        let header = if in_update { line } else { line.trim_start() }.strip_prefix("*** ");
        let header = header.and_then(|header| header.split_once(':'));
        match header.map(|(action, path)| (action, path.trim().into())) {
            Some(("Add File", path)) => edits.push(FileEdit::write(path, Some(""))),
            Some(("Update File", path)) => edits.push(FileEdit {
                path: TouchedPath::Write(path),
                proposal: Proposal::Patch(Vec::new()),
            }),
            Some(("Delete File", path)) => edits.push(TouchedPath::Unlink(path).into()),
            Some(("Move to", path)) => {
                if let Some(TouchedPath::Write(source) | TouchedPath::Unlink(source)) =
                    edits.pop().map(|edit| edit.path)
                {
                    edits.push(TouchedPath::Unlink(source).into());
                }
                edits.push(TouchedPath::Write(path).into());
            }
            _ => {
                edits.last_mut().into_iter().for_each(|edit| add_line(&mut edit.proposal, line));
                continue;
            }
        }
        in_update = matches!(header, Some(("Update File" | "Move to", _)));
    }
    for edit in &mut edits {
        if edit.proposal == Proposal::Patch(Vec::new()) {
            edit.proposal = Proposal::Unknown;
        }
    }
    edits
}

fn add_line(proposal: &mut Proposal, line: &str) {
    let is_understood = match (&mut *proposal, line.strip_prefix('+')) {
        (Proposal::Write(content), Some(added)) => {
            content.extend([added, "\n"]);
            true
        }
        (Proposal::Patch(hunks), _) => add_to_hunks(hunks, line),
        _ => line.trim().is_empty(),
    };
    if !is_understood {
        *proposal = Proposal::Unknown;
    }
}

/// Says whether the line is one that a hunk can have.
fn add_to_hunks(hunks: &mut Vec<PatchHunk>, line: &str) -> bool {
    if let Some(heading) = line.strip_prefix("@@") {
        let heading = heading.strip_prefix(' ').filter(|it| !it.is_empty()).map(str::to_owned);
        hunks.push(PatchHunk { heading, ..PatchHunk::default() });
        return true;
    }
    // The first hunk needs no `@@`.
    hunks.extend((hunks.is_empty() && !line.is_empty()).then(PatchHunk::default));
    let Some(hunk) = hunks.last_mut() else { return true };
    match line.split_at_checked(1).unwrap_or((if line.is_empty() { " " } else { line }, "")) {
        (" ", text) => hunk.lines.push(PatchLine::Context(text.to_owned())),
        ("-", text) => hunk.lines.push(PatchLine::Removed(text.to_owned())),
        ("+", text) => hunk.lines.push(PatchLine::Added(text.to_owned())),
        _ if line.trim_end() == "*** End of File" => hunk.is_at_end = true,
        _ => return false,
    }
    true
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sys::files::TouchedPath::{Unlink, Write};

    #[test]
    fn every_kind_of_change_is_seen() {
        let patch = "*** Begin Patch\r\n  *** Add File: d/new file.txt\r\n+x\r\n*** Update File: b.txt\n\
                     *** Move to: b2.txt\n@@\n-one\n+two\n*** Delete File: c.txt\n*** End Patch\n";
        let expected = [
            FileEdit::write("d/new file.txt", Some("x\n")),
            Unlink("b.txt".into()).into(),
            Write("b2.txt".into()).into(),
            Unlink("c.txt".into()).into(),
        ];
        assert_eq!(edits(patch), expected);
    }

    /// `|` stands for a line end.
    #[test]
    fn an_update_is_applied_as_codex_applies_it() {
        let cases = [
            ("x|y|x|y|", "@@| x|+a|@@| x|-y|+b", Some("x|a|y|x|b|")),
            ("f|x|g|x|", "@@ g|-x|+b", Some("f|x|g|b|")),
            ("x|y|x|", "-x|+b|*** End of File", Some("x|y|b|")),
            ("x|y", "@@|+a", Some("x|y|a|")),
            ("  x|x |x|", "@@|-x|+b", Some("  x|x |b|")),
            ("  x|", "@@| x|+b|", Some("  x|b|")),
            ("x\r|y\r|", "@@| x|+a", Some("x\r|a\r|y\r|")),
            (
                "*** Delete File: a|",
                "@@| *** Delete File: a|+*** Move to: c",
                Some("*** Delete File: a|*** Move to: c|"),
            ),
            ("x|", "@@|-y|+b", None),
            ("x|", "@@|x", None),
            ("x|", "", None),
        ];
        for (before, hunks, expected) in cases {
            let patch = format!("*** Update File: a|{hunks}|*** End Patch").replace('|', "\n");
            let [edit] = &edits(&patch)[..] else { panic!("{hunks}") };
            let outcome = edit.proposal.outcome(before.replace('|', "\n").as_bytes());
            let outcome = outcome.map(|it| String::from_utf8(it).unwrap().replace('\n', "|"));
            assert_eq!(outcome.as_deref(), expected, "{hunks}");
        }
    }
}
