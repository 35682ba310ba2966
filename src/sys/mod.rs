//! The operating system and other plumbing. Nothing here knows of sessions or claims.

pub mod cancel;
pub mod digest;
pub mod files;
pub mod job;
pub mod json;
pub mod lock;
pub mod path_text;
pub mod process;
pub mod random;
pub mod sql;
pub mod time;
