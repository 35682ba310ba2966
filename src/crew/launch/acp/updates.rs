//! Reads what an ACP agent reports, in the terms that are the same for every agent.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::LazyLock;

use agent_client_protocol::v1::schema::{
    self, ContentBlock, Diff, SessionUpdate, ToolCall, ToolCallContent, ToolCallId, ToolCallStatus,
    ToolCallUpdate, ToolKind,
};
use regex::Regex;
use serde::Deserialize as _;
use serde_json::Value;

use crate::agents::FileEdit;
use crate::agents::headless::{StreamEvent, Tokens, Usage};
use crate::crew::launch::backend::{ToolAction, ToolUse};
use crate::ids::CallId;
use crate::journal::pending_edits::ToolOutcome;
use crate::settings::Dollars;
use crate::sys::files::TouchedPath;

/// `huddle_note`, `mcp__huddle__huddle_note` or `Tool: huddle/huddle_note`, at a title's start. What
/// follows may be the model's arguments.
static PLUG_TOOL: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"^(Tool: )?(mcp\W*_*)?(huddle(\W|_)+)?huddle_[a-z_]+( |$)").ok());
/// How the names of the arguments that are paths end.
const PATH_KEYS: [&str; 6] = ["path", "file", "dir", "directory", "source", "destination"];

#[derive(Default)]
pub(super) struct UpdateReader {
    /// Those that have not ended, as all their updates leave them.
    calls: HashMap<ToolCallId, OpenCall>,
    /// Of the refusals since the agent last spoke.
    unexplained: Vec<String>,
    earlier_turns: Tokens,
    this_turn: Tokens,
    cost: Option<Dollars>,
}

pub(super) struct EndedCall {
    pub call: CallId,
    pub outcome: ToolOutcome,
    pub has_edited: bool,
}

struct OpenCall {
    call: ToolCall,
    is_of_plug: bool,
}

impl UpdateReader {
    /// Also gives a tool call that has ended.
    pub fn read(&mut self, update: SessionUpdate) -> (Vec<StreamEvent>, Option<EndedCall>) {
        let mut events = Vec::new();
        let id = match update {
            SessionUpdate::AgentMessageChunk(chunk) => {
                if let ContentBlock::Text(said) = chunk.content
                    && !said.text.is_empty()
                {
                    self.unexplained.clear();
                    events.push(StreamEvent::Said(said.text));
                }
                // Some agents give each response's tokens here, and none at the turn's end.
                let usage = chunk.meta.as_ref().and_then(|it| it.get("usage"));
                if let Some(Ok(usage)) = usage.map(schema::Usage::deserialize) {
                    self.this_turn = [self.this_turn, tokens(&usage)].into_iter().sum();
                    // It does not cover these, which a budget has to count until the next report.
                    self.cost = None;
                    events.push(self.usage());
                }
                return (events, None);
            }
            SessionUpdate::UsageUpdate(usage) => {
                let cost = usage.cost.filter(|it| it.currency == "USD" && it.amount > 0.0);
                self.cost = cost.map(|it| Dollars(it.amount)).or(self.cost);
                return (vec![self.usage()], None);
            }
            SessionUpdate::ToolCall(call) => {
                events.push(StreamEvent::Did(call.title.clone()));
                let id = call.tool_call_id.clone();
                self.calls.insert(id.clone(), OpenCall { is_of_plug: is_of_plug(&call), call });
                id
            }
            SessionUpdate::ToolCallUpdate(update) => self.update(update).call.tool_call_id.clone(),
            _ => return (events, None),
        };
        let outcome = match self.calls.get(&id).map(|open| open.call.status) {
            Some(ToolCallStatus::Completed) => ToolOutcome::Ran,
            Some(ToolCallStatus::Failed) => ToolOutcome::Unknown,
            _ => return (events, None),
        };
        let is_an_edit = |it: OpenCall| {
            matches!(it.call.kind, ToolKind::Edit | ToolKind::Delete | ToolKind::Move)
        };
        let has_edited =
            self.calls.remove(&id).is_some_and(is_an_edit) && matches!(outcome, ToolOutcome::Ran);
        (events, Some(EndedCall { call: CallId(id.to_string()), outcome, has_edited }))
    }

    /// What a permission request is for. It may leave out all that was said of the call before.
    pub fn tool_use(&mut self, request: ToolCallUpdate) -> ToolUse {
        let OpenCall { call, is_of_plug } = self.update(request);
        let action = match call.kind {
            ToolKind::Edit => ToolAction::Edit(edits(call)),
            ToolKind::Delete | ToolKind::Move => ToolAction::Edit(
                places(call).into_iter().map(|path| TouchedPath::Unlink(path).into()).collect(),
            ),
            ToolKind::Execute => command(call).map_or(ToolAction::Other, ToolAction::Command),
            ToolKind::SwitchMode => ToolAction::ChangeMode,
            _ if *is_of_plug => ToolAction::Plug,
            ToolKind::Read | ToolKind::Search | ToolKind::Think => ToolAction::Read(places(call)),
            _ => ToolAction::Other,
        };
        ToolUse { call: CallId(call.tool_call_id.to_string()), action }
    }

    pub fn refuse(&mut self, reason: String) {
        self.unexplained.push(reason);
    }

