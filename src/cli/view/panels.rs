//! Turns the dashboard into the rows of each panel. All text passes through [`Row::cell`], which
//! removes control characters.

use ratatui::style::{Color, Modifier, Style};
use ratatui::text::Span;

use crate::board::discussion::Discussion;
use crate::board::task::{Task, TaskStatus};
use crate::claims::Target;
use crate::ids::{DiscussionId, ItemId};
use crate::landing::{Landing, LandingStage};
use crate::notes::Note;
use crate::render::{self, board};
use crate::room::claims::Peer;
use crate::room::dashboard::Dashboard;
use crate::room::worktrees::BranchState;
use crate::sessions::Session;
use crate::text;

const MAX_FINISHED: usize = 10;
const WIDEST_CELL: usize = 400;

pub const PLAIN: Style = Style::new();
pub const STRONG: Style = PLAIN.add_modifier(Modifier::BOLD);
pub const FAINT: Style = PLAIN.add_modifier(Modifier::DIM);
pub const GOOD: Style = PLAIN.fg(Color::Green);
pub const CAUTION: Style = PLAIN.fg(Color::Yellow);
pub const BAD: Style = PLAIN.fg(Color::Red);
pub const ACCENT: Style = PLAIN.fg(Color::Cyan);

pub struct Panel {
    pub title: &'static str,
    /// What it says when it has no rows.
    pub when_empty: &'static str,
    pub rows: Vec<Row>,
}

#[derive(Default)]
pub struct Row {
    /// Identifies the row across updates, so that the selection stays on it.
    pub key: String,
    pub cells: Vec<Span<'static>>,
    /// The full text, which Enter shows.
    pub detail: String,
    /// Whom a note or a diff is about, when this row is selected.
    pub session: Option<String>,
    pub claim: Option<Target>,
    pub item: Option<ItemId>,
    pub question: Option<DiscussionId>,
}

/// The first takes a row of the screen, and the others go in pairs.
pub fn all(room: &Dashboard) -> Vec<Panel> {
    let panel = |title, when_empty, rows| Panel { title, when_empty, rows };
    let peers = room.peers.iter().filter(|peer| !peer.session.is_person());
    let width = room.peers.iter().map(|peer| peer.session.name.as_str().len()).max().unwrap_or(0);
    let claims = room.peers.iter().flat_map(|peer @ Peer { session, claims, .. }| {
        claims.iter().map(move |claim| {
            let reason = claim.reason.as_ref().map(|reason| format!(", for {reason}"));
            let (name, age) = (&session.name, render::age(claim.claimed_at));
            Row {
                detail: format!(
                    "{name} has held {} for {age}{}",
                    peer.describe(claim),
                    reason.unwrap_or_default()
                ),
                claim: Some(claim.target.clone()),
                ..Row::of(session, format!("{name} {}", claim.target))
            }
            .padded(name.as_str(), width, STRONG)
            .cell(&peer.describe(claim), PLAIN)
        })
    });
    let stops = room.stops.iter().map(|stop| {
        let (session, age) = (&stop.session, render::age(stop.at));
        let (target, holder) = (text::list(&stop.targets, 1), text::list(&stop.holders, 1));
        let detail = format!("{age} ago, {session} {}", render::story::stopped(stop));
        Row {
            key: format!("{stop:?}"),
            detail,
            session: Some(session.to_string()),
            ..Row::default()
        }
        .padded(&age, 3, FAINT)
        .cell(session.as_str(), STRONG)
        .cell(&format!("at {target}"), PLAIN)
        .cell(&format!("({holder}'s)"), FAINT)
    });
    let findings = room.findings.iter().map(|finding| {
        let (key, detail) = (finding.id.to_string(), format!("{}: {}", finding.id, finding.detail));
        Row { key, detail, ..Row::default() }
            .cell(finding.kind.word(), CAUTION)
            .cell(&finding.path.to_string(), PLAIN)
            .cell(&finding.sides.join(", "), FAINT)
    });
    let items = room.screen.iter().map(|item| {
        Row { key: item.id.to_string(), item: Some(item.id), ..Row::default() }
            .cell(&item.id.to_string(), ACCENT)
            .cell(&item.title, PLAIN)
    });
    let waiting = room.branches.iter().filter(|branch| branch.has_work()).map(branch);
    vec![
        panel(
            "Sessions",
            "Nobody is here. Open an agent in this repository.",
            peers.map(|it| session(it, width)).collect(),
        ),
        panel("Board", "No tasks", tasks(&room.tasks)),
        panel("Questions", "None for you", room.discussions.iter().filter_map(question).collect()),
        panel("Claims", "Nothing is held", claims.collect()),
        panel("Stopped", "No collisions", stops.collect()),
        panel("Notes", "No notes", room.notes.iter().map(note).collect()),
        panel("Screen", "Share a log with `huddle add`", items.collect()),
        panel("Radar", "No open findings", findings.collect()),
        panel("Landings", "None yet", waiting.chain(room.landings.iter().map(landing)).collect()),
    ]
}

