"""The generated fleet, and the load that its nodes put on a server."""

import json
import shutil
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from .measure import BENCH, Options, Process, Word, run

NODE = "node00000.fleet.test"


class Fleet:
    def __init__(self, options: Options, name: str, nodes: int, *flags: Word) -> None:
        self.options, self.nodes = options, nodes
        self.dir = options.work / name
        self.root, self.repo = self.dir / "root", self.dir / "cm"
        self.node_facts = self.dir / "facts" / f"{NODE}.json"
        run(BENCH / "fleet", self.dir, "--nodes", nodes, "--root", self.root, *flags)
        self.root.mkdir()
        (self.dir / "host.json").write_text(run(options.programs / "cm", "facts", "--json"))
        # Real agents gather all of this host's facts, and these are laid over them.
        for repo in (self.repo, self.dir / "puppet/production"):
            (repo / "modules/app000/facts.d").mkdir()
            shutil.copy(self.node_facts, repo / "modules/app000/facts.d/fleet.json")

    def resources(self) -> list[dict[str, object]]:
        flags = ["--repo", str(self.repo), "--facts", str(self.node_facts)]
        catalog = json.loads(run(self.options.programs / "cm", "compile", NODE, *flags))
        return list(catalog["resources"])

    def refuse_to_install(self) -> None:
        """Agents run on this machine, so every package that they manage must be here already."""
        names = [str(it["title"]) for it in self.resources() if it["type"] == "package"]
        states = run("dpkg-query", "--show", "--showformat=${db:Status-Status}\n", *names).split()
        if set(states) != {"installed"}:
            sys.exit("this machine lacks some of the fleet's packages, which are Debian 12's base")

    def clear(self) -> None:
        # ext4 without a journal is slow to make files just after others were deleted. No real
        # first run follows such a deletion, so the old tree is only moved away.
        self.root.rename(tempfile.mkdtemp(prefix="old-", dir=self.dir))
        self.root.mkdir()
        run("sync")

    def digest(self) -> str:
        return run(BENCH / "tree-digest", self.root).strip()


@dataclass(frozen=True)
class Load:
    per_second: float
    #: The server's CPU time for one visit.
    cpu_seconds: float
    seconds: float
    turned_away: int
    slowest_health_seconds: float


@dataclass(frozen=True)
class Crowd:
    """The first `nodes` of a fleet, as clients of one server."""

    fleet: Fleet
    url: str
    ca: Path
    identities: Path
    nodes: int

    def command(self, *arguments: Word) -> str:
        return run(*self.command_line(*arguments))

    def command_line(self, *arguments: Word) -> tuple[Word, ...]:
        fleet = self.fleet
        return (
            *("prlimit", "--nofile=8192", fleet.options.programs / "cm-load", *arguments),
            *("--server", self.url, "--ca", self.ca, "--identities", self.identities),
            *("--facts", fleet.dir / "facts", "--host-facts", fleet.dir / "host.json"),
            *("--nodes", self.nodes),
        )

    def visit(self, server: Process, kind: str, visits: int, at_once: int) -> Load:
        before = server.cpu_seconds()
        result = json.loads(self.command("run", kind, "--visits", visits, "--at-once", at_once))
        cpu = (server.cpu_seconds() - before) / visits
        return Load(per_second=visits / result["seconds"], cpu_seconds=cpu, **result)
