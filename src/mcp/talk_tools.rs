//! The tools for notes, the contract and the screen.

use rmcp::handler::server::wrapper::Parameters;
use rmcp::model::CallToolResult;
use rmcp::{tool, tool_router};
use schemars::JsonSchema;
use serde::Deserialize;

use super::Plug;
use super::dispatch::Request;
use super::schema::{self, given};
use crate::contract::Amendment;
use crate::error::{Error, Result};
use crate::notes::Pin;
use crate::room::{Draft, Member, Sent};
use crate::text;
use crate::voice::reading;

#[derive(Deserialize, JsonSchema)]
struct NoteArguments {
    text: String,
    /// A session's name, or "you" for the user. Default: everyone
    to: Option<String>,
    /// A note's id
    #[serde(default, deserialize_with = "schema::text_or_number")]
    reply_to: Option<String>,
    /// A screen item to pin it on
    on: Option<String>,
    line: Option<u32>,
}

#[derive(Deserialize, JsonSchema)]
struct Amend {
    /// Text to replace; must occur exactly once. Omit to append
    old: Option<String>,
    new: String,
    why: String,
}

#[derive(Deserialize, JsonSchema)]
struct Read {
    /// Such as ctx-1, note-3 or contract
    #[serde(default, deserialize_with = "schema::text_or_number")]
    id: Option<String>,
    /// The first line to read
    offset: Option<usize>,
    /// Text to search for
    query: Option<String>,
}

#[tool_router(router = talk_tools, vis = "pub(super)")]
impl Plug {
    #[tool(
        description = "Message another session: ask for a file, or warn of a change that affects it. \
                          Don't send thanks or acknowledgements."
    )]
    async fn huddle_note(
        &self,
        request: Request,
        Parameters(arguments): Parameters<NoteArguments>,
    ) -> CallToolResult {
        self.run(request, move |call| {
            let item = given(arguments.on.as_ref()).map(str::parse).transpose()?;
            let draft = Draft {
                text: &arguments.text,
                to: arguments.to.as_deref(),
                reply_to: given(arguments.reply_to.as_ref()).map(str::parse).transpose()?,
                pin: item.map(|item| Pin { item, line: arguments.line }),
            };
            Ok(queued(&call.member.send(&draft)?))
        })
        .await
    }

    #[tool(
        description = "Add to or change HUDDLE_CONTRACT.md, the names and interfaces that all sessions \
                          build against. Call before you make a change that others rely on. Everyone gets the diff."
    )]
    async fn huddle_amend_contract(
        &self,
        request: Request,
        Parameters(arguments): Parameters<Amend>,
    ) -> CallToolResult {
        self.run(request, move |call| {
            let Amend { old, new, why } = &arguments;
            let version =
                call.member.amend_contract(&Amendment { old: old.as_deref(), new, why })?;
            Ok(format!(
                "The contract is now v{}, and the other sessions get the diff.",
                version.number
            ))
        })
        .await
    }

    #[tool(
        description = "Read the shared screen, where the user puts logs and other material: list it, search \
                       it, or read 400 lines of an item. Also reads the contract.",
        annotations(read_only_hint = true)
    )]
    async fn huddle_context_read(
        &self,
        request: Request,
        Parameters(arguments): Parameters<Read>,
    ) -> CallToolResult {
        self.run(request, move |call| read(&call.member, &arguments)).await
    }
}

fn queued(sent: &Sent) -> String {
    if sent.queued_for.is_empty() {
        return format!(
            "Queued {}. No other session is here; one that joins within the hour gets it.",
            sent.id
        );
    }
    let recipients = sent.queued_for.iter().map(|session| {
        let name = session.name.to_model();
        if session.state.is_working() {
            name.to_owned()
        } else {
            format!("{name} (idle, so not before its next prompt)")
        }
    });
    format!("{} is queued for {}.", sent.id, text::list(recipients, 20))
}

fn read(member: &Member<'_>, arguments: &Read) -> Result<String> {
    let first = arguments.offset.unwrap_or(1).max(1);
    let (heading, id, text, pins) = match given(arguments.id.as_ref()) {
        None => {
            return match given(arguments.query.as_ref()) {
                Some(query) => {
                    Ok(reading::matches(query, &member.room.search_screen(query, None)?))
                }
                None => Ok(reading::index(&member.room.screen()?)),
            };
        }
        Some(id @ "contract") => {
            let version = member.room.contract()?.ok_or_else(|| {
                Error::new("there is no contract yet").hint("start one with huddle_amend_contract")
            })?;
            (format!("Contract v{}", version.number), id, text::plain(&version.text), Vec::new())
        }
        Some(id) if id.starts_with("note-") => {
            let note = member.note(id.parse()?)?;
            (format!("{id} from {}", note.sender.to_model()), id, note.text, Vec::new())
        }
        Some(id) => {
            if let Some(query) = given(arguments.query.as_ref()) {
                return Ok(reading::matches(
                    query,
                    &member.room.search_screen(query, Some(id.parse()?))?,
                ));
            }
            let (item, text, pins) = member.room.read_item(id.parse()?)?;
            (format!("{} {}", item.id, text::in_quotes(&item.title)), id, text, pins)
        }
    };
    Ok(reading::page(&heading, id, &text, first, &pins))
}
