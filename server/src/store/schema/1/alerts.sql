-- Those that the alert webhook has yet to accept.
CREATE TABLE alerts (
    number    INTEGER PRIMARY KEY AUTOINCREMENT,
    raised_at BIGINT NOT NULL,
    body      TEXT NOT NULL,
    attempts  BIGINT NOT NULL,
    due_at    BIGINT NOT NULL -- no server tries it before then
);
