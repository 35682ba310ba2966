//! Line numbers, for showing. They hold for one content, and are never stored.

use std::fmt;

use serde::Serialize;

use crate::text;

const MAX_SHOWN: usize = 6;

/// The first and the last line of each stretch, counting from 1.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct LineRanges(Vec<[usize; 2]>);

impl LineRanges {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

/// Takes numbers that never fall.
impl FromIterator<usize> for LineRanges {
    fn from_iter<I: IntoIterator<Item = usize>>(numbers: I) -> Self {
        let mut ranges: Vec<[usize; 2]> = Vec::new();
        for number in numbers {
            match ranges.last_mut() {
                Some([_, last]) if number <= *last + 1 => *last = number.max(*last),
                _ => ranges.push([number; 2]),
            }
        }
        Self(ranges)
    }
}

/// `line 3`, or `lines 3-5, 9`.
impl fmt::Display for LineRanges {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let range = |[first, last]: &[usize; 2]| {
            if first == last { first.to_string() } else { format!("{first}-{last}") }
        };
        let is_one = matches!(self.0[..], [[first, last]] if first == last);
        let plural = if is_one { "" } else { "s" };
        write!(f, "line{plural} {}", text::list(self.0.iter().map(range), MAX_SHOWN))
    }
}
