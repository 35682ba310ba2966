-- `outcomes.db`, in the user's data folder: what the tests have made of launched agents' work, in
-- every repository. It has no text of any task.

CREATE TABLE outcomes (
    -- A digest of the repository's git directory.
    repository TEXT NOT NULL,
    launch     INTEGER NOT NULL,
    at         INTEGER NOT NULL,
    agent      TEXT NOT NULL,
    -- The one that was asked for, or else the one that the agent reported.
    model      TEXT,
    is_default INTEGER NOT NULL,
    kind       TEXT NOT NULL,
    size       TEXT NOT NULL,
    has_passed INTEGER NOT NULL,
    -- In US dollars. Null is unknown.
    cost       REAL,
    seconds    REAL NOT NULL,
    PRIMARY KEY (repository, launch, at)
) STRICT;
