//! `huddle radar`: runs the radar now, and lists its findings.

use serde::Serialize;

use super::terminal::{CAUTION, FAINT, STRONG, Terminal, paint};
use crate::error::Result;
use crate::findings::Finding;
use crate::git::RepoPath;
use crate::ids::SessionName;
use crate::text;

/// Look now for work that will not merge, or whose names will not meet
#[derive(clap::Args)]
pub struct RadarArgs {}

impl RadarArgs {
    #[expect(clippy::unused_self, reason = "every command has this shape")]
    pub fn run(self, terminal: &Terminal) -> Result<()> {
        let room = super::open_room(terminal)?;
        room.radar().sweep()?;
        let (open, answered): (Vec<_>, Vec<_>) = room
            .radar()
            .unfixed_findings()?
            .into_iter()
            .partition(|finding| finding.answer.is_none());
        let mut lines: Vec<String> = open.iter().chain(&answered).flat_map(describe).collect();
        lines.extend(open.is_empty().then(|| "No open findings".to_owned()));
        let [findings, answered] =
            [&open, &answered].map(|list| list.iter().map(Into::into).collect());
        terminal.report(&RadarJson { findings, answered }, lines);
        if let Some(Finding { id, .. }) = open.first() {
            terminal.hint(&format!(
                "to close one unfixed, run `huddle note --reply-to {id} \"won't fix: WHY\"`"
            ));
        }
        Ok(())
    }
}

fn describe(finding: &Finding) -> Vec<String> {
    let Finding { id, kind, path, detail, answer, ignored_by, .. } = finding;
    let style = if answer.is_some() { FAINT } else { CAUTION };
    let heading = format!("{}  {}  {path}", paint(STRONG, id), paint(style, kind.word()));
    let answer =
        answer.as_ref().map(|(by, why)| format!("  answered by {by}: {}", text::in_quotes(why)));
    let ignored =
        (!ignored_by.is_empty()).then(|| format!("  ignored by {}", text::list(ignored_by, 8)));
    [heading, format!("  {detail}")].into_iter().chain(answer).chain(ignored).collect()
}

#[derive(Serialize)]
struct RadarJson<'a> {
    findings: Vec<FindingJson<'a>>,
    answered: Vec<FindingJson<'a>>,
}

#[derive(Serialize)]
struct FindingJson<'a> {
    id: String,
    kind: &'static str,
    sessions: &'a [String],
    path: &'a RepoPath,
    detail: &'a str,
    ignored_by: &'a [String],
    answer: Option<&'a str>,
    answered_by: Option<&'a SessionName>,
}

impl<'a> From<&'a Finding> for FindingJson<'a> {
    fn from(finding: &'a Finding) -> Self {
        let (answered_by, answer) =
            finding.answer.as_ref().map(|(by, answer)| (by, answer.as_str())).unzip();
        Self {
            id: finding.id.to_string(),
            kind: finding.kind.word(),
            sessions: &finding.sides,
            path: &finding.path,
            detail: &finding.detail,
            ignored_by: &finding.ignored_by,
            answer,
            answered_by,
        }
    }
}
