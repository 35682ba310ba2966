//! Output and questions. Answers go to standard output, and all else to standard error.

use std::io::{BufRead as _, BufReader, IsTerminal as _, Write as _};
use std::path::Path;
use std::sync::mpsc::Sender;
use std::time::Duration;

use indicatif::{MultiProgress, ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};
use serde::Serialize;

use crate::error::{Error, ErrorKind, Result};
pub use crate::style::{ACCENT, BAD, CAUTION, FAINT, GOOD, STRONG, paint};
use crate::sys::cancel::CancelToken;
use crate::{settings, text};

#[derive(Clone)]
pub struct Terminal {
    json: bool,
    /// Takes all output in place of the streams, while the prompt's line editor has the terminal.
    above_prompt: Option<Sender<String>>,
}

impl Terminal {
    pub fn new(json: bool) -> Self {
        Self { json, above_prompt: None }
    }

    /// For output from any thread that is to appear above the line being typed. It cannot ask.
    pub fn above_prompt(lines: Sender<String>) -> Self {
        Self { json: false, above_prompt: Some(lines) }
    }

    /// Prints a command's answer, as JSON or as lines for a person.
    ///
    /// The fields of `json`, in their order, are a public interface. So its type is one made for
    /// output, and never a type of the core, whose fields may be renamed.
    pub fn report(&self, json: &impl Serialize, lines: impl IntoIterator<Item = String>) {
        if self.json {
            print_json(json);
        } else {
            self.show(lines);
        }
    }

    /// Prints lines for a person, which `--json` leaves out.
    pub fn show(&self, lines: impl IntoIterator<Item = String>) {
        let lines: Vec<String> = lines.into_iter().collect();
        if !self.json && !lines.is_empty() {
            self.print(&lines.join("\n"), print_stdout);
        }
    }

    /// Prints progress on standard error, which `--json` leaves out.
    pub fn tell(&self, lines: impl IntoIterator<Item = String>) {
        lines.into_iter().filter(|_| !self.json).for_each(|line| self.print(&line, print_stderr));
    }

    pub fn hint(&self, hint: &str) {
        if !self.json {
            self.print(&format!("{} {}", paint(ACCENT, "hint:"), text::plain(hint)), print_stderr);
        }
    }

    pub fn warn(&self, problems: &[Error]) {
        for problem in problems {
            self.print(&problem_lines(&paint(CAUTION.bold(), "warning:"), problem), print_stderr);
        }
    }

    pub fn error(&self, error: &Error) {
        if self.json && error.kind != ErrorKind::Reported {
            let Error { message, details, hint, .. } = error;
            let error = ErrorJson { message, details, hint: hint.as_deref() };
            print_json(&FailureJson { error });
        }
        self.error_on_the_way(error);
    }

    /// For a command that goes on, and whose JSON is still to come.
    pub fn error_on_the_way(&self, error: &Error) {
        self.print(&problem_lines(&paint(BAD.bold(), "error:"), error), print_stderr);
    }

    pub fn can_ask(&self) -> bool {
        self.is_at_hand() && std::io::stdin().is_terminal() && std::io::stderr().is_terminal()
    }

    /// Whether it may draw on the terminal, if there is one.
    fn is_at_hand(&self) -> bool {
        !self.json && self.above_prompt.is_none()
    }

    fn print(&self, text: &str, to_stream: fn(&str)) {
        match &self.above_prompt {
            Some(lines) => drop(lines.send(for_terminal(text))),
            None => to_stream(text),
        }
    }

    /// Goes on only with a yes, from the person or from `--yes`.
    pub fn confirm(&self, question: &str, already_yes: bool) -> Result<()> {
        if already_yes {
            return Ok(());
        }
        if !self.can_ask() {
            return Err(Error::new("there is no terminal to ask on")
                .detail("nothing was changed")
                .hint("run it again with `--yes`"));
        }
        if self.ask(question)? { Ok(()) } else { Err(cancelled()) }
    }

