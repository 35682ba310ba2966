//! Claims: a session's hold on paths in one checkout, or on a resource in the whole room.

mod pattern;
pub mod rules;
mod target;
pub mod waits;

use rusqlite::{Row, params};

pub use self::pattern::Pattern;
pub use self::target::Target;
use crate::error::Result;
use crate::events::{self, Event};
use crate::git::{Case, CheckoutId, Location, RepoPath};
use crate::ids::SessionId;
use crate::store::{Db, Tx};
use crate::sys::sql::{sql_enum, sql_newtype};
use crate::sys::time::Timestamp;

#[derive(Clone, Debug)]
pub struct Claim {
    pub id: ClaimId,
    pub session: SessionId,
    pub target: Target,
    pub origin: Origin,
    pub reason: Option<String>,
    pub claimed_at: Timestamp,
    /// Grows with each edit, which shows whether one began while git was being asked.
    renewals: i64,
}

/// Later claims have greater ids.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ClaimId(i64);
sql_newtype!(ClaimId: rowid);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// Made by an edit. It lapses once the work is committed or reverted.
    Automatic,
    /// Asked for. It is held until it is released.
    Explicit,
    /// Waited for. It is explicit until the edit that the wait was for makes it automatic.
    Awaited,
}
sql_enum!(Origin { Automatic = "automatic", Explicit = "explicit", Awaited = "awaited" });

/// How a target is stored.
#[derive(Clone, Copy)]
pub enum TargetKind {
    File,
    Folder,
    Glob,
    Resource,
}
sql_enum!(TargetKind { File = "file", Folder = "folder", Glob = "glob", Resource = "resource" });

impl Pattern {
    /// Its `kind`, `base` and `glob`.
    pub fn columns(&self) -> (TargetKind, &str, &str) {
        match self {
            Self::File(path) => (TargetKind::File, path.as_str(), ""),
            Self::Folder(path) => (TargetKind::Folder, path.as_str(), ""),
            Self::Glob { base, glob } => (TargetKind::Glob, base.as_str(), glob),
        }
    }

    pub fn from_row(row: &Row<'_>) -> rusqlite::Result<Self> {
        Ok(match row.get("kind")? {
            TargetKind::Glob => Self::Glob { base: row.get("base")?, glob: row.get("glob")? },
            TargetKind::Folder => Self::Folder(row.get("base")?),
            TargetKind::File | TargetKind::Resource => Self::File(row.get("base")?),
        })
    }
}

impl Claim {
    fn from_row(row: &Row<'_>) -> rusqlite::Result<Self> {
        let target = match row.get("kind")? {
            TargetKind::Resource => Target::Resource(row.get("base")?),
            _ => Target::Paths { checkout: row.get("checkout")?, pattern: Pattern::from_row(row)? },
        };
        Ok(Self {
            id: row.get("id")?,
            session: row.get("session")?,
            target,
            origin: row.get("origin")?,
            reason: row.get("reason")?,
            claimed_at: row.get("claimed_at")?,
            renewals: row.get("renewals")?,
        })
    }
}

pub struct NewClaim<'a> {
    pub session: SessionId,
    pub target: &'a Target,
    pub origin: Origin,
    pub reason: Option<&'a str>,
}

pub fn add(tx: &Tx<'_>, claim: &NewClaim<'_>, case: Case) -> Result<()> {
    let NewClaim { session, target, origin, reason } = *claim;
    let (kind, base, glob) = match target {
        Target::Paths { pattern, .. } => pattern.columns(),
        Target::Resource(name) => (TargetKind::Resource, name.as_str(), ""),
    };
    let checkout: CheckoutId = target.checkout().cloned().unwrap_or_default();
    tx.execute(
        "INSERT INTO claims (session, kind, checkout, base, glob, lookup, origin, reason,
         claimed_at)
         VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
        params![session, kind, checkout, base, glob, case.fold(base), origin, reason, tx.now],
    )?;
    events::record(
        tx,
        session,
        &Event::Claimed { target: target.to_string(), explicit: origin != Origin::Automatic },
    )
}

pub fn all(db: &Db) -> Result<Vec<Claim>> {
    db.rows("SELECT * FROM claims ORDER BY lookup, glob", [], Claim::from_row)
}

