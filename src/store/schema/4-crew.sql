-- A `huddle join` or a `huddle race`, read and written whole, as JSON.
CREATE TABLE runs (
    id       INTEGER PRIMARY KEY AUTOINCREMENT,
    body     TEXT NOT NULL,
    ended_at INTEGER
) STRICT;

-- One launch of an agent. It is written as the launch goes on, so that a crash loses none of it.
CREATE TABLE usage (
    id           INTEGER PRIMARY KEY AUTOINCREMENT,
    run          INTEGER NOT NULL,
    task         INTEGER,
    session      INTEGER NOT NULL,
    agent        TEXT NOT NULL,
    kind         TEXT NOT NULL,
    model        TEXT,
    conversation TEXT,
    input        INTEGER NOT NULL DEFAULT 0,
    cache_read   INTEGER NOT NULL DEFAULT 0,
    cache_write  INTEGER NOT NULL DEFAULT 0,
    output       INTEGER NOT NULL DEFAULT 0,
    -- In US dollars. Null is unknown.
    cost         REAL,
    is_estimate  INTEGER NOT NULL DEFAULT 0,
    outcome      TEXT NOT NULL,
    started_at   INTEGER NOT NULL,
    seen_at      INTEGER NOT NULL
) STRICT;
CREATE INDEX usage_by_time ON usage (started_at);

-- Whether its work never lands, so that the radar leaves it alone.
ALTER TABLE worktrees ADD COLUMN is_trial INTEGER NOT NULL DEFAULT 0;
ALTER TABLE memories ADD COLUMN is_lesson INTEGER NOT NULL DEFAULT 0;
