-- What tasks are looked up by. Each repeats a part of `body`, and is written with it.
ALTER TABLE tasks ADD COLUMN state TEXT NOT NULL DEFAULT 'open';
ALTER TABLE tasks ADD COLUMN owner INTEGER;
ALTER TABLE tasks ADD COLUMN run INTEGER;

-- A landing that failed just after the person reopened its task left it taken by nobody.
UPDATE tasks SET body = json_set(body, '$.state', 'open')
WHERE iif(json_valid(body), body ->> 'state' = 'taken' AND body ->> 'owner' IS NULL, 0);

-- A body that cannot be read is left as it is, and must not stop the migration.
UPDATE tasks SET state = 'done' WHERE ended_at IS NOT NULL;
UPDATE tasks SET
    state = coalesce(CAST(body ->> 'state' AS TEXT), state),
    owner = CAST(body ->> '$.owner.id' AS INTEGER),
    run   = CAST(body ->> '$.brief.run' AS INTEGER)
WHERE json_valid(body);

-- A discussion's id was in its body twice.
UPDATE discussions SET body = json_remove(body, '$.id')
WHERE iif(json_valid(body), body ->> 'id' = body ->> '$.floor.id', 0);
