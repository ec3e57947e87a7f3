-- Times are milliseconds since 1970 by the server's clock. Digests are SHA-256 in hexadecimal.

CREATE TABLE authorities (
    fingerprint TEXT PRIMARY KEY
);

CREATE TABLE certificates (
    serial     TEXT PRIMARY KEY,
    role       TEXT NOT NULL,
    name       TEXT NOT NULL,
    pem        TEXT NOT NULL,
    issued_at  BIGINT NOT NULL,
    expires_at BIGINT NOT NULL,
    revoked_at BIGINT
);
CREATE INDEX certificates_by_holder ON certificates (role, name);

CREATE TABLE tokens (
    id         TEXT PRIMARY KEY, -- the digest of the secret
    uses_left  BIGINT NOT NULL,
    certname   TEXT,
    labels     TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    expires_at BIGINT NOT NULL
);

CREATE TABLE nodes (
    name             TEXT PRIMARY KEY,
    labels           TEXT NOT NULL,
    enrolled_at      BIGINT NOT NULL,
    -- The one that it is pinned to.
    environment      TEXT,
    -- The content that its latest real catalog names, and that of a noop catalog since.
    content_set      TEXT,
    noop_content_set TEXT,
    -- Its latest real run.
    status           TEXT,
    revision         TEXT,
    ran_at           BIGINT,
    reported_at      BIGINT
);

-- Those that are served from git, each with its last good commit.
CREATE TABLE environments (
    name        TEXT PRIMARY KEY,
    branch      TEXT NOT NULL,
    revision    TEXT NOT NULL,
    deployed_at BIGINT NOT NULL,
    held        BIGINT NOT NULL,
    earlier     TEXT NOT NULL -- a JSON list of commits, newest first
);

CREATE TABLE facts (
    node        TEXT PRIMARY KEY REFERENCES nodes (name),
    received_at BIGINT NOT NULL,
    body        TEXT NOT NULL
);

-- Nodes whose catalogs name the same content share one set. Its id is the digest of its members.
CREATE TABLE content_sets (
    id     TEXT NOT NULL,
    digest TEXT NOT NULL,
    PRIMARY KEY (id, digest)
);

CREATE TABLE reports (
    number   INTEGER PRIMARY KEY AUTOINCREMENT,
    node     TEXT NOT NULL REFERENCES nodes (name),
    run_id   TEXT NOT NULL,
    ended_at BIGINT NOT NULL,
    body     TEXT NOT NULL,
    UNIQUE (node, run_id)
);
CREATE INDEX reports_by_node ON reports (node, ended_at, number);
CREATE INDEX reports_by_age ON reports (ended_at);

-- The registry. Only `yanked` ever changes.
CREATE TABLE module_releases (
    name         TEXT NOT NULL,
    version      TEXT NOT NULL,
    about        TEXT NOT NULL, -- its module.yaml, as JSON
    sha256       TEXT NOT NULL,
    size         BIGINT NOT NULL,
    published_at BIGINT NOT NULL,
    publisher    TEXT NOT NULL,
    yanked       TEXT, -- the reason
    PRIMARY KEY (name, version)
);

CREATE TABLE module_archives (
    sha256  TEXT PRIMARY KEY,
    archive BLOB NOT NULL
);
