"""cm's server and agent on a fleet."""

import sqlite3
import sys
from contextlib import closing

from .measure import Process, Word, run
from .site import NODE, Crowd, Fleet, Load

ADDRESS = "127.0.0.1:8141"
URL = f"https://{ADDRESS}"
PUPPET_CODE_ADDRESS = "127.0.0.1:8142"
AT_ONCE = 128


class Server:
    def __init__(self, fleet: Fleet, of_puppet_code: bool = False) -> None:
        """A server of the fleet's YAML, or of the very files that Puppet Server compiles."""
        self.fleet, self.programs = fleet, fleet.options.programs
        self.repo = fleet.dir / "puppet/production" if of_puppet_code else fleet.repo
        self.address = PUPPET_CODE_ADDRESS if of_puppet_code else ADDRESS
        self.url = f"https://{self.address}"
        self.dir = fleet.dir / "cm-on-puppet-code" if of_puppet_code else fleet.dir
        self.state = self.dir / "server"
        identities = self.dir / "cm-identities"
        identities.mkdir(parents=True)
        self.crowd = Crowd(fleet, self.url, self.state / "ca/cert.pem", identities, fleet.nodes)
        self.process = self._start()
        self.crowd.command("enrol", "--token", self._token(fleet.nodes))

    def _start(self) -> Process:
        flags: list[Word] = ["--repo", self.repo, "--state-dir", self.state]
        log = self.dir / "server.log"
        process = Process(log, self.programs / "cm-server", *flags, "--listen", self.address)
        process.wait_until("cm-server listens", lambda: "listening on" in log.read_text())
        return process

    def start_again(self) -> None:
        self.process = self._start()

    def cm(self, *arguments: Word) -> str:
        return run(self.programs / "cm", *arguments, "--config", self.state / "admin.yaml")

    def deploy_a_change(self) -> None:
        """Give the server a new revision, of which it has parsed and kept nothing for any node."""
        with (self.repo / "hieradata/common.yaml").open("a") as common:
            common.write("# Another revision.\n")
        self.cm("deploy")

    def _token(self, uses: int) -> str:
        return self.cm("token", "create", "--uses", uses).strip()

    def agent(self) -> list[Word]:
        """The command line of a real agent, which takes the place of the first node."""
        state = self.dir / "agent"
        agent: list[Word] = [self.programs / "cm-agent", "--state-dir", state]
        self.cm("ca", "revoke", NODE)
        run(*agent, "enrol", "--server", self.url, "--certname", NODE, "--token", self._token(1))
        return [*agent, "--detailed-exitcodes"]

    def visit(self, kind: str, visits: int, at_once: int = AT_ONCE) -> Load:
        before = self.reports()
        load = self.crowd.visit(self.process, kind, visits, at_once)
        stored = self.reports() - before
        if stored != (visits if kind.endswith("check-in") else 0):
            sys.exit(f"{visits} visits left {stored} reports in the store")
        return load

    def sql(self, statement: str) -> int:
        """Run a statement, and give the first value of its first row, if it has one."""
        with closing(sqlite3.connect(self.state / "cm.db")) as database, database:
            return int((database.execute(statement).fetchone() or [0])[0])

    def reports(self) -> int:
        return self.sql("SELECT COUNT(*) FROM reports")
