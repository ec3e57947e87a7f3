"""cm by itself: at ten times the size, with a large file, and overloaded."""

import filecmp
import os
import sys
from dataclasses import replace

from . import cm
from .measure import Options, duration, mib, peak_mib, say, seconds, table
from .site import Fleet

CHECK_INS = 5000
BURST = 2000
ADD_REPORTS = """
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {count})
INSERT INTO reports (node, run_id, ended_at, body)
SELECT printf('node%05d.fleet.test', i % {nodes}), lower(hex(randomblob(16))),
       (SELECT MIN(ended_at) FROM reports), (SELECT body FROM reports LIMIT 1) FROM n
"""


def compare(work: str, small: float, large: float) -> list[str]:
    return [work, duration(small), duration(large), f"{large / small - 1:+.0%}"]


def by_resources(options: Options) -> list[list[str]]:
    costs = []
    for modules, compiles in ((60, 2000), (600, 200)):
        say(f"{modules} modules")
        fleet = Fleet(options, f"modules-{modules}", 100, "--modules", modules)
        fleet.refuse_to_install()
        server, thousands = cm.Server(fleet), len(fleet.resources()) / 1000
        server.visit("compile", fleet.nodes)
        compile_cost = server.visit("compile", compiles).cpu_seconds
        agent = server.agent()
        seconds(*agent, exits=2)
        costs.append((compile_cost / thousands, seconds(*agent, runs=21) / thousands))
        server.process.stop()
    return [
        compare("Server CPU for 1,000 resources: 60 and 600 modules", costs[0][0], costs[1][0]),
        compare("No-change run, for 1,000 resources: the same", costs[0][1], costs[1][1]),
    ]


def settled(options: Options, nodes: int) -> cm.Server:
    say(f"{nodes:,} nodes")
    server = cm.Server(Fleet(options, f"nodes-{nodes}", nodes))
    server.visit("first-check-in", nodes)
    return server


def check_in_cost(server: cm.Server) -> float:
    return server.visit("check-in", max(CHECK_INS, server.fleet.nodes)).cpu_seconds


def by_reports(server: cm.Server) -> list[str]:
    costs = []
    for count in (100_000, 1_000_000):
        say(f"{count:,} reports")
        server.sql(ADD_REPORTS.format(count=count - server.reports(), nodes=server.fleet.nodes))
        server.sql("PRAGMA wal_checkpoint(TRUNCATE)")
        costs.append(check_in_cost(server))
    return compare("Server CPU for a check-in: 100,000 and 1,000,000 reports", *costs)


def overload(server: cm.Server) -> list[str]:
    say(f"{BURST:,} agents at once")
    crowd = replace(server.crowd, nodes=BURST)
    load = crowd.visit(server.process, "first-check-in", BURST, BURST)
    return [
        f"{BURST:,} agents at the same moment, each needing a compile",
        (
            f"All served in {duration(load.seconds)}, after {load.turned_away:,} answers of 503; "
            f"/healthz within {duration(load.slowest_health_seconds)}; "
            f"server at most {mib(server.process.peak_mib())}"
        ),
    ]


def large_file(options: Options) -> list[str]:
    say("a file of 1 GiB")
    fleet = Fleet(options, "large", 1, "--modules", 1)
    fleet.refuse_to_install()
    source, copy = fleet.repo / "modules/app000/files/large", fleet.root / "large"
    source.parent.mkdir()
    with source.open("wb") as file:
        file.writelines(os.urandom(1 << 20) for _ in range(1024))
    with (fleet.repo / "hieradata/common.yaml").open("a") as data:
        data.write(f"resources: {{file: {{{copy}: {{source: 'app000:large'}}}}}}\n")
    server = cm.Server(fleet)
    agent = peak_mib(*server.agent(), exits=2)
    if not filecmp.cmp(source, copy, shallow=False):
        sys.exit("the large file did not arrive whole")
    memory = f"Server at most {mib(server.process.peak_mib())}, agent {mib(agent)}"
    server.process.stop()
    return ["Serving and writing a file of 1 GiB", memory]


def measure(options: Options) -> None:
    growth = by_resources(options)
    server = settled(options, 1000)
    few, reports = check_in_cost(server), by_reports(server)
    server.process.stop()
    server = settled(options, 10_000)
    many = check_in_cost(server)
    growth += [compare("Server CPU for a check-in: 1,000 and 10,000 nodes", few, many), reports]
    others = [["10,000 nodes checking in", f"Server at most {mib(server.process.peak_mib())}"]]
    others.append(overload(server))
    server.process.stop()
    others.append(large_file(options))
    table(["Cost", "Small", "Ten times that", "Change"], growth)
    table(["Work", "Result"], others)
