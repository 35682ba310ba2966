//! Gives each worktree a port, so that their development servers can run side by side.

use std::net::{Ipv4Addr, TcpListener};
use std::ops::Range;

use crate::error::{Error, Result};
use crate::git::Repo;
use crate::store::Db;
use crate::sys::digest::Digest;

pub const VARIABLE: &str = "HUDDLE_PORT";

/// Above the ports that tools default to, and below those that systems hand out at random.
const RANGE: Range<u16> = 20_000..30_000;

/// A port that nothing listens on, and that no worktree of this room has.
pub fn free(db: &Db, repo: &Repo) -> Result<u16> {
    let leased: Vec<u16> = db.rows("SELECT port FROM worktrees", [], |row| row.get(0))?;
    // Rooms cannot see each other's leases, so each starts somewhere else.
    let room = Digest::of(repo.common_dir().as_os_str().as_encoded_bytes());
    let candidates = RANGE.cycle().skip(room.bucket(RANGE.len())).take(RANGE.len());
    candidates
        .filter(|port| !leased.contains(port))
        .find(|&port| TcpListener::bind((Ipv4Addr::LOCALHOST, port)).is_ok())
        .ok_or_else(|| {
            Error::new(format!("no port from {} to {} is free", RANGE.start, RANGE.end - 1))
                .hint("run this outside any sandbox that forbids listening")
        })
}
