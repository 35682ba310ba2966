//! Cleans terminal output, and finds the lines in it that report an error.

use regex::bytes::RegexBuilder;

use crate::text;

/// The words with which compilers, test runners and loggers report an error.
const ERROR_MARKS: &str = r"(?x)
      \b(?: error | Error | fatal | panic ) (?: \[\w+\] | \ TS\d+ )? :
    | \w(?: Error | Exception ) :
    | \b(?: ERROR | FATAL | FAILED | FAIL | ERR! ) (?: [\ :\]] | $ )
    | panicked\ at | npm\ error";

/// The text with no colour codes, only the last state of each progress bar, and one LF at the end
/// of each line.
pub(super) fn clean(raw: &str) -> String {
    // A carriage return redraws its line, unless it is the only kind of line end there is.
    let line_end = if raw.contains('\n') { '\n' } else { '\r' };
    // So does sending the cursor to the first column.
    let raw = raw.replace("\x1b[1G", "\r").replace("\x1b[0G", "\r").replace("\x1b[G", "\r");
    let mut cleaned = String::with_capacity(raw.len());
    for line in raw.split(line_end) {
        let mut drawings = line.rsplit('\r').map(text::plain);
        cleaned += &drawings.find(|drawing| !drawing.trim().is_empty()).unwrap_or_default();
        cleaned.push('\n');
    }
    cleaned.truncate(cleaned.trim_end().len());
    if !cleaned.is_empty() {
        cleaned.push('\n');
    }
    cleaned
}

/// The first line that reports an error, from a little before the report if the line is long.
pub fn first_error(text: &str) -> Option<&str> {
    let marks = RegexBuilder::new(ERROR_MARKS).unicode(false).multi_line(true).build().ok()?;
    let mark = marks.find(text.as_bytes())?.start();
    let line_start = text[..mark].rfind('\n').map_or(0, |line_break| line_break + 1);
    text[text.ceil_char_boundary(line_start.max(mark.saturating_sub(60)))..].lines().next()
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
