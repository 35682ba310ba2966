//! The rule for who changed a file between two checkpoints, when no edit tool announced it.

use crate::ids::SessionId;

/// A session whose command was running, and could have written the file.
#[derive(Clone, Copy, Debug)]
#[expect(clippy::struct_excessive_bools, reason = "each is evidence of its own")]
pub struct Suspect {
    pub session: SessionId,
    pub names_file: bool,
    pub holds_file: bool,
    /// Its command only waits: for the person's yes, or for a session that it has launched.
    pub is_waiting: bool,
    /// False if its command may have been refused, or may have ended long ago.
    pub surely_ran: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Attribution {
    Person,
    Session(SessionId),
    /// It holds the file, though the commands of `others` were running too.
    Holder {
        session: SessionId,
        others: Vec<SessionId>,
    },
    /// One of these, which are two or more. The first is a session.
    Unsure(Vec<SessionId>),
}

pub fn attribute(mut suspects: Vec<Suspect>) -> Attribution {
    narrow(&mut suspects, |suspect| !suspect.is_waiting);
    narrow(&mut suspects, |suspect| suspect.names_file);
    let mut sessions: Vec<SessionId> = suspects.iter().map(|suspect| suspect.session).collect();
    sessions.sort();
    sessions.dedup();
    let ran = || suspects.iter().filter(|suspect| suspect.surely_ran);
    match (&sessions[..], ran().find(|suspect| suspect.holds_file)) {
        ([], _) => Attribution::Person,
        (&[only], _) if ran().next().is_some() => Attribution::Session(only),
        (&[only], _) => Attribution::Unsure(vec![only, SessionId::PERSON]),
        (_, Some(&Suspect { session, .. })) => {
            sessions.retain(|other| *other != session);
            Attribution::Holder { session, others: sessions }
        }
        (_, None) => Attribution::Unsure(sessions),
    }
}

/// Keeps those that fit, if any do.
fn narrow(suspects: &mut Vec<Suspect>, fits: impl Fn(&Suspect) -> bool) {
    if suspects.iter().any(&fits) {
        suspects.retain(fits);
    }
}

impl Attribution {
    /// The session that the change is journalled under.
    pub fn session(&self) -> SessionId {
        match self {
            Self::Person => SessionId::PERSON,
            Self::Session(session) | Self::Holder { session, .. } => *session,
            Self::Unsure(suspects) => suspects[0],
        }
    }

    /// Everyone whose it may be, if that is unsure.
    pub fn suspects(&self) -> &[SessionId] {
        if let Self::Unsure(suspects) = self { suspects } else { &[] }
    }
}

#[cfg(test)]
mod tests {
    use super::Attribution::{Holder, Person, Session, Unsure};
    use super::*;

    /// `1 names holds` is session 1, whose command names the file, and which holds it.
    fn suspect(words: &str) -> Suspect {
        Suspect {
            session: words[..1].parse::<i64>().unwrap().into(),
            names_file: words.contains("names"),
            holds_file: words.contains("holds"),
            is_waiting: words.contains("waits"),
            surely_ran: !words.contains("refused"),
        }
    }

    #[test]
    fn a_change_goes_to_the_one_that_ran_or_names_or_holds_and_is_otherwise_unsure() {
        let [person, one, two, three] = [0, 1, 2, 3].map(SessionId::from);
        let cases: [(&[&str], Attribution); 12] = [
            (&[], Person),
            (&["1"], Session(one)),
            (&["1", "1 refused"], Session(one)),
            (&["1 refused"], Unsure(vec![one, person])),
            (&["1 waits"], Session(one)),
            (&["1 waits names", "2"], Session(two)),
            (&["2", "1"], Unsure(vec![one, two])),
            (&["1 holds", "2 names"], Session(two)),
            (&["1", "2 holds", "3"], Holder { session: two, others: vec![one, three] }),
            (&["1 names", "2 names holds", "3"], Holder { session: two, others: vec![one] }),
            (&["1 names", "2 names", "3 holds"], Unsure(vec![one, two])),
            (&["1 holds refused", "2"], Unsure(vec![one, two])),
        ];
        for (suspects, expected) in cases {
            let found = attribute(suspects.iter().map(|words| suspect(words)).collect());
            assert_eq!(found, expected, "{suspects:?}");
        }
    }
}
