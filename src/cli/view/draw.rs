//! Draws the view on a screen of any size.

use ratatui::Frame;
use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::{Color, Style};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, BorderType, Borders, Clear, Padding, Paragraph};

use super::app::App;
use super::document::Document;
use super::editor::TextEditor;
use super::grid::{Grid, PanelKind};
use super::keys::{self, KeyHint};
use super::layout::{self, MARKER_WIDTH};
use super::popup::{HandoffChoice, Popup};
use super::row::{Cells, Row};
use super::theme::{ACCENT, BAD, FAINT, GOOD, PLAIN, SELECTED, STRONG, URGENT};

const WIDEST_DIALOG: u16 = 90;
const MAX_DIALOG_LINES: usize = 10;

#[derive(Clone, Copy)]
pub struct TerminalSupport {
    pub has_colour: bool,
    pub is_ascii: bool,
}

pub fn draw(frame: &mut Frame<'_>, app: &mut App, support: TerminalSupport) {
    let lines = [Constraint::Length(1), Constraint::Fill(1), Constraint::Length(1)];
    let [header, body, footer] = Layout::vertical(lines).areas(frame.area());
    frame.render_widget(Paragraph::new(app.header.lines(header.width.into(), false)), header);
    if app.reader.is_some() {
        reader(frame, body, app);
    } else {
        let placement = layout::place(&app.grid, body);
        for (index, area) in placement.panels {
            panel(frame, area, &mut app.grid, index, placement.is_roomy);
        }
        app.has_preview = placement.preview.is_some();
        if let Some(area) = placement.preview {
            preview(frame, area, app);
        }
    }
    if let Some(open) = &app.popup {
        frame.buffer_mut().set_style(body, FAINT);
        popup(frame, body, open);
    }
    frame.render_widget(bottom_line(app, footer.width.into()), footer);
    strip_unsupported(frame.buffer_mut(), support);
}

fn panel(frame: &mut Frame<'_>, area: Rect, grid: &mut Grid, index: usize, is_roomy: bool) {
    let (kind, rows) = (grid.panels[index].kind, &grid.panels[index].rows);
    let selected = (index == grid.focus).then_some(grid.position);
    let is_marked = grid.selected().is_some();
    let space = usize::from(area.height.saturating_sub(1));
    let fitting = |rows: &mut dyn Iterator<Item = &Row>| {
        let mut used = 0;
        let fits = |row: &&Row| {
            used += row.height(is_roomy);
            used <= space
        };
        rows.take_while(fits).count().max(1)
    };
    if let Some(position) = selected.filter(|_| !rows.is_empty()) {
        let earliest = position + 1 - fitting(&mut rows[..=position].iter().rev());
        let last_page = rows.len() - fitting(&mut rows.iter().rev());
        grid.top = grid.top.min(last_page).clamp(earliest, position);
    }
    let top = if selected.is_some() { grid.top.min(rows.len()) } else { 0 };
    let end = rows.len().min(top + fitting(&mut rows[top..].iter()));

    let mut lines = Vec::new();
    for (position, row) in rows.iter().enumerate().take(end).skip(top) {
        let is_selected = is_marked && selected == Some(position);
        let marker = Span::styled(if is_selected { "▌" } else { " " }, ACCENT);
        for line in row.lines(area.width.saturating_sub(MARKER_WIDTH).into(), is_roomy) {
            if is_selected {
                let y = usize::from(area.y) + 1 + lines.len();
                let bar = Rect { y: cells(y), height: 1, ..area };
                frame.buffer_mut().set_style(bar.intersection(area), SELECTED);
            }
            lines.push([marker.clone()].into_iter().chain(line).collect());
        }
    }
    let when_empty = kind.when_empty().filter(|_| rows.is_empty());
    lines.extend(when_empty.map(|words| Line::styled(format!(" {words}"), FAINT)));

    let title = match rows.len() {
        count if count > 0 && kind != PanelKind::Activity => format!("{} {count}", kind.title()),
        _ => kind.title().to_owned(),
    };
    let style = if kind == PanelKind::NeedsYou { URGENT } else { STRONG };
    let mut block = heading(&title, style, selected.is_some());
    if end < rows.len() {
        block = block.title_top(Line::raw(format!(" {} more", rows.len() - end)).right_aligned());
    }
    frame.render_widget(Paragraph::new(lines).block(block), area);
}

