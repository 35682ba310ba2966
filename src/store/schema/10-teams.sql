-- This clone's place in a team, if it has one. The host's slot is 0.
CREATE TABLE team (slot INTEGER NOT NULL, body TEXT NOT NULL) STRICT;
-- The team's other clones. `body` is JSON, as above.
CREATE TABLE members (name TEXT PRIMARY KEY, body TEXT NOT NULL) STRICT, WITHOUT ROWID;
-- What this room's processes ask of another room, through the link.
CREATE TABLE calls (
    id      INTEGER PRIMARY KEY AUTOINCREMENT,
    member  TEXT NOT NULL,
    request TEXT NOT NULL,
    is_sent INTEGER NOT NULL DEFAULT 0,
    reply   TEXT
) STRICT;
ALTER TABLE items ADD COLUMN is_stub INTEGER NOT NULL DEFAULT 0; -- Its content is on another machine
-- For a branch that a member has sent: its commit, until that has a verdict, and what was said of it.
ALTER TABLE worktrees ADD COLUMN awaited_tip TEXT;
ALTER TABLE worktrees ADD COLUMN summary TEXT;
