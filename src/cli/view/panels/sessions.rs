//! The rows that tell of sessions: who needs the person, and what each is doing.

use ratatui::style::Style;

use crate::board::discussion::Discussion;
use crate::cli::view::attachment::RowAttachment;
use crate::cli::view::row::{Cells, Row};
use crate::cli::view::snapshot::{RoomSnapshot, SessionCosts, SessionNeed};
use crate::cli::view::theme::{CAUTION, FAINT, GOOD, PLAIN, Palette, URGENT};
use crate::ids::{SessionName, WorktreeName};
use crate::sessions::{NeedReason, NeedsYou, Session, SessionState};
use crate::usage::Spending;
use crate::{render, text};

const STATE_WIDTH: usize = "needs you".len();
pub const AGE_WIDTH: usize = 3;

/// A snapshot, with what every row needs to name a session.
pub struct RoomRows<'a> {
    pub snapshot: &'a RoomSnapshot,
    pub palette: &'a Palette,
    pub name_width: usize,
}

impl RoomRows<'_> {
    /// An empty row on which the keys act for this session.
    pub fn about(&self, name: &SessionName, key: String) -> Row {
        Row { key, session: Some(name.clone()), worktree: self.worktree_of(name), ..Row::default() }
    }

    pub fn named(&self, cells: Cells, name: &SessionName) -> Cells {
        cells.column(name.as_str(), self.name_width, self.palette.name(name))
    }

    /// The longest wait first, after the questions that hold up a discussion.
    pub fn needs(&self) -> Vec<Row> {
        let discussions = self.snapshot.dashboard.discussions.iter();
        let mut rows: Vec<Row> = discussions.filter_map(|it| self.question(it)).collect();
        let mut needs = self.snapshot.needs();
        // A discussion's question comes with a note that says the same.
        needs.retain(|SessionNeed { session, need }| {
            need.reason != NeedReason::Note
                || rows.iter().all(|row| row.session.as_ref() != Some(session))
        });
        needs.sort_by_key(|it| it.need.since);
        rows.extend(needs.iter().map(|it| self.need(it)));
        rows
    }

    fn need(&self, SessionNeed { session, need }: &SessionNeed) -> Row {
        let notes = self.snapshot.dashboard.notes.iter();
        let whole = match need.reason {
            NeedReason::Note => notes
                .rev()
                .find(|note| note.sender == *session && note.sent_at == need.since)
                .map(|note| &note.text),
            NeedReason::Question => {
                self.session_named(session).and_then(|it| it.last_message.as_ref())
            }
            _ => None,
        };
        let is_unread = need.reason == NeedReason::Note;
        let next =
            if is_unread { "Press n to reply, or m to mark it read" } else { "Go to its terminal" };
        let said = whole.or(need.detail.as_ref()).map(|it| text::block_quote(it) + "\n");
        Row {
            cells: need_cells(self.named(Cells::default(), session), need),
            detail: format!("{}\n{}{next}", need_words(session, need), said.unwrap_or_default()),
            attachment: Some(RowAttachment::SessionDiff(session.clone())),
            is_unread,
            ..self.about(session, session.to_string())
        }
    }

    fn question(&self, discussion: &Discussion) -> Option<Row> {
        let (id, (by, question)) = (discussion.id(), discussion.state.question.as_ref()?);
        let cells = self.named(Cells::default(), &by.name);
        let cells = cells.column(&render::age(discussion.state.since), AGE_WIDTH, URGENT);
        Some(Row {
            cells: cells.whole(&format!("asks in {id}:"), URGENT).prose(question, PLAIN),
            detail: format!(
                "{} asks, in {id}:\n{}\nPress n to answer",
                by.name,
                text::block_quote(question)
            ),
            question: Some(id),
            ..self.about(&by.name, id.to_string())
        })
    }

    pub fn sessions(&self, costs: &SessionCosts) -> Vec<Row> {
        let needs = self.snapshot.needs();
        let row = |session: &Session| {
            let is_in_need = needs.iter().any(|it| it.session == session.name);
            self.session(session, is_in_need, costs.get(&session.name).copied())
        };
        self.snapshot.sessions().map(row).collect()
    }

    fn session(&self, session: &Session, is_in_need: bool, spending: Option<Spending>) -> Row {
        let (name, task, (state, style)) =
            (&session.name, task_of(session), state_of(session, is_in_need));
        let place = (!session.checkout.is_main()).then(|| format!("[{}]", session.checkout));
        let progress = session.progress.as_ref().map(|it| format!("({it})"));
        let whole_cost =
            |it: Spending| format!("{it}, for {} tokens", text::in_thousands(it.tokens.total()));
        let author = self.snapshot.authors.iter().find(|it| it.session.id == session.id);
        let files = author.map(|it| text::count(it.files, "file")).unwrap_or_default();
        let is_unguarded = !session.guarded && session.state != SessionState::Ended;
        let cells = self
            .named(Cells::default(), name)
            .column(&state, STATE_WIDTH, style)
            .whole(if is_unguarded { "unguarded" } else { "" }, CAUTION)
            .prose(&task, PLAIN)
            .prose(&progress.unwrap_or_default(), FAINT)
            .prose(&place.unwrap_or_default(), FAINT);

        let peer = self.snapshot.dashboard.peers.iter().find(|it| it.session.id == session.id);
        let held = peer.iter().flat_map(|peer| peer.claims.iter().map(|it| peer.describe(it)));
        let message = session.last_message.as_deref().unwrap_or_default();
        let facts = [
            ("", format!("{name}, {state}, in {}", session.checkout)),
            ("Task: ", task),
            ("Holds: ", text::list(held, usize::MAX)),
            ("Cost: ", spending.map(whole_cost).unwrap_or_default()),
            ("Last message:\n", text::block_quote(message)),
        ];
        let facts = facts.iter().filter(|(_, value)| !value.is_empty());
        let quoted = if message.is_empty() { String::new() } else { text::in_quotes(message) };
        Row {
            cells,
            margin: Cells::default()
                .whole(&files, FAINT)
                .whole(&short_cost(spending.unwrap_or_default()), PLAIN),
            aside: Cells::default().prose(&quoted, FAINT),
            detail: facts
                .map(|(label, value)| format!("{label}{value}"))
                .collect::<Vec<_>>()
                .join("\n"),
            attachment: Some(RowAttachment::SessionDiff(name.clone())),
            ..self.about(name, name.to_string())
        }
    }

    fn session_named(&self, name: &SessionName) -> Option<&Session> {
        self.snapshot.sessions().find(|session| session.name == *name)
    }

    fn worktree_of(&self, name: &SessionName) -> Option<WorktreeName> {
        let checkout = &self.session_named(name)?.checkout;
        let mut branches = self.snapshot.dashboard.branches.iter();
        let branch =
            branches.find(|it| it.checkout.as_ref().is_some_and(|it| it.id == *checkout))?;
        (!branch.worktree.is_scratch).then(|| branch.worktree.name.clone())
    }
}

