-- One row: a digest that only the store key gives, by which a server knows that it has the right one.
CREATE TABLE store_key (
    proof TEXT PRIMARY KEY
);

-- How often each topic has been announced. Servers poll this to learn of each other's changes.
CREATE TABLE topics (
    name          TEXT PRIMARY KEY,
    announcements BIGINT NOT NULL
);

-- One row, if the database began as a copy: the digest of all that it held then.
CREATE TABLE copied_from (
    digest TEXT PRIMARY KEY
);

-- One row, once all has been moved to another database. No server starts on this one after that.
CREATE TABLE moved_to (
    location TEXT PRIMARY KEY,
    digest   TEXT NOT NULL
);
