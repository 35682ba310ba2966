//! The names of a team's members, and of their sessions.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::{AgentName, SessionName, WorktreeName};
use crate::error::{Error, Result};
use crate::git::CheckoutId;
use crate::sys::sql::sql_newtype;
use crate::text;

const MAX_MEMBER_LENGTH: usize = 24;
const MAX_SESSION_LENGTH: usize = 40;
/// These mean something else where a session is named.
const RESERVED: [&str; 7] = ["you", "user", "person", "all", "everyone", "huddle", "system"];

/// One clone in a team, such as `ana`. It is also the session of that clone's person.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct MemberName(String);
sql_newtype!(MemberName);

impl MemberName {
    /// From the first word of somebody's full name, if that makes one.
    pub fn after(full_name: &str) -> Option<Self> {
        let first = full_name.split_whitespace().next()?;
        first.replace(|c: char| !c.is_alphanumeric(), "").parse().ok()
    }

    /// This name, and then `ana2`, `ana3` and so on.
    pub fn variants(&self) -> impl Iterator<Item = Self> {
        let stem = text::cut(&self.0, MAX_MEMBER_LENGTH - 3).trim_end_matches('-');
        std::iter::once(self.clone()).chain((2..1000).map(move |n| Self(format!("{stem}{n}"))))
    }

    /// Where its sessions and their claims are, as seen from any other clone.
    pub fn checkout(&self) -> CheckoutId {
        CheckoutId::of_other_clone(&self.0)
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for MemberName {
    type Err = Error;

    fn from_str(word: &str) -> Result<Self> {
        let name = word.trim().to_lowercase();
        let is_plain = name.starts_with(char::is_alphabetic)
            && name.chars().all(|c| c.is_alphanumeric() || "-_".contains(c))
            && name.len() <= MAX_MEMBER_LENGTH;
        if is_plain && !RESERVED.contains(&&*name) && agent_of(&name).is_none() {
            return Ok(Self(name));
        }
        let word = text::headline(word, MAX_SESSION_LENGTH).unwrap_or_default();
        Err(Error::misuse(format!("`{word}` cannot be a member's name"))
            .hint("use one short word, such as a first name, that is not like a session's"))
    }
}

impl TryFrom<String> for MemberName {
    type Error = Error;

    fn try_from(word: String) -> Result<Self> {
        word.parse()
    }
}

impl fmt::Display for MemberName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

/// What a whole team calls a session: `ana/codex-1`, or `ana` for a member's person.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct TeamName {
    pub member: MemberName,
    session: Option<String>,
}

impl TeamName {
    pub fn person_of(member: &MemberName) -> Self {
        Self { member: member.clone(), session: None }
    }

    /// Of the session that is called `name` in the room of `member`.
    pub fn of(name: &SessionName, member: &MemberName) -> Result<Self> {
        match name.as_str() {
            _ if name.is_person() => Ok(Self::person_of(member)),
            own if agent_of(own).is_some() => format!("{member}/{own}").try_into(),
            remote => remote.to_owned().try_into(),
        }
    }

    /// What it is called in the room of `member`.
    pub fn as_seen_by(&self, member: &MemberName) -> SessionName {
        match &self.session {
            _ if self.member != *member => SessionName(self.to_string()),
            Some(own) => SessionName(own.clone()),
            None => SessionName("you".to_owned()),
        }
    }

    pub fn is_person(&self) -> bool {
        self.session.is_none()
    }

    pub fn agent(&self) -> AgentName {
        self.session.as_deref().and_then(agent_of).map_or_else(AgentName::person, AgentName::new)
    }
}

impl TryFrom<String> for TeamName {
    type Error = Error;

    fn try_from(name: String) -> Result<Self> {
        let Some((member, session)) = name.split_once('/') else {
            return Ok(Self { member: name.parse()?, session: None });
        };
        if session.len() > MAX_SESSION_LENGTH || agent_of(session).is_none() {
            return Err(Error::misuse("that is not a session's name"));
        }
        Ok(Self { member: member.parse()?, session: Some(session.to_owned()) })
    }
}

impl From<TeamName> for String {
    fn from(name: TeamName) -> Self {
        name.to_string()
    }
}

impl fmt::Display for TeamName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.session {
            Some(session) => write!(f, "{}/{session}", self.member),
            None => self.member.fmt(f),
        }
    }
}

impl SessionName {
    /// Whether it is a teammate, or a session in a teammate's clone.
    pub fn is_remote(&self) -> bool {
        self.0.contains('/') || self.is_teammate()
    }

    /// Whether it is the person of another clone.
    pub fn is_teammate(&self) -> bool {
        self.0.parse::<MemberName>().is_ok()
    }

    /// The other clone that an agent's session is in.
    pub fn member(&self) -> Option<&str> {
        self.0.split_once('/').map(|(member, _)| member)
    }
}

impl WorktreeName {
    /// What the host calls a member's branch of this name: `ana/fix`.
    pub fn of_member(&self, member: &MemberName) -> Self {
        Self(format!("{member}/{self}"))
    }

    /// Undoes [`Self::of_member`].
    pub fn split_member(&self) -> Option<(MemberName, Self)> {
        let (member, name) = self.0.split_once('/')?;
        member.parse().ok().zip(name.parse().ok())
    }
}

/// `codex` of `codex-2`. `None` for what is not the name of a room's own session.
fn agent_of(session: &str) -> Option<&str> {
    let (agent, number) = session.rsplit_once('-')?;
    let is_number = !number.is_empty() && number.bytes().all(|byte| byte.is_ascii_digit());
    (is_number && AgentName::new(agent).as_str() == agent).then_some(agent)
}

#[cfg(test)]
#[test]
fn a_name_from_another_room_never_becomes_one_of_this_rooms() {
    let (ana, bo): (MemberName, MemberName) = ("ana".parse().unwrap(), "Bo".parse().unwrap());
    for (in_anas, in_bos) in
        [("codex-1", "ana/codex-1"), ("you", "ana"), ("bo/claude-2", "claude-2")]
    {
        let name = TeamName::of(&SessionName(in_anas.into()), &ana).unwrap();
        assert_eq!([name.as_seen_by(&ana).0, name.as_seen_by(&bo).0], [in_anas, in_bos]);
    }
    for name in
        ["you", "codex-1", "ana/you", "ana/bo/codex-1", "ana/Codex-1", "../x-1", "a\nb/x-1", ""]
    {
        assert!(TeamName::try_from(name.to_owned()).is_err(), "{name}");
    }
}
