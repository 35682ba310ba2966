//! Reads which files an `apply_patch` call touches.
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

use crate::sys::files::TouchedPath;

pub fn touches(text: &str) -> Vec<TouchedPath> {
    let mut touches = Vec::new();
    let mut in_update = false;
    for line in text.lines() {
        // Headers may be indented, except within an update, where a space begins a context line.
        let line = if in_update { line } else { line.trim_start() };
        let Some((action, path)) =
            line.strip_prefix("*** ").and_then(|header| header.split_once(':'))
        else {
            continue;
        };
        let path = path.trim().into();
        match action {
            "Add File" | "Update File" => touches.push(TouchedPath::Write(path)),
            "Delete File" => touches.push(TouchedPath::Unlink(path)),
            "Move to" => {
                if let Some(TouchedPath::Write(source) | TouchedPath::Unlink(source)) =
                    touches.pop()
                {
                    touches.push(TouchedPath::Unlink(source));
                }
                touches.push(TouchedPath::Write(path));
            }
            _ => continue,
        }
        in_update = matches!(action, "Update File" | "Move to");
    }
    touches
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
            Write("d/new file.txt".into()),
            Unlink("b.txt".into()),
            Write("b2.txt".into()),
            Unlink("c.txt".into()),
        ];
        assert_eq!(touches(patch), expected);
    }

    #[test]
    fn content_that_looks_like_a_header_is_content() {
        let patch =
            "*** Update File: doc.md\n@@\n *** Delete File: a\n-*** Add File: b\n+*** Move to: c\n";
        assert_eq!(touches(patch), [Write("doc.md".into())]);
    }
}
