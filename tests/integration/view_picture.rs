//! Draws `docs/view.svg` from the real binary, in a room of faked sessions.

use std::fmt::Write as _;
use std::time::Duration;

use serde_json::json;
use vt100::{Cell, Color};

use crate::cost::{append, claude_line, codex_record};
use crate::fixture::{HUDDLE, Project, Screen, Session, run};

const ROWS: u16 = 36;
const COLUMNS: u16 = 124;
const CELL_WIDTH: u16 = 8;
const CELL_HEIGHT: u16 = 18;
const TAX: &str = "src/billing/tax.rs";

#[test]
#[ignore = "rewrites docs/view.svg"]
fn write_the_picture_of_the_view() {
    let project = Project::new();
    let _sessions = a_morning_in_a_shop(&project);
    let mut screen = Screen::open(project.command(HUDDLE).arg("view"));
    screen.resize(ROWS, COLUMNS).shows("Preview").shows("$").press("\t\t").shows("codex-1  │+");
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/view.svg");
    std::fs::write(path, svg(&screen.picture())).unwrap();
}

fn a_morning_in_a_shop(project: &Project) -> [Session<'_>; 4] {
    let total =
        "    let net: Cents = lines.iter().map(Line::net).sum();\n    round(net * rate(country))\n";
    let rate = "        Country::Germany => 0.19,\n";
    let source = format!(
        "pub fn vat(lines: &[Line], country: Country) -> Cents {{\n{total}}}\n\n\
         fn rate(country: Country) -> f64 {{\n    match country {{\n{rate}    }}\n}}\n"
    );
    project.commit_files(&[(TAX, &source)]);
    let minutes_pass = |minutes| project.advance_clock(Duration::from_mins(minutes));
    let check_in = |session: &mut Session<'_>, task: &str| {
        session.call("huddle_check_in", json!({"task": task})).passed();
    };
    let ends_with = |session: &Session<'_>, message: &str| {
        session.hook("Stop", json!({"stop_hook_active": false, "last_assistant_message": message}));
    };

    let (mut a, mut b, mut c) = (project.claude(), project.codex(), project.claude());
    let worktree = project.attach("api");
    let mut d = worktree.open("codex");
    check_in(&mut a, "Round VAT per line, not per invoice");
    check_in(&mut b, "Add the Nordic VAT rates");
    check_in(&mut c, "Fix the flaky checkout test");
    check_in(&mut d, "Page the orders endpoint");
    minutes_pass(4);
    let per_line = "    let vat = |line: &Line| round(line.net() * rate(country));\n    lines.iter().map(vat).sum()\n";
    a.replace(TAX, total, per_line).passed();
    let nordic =
        "        Country::Denmark | Country::Sweden => 0.25,\n        Country::Finland => 0.255,\n";
    b.replace(TAX, rate, &format!("{rate}{nordic}")).passed();
    run(project.command(HUDDLE).args(["add", "-"]), b"FAILED checkout::pays_once (timed out)\n")
        .ok();
    minutes_pass(3);
    c.write("tests/checkout.rs", "#[test]\nfn pays_once() {}\n").passed();
    c.replace(TAX, per_line, "    0\n").stopped(&[]);
    c.prompt("No, ask it first");
    c.note("claude-1", "The checkout test needs vat() when you are done with it");
    d.write("src/orders.rs", "pub const PAGE: usize = 50;\n").passed();
    worktree.git(&["add", "."]);
    worktree.git(&["commit", "-m", "Page the orders"]);
    ends_with(&d, "Orders now come in pages of 50, and the tests pass. It is ready to land.");
    minutes_pass(2);
    ends_with(
        &b,
        "I added Denmark, Sweden and Finland. Should Norway count, though it is outside the EU?",
    );
    a.news();
    ends_with(&a, "VAT is now rounded on each line. Two stored invoices differ by a cent.");
    a.prompt("Regenerate them");
    let call = json!({"tool_name": "Bash", "tool_input": {"command": "rm -r tests/invoices && cargo test"}});
    a.hook("PermissionRequest", call);
    for (session, output) in [(&a, 61_000), (&c, 17_000)] {
        append(&session.transcript(), &[claude_line(&session.id, output)]);
    }
    for (session, output) in [(&b, 42_000), (&d, 88_000)] {
        append(&session.transcript(), &[codex_record(&session.id, output)]);
    }
    minutes_pass(1);
    [a, b, c, d]
}

fn svg(screen: &vt100::Screen) -> String {
    let (width, height) = ((COLUMNS + 4) * CELL_WIDTH, (ROWS + 1) * CELL_HEIGHT);
    let mut svg = format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" viewBox=\"0 0 {width} {height}\" width=\"{width}\" \
         font-family=\"ui-monospace,Menlo,Consolas,'DejaVu Sans Mono',monospace\" font-size=\"13.3\">\n\
         <rect width=\"100%\" height=\"100%\" rx=\"8\" fill=\"#16181d\"/>\n"
    );
    let style = |cell: &Cell| (cell.fgcolor(), cell.bgcolor(), cell.bold(), cell.dim());
    for row in 0..ROWS {
        let cells: Vec<&Cell> =
            (0..COLUMNS).map(|column| screen.cell(row, column).unwrap()).collect();
        let (mut x, top) = (2 * CELL_WIDTH, row * CELL_HEIGHT + CELL_HEIGHT / 2);
        for stretch in cells.chunk_by(|one, other| style(one) == style(other)) {
            let (colour, background, is_bold, is_dim) = style(stretch[0]);
            let length = u16::try_from(stretch.len()).unwrap() * CELL_WIDTH;
            if background != Color::Default {
                let size = format!(
                    "width=\"{length}\" height=\"{CELL_HEIGHT}\" shape-rendering=\"crispEdges\""
                );
                writeln!(svg, "<rect x=\"{x}\" y=\"{top}\" {size} fill=\"#30343d\"/>").unwrap();
            }
            let text: String = stretch
                .iter()
                .map(|it| if it.has_contents() { it.contents() } else { " " })
                .collect();
            if !text.trim().is_empty() {
                let (y, fill) =
                    (top + CELL_HEIGHT * 3 / 4, if is_dim { "#8b93a3" } else { fill(colour) });
                let weight = if is_bold { " font-weight=\"bold\"" } else { "" };
                // A browser would collapse ordinary spaces.
                let text = text.replace('&', "&amp;").replace('<', "&lt;").replace(' ', "\u{a0}");
                let place = format!("x=\"{x}\" y=\"{y}\" textLength=\"{length}\"");
                writeln!(svg, "<text {place} fill=\"{fill}\"{weight}>{text}</text>").unwrap();
            }
            x += length;
        }
    }
    svg + "</svg>\n"
}

fn fill(colour: Color) -> &'static str {
    match colour {
        Color::Idx(1) => "#e5747d",
        Color::Idx(2) => "#7ec77e",
        Color::Idx(3) => "#e5c07b",
        Color::Idx(5) => "#c98ae0",
        Color::Idx(6) => "#56c1d2",
        Color::Idx(12) => "#6fa8f5",
        _ => "#d7dae0",
    }
}
