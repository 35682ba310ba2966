//! Huddle lets coding agents share one repository without overwriting each other.
//!
//! The product is the `huddle` binary, so [`run`] is the only public item.
//! `docs/architecture.md` describes the layers, which are listed here from the top down.

// Front ends: convert, call the room, convert back.
mod cli;
mod crew;
mod hook;
mod mcp;
mod voice;

// Whole operations.
mod connect;
mod doctor;
mod room;

// One subject each, with its own SQL.
mod claims;
mod context;
mod contract;
mod events;
mod findings;
mod journal;
mod landing;
mod memory;
mod notes;
mod radar;
mod sessions;
mod shell;
mod story;
mod team;
mod upkeep;
mod usage;
mod worktree;

// One adapter per vendor.
mod agents;

// Foundations.
mod digest;
mod error;
mod files;
mod git;
mod job;
mod lock;
mod process;
mod secrets;
mod settings;
mod store;
mod text;
mod time;

#[cfg(fuzzing)]
pub mod fuzzing;
#[cfg(test)]
mod reference;

pub use cli::run;
