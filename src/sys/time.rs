//! The clock, points in time, and the short way that Huddle says how long ago they were.

use std::ops::{Add, Sub};
use std::path::PathBuf;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use super::sql::sql_newtype;

/// Where the time comes from.
#[derive(Clone, Debug)]
pub enum Clock {
    System,
    /// Ahead of the system's by the milliseconds in this file, if it is there. The file is read
    /// each time, so a test can move time on for processes that are already running.
    Ahead(PathBuf),
}

impl Clock {
    pub fn now(&self) -> Timestamp {
        let lead = match self {
            Self::System => None,
            Self::Ahead(file) => {
                std::fs::read_to_string(file).ok().and_then(|lead| lead.trim().parse().ok())
            }
        };
        Timestamp::from_epoch(SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default())
            + Duration::from_millis(lead.unwrap_or(0))
    }
}

/// Milliseconds since the Unix epoch.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    serde::Serialize,
    serde::Deserialize,
)]
pub struct Timestamp(i64);
sql_newtype!(Timestamp);

impl Timestamp {
    pub fn from_epoch(elapsed: Duration) -> Self {
        Self(0) + elapsed
    }

    /// Reads a time such as `2026-01-31T12:05:00.250Z`.
    pub fn parse(text: &str) -> Option<Self> {
        text.parse::<jiff::Timestamp>().ok().map(|time| Self(time.as_millisecond()))
    }

    /// `2026-01`.
    pub fn utc_month(self) -> String {
        jiff::Timestamp::from_millisecond(self.0).unwrap_or_default().strftime("%Y-%m").to_string()
    }

    /// Zero if `start` is later.
    pub fn since(self, start: Self) -> Duration {
        Duration::from_millis((self.0 - start.0).try_into().unwrap_or(0))
    }

    /// `12:05`, or `1:12:05`: how long after `start` this is.
    pub fn clock_since(self, start: Self) -> String {
        match self.since(start).as_secs() {
            seconds @ ..3_600 => format!("{}:{:02}", seconds / 60, seconds % 60),
            seconds => format!("{}:{:02}:{:02}", seconds / 3_600, seconds / 60 % 60, seconds % 60),
        }
    }

    /// How long before `now` this is, in its largest unit: `40s`, `3m`, `2h`, `5d`.
    pub fn age_at(self, now: Self) -> String {
        match now.since(self).as_secs() {
            seconds @ ..60 => format!("{seconds}s"),
            seconds @ 60..3_600 => format!("{}m", seconds / 60),
            seconds @ 3_600..86_400 => format!("{}h", seconds / 3_600),
            seconds => format!("{}d", seconds / 86_400),
        }
    }
}

impl Add<Duration> for Timestamp {
    type Output = Self;

    fn add(self, duration: Duration) -> Self {
        Self(self.0.saturating_add(milliseconds(duration)))
    }
}

impl Sub<Duration> for Timestamp {
    type Output = Self;

    fn sub(self, duration: Duration) -> Self {
        Self(self.0.saturating_sub(milliseconds(duration)))
    }
}

/// A point in time as the person's own clock and calendar show it.
#[derive(Clone, Copy, Debug, Default)]
pub struct LocalTime {
    pub year: u32,
    /// January is 1.
    pub month: u8,
    pub day: u8,
    /// Sunday is 0.
    pub weekday: u8,
    pub second_of_day: u32,
}

impl LocalTime {
    /// `Mon 4 Jan 2027`.
    pub fn date(self) -> String {
        let mut weekdays = "Sun Mon Tue Wed Thu Fri Sat".split(' ');
        let weekday = weekdays.nth(self.weekday.into()).unwrap_or_default();
        format!("{weekday} {} {}", self.day(), self.year)
    }

    /// `4 Jan`.
    pub fn day(self) -> String {
        let mut months = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec".split(' ');
        format!(
            "{} {}",
            self.day,
            months.nth(self.month.saturating_sub(1).into()).unwrap_or_default()
        )
    }

    /// `09:05`.
    pub fn clock(self) -> String {
        format!("{:02}:{:02}", self.second_of_day / 3_600, self.second_of_day / 60 % 60)
    }

    pub fn clock_with_seconds(self) -> String {
        format!("{}:{:02}", self.clock(), self.second_of_day % 60)
    }
}

/// `40s`, `3m` or `2h 5m`.
pub fn in_words(seconds: f64) -> String {
    match Duration::try_from_secs_f64(seconds).map_or(0, |span| span.as_secs()) {
        seconds @ ..100 => format!("{seconds}s"),
        seconds @ 100..3_600 => format!("{}m", (seconds + 30) / 60),
        seconds => format!("{}h {}m", seconds / 3_600, seconds / 60 % 60),
    }
}

/// Reads a span in the way that [`Timestamp::age_at`] writes one.
pub fn parse_span(word: &str) -> Result<Duration, &'static str> {
    let units = [('s', 1), ('m', 60), ('h', 3_600), ('d', 86_400)];
    let seconds = units.into_iter().find_map(|(letter, size)| {
        word.trim().strip_suffix(letter)?.parse::<u64>().ok()?.checked_mul(size)
    });
    seconds.map(Duration::from_secs).ok_or("write it like `90m`, `24h` or `7d`")
}

fn milliseconds(duration: Duration) -> i64 {
    duration.as_millis().try_into().unwrap_or(i64::MAX)
}
