//! The address in an invite.

use std::fmt;
use std::str::FromStr;

use base64::Engine as _;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use iroh::EndpointAddr;
use iroh_tickets::endpoint::EndpointTicket;

use crate::error::{Error, Result};
use crate::settings::Relay;
use crate::text;

/// No goal for a run is one word of this length that begins as a ticket does.
const SHORTEST: usize = 30;

/// The host's key and where it listens, as iroh's ticket, and after a dot its relay's token.
#[derive(Clone, Debug)]
pub struct HostAddress {
    pub(super) endpoint: EndpointAddr,
    pub(super) token: Option<String>,
}

impl HostAddress {
    /// Whether a word was meant for one, even if it has been cut short.
    pub fn resembles(word: &str) -> bool {
        word.starts_with("endpoint") && word.len() >= SHORTEST && !word.contains(' ')
    }

    pub fn relay(&self) -> Option<Relay> {
        let url = self.endpoint.relay_urls().next()?;
        Some(Relay::Own { url: url.clone().into(), token: self.token.clone() })
    }
}

impl FromStr for HostAddress {
    type Err = Error;

    fn from_str(word: &str) -> Result<Self> {
        let (ticket, token) = word
            .trim()
            .split_once('.')
            .map_or((word.trim(), None), |(it, token)| (it, Some(token)));
        let token =
            token.map(|it| URL_SAFE_NO_PAD.decode(it).map(|it| text::decode(&it))).transpose();
        match (ticket.parse::<EndpointTicket>(), token) {
            (Ok(ticket), Ok(token)) => Ok(Self { endpoint: ticket.into(), token }),
            _ => Err(Error::misuse("that is not a whole address")
                .hint("paste all of the line that `huddle invite` printed; to give a run its goal, quote it")),
        }
    }
}

impl fmt::Display for HostAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        EndpointTicket::new(self.endpoint.clone()).fmt(f)?;
        self.token.iter().try_for_each(|token| write!(f, ".{}", URL_SAFE_NO_PAD.encode(token)))
    }
}
