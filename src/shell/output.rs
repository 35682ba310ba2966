//! What `cat`, `echo` and `printf` would print, since agents write files with them.

use std::path::Path;

use tree_sitter::Node;

use super::walk::{Walker, fields};

/// Of a larger file, a copy counts as unknown.
const MAX_COPIED_BYTES: u64 = 1 << 20;

impl Walker {
    /// The id of the redirection that takes a command's output, and that output, if both are known.
    pub(super) fn redirected_output(
        &self,
        program: &str,
        command: Node<'_>,
        redirects: &[Node<'_>],
        source: &str,
    ) -> Option<(usize, String)> {
        // In `cat <<END > file`, the parser puts the one redirection inside the other.
        let inner = redirects.iter().flat_map(|redirect| fields(*redirect, "redirect"));
        let is_stdout = |it: &Node<'_>| {
            source[it.byte_range()].starts_with('>') && fields(*it, "destination").len() == 1
        };
        let target = redirects.iter().copied().chain(inner).find(is_stdout)?;
        let words = fields(command, "argument").into_iter();
        let words: Vec<String> =
            words.flat_map(|word| self.scope.expand(word, source)).collect::<Option<_>>()?;
        let output = match (program, &words[..]) {
            ("cat", []) => redirects.iter().find_map(|it| literal_here_document(*it, source)),
            ("cat", [file]) => self.text_of(&self.scope.path(file)?),
            // Shells differ on the options and the backslashes of `echo`.
            ("echo", words)
                if words.first().is_none_or(|it| !it.starts_with('-') || it.contains(' ')) =>
            {
                Some(words.join(" ") + "\n").filter(|text| !text.contains('\\'))
            }
            ("printf", [format, values @ ..]) => printf(format, values),
            _ => None,
        };
        Some((target.id(), output?))
    }

    /// What a file holds, unless an earlier part of the command may have changed it.
    pub(super) fn text_of(&self, file: &Path) -> Option<String> {
        let is_small = file.metadata().is_ok_and(|it| it.is_file() && it.len() <= MAX_COPIED_BYTES);
        (is_small && self.script.is_harmless()).then(|| std::fs::read_to_string(file).ok())?
    }
}

/// `None` if the shell would expand anything in it.
fn literal_here_document(redirect: Node<'_>, source: &str) -> Option<String> {
    let mut cursor = redirect.walk();
    let mut part = |kind| redirect.named_children(&mut cursor).find(|it| it.kind() == kind);
    let (start, body, end) = (part("heredoc_start")?, part("heredoc_body")?, part("heredoc_end")?);
    // The parser leaves the first line's indentation, and any blank lines above it, out of the body.
    let header = &source[..body.start_byte()];
    let first = header.trim_end().len() + header[header.trim_end().len()..].find('\n')? + 1;
    let text = source.get(first..end.start_byte())?;
    let is_quoted = source[start.byte_range()].contains(['\'', '"', '\\']);
    let strips_tabs = source[redirect.byte_range()].starts_with("<<-");
    (!strips_tabs && (is_quoted || !text.contains(['$', '`', '\\']))).then(|| text.to_owned())
}

fn printf(format: &str, values: &[String]) -> Option<String> {
    let format = format.replace("\\n", "\n").replace("\\t", "\t");
    match (format.split_once("%s"), values) {
        _ if format.contains('\\') || format.replacen("%s", "", 1).contains('%') => None,
        (None, []) => Some(format),
        (Some((before, after)), [_, ..]) => {
            Some(values.iter().flat_map(|it| [before, it, after]).collect())
        }
        _ => None,
    }
}

#[cfg(test)]
#[cfg(unix)]
mod tests {
    use crate::lines::Proposal::{Append, Unknown, Write};
    use crate::shell::Script;
    use crate::shell::testing::Sample;

    #[test]
    fn what_a_redirection_writes_is_known_only_where_the_shell_adds_nothing() {
        let sample = Sample::new();
        fs_err::write(sample.root.join("b.rs"), "old\n").unwrap();
        let write = |text: &str| Write(text.into());
        let cases = [
            ("cat > a.rs <<'END'\n\n  $x\ny\nEND", write("\n  $x\ny\n")),
            ("cd . && cat <<END > a.rs\nx\nEND\nls", write("x\n")),
            ("cat > a.rs <<END\n$x\nEND", Unknown),
            ("echo '- one' two >> a.rs", Append(Some("- one two\n".into()))),
            ("echo -e x > a.rs", Unknown),
            ("date >> a.rs", Append(None)),
            (r"printf '%s\n' x y > a.rs", write("x\ny\n")),
            (r"printf 'x\ty\n' > a.rs", write("x\ty\n")),
            ("printf %d 1 > a.rs", Unknown),
            ("cat b.rs > a.rs", write("old\n")),
            ("cp b.rs a.rs", write("old\n")),
            ("./generate && cp b.rs a.rs", Unknown),
            ("echo x 2> a.rs", Unknown),
            ("{ echo x; echo y; } > a.rs", Unknown),
        ];
        for (command, expected) in cases {
            assert_eq!(
                Script::read(command, &sample.root).edits[0].proposal,
                expected,
                "{command}"
            );
        }
    }
}
