//! `huddle acp`

use super::crew::{AgentsFlag, ChoiceFlags, parse_agents};
use crate::error::Result;

/// Serve the crew to an editor, over the Agent Client Protocol (editors start this)
#[derive(clap::Args)]
pub struct AcpArgs {
    #[command(flatten)]
    agents: AgentsFlag,
    #[command(flatten)]
    choices: ChoiceFlags,
}

impl AcpArgs {
    pub fn run(self) -> Result<()> {
        crate::acp::serve(&self.choices.with_agents(parse_agents(&self.agents.agents)?))
    }
}
