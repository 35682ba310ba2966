//! What a tool call says that it will do to a file, and the content that this would leave.

use serde::{Deserialize, Serialize};

use super::split;
use crate::text::Encoding;

/// It is kept with a pending edit as JSON, so the names here are part of the room's format.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Proposal {
    /// It counts as a change of the whole file.
    #[default]
    Unknown,
    Write(String),
    /// Adds this at the end, or something that only running the command would tell.
    Append(Option<String>),
    /// One after the other.
    Replace(Vec<Replacement>),
    Patch(Vec<PatchHunk>),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Replacement {
    pub old: String,
    pub new: String,
    /// Otherwise `old` must occur just once.
    pub everywhere: bool,
}

/// A hunk in the format of `apply_patch`, which has no line numbers.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct PatchHunk {
    /// A line somewhere above it, as given after `@@`.
    pub heading: Option<String>,
    pub lines: Vec<PatchLine>,
    pub is_at_end: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum PatchLine {
    Context(String),
    Removed(String),
    Added(String),
}

impl Proposal {
    /// What a file that holds `content` would hold afterwards. `None` if that is in doubt, as where
    /// the tool would fail, or would have to guess at what is meant.
    pub fn outcome(&self, content: &[u8]) -> Option<Vec<u8>> {
        // The tools match text with LF line ends, and save the file with those that it had.
        let edit = |change: &dyn Fn(&str) -> Option<String>| {
            let saved = str::from_utf8(content).ok()?;
            if !saved.contains('\r') && !split::has_byte_order_mark(content) {
                return change(saved).map(String::into_bytes);
            }
            let (encoding, text) = Encoding::strip(saved);
            Some(encoding.apply(&change(&with_lf(text))?).into_bytes())
        };
        match self {
            Self::Unknown => None,
            Self::Write(text) => Some(text.clone().into_bytes()),
            Self::Append(text) => Some([content, text.as_ref()?.as_bytes()].concat()),
            Self::Replace(all) => {
                edit(&|text| all.iter().try_fold(text.to_owned(), |text, it| it.apply(&text)))
            }
            Self::Patch(hunks) => edit(&|text| patch(text, hunks)),
        }
    }

    /// Makes this stand for itself and then the `next`, in one call.
    pub fn follow_with(&mut self, next: &Self) {
        *self = match (std::mem::take(self), next) {
            (Self::Write(first), Self::Append(Some(next))) => Self::Write(first + next),
            (Self::Append(first), Self::Append(next)) => {
                Self::Append(first.zip(next.as_ref()).map(|(first, next)| first + next))
            }
            _ => Self::Unknown,
        };
    }

    /// The bytes of text in it.
    pub fn size(&self) -> usize {
        match self {
            Self::Unknown | Self::Append(None) => 0,
            Self::Write(text) | Self::Append(Some(text)) => text.len(),
            Self::Replace(all) => all.iter().map(|it| it.old.len() + it.new.len()).sum(),
            Self::Patch(hunks) => {
                hunks.iter().flat_map(|it| &it.lines).map(|it| it.text().len()).sum()
            }
        }
    }
}

impl Replacement {
    fn apply(&self, text: &str) -> Option<String> {
        let [old, new] = [&self.old, &self.new].map(|it| with_lf(it.clone()));
        if old.is_empty() {
            return text.is_empty().then_some(new);
        }
        match memchr::memmem::find_iter(text.as_bytes(), &old).count() {
            0 => None,
            1 => Some(text.replacen(&old, &new, 1)),
            _ => self.everywhere.then(|| text.replace(&old, &new)),
        }
    }
}

impl PatchLine {
    fn text(&self) -> &str {
        let (Self::Context(text) | Self::Removed(text) | Self::Added(text)) = self;
        text
    }
}

fn with_lf(text: String) -> String {
    if text.contains('\r') { text.replace("\r\n", "\n") } else { text }
}

/// Each hunk is looked for below the one before it. One that only adds lines goes at the end.
fn patch(text: &str, hunks: &[PatchHunk]) -> Option<String> {
    let old: Vec<&str> = text.split_terminator('\n').collect();
    let (mut new, mut appended) = (Vec::with_capacity(old.len()), Vec::new());
    let (mut done, mut from) = (0, 0);
    for PatchHunk { heading, lines, is_at_end } in hunks {
        if let Some(heading) = heading {
            from = seek(&old, &[heading], from)? + 1;
        }
        let expected = |lines: &[PatchLine]| -> Vec<String> {
            let old_lines = lines.iter().filter(|it| !matches!(it, PatchLine::Added(_)));
            old_lines.map(|it| it.text().to_owned()).collect()
        };
        if expected(lines).is_empty() {
            appended.extend(lines.iter().map(PatchLine::text));
            continue;
        }
        // A last empty line of context may stand for the file's last line end.
        let shorter = lines.strip_suffix(&[PatchLine::Context(String::new())]);
        let (start, lines) = [&lines[..]].into_iter().chain(shorter).find_map(|lines| {
            let expected = expected(lines);
            let end = old.len().saturating_sub(expected.len());
            Some((seek(&old, &expected, if *is_at_end { end.max(from) } else { from })?, lines))
        })?;
        new.extend(&old[done..start]);
        done = start;
        for line in lines {
            match line {
                PatchLine::Context(_) => new.push(old[done]),
                PatchLine::Added(text) => new.push(text),
                PatchLine::Removed(_) => {}
            }
            done += usize::from(!matches!(line, PatchLine::Added(_)));
        }
        from = done;
    }
    new.extend(old[done..].iter().copied().chain(appended).chain([""]));
    Some(new.join("\n"))
}

/// The first place that matches exactly, or else but for white space at the end, or at both ends.
fn seek(lines: &[&str], wanted: &[impl AsRef<str>], from: usize) -> Option<usize> {
    let lenient: [fn(&str) -> &str; 3] = [|it| it, str::trim_end, str::trim];
    lenient.into_iter().filter(|_| !wanted.is_empty()).find_map(|form| {
        let fits = |window: &[&str]| {
            window.iter().zip(wanted).all(|(it, wanted)| form(it) == form(wanted.as_ref()))
        };
        Some(from + lines.get(from..)?.windows(wanted.len()).position(fits)?)
    })
}
