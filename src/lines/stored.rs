//! A weave less its present content, which the journal has already.

use super::align::MARGIN;
use super::split;
use super::weave::{LineAuthor, LineMarks, Weave, WovenLine};
use crate::ids::SessionId;

/// It fits one content only, so whoever keeps it keeps that content's digest too.
pub struct StoredWeave {
    /// JSON: for each run of like lines, their number, whether they are open, and their marks.
    pub runs: String,
    /// The lines that are no longer in the file.
    pub removed: Vec<u8>,
}

type Run = (usize, bool, LineMarks);

impl StoredWeave {
    /// Whether a change from its `content` to `next` stays so far from every other session's work
    /// that no reading of it could touch that. It takes no line apart, which is most of a weave's cost.
    pub fn is_far_from_others(&self, session: SessionId, content: &[u8], next: &[u8]) -> bool {
        let Ok(runs) = serde_json::from_str::<Vec<Run>>(&self.runs) else { return false };
        let changed = split::changed_lines(content, next);
        let near = changed.start.saturating_sub(MARGIN + 1)..=changed.end + MARGIN + 1;
        let mut line = 0;
        runs.iter().all(|(count, _, LineMarks { added, removed, rests_on })| {
            let first = line;
            line += if removed.is_none() { *count } else { 0 };
            let authors = [*added, *removed].into_iter().flatten().filter_map(LineAuthor::session);
            line < *near.start()
                || first > *near.end()
                || authors.chain(*rests_on).all(|it| it == session)
        })
    }
}

impl Weave {
    pub fn store(&self) -> serde_json::Result<StoredWeave> {
        let kind = |it: &WovenLine| (it.line.is_open, it.marks);
        let runs = self.lines.chunk_by(|one, other| kind(one) == kind(other));
        let runs: Vec<Run> =
            runs.map(|run| (run.len(), run[0].line.is_open, run[0].marks)).collect();
        let removed = self.lines.iter().filter(|it| !it.is_present()).map(|it| &it.line);
        Ok(StoredWeave {
            runs: serde_json::to_string(&runs)?,
            removed: split::join(removed, false),
        })
    }

    /// `None` if it is not of this content.
    pub fn load(stored: &StoredWeave, content: &[u8]) -> Option<Self> {
        let [mut present, mut removed] =
            [content, &stored.removed].map(|it| split::split(it).into_iter());
        let mut lines = Vec::with_capacity(present.len() + removed.len());
        for (count, is_open, marks) in serde_json::from_str::<Vec<Run>>(&stored.runs).ok()? {
            let source = if marks.removed.is_some() { &mut removed } else { &mut present };
            for _ in 0..count {
                lines
                    .push(WovenLine { line: split::TextLine { is_open, ..source.next()? }, marks });
            }
        }
        let has_byte_order_mark = split::has_byte_order_mark(content);
        present.next().is_none().then_some(Self { lines, has_byte_order_mark })
    }
}
