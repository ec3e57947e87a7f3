CREATE TABLE nodes (
    name             TEXT PRIMARY KEY,
    labels           TEXT NOT NULL,
    enrolled_at      BIGINT NOT NULL,
    retired_at       BIGINT,
    -- What its latest real catalog in its own environment gave other nodes to see: a digest, and where.
    publication      TEXT,
    served_environment TEXT,
    -- The one that it is pinned to.
    environment      TEXT,
    -- The content that its latest real catalog names, and that of a noop catalog since.
    content_set      TEXT,
    noop_content_set TEXT,
    -- A keyed digest of that real catalog, without its positions.
    substance        TEXT,
    -- Its latest real run.
    status           TEXT,
    revision         TEXT,
    ran_at           BIGINT,
    ran_in           TEXT,
    failure          TEXT,
    -- Its latest noop run.
    noop_status      TEXT,
    noop_at          BIGINT,
    reported_at      BIGINT,
    -- The resources of its latest real catalog.
    resource_list    TEXT
);

CREATE TABLE facts (
    node        TEXT PRIMARY KEY REFERENCES nodes (name),
    received_at BIGINT NOT NULL,
    -- A digest of what tells one machine from another, the one before it, and when they changed.
    machine     TEXT,
    last_machine TEXT,
    moved_at    BIGINT,
    -- When it last seemed that several machines use this node's certificate.
    shared_at   BIGINT,
    -- A Bloom filter of the body. It comes first, so that reading it does not read the body.
    signature   BLOB NOT NULL,
    -- Those that other nodes see, unless they are `body`.
    published   TEXT,
    body        TEXT NOT NULL
);

-- Nodes whose catalogs name the same content share one set. Its id is the digest of its members.
CREATE TABLE content_sets (
    id     TEXT NOT NULL,
    digest TEXT NOT NULL,
    PRIMARY KEY (id, digest)
);
