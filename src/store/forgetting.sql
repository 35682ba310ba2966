-- Run in order by `upkeep::forget_history`. ?1 is the time of the oldest thing to keep.

-- By far the largest table, so a few at a time: a hook may be waiting for the lock.
DELETE FROM events WHERE id IN (SELECT id FROM events ORDER BY id LIMIT 20000)
    AND (at < ?1 OR id < (SELECT max(id) FROM events) - 500000)
    AND id < (SELECT max(id) FROM events);
DELETE FROM notes WHERE sent_at < ?1 AND (item IS NULL OR item NOT IN (SELECT id FROM items));
DELETE FROM inbox WHERE note NOT IN (SELECT id FROM notes) AND note IS NOT NULL
    OR session IN (SELECT id FROM sessions WHERE state = 'ended' AND seen_at < ?1);
DELETE FROM landings WHERE at < ?1 AND stage NOT IN ('queued', 'testing', 'moving');
DELETE FROM tasks WHERE ended_at < ?1;
DELETE FROM runs WHERE ended_at < ?1;
DELETE FROM usage WHERE seen_at < ?1;
DELETE FROM discussions WHERE ended_at < ?1;
DELETE FROM concerns WHERE finding IN (SELECT id FROM findings WHERE fixed_at < ?1);
DELETE FROM findings WHERE fixed_at < ?1;
DELETE FROM contract_versions
WHERE at < ?1 AND number < (SELECT max(number) FROM contract_versions) - 100;
DELETE FROM checkpoints WHERE checkout NOT IN (
    SELECT checkout FROM sessions WHERE state != 'ended' OR seen_at >= ?1
    UNION SELECT checkout FROM edits
);
DELETE FROM seen_files WHERE ?1 AND checkout NOT IN (SELECT checkout FROM checkpoints);
DELETE FROM checkout_roots WHERE ?1 AND checkout NOT IN (SELECT checkout FROM edits);
DELETE FROM weaves WHERE ?1 AND last_edit NOT IN (SELECT id FROM edits);
DELETE FROM known_edits WHERE ?1
    AND NOT EXISTS (SELECT * FROM sessions WHERE id = session AND state != 'ended' AND turn_edit < edit);
DELETE FROM prompts
WHERE session IN (SELECT id FROM sessions WHERE state = 'ended' AND seen_at < ?1);
DELETE FROM conversations
WHERE session IN (SELECT id FROM sessions WHERE state = 'ended' AND seen_at < ?1);
-- Each agent's last session stays, so that no name is given out twice.
DELETE FROM sessions WHERE state = 'ended' AND seen_at < ?1
    AND id NOT IN (SELECT max(id) FROM sessions WHERE key NOT LIKE 'remote:%' GROUP BY agent)
    AND id NOT IN (
        SELECT session FROM edits
        UNION SELECT session FROM events
        UNION SELECT session FROM concerns
        UNION SELECT sender FROM notes
        UNION SELECT coalesce(recipient, 0) FROM notes
        UNION SELECT added_by FROM items
        UNION SELECT author FROM memories
        UNION SELECT author FROM contract_versions
        UNION SELECT coalesce(answered_by, 0) FROM findings
    );
