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
    /// `HEAD` has moved to a commit that has it otherwise, and its work is still in it.
    pub is_rebased: bool,
    /// A session other than the command's holds it.
    pub is_anothers: bool,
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
pub(super) enum ChangeEffect {
    /// It only followed `HEAD`, was committed, or came back from the stash.
    Nothing,
    /// Its work is in the stash.
    Stashed,
    /// Its uncommitted content is gone.
    Wiped,
    Edited,
}

impl Evidence {
    pub fn effect(self) -> ChangeEffect {
        let GitActivity { has_committed, has_stashed, has_unstashed } = self.git;
        match (self.had_work, self.is_dirty) {
            (false, false) => ChangeEffect::Nothing,
            (true, false) if has_committed && !self.is_reverted && !self.is_anothers => {
                ChangeEffect::Nothing
            }
            (true, false) if has_stashed => ChangeEffect::Stashed,
            (true, false) => ChangeEffect::Wiped,
            (true, true) if self.is_gone => ChangeEffect::Wiped,
            (true, true) if self.is_rebased => ChangeEffect::Nothing,
            (false, true) if self.has_returned || has_unstashed => ChangeEffect::Nothing,
            (_, true) => ChangeEffect::Edited,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::ChangeEffect::{Edited, Nothing, Stashed, Wiped};
    use super::*;

    fn evidence(facts: &str) -> Evidence {
        let has = |fact| facts.split(' ').any(|it| it == fact);
        Evidence {
            had_work: has("had-work"),
            is_dirty: has("dirty"),
            is_gone: has("gone"),
            is_reverted: has("reverted"),
            has_returned: has("returned"),
            is_rebased: has("rebased"),
            is_anothers: has("anothers"),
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
            ("git pull", "", Nothing),
            ("a commit hook formats it", "had-work commit", Nothing),
            ("a peer overwrites and commits it", "had-work commit anothers", Wiped),
            ("it changes again after a commit", "had-work dirty commit", Edited),
            ("git reset --hard", "had-work reverted", Wiped),
            ("git reset --hard other", "had-work", Wiped),
            ("another file is committed, and this one reset", "had-work commit reverted", Wiped),
            ("rm of a tracked file with work in it", "had-work dirty gone", Wiped),
            ("git stash", "had-work reverted stash", Stashed),
            ("git stash apply", "dirty returned", Nothing),
            ("git stash pop on another commit", "dirty pop", Nothing),
            ("a script writes it while its work is stashed", "dirty", Edited),
            ("git pull --autostash", "had-work dirty rebased", Nothing),
        ];
        for (story, facts, expected) in cases {
            assert_eq!(evidence(facts).effect(), expected, "{story}");
        }
    }
}
