CREATE TABLE reports (
    number   INTEGER PRIMARY KEY AUTOINCREMENT,
    node     TEXT NOT NULL REFERENCES nodes (name),
    run_id   TEXT NOT NULL,
    ended_at BIGINT NOT NULL,
    body     TEXT NOT NULL,
    UNIQUE (node, run_id)
);
CREATE INDEX reports_by_node ON reports (node, ended_at, number);
CREATE INDEX reports_by_age ON reports (ended_at);
