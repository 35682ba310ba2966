//! The branch and commit that each session last knew its checkout to be on.

use rusqlite::params;

use crate::error::Result;
use crate::git::{CheckoutId, Head};
use crate::ids::SessionId;
use crate::store::{Db, Tx};

/// `None` if the session is new, or new to this checkout.
pub fn known(db: &Db, session: SessionId, checkout: &CheckoutId) -> Result<Option<Head>> {
    let sql = "SELECT branch, head FROM heads WHERE session = ? AND checkout = ?";
    db.row(sql, params![session, checkout], |row| {
        Ok(Head { branch: row.get(0)?, commit: row.get(1)? })
    })
}

pub fn set(tx: &Tx<'_>, session: SessionId, checkout: &CheckoutId, head: &Head) -> Result<()> {
    let sql = "INSERT OR REPLACE INTO heads (session, checkout, branch, head) VALUES (?, ?, ?, ?)";
    tx.execute(sql, params![session, checkout, head.branch, head.commit]).map(drop)
}

pub fn forget(tx: &Tx<'_>, session: SessionId) -> Result<()> {
    tx.execute("DELETE FROM heads WHERE session = ?", [session]).map(drop)
}
