//! The board and discussions, as a model reads them. People read the same from the command line.

use crate::board::discussion::Discussion;
use crate::board::moves::ExpectedMove;
use crate::board::task::{Task, TaskStatus};
use crate::board::{SessionRef, excerpt};
use crate::room::board::TaskDetails;
use crate::{notices, text};

const MAX_LISTED: usize = 60;
const MAX_FINISHED: usize = 5;
/// With the rest of a dossier, these stay within an agent's limit for one result.
const CONTRACT_BYTES: usize = 6_000;
const DIFF_BYTES: usize = 15_000;
const NOTE_BYTES: usize = 4_000;
const TURNS_BYTES: usize = 24_000;

/// The unfinished tasks, and the last few that are finished.
pub fn board(tasks: &[Task]) -> String {
    let finished = tasks.iter().rev().filter(|task| task.is_over()).take(MAX_FINISHED);
    let mut shown: Vec<&Task> =
        tasks.iter().filter(|task| !task.is_over()).take(MAX_LISTED).collect();
    shown.extend(finished);
    shown.sort_by_key(|task| task.id);
    let lines = shown.iter().map(|task| format!("{} {}: {}", task.id, title(task), standing(task)));
    if shown.is_empty() {
        "The board is empty.".to_owned()
    } else {
        lines.collect::<Vec<_>>().join("\n")
    }
}

/// What the team is waiting on this session for, and what it could take up.
pub fn duties(tasks: &[Task], discussions: &[Discussion], me: &SessionRef) -> Vec<String> {
    if me.is_worker {
        return Vec::new();
    }
    let own = tasks.iter().filter(|task| task.is_owned_by(me));
    let own = own.map(|task| format!("Your {} is {}.", task.id, task.standing()));
    let to_review = tasks.iter().filter(|task| task.request().is_some_and(|it| it.reviewer == *me));
    let to_review = to_review
        .map(|task| format!("{} waits for your review: huddle_task, action \"show\".", task.id));
    let ready = tasks.iter().filter(|task| task.is_ready());
    let ready = Some(text::list(ready.map(|task| task.id), 5)).filter(|ids| !ids.is_empty());
    let ready = ready
        .map(|ids| format!("Ready on the board: {ids}. huddle_task(action: \"next\") takes one."));
    let moves =
        discussions.iter().filter(|it| it.state.members.contains(me)).map(|it| whose_move(it, me));
    own.chain(to_review).chain(moves).chain(ready).collect()
}

pub fn title(task: &Task) -> String {
    let role = task.spec.role.as_ref().map(|role| format!("({role}) ")).unwrap_or_default();
    role + &text::in_quotes(&text::headline(&task.spec.goal, 100).unwrap_or_default())
}

pub fn standing(task: &Task) -> String {
    match (task.status(), &task.waits_for) {
        (TaskStatus::Open, waits) if waits.is_empty() => "ready".to_owned(),
        (TaskStatus::Open, waits) => format!("waits for {}", text::list(waits, 8)),
        _ => task.standing(),
    }
}

pub fn dossier(
    TaskDetails { task, earlier, contract, run_goal, diffs }: &TaskDetails,
    reader: &SessionRef,
) -> String {
    let (id, spec) = (task.id, &task.spec);
    let mut lines = vec![format!("{id} is {}.", standing(task))];
    if !task.failures.is_empty() && !task.is_over() {
        lines.push(format!("Begin with what failed before: {}.", text::list(&task.failures, 20)));
    }
    if let Some(setback) = task.delivery.setback.as_ref().filter(|_| !task.is_over()) {
        lines.push(format!("Its last attempt failed:\n{}", text::block_quote(setback)));
    }
    // A worker has it at the head of its prompt.
    if let Some(run_goal) = run_goal.as_ref().filter(|_| !reader.is_worker) {
        lines.push(format!(
            "It is a part of this, which outranks it:\n{}",
            text::block_quote(run_goal)
        ));
    }
    lines.push(format!("Goal:\n{}", text::block_quote(&spec.goal)));
    let facts = [
        ("Role", text::list(&spec.role, 1)),
        ("Files", text::list(&spec.files, 30)),
        ("On the screen", text::list(&spec.items, 10)),
        ("Idea of", text::list(&spec.idea, 1)),
    ];
    lines.extend(
        facts.iter().filter(|it| !it.1.is_empty()).map(|(label, it)| format!("{label}: {it}")),
    );
    for before in earlier.iter().take(10) {
        let items = before.spec.items.iter().map(ToString::to_string);
        let notes = before
            .notes
            .iter()
            .rev()
            .take(2)
            .rev()
            .map(|(by, it)| format!("{by}: {}", text::cut(it, 600)));
        let said = text::block_quote(&items.chain(notes).collect::<Vec<_>>().join("\n"));
        lines.push(
            format!("After {} {}, {}\n{said}", before.id, title(before), before.standing())
                .trim_end()
                .into(),
        );
    }
    let request = task.request().filter(|request| request.reviewer == *reader);
    // The author's own account is what a reviewer checks.
    let account = request.and(task.notes.iter().rposition(|(by, _)| task.is_owned_by(by)));
    lines.extend(task.notes.iter().enumerate().map(|(place, (by, note))| {
        if Some(place) == account {
            format!("Note by {by}:\n{}", quoted(note, NOTE_BYTES, "ask its author for the rest"))
        } else {
            format!("Note by {by}: {}", excerpt(note))
        }
    }));
    if let Some(contract) = contract.as_ref().filter(|_| request.is_some()) {
        let rest = "read it all with huddle_context_read id \"contract\"";
        lines.push(format!(
            "Contract v{}:\n{}",
            contract.number,
            quoted(&contract.text, CONTRACT_BYTES, rest)
        ));
    }
    if let Some(owner) = task.owner().filter(|it| request.is_some() && it.name.is_remote()) {
        lines.push(format!(
            "{owner} is on another machine, so these files do not have its work. What it has committed \
             is on the screen; if there is nothing, ask it with huddle_note to commit or to show you."
        ));
    }
    let others = diffs.iter().filter(|(owner, _)| owner != reader || owner.is_worker);
    lines.extend(others.map(|(owner, diff)| {
        let whose =
            if owner.is_worker { "in its worktree".to_owned() } else { format!("by {owner}") };
        format!(
            "Changes {whose}:\n{}",
            quoted(diff, DIFF_BYTES / diffs.len(), "read the files for the rest")
        )
    }));
    lines.extend(request.map(|_| { let aim = if task.status() == TaskStatus::Taken { "Is it on course? " } else { "" };
        format!(
            "{aim}Answer with huddle_task(action: \"review\", id: \"{id}\", text: what you verified \
             and how, findings: each `critical: ...`, `important: ...` or `suggestion: ...`). \
             A critical or important finding sends the work back; a suggestion does not."
        )
    }));
    lines.join("\n")
}

