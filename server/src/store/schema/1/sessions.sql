-- The dashboard's. A link becomes a session when it is opened.
CREATE TABLE sessions (
    id         TEXT PRIMARY KEY, -- the digest of the secret
    kind       TEXT NOT NULL, -- link or session
    serial     TEXT NOT NULL, -- of the operator's certificate
    expires_at BIGINT NOT NULL
);
