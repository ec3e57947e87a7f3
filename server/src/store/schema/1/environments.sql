-- Each with its last good revision. A directory is here only if servers share the database.
CREATE TABLE environments (
    name        TEXT PRIMARY KEY,
    branch      TEXT,
    revision    TEXT, -- the commit
    deployed_at BIGINT NOT NULL,
    held        BIGINT NOT NULL,
    earlier     TEXT NOT NULL, -- a JSON list of commits, newest first
    image       TEXT -- the shared file that lists the revision's files
);

-- The files of deployed revisions, for the other servers. An id is a keyed digest of the content.
CREATE TABLE shared_files (
    id      TEXT PRIMARY KEY,
    whole   BIGINT NOT NULL,
    used_at BIGINT NOT NULL
);

CREATE TABLE shared_file_parts (
    id     TEXT NOT NULL REFERENCES shared_files (id) ON DELETE CASCADE,
    part   BIGINT NOT NULL,
    sealed BLOB NOT NULL,
    PRIMARY KEY (id, part)
);
