//! What the view is showing, and what each key does to that and to the room.

use ratatui::crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use ratatui::widgets::ListState;

use super::panels::{self, Panel, Row};
use crate::claims::Target;
use crate::error::{Error, Result};
use crate::git::Repo;
use crate::ids::DiscussionId;
use crate::room::dashboard::Dashboard;
use crate::room::sharing::NoteDraft;
use crate::room::{self, Room};
use crate::settings::Environment;
use crate::text;

const PAGE: isize = 15;

pub struct App {
    pub repo: Repo,
    pub panels: Vec<Panel>,
    pub selections: Vec<ListState>,
    pub focus: usize,
    pub mode: ViewMode,
    /// The outcome of the last action, until the next key.
    pub status: Option<Result<String>>,
}

pub enum ViewMode {
    Browsing,
    Writing {
        to: Addressee,
        draft: String,
    },
    /// With no target, all that the holder has.
    Releasing {
        holder: String,
        target: Option<Target>,
    },
    Reading {
        title: String,
        lines: Vec<String>,
        top: usize,
    },
}

pub enum Addressee {
    All,
    Session(String),
    Question(DiscussionId),
}

impl std::fmt::Display for Addressee {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::All => f.write_str("all"),
            Self::Session(name) => f.write_str(name),
            Self::Question(id) => id.fmt(f),
        }
    }
}

#[derive(PartialEq, Eq)]
pub enum Flow {
    Continue,
    Quit,
}

impl App {
    pub fn new(repo: Repo, room: &Dashboard) -> Self {
        let panels = panels::all(room);
        let selections = vec![ListState::default(); panels.len()];
        Self { repo, panels, selections, focus: 0, mode: ViewMode::Browsing, status: None }
    }

    pub fn update(&mut self, room: Result<Dashboard>) {
        let fresh = match room {
            Ok(room) => panels::all(&room),
            Err(error) => return self.status = Some(Err(error)),
        };
        // Only the panel in focus follows its selection. The others show their newest rows.
        let key = self.selected().map(|row| &row.key);
        let moved = fresh[self.focus].rows.iter().position(|row| Some(&row.key) == key);
        self.panels = fresh;
        self.select(moved.unwrap_or(self.position()));
    }

    pub fn press(&mut self, key: KeyEvent) -> Flow {
        let is_control = key.modifiers.contains(KeyModifiers::CONTROL);
        self.status = None;
        match (&mut self.mode, key.code) {
            (_, KeyCode::Char('c')) if is_control => return Flow::Quit,
            (ViewMode::Browsing, KeyCode::Char('q')) => return Flow::Quit,
            (ViewMode::Browsing, code) => self.status = self.browse(code).err().map(Err),
            (ViewMode::Writing { draft, .. }, KeyCode::Char('u')) if is_control => draft.clear(),
            (ViewMode::Writing { draft, .. }, KeyCode::Char(c)) if !is_control => draft.push(c),
            (ViewMode::Writing { draft, .. }, KeyCode::Backspace) => drop(draft.pop()),
            (ViewMode::Writing { .. }, KeyCode::Enter)
            | (ViewMode::Releasing { .. }, KeyCode::Char('y')) => {
                let outcome = self.submit();
                // A note that was not sent is kept, to be sent again.
                if outcome.is_ok() || matches!(self.mode, ViewMode::Releasing { .. }) {
                    self.mode = ViewMode::Browsing;
                }
                self.status = Some(outcome);
            }
            (ViewMode::Releasing { .. }, _)
            | (_, KeyCode::Esc)
            | (ViewMode::Reading { .. }, KeyCode::Char('q') | KeyCode::Enter) => {
                self.mode = ViewMode::Browsing;
            }
            (ViewMode::Reading { top, .. }, code) => {
                *top = top.saturating_add_signed(lines_moved(code));
            }
            (ViewMode::Writing { .. }, _) => {}
        }
        Flow::Continue
    }

    pub fn paste(&mut self, pasted: &str) {
        if let ViewMode::Writing { draft, .. } = &mut self.mode {
            draft.push_str(&text::plain(pasted));
        }
    }

