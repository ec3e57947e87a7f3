"""cm beside Puppet and CFEngine. Only one of them works at a time."""

import json
import statistics
import sys
import time
from dataclasses import dataclass, replace

from . import cfengine, cm, puppet
from .measure import Options, Word, duration, mib, peak_mib, run, say, seconds, table, times
from .site import NODE, Fleet, Load

#: The digest of the files that the default fleet writes for NODE.
DIGEST = "880 ff99801dabfa2668"
KEY = ["app000::vhosts", "--render-as", "json"]
FIRST_RUNS = 5
ROUNDS = 7


@dataclass(frozen=True)
class Runs:
    first: float
    unchanged: float
    peak_mib: float


@dataclass(frozen=True)
class Round:
    puppet: Load
    first_catalogs: Load
    catalogs: Load
    of_puppet_code: Load
    check_ins: Load


def take_turns(ours: cm.Server, on_puppet_code: cm.Server, theirs: puppet.Server) -> Round:
    """Alternate between the servers, as a shared machine's speed drifts within minutes."""
    their_catalogs = theirs.visit(32)
    with theirs.process.frozen():
        ours.deploy_a_change()
        first_catalogs = ours.visit("compile", ours.fleet.nodes)
        catalogs = ours.visit("compile", 3000)
        of_puppet_code = on_puppet_code.visit("compile", 2000)
        ours.visit("first-check-in", ours.fleet.nodes)
        check_ins = ours.visit("check-in", 8000)
        return Round(their_catalogs, first_catalogs, catalogs, of_puppet_code, check_ins)


def rate(work: str, pairs: list[tuple[Load, Load]]) -> list[str]:
    """The round with the median ratio, and the range of all."""

    def ratio(pair: tuple[Load, Load]) -> float:
        return pair[0].per_second / pair[1].per_second

    pairs = sorted(pairs, key=ratio)
    own, peer = pairs[len(pairs) // 2]
    return [
        work,
        f"{own.per_second:,.0f} ({duration(own.cpu_seconds)} of CPU each)",
        f"Puppet Server: {peer.per_second:.2f} catalogs",
        f"{times(ratio((own, peer)))} ({times(ratio(pairs[0]))} to {times(ratio(pairs[-1]))})",
    ]


def time_agent(fleet: Fleet, agent: list[Word], runs: int, changed: int = 2) -> Runs:
    firsts = []
    for _ in range(1 + FIRST_RUNS):
        fleet.clear()
        firsts.append(seconds(*agent, exits=changed))
        if fleet.digest() != DIGEST:
            sys.exit(f"{agent[0]} left {fleet.digest()}, and not {DIGEST}")
    # The run before the timed ones fetches what an agent fetches only once.
    first = statistics.median(firsts[1:])
    return Runs(first, seconds(*agent, runs=runs), peak_mib(*agent))


def time_start(server: cm.Server) -> float:
    server.process.stop()
    started = time.perf_counter()
    server.start_again()
    replace(server.crowd, nodes=1).visit(server.process, "compile", 1, 1)
    return time.perf_counter() - started


def faster(work: str, own: float, peer: str, other: float) -> list[str]:
    return [work, duration(own), f"{peer}: {duration(other)}", times(other / own)]


def warm_puppet(fleet: Fleet) -> puppet.Server:
    say(f"Puppet Server, with {fleet.options.warm_up} compiles to warm up")
    theirs = puppet.Server(fleet)
    theirs.visit(fleet.options.warm_up)
    return theirs


def measure_servers(options: Options) -> None:
    fleet = Fleet(options, "fleet", 1000)
    ours = cm.Server(fleet)
    start = time_start(ours)
    ours.visit("compile", fleet.nodes)
    on_puppet_code = cm.Server(fleet, of_puppet_code=True)
    on_puppet_code.visit("compile", fleet.nodes)
    theirs = warm_puppet(fleet)
    say("the servers, in turns")
    rounds = [take_turns(ours, on_puppet_code, theirs) for _ in range(ROUNDS)]
    their_memory = theirs.process.peak_mib()
    theirs.process.stop()
    ours.process.stop()
    on_puppet_code.process.stop()

    say("lookups")
    node: list[Word] = ["--repo", fleet.repo, "--node", NODE, "--facts", fleet.node_facts]
    our_lookup: list[Word] = [options.programs / "cm", "lookup", *node, *KEY]
    their_lookup: list[Word] = [*puppet.lookup(fleet), *KEY]
    if json.loads(run(*our_lookup)) != json.loads(run(*their_lookup)):
        sys.exit("the two lookups differ")
    lookups = seconds(*our_lookup, runs=41), seconds(*their_lookup, runs=3)

    rows = [
        rate("Catalogs a second, each compiled", [(it.catalogs, it.puppet) for it in rounds]),
        rate(
            "Catalogs a second, each node's first after a deploy",
            [(it.first_catalogs, it.puppet) for it in rounds],
        ),
        rate(
            "Catalogs a second, from Puppet's own code",
            [(it.of_puppet_code, it.puppet) for it in rounds],
        ),
        rate("Check-ins a second, unchanged", [(it.check_ins, it.puppet) for it in rounds]),
        faster("One lookup", lookups[0], "puppet lookup", lookups[1]),
        ["Server start to first catalog", duration(start), "", ""],
    ]
    table(["Work", "cm", "Peer", "Ratio"], rows)
    their_cpu = statistics.median(it.puppet.cpu_seconds for it in rounds)
    say(f"Puppet Server took {duration(their_cpu)} of CPU a catalog, in {mib(their_memory)}")


def measure_agents(options: Options) -> None:
    fleet = Fleet(options, "fleet", 1000)
    fleet.refuse_to_install()
    ours, theirs = cm.Server(fleet), warm_puppet(fleet)

    say("Puppet's agent")
    their_runs = time_agent(fleet, theirs.agent(), runs=3)
    theirs.process.stop()
    say("CFEngine's agent")
    cf_runs = time_agent(fleet, cfengine.agent(fleet), runs=9, changed=0)
    say("cm's agent")
    runs = time_agent(fleet, ours.agent(), runs=41)
    floor = seconds(options.programs / "cm-load", "floor", fleet.root, runs=41)
    ours.process.stop()
    say("cm's agent, on Puppet's own code")
    on_puppet_code = cm.Server(fleet, of_puppet_code=True)
    puppet_code_runs = time_agent(fleet, on_puppet_code.agent(), runs=41)
    on_puppet_code.process.stop()

    over_floor = f"{times(runs.unchanged / floor)} the floor"
    memory = [mib(runs.peak_mib), f"puppet agent: {mib(their_runs.peak_mib)}"]
    rows = [
        faster("No-change run", runs.unchanged, "puppet agent", their_runs.unchanged),
        faster("", runs.unchanged, "cf-agent", cf_runs.unchanged),
        ["", duration(runs.unchanged), f"Only reading the files: {duration(floor)}", over_floor],
        faster(
            "No-change run, from Puppet's own code",
            puppet_code_runs.unchanged,
            "puppet agent",
            their_runs.unchanged,
        ),
        faster("First run, making 880 files", runs.first, "puppet agent", their_runs.first),
        ["Peak memory of a no-change run", *memory, times(their_runs.peak_mib / runs.peak_mib)],
    ]
    table(["Work", "cm", "Peer", "Ratio"], rows)
