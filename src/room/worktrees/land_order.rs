//! The order in which several branches are best landed.

use super::Worktrees;
use super::status::BranchState;
use crate::error::Result;
use crate::findings::Finding;

impl<S> Worktrees<'_, S> {
    /// The radar's open findings about a worktree. They are for the person to weigh: only tests
    /// decide a landing.
    pub fn findings_about(&self, state: &BranchState) -> Result<Vec<Finding>> {
        let mut open = self.open_findings()?;
        open.retain(|finding| state.is_side_of(finding));
        Ok(open)
    }

    /// The branches that have work. One that lands on another's branch goes before that one. Then
    /// those with the fewest findings go first, since each that lands can only make the others'
    /// worse, and then the oldest.
    pub fn landing_order(&self) -> Result<Vec<BranchState>> {
        let (mut branches, findings) = (self.branches()?, self.open_findings()?);
        let stacking: Vec<_> = branches
            .iter()
            .map(|it| (it.worktree.branch.clone(), it.worktree.target.clone()))
            .collect();
        let depth = |state: &BranchState| {
            let below = std::iter::successors(Some(&state.worktree.target), |target| {
                stacking
                    .iter()
                    .find(|(branch, next)| branch == *target && branch != next)
                    .map(|(_, next)| next)
            });
            below.take(stacking.len()).count()
        };
        // A teammate's lands only by name, since that is the yes to running its code.
        branches.retain(|state| state.has_work() && state.worktree.sender().is_none());
        branches.sort_by_cached_key(|state| {
            (
                std::cmp::Reverse(depth(state)),
                findings.iter().filter(|it| state.is_side_of(it)).count(),
            )
        });
        Ok(branches)
    }

    fn open_findings(&self) -> Result<Vec<Finding>> {
        if self.room.settings.radar_period.is_some() {
            drop(self.room.radar().sweep());
        }
        let mut open = self.room.radar().unfixed_findings()?;
        open.retain(|finding| finding.answer.is_none());
        Ok(open)
    }
}

impl BranchState {
    fn is_side_of(&self, finding: &Finding) -> bool {
        let sessions = self.sessions.iter().map(|session| session.name.as_str());
        let mut names = sessions.chain([self.worktree.name.as_str()]);
        names.any(|name| finding.sides.iter().any(|side| side == name))
    }
}
