//! Lines up rows of plain text in columns.

use unicode_width::UnicodeWidthStr as _;

use super::terminal::{FAINT, paint};

/// The headings' line, and then one for each row.
pub fn lines<const N: usize>(headings: [&str; N], rows: &[[String; N]]) -> Vec<String> {
    let headings = headings.map(str::to_owned);
    let widths: [usize; N] = std::array::from_fn(|column| {
        rows.iter().chain([&headings]).map(|row| row[column].width()).max().unwrap_or(0)
    });
    let line = |row: &[String; N]| {
        let pad =
            |(cell, width): (&String, usize)| cell.clone() + &" ".repeat(width - cell.width());
        row.iter().zip(widths).map(pad).collect::<Vec<_>>().join("  ").trim_end().to_owned()
    };
    [paint(FAINT, line(&headings))].into_iter().chain(rows.iter().map(line)).collect()
}

/// `62%`
pub fn percent(share: f64) -> String {
    format!("{:.0}%", share * 100.0)
}
