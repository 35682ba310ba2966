//! Moves commits between clones that share no remote, as git bundles.

use std::path::Path;

use super::{Branch, CommitId, History, RefMove};
use crate::error::{Error, Result};
use crate::text;

const LANDMARKS: &str = "--max-count=100";

impl History {
    /// Commits by which another clone knows this one for the same project: its first and its latest.
    /// A shallow clone has only some of each.
    pub fn landmarks(&self) -> Result<Vec<CommitId>> {
        let mut found = Vec::new();
        for kind in ["--max-parents=0", "--first-parent"] {
            let listed = self.git("rev-list").args([LANDMARKS, kind, "--branches", "--remotes"]);
            found.extend(listed.line()?.lines().map(|id| CommitId(id.to_owned())));
        }
        Ok(found)
    }

    /// Those of another clone's commits that this one has too.
    pub fn known_among(&self, commits: &[CommitId]) -> Result<Vec<CommitId>> {
        let asked: String =
            commits.iter().filter(|it| it.is_well_formed()).flat_map(|it| [&*it.0, "\n"]).collect();
        // A partial clone would fetch what it lacks.
        let check = self.git("cat-file").envs([("GIT_NO_LAZY_FETCH", "1".as_ref())]);
        let found =
            check.args(["--batch-check=%(objectname) %(objecttype)"]).input(asked).line()?;
        Ok(found
            .lines()
            .filter_map(|it| Some(CommitId(it.strip_suffix(" commit")?.into())))
            .collect())
    }

    /// Writes what a branch, or else `HEAD`, has beyond the `known` commits.
    pub fn bundle(&self, branch: Option<&Branch>, known: &[CommitId], file: &Path) -> Result<()> {
        let tip = branch.map_or("HEAD".to_owned(), Branch::reference);
        let create = self.git("bundle").args(["create", "--quiet"]).args([file]).args([tip]);
        create.args(known.iter().map(|it| format!("^{}", it.0))).run().map(drop)
    }

    /// Takes in the commits of a bundle that anybody may have made, and gives its one tip. No ref moves.
    pub fn unbundle(&self, file: &Path) -> Result<CommitId> {
        let refuse = |error: Error| Error { message: "git refuses the bundle".into(), ..error };
        self.git("bundle").args(["verify", "--quiet"]).args([file]).run().map_err(refuse)?;
        let mut header = fs_err::read(file)?;
        let end = memchr::memmem::find(&header, b"\n\n").map_or(header.len(), |at| at + 2);
        let pack = header.split_off(end);
        // The other lines are the format, its capabilities and the commits that it builds on.
        let header = text::decode(&header);
        let tips = header.lines().filter(|line| !line.starts_with(['#', '@', '-']));
        let tips: Vec<_> =
            tips.filter_map(|it| Some(CommitId(it.split_once(' ')?.0.into()))).collect();
        let tip = match &tips[..] {
            [tip] if tip.is_well_formed() => tip,
            _ => return Err(Error::new("the bundle does not hold exactly one branch")),
        };
        // `git fetch` checks a bundle's objects only from git 2.46 on.
        let index = self.git("index-pack").args(["--strict", "--fix-thin", "--stdin"]);
        index.input(pack).run().map_err(refuse)?;
        let whole = ["--quiet", "--objects", &format!("{}^{{commit}}", tip.0), "--not", "--all"];
        self.git("rev-list").args(whole).run().map_err(refuse)?;
        self.resolve(&tip.0)?.ok_or_else(|| Error::new("the bundle holds no commit"))
    }

    /// Makes or moves a branch. Git refuses one that is checked out. Commits that have been made on
    /// it here, and that it would lose, get a branch of their own, which this gives.
    pub fn set_branch(&self, branch: &Branch, to: &CommitId) -> Result<Option<Branch>> {
        let set = |branch: &Branch, to: &CommitId| {
            self.git("branch").args(["--force", "--no-track", "--", &branch.0, &to.0]).run()
        };
        let last = self.moves_of(Some(branch))?.into_iter().next().filter(|it| !it.is_by_name());
        let mut kept = None;
        if let Some(RefMove { to: own, .. }) = last
            && !self.contains(to, &own)?
        {
            set(kept.insert(Branch(format!("{}-kept-{}", branch.0, own.short()))), &own)?;
        }
        match set(branch, to) {
            Ok(_) => Ok(kept),
            Err(error) => {
                if let Some((kept, tip)) = kept.as_ref().zip(self.tip(branch)?) {
                    self.delete(kept, &tip)?;
                }
                Err(error)
            }
        }
    }

    /// The changes of the commits that were made on `tip`'s own line since any of `starts`.
    pub fn patches_since(&self, tip: &CommitId, starts: &[CommitId]) -> Result<String> {
        let options = ["--patch", "--reverse", "--first-parent", "--no-merges", "--no-color"];
        let log = self.git("log").args(options).args(["--format=%h %s", &tip.0, "--not"]);
        log.args(starts.iter().map(|it| &it.0)).args(["--"]).line()
    }

    pub fn user_name(&self) -> Result<Option<String>> {
        self.git("config").args(["user.name"]).ask_line()
    }
}
