-- Any worktree has a row, on a branch of any name, and may land by a squash or a rebase.
ALTER TABLE worktrees ADD COLUMN branch TEXT NOT NULL DEFAULT '';
UPDATE worktrees SET branch = 'huddle/' || name;
ALTER TABLE worktrees ADD COLUMN found_as TEXT; -- Git's id for one that Huddle did not make
ALTER TABLE worktrees ADD COLUMN is_detached INTEGER NOT NULL DEFAULT 0;
ALTER TABLE worktrees ADD COLUMN is_wired INTEGER NOT NULL DEFAULT 1;
-- The branch's commit that last landed, and the target's commit that it became.
ALTER TABLE worktrees ADD COLUMN landed_tip TEXT;
ALTER TABLE worktrees ADD COLUMN landed_as TEXT;
ALTER TABLE landings ADD COLUMN tip TEXT; -- From `moving` on: the branch's commit that lands
-- Only a branch that Huddle made is deleted with its worktree, as all were before.
ALTER TABLE worktrees ADD COLUMN has_made_branch INTEGER NOT NULL DEFAULT 0;
UPDATE worktrees SET has_made_branch = 1;
