//! A story as one HTML page: what was achieved, and then a timeline. It has no script and loads
//! nothing. This file works out the facts, and `story.html` lays them out.

use std::collections::BTreeSet;
use std::time::Duration;

use serde::Serialize;

use super::achievements::{self, Achievement};
use super::timeline::{self, Chapter, Phase, Span};
use super::{Moment, Theme, totals};
use crate::error::{Error, Result};
use crate::ids::SessionName;
use crate::room::history::EventHistory;
use crate::sys::time::{LocalTime, Timestamp};
use crate::text;

/// A longer text is folded, to about this many characters.
const FOLDED_WIDTH: usize = 140;
/// The seconds between an axis's ticks. The first that gives no more than `MAX_TICKS` is taken.
const TICK_STEPS: [u32; 15] =
    [1, 5, 15, 30, 60, 120, 300, 600, 900, 1_800, 3_600, 7_200, 10_800, 21_600, 43_200];
/// As many as fit on a phone.
const MAX_TICKS: u32 = 5;
const DAY: u32 = 86_400;

pub fn render(project: &str, history: &EventHistory<'_>, moments: &[Moment]) -> Result<String> {
    let chapters = timeline::chapters(&history.events, moments, history.end);
    let achievements = achievements::of(&history.events);
    let ends = [None].into_iter().chain(chapters.iter().map(|it| Some(it.end)));
    let drawn = chapters.iter().zip(ends).map(|(chapter, previous_end)| {
        Chart { chapter, history, achievements: &achievements }.draw(previous_end)
    });
    let agents: BTreeSet<_> = chapters.iter().flat_map(|it| &it.spans).map(|it| it.who).collect();
    let files: BTreeSet<_> = moments.iter().flat_map(|moment| &moment.edited).collect();
    let commits = history.commits()?;
    let counts = [(agents.len(), "session"), (commits.len(), "commit")];
    let counts = counts.into_iter().filter(|(n, _)| *n > 0).map(|(n, noun)| text::count(n, noun));
    let period = chapters.first().zip(chapters.last());
    let page = Page {
        project: text::spelled_out(project),
        period: period
            .map(|(first, last)| describe_period(history, first.start, last.end))
            .transpose()?,
        totals: counts.chain(totals(moments)).collect(),
        results: achievements.iter().map(ResultRow::of).collect(),
        commits: commits.iter().map(|(id, subject)| (id.short(), Folded::of(subject))).collect(),
        files: files.iter().map(ToString::to_string).collect(),
        moments: moments.len(),
        chapters: drawn.collect::<Result<_>>()?,
    };
    // Its name ends in `.html`, which is what makes every value be escaped.
    minijinja::Environment::new()
        .render_named_str("story.html", include_str!("story.html"), minijinja::value::Serde(&page))
        .map_err(|error| Error::new("cannot make the page").cause(error))
}

#[derive(Serialize)]
struct Page<'a> {
    project: String,
    period: Option<String>,
    totals: Vec<String>,
    results: Vec<ResultRow<'a>>,
    commits: Vec<(&'a str, Folded)>,
    files: Vec<String>,
    moments: usize,
    chapters: Vec<Section<'a>>,
}

#[derive(Serialize)]
struct ResultRow<'a> {
    who: &'a SessionName,
    goal: Option<Folded>,
    outcome: Folded,
}

impl<'a> ResultRow<'a> {
    fn of(Achievement { who, goal, outcome, .. }: &Achievement<'a>) -> Self {
        Self { who, goal: goal.as_deref().map(Folded::of), outcome: Folded::of(outcome) }
    }
}

#[derive(Serialize)]
struct Folded {
    whole: String,
    /// What shows until it is unfolded, if it is long.
    start: Option<String>,
}

impl Folded {
    fn of(words: &str) -> Self {
        let whole = text::plain(words).trim().to_owned();
        // With some slack, so that unfolding never gives just a word or two.
        let is_long = whole.chars().count() > FOLDED_WIDTH * 4 / 3 || whole.lines().count() > 2;
        let at_a_space = |start: String| match start.rsplit_once(' ') {
            Some((words, cut)) if cut.ends_with('…') && cut.len() < words.len() => {
                format!("{words}…")
            }
            _ => start,
        };
        let start = text::headline(&whole, FOLDED_WIDTH).filter(|_| is_long).map(at_a_space);
        Self { whole, start }
    }
}

