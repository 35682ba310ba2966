-- Checkpoints take the place of watching held files.
DROP TABLE sightings;

-- Where each checkout stood at its last checkpoint.
CREATE TABLE checkpoints (
    checkout      TEXT PRIMARY KEY,
    head          TEXT,
    last_edit     INTEGER NOT NULL, -- the newest edit in the journal then
    stash_entries INTEGER NOT NULL,
    index_stat    INTEGER NOT NULL,
    hidden        TEXT NOT NULL -- JSON: the files that this index tells git not to look at
) STRICT, WITHOUT ROWID;

-- The files that were dirty then, each with the last content that was read from it.
CREATE TABLE seen_files (
    checkout  TEXT NOT NULL,
    path      TEXT NOT NULL,
    stat      INTEGER NOT NULL,
    was_clean INTEGER NOT NULL, -- if so, that content is the commit's, and the next two are NULL
    mode      INTEGER,
    digest    BLOB,
    unread_by INTEGER, -- who has changed it since, if there was no time to read it again
    PRIMARY KEY (checkout, path)
) STRICT, WITHOUT ROWID;

-- Where each linked worktree was, so that its files can be restored after it has been removed.
CREATE TABLE checkout_roots (
    checkout TEXT PRIMARY KEY,
    root     TEXT NOT NULL
) STRICT, WITHOUT ROWID;

ALTER TABLE flights ADD COLUMN source TEXT NOT NULL DEFAULT 'tool';
ALTER TABLE edits ADD COLUMN source TEXT NOT NULL DEFAULT 'tool';
ALTER TABLE edits ADD COLUMN suspects TEXT; -- JSON: who may have made it, where that is unsure
UPDATE edits SET source = 'command' WHERE kind = 'noticed';

-- A content that is not stored as it is: a zstd frame, which may refer to a base's content.
CREATE TABLE compressed_blobs (
    digest  BLOB NOT NULL UNIQUE,
    size    INTEGER NOT NULL, -- of the content itself
    base    BLOB, -- a digest in either table, which has no base of its own
    content BLOB NOT NULL
) STRICT;
CREATE INDEX blobs_by_base ON compressed_blobs (base) WHERE base IS NOT NULL;
