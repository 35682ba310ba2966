//! What the view is showing, and what each key does. It only decides: whatever takes time is handed
//! back as an [`AppEffect`].

use std::path::{Path, PathBuf};

use ratatui::crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::attachment::{RowAttachment, Section};
use super::document::Document;
use super::editor::TextEditor;
use super::grid::{Grid, PanelKind};
use super::popup::{HandoffChoice, Popup, PopupOutcome};
use super::row::Row;
use super::snapshot::{RepositoryGlance, RoomSnapshot, SessionCosts};
use super::theme::Palette;
use super::writes::{Addressee, RoomWrite};
use super::{keys, panels};
use crate::error::{Error, Result};
use crate::ids::SessionName;
use crate::sessions::{Session, SessionState};

const PAGE: isize = 15;

/// It shows `room` if there is one, and otherwise `repositories`. A reader covers the panels, and a
/// popup covers both and takes every key.
#[derive(Default)]
pub struct App {
    /// `Some` under `--all`.
    repositories: Option<Vec<RepositoryGlance>>,
    room: Option<ShownRoom>,
    pub header: Row,
    pub grid: Grid,
    pub reader: Option<Reader>,
    pub popup: Option<Popup>,
    /// The last popup whose command has not succeeded, so that a commit's message is not lost.
    pub unfinished: Option<Popup>,
    /// Whether the last frame had space for the preview.
    pub has_preview: bool,
    /// The last attachment to be loaded, as it came and as it is drawn.
    loaded: Option<(RowAttachment, Vec<Section>, Document)>,
    /// The outcome of the last action, until the next key.
    pub status: Option<Result<String>>,
    /// Why what is shown is out of date, until a load succeeds.
    pub load_failure: Option<Error>,
}

struct ShownRoom {
    root: PathBuf,
    snapshot: Option<RoomSnapshot>,
    costs: SessionCosts,
    palette: Palette,
}

/// A text on the whole screen.
pub struct Reader {
    pub title: String,
    pub text: Document,
    pub attachment: Option<RowAttachment>,
    pub top: usize,
}

pub enum AppEffect {
    Quit,
    Write(RoomWrite),
    /// The arguments of a `huddle` command, to be run on the terminal.
    Run(Vec<String>),
}

impl App {
    pub fn of_room(root: PathBuf) -> Self {
        let mut app = Self::default();
        app.show(Some(root));
        app
    }

    /// The checkout whose room is shown.
    pub fn root(&self) -> Option<&Path> {
        self.room.as_ref().map(|room| room.root.as_path())
    }

    pub fn can_go_back(&self) -> bool {
        self.repositories.is_some() && self.room.is_some()
    }

    pub fn set_repositories(&mut self, loaded: Result<Vec<RepositoryGlance>>) {
        let failure = loaded.map(|all| self.repositories = Some(all)).err();
        if self.room.is_none() {
            self.load_failure = failure;
        }
    }

    pub fn set_snapshot(&mut self, loaded: Result<RoomSnapshot>) {
        let Some(room) = &mut self.room else { return };
        let keep = |snapshot: RoomSnapshot| {
            room.palette.assign(&snapshot.sessions().map(|it| &it.name).collect::<Vec<_>>());
            room.snapshot = Some(snapshot);
        };
        self.load_failure = loaded.map(keep).err();
    }

    pub fn set_costs(&mut self, costs: SessionCosts) {
        if let Some(room) = &mut self.room {
            room.costs = costs;
        }
    }

    /// Makes the rows anew, from the latest that is known and the present time.
    pub fn refresh_rows(&mut self) {
        let (header, panels) = match (&self.room, &self.repositories) {
            (Some(ShownRoom { root, snapshot: Some(snapshot), costs, palette }), all) => {
                let others = all.iter().flatten().filter(|it| it.root != *root);
                panels::of_room(
                    root,
                    snapshot,
                    costs,
                    palette,
                    others.flat_map(|it| &it.needs).count(),
                )
            }
            (None, Some(all)) => panels::of_repositories(all),
            _ => (Row::default(), Vec::new()),
        };
        self.header = header;
        self.grid.update(panels);
    }

