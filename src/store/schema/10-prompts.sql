-- The person's latest prompts to each session, redacted. Only a hand-off reads them.
CREATE TABLE prompts (id INTEGER PRIMARY KEY, session INTEGER NOT NULL, text TEXT NOT NULL) STRICT;