pub fn held_by(db: &Db, session: SessionId) -> Result<Vec<Claim>> {
    db.rows(
        "SELECT * FROM claims WHERE session = ? ORDER BY lookup, glob",
        [session],
        Claim::from_row,
    )
}

/// Every claim that overlaps `target`, in any checkout, newest first.
///
/// Only claims that start above, at or below the target are read, so the cost does not grow with
/// the room.
pub fn overlapping(db: &Db, target: &Target, case: Case) -> Result<Vec<Claim>> {
    let base = match target {
        Target::Paths { pattern, .. } => pattern.base().folded(case),
        Target::Resource(name) => RepoPath::from_git(name),
    };
    let mut nearby = if base.is_root() {
        all(db)?
    } else {
        // `0` is the character after `/`.
        let sql = "SELECT * FROM claims WHERE lookup > ?1 || '/' AND lookup < ?1 || '0'";
        db.rows(sql, [&base], Claim::from_row)?
    };
    for start in base.folders_above().chain((!base.is_root()).then(|| base.clone())) {
        nearby.extend(db.rows(
            "SELECT * FROM claims WHERE lookup = ?",
            [start],
            Claim::from_row,
        )?);
    }
    nearby.retain(|claim| claim.target.overlaps(target, case));
    nearby.sort_by_key(|claim| std::cmp::Reverse(claim.id));
    Ok(nearby)
}

/// The claims that decide who has a file: the newest in its checkout, and if that is automatic, all
/// others that are.
pub fn on_file(db: &Db, file: &Location, case: Case) -> Result<Vec<Claim>> {
    let mut claims = overlapping(db, &Target::file(file), case)?;
    claims.retain(|claim| claim.target.checkout() == Some(&file.checkout.id));
    if claims.first().is_some_and(|newest| newest.origin == Origin::Automatic) {
        claims.retain(|claim| claim.origin == Origin::Automatic);
    } else {
        claims.truncate(1);
    }
    Ok(claims)
}

/// Has a session hold its work in a file, as its own edit would.
pub fn add_automatic(tx: &Tx<'_>, session: SessionId, file: &Location, case: Case) -> Result<()> {
    let (target, origin) = (&Target::file(file), Origin::Automatic);
    add(tx, &NewClaim { session, target, origin, reason: None }, case)
}

/// Notes that another edit has begun under the claim.
pub fn renew(tx: &Tx<'_>, claim: &Claim) -> Result<()> {
    let is_fulfilled = claim.origin == Origin::Awaited && claim.target.is_file();
    let origin = if is_fulfilled { Origin::Automatic } else { claim.origin };
    tx.execute(
        "UPDATE claims SET renewals = renewals + 1, origin = ? WHERE id = ?",
        params![origin, claim.id],
    )?;
    Ok(())
}

/// Ends a claim on the word of `by`, who is its holder or the person.
pub fn release(tx: &Tx<'_>, claim: &Claim, by: SessionId) -> Result<()> {
    tx.execute("DELETE FROM claims WHERE id = ?", [claim.id])?;
    events::record(
        tx,
        by,
        &Event::Released { target: claim.target.to_string(), holder: claim.session },
    )
}

/// Makes all of one session's claims another's. Each keeps its age, which decides between claims.
pub fn hand_over(tx: &Tx<'_>, from: SessionId, to: SessionId) -> Result<()> {
    let own = held_by(tx, to)?;
    for claim in held_by(tx, from)? {
        if own.iter().any(|it| it.target == claim.target && it.origin == claim.origin) {
            supersede(tx, &claim)?;
        }
    }
    tx.execute("UPDATE claims SET session = ? WHERE session = ?", [to, from]).map(drop)
}

/// Ends a claim that a newer one replaces.
pub fn supersede(tx: &Tx<'_>, claim: &Claim) -> Result<()> {
    tx.execute("DELETE FROM claims WHERE id = ?", [claim.id])?;
    Ok(())
}

/// Ends a claim that protects nothing, unless it has been renewed since it was read.
pub fn lapse(tx: &Tx<'_>, claim: &Claim) -> Result<()> {
    if tx.execute(
        "DELETE FROM claims WHERE id = ? AND renewals = ?",
        params![claim.id, claim.renewals],
    )? > 0
    {
        events::record(tx, claim.session, &Event::Lapsed { target: claim.target.to_string() })?;
    }
    Ok(())
}