    /// The attachment that is on screen, or would be if it were loaded.
    pub fn wanted_attachment(&self) -> Option<&RowAttachment> {
        match &self.reader {
            Some(reader) => reader.attachment.as_ref(),
            None => self.grid.selected().filter(|_| self.has_preview)?.attachment.as_ref(),
        }
    }

    pub fn set_attachment(&mut self, attachment: RowAttachment, loaded: Result<Vec<Section>>) {
        let sections =
            loaded.unwrap_or_else(|error| vec![Section::Text(format!("error: {error}"))]);
        let is_known = matches!(&self.loaded, Some((old, known, _)) if *old == attachment && *known == sections);
        if let Some(room) = self.room.as_ref().filter(|_| !is_known) {
            let document = Document::of_sections(&sections, &room.palette);
            self.loaded = Some((attachment, sections, document));
        }
    }

    /// The reader, and the wanted attachment if it has been loaded.
    pub fn documents(&mut self) -> (Option<&mut Reader>, Option<&mut Document>) {
        let is_loaded = self.loaded.as_ref().map(|it| &it.0) == self.wanted_attachment();
        (self.reader.as_mut(), self.loaded.as_mut().filter(|_| is_loaded).map(|it| &mut it.2))
    }

    pub fn finish_write(&mut self, write: RoomWrite, outcome: Result<String>) {
        // A note that was not sent is kept, to be sent again.
        if let (RoomWrite::Note { to, text }, Err(_), None) = (write, &outcome, &self.popup) {
            let mut editor = TextEditor::default();
            editor.paste(&text);
            self.popup = Some(Popup::Note { to, editor });
        }
        self.status = Some(outcome);
    }

    pub fn paste(&mut self, pasted: &str) {
        if let Some(popup) = &mut self.popup {
            popup.paste(pasted);
        }
    }

    pub fn press(&mut self, key: KeyEvent) -> Option<AppEffect> {
        let is_control = key.modifiers.contains(KeyModifiers::CONTROL);
        self.status = None;
        if is_control && key.code == KeyCode::Char('c') {
            return Some(AppEffect::Quit);
        }
        if let Some(mut popup) = self.popup.take() {
            match popup.press(key) {
                PopupOutcome::Open => self.popup = Some(popup),
                PopupOutcome::Cancelled => {}
                PopupOutcome::Write(write) => return Some(AppEffect::Write(write)),
                PopupOutcome::Run(arguments) => {
                    self.unfinished = Some(popup);
                    return Some(AppEffect::Run(arguments));
                }
            }
        } else if let Some(reader) = &mut self.reader {
            match key.code {
                KeyCode::Esc | KeyCode::Enter | KeyCode::Char('q' | '?') => self.reader = None,
                code => reader.top = reader.top.saturating_add_signed(lines_moved(code)),
            }
        } else if !is_control {
            return self.browse(key.code).map_err(|error| self.status = Some(Err(error))).ok()?;
        }
        None
    }

    fn browse(&mut self, code: KeyCode) -> Result<Option<AppEffect>> {
        let row = self.grid.selected().cloned().unwrap_or_default();
        match code {
            KeyCode::Char('q') => return Ok(Some(AppEffect::Quit)),
            KeyCode::Char('?') => self.read("Keys", &keys::help(), None),
            KeyCode::Tab | KeyCode::Right | KeyCode::Char('l') => self.grid.move_focus(true),
            KeyCode::BackTab | KeyCode::Left | KeyCode::Char('h') => self.grid.move_focus(false),
            KeyCode::Esc if self.can_go_back() => self.show(None),
            KeyCode::Enter if row.repository.is_some() => self.show(row.repository),
            KeyCode::Enter => {
                if let Some(panel) = self.grid.selected().and(self.grid.focused()) {
                    self.read(panel.title(), &row.detail, row.attachment);
                }
            }
            code if lines_moved(code) != 0 => self.grid.move_selection(lines_moved(code)),
            KeyCode::Char(key) if self.room.is_some() => return self.act_on(row, key),
            _ => {}
        }
        Ok(None)
    }

