-- `radar/cache.db`: what the radar has worked out. All of it can be worked out again.

CREATE TABLE answers (
    question BLOB PRIMARY KEY, -- a digest of the radar's code and of all that the answer depends on
    answer   TEXT NOT NULL     -- JSON
) STRICT;

-- One row for each sweep that added answers.
CREATE TABLE sweeps (id INTEGER PRIMARY KEY) STRICT;
