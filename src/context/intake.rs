//! Turns a file or a stream into an item: reads it within the limits, cleans it, and finds its
//! secrets before it is titled or shortened.

use std::io::{Read, Seek as _, SeekFrom};
use std::path::Path;

use encoding_rs::{Encoding, UTF_8};

use super::{Attachment, Format, NewItem, logs, pdf};
use crate::error::{Error, Result};
use crate::secrets::{self, Secret};
use crate::settings::Limits;
use crate::sys::files;
use crate::text;

const TITLE_WIDTH: usize = 120;
/// Enough of a file's start to tell its format.
const HEAD_BYTES: usize = 64;
/// UTF-16, colour codes and progress bars make a log this much larger than its text, at the most.
const RAW_PER_TEXT: usize = 4;
/// Even with `--tail`, a pipe that has given this much is taken to be endless.
const MAX_PIPE_BYTES: u64 = 1 << 30;

/// Something that has been read, and may still have its secrets in it.
pub struct Intake {
    /// Its file's name, if it came from one.
    name: Option<String>,
    pub text: String,
    pub secrets: Vec<Secret>,
    attachment: Option<Attachment>,
    /// A warning for whoever added it, such as that it could not be scanned for secrets.
    pub caveat: Option<String>,
}

pub struct IntakeReader<'a> {
    pub limits: &'a Limits,
    /// Keep only this many lines, from the end.
    pub tail: Option<usize>,
    /// Of text that has no byte-order mark.
    pub encoding: &'static Encoding,
}

impl<'a> IntakeReader<'a> {
    /// Reads all of a text, as UTF-8.
    pub fn new(limits: &'a Limits) -> Self {
        Self { limits, tail: None, encoding: UTF_8 }
    }

    /// Reads a file, which messages and its title call `name`.
    pub fn file(&self, path: &Path, name: &str) -> Result<Intake> {
        let mut file = fs_err::File::open(path)
            .map_err(|error| Error::from(error).hint("check the path, and that you may read it"))?;
        let head = files::read_up_to(&mut file, HEAD_BYTES - 1)?;
        // With `--tail`, seek close to the end. The offset is even so that UTF-16 stays aligned. It
        // leaves more than `read_tail` keeps, so that it notices the gap.
        let skipped = file.metadata()?.len().saturating_sub(3 * self.max_raw_bytes() as u64) & !1;
        if self.tail.is_some() && Format::of(&head).is_none() && skipped > HEAD_BYTES as u64 {
            file.seek(SeekFrom::Start(skipped))?;
        }
        self.read(head, file, Some(name))
    }

    pub fn stream(&self, mut source: impl Read) -> Result<Intake> {
        self.read(files::read_up_to(&mut source, HEAD_BYTES - 1)?, source, None)
    }

    fn read(&self, head: Vec<u8>, rest: impl Read, name: Option<&str>) -> Result<Intake> {
        let label = &name.map_or("the input".to_owned(), |name| format!("`{name}`"));
        let (text, attachment, caveat) = match Format::of(&head) {
            None => {
                let (text, caveat) = self.text(head, rest, label)?;
                (text, None, caveat)
            }
            Some(format) => {
                let bytes = files::read_up_to(head.chain(rest), self.limits.screen_file.value())?;
                self.limits.screen_file.check(bytes.len(), label, "add a smaller copy")?;
                let (text, caveat) = match format {
                    Format::Pdf => match pdf::text_of(&bytes, self.max_raw_bytes()) {
                        Ok(text) => (logs::clean(&text), None),
                        Err(reason) => (
                            String::new(),
                            Some(format!(
                                "{label} gave no text ({reason}), so it was not scanned for secrets"
                            )),
                        ),
                    },
                    _ => (String::new(), Some("images are not scanned for secrets".to_owned())),
                };
                (text, Some(Attachment { format, bytes }), caveat)
            }
        };
        let mut intake = Intake {
            name: name.map(str::to_owned),
            secrets: secrets::scan(&text),
            text,
            attachment,
            caveat,
        };
        if intake.attachment.is_some() && !intake.secrets.is_empty() {
            intake.caveat = Some(format!(
                "{label} has secrets in it, so unless they are kept, only its text is shared"
            ));
        }
        if let Some(lines) = self.tail {
            intake.keep_last(lines);
        }
        self.check_size(intake.text.len(), label)?;
        Ok(intake)
    }

