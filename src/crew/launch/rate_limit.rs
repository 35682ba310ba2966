//! Tells a passing throttle from a usage limit, and when either is over. Most vendors say so only in words.

use std::time::Duration;

use regex::{Captures, RegexBuilder};

use crate::sys::time::{LocalTime, Timestamp};

const LIMITED: &str = r"(hit|reached) your.*limit|you.re out of|usage limit|out of (usage )?credits|spend cap|credit balance|check your plan|billing|daily";
const THROTTLED: &str =
    r"\b(429|529)\b|rate[ _-]?limit|too many requests|quota|overloaded|at capacity";
const DELAY: &str =
    r"(?:try again|retry|resets?) (?:in|after) (?<delay>(?:[\d.]+ ?[a-z]+\b,? ?|[\d.]+[hms])+)";
const CLOCK: &str = r"(?:try again at|resets(?: at)?) (?:(?<month>[a-z]{3}) (?<day>\d+)[a-z]*,? (?:at )?(?:(?<year>\d{4}),? )?)?(?<hour>\d{1,2})(?::(?<minute>\d\d))? ?(?<half>[ap]m)";
/// A limit that resets this soon is no reason to move a task.
const PASSING: Duration = Duration::from_mins(2);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RateLimit {
    /// With the wait that the vendor asks for, which may be none.
    Throttle(Duration),
    /// With its reset, if that is known. Used-up credits have none.
    Usage(Option<Timestamp>),
}

/// Whether a failure's words speak of either.
pub fn is_rate_limit(why: &str) -> bool {
    find(LIMITED, why).or_else(|| find(THROTTLED, why)).is_some()
}

impl RateLimit {
    /// `resets` is the vendor's own figure, and `local` is `now` on the person's clock.
    pub fn of(why: &str, resets: Option<Timestamp>, now: Timestamp, local: LocalTime) -> Self {
        let by_words = || delay(why).or_else(|| until_clock(why, local)).map(|wait| now + wait);
        match resets.or_else(by_words) {
            Some(at) if at.since(now) <= PASSING => Self::Throttle(at.since(now)),
            None if find(LIMITED, why).is_none() => Self::Throttle(Duration::ZERO),
            resets => Self::Usage(resets),
        }
    }

    pub fn resets(self) -> Option<Timestamp> {
        match self {
            Self::Usage(resets) => resets,
            Self::Throttle(_) => None,
        }
    }
}

/// Of `try again in 1h 5m`.
fn delay(why: &str) -> Option<Duration> {
    let words = find(DELAY, why)?["delay"].trim_end_matches([',', ' ']).to_lowercase();
    let span: jiff::Span = words.parse().ok()?;
    span.to_duration(jiff::SpanRelativeTo::days_are_24_hours()).ok()?.try_into().ok()
}

/// Of `try again at Jan 1st, 2027 11:32 PM`, or of `resets 3pm`.
fn until_clock(why: &str, now: LocalTime) -> Option<Duration> {
    let parts = find(CLOCK, why)?;
    let today = jiff::civil::Date::new(
        now.year.try_into().ok()?,
        now.month.try_into().ok()?,
        now.day.try_into().ok()?,
    );
    let (today, piece) = (today.ok()?, |name| parts.name(name).map(|it| it.as_str()));
    let read = |year: i16| {
        let [month, day] = [("month", "%b"), ("day", "%d")].map(|(name, form)| {
            piece(name).map_or(today.strftime(form).to_string(), str::to_owned)
        });
        let (hour, minute) = (&parts["hour"], piece("minute").unwrap_or("00"));
        let text = format!("{year} {month} {day} {hour}:{minute} {}", &parts["half"]);
        let at = jiff::civil::DateTime::strptime("%Y %b %d %I:%M %p", text).ok()?;
        // The seconds were cut off, so the whole minute has to pass.
        Some(at.duration_since(today.into()).as_secs() + 60 - i64::from(now.second_of_day))
    };
    let seconds = match read(piece("year").map_or(Some(today.year()), |it| it.parse().ok())?)? {
        ..-3_600 if piece("month").is_some() && piece("year").is_none() => read(today.year() + 1)?,
        past @ ..-3_600 if piece("month").is_none() => past + 86_400,
        seconds => seconds,
    };
    Some(Duration::from_secs(seconds.try_into().unwrap_or(0)))
}

fn find<'a>(pattern: &str, text: &'a str) -> Option<Captures<'a>> {
    RegexBuilder::new(pattern).case_insensitive(true).build().ok()?.captures(text)
}

#[cfg(test)]
#[test]
fn each_vendors_words_give_the_kind_of_limit_and_its_end() {
    let noon = LocalTime { year: 2026, month: 12, day: 29, weekday: 2, second_of_day: 43_200 };
    let now = Timestamp::default();
    let limit = |minutes| RateLimit::Usage(Some(now + Duration::from_mins(minutes)));
    for (why, expected) in [
        ("You've hit your 5-hour limit · resets 2:10pm (UTC)", limit(131)),
        ("You've hit your 5-hour limit · resets 1am", limit(13 * 60 + 1)),
        ("You've reached your weekly limit · resets Jan 2, 12pm", limit(4 * 1_440 + 1)),
        (
            "You’ve hit your usage limit. Try again at Jan 1st, 2027 12:30 PM.",
            limit(3 * 1_440 + 31),
        ),
        (
            "You’ve hit your usage limit. Try again at 11:58 AM.",
            RateLimit::Throttle(Duration::ZERO),
        ),
        ("Your quota will reset after 2h3m0s.", limit(123)),
        ("You're out of usage credits", RateLimit::Usage(None)),
        ("Your workspace is out of credits. Add credits to continue.", RateLimit::Usage(None)),
        ("You hit your spend cap set in your workspace.", RateLimit::Usage(None)),
        (
            "Rate limit reached. Please try again in 20s.",
            RateLimit::Throttle(Duration::from_secs(20)),
        ),
        (
            "exceeded retry limit, last status: 429 Too Many Requests",
            RateLimit::Throttle(Duration::ZERO),
        ),
    ] {
        assert!(is_rate_limit(why), "{why}");
        assert_eq!(RateLimit::of(why, None, now, noon), expected, "{why}");
    }
}