    fn act_on(&mut self, row: Row, key: char) -> Result<Option<AppEffect>> {
        let session = || row.session.clone().ok_or_else(|| Error::new("select a session first"));
        let agent = || {
            let not_agents = || Error::new("select an agent's session first");
            row.session.clone().filter(|name| !name.is_person()).ok_or_else(not_agents)
        };
        let editor = TextEditor::default();
        match key {
            'n' => {
                let to = match (row.question, agent()) {
                    (Some(id), Ok(asker)) => Addressee::Question { id, asker },
                    (None, Ok(name)) => Addressee::Session(name),
                    (_, Err(_)) => Addressee::All,
                };
                self.popup = Some(Popup::Note { to, editor });
            }
            'a' => self.popup = Some(Popup::Note { to: Addressee::All, editor }),
            'm' => return Ok(Some(AppEffect::Write(RoomWrite::MarkNotesRead))),
            'r' if row.claim.is_some() || self.grid.focused().is_some_and(PanelKind::leads) => {
                self.popup = Some(Popup::Release { holder: session()?, target: row.claim });
            }
            'r' => return Err(Error::new("select a session or a claim first")),
            'd' => {
                let name = session()?;
                self.read(&format!("Diff of {name}"), "", Some(RowAttachment::SessionDiff(name)));
            }
            'D' => self.read("Diff by author", "", Some(RowAttachment::WholeDiff)),
            'c' => {
                let session = session()?;
                let is_draft = |it: &mut Popup| matches!(it, Popup::Commit { session: its, .. } if *its == session);
                let draft = self.unfinished.take_if(is_draft);
                self.popup = draft.or(Some(Popup::Commit { session, editor }));
            }
            'u' => return Ok(Some(AppEffect::Run(vec!["undo".into(), agent()?.to_string()]))),
            'H' => self.popup = Some(self.ask_whom_to_hand(agent()?)?),
            'L' => {
                let missing =
                    || Error::new("select an attached branch, or a session in one, first");
                self.popup = Some(Popup::Land(row.worktree.ok_or_else(missing)?));
            }
            _ => {}
        }
        Ok(None)
    }

    /// Offers the other live sessions in its checkout, and then the agents that are connected.
    fn ask_whom_to_hand(&self, from: SessionName) -> Result<Popup> {
        let snapshot = self.room.iter().flat_map(|room| &room.snapshot);
        let all = snapshot.clone().flat_map(RoomSnapshot::sessions).collect::<Vec<_>>();
        let checkout = all.iter().find(|it| it.name == from).map(|it| &it.checkout);
        let can_take_it = |it: &&&Session| {
            it.name != from
                && Some(&it.checkout) == checkout
                && it.state != SessionState::Ended
                && !it.is_worker()
        };
        let sessions = all.iter().filter(can_take_it).map(|it| HandoffChoice {
            name: it.name.to_string(),
            about: format!("({}) {}", it.state.word(), panels::task_of(it)),
        });
        let connected = snapshot.flat_map(|it| &it.connected);
        let installed = connected.filter(|agent| agent.profile().find_cli().is_some());
        let agents = installed.map(|agent| HandoffChoice {
            name: agent.id().to_owned(),
            about: format!("opens {} on this terminal", agent.profile().title),
        });
        let choices: Vec<_> = sessions.chain(agents).collect();
        if choices.is_empty() {
            return Err(Error::new("no other session is here, and no agent is connected"));
        }
        Ok(Popup::Handoff { from, choices, position: 0 })
    }

    fn read(&mut self, title: &str, text: &str, attachment: Option<RowAttachment>) {
        let (title, text) = (title.to_owned(), Document::of_text(text));
        self.reader = Some(Reader { title, text, attachment, top: 0 });
    }

    /// Shows a checkout's room, or the list of repositories with the one just left selected.
    fn show(&mut self, root: Option<PathBuf>) {
        let shown = root.map(|root| ShownRoom {
            root,
            snapshot: None,
            costs: SessionCosts::default(),
            palette: Palette::default(),
        });
        let left = self.room.take().map(|room| room.root);
        *self = Self { repositories: self.repositories.take(), room: shown, ..Self::default() };
        self.refresh_rows();
        self.grid.select_first(|row| left.is_some() && row.repository == left);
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