    /// Shows `context` and asks, even when standard input is a pipe. With no terminal, the answer
    /// is yes.
    pub fn ask_with_default_yes(&self, context: &str, question: &str) -> Result<bool> {
        let keyboard = std::fs::File::open(if cfg!(windows) { "CONIN$" } else { "/dev/tty" });
        let mut answer = String::new();
        if !self.json && std::io::stderr().is_terminal() {
            let question = format!("{context}\n{} [Y/n] ", paint(STRONG, question));
            write!(anstream::stderr(), "{}", printable(&question))?;
            match keyboard {
                Ok(keyboard) if !std::io::stdin().is_terminal() => {
                    BufReader::new(keyboard).read_line(&mut answer)?
                }
                _ => std::io::stdin().read_line(&mut answer)?,
            };
        }
        Ok(!matches!(answer.trim().to_lowercase().as_str(), "n" | "no"))
    }

    /// A progress line for so many steps. It shows only on a terminal, and goes when dropped.
    pub fn progress(&self, steps: usize) -> ProgressBar {
        let bar = if self.json { ProgressBar::hidden() } else { ProgressBar::new(steps as u64) };
        animated(bar, "{spinner} {pos}/{len} {wide_msg}")
    }

    /// Lines that stay at the foot of a terminal while others scroll by. Hidden anywhere else.
    pub fn status_lines(&self) -> MultiProgress {
        let target = if self.is_at_hand() {
            ProgressDrawTarget::stderr()
        } else {
            ProgressDrawTarget::hidden()
        };
        MultiProgress::with_draw_target(target)
    }

    /// Shows another program's output as it comes.
    pub fn live_output(&self) -> LiveOutput {
        if self.json {
            return LiveOutput::Hidden;
        }
        if !std::io::stderr().is_terminal() {
            return LiveOutput::Whole;
        }
        LiveOutput::LastLine(animated(ProgressBar::no_length(), "{spinner} {elapsed} {wide_msg}"))
    }

    /// Reads a line of text from the person. It is empty if there is no terminal.
    pub fn ask_for_text(&self, question: &str) -> Result<String> {
        self.read_answer(question, &CancelToken::default())
    }

    /// Anything but a yes is a no.
    pub fn ask(&self, question: &str) -> Result<bool> {
        self.ask_unless_cancelled(question, &CancelToken::default())
    }

    /// As [`Self::ask`], but it fails as soon as `cancel` is cancelled.
    pub fn ask_unless_cancelled(&self, question: &str, cancel: &CancelToken) -> Result<bool> {
        let answer = self.read_answer(&format!("{} [y/N]", paint(STRONG, question)), cancel)?;
        Ok(matches!(answer.to_lowercase().as_str(), "y" | "yes"))
    }

    fn read_answer(&self, question: &str, cancel: &CancelToken) -> Result<String> {
        if !self.can_ask() {
            return Ok(String::new());
        }
        write!(anstream::stderr(), "{} ", printable(question))?;
        let answer = cancel.wait_for(|| std::io::stdin().lines().next())?;
        Ok(answer.transpose()?.unwrap_or_default().trim().to_owned())
    }
}

#[derive(Serialize)]
struct FailureJson<'a> {
    error: ErrorJson<'a>,
}

#[derive(Serialize)]
struct ErrorJson<'a> {
    message: &'a str,
    details: &'a [String],
    hint: Option<&'a str>,
}

pub enum LiveOutput {
    /// Only the latest line, redrawn in place until this is dropped.
    LastLine(ProgressBar),
    Whole,
    Hidden,
}

impl LiveOutput {
    pub fn line(&self, line: &str) {
        match self {
            Self::LastLine(bar) => {
                let latest =
                    line.trim_end().rsplit('\r').next().and_then(|l| text::headline(l, 300));
                if let Some(latest) = latest {
                    bar.set_message(latest);
                }
            }
            Self::Whole => print_stderr(&format!("  {}", text::plain(line).trim_end())),
            Self::Hidden => {}
        }
    }
}

