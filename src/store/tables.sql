-- Everything that events are about. `id` is this database's handle, `uid` the identity everywhere.
-- `number` is the n of TASK-n. It outlives a purge, so it is never given out again, and two records
-- share one only in the middle of a merge.
CREATE TABLE records (
    id INTEGER PRIMARY KEY,
    uid BLOB NOT NULL UNIQUE,
    kind TEXT NOT NULL,
    number INTEGER
) STRICT;
CREATE INDEX records_by_number ON records (kind, number);

-- The truth. A record's events are applied in the order (clock, uid), which is the same in every
-- clone. `seq` is the order of arrival here; `journal` is the file of git mode that holds the event.
CREATE TABLE events (
    seq INTEGER PRIMARY KEY AUTOINCREMENT,
    record INTEGER NOT NULL,
    clock INTEGER NOT NULL,
    uid BLOB NOT NULL,
    journal INTEGER,
    at INTEGER NOT NULL,
    actor TEXT NOT NULL,
    session TEXT,
    change TEXT NOT NULL,
    UNIQUE (record, clock, uid)
) STRICT;
CREATE INDEX events_by_journal ON events (journal);

-- What only this database needs to remember.
CREATE TABLE settings (name TEXT PRIMARY KEY, value ANY) STRICT, WITHOUT ROWID;
