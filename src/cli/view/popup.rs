//! The questions that the view asks before it acts, and what their answers lead to.

use ratatui::crossterm::event::{KeyCode, KeyEvent};

use super::editor::TextEditor;
use super::writes::{Addressee, RoomWrite};
use crate::claims::Target;
use crate::ids::{SessionName, WorktreeName};

/// Each names what it acts on, so a change of selection behind it changes nothing.
pub enum Popup {
    Note { to: Addressee, editor: TextEditor },
    Commit { session: SessionName, editor: TextEditor },
    Release { holder: SessionName, target: Option<Target> },
    Land(WorktreeName),
    Handoff { from: SessionName, choices: Vec<HandoffChoice>, position: usize },
}

pub struct HandoffChoice {
    /// A session's name or an agent's id.
    pub name: String,
    pub about: String,
}

pub enum PopupOutcome {
    Open,
    Cancelled,
    Write(RoomWrite),
    /// The arguments of a `huddle` command.
    Run(Vec<String>),
}

impl Popup {
    pub fn press(&mut self, key: KeyEvent) -> PopupOutcome {
        let run = |words: &[&str]| PopupOutcome::Run(words.iter().map(|&it| it.into()).collect());
        let is_enter = key.code == KeyCode::Enter && key.modifiers.is_empty();
        match (self, key.code) {
            (Self::Release { holder, target }, KeyCode::Char('y')) => {
                let (holder, target) = (holder.clone(), target.clone());
                PopupOutcome::Write(RoomWrite::Release { holder, target })
            }
            (Self::Land(worktree), KeyCode::Char('y')) => run(&["land", worktree.as_str()]),
            (Self::Release { .. } | Self::Land(_), _)
            | (Self::Handoff { .. }, KeyCode::Char('q'))
            | (_, KeyCode::Esc) => PopupOutcome::Cancelled,

            (Self::Note { to, editor }, _) if is_enter && !editor.text().trim().is_empty() => {
                PopupOutcome::Write(RoomWrite::Note { to: to.clone(), text: editor.text().into() })
            }
            (Self::Commit { session, editor }, _)
                if is_enter && !editor.text().trim().is_empty() =>
            {
                // In one word, since a message may start with a dash.
                run(&["commit", session.as_str(), &format!("--message={}", editor.text())])
            }
            (Self::Note { editor, .. } | Self::Commit { editor, .. }, _) => {
                editor.press(key);
                PopupOutcome::Open
            }

            (Self::Handoff { from, choices, position }, code) => {
                match code {
                    KeyCode::Enter => {
                        return run(&["handoff", from.as_str(), &choices[*position].name]);
                    }
                    KeyCode::Down | KeyCode::Tab | KeyCode::Char('j') => *position += 1,
                    KeyCode::Up | KeyCode::BackTab | KeyCode::Char('k') => {
                        *position += choices.len() - 1;
                    }
                    _ => {}
                }
                *position %= choices.len();
                PopupOutcome::Open
            }
        }
    }

    pub fn paste(&mut self, pasted: &str) {
        if let Self::Note { editor, .. } | Self::Commit { editor, .. } = self {
            editor.paste(pasted);
        }
    }
}
