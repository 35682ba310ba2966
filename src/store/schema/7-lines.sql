-- Whose each line of a shared file is, as of one edit. It is only a shortcut: the journal gives the same.
CREATE TABLE weaves (
    checkout   TEXT NOT NULL,
    path       TEXT NOT NULL,
    first_edit INTEGER NOT NULL,
    last_edit  INTEGER NOT NULL, -- the lines are those of the content that this left
    head       TEXT,
    runs       TEXT NOT NULL,
    removed    BLOB NOT NULL,
    PRIMARY KEY (checkout, path)
) STRICT;

-- The last edit of a file that a session is known to have seen, where that is within its turn.
CREATE TABLE known_edits (
    session  INTEGER NOT NULL,
    checkout TEXT NOT NULL,
    path     TEXT NOT NULL,
    edit     INTEGER NOT NULL,
    PRIMARY KEY (session, checkout, path)
) STRICT, WITHOUT ROWID;

-- The newest edit in the journal when the session's turn began.
ALTER TABLE sessions ADD COLUMN turn_edit INTEGER NOT NULL DEFAULT 0;
UPDATE sessions SET turn_edit = (SELECT coalesce(max(id), 0) FROM edits);

ALTER TABLE flights ADD COLUMN proposal TEXT; -- JSON
ALTER TABLE flights ADD COLUMN is_shared INTEGER NOT NULL DEFAULT 0;

-- A room that is being upgraded keeps its claims by file until this is done.
INSERT INTO upkeep (chore, at) SELECT 'reconnect', 0 FROM pragma_user_version WHERE user_version > 0;
