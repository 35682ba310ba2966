//! The agents that a crew reaches through the Agent Client Protocol.

use std::collections::BTreeMap;

use serde::Deserialize;

/// One `[acp.NAME]` table. Only the person's own file can have one.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AcpSettings {
    pub command: AcpCommand,
    /// The agent's own name for the mode in which it asks before it acts.
    pub mode: Option<String>,
    #[serde(default)]
    pub env: BTreeMap<String, String>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "Vec<String>")]
pub struct AcpCommand {
    pub program: String,
    pub arguments: Vec<String>,
}

impl TryFrom<Vec<String>> for AcpCommand {
    type Error = &'static str;

    fn try_from(words: Vec<String>) -> Result<Self, Self::Error> {
        let mut words = words.into_iter();
        let program =
            words.next().ok_or("`command` has no program, as in `[\"qwen\", \"--acp\"]`")?;
        Ok(Self { program, arguments: words.collect() })
    }
}
