//! A weave less its present content, which the journal has already.

use super::split;
use super::weave::{LineMarks, Weave, WovenLine};

/// It fits one content only, so whoever keeps it keeps that content's digest too.
pub struct StoredWeave {
    /// JSON: for each run of like lines, their number, whether they are open, and their marks.
    pub runs: String,
    /// The lines that are no longer in the file.
    pub removed: Vec<u8>,
}

type Run = (usize, bool, LineMarks);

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
