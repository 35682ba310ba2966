-- What the person is shown: who needs them, what it costs, and what a hand-off passes on.
ALTER TABLE sessions ADD COLUMN needs TEXT; -- JSON: what it waits for the person to do, if anything
ALTER TABLE sessions ADD COLUMN last_message TEXT;

ALTER TABLE conversations ADD COLUMN transcript TEXT; -- Its path, once a hook has named it
ALTER TABLE conversations ADD COLUMN first_seen INTEGER NOT NULL DEFAULT 0;

-- The person's latest prompts to each session, redacted. Only a hand-off reads them.
CREATE TABLE prompts (id INTEGER PRIMARY KEY, session INTEGER NOT NULL, text TEXT NOT NULL) STRICT;
