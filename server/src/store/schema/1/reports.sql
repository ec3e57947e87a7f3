CREATE TABLE reports (
    number   INTEGER PRIMARY KEY AUTOINCREMENT,
    node     TEXT NOT NULL REFERENCES nodes (name),
    run_id   TEXT NOT NULL,
    ended_at BIGINT NOT NULL,
    outcome  TEXT, -- changed, pending, failed or noop; nothing for a real run that changed nothing
    body     TEXT NOT NULL,
    UNIQUE (node, run_id)
);
CREATE INDEX reports_by_node ON reports (node, ended_at, number);
CREATE INDEX reports_by_age ON reports (ended_at);
CREATE INDEX reports_by_outcome ON reports (outcome, ended_at) WHERE outcome IS NOT NULL;
