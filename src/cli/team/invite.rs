//! `huddle invite`

use serde::Serialize;

use super::terms;
use crate::cli::terminal::Terminal;
use crate::cli::{caller, open_room};
use crate::error::{Error, Result};
use crate::ids::MemberName;
use crate::room::team::Invitation;
use crate::sys::time::Timestamp;
use crate::team::invites::LIFETIME;

/// Let a teammate on another machine share this room
#[derive(clap::Args)]
pub struct InviteArgs {
    /// What the team will call them [default: the first name in their git config]
    name: Option<String>,
    /// What the team will call you, at the first invite [default: likewise]
    #[arg(long = "as", value_name = "NAME")]
    own_name: Option<String>,
    /// Do not ask
    #[arg(short, long)]
    yes: bool,
}

impl InviteArgs {
    pub fn run(self, terminal: &Terminal) -> Result<()> {
        let [name, own_name] =
            [self.name, self.own_name].map(|it| it.as_deref().map(str::parse::<MemberName>));
        let (name, own_name) = (name.transpose()?, own_name.transpose()?);
        let room = open_room(terminal)?;
        let person = caller(&room)?;
        let team = person.team().to_invite_to(own_name)?;
        terminal.tell(terms::of_inviting(&team, room.settings.relay.relay.as_ref()));
        terminal.confirm("Share this room?", self.yes)?;
        let Invitation { address, code, expires, problem } = person.team().invite(&team, name)?;
        let minutes = LIFETIME.as_secs() / 60;
        terminal.tell([format!(
            "\nHave your teammate run this in their clone. It works once, within {minutes} minutes:"
        )]);
        terminal.report(
            &InviteJson { address: &address, code: &code, expires },
            [format!("huddle join {address} {code}")],
        );
        terminal.warn(&Vec::from_iter(
            problem.map(|it| Error::new(it).hint("until that is mended, only a direct path works")),
        ));
        Ok(())
    }
}

#[derive(Serialize)]
struct InviteJson<'a> {
    address: &'a str,
    code: &'a str,
    expires: Timestamp,
}