/// The focus shows in the text too, for terminals that have no styles.
fn heading(title: &str, style: Style, has_focus: bool) -> Block<'static> {
    let style = style.not_dim();
    let title = if has_focus {
        Span::styled(format!("[{title}] "), ACCENT.patch(style))
    } else {
        Span::styled(format!("{title} "), style)
    };
    Block::new().borders(Borders::TOP).border_style(FAINT).title(title)
}

/// The start of what Enter would show. With nothing selected, the keys.
fn preview(frame: &mut Frame<'_>, area: Rect, app: &mut App) {
    let (title, text) = match app.grid.selected() {
        Some(row) => ("Preview", row.detail.clone()),
        None => ("Keys", keys::help()),
    };
    let block = heading(title, STRONG, false).padding(Padding::left(1));
    let (inner, mut text) = (block.inner(area), Document::of_text(&text));
    let lines = joined(&mut text, app.documents().1, inner.width).take(inner.height.into());
    frame.render_widget(Paragraph::new(lines.cloned().collect::<Vec<_>>()).block(block), area);
}

fn reader(frame: &mut Frame<'_>, area: Rect, app: &mut App) {
    let (Some(reader), attachment) = app.documents() else { return };
    let is_loading = reader.attachment.is_some() && attachment.is_none();
    let lines: Vec<_> = joined(&mut reader.text, attachment, area.width).collect();
    let height = usize::from(area.height.saturating_sub(1));
    reader.top = reader.top.min(lines.len().saturating_sub(height));
    let end = lines.len().min(reader.top + height);
    let place = if is_loading {
        " loading".into()
    } else {
        format!(" {}-{end} of {}", reader.top + 1, lines.len())
    };
    let block = heading(&reader.title, STRONG, true).title_top(Line::raw(place).right_aligned());
    let shown: Vec<_> = lines[reader.top..end].iter().map(|&line| line.clone()).collect();
    frame.render_widget(Paragraph::new(shown).block(block), area);
}

/// A text and its attachment, with a blank line between them.
fn joined<'a>(
    text: &'a mut Document,
    attachment: Option<&'a mut Document>,
    width: u16,
) -> impl Iterator<Item = &'a Line<'static>> {
    static BLANK: Line<'static> = Line { style: PLAIN, alignment: None, spans: Vec::new() };
    let text = text.lines(width.into());
    let attachment = attachment.map(|it| it.lines(width.into())).unwrap_or_default();
    text.iter()
        .chain((!text.is_empty() && !attachment.is_empty()).then_some(&BLANK))
        .chain(attachment)
}

fn popup(frame: &mut Frame<'_>, body: Rect, popup: &Popup) {
    let question = |frame: &mut Frame<'_>, title: &str, text: &str| {
        let lines = Document::of_text(text).lines(popup_width(body)).to_vec();
        popup_box(frame, body, title, lines, 0);
    };
    match popup {
        Popup::Note { to, editor } => editor_box(frame, body, &format!("To {to}"), editor),
        Popup::Commit { session, editor } => {
            editor_box(
                frame,
                body,
                &format!("Commit the work of {session}, with the message"),
                editor,
            );
        }
        Popup::Release { holder, target } => {
            let what = target.as_ref().map_or("every claim".to_owned(), ToString::to_string);
            question(frame, "Release", &format!("Release {holder}'s {what}?"));
        }
        Popup::Land(worktree) => {
            question(frame, "Land", &format!("Test {worktree}, and merge it if the tests pass?"));
        }
        Popup::Handoff { from, choices, position } => {
            let names = choices.iter().map(|it| it.name.len()).max().unwrap_or(0);
            let line = |(at, HandoffChoice { name, about }): (usize, &HandoffChoice)| {
                let (marker, style) = if at == *position { ("▌", ACCENT) } else { (" ", PLAIN) };
                let cells = Cells::default().column(name, names, STRONG.patch(style));
                let line = cells.prose(about, style).fit(popup_width(body).saturating_sub(1));
                [Span::styled(marker, style)].into_iter().chain(line).collect()
            };
            let lines = choices.iter().enumerate().map(line).collect();
            popup_box(frame, body, &format!("Hand the work of {from} to"), lines, *position);
        }
    }
}