    fn browse(&mut self, code: KeyCode) -> Result<()> {
        let session = self.selected().and_then(|row| row.session.clone());
        let require_session = || Error::new("select a session or a claim first");
        match code {
            KeyCode::Tab | KeyCode::Right | KeyCode::Char('l') => self.move_focus(1),
            KeyCode::BackTab | KeyCode::Left | KeyCode::Char('h') => {
                self.move_focus(self.panels.len() - 1);
            }
            KeyCode::Char('n') => {
                let question =
                    self.selected().and_then(|row| row.question).map(Addressee::Question);
                let session = session.filter(|name| name != "you").map(Addressee::Session);
                let to = question.or(session).unwrap_or(Addressee::All);
                self.mode = ViewMode::Writing { to, draft: String::new() };
            }
            KeyCode::Char('a') => {
                self.mode = ViewMode::Writing { to: Addressee::All, draft: String::new() }
            }
            KeyCode::Char('r') => {
                let target = self.selected().and_then(|row| row.claim.clone());
                let holder = session.filter(|_| target.is_some() || self.focus == 0);
                self.mode =
                    ViewMode::Releasing { holder: holder.ok_or_else(require_session)?, target };
            }
            KeyCode::Char('d') => {
                let (name, room) = (session.ok_or_else(require_session)?, self.open_room()?);
                let diff = room.recovery().diff_of(&room.recovery().require_named(&name)?, None)?;
                let diff = if diff.is_empty() { "No unfinished work" } else { &diff };
                self.show_text(format!("Diff of {name}"), diff);
            }
            KeyCode::Enter => {
                let Some(row) = self.selected() else { return Ok(()) };
                let detail = match row.item {
                    Some(id) => self.open_room()?.sharing().read_item(id).map(|shown| {
                        let file = shown.path.map(|path| format!("File: {}\n", path.display()));
                        format!("{}\n{}{}", shown.item, file.unwrap_or_default(), shown.text)
                    })?,
                    None => row.detail.clone(),
                };
                self.show_text(self.panels[self.focus].title.to_owned(), &detail);
            }
            code => self.select(self.position().saturating_add_signed(lines_moved(code))),
        }
        Ok(())
    }

    /// Sends the note, or releases the claims.
    fn submit(&self) -> Result<String> {
        let room = self.open_room()?;
        let person = room.person()?;
        match &self.mode {
            ViewMode::Writing { to: Addressee::Question(id), draft } => {
                person.board().answer_question(*id, &person.room.sanitize(draft)?)?;
                room.sharing().wake_by_command().map(|()| format!("Answered {id}"))
            }
            ViewMode::Writing { to, draft } => {
                let to = Some(to.to_string());
                let sent = person.sharing().send_note(&NoteDraft {
                    text: draft,
                    to: to.as_deref(),
                    reply_to: None,
                    pin: None,
                })?;
                room.sharing().wake_by_command()?;
                let names = text::list(sent.queued_for.iter().map(|(name, _)| name), 4);
                let names = if names.is_empty() { "whoever joins within the hour" } else { &names };
                Ok(format!("{} is queued for {names}", sent.id))
            }
            ViewMode::Releasing { holder, target } => {
                let released = person.claims().release(target.as_slice(), Some(holder))?;
                Ok(format!("Released {} of {holder}", text::count(released.len(), "claim")))
            }
            ViewMode::Browsing | ViewMode::Reading { .. } => Ok(String::new()),
        }
    }

    fn open_room(&self) -> Result<Room> {
        Room::open(self.repo.clone(), Environment::read(), room::BUSY_TIMEOUT)
    }

    fn show_text(&mut self, title: String, content: &str) {
        let lines = text::plain(content).lines().map(|line| line.replace('\t', "    ")).collect();
        self.mode = ViewMode::Reading { title, lines, top: 0 };
    }

    fn move_focus(&mut self, steps: usize) {
        self.selections[self.focus] = ListState::default();
        self.focus = (self.focus + steps) % self.panels.len();
    }

    pub fn position(&self) -> usize {
        self.selections[self.focus].selected().unwrap_or(0)
    }

    fn selected(&self) -> Option<&Row> {
        self.panels[self.focus].rows.get(self.position())
    }

    pub fn select(&mut self, position: usize) {
        let last = self.panels[self.focus].rows.len().checked_sub(1);
        self.selections[self.focus].select(last.map(|last| position.min(last)));
    }
}

/// How many lines a key moves by.
fn lines_moved(code: KeyCode) -> isize {
    match code {
        KeyCode::Down | KeyCode::Char('j') => 1,
        KeyCode::Up | KeyCode::Char('k') => -1,
        KeyCode::PageDown | KeyCode::Char(' ') => PAGE,
        KeyCode::PageUp | KeyCode::Char('b') => -PAGE,
        KeyCode::End | KeyCode::Char('G') => isize::MAX,
        KeyCode::Home | KeyCode::Char('g') => isize::MIN,
        _ => 0,
    }
}
