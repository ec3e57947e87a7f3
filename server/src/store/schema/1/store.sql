-- One row: a digest that only the store key gives, by which a server knows that it has the right one.
CREATE TABLE store_key (
    proof TEXT PRIMARY KEY
);

-- How often each topic has been announced. Servers poll this to learn of each other's changes.
CREATE TABLE topics (
    name          TEXT PRIMARY KEY,
    announcements BIGINT NOT NULL
);
