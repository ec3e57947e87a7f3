"""Fills a stopped server's store with a large fleet's past, from a few nodes that really ran."""

import json
import sqlite3
import time
from contextlib import closing
from pathlib import Path

NODES, RUNS_EACH, CHANGES_EACH = 10_000, 100, 100
INTERVAL_MS = 1_800_000
FAILURES = [
    ("Package[libssl3]", "apt-get exited with 100"),
    ("Service[app007]", "it failed to start"),
    ("File[/etc/motd]", "No space left on device"),
    ("Exec[app012-reload]", "it ran for longer than 300 s"),
]

# The ith node is a copy of its model. Each has a list of resources, and a class in it, of its own.
FLEET = """
CREATE TEMP TABLE copies AS
WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i + 1 < {nodes})
SELECT i, printf('node%05d.fleet.test', i) AS copy,
       printf('node%05d.fleet.test', i % {models}) AS model,
       lower(hex(randomblob(16))) AS own FROM n;
"""
RESOURCES = """
CREATE TEMP TABLE changed AS SELECT name, resource FROM (
  SELECT name, resource, row_number() OVER (PARTITION BY name ORDER BY resource DESC) AS place
  FROM nodes JOIN resource_lists l ON l.id = resource_list JOIN resource_parts p ON p.id = part
  WHERE name IN (SELECT model FROM copies)) WHERE place <= {changes};
INSERT INTO resource_changes (node, resource, changed_at, report, revision, summary)
SELECT copy, resource, {now} - abs(random()) % 86400000, i + 1, '{revision}', 'content'
FROM copies JOIN changed ON name = model ORDER BY copy, resource;
INSERT INTO resource_lists SELECT own, part FROM copies
JOIN nodes ON name = model JOIN resource_lists ON id = resource_list ORDER BY own, part;
INSERT INTO resource_lists SELECT own, own FROM copies;
INSERT INTO resource_parts (id, resource, class, declared)
SELECT own, 'File[/srv/' || copy || ']', 'own', 'init.yaml:1' FROM copies;
UPDATE nodes SET resource_list = own FROM copies WHERE copy = name;
"""
# Reports are added in the order of their arrival. A deploy changes a third of the fleet in every
# 16th round.
REPORTS = """
DELETE FROM reports;
WITH RECURSIVE rounds(back) AS (SELECT {runs} - 1 UNION ALL SELECT back - 1 FROM rounds WHERE back)
INSERT INTO reports (node, run_id, ended_at, outcome, body)
SELECT copy, printf('%032x', {runs} - back),
       {now} - back * {interval} - ({nodes} - i) * {interval} / {nodes}, outcome, body
FROM rounds CROSS JOIN copies CROSS JOIN bodies WHERE kind = CASE
  WHEN i % 97 = 1 AND back < 3 + i % 30 THEN 'failed' || max(0, i / 97 % 7 - 3)
  WHEN i % 3 = 0 AND back % 16 = 5 OR (i + back * 7) % 41 = 0 THEN 'changed'
  ELSE 'unchanged' END;
UPDATE nodes SET (status, ran_at, reported_at, failure) = (
  SELECT COALESCE(r.outcome, 'unchanged'), ended_at, ended_at, failure
  FROM reports r JOIN bodies USING (body) WHERE node = name ORDER BY ended_at DESC LIMIT 1);
UPDATE nodes SET enrolled_at = {now} - 30 * 86400000, revision = '{revision}';
UPDATE nodes SET reported_at = {now} - 7500000 - i * 9000, revision = NULL FROM copies
WHERE copy = name AND i % 400 = 7;
"""


def copy_rows(database: sqlite3.Connection, table: str, key: str, **others: str) -> None:
    columns = [row[1] for row in database.execute(f"PRAGMA table_info({table})")]
    values = ", ".join({key: "copy", **others}.get(name, f"t.{name}") for name in columns)
    rows = f"copies CROSS JOIN {table} t ON t.{key} = model WHERE copy <> model"
    database.execute(f"INSERT INTO {table} SELECT {values} FROM {rows}")


def add_bodies(database: sqlite3.Connection, revision: str) -> None:
    laps = [{"name": name, "ms": ms} for name, ms in (("file", 18), ("package", 4), ("exec", 1))]
    usual = {
        **json.loads(database.execute("SELECT body FROM reports").fetchone()[0]),
        "environment": "production",
        "revision": revision,
        "duration_ms": 37,
        "timings": {"facts_ms": 5, "catalog_ms": 8, "types": laps, "slowest": []},
    }
    database.execute("CREATE TEMP TABLE bodies (kind PRIMARY KEY, outcome, failure, body)")

    def add(kind: str, status: str, failure: str | None, events: list[dict[str, object]]) -> None:
        counts = {"total": 1000, status: len(events)}
        body = json.dumps({**usual, "status": status, "counts": counts, "events": events})
        row = (kind, None if status == "unchanged" else status, failure, body)
        database.execute("INSERT INTO bodies VALUES (?, ?, ?, ?)", row)

    add("unchanged", "unchanged", None, [])
    change: dict[str, object] = {"outcome": "changed", "changes": [{"what": "content"}]}
    files = [f"File[/etc/app{n:03}/main.conf]" for n in range(3)]
    add("changed", "changed", None, [{**change, "resource": file} for file in files])
    for n, (resource, message) in enumerate(FAILURES):
        event: dict[str, object] = {"resource": resource, "outcome": "failed", "message": message}
        add(f"failed{n}", "failed", f"{resource}: {message}", [event])


def fill(file: Path, models: int, revision: str) -> None:
    sizes = {"nodes": NODES, "models": models, "runs": RUNS_EACH, "changes": CHANGES_EACH}
    now = int(time.time() * 1000)
    figures = {**sizes, "now": now, "interval": INTERVAL_MS, "revision": revision}
    with closing(sqlite3.connect(file, isolation_level=None)) as database:
        database.executescript(
            "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA cache_size = -1000000;"
        )
        database.executescript(FLEET.format(**figures))
        copy_rows(database, "nodes", "name")
        copy_rows(database, "certificates", "name", serial="own")
        copy_rows(database, "facts", "node")
        copy_rows(database, "node_classes", "node")
        add_bodies(database, revision)
        database.executescript((RESOURCES + REPORTS).format(**figures))
