//! The tools for the screen.

use base64::Engine as _;
use rmcp::handler::server::wrapper::Parameters;
use rmcp::model::{CallToolResult, ContentBlock};
use rmcp::{tool, tool_router};
use schemars::JsonSchema;
use serde::Deserialize;

use super::Plug;
use super::dispatch::{ToolCall, ToolRequest};
use super::lenient::{self, given};
use crate::context::{Format, IntakeReader};
use crate::error::{Error, Result};
use crate::render::reading;
use crate::room::sharing::ItemContent;
use crate::text;

/// In base64 this is 5 MB, the most that model APIs take for one image.
const MAX_IMAGE_BYTES: u32 = 3_750_000;

#[derive(Deserialize, JsonSchema)]
struct Read {
    /// Such as ctx-1, note-3 or contract
    #[serde(default, deserialize_with = "lenient::text_or_number")]
    id: Option<String>,
    /// The first line to read
    offset: Option<usize>,
    /// Text to search for
    query: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
struct Add {
    text: Option<String>,
    /// A text, image or PDF file in this checkout
    path: Option<String>,
    title: Option<String>,
}

#[tool_router(router = screen_tools, vis = "pub(super)")]
impl Plug {
    #[tool(
        description = "Read the shared screen, where the user puts logs, images and \
                       PDFs: list it, search it, or read 400 lines of an item. Also reads \
                       the contract.",
        annotations(read_only_hint = true, open_world_hint = false)
    )]
    async fn huddle_context_read(
        &self,
        request: ToolRequest,
        Parameters(arguments): Parameters<Read>,
    ) -> CallToolResult {
        self.run(request, move |call| read(call, &arguments)).await
    }

    #[tool(
        description = "Put text or a file on the shared screen for the other sessions. \
                       Secrets are redacted.",
        annotations(destructive_hint = false, open_world_hint = false)
    )]
    async fn huddle_context_add(
        &self,
        request: ToolRequest,
        Parameters(arguments): Parameters<Add>,
    ) -> CallToolResult {
        self.run(request, move |call| add(call, &arguments)).await
    }
}

fn read(call: &mut ToolCall<'_>, arguments: &Read) -> Result<String> {
    call.carries_news = false;
    let (room, first) = (call.session.room, arguments.offset.unwrap_or(1).max(1));
    match (given(arguments.id.as_ref()), given(arguments.query.as_ref())) {
        (None, None) => Ok(reading::index(&room.sharing().screen()?)),
        (Some(id @ "contract"), _) => {
            let version = room.sharing().refresh_contract()?.ok_or_else(|| {
                Error::new("there is no contract yet").hint("start one with huddle_amend_contract")
            })?;
            Ok(reading::page(
                &format!("Contract v{}", version.number),
                id,
                &text::plain(&version.text),
                first,
                &[],
            ))
        }
        (Some(id), _) if id.starts_with("note-") => {
            let note = call.session.sharing().note(id.parse()?)?;
            Ok(reading::page(
                &format!("{id} from {}", note.sender.to_model()),
                id,
                &note.text,
                first,
                &[],
            ))
        }
        (id, Some(query)) => Ok(reading::matches(
            query,
            &room.sharing().search_screen(query, id.map(str::parse).transpose()?)?,
        )),
        (Some(id), None) => {
            let shown = room.sharing().read_item(id.parse()?)?;
            if let ItemContent { item, path: Some(path), .. } = &shown
                && let Some(format) = item
                    .format
                    .filter(|format| *format != Format::Pdf && item.bytes <= MAX_IMAGE_BYTES)
            {
                let data = base64::engine::general_purpose::STANDARD.encode(fs_err::read(path)?);
                call.attachment = Some(ContentBlock::image(data, format.media_type()));
            }
            Ok(reading::item(&shown, first))
        }
    }
}

fn add(call: &ToolCall<'_>, arguments: &Add) -> Result<String> {
    let session = &call.session;
    let intake = match (
        arguments.text.as_deref().filter(|text| !text.is_empty()),
        given(arguments.path.as_ref()),
    ) {
        (Some(text), None) => {
            IntakeReader::new(&session.room.settings.limits).stream(text.as_bytes())?
        }
        (None, Some(path)) => session
            .sharing()
            .read_checkout_file(&call.base_of(&[path.to_owned()]).join(path), path)?,
        _ => return Err(Error::misuse("nothing was added").hint("give either `text` or `path`")),
    };
    let caveat = intake.caveat.as_ref().map(|caveat| format!("Note that {caveat}."));
    let added =
        session.sharing().add_to_screen(&[intake.into_item(arguments.title.as_deref(), false)])?;
    let outcomes = added
        .iter()
        .map(|added| format!("{} {added}.", if added.is_new { "Added" } else { "Already there:" }));
    Ok(outcomes.chain(caveat).collect::<Vec<_>>().join(" "))
}
