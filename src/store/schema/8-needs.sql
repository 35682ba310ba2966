ALTER TABLE sessions ADD COLUMN needs TEXT; -- JSON: what it waits for the person to do, if anything
ALTER TABLE sessions ADD COLUMN last_message TEXT;
