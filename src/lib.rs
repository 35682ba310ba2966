//! Huddle lets coding agents share one repository without overwriting each other.
//!
//! The product is the `huddle` binary, so [`run`] is the only public item. The modules are listed
//! by layer, from the top down, and import only downwards. `docs/architecture.md` is the map.

// Only in the builds of the fuzzers and the tests.
#[cfg(fuzzing)]
pub mod fuzzing;
#[cfg(test)]
mod reference;

// Front ends: convert, call an operation, convert back.
mod acp;
mod cli;
mod hook;
mod link;
mod mcp;

// Words for a run, which the front ends share.
mod narration;

// Operations that drive the room.
mod crew;
mod doctor;
mod repositories;

// Words for what the room returns.
mod render;

// Operations on the room, and on the agents' config.
mod connect;
mod room;

// Subjects: one kind of thing each, with its own SQL.
mod board;
mod claims;
mod context;
mod contract;
mod evals;
mod findings;
mod hook_failures;
mod journal;
mod landing;
mod memory;
mod notes;
mod notices;
mod notify;
mod radar;
mod routing;
mod sessions;
mod shell;
mod team;
mod usage;
mod worktree;

// What subjects share.
mod agents;
mod events;
mod ids;
mod lines;

// Foundations.
mod error;
mod git;
mod secrets;
mod settings;
mod store;
mod style;
mod sys;
mod text;

pub use cli::run;
