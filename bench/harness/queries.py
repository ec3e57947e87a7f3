"""Each dashboard page and each listing, with 10,000 nodes and 1,000,000 reports stored."""

import http.client
import json
import re
import ssl
import statistics
import sys
import time
from urllib.parse import quote, urlsplit

from . import cm, history
from .measure import Options, duration, run, say, table
from .site import Fleet

MODELS, TIMES = 40, 7
LIMIT_SECONDS = 0.2
NODE = "node05000.fleet.test"


class Client:
    """An operator, who is also signed in. Each request is a new TLS connection."""

    def __init__(self, server: cm.Server) -> None:
        own = (server.state / "admin.yaml").read_text().partition("\ncertificate:")[2]
        identity = server.fleet.dir / "admin.pem"
        identity.write_text(re.sub(r"(?m)^ +", "", own))
        self.tls = ssl.create_default_context(cafile=server.crowd.ca)
        self.tls.load_cert_chain(identity)
        self.cookie = ""
        link = urlsplit(server.cm("dashboard").strip())
        self.get(f"{link.path}?{link.query}")

    def get(self, path: str) -> str:
        connection = http.client.HTTPSConnection(cm.ADDRESS, context=self.tls)
        connection.request("GET", path, headers={"Cookie": self.cookie})
        response = connection.getresponse()
        body = response.read().decode()
        connection.close()
        if response.status >= 400:
            sys.exit(f"{path} answered {response.status}: {body[-2000:]}")
        self.cookie = response.getheader("Set-Cookie", self.cookie).partition(";")[0]
        return body

    def time(self, path: str, text: str, count: int) -> list[float]:
        """Stop the benchmark unless each answer has `text` that many times."""
        times = []
        for _ in range(TIMES):
            started = time.perf_counter()
            body = self.get(path)
            times.append(time.perf_counter() - started)
            if body.count(text) != count:
                sys.exit(f"{path} has {text!r} {body.count(text)} times, and not {count}")
        return times


def questions(server: cm.Server) -> list[tuple[str, str, str, int]]:
    """List the requests, each with its path, and a text and how often the answer must have it."""
    report = server.sql(f"SELECT MAX(number) FROM reports WHERE node = '{NODE}'")
    failed = server.sql("SELECT COUNT(*) FROM nodes WHERE status = 'failed'")
    common = quote("Package[libuuid1]")
    pages, nodes, node = "/dashboard/nodes", "/v1/nodes", f"/dashboard/nodes/{NODE}"
    link, item, held = 'class="name"', '"enrolled"', '"last_change"'
    return [
        ("Page: overview", "/dashboard", 'class="cause"', len(history.FAILURES)),
        ("Page: nodes", pages, link, 50),
        ("Page: search by part of a name", f"{pages}?q=0999", link, 11),
        ("Page: search by class and fact", f"{pages}?q=class:app000+site=site1", link, 50),
        ("Page: a node's history", node, link, 50),
        ("Page: a node's facts", f"{node}/facts", ">os.release.major<", 1),
        ("Page: a node's resources", f"{node}/resources", "?resource=", 200),
        ("Page: a report", f"{node}/reports/{report}", 'id="timings"', 1),
        ("Page: a resource", f"/dashboard/resource?resource={common}", link, 55),
        ("Page: rollouts, with none", "/dashboard/rollouts", "<h1>Rollouts", 1),
        ("Page: modules, with none", "/dashboard/modules", "<h1>Modules", 1),
        ("1,000 nodes", f"{nodes}?after={NODE}", item, 1000),
        ("Nodes by status", f"{nodes}?status=failed", item, failed),
        ("1,000 nodes by environment", f"{nodes}?environment=production", item, 1000),
        ("1,000 nodes by class", f"{nodes}?class=app000", item, 1000),
        ("1,000 nodes by resource", f"{nodes}?resource={common}", item, 1000),
        ("1,000 nodes by a fact's value", f"{nodes}?fact=role=role3", item, 1000),
        ("A value that no node has", f"{nodes}?fact=role=none", item, 0),
        ("A comparison that no node passes", f"{nodes}?fact=processors.count%3E99", item, 0),
        ("A node's facts", f"{nodes}/{NODE}", '"facts"', 1),
        ("100 reports of a node", f"{nodes}/{NODE}/reports", '"ended"', 100),
        ("500 resources of a node", f"{nodes}/{NODE}/resources?limit=500", held, 500),
        ("1,000 nodes' last changes", f"/v1/resources?resource={common}", held, 1000),
    ]


def measure(options: Options) -> None:
    server = cm.Server(Fleet(options, "queries", MODELS))
    server.visit("first-check-in", MODELS)
    revision = json.loads(server.cm("environments", "--json"))[0]["revision"]
    server.process.stop()
    say(f"{history.NODES:,} nodes and {history.NODES * history.RUNS_EACH:,} reports")
    history.fill(server.state / "cm.db", MODELS, revision)
    run("sync")
    server.start_again()
    if server.reports() != history.NODES * history.RUNS_EACH:
        sys.exit(f"the store has {server.reports():,} reports")
    client, rows = Client(server), []
    for name, path, text, count in questions(server):
        times = client.time(path, text, count)
        verdict = "" if max(times) < LIMIT_SECONDS else f", over {duration(LIMIT_SECONDS)}"
        rows.append([name, duration(statistics.median(times)), duration(max(times)) + verdict])
    server.process.stop()
    table(["Page or listing", "Median", f"Slowest of {TIMES}"], rows)