/// Adds how long it has waited, why, and what for.
pub fn need_cells(cells: Cells, need: &NeedsYou) -> Cells {
    let colon = if need.detail.is_some() { ":" } else { "" };
    cells
        .column(&render::age(need.since), AGE_WIDTH, URGENT)
        .whole(&format!("{}{colon}", need.reason.words()), URGENT)
        .prose(need.detail.as_deref().unwrap_or_default(), PLAIN)
}

/// `claude-1 waits for permission (40s)`
pub fn need_words(session: &SessionName, need: &NeedsYou) -> String {
    format!("{session} {} ({})", need.reason.words(), render::age(need.since))
}

pub fn state_of(session: &Session, is_in_need: bool) -> (String, Style) {
    if is_in_need {
        ("needs you".to_owned(), URGENT)
    } else if session.state.is_working() {
        ("working".to_owned(), GOOD)
    } else {
        (format!("{} {}", session.state.word(), render::age(session.seen_at)), FAINT)
    }
}

/// What it has checked in with, or else the person's latest prompt.
pub fn task_of(session: &Session) -> String {
    let prompt = || session.prompt.as_ref().map(|prompt| format!("> {prompt}"));
    session.task.clone().or_else(prompt).unwrap_or_default()
}

/// `$1.20`, or `$1.20+` if that leaves something out. With no price at all, the tokens.
pub fn short_cost(Spending { cost, tokens, is_partial, .. }: Spending) -> String {
    match (cost, tokens.total()) {
        (Some(cost), _) => format!("{cost}{}", if is_partial { "+" } else { "" }),
        (None, 0) => String::new(),
        (None, tokens) => format!("{} tokens", text::in_thousands(tokens)),
    }
}
