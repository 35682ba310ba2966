//! The first page of `--all`: who needs the person anywhere, and then each repository.

use unicode_width::UnicodeWidthStr as _;

use super::sessions::{need_cells, state_of, task_of};
use crate::cli::terminal::home_path;
use crate::cli::view::grid::{Panel, PanelKind};
use crate::cli::view::row::{Cells, Row};
use crate::cli::view::snapshot::{RepositoryGlance, SessionNeed};
use crate::cli::view::theme::{ACCENT, BAD, FAINT, PLAIN, STRONG};
use crate::sessions::Session;
use crate::text;

const WIDEST_NAME: usize = 20;

/// The header, and the panels.
pub fn of_repositories(all: &[RepositoryGlance]) -> (Row, Vec<Panel>) {
    let width = all.iter().map(|it| name(it).width()).max().unwrap_or(0);
    let mut needs: Vec<_> =
        all.iter().flat_map(|it| it.needs.iter().map(move |need| (it, need))).collect();
    needs.sort_by_key(|(_, it)| it.need.since);
    let need_row =
        |(repository, SessionNeed { session, need }): (&RepositoryGlance, &SessionNeed)| {
            let cells = Cells::default().column(&name(repository), width, STRONG);
            Row {
                key: format!("{} {session}", repository.root.display()),
                cells: need_cells(cells.whole(session.as_str(), STRONG), need),
                repository: Some(repository.root.clone()),
                ..Row::default()
            }
        };
    let header =
        Cells::default().whole("huddle", STRONG.patch(ACCENT)).prose("all repositories", STRONG);
    let panels = vec![
        Panel { kind: PanelKind::NeedsYou, rows: needs.into_iter().map(need_row).collect() },
        Panel {
            kind: PanelKind::Repositories,
            rows: all.iter().map(|it| row(it, width)).collect(),
        },
    ];
    (Row { cells: header, ..Row::default() }, panels)
}

fn row(repository: &RepositoryGlance, width: usize) -> Row {
    let cells = Cells::default().column(&name(repository), width, STRONG);
    let add_session = |cells: Cells, session: &Session| {
        let is_in_need = repository.needs.iter().any(|it| it.session == session.name);
        let (state, style) = state_of(session, is_in_need);
        cells.whole(session.name.as_str(), PLAIN).column(&state, state.len() + 1, style)
    };
    let cells = match repository.sessions.as_deref() {
        Ok([]) => cells.prose("no sessions", FAINT),
        Ok([only]) => add_session(cells, only).prose(&task_of(only), PLAIN),
        Ok(sessions) => sessions.iter().fold(cells, add_session),
        Err(error) => cells.prose(&error.message, BAD),
    };
    Row {
        key: repository.root.display().to_string(),
        cells,
        aside: Cells::default().path(&home_path(&repository.root), FAINT),
        repository: Some(repository.root.clone()),
        ..Row::default()
    }
}

fn name(repository: &RepositoryGlance) -> String {
    let folder = repository.root.file_name().unwrap_or_default().to_string_lossy();
    text::headline(&folder, WIDEST_NAME).unwrap_or_default()
}