    /// Also gives a caveat, if some of it is not in the encoding.
    fn text(
        &self,
        head: Vec<u8>,
        rest: impl Read,
        label: &str,
    ) -> Result<(String, Option<String>)> {
        let (bytes, has_gap) = match self.tail {
            Some(_) => self.read_tail(head, rest, label)?,
            None => (files::read_up_to(head.chain(rest), self.max_raw_bytes())?, false),
        };
        let (decoded, encoding, has_errors) = self.encoding.decode(&bytes);
        if is_binary(text::cut(&decoded, 8_000)) {
            return Err(Error::new(format!("{label} is not text, an image or a PDF")).hint(
                "the screen takes PNG, JPEG, GIF, WebP, PDF, and text; if it is text that is not \
                    UTF-8, name its encoding, as in `huddle add --encoding utf-16le`",
            ));
        }
        if self.tail.is_none() && bytes.len() > self.max_raw_bytes() {
            self.check_size(usize::MAX, label)?;
        }
        // The first line after a gap is only part of one.
        let cleaned = logs::clean(if has_gap {
            decoded.split_once(['\n', '\r']).map_or(&*decoded, |(_, whole)| whole)
        } else {
            &decoded
        });
        if cleaned.is_empty() {
            return Err(Error::new(format!("{label} is empty"))
                .hint("to catch a command's errors too, pipe it with `2>&1 | huddle add -`"));
        }
        let caveat = (has_errors && cleaned.contains(char::REPLACEMENT_CHARACTER)).then(|| {
            format!(
                "{label} is not {}, so some of it shows as `�`; name its encoding, as in \
                 `huddle add --encoding shift_jis` or `--encoding windows-1251`",
                encoding.name()
            )
        });
        Ok((cleaned, caveat))
    }

    /// Reads to the end, keeping the first two bytes (any byte-order mark) and at least the last
    /// `max_raw_bytes`. Also says whether anything between them was dropped.
    fn read_tail(
        &self,
        mut kept: Vec<u8>,
        rest: impl Read,
        label: &str,
    ) -> Result<(Vec<u8>, bool)> {
        let (max_raw_bytes, mut rest, mut has_gap) =
            (self.max_raw_bytes(), rest.take(MAX_PIPE_BYTES), false);
        while (&mut rest).take(max_raw_bytes as u64).read_to_end(&mut kept)? > 0 {
            if kept.len() > 2 * max_raw_bytes + 2 {
                kept.drain(2..2 + max_raw_bytes);
                has_gap = true;
            }
        }
        if rest.limit() == 0 {
            return Err(Error::new(format!("{label} has passed 1 GB and not ended"))
                .hint("save it to a file, and add that with `--tail`"));
        }
        Ok((kept, has_gap))
    }

    fn max_raw_bytes(&self) -> usize {
        self.limits.screen_text.value().saturating_mul(RAW_PER_TEXT).max(HEAD_BYTES)
    }

    fn check_size(&self, bytes: usize, label: &str) -> Result<()> {
        let instead = if self.tail.is_some() {
            "give `--tail` fewer lines"
        } else {
            "add its last lines with `huddle add --tail N`"
        };
        self.limits.screen_text.check(bytes, label, instead)
    }
}

/// A crash can leave a few NULs in a log, which is text all the same.
fn is_binary(sample: &str) -> bool {
    sample.contains('\0')
        && sample.matches(['\0', char::REPLACEMENT_CHARACTER]).count() * 10 > sample.chars().count()
}

impl Intake {
    pub fn name(&self) -> &str {
        self.name.as_deref().unwrap_or("the input")
    }

    pub fn size(&self) -> usize {
        self.attachment.as_ref().map_or(self.text.len(), |attachment| attachment.bytes.len())
    }

    /// Makes the item, without the secrets unless they are to be kept.
    pub fn into_item(self, title: Option<&str>, keeps_secrets: bool) -> NewItem {
        let redacted = secrets::redact(&self.text, &self.secrets);
        // Titles go out to every session unasked, so they never hold a secret.
        let title = title
            .and_then(|title| secrets::headline(title, TITLE_WIDTH))
            .unwrap_or_else(|| self.title_from(&redacted));
        if keeps_secrets || self.secrets.is_empty() {
            return NewItem { title, text: self.text, attachment: self.attachment, redacted: 0 };
        }
        // The attachment is dropped, since a PDF would still hold the secrets.
        NewItem { title, text: redacted, attachment: None, redacted: self.secrets.len() }
    }

    fn title_from(&self, text: &str) -> String {
        let is_log = self.name.as_ref().is_none_or(|name| {
            Path::new(name).extension().is_none_or(|extension| {
                ["log", "txt", "out", "err"].iter().any(|log| extension == *log)
            })
        });
        let error = is_log.then(|| logs::first_error(text)).flatten();
        let title = match (&self.name, error, &self.attachment) {
            (Some(name), Some(error), _) => &format!("{name}: {error}"),
            (Some(name), None, _) => name,
            (None, _, Some(attachment)) if text.is_empty() => attachment.format.noun(),
            (None, error, _) => error.unwrap_or_else(|| {
                text.lines().find(|line| !line.trim().is_empty()).unwrap_or_default()
            }),
        };
        secrets::headline(text::cut(title, 20 * TITLE_WIDTH), TITLE_WIDTH).unwrap_or_default()
    }

    /// Keeps the last `lines` lines. A secret that starts before them is still redacted in them.
    fn keep_last(&mut self, lines: usize) {
        let start =
            self.text.rmatch_indices('\n').nth(lines).map_or(0, |(line_break, _)| line_break + 1);
        self.text.drain(..start);
        self.secrets.retain(|finding| finding.range.end > start);
        for Secret { range, .. } in &mut self.secrets {
            *range = range.start.saturating_sub(start)..range.end - start;
        }
    }
}
