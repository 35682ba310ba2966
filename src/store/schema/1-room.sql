-- Times are milliseconds since the Unix epoch. A checkout is named as git names it under
-- `worktrees/`, and the main one is ''. Paths are relative to their checkout, with `/`.

CREATE TABLE events (
    id      INTEGER PRIMARY KEY,
    at      INTEGER NOT NULL,
    session INTEGER NOT NULL,
    detail  TEXT NOT NULL -- JSON, tagged by "kind"
) STRICT;

CREATE TABLE sessions (
    id             INTEGER PRIMARY KEY,
    name           TEXT NOT NULL UNIQUE,
    agent          TEXT NOT NULL,
    key            TEXT NOT NULL, -- what tells the agent's sessions apart
    state          TEXT NOT NULL,
    checkout       TEXT NOT NULL,
    host_pid       INTEGER,
    host_started   INTEGER,
    host_namespace INTEGER,
    launched_by    INTEGER,
    guarded        INTEGER NOT NULL DEFAULT 0,
    task           TEXT,
    progress       TEXT,
    prompt         TEXT,
    extensions     INTEGER NOT NULL DEFAULT 0, -- turns extended since the person's last prompt
    joined_at      INTEGER NOT NULL,
    seen_at        INTEGER NOT NULL
) STRICT;
CREATE UNIQUE INDEX live_sessions ON sessions (agent, key) WHERE state != 'ended';

INSERT INTO sessions (id, name, agent, key, state, checkout, joined_at, seen_at)
VALUES (0, 'you', 'person', '', 'working', '', 0, 0);

-- The agents' own ids for what a session has run, so that a resumed one gets its name back.
CREATE TABLE conversations (
    agent   TEXT NOT NULL,
    id      TEXT NOT NULL,
    session INTEGER NOT NULL,
    PRIMARY KEY (agent, id)
) STRICT, WITHOUT ROWID;

-- Small facts about a session that matter once: what it was told, and where it was stopped.
CREATE TABLE marks (
    session INTEGER NOT NULL,
    kind    TEXT NOT NULL,
    about   INTEGER NOT NULL, -- another session
    subject TEXT NOT NULL,
    PRIMARY KEY (session, kind, about, subject)
) STRICT, WITHOUT ROWID;
CREATE INDEX marks_about ON marks (about);

CREATE TABLE heads (
    session  INTEGER PRIMARY KEY,
    checkout TEXT NOT NULL,
    branch   TEXT,
    head     TEXT
) STRICT;

CREATE TABLE claims (
    id         INTEGER PRIMARY KEY AUTOINCREMENT, -- never reused: the newest claim wins
    session    INTEGER NOT NULL,
    kind       TEXT NOT NULL,
    checkout   TEXT NOT NULL,
    base       TEXT NOT NULL, -- the path, the folder that a glob starts in, or the resource
    glob       TEXT NOT NULL,
    lookup     TEXT NOT NULL, -- `base`, in lower case where the volume folds case
    origin     TEXT NOT NULL,
    reason     TEXT,
    renewals   INTEGER NOT NULL DEFAULT 0,
    claimed_at INTEGER NOT NULL
) STRICT;
CREATE INDEX claims_by_lookup ON claims (lookup);
CREATE INDEX claims_by_session ON claims (session);

CREATE TABLE waits (
    session INTEGER NOT NULL,
    claim   INTEGER NOT NULL,
    until   INTEGER NOT NULL,
    PRIMARY KEY (session, claim)
) STRICT, WITHOUT ROWID;

-- A file's content is a mode and a digest; both are NULL where there was no file.
CREATE TABLE flights (
    id            INTEGER PRIMARY KEY AUTOINCREMENT,
    session       INTEGER NOT NULL,
    call          TEXT NOT NULL,
    checkout      TEXT NOT NULL,
    path          TEXT NOT NULL,
    clearance     TEXT NOT NULL,
    before_mode   INTEGER,
    before_digest BLOB,
    last_edit     INTEGER NOT NULL, -- the newest edit in the journal at take-off
    at            INTEGER NOT NULL,
    head          TEXT
) STRICT;
CREATE INDEX flights_by_session ON flights (session);
CREATE INDEX flights_by_path ON flights (path);

