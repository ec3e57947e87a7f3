-- The keys of the CAs that sign for services. One has two only during a rotation.
CREATE TABLE named_ca_keys (
    ca          TEXT NOT NULL,
    state       TEXT NOT NULL, -- next, signing or previous
    certificate TEXT NOT NULL, -- PEM, with any CAs above it
    sealed_key  TEXT NOT NULL,
    created_at  BIGINT NOT NULL,
    PRIMARY KEY (ca, state)
);

-- The latest that each node was given for each path. The audit log has the earlier ones.
CREATE TABLE service_certificates (
    node       TEXT NOT NULL REFERENCES nodes (name),
    path       TEXT NOT NULL,
    ca         TEXT NOT NULL,
    signer     TEXT NOT NULL, -- the fingerprint of the CA's certificate
    serial     TEXT NOT NULL,
    names      TEXT NOT NULL, -- a JSON list
    issued_at  BIGINT NOT NULL,
    expires_at BIGINT NOT NULL,
    -- When the node first found its files as the present step of a rotation has them.
    in_sync_at BIGINT,
    PRIMARY KEY (node, path)
);
