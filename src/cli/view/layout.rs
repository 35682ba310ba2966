//! Shares the screen out among the panels, by how much each has to show.

use ratatui::layout::{Constraint, Layout, Rect};

use super::grid::{Grid, Panel, PanelKind};
use super::row::Row;

/// Below this width, only the panel in focus is shown.
const NARROWEST_GRID: u16 = 60;
/// From this width on, the selected row is previewed beside the panels.
const NARROWEST_WITH_PREVIEW: u16 = 120;
/// A heading and one row.
const LEAST_HEIGHT: usize = 2;
/// A panel below the leading ones asks for no more, and scrolls. The feed has what is left over.
const USUAL_HEIGHT: usize = 9;
/// The column that marks the selected row.
pub const MARKER_WIDTH: u16 = 1;

#[derive(Default)]
pub struct Placement {
    /// Each shown panel's index in the grid, and its area.
    pub panels: Vec<(usize, Rect)>,
    pub preview: Option<Rect>,
    /// Whether rows may take two lines.
    pub is_roomy: bool,
}

/// One panel across a column, or two side by side.
struct Band {
    panels: Vec<usize>,
    wanted: usize,
    leads: bool,
}

pub fn place(grid: &Grid, body: Rect) -> Placement {
    let (height, has_preview) = (usize::from(body.height), body.width >= NARROWEST_WITH_PREVIEW);
    let column = if has_preview { body.width / 2 } else { body.width };
    let wanted = |bands: &[Band]| bands.iter().map(|band| band.wanted).sum::<usize>();

    let mut bands = stack(grid, true, None);
    let leading = bands.iter().take_while(|band| band.leads).count();
    let is_roomy = wanted(&bands) <= height || wanted(&bands[..leading]) <= height * 2 / 5;
    bands = stack(grid, is_roomy, None);
    if wanted(&bands) > height {
        bands = stack(grid, is_roomy, Some(usize::from(column / 2).saturating_sub(2)));
    }
    if body.width < NARROWEST_GRID || bands.len() * LEAST_HEIGHT > height {
        let focused = grid.focused().map(|_| (grid.focus, body));
        return Placement { panels: Vec::from_iter(focused), ..Placement::default() };
    }

    let mut placement = Placement { is_roomy, ..Placement::default() };
    let mut rest = body;
    for (band, height) in bands.iter().zip(share(&bands, height)) {
        if has_preview && !band.leads && placement.preview.is_none() {
            let sides = Layout::horizontal([Constraint::Length(column), Constraint::Fill(1)]);
            let [left, right] = sides.spacing(1).areas(rest);
            (rest, placement.preview) = (left, Some(right));
        }
        let height = u16::try_from(height).unwrap_or(u16::MAX);
        let [area, below] =
            Layout::vertical([Constraint::Length(height), Constraint::Fill(1)]).areas(rest);
        let sides = Layout::horizontal(band.panels.iter().map(|_| Constraint::Fill(1))).spacing(1);
        placement.panels.extend(band.panels.iter().copied().zip(sides.split(area).iter().copied()));
        rest = below;
    }
    placement
}

/// The bands from the top down. With `half_width`, small panels whose names fit it go in pairs.
fn stack(grid: &Grid, is_roomy: bool, half_width: Option<usize>) -> Vec<Band> {
    let can_pair = |Panel { kind, rows }: &Panel| {
        let widest = rows.iter().map(Row::least_width).max().unwrap_or(0);
        !kind.leads() && *kind != PanelKind::Activity && half_width.is_some_and(|it| widest <= it)
    };
    let mut bands: Vec<Band> = Vec::new();
    for (index, panel) in grid.panels.iter().enumerate() {
        let (leads, lines) = (panel.kind.leads(), panel.rows.iter().map(|it| it.height(is_roomy)));
        let most = if leads { usize::MAX } else { USUAL_HEIGHT };
        let wanted = (1 + lines.sum::<usize>()).clamp(LEAST_HEIGHT, most);
        match bands.last_mut() {
            Some(band)
                if band.panels.len() == 1
                    && grid.panels[index - 1..=index].iter().all(can_pair) =>
            {
                band.panels.push(index);
                band.wanted = band.wanted.max(wanted);
            }
            _ => bands.push(Band { panels: vec![index], wanted, leads }),
        }
    }
    bands
}

/// Deals out lines one at a time: first to the leading bands, then to the others, and then as a
/// blank under each. The last band has what is left.
fn share(bands: &[Band], height: usize) -> Vec<usize> {
    let mut heights = vec![LEAST_HEIGHT; bands.len()];
    let mut spare = height - LEAST_HEIGHT * bands.len();
    for leads in [true, false] {
        let is_short = |at: &usize, heights: &[usize]| {
            bands[*at].leads == leads && heights[*at] < bands[*at].wanted
        };
        while spare > 0
            && let Some(at) =
                (0..bands.len()).filter(|at| is_short(at, &heights)).min_by_key(|at| heights[*at])
        {
            heights[at] += 1;
            spare -= 1;
        }
    }
    if let Some((last, others)) = heights.split_last_mut() {
        let blank = usize::from(spare >= others.len());
        *last += spare - blank * others.len();
        for height in others {
            *height += blank;
        }
    }
    heights
}
