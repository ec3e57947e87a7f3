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
