//! One room's page: its header, and every panel below the sessions.

use std::path::Path;

use super::sessions::{AGE_WIDTH, RoomRows, short_cost};
use crate::board::task::{Task, TaskStatus};
use crate::claims::{Claim, Target};
use crate::cli::view::attachment::RowAttachment;
use crate::cli::view::grid::{Panel, PanelKind};
use crate::cli::view::row::{Cells, Row};
use crate::cli::view::snapshot::{RoomSnapshot, SessionCosts};
use crate::cli::view::theme::{ACCENT, BAD, CAUTION, FAINT, GOOD, PLAIN, Palette, STRONG, URGENT};
use crate::context::Item;
use crate::findings::Finding;
use crate::ids::SessionName;
use crate::landing::{Landing, LandingStage};
use crate::notes::Note;
use crate::render::story::{Moment, Theme};
use crate::render::{self, board};
use crate::room::claims::Peer;
use crate::room::stops::Stop;
use crate::room::worktrees::BranchState;
use crate::sys::time::Timestamp;
use crate::text;

const MAX_FINISHED: usize = 10;
const MAX_NAMED_TARGETS: usize = 6;

/// The header, and the panels. `elsewhere` is how many need the person in other repositories.
pub fn of_room(
    root: &Path,
    snapshot: &RoomSnapshot,
    costs: &SessionCosts,
    palette: &Palette,
    elsewhere: usize,
) -> (Row, Vec<Panel>) {
    let name_width = snapshot.sessions().map(|it| it.name.as_str().len()).max().unwrap_or(0);
    let (rows, state) = (RoomRows { snapshot, palette, name_width }, &snapshot.dashboard);
    let claims = state.peers.iter().flat_map(|peer| peer.claims.iter().map(move |it| (peer, it)));
    let finished = state.tasks.iter().rev().filter(|task| task.is_over()).take(MAX_FINISHED);
    let tasks = state.tasks.iter().filter(|task| !task.is_over()).chain(finished);
    let waiting = state.branches.iter().filter(|branch| branch.has_work()).map(branch);
    let panels = [
        (PanelKind::NeedsYou, rows.needs()),
        (PanelKind::Sessions, rows.sessions(costs)),
        (PanelKind::Board, tasks.map(|it| rows.task(it)).collect()),
        (PanelKind::Claims, claims.map(|(peer, claim)| rows.claim(peer, claim)).collect()),
        (PanelKind::Stopped, state.stops.iter().map(|it| rows.stop(it)).collect()),
        (PanelKind::Notes, state.notes.iter().map(|it| rows.note(it)).collect()),
        (PanelKind::Screen, state.screen.iter().map(item).collect()),
        (PanelKind::Radar, state.findings.iter().map(finding).collect()),
        (PanelKind::Landings, waiting.chain(state.landings.iter().map(landing)).collect()),
        (PanelKind::Activity, snapshot.activity.iter().map(|it| rows.moment(it)).collect()),
    ];
    let panels = panels.into_iter().map(|(kind, rows)| Panel { kind, rows });
    (header(root, snapshot, costs, elsewhere), panels.collect())
}

fn header(root: &Path, snapshot: &RoomSnapshot, costs: &SessionCosts, elsewhere: usize) -> Row {
    let if_any = |count: usize, words: String| if count == 0 { String::new() } else { words };
    let project = root.file_name().unwrap_or_default().to_string_lossy();
    let unread = snapshot.dashboard.unread as usize;
    let spent = snapshot.sessions().filter_map(|it| costs.get(&it.name)).copied().sum();
    let margin = Cells::default()
        .whole(&if_any(elsewhere, format!("[{elsewhere} waiting for you elsewhere]")), URGENT)
        .whole(&if_any(unread, text::count(unread, "unread note")), CAUTION)
        .whole(&short_cost(spent), STRONG);
    let cells = Cells::default().whole("huddle", STRONG.patch(ACCENT)).prose(&project, STRONG);
    Row { cells, margin, ..Row::default() }
}

