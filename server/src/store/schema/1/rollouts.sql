-- A group changes as a whole, in one transaction, so its slots, proofs and halt are one JSON value.
CREATE TABLE rollout_groups (
    environment TEXT NOT NULL,
    name TEXT NOT NULL,
    state TEXT NOT NULL,
    PRIMARY KEY (environment, name)
);
