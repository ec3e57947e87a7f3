-- The registry. Only `yanked` ever changes.
CREATE TABLE module_releases (
    name         TEXT NOT NULL,
    version      TEXT NOT NULL,
    about        TEXT NOT NULL, -- its module.yaml, as JSON
    sha256       TEXT NOT NULL,
    size         BIGINT NOT NULL,
    published_at BIGINT NOT NULL,
    publisher    TEXT NOT NULL,
    yanked       TEXT, -- the reason
    PRIMARY KEY (name, version)
);

CREATE TABLE module_archives (
    sha256  TEXT PRIMARY KEY,
    archive BLOB NOT NULL
);