impl RoomRows<'_> {
    fn task(&self, task: &Task) -> Row {
        let standing = board::standing(task);
        let (word, style) = match (task.status(), task.owner()) {
            (TaskStatus::Taken, Some(owner)) => {
                (format!("{} {}%", owner.name, task.progress), self.palette.name(&owner.name))
            }
            (TaskStatus::Landing, _) => ("landing".to_owned(), CAUTION),
            (TaskStatus::InReview, _) => ("in review".to_owned(), CAUTION),
            (TaskStatus::Done, _) => ("done".to_owned(), GOOD),
            (TaskStatus::Stuck, _) => ("stuck".to_owned(), BAD),
            _ => (standing.split(' ').next().unwrap_or_default().to_owned(), FAINT),
        };
        let (id, goal) = (task.id.to_string(), &task.spec.goal);
        let owner = task.owner().map(|owner| self.about(&owner.name, String::new()));
        Row {
            cells: Cells::default().whole(&id, FAINT).whole(&word, style).prose(goal, PLAIN),
            detail: format!("{id} is {standing}\n{}", text::block_quote(goal)),
            key: id,
            ..owner.unwrap_or_default()
        }
    }

    fn claim(&self, peer: &Peer, claim: &Claim) -> Row {
        let (name, target) = (&peer.session.name, &claim.target);
        let lines = peer.lines.get(target).map(ToString::to_string).unwrap_or_default();
        let reason = claim.reason.as_ref().map(|it| format!("for {it}")).unwrap_or_default();
        let cells = self.named(Cells::default(), name).path(&target.to_string(), PLAIN);
        let (held, age) = (peer.describe(claim), render::age(claim.claimed_at));
        Row {
            cells: cells.prose(&lines, self.palette.work(name)).prose(&reason, FAINT),
            detail: format!("{name} has held {held} for {age}\n{reason}"),
            attachment: match target {
                Target::Paths { pattern, .. } => {
                    Some(RowAttachment::PathDiff(pattern.base().clone()))
                }
                Target::Resource(_) => None,
            },
            claim: Some(target.clone()),
            ..self.about(name, format!("{name} {target}"))
        }
    }

    fn stop(&self, stop: &Stop) -> Row {
        let (name, age) = (&stop.session, render::age(stop.at));
        let cells = aged(stop.at).whole(name.as_str(), self.palette.name(name)).whole("at", PLAIN);
        let holder = format!("({}'s)", text::list(&stop.holders, 1));
        Row {
            cells: cells.path(&text::list(&stop.targets, 1), PLAIN).whole(&holder, PLAIN),
            detail: format!("{age} ago, {name} {}", render::story::stopped(stop)),
            ..self.about(name, format!("{stop:?}"))
        }
    }

    fn note(&self, note: &Note) -> Row {
        let recipient = note.recipient.as_ref().map_or("all", |name| name.as_str());
        let (id, sender, age) = (note.id, &note.sender, render::age(note.sent_at));
        let is_for_viewer = note.recipient.as_ref().is_some_and(SessionName::is_person);
        let style = if is_for_viewer { URGENT } else { self.palette.name(sender) };
        let other = if sender.is_person() { note.recipient.as_ref() } else { Some(sender) };
        let quote = text::block_quote(&note.text);
        Row {
            key: id.to_string(),
            cells: Cells::default()
                .whole(&format!("{sender}>{recipient}"), style)
                .prose(&note.text, PLAIN),
            detail: format!("{id}, {age} ago, from {sender} to {recipient}\n{quote}"),
            is_unread: is_for_viewer && self.snapshot.dashboard.unread > 0,
            ..other.map(|name| self.about(name, String::new())).unwrap_or_default()
        }
    }

    fn moment(&self, Moment { at, who, kind, text, .. }: &Moment) -> Row {
        let style = match kind {
            Theme::Collision | Theme::Finding | Theme::SentBack => CAUTION,
            Theme::Landing => GOOD,
            Theme::Presence => FAINT,
            _ => PLAIN,
        };
        let cells = self.named(aged(*at), who);
        let mut stops = self.snapshot.dashboard.stops.iter().filter(|_| *kind == Theme::Collision);
        let cells = match stops.find(|stop| stop.at == *at && stop.session == *who) {
            // The sentence ends with the holder, who must not be what is cut.
            Some(Stop { targets, holders, .. }) => cells
                .whole("was stopped at", style)
                .path(&text::list(targets, MAX_NAMED_TARGETS), style)
                .whole(&format!("({}'s)", text::list(holders, 1)), style),
            None => cells.prose(text, style),
        };
        let row = Row { key: format!("{at:?} {who}"), ..Row::default() };
        Row {
            cells,
            detail: format!("{} ago, {who} {text}", render::age(*at)),
            attachment: (*kind == Theme::Edit).then(|| RowAttachment::SessionDiff(who.clone())),
            ..if *who == SessionName::huddle() { row } else { self.about(who, row.key) }
        }
    }
}

fn item(item: &Item) -> Row {
    Row {
        key: item.id.to_string(),
        cells: Cells::default().whole(&item.id.to_string(), FAINT).prose(&item.title, PLAIN),
        attachment: Some(RowAttachment::Item(item.id)),
        ..Row::default()
    }
}

fn finding(finding: &Finding) -> Row {
    let cells = Cells::default().whole(finding.kind.word(), CAUTION);
    Row {
        key: finding.id.to_string(),
        cells: cells
            .path(&finding.path.to_string(), PLAIN)
            .whole(&text::list(&finding.sides, 2), FAINT),
        detail: format!("{}: {}", finding.id, finding.detail),
        attachment: Some(RowAttachment::PathDiff(finding.path.clone())),
        ..Row::default()
    }
}

fn branch(branch: &BranchState) -> Row {
    let (name, work) = (&branch.worktree.name, branch.work());
    let session = branch.sessions.last().map(|session| session.name.clone());
    let commits = text::block_quote(&branch.ahead.join("\n"));
    Row {
        key: name.to_string(),
        cells: Cells::default().whole(name.as_str(), STRONG).prose(&work, PLAIN),
        detail: format!("{name} has {work}. Press L to land it.\n{commits}"),
        attachment: session.clone().map(RowAttachment::SessionDiff),
        session,
        worktree: Some(name.clone()),
        ..Row::default()
    }
}

fn landing(Landing { id, worktree, target, stage, problem, at, .. }: &Landing) -> Row {
    let (outcome, style) = match stage {
        LandingStage::Queued => ("is queued".to_owned(), FAINT),
        LandingStage::Testing | LandingStage::Moving => ("is being tested".to_owned(), CAUTION),
        LandingStage::Landed => (format!("landed on {target}"), GOOD),
        LandingStage::Sent => ("waits for the host".to_owned(), GOOD),
        LandingStage::Pushed => ("was pushed".to_owned(), GOOD),
        LandingStage::Rejected | LandingStage::Abandoned => ("did not land".to_owned(), BAD),
    };
    let problem = problem.as_deref().unwrap_or_default();
    Row {
        key: format!("{id:?}"),
        cells: aged(*at)
            .whole(worktree.as_str(), STRONG)
            .prose(&outcome, style)
            .prose(problem, FAINT),
        detail: format!("{} ago, {worktree} {outcome}\n{problem}", render::age(*at)),
        ..Row::default()
    }
}

fn aged(at: Timestamp) -> Cells {
    Cells::default().column(&render::age(at), AGE_WIDTH, FAINT)
}
