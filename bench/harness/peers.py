"""cm beside Puppet and CFEngine. Only one of them works at a time."""

import json
import os
import sys
import time
from dataclasses import dataclass, replace

from . import cfengine, cm, puppet
from .measure import Options, Word, duration, mib, peak_mib, run, say, seconds, table, times
from .site import NODE, Fleet

#: What the default fleet leaves for NODE.
DIGEST = "880 ff99801dabfa2668"
KEY = ["app000::vhosts", "--render-as", "json"]


@dataclass(frozen=True)
class Runs:
    first: float
    unchanged: float
    peak_mib: float


def time_agent(fleet: Fleet, agent: list[Word], runs: int, changed: int = 2) -> Runs:
    # The run before the timed ones fetches what an agent fetches only once.
    for _ in range(2):
        fleet.clear()
        first = seconds(*agent, exits=changed)
        if fleet.digest() != DIGEST:
            sys.exit(f"{agent[0]} left {fleet.digest()}, and not {DIGEST}")
    return Runs(first, seconds(*agent, runs=runs), peak_mib(*agent))


def time_start(server: cm.Server) -> float:
    server.process.stop()
    started = time.perf_counter()
    server.start_again()
    replace(server.crowd, nodes=1).visit(server.process, "compile", 1, 1)
    return time.perf_counter() - started


def measure(options: Options) -> None:
    fleet = Fleet(options, "fleet", 1000)
    fleet.refuse_to_install()
    at_once = 2 * (os.cpu_count() or 1)

    say(f"Puppet Server, after {options.warm_up} compiles to warm up")
    theirs = puppet.Server(fleet)
    theirs.crowd.visit(theirs.process, "puppet", options.warm_up, at_once)
    their_catalogs = theirs.crowd.visit(
        theirs.process, "puppet", options.warm_up // 10 + 2, at_once
    )
    say("Puppet's agent")
    their_runs = time_agent(fleet, theirs.agent(), runs=3)
    their_memory = theirs.process.peak_mib()
    theirs.process.stop()
    say("CFEngine's agent")
    cf_runs = time_agent(fleet, cfengine.agent(fleet), runs=9, changed=0)

    say("cm")
    ours = cm.Server(fleet)
    start = time_start(ours)
    catalogs = ours.visit("compile", 4000)
    ours.visit("first-check-in", fleet.nodes)
    check_ins = ours.visit("check-in", 10_000)
    runs = time_agent(fleet, ours.agent(), runs=41)
    floor = seconds(options.programs / "cm-load", "floor", fleet.root, runs=41)
    ours.process.stop()

    say("lookups")
    node: list[Word] = ["--repo", fleet.repo, "--node", NODE, "--facts", fleet.node_facts]
    our_lookup: list[Word] = [options.programs / "cm", "lookup", *node, *KEY]
    their_lookup: list[Word] = [*puppet.lookup(fleet), *KEY]
    if json.loads(run(*our_lookup)) != json.loads(run(*their_lookup)):
        sys.exit("the two lookups differ")
    lookups = seconds(*our_lookup, runs=41), seconds(*their_lookup, runs=3)

    def rate(work: str, per_second: float, cpu: float) -> list[str]:
        peer = f"Puppet Server: {their_catalogs.per_second:.2f} catalogs"
        ratio = times(per_second / their_catalogs.per_second)
        return [work, f"{per_second:,.0f} ({duration(cpu)} of CPU each)", peer, ratio]

    def faster(work: str, own: float, peer: str, other: float) -> list[str]:
        return [work, duration(own), f"{peer}: {duration(other)}", times(other / own)]

    def smaller(work: str, own: float, peer: str, other: float) -> list[str]:
        return [work, mib(own), f"{peer}: {mib(other)}", times(other / own)]

    over_floor = f"{times(runs.unchanged / floor)} the floor"
    rows = [
        rate("Catalogs a second, each compiled", catalogs.per_second, catalogs.cpu_seconds),
        rate("Check-ins a second, unchanged", check_ins.per_second, check_ins.cpu_seconds),
        faster("No-change run", runs.unchanged, "puppet agent", their_runs.unchanged),
        faster("", runs.unchanged, "cf-agent", cf_runs.unchanged),
        ["", duration(runs.unchanged), f"Only reading the files: {duration(floor)}", over_floor],
        faster("First run, making 880 files", runs.first, "puppet agent", their_runs.first),
        smaller(
            "Peak memory of a no-change run", runs.peak_mib, "puppet agent", their_runs.peak_mib
        ),
        faster("One lookup", lookups[0], "puppet lookup", lookups[1]),
        ["Server start to first catalog", duration(start), "", ""],
    ]
    table(["Work", "cm", "Peer", "Ratio"], rows)
    say(
        f"Puppet Server took {duration(their_catalogs.cpu_seconds)} of CPU a catalog, in {mib(their_memory)}"
    )
