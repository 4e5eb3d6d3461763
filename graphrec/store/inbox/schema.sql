-- Times are Unix seconds. All that belongs to a member goes with their row.

CREATE TABLE IF NOT EXISTS facts (name TEXT PRIMARY KEY, value TEXT NOT NULL);

CREATE TABLE IF NOT EXISTS members (
    user TEXT PRIMARY KEY,
    sharing TEXT NOT NULL,
    beta REAL NOT NULL,
    discover REAL NOT NULL,
    joined INTEGER  -- null until an invitation is spent
);

-- Those who have left, until the graph has forgotten them.
CREATE TABLE IF NOT EXISTS departures (user TEXT PRIMARY KEY);

CREATE TABLE IF NOT EXISTS secrets (
    hash BLOB PRIMARY KEY,
    kind TEXT NOT NULL,
    user TEXT NOT NULL REFERENCES members ON DELETE CASCADE,
    expires INTEGER
);

-- `name` is as it was typed, and need not be anybody's.
CREATE TABLE IF NOT EXISTS requests (
    user TEXT NOT NULL REFERENCES members ON DELETE CASCADE,
    key TEXT NOT NULL,
    name TEXT NOT NULL,
    declined INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (user, key)
);

CREATE TABLE IF NOT EXISTS events (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    user TEXT NOT NULL REFERENCES members ON DELETE CASCADE,
    kind TEXT NOT NULL,
    other TEXT,
    size INTEGER NOT NULL,  -- its listens, or else 1
    body BLOB NOT NULL
);
CREATE INDEX IF NOT EXISTS events_by_kind ON events (kind, user, size);

-- Each member's latest playlist. Its songs are in the graph, under the sliders that made it.
CREATE TABLE IF NOT EXISTS playlists (
    user TEXT PRIMARY KEY REFERENCES members ON DELETE CASCADE,
    week TEXT NOT NULL,  -- the Monday
    beta REAL NOT NULL,
    discover REAL NOT NULL,
    preview TEXT NOT NULL  -- empty once it is stored, and else a checksum of its songs
);

-- A row comes before its file and goes before it, so a file with no row is waste.
CREATE TABLE IF NOT EXISTS uploads (
    id TEXT PRIMARY KEY,
    user TEXT NOT NULL REFERENCES members ON DELETE CASCADE,
    name TEXT NOT NULL,
    options TEXT NOT NULL,
    state TEXT NOT NULL DEFAULT 'arriving',
    message TEXT NOT NULL DEFAULT ''
);

-- How far each was pulled is kept here, since two members may name one account.
CREATE TABLE IF NOT EXISTS accounts (
    id TEXT PRIMARY KEY,
    user TEXT NOT NULL REFERENCES members ON DELETE CASCADE,
    service TEXT NOT NULL,
    account TEXT NOT NULL,
    state TEXT NOT NULL DEFAULT 'waiting',
    message TEXT NOT NULL DEFAULT '',
    oldest INTEGER,
    newest INTEGER NOT NULL DEFAULT 0,
    due INTEGER NOT NULL DEFAULT 0,
    remark TEXT NOT NULL DEFAULT '',  -- it outlasts the pull that made it
    UNIQUE (user, service)
);

-- Subsonic's protocol needs the password itself.
CREATE TABLE IF NOT EXISTS logins (
    id TEXT PRIMARY KEY,
    user TEXT NOT NULL UNIQUE REFERENCES members ON DELETE CASCADE,
    server TEXT NOT NULL,  -- the one that took it, and the only one that gets it
    username TEXT NOT NULL,
    password TEXT NOT NULL,
    state TEXT NOT NULL DEFAULT 'waiting',
    message TEXT NOT NULL DEFAULT '',
    sent TEXT NOT NULL DEFAULT ''  -- the `week` and `preview` of the last playlist that it got
);

-- Events that a fold could not apply.
CREATE TABLE IF NOT EXISTS faulty (
    number INTEGER PRIMARY KEY,
    user TEXT NOT NULL REFERENCES members ON DELETE CASCADE,
    kind TEXT NOT NULL,
    other TEXT,
    body BLOB NOT NULL
);
