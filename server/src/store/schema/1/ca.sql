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
