-- `costs.db`: the usage that has been read from transcripts. It has none of their text.

CREATE TABLE transcripts (
    id      INTEGER PRIMARY KEY,
    path    TEXT NOT NULL UNIQUE,
    agent   TEXT NOT NULL,
    session TEXT NOT NULL,
    -- The rest is a `Bookmark`.
    stat    INTEGER NOT NULL,
    offset  INTEGER NOT NULL,
    tail    BLOB NOT NULL,
    context TEXT NOT NULL
) STRICT;

-- One answer from a model, with the first transcript that it was found in. Its ids are hashed.
CREATE TABLE responses (
    id               INTEGER NOT NULL,
    request          INTEGER NOT NULL,
    transcript       INTEGER NOT NULL,
    model            TEXT NOT NULL,
    at               INTEGER NOT NULL,
    input            INTEGER NOT NULL,
    cache_read       INTEGER NOT NULL,
    cache_write      INTEGER NOT NULL,
    long_cache_write INTEGER NOT NULL,
    output           INTEGER NOT NULL,
    PRIMARY KEY (id, request)
) STRICT, WITHOUT ROWID;
CREATE INDEX responses_by_time ON responses (at);

-- The responses summed by the quarter of an hour that starts `at`, so that a report need not read
-- them all. In every time zone a day starts with a quarter.
CREATE TABLE totals (
    at               INTEGER NOT NULL,
    transcript       INTEGER NOT NULL,
    model            TEXT NOT NULL,
    responses        INTEGER NOT NULL,
    input            INTEGER NOT NULL,
    cache_read       INTEGER NOT NULL,
    cache_write      INTEGER NOT NULL,
    long_cache_write INTEGER NOT NULL,
    output           INTEGER NOT NULL,
    PRIMARY KEY (at, transcript, model)
) STRICT, WITHOUT ROWID;

CREATE TRIGGER response_found AFTER INSERT ON responses BEGIN
    INSERT INTO totals VALUES (
        new.at - new.at % 900000, new.transcript, new.model, 1,
        new.input, new.cache_read, new.cache_write, new.long_cache_write, new.output
    ) ON CONFLICT DO UPDATE SET
        responses = responses + 1,
        input = input + new.input,
        cache_read = cache_read + new.cache_read,
        cache_write = cache_write + new.cache_write,
        long_cache_write = long_cache_write + new.long_cache_write,
        output = output + new.output;
END;

CREATE TRIGGER response_grown AFTER UPDATE ON responses BEGIN
    UPDATE totals SET
        input = input + new.input - old.input,
        cache_read = cache_read + new.cache_read - old.cache_read,
        cache_write = cache_write + new.cache_write - old.cache_write,
        long_cache_write = long_cache_write + new.long_cache_write - old.long_cache_write,
        output = output + new.output - old.output
    WHERE at = old.at - old.at % 900000 AND transcript = old.transcript AND model = old.model;
END;
