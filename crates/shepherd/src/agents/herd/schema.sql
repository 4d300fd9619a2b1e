PRAGMA user_version = 1;

-- Times are milliseconds since 1970. `parent` stands where an agent's id could.

CREATE TABLE agents (
    id       TEXT PRIMARY KEY,
    name     TEXT NOT NULL,
    label    TEXT NOT NULL,
    cwd      TEXT NOT NULL,
    host     TEXT,
    model    TEXT,
    thinking TEXT,
    presence TEXT NOT NULL,
    ending   TEXT,
    socket   TEXT,
    pane     TEXT,
    created  INTEGER NOT NULL
) STRICT;

CREATE TABLE tasks (
    id          TEXT PRIMARY KEY,
    agent       TEXT NOT NULL,
    is_prompt   INTEGER NOT NULL,
    cwd         TEXT NOT NULL,
    deadline    INTEGER NOT NULL,
    outcome     TEXT,
    settled     INTEGER,
    summary     TEXT,
    return_code INTEGER,
    error       TEXT,
    -- JSON. The text `null` says that the folder was looked at, and is no lane.
    observation TEXT
) STRICT;
CREATE UNIQUE INDEX one_open_task ON tasks (agent, is_prompt) WHERE outcome IS NULL;
CREATE INDEX tasks_of_agent ON tasks (agent);

CREATE TABLE messages (
    sequence      INTEGER PRIMARY KEY AUTOINCREMENT,
    id            TEXT NOT NULL UNIQUE,
    kind          TEXT NOT NULL,
    sender        TEXT NOT NULL,
    recipient     TEXT NOT NULL,
    task          TEXT,
    thread        TEXT,
    reply_to      TEXT,
    expects_reply INTEGER NOT NULL,
    delivery      TEXT NOT NULL,
    sent          INTEGER NOT NULL,
    is_read       INTEGER NOT NULL DEFAULT 0,
    body          TEXT NOT NULL
) STRICT;
CREATE INDEX unread ON messages (recipient, sequence) WHERE NOT is_read;

-- The messages whose reply a task is waiting for.
CREATE TABLE requests (
    message TEXT PRIMARY KEY,
    task    TEXT NOT NULL
) STRICT;
CREATE INDEX requests_of_task ON requests (task);

CREATE TABLE watches (
    task    TEXT NOT NULL,
    watcher TEXT NOT NULL,
    PRIMARY KEY (task, watcher)
) STRICT;
