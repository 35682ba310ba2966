//! The rule for what a command's change to one file amounts to.

/// What is known of a file whose content a command has changed.
#[derive(Clone, Copy, Debug, Default)]
#[expect(clippy::struct_excessive_bools, reason = "each is evidence of its own")]
pub(super) struct Evidence {
    /// It held uncommitted content before.
    pub had_work: bool,
    pub is_dirty: bool,
    pub is_gone: bool,
    /// It holds what the commit that was checked out before had.
    pub is_reverted: bool,
    /// It holds content that an earlier command had put away or wiped out.
    pub has_returned: bool,
    /// The last that the journal has on it is that a command put its content away.
    pub was_put_away: bool,
    /// `HEAD` has moved to a commit that has it otherwise.
    pub differs_between_heads: bool,
    pub git: GitActivity,
}

/// What git has done in the checkout between two checkpoints.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct GitActivity {
    pub has_committed: bool,
    pub has_stashed: bool,
    pub has_unstashed: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Effect {
    /// It only followed `HEAD`, was committed, or came back as it was.
    Nothing,
    /// Its work is in the stash.
    Stashed,
    /// Git has merged its work onto another commit. It is still whose it was.
    Carried,
    /// Its uncommitted content is gone.
    Wiped,
    Edited,
}

impl Evidence {
    pub fn effect(self) -> Effect {
        let GitActivity { has_committed, has_stashed, has_unstashed } = self.git;
        match (self.had_work, self.is_dirty) {
            (false, false) => Effect::Nothing,
            (true, false) if has_committed && !self.is_reverted => Effect::Nothing,
            (true, false) if has_stashed => Effect::Stashed,
            (true, false) => Effect::Wiped,
            (true, true) if self.is_gone => Effect::Wiped,
            (true, true) if self.differs_between_heads && !has_committed => Effect::Carried,
            (false, true) if self.has_returned => Effect::Nothing,
            (false, true) if self.was_put_away && has_unstashed => Effect::Carried,
            (_, true) => Effect::Edited,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Effect::{Carried, Edited, Nothing, Stashed, Wiped};
    use super::*;

    fn evidence(facts: &str) -> Evidence {
        let has = |fact| facts.split(' ').any(|it| it == fact);
        Evidence {
            had_work: has("had-work"),
            is_dirty: has("dirty"),
            is_gone: has("gone"),
            is_reverted: has("reverted"),
            has_returned: has("returned"),
            was_put_away: has("put-away"),
            differs_between_heads: has("head-differs"),
            git: GitActivity {
                has_committed: has("commit"),
                has_stashed: has("stash"),
                has_unstashed: has("pop"),
            },
        }
    }

    #[test]
    fn only_a_change_that_git_does_not_explain_is_an_edit() {
        let cases = [
            ("a script writes a clean file", "dirty", Edited),
            ("a script removes a clean file", "dirty gone", Edited),
            ("a formatter changes a dirty file", "had-work dirty", Edited),
            ("git pull", "head-differs", Nothing),
            ("a commit hook formats it", "had-work commit head-differs", Nothing),
            ("it changes again after a commit", "had-work dirty commit head-differs", Edited),
            ("git reset --hard", "had-work reverted", Wiped),
            ("git reset --hard other", "had-work head-differs", Wiped),
            ("another file is committed, and this one reset", "had-work commit reverted", Wiped),
            ("rm of a tracked file with work in it", "had-work dirty gone", Wiped),
            ("git stash", "had-work reverted stash", Stashed),
            ("git stash apply", "dirty returned put-away", Nothing),
            ("git stash pop on another commit", "dirty put-away pop", Carried),
            ("a script writes it while its work is stashed", "dirty put-away", Edited),
            ("git pull --autostash", "had-work dirty head-differs", Carried),
        ];
        for (story, facts, expected) in cases {
            assert_eq!(evidence(facts).effect(), expected, "{story}");
        }
    }
}
