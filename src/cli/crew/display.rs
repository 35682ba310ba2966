//! Shows a run on the terminal as it goes, and puts its questions.

use std::collections::BTreeMap;
use std::sync::Mutex;

use indicatif::{MultiProgress, ProgressBar, ProgressDrawTarget};

use crate::board::SessionRef;
use crate::cli::advise;
use crate::cli::terminal::{self, FAINT, STRONG, Terminal, paint};
use crate::crew::{Question, RunEvent, RunObserver};
use crate::error::Result;
use crate::ids::SessionName;
use crate::narration::{self, Wording};
use crate::sys::cancel::CancelToken;
use crate::sys::lock::locked;
use crate::text;

const ACTIVITY_WIDTH: usize = 44;

/// The news, with a status line for each worker under it. Off a terminal there is only the news.
///
/// The status lines go when it is dropped, so drop it before printing a result.
pub struct RunDisplay<'a> {
    terminal: &'a Terminal,
    /// Whether to show how routing has ranked the pairs.
    pub explains: bool,
    foot: MultiProgress,
    status_lines: Mutex<BTreeMap<SessionName, ProgressBar>>,
    /// While a question is open, the news that waits for its answer.
    held_back: Mutex<Option<Vec<String>>>,
}

impl RunObserver for RunDisplay<'_> {
    fn notify(&self, event: RunEvent<'_>) {
        match narration::event(event) {
            Wording::Heading(heading) => self.tell(heading),
            Wording::Ranking(task, ranking) if self.explains => {
                self.tell(advise::describe(task, ranking).join("\n"));
            }
            Wording::Ranking(..) | Wording::Silence => {}
            Wording::News(news) => self.tell_news(&news),
            Wording::NewsLines(news) => news.lines().for_each(|line| self.tell_news(line)),
            Wording::Hint(hint) => self.foot.suspend(|| self.terminal.hint(&hint)),
            Wording::Warning(warning) => self.foot.suspend(|| self.terminal.warn(&[warning])),
            Wording::Relayed(warning) => {
                self.foot.suspend(|| self.terminal.warn(std::slice::from_ref(warning)));
            }
            Wording::Busy(worker, activity) => {
                self.set_status(worker, text::headline(&activity, ACTIVITY_WIDTH).as_deref());
                self.tell_news(&format!("{worker} is {activity}"));
            }
            Wording::Idle(worker) => self.set_status(worker, None),
            Wording::ToolCall(worker, call) => {
                self.status_line(worker).set_message(paint(FAINT, text::spelled_out(call)));
            }
        }
    }

    fn can_ask(&self) -> bool {
        self.terminal.can_ask()
    }

    fn ask(&self, question: Question<'_>, cancel: &CancelToken) -> Result<bool> {
        if !self.can_ask() {
            return Ok(false);
        }
        // Not `suspend`, whose lock would stop the threads that watch the agents.
        locked(&self.held_back).replace(Vec::new());
        self.foot.clear()?;
        self.foot.set_draw_target(ProgressDrawTarget::hidden());
        let question = text::plain(&narration::question(question));
        let answer = self.terminal.ask_unless_cancelled(&question, cancel);
        // Locked until the old news is out, so that nothing newer overtakes it.
        let mut held_back = locked(&self.held_back);
        self.terminal.tell(held_back.take().unwrap_or_default());
        self.foot.set_draw_target(ProgressDrawTarget::stderr());
        answer
    }
}

impl<'a> RunDisplay<'a> {
    pub fn new(terminal: &'a Terminal) -> Self {
        let (status_lines, held_back) = Default::default();
        Self { terminal, explains: false, foot: terminal.status_lines(), status_lines, held_back }
    }

    fn set_status(&self, worker: &SessionRef, activity: Option<&str>) {
        let (line, name) = (self.status_line(worker), paint(STRONG, format!("{worker:10}")));
        line.set_prefix(format!("{name} {}", activity.unwrap_or("waiting")));
        line.set_message("");
        line.reset_elapsed();
    }

    fn status_line(&self, worker: &SessionRef) -> ProgressBar {
        let new = || {
            let line = self.foot.add(ProgressBar::no_length());
            terminal::animated(line, "{spinner} {prefix} {elapsed:>3} {wide_msg}")
        };
        locked(&self.status_lines).entry(worker.name.clone()).or_insert_with(new).clone()
    }

    fn tell_news(&self, news: &str) {
        self.tell(format!("  {}", text::plain(news)));
    }

    fn tell(&self, line: String) {
        match &mut *locked(&self.held_back) {
            Some(news) => news.push(line),
            None => self.foot.suspend(|| self.terminal.tell([line])),
        }
    }
}
