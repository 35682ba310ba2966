-- Each is a small state machine, which is read and written whole, as JSON.
CREATE TABLE tasks (
    id       INTEGER PRIMARY KEY AUTOINCREMENT,
    body     TEXT NOT NULL,
    ended_at INTEGER
) STRICT;

CREATE TABLE discussions (
    id       INTEGER PRIMARY KEY AUTOINCREMENT,
    body     TEXT NOT NULL,
    ended_at INTEGER
) STRICT;

-- The task or discussion that waits for the session to act on this notice.
ALTER TABLE inbox ADD COLUMN call_from TEXT;
