//! Whether a model's message, in Markdown, ends by asking something.

/// The last question in the message's last paragraph. Code and quotations ask nothing. A list of
/// choices belongs to the question that leads into it.
pub fn at_end_of(message: &str) -> Option<&str> {
    let lines = prose(message);
    let paragraphs = lines.rsplit(|line| line.trim().is_empty()).filter(|it| !it.is_empty());
    let mut paragraphs = paragraphs.skip_while(|it| is_sign_off(it));
    let last = paragraphs.next()?;
    last.iter().rev().find_map(|line| last_question(line)).or_else(|| {
        let is_list = |lines: &&[&str]| is_list_item(lines[0]);
        let lead_in = *paragraphs.find(|it| !is_list(it)).filter(|_| is_list(&last))?.last()?;
        last_question(lead_in).filter(|it| lead_in.trim_end_matches(CLOSERS).ends_with(it))
    })
}

/// What may follow a question mark without being part of a word.
const CLOSERS: [char; 5] = ['*', '_', ')', '!', ' '];
/// Looking no further keeps a long run of them from costing its square.
const MAX_CLOSERS: usize = 8;

/// The lines that are not code, a quotation or a table.
fn prose(message: &str) -> Vec<&str> {
    let (mut lines, mut open_fence) = (Vec::new(), None);
    for line in message.lines() {
        let start = line.trim_start();
        let fence = &start[..start.len() - start.trim_start_matches(['`', '~']).len()];
        let is_indented = line.starts_with("    ") || line.starts_with('\t');
        match open_fence {
            Some(open) if fence.starts_with(open) && fence == line.trim() => open_fence = None,
            Some(_) => {}
            None if fence.len() >= 3 => open_fence = Some(fence),
            None if start.starts_with(['>', '|']) || is_indented && !is_list_item(line) => {}
            None => lines.push(line),
        }
    }
    lines
}

/// Such as "Let me know and I will start", which leaves an earlier question standing.
fn is_sign_off(paragraph: &[&str]) -> bool {
    matches!(paragraph, [line] if !line.contains('?')
        && ["Let me know", "Just let me know", "Tell me"].iter().any(|it| line.starts_with(it)))
}

fn is_list_item(line: &str) -> bool {
    let marker = line.split_whitespace().next().unwrap_or_default();
    let is_counter = |it: &str| it.len() <= 2 && it.chars().all(|c| c.is_ascii_alphanumeric());
    matches!(marker, "-" | "*" | "+" | "•")
        || marker.strip_suffix(['.', ')']).is_some_and(is_counter)
}

/// The last sentence of the line that ends in a question mark.
fn last_question(line: &str) -> Option<&str> {
    let (mut question, mut sentence_start, mut is_code) = (None, 0, false);
    for (at, c) in line.char_indices() {
        let end = at + c.len_utf8();
        let rest = &line[end..];
        let ends_word = || {
            let mut next = rest.chars().take(MAX_CLOSERS);
            next.find(|c| *c == ' ' || !CLOSERS.contains(c)).is_none_or(char::is_whitespace)
        };
        let asks = match c {
            '`' => {
                is_code = !is_code;
                continue;
            }
            _ if is_code => continue,
            '？' | '؟' => true,
            // Between two spaces it is an operator.
            '?' if line[..at].ends_with(' ') && !rest.trim_start().is_empty() => continue,
            '?' | '.' | '!' if ends_word() => c == '?',
            _ => continue,
        };
        if asks {
            question = Some(line[sentence_start..end].trim_start_matches(CLOSERS));
        }
        sentence_start = end;
    }
    question
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_prose_of_the_last_paragraph_can_ask() {
        let cases = [
            ("Done.\n\nTests pass. Shall I commit?\n", Some("Shall I commit?")),
            ("Keep `a.rs`? Tell me, and I will go on.", Some("Keep `a.rs`?")),
            ("**Shall I go on?**", Some("Shall I go on?")),
            ("Which one?\n\n1. Round up\n\n2. Round down", Some("Which one?")),
            ("Two things:\n- Is it live?\n- It is slow", Some("- Is it live?")),
            ("Shall I run this?\n\n```sh\nrm x\n\nrm y\n```", Some("Shall I run this?")),
            ("Shall I use https://example.com/a?", Some("Shall I use https://example.com/a?")),
            ("Which?\n- A\n- B\n\nLet me know and I will start.", Some("Which?")),
            ("Done.\n\nLet me know if you need more.", None),
            ("続けますか？", Some("続けますか？")),
            ("On continue ?", Some("On continue ?")),
            ("Why did it fail?\n\nThe path was wrong.", None),
            ("Why? I fixed these:\n\n- a\n- b", None),
            ("Fixed:\n\n```rust\nlet a = b()?\n```", None),
            ("Fixed:\n\n````md\n```\nwhy?\n```\n````", None),
            ("Fixed:\n\n    read()?", None),
            ("It now uses `read()?` and `a ? b : c`.", None),
            ("It is a ? b : c now.", None),
            ("See https://example.com/?q=1 and [this](https://example.com/a?b).", None),
            ("The dialog says \"Are you sure?\" now.", None),
            ("You asked:\n> Is it done?", None),
            ("", None),
        ];
        for (message, expected) in cases {
            assert_eq!(at_end_of(message), expected, "{message}");
        }
    }
}