/// One chapter. Each `left` and `width` in it is a percentage of the chapter's time.
#[derive(Serialize)]
struct Section<'a> {
    pause_before: Option<String>,
    period: String,
    length: String,
    ticks: Vec<Tick>,
    lanes: Vec<Lane<'a>>,
    log: Vec<LogRow<'a>>,
}

#[derive(Serialize)]
struct Tick {
    left: f64,
    label: String,
}

#[derive(Serialize)]
struct Lane<'a> {
    who: &'a SessionName,
    worked: Option<String>,
    waited: Option<String>,
    bars: Vec<Bar>,
    marks: Vec<Mark>,
}

#[derive(Serialize)]
struct Bar {
    phase: Phase,
    left: f64,
    width: f64,
    length: String,
}

#[derive(Serialize)]
struct Mark {
    kind: MarkKind,
    left: f64,
    title: String,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "lowercase")]
enum MarkKind {
    Stopped,
    /// It held what another was stopped at.
    Held,
    Finished,
    /// Anything that the person did.
    Acted,
}

#[derive(Serialize)]
struct LogRow<'a> {
    clock: String,
    /// Given where it is not that of the row before.
    date: Option<String>,
    who: &'a SessionName,
    kind: Theme,
    text: Folded,
}

/// Puts one chapter on its scale.
struct Chart<'a, 'h> {
    chapter: &'a Chapter<'a>,
    history: &'a EventHistory<'h>,
    achievements: &'a [Achievement<'a>],
}

