-- Worktrees that `huddle attach` made, each on the branch `huddle/<name>`.
CREATE TABLE worktrees (
    name      TEXT PRIMARY KEY,
    agent     TEXT NOT NULL,
    root      TEXT NOT NULL UNIQUE, -- absolute
    target    TEXT NOT NULL,        -- the branch that it started from, and lands on
    port      INTEGER NOT NULL UNIQUE,
    is_set_up INTEGER NOT NULL DEFAULT 0,
    made_at   INTEGER NOT NULL
) STRICT;

-- The agents' processes that `attach` started. Some become sessions late, and some never do.
CREATE TABLE launches (
    worktree  TEXT NOT NULL,
    pid       INTEGER NOT NULL,
    started   INTEGER NOT NULL,
    namespace INTEGER NOT NULL
) STRICT;

-- The git-ignored files that a worktree was given, as they were then.
CREATE TABLE furnishings (
    worktree TEXT NOT NULL,
    path     TEXT NOT NULL,
    stamp    INTEGER NOT NULL,
    PRIMARY KEY (worktree, path)
) STRICT, WITHOUT ROWID;

-- The setup commands that the person has said yes to.
CREATE TABLE trusted_commands (
    digest BLOB PRIMARY KEY
) STRICT, WITHOUT ROWID;

-- Those that are unfinished are the queue.
CREATE TABLE landings (
    id       INTEGER PRIMARY KEY AUTOINCREMENT,
    worktree TEXT NOT NULL,
    target   TEXT NOT NULL,
    lander   INTEGER NOT NULL,
    stage    TEXT NOT NULL,
    base     TEXT, -- from `moving` on: where the target was, and the commit that it moves to
    result   TEXT,
    problem  TEXT,
    at       INTEGER NOT NULL
) STRICT;

CREATE TABLE findings (
    id          INTEGER PRIMARY KEY AUTOINCREMENT,
    key         TEXT NOT NULL, -- the same for as long as it is the same problem
    kind        TEXT NOT NULL,
    path        TEXT NOT NULL,
    sides       TEXT NOT NULL, -- JSON: the names of those whose work it is in
    detail      TEXT NOT NULL,
    answer      TEXT,
    answered_by INTEGER,
    found_at    INTEGER NOT NULL,
    fixed_at    INTEGER
) STRICT;
CREATE INDEX findings_by_key ON findings (key);
CREATE INDEX unfixed_findings ON findings (id) WHERE fixed_at IS NULL;

-- The sessions that a finding concerns.
CREATE TABLE concerns (
    session  INTEGER NOT NULL,
    finding  INTEGER NOT NULL,
    standing TEXT NOT NULL,
    PRIMARY KEY (session, finding)
) STRICT, WITHOUT ROWID;

-- A digest of all that the chore last looked at, where it skips what has not changed.
ALTER TABLE upkeep ADD COLUMN seen BLOB;
