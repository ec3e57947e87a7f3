-- Those that are served from git, each with its last good commit.
CREATE TABLE environments (
    name        TEXT PRIMARY KEY,
    branch      TEXT NOT NULL,
    revision    TEXT NOT NULL,
    deployed_at BIGINT NOT NULL,
    held        BIGINT NOT NULL,
    earlier     TEXT NOT NULL -- a JSON list of commits, newest first
);
