//! Which sessions and processes a caller was started from.

use super::identity::Caller;
use crate::sys::process::{self, Process};

/// Where a caller was started from. It tells which session, if any, launched a new one.
#[derive(Default)]
pub struct Lineage {
    /// The sessions that its inherited variables point to.
    pub shells: Vec<Caller>,
    /// The processes above it, nearest first.
    pub ancestors: Vec<Process>,
}

impl Lineage {
    pub fn of_this_process() -> Self {
        let ancestors = process::ancestors().map(|ancestor| ancestor.process).collect();
        Self { shells: super::shell_callers(), ancestors }
    }
}
