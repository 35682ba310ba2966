//! Rings the bell, and raises the terminal's own notification, when somebody needs the person.

use std::path::{Path, PathBuf};

use super::snapshot::SessionNeed;
use crate::ids::SessionName;
use crate::sessions::NeedReason;
use crate::sys::time::Timestamp;
use crate::text;

const LONGEST_BODY: usize = 200;

/// It alerts once for each cause that arises after it was made.
pub struct Alerts {
    started: Timestamp,
    told: Vec<Cause>,
    dialect: Dialect,
}

#[derive(PartialEq)]
struct Cause {
    repository: PathBuf,
    session: SessionName,
    reason: NeedReason,
    since: Timestamp,
}

#[derive(Clone, Copy)]
struct Dialect {
    /// Some terminals obey both OSC 777 and OSC 9, so only one is sent.
    is_osc_777: bool,
    is_in_tmux: bool,
    is_ascii: bool,
}

impl Alerts {
    pub fn new(started: Timestamp, is_ascii: bool) -> Self {
        let is_set = |variable| std::env::var_os(variable).is_some_and(|it| !it.is_empty());
        let term = std::env::var("TERM").unwrap_or_default();
        let is_osc_777 = ["VTE_VERSION", "KONSOLE_VERSION"].into_iter().any(is_set)
            || ["rxvt", "foot"].iter().any(|name| term.starts_with(name));
        let dialect = Dialect { is_osc_777, is_in_tmux: is_set("TMUX"), is_ascii };
        Self { started, told: Vec::new(), dialect }
    }

    /// What to send to the terminal for those of a repository's needs that are new.
    pub fn announce(&mut self, root: &Path, needs: &[SessionNeed]) -> String {
        let mut bytes = String::new();
        for SessionNeed { session, need } in needs {
            let (reason, since) = (need.reason, need.since);
            let cause =
                Cause { repository: root.to_owned(), session: session.clone(), reason, since };
            if since >= self.started && !self.told.contains(&cause) {
                self.told.push(cause);
                let project = root.file_name().unwrap_or_default().to_string_lossy();
                let detail = need.detail.as_ref().map(|it| format!(": {it}")).unwrap_or_default();
                let body = format!("{session} in {project} {}{detail}", reason.words());
                bytes += &self.dialect.notification(&body);
            }
        }
        bytes
    }
}

impl Dialect {
    fn notification(self, body: &str) -> String {
        // A control character would end the sequence, and a semicolon would start another field.
        let body = text::headline(&body.replace('\n', " "), LONGEST_BODY).unwrap_or_default();
        let safe = |c: char| match c {
            ';' => ',',
            _ if self.is_ascii && !c.is_ascii() => '?',
            _ => c,
        };
        let body: String = body.chars().map(safe).collect();
        let sequence = if self.is_osc_777 {
            format!("\x1b]777;notify;Huddle;{body}\x07")
        } else {
            format!("\x1b]9;Huddle: {body}\x07")
        };
        // The bell stays outside the passthrough, so that tmux marks the window.
        if self.is_in_tmux {
            format!("\x07\x1bPtmux;\x1b{sequence}\x1b\\")
        } else {
            format!("\x07{sequence}")
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_text_breaks_out_of_a_notification() {
        let body = "a;b\x07c\x1b[31md\u{9c}e\x18\nf\té\r\x1b]9;g";
        for (is_osc_777, is_in_tmux, is_ascii, expected) in [
            (false, false, false, "\x07\x1b]9;Huddle: a,bcde f é\x07"),
            (true, false, true, "\x07\x1b]777;notify;Huddle;a,bcde f ?\x07"),
            (false, true, false, "\x07\x1bPtmux;\x1b\x1b]9;Huddle: a,bcde f é\x07\x1b\\"),
        ] {
            assert_eq!(Dialect { is_osc_777, is_in_tmux, is_ascii }.notification(body), expected);
        }
    }
}