fn session(Peer { session, claims, .. }: &Peer, width: usize) -> Row {
    let (state, style) = if session.state.is_working() {
        ("working".to_owned(), GOOD)
    } else {
        (format!("idle {}", render::age(session.seen_at)), FAINT)
    };
    let prompt = session.prompt.as_ref().map(|prompt| format!("> {prompt}"));
    let task = session.task.clone().or(prompt).unwrap_or_default();
    let (name, place) = (&session.name, session.checkout.to_string());
    let held = text::list(claims.iter().map(|claim| &claim.target), usize::MAX);
    let detail =
        format!("{name} is {state}, in {place}\n{task}\nIt holds {}: {held}", claims.len());
    Row { detail, ..Row::of(session, name.to_string()) }
        .padded(name.as_str(), width, STRONG)
        .padded(&state, 8, style)
        .cell(if session.guarded { "" } else { "unguarded" }, CAUTION)
        .cell(&task, PLAIN)
        .cell(&session.progress.as_ref().map(|it| format!("({it})")).unwrap_or_default(), FAINT)
        .cell(&if session.checkout.is_main() { String::new() } else { format!("[{place}]") }, FAINT)
}

/// The unfinished ones first.
fn tasks(board: &[Task]) -> Vec<Row> {
    let row = |task: &Task| {
        let standing = board::standing(task);
        let (word, style) = match (task.status(), task.owner()) {
            (TaskStatus::Taken, Some(owner)) => {
                (format!("{} {}%", owner.name, task.progress), CAUTION)
            }
            (TaskStatus::Landing, _) => ("landing".to_owned(), CAUTION),
            (TaskStatus::InReview, _) => ("in review".to_owned(), CAUTION),
            (TaskStatus::Done, _) => ("done".to_owned(), GOOD),
            (TaskStatus::Stuck, _) => ("stuck".to_owned(), BAD),
            _ => (standing.split(' ').next().unwrap_or_default().to_owned(), FAINT),
        };
        Row {
            key: task.id.to_string(),
            detail: format!("{} is {standing}\n{}", task.id, text::block_quote(&task.spec.goal)),
            session: task.owner().map(|owner| owner.name.to_string()),
            ..Row::default()
        }
        .cell(&task.id.to_string(), ACCENT)
        .cell(&word, style)
        .cell(&task.spec.goal, PLAIN)
    };
    let finished = board.iter().rev().filter(|task| task.is_over()).take(MAX_FINISHED);
    board.iter().filter(|task| !task.is_over()).chain(finished).map(row).collect()
}

fn question(discussion: &Discussion) -> Option<Row> {
    let (id, (by, question)) = (discussion.id(), discussion.state.question.as_ref()?);
    let detail = format!(
        "{by} asks, in {id}:\n{}\nGo back and press n to answer",
        text::block_quote(question)
    );
    let row = Row { key: id.to_string(), detail, question: Some(id), ..Row::default() };
    Some(row.cell(by.name.as_str(), STRONG.patch(CAUTION)).cell(question, PLAIN))
}

fn note(note: &Note) -> Row {
    let recipient = note.recipient.as_ref().map_or("all", |name| name.as_str());
    let (route, age) = (format!("{}>{recipient}", note.sender), render::age(note.sent_at));
    let is_for_viewer = note.recipient.as_ref().is_some_and(crate::ids::SessionName::is_person);
    let other = if note.sender.is_person() { note.recipient.as_ref() } else { Some(&note.sender) };
    Row {
        key: note.id.to_string(),
        detail: format!(
            "{}, {age} ago, from {} to {recipient}\n{}",
            note.id,
            note.sender,
            text::block_quote(&note.text)
        ),
        session: other.map(ToString::to_string),
        ..Row::default()
    }
    .cell(&route, if is_for_viewer { STRONG.patch(CAUTION) } else { STRONG })
    .cell(&note.text.replace('\n', " "), PLAIN)
}

fn branch(branch: &BranchState) -> Row {
    let (name, work) = (branch.worktree.name.as_str(), branch.work());
    Row {
        key: name.to_owned(),
        detail: format!("{name} has {work}\nLand it with `huddle land {name}`"),
        session: branch.sessions.last().map(|session| session.name.to_string()),
        ..Row::default()
    }
    .cell(name, STRONG)
    .cell(&work, PLAIN)
}

fn landing(Landing { id, worktree, target, stage, problem, at, .. }: &Landing) -> Row {
    let (outcome, style) = match stage {
        LandingStage::Queued => ("is queued".to_owned(), FAINT),
        LandingStage::Testing | LandingStage::Moving => ("is being tested".to_owned(), CAUTION),
        LandingStage::Landed => (format!("landed on {target}"), GOOD),
        LandingStage::Pushed => ("was pushed".to_owned(), GOOD),
        LandingStage::Rejected | LandingStage::Abandoned => ("did not land".to_owned(), BAD),
    };
    let problem = problem.as_deref().unwrap_or_default();
    let detail = format!("{} ago, {worktree} {outcome}\n{problem}", render::age(*at));
    Row { key: format!("{id:?}"), detail, ..Row::default() }
        .padded(&render::age(*at), 3, FAINT)
        .cell(worktree.as_str(), STRONG)
        .cell(&outcome, style)
        .cell(problem, FAINT)
}

impl Row {
    fn of(session: &Session, key: String) -> Self {
        Self { key, session: Some(session.name.to_string()), ..Self::default() }
    }

    fn cell(self, content: &str, style: Style) -> Self {
        self.padded(content, 0, style)
    }

    fn padded(mut self, content: &str, width: usize, style: Style) -> Self {
        let line = text::headline(content, WIDEST_CELL);
        self.cells.extend(line.map(|line| Span::styled(format!("{line:width$} "), style)));
        self
    }
}
