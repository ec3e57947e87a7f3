-- One, or two during a rotation.
CREATE TABLE authorities (
    generation BIGINT PRIMARY KEY,
    pem        TEXT NOT NULL,
    sealed_key TEXT NOT NULL
);

CREATE TABLE certificates (
    serial          TEXT PRIMARY KEY,
    role            TEXT NOT NULL,
    name            TEXT NOT NULL,
    key_fingerprint TEXT NOT NULL,
    issuer          TEXT NOT NULL, -- the CA's name
    pem             TEXT NOT NULL,
    issued_at       BIGINT NOT NULL,
    expires_at      BIGINT NOT NULL,
    used_at         BIGINT, -- recorded only during a rotation
    revoked_at      BIGINT
);
CREATE INDEX certificates_by_holder ON certificates (role, name);

CREATE TABLE tokens (
    id         TEXT PRIMARY KEY, -- the digest of the secret
    uses_left  BIGINT NOT NULL,
    certname   TEXT,
    labels     TEXT NOT NULL,
    maker      TEXT NOT NULL,
    issuer     TEXT NOT NULL, -- the name of the CA whose fingerprint it carries
    created_at BIGINT NOT NULL,
    expires_at BIGINT NOT NULL
);

-- Keys that wait for an operator.
CREATE TABLE signing_requests (
    name        TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    public_key  BLOB NOT NULL,
    asked_at    BIGINT NOT NULL,
    PRIMARY KEY (name, fingerprint)
);

-- Each has certificates of its role and name.
CREATE TABLE operators (
    name       TEXT PRIMARY KEY,
    role       TEXT NOT NULL,
    scope      TEXT NOT NULL, -- JSON: a provisioner's names and labels, or null
    created_at BIGINT NOT NULL
);

CREATE TABLE audit (
    number  INTEGER PRIMARY KEY AUTOINCREMENT,
    done_at BIGINT NOT NULL,
    actor   TEXT NOT NULL,
    action  TEXT NOT NULL,
    subject TEXT NOT NULL,
    detail  TEXT NOT NULL
);
CREATE INDEX audit_by_subject ON audit (subject, number);
