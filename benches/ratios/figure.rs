//! The cells of the printed tables.

use std::fmt;
use std::time::Duration;

pub struct Figure {
    value: f64,
    decimals: usize,
    suffix: String,
}

/// One binary's figure, or the figures of two and their ratio: `3.5 T / 3.4 T = 1.03`.
pub fn cell<T>(binaries: impl IntoIterator<Item = T>, figure: impl Fn(T) -> Figure) -> String {
    match &binaries.into_iter().map(figure).collect::<Vec<_>>()[..] {
        [only] => only.to_string(),
        [measured, other] => format!("{measured} / {other} = {:.2}", measured.value / other.value),
        _ => unreachable!("one binary is measured, or two"),
    }
}

impl Figure {
    pub fn new(value: f64, decimals: usize, suffix: impl Into<String>) -> Self {
        Self { value, decimals, suffix: suffix.into() }
    }

    pub fn ratio(time: Duration, unit: Duration, decimals: usize, suffix: &str) -> Self {
        Self::new(time.div_duration_f64(unit), decimals, suffix)
    }
}

impl fmt::Display for Figure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.*}{}", self.decimals, self.value, self.suffix)
    }
}
