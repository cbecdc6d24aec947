-- `body` is the whole session as JSON. The columns before it repeat what queries ask about.
CREATE TABLE sessions (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL,
    task BLOB,
    archived INTEGER NOT NULL,
    created_at INTEGER NOT NULL,
    body TEXT NOT NULL
) STRICT;
CREATE INDEX sessions_by_name ON sessions (name);
CREATE INDEX sessions_by_task ON sessions (task) WHERE task IS NOT NULL;
CREATE INDEX sessions_in_order ON sessions (archived, created_at);

-- The labels and tool names of the tasks whose runs a session waits for.
CREATE TABLE watched (
    name TEXT NOT NULL,
    session INTEGER NOT NULL,
    PRIMARY KEY (name, session)
) STRICT, WITHOUT ROWID;
CREATE INDEX watched_by_session ON watched (session);

-- The rest is about this machine's files. No event fills it and no clone shares it.

-- The latest run of each check. `began` is when the newest of its runs did, ended or not.
CREATE TABLE proofs (
    workspace TEXT NOT NULL,
    task TEXT NOT NULL,
    arguments TEXT NOT NULL,
    began INTEGER NOT NULL,
    fingerprint TEXT,
    body TEXT NOT NULL,
    PRIMARY KEY (workspace, task, arguments)
) STRICT;

-- The files as they were when a session's goal was defined.
CREATE TABLE baselines (
    session INTEGER PRIMARY KEY,
    workspace TEXT NOT NULL,
    fingerprint TEXT
) STRICT;

-- Where a task's doneChecks were last seen.
CREATE TABLE workplaces (
    task INTEGER PRIMARY KEY,
    workspace TEXT NOT NULL
) STRICT;