CREATE TABLE commands (
    session   INTEGER NOT NULL,
    call      TEXT NOT NULL,
    at        INTEGER NOT NULL,
    last_edit INTEGER NOT NULL,
    sequel    TEXT NOT NULL, -- JSON
    PRIMARY KEY (session, call)
) STRICT, WITHOUT ROWID;

CREATE TABLE sightings (
    checkout TEXT NOT NULL,
    path     TEXT NOT NULL,
    stamp    INTEGER NOT NULL,
    mode     INTEGER,
    digest   BLOB,
    PRIMARY KEY (checkout, path)
) STRICT, WITHOUT ROWID;

CREATE TABLE edits (
    id            INTEGER PRIMARY KEY AUTOINCREMENT,
    session       INTEGER NOT NULL,
    checkout      TEXT NOT NULL,
    path          TEXT NOT NULL,
    before_mode   INTEGER,
    before_digest BLOB,
    after_mode    INTEGER,
    after_digest  BLOB,
    at            INTEGER NOT NULL,
    kind          TEXT NOT NULL,
    head          TEXT,
    undone_by     INTEGER
) STRICT;
CREATE INDEX edits_by_file ON edits (checkout, path);

CREATE TABLE blobs (
    digest  BLOB NOT NULL UNIQUE,
    content BLOB NOT NULL
) STRICT;

-- When each chore was last done.
CREATE TABLE upkeep (
    chore TEXT PRIMARY KEY,
    at    INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

CREATE TABLE notes (
    id        INTEGER PRIMARY KEY AUTOINCREMENT,
    sender    INTEGER NOT NULL,
    recipient INTEGER, -- NULL for everyone
    reply_to  INTEGER,
    item      INTEGER, -- the screen item that it is pinned on
    line      INTEGER,
    text      TEXT NOT NULL,
    sent_at   INTEGER NOT NULL
) STRICT;
CREATE INDEX notes_by_item ON notes (item) WHERE item IS NOT NULL;

-- Each row is a note or a notice from Huddle itself. A note's row stays as its receipt.
CREATE TABLE inbox (
    id           INTEGER PRIMARY KEY,
    session      INTEGER NOT NULL,
    note         INTEGER,
    notice       TEXT,
    delivered_at INTEGER
) STRICT;
CREATE INDEX queued_news ON inbox (session) WHERE delivered_at IS NULL;
CREATE INDEX receipts ON inbox (note) WHERE note IS NOT NULL;

CREATE TABLE contract_versions (
    number INTEGER PRIMARY KEY,
    author INTEGER NOT NULL,
    reason TEXT NOT NULL,
    at     INTEGER NOT NULL,
    text   TEXT NOT NULL
) STRICT;

CREATE TABLE items (
    id       INTEGER PRIMARY KEY AUTOINCREMENT,
    digest   BLOB NOT NULL UNIQUE,
    title    TEXT NOT NULL,
    lines    INTEGER NOT NULL,
    bytes    INTEGER NOT NULL,
    added_by INTEGER NOT NULL,
    added_at INTEGER NOT NULL,
    format   TEXT, -- of its file in `screen/`; NULL for plain text
    text     TEXT NOT NULL
) STRICT;

CREATE TABLE memories (
    id            INTEGER PRIMARY KEY AUTOINCREMENT,
    author        INTEGER NOT NULL,
    decision      TEXT NOT NULL,
    why           TEXT,
    at            INTEGER NOT NULL,
    superseded_by INTEGER
) STRICT;

-- The columns are those of a claim.
CREATE TABLE memory_paths (
    memory INTEGER NOT NULL,
    kind   TEXT NOT NULL,
    base   TEXT NOT NULL,
    glob   TEXT NOT NULL,
    lookup TEXT NOT NULL
) STRICT;
CREATE INDEX paths_by_memory ON memory_paths (memory);

-- Its rowid is the memory's id.
CREATE VIRTUAL TABLE memory_search USING fts5 (decision, why, paths, tokenize = 'porter unicode61');
