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
