//! Parts a prompt into what the person has said, and what goes on the screen.

use agent_client_protocol::v1::schema::{ContentBlock, EmbeddedResourceResource as Resource};
use base64::prelude::{BASE64_STANDARD, Engine as _};
use url::Url;

use crate::context::{Intake, IntakeReader};
use crate::error::{Error, Result};
use crate::room::Room;

#[derive(Default)]
pub(super) struct PromptParts {
    /// With each attachment's name where it was mentioned.
    pub said: String,
    /// Whether there is more to it than those names.
    pub has_words: bool,
    /// Each with its name, if it has one.
    pub attachments: Vec<(Intake, Option<String>)>,
    /// One for each attachment that is left out.
    pub problems: Vec<Error>,
}

pub(super) fn read(blocks: Vec<ContentBlock>, room: &Room) -> PromptParts {
    let (reader, mut parts) = (IntakeReader::new(&room.settings.limits), PromptParts::default());
    let decode = |data: &str| {
        let bytes =
            BASE64_STANDARD.decode(data).map_err(|_| Error::new("an attachment is not Base64"))?;
        reader.stream(&bytes[..])
    };
    for block in blocks {
        let (uri, intake): (_, Result<Intake>) = match block {
            ContentBlock::Text(words) => {
                parts.has_words |= !words.text.trim().is_empty();
                parts.said += &words.text;
                continue;
            }
            ContentBlock::Image(image) => (image.uri, decode(&image.data)),
            ContentBlock::Resource(embedded) => match embedded.resource {
                Resource::TextResourceContents(it) => {
                    (Some(it.uri), reader.stream(it.text.as_bytes()))
                }
                Resource::BlobResourceContents(it) => (Some(it.uri), decode(&it.blob)),
                _ => (None, Err(unknown_kind())),
            },
            ContentBlock::ResourceLink(link) => {
                let path = Url::parse(&link.uri).ok().and_then(|url| url.to_file_path().ok());
                // A folder, a pipe or a web page is only named.
                let Some(file) = path.filter(|it| it.is_file() || !it.exists()) else {
                    parts.mention(&name_of(&link.uri, room));
                    continue;
                };
                let intake = reader.file(&file, &link.name);
                (Some(link.uri), intake)
            }
            _ => (None, Err(unknown_kind())),
        };
        let name = uri.map(|uri| name_of(&uri, room));
        if let Some(name) = &name {
            parts.mention(name);
        }
        match intake {
            Ok(intake) => parts.attachments.push((intake, name)),
            Err(error) => parts.problems.push(Error::new(format!(
                "{} is left out: {}",
                name.as_deref().unwrap_or("An attachment"),
                error.message
            ))),
        }
    }
    parts
}

impl PromptParts {
    /// One that comes after a whole sentence is no part of it.
    fn mention(&mut self, name: &str) {
        if !self.said.ends_with(['?', '.', '!', '？']) {
            let gap = if self.said.is_empty() || self.said.ends_with(char::is_whitespace) {
                ""
            } else {
                " "
            };
            self.said = format!("{}{gap}{name}", self.said);
        }
    }
}

/// A file's path in the checkout, or else its name. Anything else is called by its address.
fn name_of(uri: &str, room: &Room) -> String {
    let Some(path) = Url::parse(uri).ok().and_then(|url| url.to_file_path().ok()) else {
        return uri.to_owned();
    };
    let inside = path.strip_prefix(&room.repo.here().root).ok().map(std::path::Path::as_os_str);
    inside.or(path.file_name()).unwrap_or_default().to_string_lossy().into_owned()
}

fn unknown_kind() -> Error {
    Error::new("the screen takes text, images and PDFs")
}
