//! Cleans terminal output, and finds the lines in it that report an error.

use std::sync::LazyLock;

use regex::bytes::{Regex, RegexBuilder};

use crate::text;

/// The words with which compilers, test runners and loggers report an error.
const ERROR_MARKS: &str = r"(?x)
      \b(?: error | Error | fatal | panic ) (?: \[\w+\] | \ TS\d+ )? :
    | \w(?: Error | Exception ) :
    | \b(?: ERROR | FATAL | FAILED | FAIL | ERR! ) (?: [\ :\]] | $ )
    | panicked\ at | npm\ error";

/// A line that starts with a date or a time, or reports an error, is no progress bar.
static LOG_ENTRY: LazyLock<Regex> =
    LazyLock::new(|| marks(&format!(r"{ERROR_MARKS} | ^\[? \d+ [:-] \d\d")));
static ERROR: LazyLock<Regex> = LazyLock::new(|| marks(ERROR_MARKS));

/// What a terminal program sends to wipe the line that it is about to draw again.
const ERASERS: [&str; 3] = ["\x1b[K", "\x1b[0K", "\x1b[2K"];

/// The text with no colour codes, only the last state of each progress bar, and one LF at the end
/// of each line.
pub(super) fn clean(raw: &str) -> String {
    let raw = ["\x1b[1G", "\x1b[0G", "\x1b[G"]
        .iter()
        .fold(raw.to_owned(), |raw, to_first_column| raw.replace(to_first_column, "\r\x1b[K"));
    // An editor or `echo` adds a last LF to any text, so that one says nothing of its line ends.
    let ends_lines_in_cr = !raw.trim_end().contains('\n');
    let mut cleaned = String::with_capacity(raw.len());
    for line in raw.split('\n') {
        let mut kept: Vec<String> = Vec::new();
        let mut is_erased = false;
        for drawing in line.split('\r') {
            let shown = text::plain(drawing);
            let erases = ERASERS.iter().any(|eraser| drawing.contains(eraser));
            is_erased |= erases;
            if shown.trim().is_empty() && !kept.is_empty() && (erases || !ends_lines_in_cr) {
                continue;
            }
            kept.pop_if(|last| is_erased || is_redrawn(last, &shown, ends_lines_in_cr));
            kept.push(shown);
            is_erased = false;
        }
        cleaned += &kept.join("\n");
        cleaned.push('\n');
    }
    cleaned.truncate(cleaned.trim_end().len());
    if !cleaned.is_empty() {
        cleaned.push('\n');
    }
    cleaned
}

/// Whether what follows a carriage return is a later state of what came before it. In doubt it is
/// a new line, since a spare line costs less than a lost one.
fn is_redrawn(earlier: &str, later: &str, ends_lines_in_cr: bool) -> bool {
    let says_the_same = words(earlier).eq(words(later));
    let has_risen = percentage(earlier).zip(percentage(later)).map(|(was, is)| was <= is);
    let looks_redrawn = match has_risen {
        Some(has_risen) => has_risen && (says_the_same || !ends_lines_in_cr),
        None if ends_lines_in_cr => false,
        // A bar gives way to its result, and a spinner only turns.
        None => {
            percentage(earlier).is_some()
                || letters_and_digits(earlier).eq(letters_and_digits(later))
        }
    };
    looks_redrawn && !LOG_ENTRY.is_match(earlier.as_bytes())
        || !ends_lines_in_cr && earlier.trim().is_empty()
}

/// Without numbers, units and the bar itself.
fn words(line: &str) -> impl Iterator<Item = &str> {
    let is_unit = |word: &str| word.len() == 1 || word.len() <= 3 && word.ends_with('B');
    line.split(|c: char| !c.is_alphabetic()).filter(move |word| !word.is_empty() && !is_unit(word))
}

fn letters_and_digits(line: &str) -> impl Iterator<Item = char> {
    line.chars().filter(|c| c.is_alphanumeric())
}

fn percentage(line: &str) -> Option<f32> {
    let (before, _) = line.split_once('%')?;
    before
        .rsplit(|c: char| !c.is_ascii_digit() && c != '.')
        .next()?
        .trim_start_matches('.')
        .parse()
        .ok()
}

/// The first line that reports an error, from a little before the report if the line is long.
pub fn first_error(text: &str) -> Option<&str> {
    let mark = ERROR.find(text.as_bytes())?.start();
    let line_start = text[..mark].rfind('\n').map_or(0, |line_break| line_break + 1);
    text[text.ceil_char_boundary(line_start.max(mark.saturating_sub(60)))..].lines().next()
}

fn marks(pattern: &str) -> Regex {
    let regex = RegexBuilder::new(pattern).unicode(false).multi_line(true).build();
    regex.expect("the patterns are constants, and are tested")
}

/// Whether a test run's output says that something failed.
pub fn shows_failure(output: &str) -> bool {
    output.lines().any(reports_failure)
}

fn reports_failure(line: &str) -> bool {
    let lower = line.to_lowercase();
    let words: Vec<&str> =
        lower.split(|c: char| !c.is_alphanumeric()).filter(|it| !it.is_empty()).collect();
    let is_sign =
        |word: &str| word.starts_with("fail") || word.ends_with("error") || word == "panicked";
    // A count of zero, as in `0 failed` or `fail 0`, is no failure.
    let is_zero = |place: Option<usize>| place.and_then(|it| words.get(it)) == Some(&"0");
    let has_no_count =
        |place: usize| words.get(place.wrapping_sub(1)).is_none_or(|it| it.parse::<u32>().is_err());
    (0..words.len()).any(|it| {
        is_sign(words[it])
            && !is_zero(it.checked_sub(1))
            && !(has_no_count(it) && is_zero(Some(it + 1)))
    })
}

#[cfg(test)]
#[test]
fn a_carriage_return_ends_a_line_unless_that_line_is_drawn_again() {
    for (raw, cleaned) in [
        ("step 1\rstep 2\r\rerror: no\n", "step 1\nstep 2\n\nerror: no\n"),
        ("step 1\rstep 2\r\n\n", "step 1\nstep 2\n"),
        ("$ make\nstarting\rerror: no\rgave up\n", "$ make\nstarting\nerror: no\ngave up\n"),
        ("disk 90%\rdisk 40%\r", "disk 90%\ndisk 40%\n"),
        ("fetch 1%\rfetch 50%\rfetch 100%\n", "fetch 100%\n"),
        ("a\n\r| building\r/ building\r\nb\r\r\n", "a\n/ building\nb\n"),
        ("a\n 5% one.rs\r60% three.rs\rdone\n", "a\ndone\n"),
        ("head\none\rtwo\rorder 1\rorder 2\r", "head\none\ntwo\norder 1\norder 2\n"),
        ("sda 91% full\rsdb 95% full\r", "sda 91% full\nsdb 95% full\n"),
        ("a\nERROR 99% full\rretrying\r", "a\nERROR 99% full\nretrying\n"),
        ("a\n10:00 cpu 5%\r10:01 cpu 7%\r", "a\n10:00 cpu 5%\n10:01 cpu 7%\n"),
        ("get 9% 900 KiB\rget 20% 2 MiB\r", "get 20% 2 MiB\n"),
        ("linking\x1b[2K\x1b[1Gready\n", "ready\n"),
    ] {
        assert_eq!(clean(raw), cleaned, "{raw:?}");
    }
}