    /// Also gives the reasons for any refusals that the turn has ended on.
    pub fn end_turn(
        &mut self,
        usage: Option<&schema::Usage>,
    ) -> (Vec<StreamEvent>, Option<String>) {
        let reported = std::mem::take(&mut self.this_turn);
        self.earlier_turns = [self.earlier_turns, usage.map_or(reported, tokens)].into_iter().sum();
        let reasons = std::mem::take(&mut self.unexplained);
        (vec![self.usage()], (!reasons.is_empty()).then(|| reasons.join(" ")))
    }

    fn update(&mut self, update: ToolCallUpdate) -> &OpenCall {
        let ToolCallUpdate { tool_call_id: id, fields, meta, .. } = update;
        let is_new = !self.calls.contains_key(&id);
        let unknown =
            || OpenCall { call: ToolCall::new(id.clone(), "").meta(meta), is_of_plug: false };
        let open = self.calls.entry(id.clone()).or_insert_with(unknown);
        open.call.update(fields);
        open.is_of_plug |= is_new && is_of_plug(&open.call);
        open
    }

    /// As one step that grows, since a total would say that the agent is about to exit.
    fn usage(&self) -> StreamEvent {
        let tokens = [self.earlier_turns, self.this_turn].into_iter().sum();
        StreamEvent::Step { id: String::new(), usage: Usage { tokens, cost: self.cost } }
    }
}

fn is_of_plug(call: &ToolCall) -> bool {
    let in_meta = call.meta.as_ref().and_then(|it| it.get("toolName")?.as_str());
    let name = call.name.as_deref().or(in_meta).unwrap_or(&call.title);
    PLUG_TOOL.as_ref().is_some_and(|it| it.is_match(name))
}

fn edits(call: &ToolCall) -> Vec<FileEdit> {
    let diffs = call.content.iter().filter_map(|content| match content {
        ToolCallContent::Diff(diff) => Some(diff),
        _ => None,
    });
    let mut edits: Vec<FileEdit> = diffs.map(edit).collect();
    let places = call.locations.iter().map(|it| TouchedPath::Write(it.path.clone()));
    let others: Vec<_> = places.filter(|path| edits.iter().all(|it| it.path != *path)).collect();
    edits.extend(others.into_iter().map(FileEdit::from));
    edits
}

/// Some agents' diffs are of the whole file, and others' of a piece, which tells too little.
fn edit(Diff { path, old_text, new_text, .. }: &Diff) -> FileEdit {
    let on_disk = std::fs::read(path).unwrap_or_default();
    let is_whole = old_text.as_ref().is_none_or(|old| old.as_bytes() == on_disk);
    FileEdit::write(path, is_whole.then_some(new_text))
}

fn command(call: &ToolCall) -> Option<String> {
    // Some agents give it only as the title.
    let Some(arguments) = &call.raw_input else { return Some(call.title.clone()) };
    match &arguments["command"] {
        Value::String(line) => Some(line.clone()),
        Value::Array(words) => {
            match &words.iter().filter_map(Value::as_str).collect::<Vec<_>>()[..] {
                [shell, "-c" | "-lc", script] if is_a_shell(shell) => Some((*script).to_owned()),
                words => shlex::try_join(words.iter().copied()).ok(),
            }
        }
        _ => None,
    }
}

fn is_a_shell(program: &str) -> bool {
    let name = program.trim_start_matches("/usr").trim_start_matches("/bin/");
    matches!(name, "sh" | "bash" | "zsh")
}

/// Its locations, and any other paths in its arguments.
fn places(call: &ToolCall) -> Vec<PathBuf> {
    let arguments = call.raw_input.iter().filter_map(Value::as_object).flatten();
    let named =
        arguments.filter(|(key, _)| PATH_KEYS.iter().any(|it| key.to_lowercase().ends_with(it)));
    let in_arguments = named.filter_map(|(_, value)| value.as_str().map(PathBuf::from));
    call.locations.iter().map(|it| it.path.clone()).chain(in_arguments).collect()
}

fn tokens(usage: &schema::Usage) -> Tokens {
    let count = |tokens: u64| i64::from(u32::try_from(tokens).unwrap_or(u32::MAX));
    let [cache_read, cache_write] = [usage.cached_read_tokens, usage.cached_write_tokens]
        .map(|it| count(it.unwrap_or_default()));
    // Agents differ on whether the input includes the cached tokens, and agree on the total.
    let output = count(usage.output_tokens);
    let all_input = count(usage.total_tokens).max(count(usage.input_tokens) + output) - output;
    let input = (all_input - cache_read - cache_write).max(0);
    Tokens { input, cache_read, cache_write, output }
}

#[cfg(test)]
#[test]
fn a_plug_tool_is_known_by_its_name_and_never_by_its_arguments() {
    let check = |title: &str| is_of_plug(&ToolCall::new("1", title));
    let own = [
        "huddle_note (huddle MCP Server): {}",
        "mcp__huddle__huddle_task",
        "Tool: huddle/huddle_wait",
        "huddle_huddle_note",
    ];
    assert_eq!(own.map(check), [true; 4]);
    let others = [
        "{\"text\": \"huddle_note\"}",
        "drop_table huddle_note",
        "mcp__db__huddle_note",
        "huddle_clean.sh",
    ];
    assert_eq!(others.map(check), [false; 4]);
}