/// The error for a no. It has no hint, since the person has just turned the next step down.
pub fn cancelled() -> Error {
    Error::new("cancelled, and nothing was changed")
}

pub fn animated(bar: ProgressBar, template: &str) -> ProgressBar {
    let style =
        ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
    let bar = bar.with_style(style).with_finish(ProgressFinish::AndClear);
    bar.enable_steady_tick(Duration::from_millis(150));
    bar
}

/// A path as short as it can be from the current folder.
pub fn short_path(path: &Path) -> String {
    let cwd =
        std::env::current_dir().map(|cwd| crate::sys::files::resolve(&cwd)).unwrap_or_default();
    text::plain(&path.strip_prefix(cwd).unwrap_or(path).to_string_lossy())
}

/// A path with `~` for the home folder.
pub fn home_path(path: &Path) -> String {
    let below_home = dirs::home_dir().and_then(|home| path.strip_prefix(home).ok());
    let short = below_home.map_or_else(|| path.to_owned(), |rest| Path::new("~").join(rest));
    text::plain(&short.to_string_lossy()).replace('\n', " ")
}

/// The lines of a unified diff, in colour.
pub fn diff_lines(diff: &str) -> Vec<String> {
    let colour = |line: &str| match line.chars().next() {
        Some('+') => paint(GOOD, line),
        Some('-') => paint(BAD, line),
        Some('@') => paint(ACCENT, line),
        _ => line.to_owned(),
    };
    diff.lines().map(|line| colour(&text::plain(&line.replace('\r', "")))).collect()
}

fn print_json(json: &impl Serialize) {
    // Only a map with keys that are not strings, or a path that is not UTF-8, can fail here.
    let json = serde_json::to_string_pretty(json).expect("output types hold neither");
    // JSON escapes only the ASCII control characters, and a terminal obeys others too.
    let escape = |c: char| match c {
        _ if c != '\n' && text::is_invisible_command(c) => format!("\\u{:04x}", u32::from(c)),
        _ => c.to_string(),
    };
    print_stdout(&json.chars().map(escape).collect::<String>());
}

fn problem_lines(label: &str, error: &Error) -> String {
    let mut lines = vec![format!("{label} {}", text::plain(&error.message))];
    for detail in &error.details {
        lines.extend(text::plain(detail).lines().map(|line| format!("  {line}")));
    }
    if settings::debugging() {
        let causes =
            std::iter::successors(std::error::Error::source(error), |cause| cause.source());
        lines.extend(causes.map(|cause| format!("  caused by: {cause:?}")));
    }
    lines.extend(
        error
            .hint
            .as_deref()
            .map(|hint| format!("{} {}", paint(ACCENT, "hint:"), text::plain(hint))),
    );
    lines.join("\n")
}

/// For what the prompt's line editor prints, which knows nothing of `NO_COLOR`.
pub fn for_terminal(painted: &str) -> String {
    if has_colour() { printable(painted) } else { text::plain(&printable(painted)) }
}

pub fn has_colour() -> bool {
    anstream::AutoStream::choice(&std::io::stderr()) != anstream::ColorChoice::Never
}

/// As [`text::printable`], but it keeps what [`paint`] has added. All output passes through here, so
/// a name that nobody thought to clean cannot command the terminal.
fn printable(painted: &str) -> String {
    let mut pieces = painted.split('\x1b');
    let mut printable = text::printable(pieces.next().unwrap_or_default());
    for piece in pieces {
        let is_style = piece.strip_prefix('[').is_some_and(|rest| {
            rest.trim_start_matches(|c: char| c.is_ascii_digit() || c == ';').starts_with('m')
        });
        printable += if is_style { "\x1b" } else { "\\u{1b}" };
        printable += &text::printable(piece);
    }
    printable
}

// A failure to print means a closed pipe, whose reader has had all that it wanted.

fn print_stdout(text: &str) {
    drop(writeln!(anstream::stdout().lock(), "{}", printable(text)));
}

fn print_stderr(text: &str) {
    drop(writeln!(anstream::stderr().lock(), "{}", printable(text)));
}
