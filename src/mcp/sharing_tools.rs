//! The tools for notes, the contract and memory.

use rmcp::handler::server::wrapper::Parameters;
use rmcp::model::CallToolResult;
use rmcp::{tool, tool_router};
use schemars::JsonSchema;
use serde::Deserialize;

use super::Plug;
use super::dispatch::{ToolCall, ToolRequest};
use super::lenient::{self, given};
use crate::contract::Amendment;
use crate::error::{Error, Result};
use crate::notes::Pin;
use crate::render::reading;
use crate::room::sharing::{Arrival, MemoryQuery, NewDecision, NoteDraft, SentNote};
use crate::{findings, text};

const MAX_RECALLED: usize = 10;

#[derive(Deserialize, JsonSchema)]
struct NoteArguments {
    text: String,
    /// A session's name, or "you" for the user. Default: everyone
    to: Option<String>,
    /// A note's or a finding's id
    #[serde(default, deserialize_with = "lenient::text_or_number")]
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
struct MemoryArguments {
    /// Words to recall by
    query: Option<String>,
    /// A decision to record
    remember: Option<String>,
    why: Option<String>,
    /// What it concerns
    #[serde(default, deserialize_with = "lenient::list")]
    paths: Vec<String>,
    /// The id that it supersedes
    #[serde(default, deserialize_with = "lenient::text_or_number")]
    replaces: Option<String>,
    /// An id to remove
    #[serde(default, deserialize_with = "lenient::text_or_number")]
    forget: Option<String>,
}

#[tool_router(router = sharing_tools, vis = "pub(super)")]
impl Plug {
    #[tool(
        description = "Message another session: ask for a file, or warn of a change \
                       that affects it. Don't send thanks or acknowledgements.",
        annotations(destructive_hint = false, open_world_hint = false)
    )]
    async fn huddle_note(
        &self,
        request: ToolRequest,
        Parameters(arguments): Parameters<NoteArguments>,
    ) -> CallToolResult {
        self.run(request, move |call| {
            if let Some(id) = given(arguments.reply_to.as_ref()).filter(|id| findings::is_id(id)) {
                call.session.radar().answer_finding(id.parse()?, &arguments.text)?;
                return Ok(format!("Closed {id} with your answer, which the other side hears."));
            }
            let item = given(arguments.on.as_ref()).map(str::parse).transpose()?;
            let draft = NoteDraft {
                text: &arguments.text,
                to: arguments.to.as_deref(),
                reply_to: given(arguments.reply_to.as_ref()).map(str::parse).transpose()?,
                pin: item.map(|item| Pin { item, line: arguments.line }),
            };
            Ok(queued(&call.session.sharing().send_note(&draft)?))
        })
        .await
    }

    #[tool(
        description = "Add to or change HUDDLE_CONTRACT.md, the names and interfaces \
                       that all sessions build against. Call before you make a change that \
                       others rely on. Everyone gets the diff.",
        annotations(destructive_hint = true, open_world_hint = false)
    )]
    async fn huddle_amend_contract(
        &self,
        request: ToolRequest,
        Parameters(arguments): Parameters<Amend>,
    ) -> CallToolResult {
        self.run(request, move |call| {
            let Amend { old, new, why } = &arguments;
            let version = call.session.sharing().amend_contract(&Amendment {
                old: old.as_deref(),
                new,
                why,
            })?;
            Ok(format!(
                "The contract is now v{}, and the other sessions get the diff.",
                version.number
            ))
        })
        .await
    }

    #[tool(
        description = "Record a decision and its reason, or recall earlier ones. They \
                       outlive sessions, and whoever first edits one's paths is told of it.",
        annotations(destructive_hint = false, open_world_hint = false)
    )]
    async fn huddle_memory(
        &self,
        request: ToolRequest,
        Parameters(arguments): Parameters<MemoryArguments>,
    ) -> CallToolResult {
        self.run(request, move |call| memory(call, &arguments)).await
    }
}

fn queued(SentNote { id, queued_for, was_redacted }: &SentNote) -> String {
    let redacted = if *was_redacted { " A secret in it was redacted." } else { "" };
    if queued_for.is_empty() {
        return format!(
            "Queued {id}. No other session is here; one that joins within the hour \
             gets it.{redacted}"
        );
    }
    let recipients = queued_for.iter().map(|(name, arrival)| match arrival {
        Arrival::NextToolCall | Arrival::OverTheLink => name.to_model().to_owned(),
        Arrival::WhenTheLinkIsBack => {
            format!("{name} (the link is down, so not before it is back)")
        }
        Arrival::OnWaking => format!("{name} (idle, and will be woken)"),
        Arrival::NextPrompt => format!("{name} (idle, so not before its next prompt)"),
    });
    format!("{id} is queued for {}.{redacted}", text::list(recipients, 20))
}

fn memory(call: &ToolCall<'_>, arguments: &MemoryArguments) -> Result<String> {
    let paths = &call.targets(&arguments.paths, &[])?;
    let [query, remember, why, replaces, forget] = [
        &arguments.query,
        &arguments.remember,
        &arguments.why,
        &arguments.replaces,
        &arguments.forget,
    ]
    .map(|argument| given(argument.as_ref()));
    match (remember, forget) {
        (Some(decision), None) => {
            let replaces = replaces.map(str::parse).transpose()?;
            Ok(format!(
                "Remembered as {}.",
                call.session
                    .sharing()
                    .remember(&NewDecision { decision, why, paths, replaces })?
                    .id
            ))
        }
        (None, Some(id)) => {
            Ok(format!("Forgot {}.", call.session.sharing().forget(id.parse()?)?.id))
        }
        (None, None) => Ok(reading::memories(
            &call
                .session
                .room
                .sharing()
                .recall(&MemoryQuery { query, paths, with_superseded: false }, MAX_RECALLED)?,
        )),
        (Some(_), Some(_)) => Err(Error::misuse("nothing was changed")
            .hint("to supersede an entry, give `replaces` and not `forget`")),
    }
}
