CREATE TABLE pushes (
    id              INTEGER PRIMARY KEY AUTOINCREMENT,
    noop            BIGINT NOT NULL,
    max_failures    BIGINT NOT NULL,
    connect_timeout BIGINT NOT NULL,
    version         BIGINT NOT NULL, -- grows with each change of the push or its nodes
    changed_at      BIGINT NOT NULL,
    stopped         TEXT,            -- why
    ended_at        BIGINT
);

CREATE TABLE push_nodes (
    push    BIGINT NOT NULL REFERENCES pushes (id),
    node    TEXT NOT NULL,
    batch   BIGINT NOT NULL, -- 0 for a canary
    status  TEXT NOT NULL,
    since   BIGINT NOT NULL, -- when it was offered, or its daemon last spoke
    version BIGINT NOT NULL, -- the push's, when the status last changed
    result  TEXT,
    PRIMARY KEY (push, node)
);
CREATE INDEX push_nodes_by_status ON push_nodes (status, node);
CREATE INDEX push_nodes_by_progress ON push_nodes (push, status, batch);
CREATE INDEX push_nodes_by_version ON push_nodes (push, version);
