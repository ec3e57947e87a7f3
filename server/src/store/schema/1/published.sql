CREATE TABLE node_classes (
    node  TEXT NOT NULL REFERENCES nodes (name),
    class TEXT NOT NULL,
    PRIMARY KEY (node, class)
);
CREATE INDEX node_classes_by_class ON node_classes (class, node);

CREATE TABLE exports (
    node   TEXT NOT NULL REFERENCES nodes (name),
    type   TEXT NOT NULL,
    body   TEXT NOT NULL, -- a JSON list of its instances
    PRIMARY KEY (node, type)
);