fn editor_box(frame: &mut Frame<'_>, body: Rect, title: &str, editor: &TextEditor) {
    let wrapped = editor.wrap(popup_width(body));
    let lines = wrapped.lines.into_iter().map(Line::raw).collect();
    let line = popup_box(frame, body, title, lines, wrapped.row);
    if !line.is_empty() {
        frame.set_cursor_position((line.x + cells(wrapped.column).min(line.width - 1), line.y));
    }
}

/// Inside the border and its padding.
fn popup_width(body: Rect) -> usize {
    body.width.min(WIDEST_DIALOG).saturating_sub(4).into()
}

/// Scrolls to the line at `current`, and gives that line's area.
fn popup_box(
    frame: &mut Frame<'_>,
    body: Rect,
    title: &str,
    lines: Vec<Line<'_>>,
    current: usize,
) -> Rect {
    let height = cells(lines.len().min(MAX_DIALOG_LINES) + 2);
    let area = body.centered(Constraint::Length(WIDEST_DIALOG), Constraint::Length(height));
    let block = Block::bordered()
        .border_type(BorderType::Rounded)
        .border_style(ACCENT)
        .padding(Padding::horizontal(1))
        .title(Span::styled(format!(" {title} "), STRONG));
    let inner = block.inner(area);
    let top = (current + 1).saturating_sub(usize::from(inner.height).max(1));
    frame.render_widget(Clear, area);
    frame.render_widget(Paragraph::new(lines).scroll((cells(top), 0)).block(block), area);
    Rect { y: inner.y + cells(current - top), height: 1, ..inner }.intersection(inner)
}

fn bottom_line(app: &App, width: usize) -> Line<'static> {
    let words = |words: &str, style| Cells::default().prose(words, style).fit(width);
    match (&app.status, &app.load_failure) {
        (Some(Ok(outcome)), _) => return words(outcome, GOOD),
        (Some(Err(error)), _) | (None, Some(error)) => {
            return words(&format!("error: {error}"), BAD);
        }
        (None, None) => {}
    }
    let (hints, always): (Vec<KeyHint>, &[KeyHint]) = match (&app.popup, &app.reader) {
        (Some(Popup::Note { .. }), _) => {
            (vec![("alt-enter", "new line")], &[("enter", "send"), ("esc", "drop")])
        }
        (Some(Popup::Commit { .. }), _) => {
            (vec![("alt-enter", "new line")], &[("enter", "commit"), ("esc", "drop")])
        }
        (Some(Popup::Handoff { .. }), _) => {
            (vec![("up/down", "choose")], &[("enter", "hand off"), ("esc", "back")])
        }
        (Some(Popup::Release { .. } | Popup::Land(_)), _) => {
            (vec![], &[("y", "yes"), ("any other key", "no")])
        }
        (None, Some(_)) => (vec![("up/down", "scroll"), ("space", "page")], &[("esc", "back")]),
        (None, None) if app.grid.panels.is_empty() => return words("Loading…", FAINT),
        (None, None) if app.can_go_back() => {
            (keys::for_row(app.grid.selected()), &[("esc", "all"), ("?", "keys"), ("q", "quit")])
        }
        (None, None) => (keys::for_row(app.grid.selected()), &[("?", "keys"), ("q", "quit")]),
    };
    let spans = |(key, meaning): &KeyHint| {
        [Span::styled(*key, ACCENT), Span::styled(format!(" {meaning}  "), FAINT)]
    };
    let line_of =
        |count: usize| hints[..count].iter().chain(always).flat_map(spans).collect::<Line<'_>>();
    let fitting = (0..=hints.len()).rev().map(line_of).find(|line| line.width() <= width + 2);
    fitting.unwrap_or_else(|| line_of(0))
}

fn cells(count: usize) -> u16 {
    u16::try_from(count).unwrap_or(u16::MAX)
}

/// Takes out what this terminal cannot show, whoever drew it.
fn strip_unsupported(buffer: &mut Buffer, support: TerminalSupport) {
    for cell in &mut buffer.content {
        if !support.has_colour {
            cell.set_fg(Color::Reset).set_bg(Color::Reset);
        }
        if support.is_ascii && !cell.symbol().is_ascii() {
            cell.set_char(match cell.symbol() {
                "─" => '-',
                "│" => '|',
                "╭" | "╮" | "╰" | "╯" => '+',
                "▌" => '>',
                "…" => '~',
                _ => '?',
            });
        }
    }
}
