//! Lays the view out on a screen of any size.

use ratatui::Frame;
use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::{Color, Modifier};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, Borders, List, Paragraph, Wrap};

use super::app::{App, ViewMode};
use super::panels::{ACCENT, BAD, FAINT, GOOD, PLAIN, STRONG};
use crate::text;

/// Below this, only the panel in focus is shown.
const SMALLEST_GRID: (u16, u16) = (60, 16);
const KEYS: &str = "tab panel  enter open  n note  a note to all  r release  d diff  q quit";

#[derive(Clone, Copy)]
pub struct TerminalSupport {
    pub has_colour: bool,
    pub is_ascii: bool,
}

pub fn draw(frame: &mut Frame<'_>, app: &mut App, support: TerminalSupport) {
    let [body, footer] =
        Layout::vertical([Constraint::Fill(1), Constraint::Length(1)]).areas(frame.area());
    if let ViewMode::Reading { title, lines, top } = &mut app.mode {
        reader(frame, body, title, lines, top);
    } else {
        app.select(app.position());
        for (index, area) in panel_areas(app, body) {
            panel(frame, area, app, index);
        }
    }
    bottom_line(frame, footer, app);
    strip_unsupported(frame.buffer_mut(), support);
}

fn panel_areas(app: &App, body: Rect) -> Vec<(usize, Rect)> {
    if body.width < SMALLEST_GRID.0 || body.height < SMALLEST_GRID.1 {
        return vec![(app.focus, body)];
    }
    let sessions = u16::try_from(app.panels[0].rows.len()).unwrap_or(u16::MAX);
    let top = Constraint::Length(sessions.clamp(1, body.height / 3) + 1);
    let pairs = std::iter::repeat_n(Constraint::Fill(1), app.panels.len() / 2);
    let rows = Layout::vertical([top].into_iter().chain(pairs)).split(body);
    let halves =
        |row: &Rect| Layout::horizontal([Constraint::Fill(1); 2]).spacing(2).areas::<2>(*row);
    [rows[0]].into_iter().chain(rows[1..].iter().flat_map(halves)).enumerate().collect()
}

fn panel(frame: &mut Frame<'_>, area: Rect, app: &mut App, index: usize) {
    let (panel, has_focus) = (&app.panels[index], index == app.focus);
    let count =
        if panel.rows.is_empty() { String::new() } else { format!(" {}", panel.rows.len()) };
    let mut block = heading(&format!("{}{count}", panel.title), has_focus);
    if index == 0 {
        let root = &app.repo.here().root;
        let project = text::plain(&root.file_name().unwrap_or_default().to_string_lossy());
        block = block.title_top(Line::styled(format!(" huddle: {project}"), PLAIN).right_aligned());
    }
    if panel.rows.is_empty() {
        return frame.render_widget(
            Paragraph::new(Line::styled(panel.when_empty, FAINT)).block(block),
            area,
        );
    }
    let rows = panel.rows.iter().map(|row| Line::from(row.cells.clone()));
    let list = List::new(rows).block(block).highlight_style(PLAIN.add_modifier(Modifier::REVERSED));
    frame.render_stateful_widget(list, area, &mut app.selections[index]);
    let shown = panel.rows.iter().skip(app.selections[index].offset());
    for (row, y) in shown.zip(area.top() + 1..area.bottom()) {
        if row.cells.iter().map(Span::width).sum::<usize>() > usize::from(area.width) + 1 {
            let edge = frame.buffer_mut().cell_mut((area.right().saturating_sub(1), y));
            if let Some(cell) = edge {
                cell.set_char('…');
            }
        }
    }
}

/// The focus shows in the text too, for terminals that have no styles.
fn heading(title: &str, has_focus: bool) -> Block<'static> {
    let title = if has_focus {
        Span::styled(format!("[{title}] "), STRONG.patch(ACCENT))
    } else {
        Span::styled(format!("{title} "), STRONG)
    };
    Block::new()
        .borders(Borders::TOP)
        .border_style(FAINT)
        .title(title)
        .title_style(PLAIN.remove_modifier(Modifier::DIM))
}

fn reader(frame: &mut Frame<'_>, area: Rect, title: &str, lines: &[String], top: &mut usize) {
    let (width, height) =
        (usize::from(area.width).max(1), usize::from(area.height).saturating_sub(1));
    // The last page starts where the lines, wrapped, still fit.
    let mut space = height;
    let fits = |line: &&String| {
        let needed = line.chars().count().div_ceil(width).max(1);
        space.checked_sub(needed).inspect(|left| space = *left).is_some()
    };
    let last_page = lines.iter().rev().take_while(fits).count().max(1);
    *top = (*top).min(lines.len().saturating_sub(last_page));
    let styled = lines.iter().skip(*top).take(height).map(|line| match line.as_bytes() {
        [b'+', b'+', b'+', ..] | [b'-', b'-', b'-', ..] => Line::styled(line, STRONG),
        [b'+', ..] => Line::styled(line, GOOD),
        [b'-', ..] => Line::styled(line, BAD),
        [b'@', b'@', ..] => Line::styled(line, ACCENT),
        _ => Line::raw(line),
    });
    let block = heading(&format!("{title}, line {} of {}", *top + 1, lines.len()), true);
    frame.render_widget(
        Paragraph::new(styled.collect::<Vec<_>>()).wrap(Wrap { trim: false }).block(block),
        area,
    );
}

fn bottom_line(frame: &mut Frame<'_>, area: Rect, app: &App) {
    let one_line = |text: &str| text::plain(text).replace(['\n', '\t'], " ");
    let line = match (&app.status, &app.mode) {
        (Some(Ok(outcome)), _) => Line::styled(one_line(outcome), GOOD),
        (Some(Err(error)), _) => {
            Line::styled(format!("error: {}", one_line(&error.to_string())), BAD)
        }
        (None, ViewMode::Browsing) => Line::styled(KEYS, FAINT),
        (None, ViewMode::Reading { .. }) => {
            Line::styled("up/down scroll  space page  esc back", FAINT)
        }
        (None, ViewMode::Releasing { holder, target }) => {
            let what = target.as_ref().map_or("every claim".to_owned(), ToString::to_string);
            Line::styled(
                one_line(&format!("y to release, any other key to keep: {holder}'s {what}")),
                STRONG,
            )
        }
        (None, ViewMode::Writing { to, draft }) => {
            let label = format!("To {to} (enter sends, esc drops): ");
            let line = Line::from(vec![Span::styled(label, STRONG), Span::raw(one_line(draft))]);
            let end = u16::try_from(line.width()).unwrap_or(u16::MAX);
            let hidden = end.saturating_sub(area.width.saturating_sub(1));
            frame.set_cursor_position((area.x + end - hidden, area.y));
            return frame.render_widget(Paragraph::new(line).scroll((0, hidden)), area);
        }
    };
    frame.render_widget(line, area);
}

/// Takes out what this terminal cannot show, whoever drew it.
fn strip_unsupported(buffer: &mut Buffer, support: TerminalSupport) {
    for cell in &mut buffer.content {
        if !support.has_colour {
            cell.set_fg(Color::Reset);
        }
        if support.is_ascii && !cell.symbol().is_ascii() {
            cell.set_char(match cell.symbol() {
                "─" => '-',
                "…" => '~',
                _ => '?',
            });
        }
    }
}
