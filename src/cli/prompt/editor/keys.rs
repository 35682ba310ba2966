//! The keys and pastes that the prompt acts on at once, without waiting for Enter.

use std::sync::{Arc, Mutex};

use ratatui::crossterm::event::Event;
use reedline::{
    EditCommand, EditMode, Emacs, KeyCode, KeyModifiers, PromptEditMode, ReedlineEvent,
    ReedlineRawEvent, default_emacs_keybindings,
};

use super::COMPLETION_MENU;
use crate::cli::prompt::input::TypedLine;
use crate::cli::prompt::state::PromptState;
use crate::cli::prompt::{dragged, sharing};
use crate::sys::lock::locked;
use crate::text;

/// The usual keys, and more. It never ends the reading of a line, which would lose any keys that have
/// come in just behind.
pub(super) struct Keys {
    usual: Emacs,
    state: Arc<PromptState>,
    /// The line so far, as the footer last saw it.
    typed: Arc<Mutex<String>>,
}

impl Keys {
    pub fn new(state: Arc<PromptState>, typed: Arc<Mutex<String>>) -> Self {
        let mut bindings = default_emacs_keybindings();
        let complete =
            vec![ReedlineEvent::Menu(COMPLETION_MENU.to_owned()), ReedlineEvent::MenuNext];
        bindings.add_binding(KeyModifiers::NONE, KeyCode::Tab, ReedlineEvent::UntilFound(complete));
        Self { usual: Emacs::new(bindings), state, typed }
    }

    /// What is left of it to go into the line.
    fn paste(&self, pasted: &str) -> String {
        let (lines, typed) =
            (pasted.replace("\r\n", "\n").replace('\r', "\n"), locked(&self.typed).clone());
        let is_argument = matches!(
            TypedLine::read(&typed),
            TypedLine::Command(_) | TypedLine::Shell(_) | TypedLine::Cd(_)
        );
        if let Some(files) = dragged::files(&lines).filter(|_| !is_argument) {
            sharing::share_files(&self.state, &files);
            let names = files
                .iter()
                .filter_map(|file| file.file_name())
                .map(|name| format!("{} ", name.display()));
            return if typed.trim().is_empty() {
                String::new()
            } else {
                text::plain(&names.collect::<String>())
            };
        }
        if sharing::is_long(&lines) && !is_argument {
            sharing::share_paste(&self.state, &lines);
            return String::new();
        }
        text::plain(&lines)
    }
}

impl EditMode for Keys {
    fn parse_event(&mut self, event: ReedlineRawEvent) -> ReedlineEvent {
        match Event::from(event) {
            Event::Paste(pasted) => {
                ReedlineEvent::Edit(vec![EditCommand::InsertString(self.paste(&pasted))])
            }
            Event::Key(key) if key.code == KeyCode::BackTab => {
                self.state.change(|work| work.chat.set_mode(work.chat.mode().next()));
                ReedlineEvent::Repaint
            }
            other => other.try_into().map_or(ReedlineEvent::None, |it| self.usual.parse_event(it)),
        }
    }

    fn edit_mode(&self) -> PromptEditMode {
        self.usual.edit_mode()
    }
}
