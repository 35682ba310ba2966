//! Codex runs a hook only once its hash has been trusted. This reads that record, and writes one
//! in `-c` settings that lasts for a single launch.

use std::path::{Path, PathBuf};

use serde::Serialize as _;
use serde_json::{Map, Value, json};

use crate::agents::hook_command::{CODEX_WINDOWS_KEY, agent_of_hook, command_of};
use crate::agents::user_config;
use crate::sys::digest::Digest;

/// What Codex calls the file that hooks given in flags came from.
const FLAGS_SOURCE: &str = "/<session-flags>/config.toml";

pub(super) fn setting(key: &str, value: &Value) -> String {
    let toml = value.serialize(toml_edit::ser::ValueSerializer::new());
    format!("{key}={}", toml.expect("Huddle's wiring holds no null"))
}

/// Settings that add and trust these hooks and no others. Huddle's hooks in `files` are switched
/// off, or each would run twice.
pub(super) fn trusted_hooks(wiring: &Value, files: impl Iterator<Item = PathBuf>) -> Vec<String> {
    let mut states = Map::new();
    for handler in handlers(wiring) {
        states.insert(handler.key(FLAGS_SOURCE), json!({"trusted_hash": handler.hash()}));
    }
    for file in files {
        for handler in handlers(&user_config::read_json(&file)).filter(Handler::is_huddles) {
            states.insert(handler.key(&file.to_string_lossy()), json!({"enabled": false}));
        }
    }
    let events = wiring["hooks"].as_object().into_iter().flatten();
    let hooks = events.map(|(event, groups)| setting(&format!("hooks.{event}"), groups));
    hooks.chain([setting("hooks.state", &states.into())]).collect()
}

/// How many of Huddle's hooks in `file` Codex would skip, given its `hooks.state`.
pub(super) fn unreviewed(file: &Path, states: &Value) -> usize {
    let is_skipped = |handler: &Handler<'_>| {
        let state = &states[handler.key(&file.to_string_lossy())];
        state["trusted_hash"] != handler.hash() || state["enabled"] == false
    };
    handlers(&user_config::read_json(file)).filter(Handler::is_huddles).filter(is_skipped).count()
}

struct Handler<'a> {
    /// In snake case.
    event: String,
    /// Its group's place in the event, and its own in the group.
    position: (usize, usize),
    matcher: Option<&'a Value>,
    config: &'a Value,
}

fn handlers(wiring: &Value) -> impl Iterator<Item = Handler<'_>> {
    fn items(list: &Value) -> impl Iterator<Item = (usize, &Value)> {
        list.as_array().into_iter().flatten().enumerate()
    }
    wiring["hooks"].as_object().into_iter().flatten().flat_map(|(event, groups)| {
        items(groups).flat_map(move |(outer, group)| {
            items(&group["hooks"]).map(move |(inner, config)| Handler {
                event: snake_case(event),
                position: (outer, inner),
                matcher: group.get("matcher"),
                config,
            })
        })
    })
}

impl Handler<'_> {
    fn is_huddles(&self) -> bool {
        self.config["command"].as_str().and_then(agent_of_hook).is_some()
    }

    fn key(&self, source: &str) -> String {
        format!("{source}:{}:{}:{}", self.event, self.position.0, self.position.1)
    }

    /// As Codex computes it: over compact JSON with sorted keys and the defaults filled in, and
    /// with only the command that this system runs.
    fn hash(&self) -> String {
        let mut config = self.config.clone();
        config["async"] = false.into();
        config["command"] = command_of(self.config).into();
        if let Some(fields) = config.as_object_mut() {
            fields.remove(CODEX_WINDOWS_KEY);
        }
        let mut reviewed = json!({"event_name": self.event, "hooks": [config]});
        if let Some(matcher) = self.matcher {
            reviewed["matcher"] = matcher.clone();
        }
        reviewed.sort_all_objects();
        format!("sha256:{}", Digest::of(reviewed.to_string()))
    }
}

fn snake_case(name: &str) -> String {
    let marked = name.chars().flat_map(|c| c.is_uppercase().then_some('_').into_iter().chain([c]));
    marked.collect::<String>().trim_start_matches('_').to_lowercase()
}
