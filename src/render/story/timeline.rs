//! Who worked and who waited when, and where a story breaks into chapters.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::Serialize;

use super::{LONG_PAUSE, Moment, Theme};
use crate::events::{Event, LoggedEvent};
use crate::ids::SessionName;
use crate::sys::time::Timestamp;

/// A session that logs nothing for this long is not shown as working meanwhile.
const MAX_SILENCE: Duration = Duration::from_hours(1);
/// Every session is working from when it joins until its first hook says otherwise.
const BLINK: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Phase {
    Working,
    /// For another session.
    Waiting,
    /// For the person.
    Asking,
    Idle,
}

/// A time that one session spent in one phase. A session's spans never overlap.
#[derive(Clone, Copy, Debug)]
pub struct Span<'a> {
    pub who: &'a SessionName,
    pub phase: Phase,
    pub start: Timestamp,
    pub end: Timestamp,
}

/// A time in which something was always going on, but for pauses shorter than [`LONG_PAUSE`].
///
/// Each has a scale and sessions of its own, so that neither a night nor yesterday's sessions take
/// up any room. Every moment is in one chapter.
pub struct Chapter<'a> {
    pub start: Timestamp,
    pub end: Timestamp,
    /// Cut to the chapter.
    pub spans: Vec<Span<'a>>,
    pub moments: Vec<&'a Moment>,
}

/// Oldest first.
pub fn chapters<'a>(
    events: &'a [LoggedEvent],
    moments: &'a [Moment],
    now: Timestamp,
) -> Vec<Chapter<'a>> {
    let spans = spans(events, now);
    let at_work =
        spans.iter().filter(|it| it.phase != Phase::Idle && it.end.since(it.start) > BLINK);
    // That a session has left may be noticed days later, so that alone makes no chapter.
    let doings = moments.iter().filter(|it| it.kind != Theme::Presence);
    let mut busy: Vec<_> =
        at_work.map(|it| (it.start, it.end)).chain(doings.map(|it| (it.at, it.at))).collect();
    if busy.is_empty() {
        busy.extend(moments.iter().map(|it| (it.at, it.at)));
    }
    busy.sort();

    let mut chapters: Vec<Chapter<'_>> = Vec::new();
    for (start, end) in busy {
        match chapters.last_mut().filter(|last| start.since(last.end) < LONG_PAUSE) {
            Some(last) => last.end = last.end.max(end),
            None => chapters.push(Chapter { start, end, spans: Vec::new(), moments: Vec::new() }),
        }
    }
    for moment in moments {
        let begun = chapters.partition_point(|it| it.start - LONG_PAUSE / 2 <= moment.at);
        let place = begun.saturating_sub(1);
        chapters[place].moments.push(moment);
    }
    for Chapter { start, end, spans: within, .. } in &mut chapters {
        let overlapping = spans.iter().filter(|it| it.start <= *end && it.end >= *start);
        within.extend(overlapping.map(|it| Span {
            start: it.start.max(*start),
            end: it.end.min(*end),
            ..*it
        }));
    }
    chapters
}

fn spans(events: &[LoggedEvent], now: Timestamp) -> Vec<Span<'_>> {
    // An open span ends at its session's latest sign of life.
    let (mut open, mut closed) = (BTreeMap::<&SessionName, Span<'_>>::new(), Vec::new());
    for LoggedEvent { at, who, event } in events.iter().filter(|it| !it.who.is_person()) {
        let was = open.get(who).map(|span| span.phase);
        let phase = match event {
            Event::Joined | Event::Working | Event::LaunchStarted { .. } => Some(Phase::Working),
            Event::WaitEnded if was == Some(Phase::Waiting) => Some(Phase::Working),
            Event::WaitBegan => Some(Phase::Waiting),
            Event::NeedBegan => Some(Phase::Asking),
            Event::NeedEnded if was == Some(Phase::Asking) => Some(Phase::Working),
            Event::Idle => Some(Phase::Idle),
            Event::Ended => None,
            // The turn may have begun before the story does.
            Event::Edited { .. }
            | Event::CheckedIn { .. }
            | Event::Stopped { .. }
            | Event::SentNote { .. }
            | Event::Done { .. } => was.or(Some(Phase::Working)),
            _ => continue,
        };
        let mut start = *at;
        if let Some(span) = open.remove(who) {
            // A crash is logged only when somebody notices it.
            let span =
                span.extended_to(*at, if phase.is_some() { MAX_SILENCE } else { LONG_PAUSE });
            if Some(span.phase) == phase && span.end == *at {
                start = span.start;
            } else {
                closed.push(span);
            }
        }
        open.extend(phase.map(|phase| (who, Span { who, phase, start, end: *at })));
    }
    closed.extend(open.into_values().map(|span| span.extended_to(now, LONG_PAUSE)));
    closed.sort_by_key(|span| span.start);
    closed
}

impl Span<'_> {
    fn extended_to(self, end: Timestamp, max_silence: Duration) -> Self {
        let is_credible = self.phase == Phase::Idle || end.since(self.end) <= max_silence;
        if is_credible { Self { end: end.max(self.end), ..self } } else { self }
    }
}
