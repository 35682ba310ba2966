//! Takes a file apart into lines, and puts it together again byte for byte.

use std::ops::Range;
use std::rc::Rc;

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// Lines are compared by their `text` alone, so a change of line ends is nobody's work.
#[derive(Clone, Debug)]
pub(super) struct TextLine {
    pub text: Rc<[u8]>,
    pub is_crlf: bool,
    /// It was written as a last line with no line end. It gets one while other lines follow it.
    pub is_open: bool,
}

/// By git's test.
pub fn is_text(content: &[u8]) -> bool {
    memchr::memchr(0, content).is_none()
}

/// Whether two contents differ in their line ends at the most.
pub fn same_lines(one: &[u8], other: &[u8]) -> bool {
    texts(&split(one)) == texts(&split(other))
}

/// Whether `whole` has every line of `part`, in that order.
pub fn is_within(part: &[u8], whole: &[u8]) -> bool {
    let mut whole = split(whole).into_iter();
    split(part).iter().all(|line| whole.any(|it| it.text == line.text))
}

/// The lines of `old`, counted from 0, from the first that differs from `new` to the last.
pub(super) fn changed_lines(old: &[u8], new: &[u8]) -> Range<usize> {
    // By blocks, which compare many times faster than bytes, and can only put the end a little late.
    const BLOCK: usize = 64;
    let alike = |(old, new): (&[u8], &[u8])| (old == new).then_some(old.len());
    let start: usize = old.chunks(BLOCK).zip(new.chunks(BLOCK)).map_while(alike).sum();
    let start =
        start + old[start..].iter().zip(&new[start..]).take_while(|(old, new)| old == new).count();
    let tail: usize =
        old[start..].rchunks(BLOCK).zip(new[start..].rchunks(BLOCK)).map_while(alike).sum();
    let line_at = |offset: usize| memchr::memchr_iter(b'\n', &old[..offset]).count();
    line_at(start)..line_at(old.len() - tail) + 1
}

pub(super) fn has_byte_order_mark(content: &[u8]) -> bool {
    content.starts_with(BYTE_ORDER_MARK)
}

pub(super) fn split(content: &[u8]) -> Vec<TextLine> {
    let content = content.strip_prefix(BYTE_ORDER_MARK).unwrap_or(content);
    let (mut lines, mut start, mut is_crlf) = (Vec::new(), 0, false);
    for end in memchr::memchr_iter(b'\n', content) {
        let text = &content[start..end];
        is_crlf = text.ends_with(b"\r");
        let text = text[..text.len() - usize::from(is_crlf)].into();
        lines.push(TextLine { text, is_crlf, is_open: false });
        start = end + 1;
    }
    if start < content.len() {
        lines.push(TextLine { text: content[start..].into(), is_crlf, is_open: true });
    }
    lines
}

pub(super) fn join<'a>(
    lines: impl Iterator<Item = &'a TextLine>,
    byte_order_mark: bool,
) -> Vec<u8> {
    let mut content = if byte_order_mark { BYTE_ORDER_MARK.to_vec() } else { Vec::new() };
    let mut lines = lines.peekable();
    while let Some(line) = lines.next() {
        content.extend_from_slice(&line.text);
        if !line.is_open || lines.peek().is_some() {
            content.extend_from_slice(if line.is_crlf { b"\r\n" } else { b"\n" });
        }
    }
    content
}

pub(super) fn texts(lines: &[TextLine]) -> Vec<&[u8]> {
    lines.iter().map(|line| &*line.text).collect()
}

/// Whether two runs of lines would make the same file, but for the kind of line end.
pub(super) fn same_file<'a>(
    one: impl Iterator<Item = &'a TextLine>,
    mut other: impl Iterator<Item = &'a TextLine>,
) -> bool {
    let mut ends_alike = true;
    for line in one {
        match other.next() {
            Some(twin) if twin.text == line.text => ends_alike = twin.is_open == line.is_open,
            _ => return false,
        }
    }
    ends_alike && other.next().is_none()
}

pub(super) fn is_blank(text: &[u8]) -> bool {
    text.trim_ascii().is_empty()
}

/// False for a line such as `}`, which is the same all over a file.
pub(super) fn has_words(text: &[u8]) -> bool {
    text.iter().any(|byte| byte.is_ascii_alphanumeric() || !byte.is_ascii())
}

pub(super) fn indentation(text: &[u8]) -> usize {
    text.len() - text.trim_ascii_start().len()
}