/// The turns after number `after`, and whose move it is.
pub fn discussion(discussion: &Discussion, reader: &SessionRef, after: usize) -> String {
    turns(discussion, reader, after, TURNS_BYTES)
}

/// As [`discussion`], with as many turns as fit, counted from the last.
pub fn latest_turns(discussion: &Discussion, reader: &SessionRef) -> String {
    let (all, mut bytes) = (&discussion.state.turns, 0);
    let fitting = all.iter().rev().take_while(|turn| {
        let has_room = bytes < TURNS_BYTES;
        bytes += turn.text.len();
        has_room
    });
    let skipped = all.len() - fitting.count();
    let pointer = if skipped > 0 { "Action \"read\" has the earlier turns.\n" } else { "" };
    format!("{pointer}{}", turns(discussion, reader, skipped, usize::MAX))
}

/// As [`discussion`], but all of it, however long.
pub fn transcript(discussion: &Discussion, reader: &SessionRef) -> String {
    turns(discussion, reader, 0, usize::MAX)
}

fn turns(discussion: &Discussion, reader: &SessionRef, after: usize, most_bytes: usize) -> String {
    let (id, kind, topic) =
        (discussion.id(), discussion.kind.name(), excerpt(&discussion.state.topic));
    let (mut lines, mut bytes) = (vec![format!("{id}, a {kind} on {topic}")], 0);
    for (number, turn) in discussion.turns_for(reader).skip(after) {
        if bytes > 0 && bytes + turn.text.len() > most_bytes {
            lines.push(format!("More: action \"read\" with after: {}", number - 1));
            break;
        }
        bytes += turn.text.len();
        let words =
            format!("{number}. {} {}\n{}", turn.by, turn.verb, text::block_quote(&turn.text));
        lines.push(words.trim_end().to_owned());
    }
    lines.push(whose_move(discussion, reader));
    lines.join("\n")
}

pub fn whose_move(discussion: &Discussion, reader: &SessionRef) -> String {
    let (id, awaited, tasks) = (discussion.id(), discussion.awaited(), &discussion.state.tasks);
    let standing = format!("{id} is {}.", discussion.standing());
    if reader.name.is_person() || discussion.is_over() && discussion.outcome().is_err() {
        standing
    } else if awaited.contains(&reader) && discussion.state.question.is_none() {
        let (expected, all) = (discussion.expected_move(), &discussion.state.members);
        let may_agree = expected == ExpectedMove::Critique && all.iter().all(|it| it.is_worker);
        let shortcut = " If the proposals agree in all that matters, use action \"agree\" instead.";
        notices::board::your_turn(id, expected) + if may_agree { shortcut } else { "" }
    } else if reader.is_worker {
        format!("{standing} Stop now.")
    } else if !discussion.is_over() {
        format!("{standing} Wait with huddle_wait.")
    } else if tasks.is_empty() {
        format!("{standing} It is in memory. Action \"tasks\" puts it on the board.")
    } else {
        format!("{standing} It is in memory, and on the board as {}.", text::list(tasks, 10))
    }
}

fn quoted(words: &str, bytes: usize, rest: &str) -> String {
    let start = text::block_quote(text::cut(words, bytes));
    if words.len() > bytes { format!("{start}\n(cut: {rest})") } else { start }
}
