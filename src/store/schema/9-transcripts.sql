ALTER TABLE conversations ADD COLUMN transcript TEXT; -- Its path, once a hook has named it
ALTER TABLE conversations ADD COLUMN first_seen INTEGER NOT NULL DEFAULT 0;
