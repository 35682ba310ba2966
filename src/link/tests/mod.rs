//! The protocol between real rooms, over streams in memory. No endpoint is started.

mod clones;
mod faults;
mod strangers;
