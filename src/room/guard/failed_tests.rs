//! Tells a session whose tests have failed in a file that a peer is in the middle of.

use super::Guard;
use crate::agents::CommandOutput;
use crate::claims::{self, Origin, Pattern, Target};
use crate::error::Result;
use crate::notes::inbox;
use crate::notices;
use crate::sessions::marks::{self, Mark};
use crate::shell::Script;

/// Not every agent gives a command's exit code, and a pipe hides it, so its output has to tell.
const SIGNS_OF_FAILURE: [&str; 8] =
    ["error", "Error", "ERROR", "fail", "Fail", "FAIL", "panicked", "not ok"];

impl Guard<'_> {
    pub fn explain_failure(&self, CommandOutput { command, output }: &CommandOutput) -> Result<()> {
        if !SIGNS_OF_FAILURE.iter().any(|sign| output.contains(sign)) {
            return Ok(());
        }
        let (db, me) = (&self.room.store, self.session);
        let is_at_work = |it: &crate::sessions::Session| {
            it.id != me.id && it.checkout == me.checkout && it.state.is_working()
        };
        for peer in self.room.sessions().live()?.into_iter().filter(is_at_work) {
            let mut named = Vec::new();
            for claim in claims::held_by(db, peer.id)? {
                let Target::Paths { pattern: Pattern::File(path), checkout } = claim.target else {
                    continue;
                };
                let topic = format!("mid-edit in {path}, from {:?}", claim.id);
                if checkout == me.checkout
                    && names_file(output, path.file_name())
                    && !marks::has(db, me.id, Mark::Told { about: peer.id, topic: &topic })?
                    && (claim.origin == Origin::Automatic
                        || self
                            .room
                            .ownership()
                            .last_writer(&self.room.repo.here().at(path.clone()))?
                            == Some(peer.id))
                {
                    named.push((path, topic));
                }
            }
            let (Some(checkout), false) = (self.room.repo.checkout(&me.checkout), named.is_empty())
            else {
                continue;
            };
            // What a reader such as `grep` prints is no failure.
            let script = Script::read(command, &checkout.root);
            if !script.builds_or_tests && !script.is_opaque {
                return Ok(());
            }
            let dirty = checkout.dirty(named.iter().map(|(path, _)| path))?;
            named.retain(|(path, _)| dirty.contains(path));
            if !named.is_empty() {
                db.write(|tx| {
                    for (_, topic) in &named {
                        marks::set(tx, me.id, Mark::Told { about: peer.id, topic })?;
                    }
                    inbox::notify(tx, me.id, &notices::mid_edit(&peer, &dirty))
                })?;
            }
        }
        Ok(())
    }
}

/// `a.rs` is not named by `data.rs`. The output may be JSON, with `\n` just before a name.
fn names_file(output: &str, name: &str) -> bool {
    let is_in_word = |c: char| c.is_alphanumeric() || "_-".contains(c);
    output.match_indices(name).any(|(at, _)| {
        let (before, after) = (&output[..at], &output[at + name.len()..]);
        (!before.ends_with(is_in_word) || before.ends_with("\\n")) && !after.starts_with(is_in_word)
    })
}