impl<'a> Chart<'a, '_> {
    fn draw(&self, previous_end: Option<Timestamp>) -> Result<Section<'a>> {
        let Chapter { start, end, .. } = *self.chapter;
        Ok(Section {
            pause_before: previous_end.map(|previous| describe_length(start.since(previous))),
            period: describe_period(self.history, start, end)?,
            length: describe_length(self.length()),
            ticks: self.ticks()?,
            lanes: self.cast().into_iter().map(|who| self.lane(who)).collect(),
            log: self.log()?,
        })
    }

    /// Those who took part, in the order in which they began, and then the person.
    fn cast(&self) -> Vec<&'a SessionName> {
        let Chapter { spans, moments, .. } = self.chapter;
        let at_work =
            spans.iter().filter(|it| it.phase != Phase::Idle).map(|it| (it.start, it.who));
        let doings = moments.iter().filter(|it| it.kind != Theme::Presence);
        let named =
            doings.flat_map(|it| it.holders.iter().chain([&it.who]).map(|who| (it.at, who)));
        let mut entrances: Vec<_> = at_work.chain(named).collect();
        entrances.sort_by_key(|&(at, who)| (who.is_person(), at));
        let mut seen = BTreeSet::from([SessionName::huddle()]);
        entrances.into_iter().map(|(_, who)| who).filter(|&who| seen.insert(who.clone())).collect()
    }

    fn lane(&self, who: &'a SessionName) -> Lane<'a> {
        let spans = || self.chapter.spans.iter().filter(|span| span.who == who);
        let total = |phases: &[Phase]| {
            let lengths =
                spans().filter(|it| phases.contains(&it.phase)).map(|it| it.end.since(it.start));
            lengths.reduce(|sum, next| sum + next).map(describe_length)
        };
        let bar = |&Span { phase, start, end, .. }: &Span<'_>| Bar {
            phase,
            left: self.left(start),
            width: self.share(end.since(start)),
            length: describe_length(end.since(start)),
        };
        Lane {
            who,
            worked: total(&[Phase::Working]),
            waited: total(&[Phase::Waiting, Phase::Asking]),
            bars: spans().map(bar).collect(),
            marks: self.marks(who),
        }
    }

    fn marks(&self, who: &SessionName) -> Vec<Mark> {
        let mark = |kind, at, doer: &SessionName, words: &str| Mark {
            kind,
            left: self.left(at),
            title: format!("{doer}: {}", text::headline(words, FOLDED_WIDTH).unwrap_or_default()),
        };
        let of_moments = self.chapter.moments.iter().filter_map(|it| {
            let kind = match it.kind {
                Theme::Collision if it.who == *who => MarkKind::Stopped,
                Theme::Collision if it.holders.contains(who) => MarkKind::Held,
                _ if it.who == *who && who.is_person() => MarkKind::Acted,
                _ => return None,
            };
            Some(mark(kind, it.at, &it.who, &it.text))
        });
        let period = self.chapter.start..=self.chapter.end;
        let finished =
            self.achievements.iter().filter(|it| it.who == who && period.contains(&it.at));
        of_moments
            .chain(finished.map(|it| mark(MarkKind::Finished, it.at, who, &it.outcome)))
            .collect()
    }

    /// At round times of the day.
    fn ticks(&self) -> Result<Vec<Tick>> {
        let Chapter { start, end, .. } = *self.chapter;
        let seconds = u32::try_from(self.length().as_secs()).unwrap_or(u32::MAX);
        let step = TICK_STEPS.into_iter().find(|step| seconds / step < MAX_TICKS);
        let step = step.unwrap_or((seconds / MAX_TICKS / DAY + 1) * DAY);
        let past_a_tick = self.history.local_time(start)?.second_of_day % step;
        let first = start + Duration::from_secs(((step - past_a_tick) % step).into());
        let times =
            std::iter::successors(Some(first), |at| Some(*at + Duration::from_secs(step.into())));
        let tick = |at| {
            let time = self.history.local_time(at)?;
            let label = match step {
                ..60 => time.clock_with_seconds(),
                DAY.. => time.day(),
                _ => time.clock(),
            };
            Ok(Tick { left: self.left(at), label })
        };
        times.take_while(|at| *at <= end).map(tick).collect()
    }

    fn log(&self) -> Result<Vec<LogRow<'a>>> {
        let mut date = self.history.local_time(self.chapter.start)?.date();
        let row = |moment: &&'a Moment| {
            let time = self.history.local_time(moment.at)?;
            let is_new_day = std::mem::replace(&mut date, time.date()) != time.date();
            Ok(LogRow {
                clock: time.clock(),
                date: is_new_day.then(|| time.date()),
                who: &moment.who,
                kind: moment.kind,
                text: Folded::of(&moment.text),
            })
        };
        self.chapter.moments.iter().map(row).collect()
    }

    fn length(&self) -> Duration {
        self.chapter.end.since(self.chapter.start)
    }

    fn left(&self, at: Timestamp) -> f64 {
        self.share(at.since(self.chapter.start))
    }

    fn share(&self, part: Duration) -> f64 {
        let whole = self.length().max(Duration::from_millis(1));
        (part.div_duration_f64(whole).min(1.0) * 10_000.0).round() / 100.0
    }
}

/// `Mon 4 Jan 2027, 09:10 to 11:45`, with a second date if it ends on another day.
fn describe_period(history: &EventHistory<'_>, start: Timestamp, end: Timestamp) -> Result<String> {
    let (start, end) = (history.local_time(start)?, history.local_time(end)?);
    let in_full = |time: &LocalTime| format!("{}, {}", time.date(), time.clock());
    Ok(if start.date() != end.date() {
        format!("{} to {}", in_full(&start), in_full(&end))
    } else if start.clock() == end.clock() {
        in_full(&start)
    } else {
        format!("{} to {}", in_full(&start), end.clock())
    })
}

/// `40s`, `12m`, `2h 5m` or `3d 4h`.
fn describe_length(length: Duration) -> String {
    let (minutes, hours) = (length.as_secs() / 60, length.as_secs() / 3_600);
    match minutes {
        0 => format!("{}s", length.as_secs()),
        1..60 => format!("{minutes}m"),
        60..1_440 => format!("{hours}h {}m", minutes % 60),
        _ => format!("{}d {}h", hours / 24, hours % 24),
    }
}
