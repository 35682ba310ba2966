//! A guest's first connection, on which it shows its code.

use std::path::Path;

use tokio::io::{AsyncRead, AsyncWrite};
use tokio::time::timeout;

use super::address::HostAddress;
use super::endpoint;
use super::frames::{self, Encoded, FrameLimits};
use super::network::{self, CONNECT_TIMEOUT};
use crate::error::{Error, Result};
use crate::room::ActiveSession;
use crate::settings::RelaySettings;
use crate::sys::random;
use crate::team::Team;
use crate::team::protocol::{self, Goodbye, Hello, Joining, Message, Welcome};

const LIMITS: FrameLimits = FrameLimits { message_bytes: 4 << 10, parcel_bytes: 0 };

/// Makes this clone a guest of that host, and starts its link.
pub fn join(person: &ActiveSession<'_>, host: &HostAddress, joining: Joining) -> Result<Team> {
    let secret = random::bytes()?;
    let relay = RelaySettings { relay: host.relay(), ..person.room.settings.relay.clone() };
    let welcome = endpoint::runtime()?.block_on(async {
        let endpoint = endpoint::bind(&secret, 0, &relay).await?;
        let greeting = async {
            let (quic, (sending, receiving)) = network::connect(&endpoint, host).await.map_err(|error| {
                error.hint(match relay.relay {
                    Some(_) => "see that the relay is running, and that `huddle team` on the host shows its link up",
                    None => "see that both are on one network; across networks, the host needs a `relay` setting",
                })
            })?;
            let welcome = timeout(CONNECT_TIMEOUT, greet(sending, receiving, joining)).await;
            quic.close(0_u8.into(), b"");
            welcome.map_err(|_| Error::new("the host has stopped answering").hint("join again"))?
        };
        let welcome = greeting.await;
        drop(timeout(CONNECT_TIMEOUT / 5, endpoint.close()).await);
        welcome
    });
    person.team().enter(
        welcome.map_err(|it| it.detail("nothing was changed here"))?,
        secret,
        &host.to_string(),
    )
}

pub(super) async fn greet(
    mut sending: impl AsyncWrite + Unpin,
    mut receiving: impl AsyncRead + Unpin,
    joining: Joining,
) -> Result<Welcome> {
    for message in [Message::Version(protocol::VERSION), Message::Hello(Hello::Joining(joining))] {
        frames::write(&mut sending, &Encoded::of(&message)?, None).await?;
    }
    loop {
        match frames::read(&mut receiving, Path::new(""), || LIMITS).await?.message {
            Message::Version(theirs) => protocol::require_same_version(theirs, "the host")?,
            Message::Welcome(welcome) => return Ok(welcome),
            Message::Goodbye(why) => return Err(refusal(why)),
            _ => return Err(Error::new("the host's answer makes no sense")),
        }
    }
}

fn refusal(why: Goodbye) -> Error {
    match why {
        Goodbye::WrongCode | Goodbye::NotAMember => {
            Error::new("that code is wrong, used or out of date")
                .hint("check it, or ask for a new invite; three wrong codes burn one")
        }
        Goodbye::OtherProject => {
            Error::new("this is a clone of another project: it shares no commit with the host's")
                .hint("run the same line in a clone of the host's project")
        }
        Goodbye::TeamIsFull => {
            Error::new("the team is full").hint("ask the host to remove a member")
        }
        Goodbye::Left | Goodbye::Restored => Error::new("the host has ended the team"),
    }
}
