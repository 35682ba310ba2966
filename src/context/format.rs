//! The kinds of file, other than text, that the screen takes.

use crate::sys::sql::sql_enum;

/// The images are those that models accept.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    Png,
    Jpeg,
    Gif,
    Webp,
    Pdf,
}
sql_enum!(Format { Png = "png", Jpeg = "jpeg", Gif = "gif", Webp = "webp", Pdf = "pdf" });

impl Format {
    /// Goes by a file's first bytes, since screenshots are often piped and have no name.
    pub fn of(head: &[u8]) -> Option<Self> {
        let media_type = infer::get(head)?.mime_type();
        let format = [Self::Png, Self::Jpeg, Self::Gif, Self::Webp, Self::Pdf]
            .into_iter()
            .find(|format| format.media_type() == media_type)?;
        // `infer` mistakes any text that begins with `GIF` or `%PDF` for that format.
        let is_text = format == Self::Gif && !head.starts_with(b"GIF8")
            || format == Self::Pdf && !head.starts_with(b"%PDF-");
        (!is_text).then_some(format)
    }

    pub fn media_type(self) -> &'static str {
        match self {
            Self::Png => "image/png",
            Self::Jpeg => "image/jpeg",
            Self::Gif => "image/gif",
            Self::Webp => "image/webp",
            Self::Pdf => "application/pdf",
        }
    }

    pub fn extension(self) -> &'static str {
        self.media_type().rsplit('/').next().unwrap_or_default()
    }

    pub fn noun(self) -> &'static str {
        if self == Self::Pdf { "PDF" } else { "image" }
    }
}
