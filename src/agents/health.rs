//! What an adapter tells `huddle doctor`.

use std::path::Path;

use crate::sys::job::FinishedJob;

/// Runs the agent's program with these arguments. `None` if it did not answer in time.
pub type AskAgent<'a> = dyn Fn(&[&str]) -> Option<FinishedJob> + 'a;

pub struct Inspection<'a> {
    /// The main checkout, and the one that the person is in.
    pub main: &'a Path,
    pub here: &'a Path,
}

#[derive(Clone, Debug)]
pub struct Check {
    pub name: &'static str,
    pub status: CheckStatus,
    pub detail: String,
    pub fix: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CheckStatus {
    Ok,
    /// There is no way to find out.
    Unknown,
    Warn,
    Fail,
}

impl Check {
    pub fn ok(name: &'static str, detail: impl Into<String>) -> Self {
        Self { name, status: CheckStatus::Ok, detail: detail.into(), fix: None }
    }

    pub fn unknown(name: &'static str, detail: impl Into<String>) -> Self {
        Self { status: CheckStatus::Unknown, ..Self::ok(name, detail) }
    }

    pub fn warn(name: &'static str, detail: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { name, status: CheckStatus::Warn, detail: detail.into(), fix: Some(fix.into()) }
    }

    pub fn fail(name: &'static str, detail: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { status: CheckStatus::Fail, ..Self::warn(name, detail, fix) }
    }

    pub(super) fn trust(is_trusted: bool, program: &str) -> Self {
        if is_trusted {
            return Self::ok("trusted", "yes");
        }
        let fix = format!("open `{program}` here, and say yes when it asks to trust the folder");
        Self::fail("trusted", "no, so it loads none of the wiring", fix)
    }
}
