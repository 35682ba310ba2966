//! What stands before the line that is being typed, and under it.

use std::borrow::Cow;
use std::sync::{Arc, Mutex};

use reedline::{
    Color, Highlighter, Prompt, PromptEditMode, PromptHistorySearch, StatusLine, StyledText,
};

use crate::cli::prompt::state::{PromptState, PromptWork};
use crate::cli::terminal::{ACCENT, CAUTION, FAINT, for_terminal, paint};
use crate::sys::lock::locked;
use crate::{settings, text};

pub(super) struct Label(String);

impl Label {
    pub fn usual() -> Self {
        Self(if settings::ascii_only() { "huddle > " } else { "huddle › " }.to_owned())
    }

    pub fn question(question: &str) -> Self {
        Self(format!("{} [y/N] ", text::plain(question)))
    }
}

impl Prompt for Label {
    fn render_prompt_left(&self) -> Cow<'_, str> {
        "".into()
    }

    fn render_prompt_right(&self) -> Cow<'_, str> {
        "".into()
    }

    fn render_prompt_indicator(&self, _: PromptEditMode) -> Cow<'_, str> {
        self.0.as_str().into()
    }

    fn render_prompt_multiline_indicator(&self) -> Cow<'_, str> {
        "  ".into()
    }

    fn render_prompt_history_search_indicator(&self, search: PromptHistorySearch) -> Cow<'_, str> {
        format!("(history: {}) ", search.term).into()
    }

    fn get_indicator_color(&self) -> Color {
        Color::Cyan
    }
}

/// The line editor's own highlighter would paint the text white, whatever the background.
pub(super) struct Unstyled;

impl Highlighter for Unstyled {
    fn highlight(&self, line: &str, _: usize) -> StyledText {
        StyledText { buffer: vec![(Color::Default.normal(), line.to_owned())] }
    }
}

/// The mode, what the crew is doing, and any question that it has.
pub(super) struct Footer {
    pub state: Arc<PromptState>,
    pub typed: Arc<Mutex<String>>,
}

impl StatusLine for Footer {
    fn status(&mut self, line: &str, _: usize, columns: u16, _: bool) -> String {
        line.clone_into(&mut locked(&self.typed));
        let work = self.state.lock();
        let mode = format!("{} mode", work.chat.mode());
        let width = usize::from(columns).saturating_sub(mode.len() + 3).max(2);
        let rest = text::headline(&doing(&work), width).unwrap_or_default();
        let approval = work.approval.as_ref().filter(|_| !work.is_confirming).map(|it| {
            let diff = if it.diff.is_empty() { "" } else { ", or d for the diff" };
            paint(CAUTION, format!("{} Type y or n{diff}\n", it.question))
        });
        for_terminal(&format!(
            "{}{}{}",
            approval.unwrap_or_default(),
            paint(ACCENT, mode),
            paint(FAINT, format!(": {rest}"))
        ))
    }
}

fn doing(work: &PromptWork) -> String {
    let waiting = work.queued.iter().chain(&work.held).filter(|it| it.goal.is_some()).count();
    let mut parts: Vec<String> = Vec::from_iter((waiting > 0).then(|| format!("{waiting} queued")));
    parts
        .extend(work.activities.iter().map(|(worker, activity)| format!("{worker} is {activity}")));
    match &work.run {
        Some(_) if work.is_running() => parts.push("Ctrl-C stops the run".to_owned()),
        Some(_) => parts.push("stopping; Ctrl-C again cuts a commit hook short".to_owned()),
        None if parts.is_empty() => {
            return format!("{} (Shift+Tab changes it)", work.chat.mode().meaning());
        }
        None => {}
    }
    parts.join("; ")
}
