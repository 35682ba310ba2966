//! An agent that speaks the Agent Client Protocol, and so needs no adapter.
//!
//! It is only a name. Its command is looked up in the settings when it is launched.

use std::sync::Mutex;

use super::{Agent, ConnectTarget, Install, Profile, Wiring};
use crate::sys::lock::locked;

struct AcpAgent(&'static Profile);

/// Agents last as long as the process, so each name is allocated once.
pub(super) fn named(name: &str) -> &'static dyn Agent {
    static MADE: Mutex<Vec<&'static dyn Agent>> = Mutex::new(Vec::new());
    let mut made = locked(&MADE);
    if let Some(agent) = made.iter().find(|agent| agent.id() == name) {
        return *agent;
    }
    let id = &*name.to_owned().leak();
    let profile = Box::leak(Box::new(Profile {
        id,
        title: id,
        programs: &[],
        mcp_client: None,
        max_wait_seconds: None,
        is_verified: true,
        install: Install::Everywhere(""),
        sign_in: None,
    }));
    let agent = Box::leak(Box::new(AcpAgent(profile)));
    made.push(agent);
    agent
}

impl Agent for AcpAgent {
    fn profile(&self) -> &'static Profile {
        self.0
    }

    /// It is handed the Plug at each launch.
    fn wiring(&self, _: &ConnectTarget<'_>) -> Wiring {
        Wiring::default()
    }

    fn speaks_acp(&self) -> bool {
        true
    }
}
