//! Invites: codes that are good once, and for a short while.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::ids::MemberName;
use crate::sys::digest::Digest;
use crate::sys::random;
use crate::sys::time::Timestamp;

pub const LIFETIME: Duration = Duration::from_mins(10);
const MAX_WRONG_CODES: u8 = 3;

#[derive(Clone, Serialize, Deserialize)]
pub struct Invite {
    /// The code itself is only ever shown.
    digest: Digest,
    /// What its guest will be called, if the host has said.
    pub name: Option<MemberName>,
    pub expires: Timestamp,
    wrong_codes: u8,
}

impl Invite {
    /// With its code, such as `7F3K-92QD-XW4M`.
    pub fn new(name: Option<MemberName>, now: Timestamp) -> Result<(Self, String)> {
        let code = [random::word::<4>()?, random::word::<4>()?, random::word::<4>()?].join("-");
        Ok((Self { digest: digest_of(&code), name, expires: now + LIFETIME, wrong_codes: 0 }, code))
    }
}

/// The place of the invite that has this code. There is no telling which one a wrong code was meant
/// for, so it counts against them all. Those that have expired or are burnt are dropped.
pub fn try_code(invites: &mut Vec<Invite>, code: &str, now: Timestamp) -> Option<usize> {
    invites.retain(|invite| now < invite.expires && invite.expires <= now + LIFETIME);
    let found = invites.iter().position(|invite| invite.digest == digest_of(code));
    if found.is_none() {
        invites.retain_mut(|invite| {
            invite.wrong_codes += 1;
            invite.wrong_codes < MAX_WRONG_CODES
        });
    }
    found
}

fn digest_of(code: &str) -> Digest {
    Digest::of(code.to_uppercase().replace(|c: char| !c.is_alphanumeric(), ""))
}
