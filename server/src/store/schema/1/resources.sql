-- A list has a part for each class. Each id is made from the members, so equal ones are shared.
CREATE TABLE resource_lists (
    id   TEXT NOT NULL,
    part TEXT NOT NULL,
    PRIMARY KEY (id, part)
);
CREATE INDEX resource_lists_by_part ON resource_lists (part, id);
CREATE INDEX nodes_by_resource_list ON nodes (resource_list);

CREATE TABLE resource_parts (
    id       TEXT NOT NULL,
    resource TEXT NOT NULL, -- as File[/etc/motd]
    class    TEXT NOT NULL, -- or empty
    declared TEXT NOT NULL, -- file:line
    PRIMARY KEY (id, resource)
);
CREATE INDEX resource_parts_by_resource ON resource_parts (resource, id);

-- The latest of each. It goes when the node no longer has the resource.
CREATE TABLE resource_changes (
    node       TEXT NOT NULL REFERENCES nodes (name),
    resource   TEXT NOT NULL,
    changed_at BIGINT NOT NULL,
    report     BIGINT NOT NULL, -- its number; retention may have deleted it
    revision   TEXT NOT NULL, -- or empty
    summary    TEXT NOT NULL,
    PRIMARY KEY (node, resource)
);
CREATE INDEX resource_changes_by_time ON resource_changes (resource, changed_at);
