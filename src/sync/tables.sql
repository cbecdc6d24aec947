-- None of this is shared: it is what this database knows of the files beside it.

-- Each task file and journal as it was last read or written. `stale` marks a task file that no
-- longer holds what `lines` does.
CREATE TABLE files (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL UNIQUE,
    stamp TEXT NOT NULL,
    hash INTEGER NOT NULL DEFAULT 0,
    stale INTEGER NOT NULL DEFAULT 0
) STRICT;

-- Each task's line. One that still says what the task says is kept byte for byte.
CREATE TABLE lines (
    record INTEGER PRIMARY KEY,
    archived INTEGER NOT NULL,
    position INTEGER NOT NULL,
    number INTEGER NOT NULL,
    print TEXT NOT NULL,
    text TEXT NOT NULL
) STRICT;
CREATE INDEX lines_in_order ON lines (archived, position);
