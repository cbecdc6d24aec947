-- `body` is the whole task as JSON. The columns before it repeat what queries ask about.
CREATE TABLE tasks (
    id INTEGER PRIMARY KEY,
    number INTEGER NOT NULL,
    rank INTEGER NOT NULL,
    state TEXT NOT NULL,
    finished INTEGER NOT NULL,
    -- Its parent and the tasks that it blocks wait for it.
    blocking INTEGER NOT NULL,
    -- It or a task above it is blocked, so its children are not ready.
    held INTEGER NOT NULL DEFAULT 0,
    ready INTEGER NOT NULL DEFAULT 0,
    created_at INTEGER NOT NULL,
    updated_at INTEGER NOT NULL,
    claimed_at INTEGER,
    claimed_by TEXT,
    assigned_to TEXT,
    type TEXT NOT NULL,
    category TEXT,
    key TEXT,
    branch TEXT,
    body TEXT NOT NULL
) STRICT;
CREATE INDEX tasks_unfinished ON tasks (rank, created_at, number) WHERE NOT finished;
CREATE INDEX tasks_ready ON tasks (rank, created_at, number) WHERE ready;
CREATE INDEX tasks_claimed ON tasks (claimed_at, claimed_by) WHERE claimed_at IS NOT NULL;
CREATE INDEX tasks_assigned ON tasks (assigned_to) WHERE assigned_to IS NOT NULL AND NOT finished;
CREATE INDEX tasks_by_key ON tasks (key) WHERE key IS NOT NULL;
CREATE INDEX tasks_by_branch ON tasks (branch) WHERE branch IS NOT NULL;

-- A link belongs to its target: the child, or the task that is blocked.
CREATE TABLE links (
    target INTEGER NOT NULL,
    relation TEXT NOT NULL,
    source INTEGER NOT NULL,
    PRIMARY KEY (target, relation, source)
) STRICT, WITHOUT ROWID;
CREATE INDEX links_by_source ON links (source, relation);

-- The target's link events, which are part of the source's history too.
CREATE TABLE mentions (
    source INTEGER NOT NULL,
    clock INTEGER NOT NULL,
    target INTEGER NOT NULL,
    at INTEGER NOT NULL,
    PRIMARY KEY (source, clock, target)
) STRICT, WITHOUT ROWID;
CREATE INDEX mentions_by_target ON mentions (target);

-- Every line that any clone has written for a task, by its fingerprint.
CREATE TABLE versions (
    record INTEGER NOT NULL,
    number INTEGER NOT NULL,
    print TEXT NOT NULL,
    clock INTEGER NOT NULL,
    PRIMARY KEY (record, number, print)
) STRICT, WITHOUT ROWID;
CREATE INDEX versions_by_number ON versions (number);

-- The numbers that a task's line referred to while no task had them.
CREATE TABLE awaited (number INTEGER PRIMARY KEY) STRICT;

CREATE TABLE labels (name TEXT PRIMARY KEY, tasks INTEGER NOT NULL DEFAULT 0) STRICT, WITHOUT ROWID;
CREATE TABLE task_labels (
    label TEXT NOT NULL,
    task INTEGER NOT NULL,
    PRIMARY KEY (label, task)
) STRICT, WITHOUT ROWID;

CREATE TABLE facts (
    id INTEGER PRIMARY KEY,
    number INTEGER NOT NULL,
    status TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    updated_at INTEGER NOT NULL,
    verified_at INTEGER,
    verified_by TEXT,
    body TEXT NOT NULL
) STRICT;
CREATE INDEX facts_in_order ON facts (created_at, number, status);

-- What search looks through, with case folded. A side text is a comment or a proof. The trigram
-- index narrows the rows, and the text itself decides.
CREATE TABLE texts (
    id INTEGER PRIMARY KEY,
    record INTEGER NOT NULL,
    side INTEGER NOT NULL,
    folded TEXT NOT NULL
) STRICT;
CREATE INDEX texts_by_record ON texts (record, side);
CREATE VIRTUAL TABLE trigrams USING fts5 (
    folded, tokenize = 'trigram case_sensitive 1', content = '', detail = none, columnsize = 0
);

-- Local, and made by no event: the records that lost a number in a merge here, and the actors who
-- knew that number and have not been told.
CREATE TABLE renames (
    kind TEXT NOT NULL,
    number INTEGER NOT NULL,
    record INTEGER NOT NULL,
    at INTEGER NOT NULL,
    PRIMARY KEY (kind, number, record)
) STRICT, WITHOUT ROWID;
CREATE TABLE unaware (
    actor TEXT NOT NULL,
    number INTEGER NOT NULL,
    record INTEGER NOT NULL,
    PRIMARY KEY (actor, number, record)
) STRICT, WITHOUT ROWID;
