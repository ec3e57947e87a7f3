"""Puppet Server and Puppet's agent on a fleet."""

import os
import socket
import ssl
import urllib.request
from pathlib import Path

from .measure import BENCH, Process, Word, run
from .site import NODE, Crowd, Fleet, Load

URL = "https://localhost:8140"
#: Puppet Server's rate does not depend on the number of nodes, and each node costs an RSA key.
NODES = 20


class Server:
    def __init__(self, fleet: Fleet) -> None:
        self.fleet, state = fleet, fleet.dir / "puppet-server"
        log = fleet.dir / "puppet-server.log"
        self.process = Process(log, BENCH / "puppet-server", fleet.dir, state)
        self.process.wait_until("Puppet Server listens", _is_listening)
        identities = fleet.dir / "puppet-identities"
        identities.mkdir()
        self.crowd = Crowd(fleet, URL, state / "ca/ca_crt.pem", identities, NODES)
        for index in range(NODES):
            self._enrol(f"node{index:05}.fleet.test")

    def _enrol(self, name: str) -> None:
        key = self.crowd.identities / f"{name}.key"
        subject = f"/CN={name}"
        csr = run(
            "openssl", "req", "-newkey", "rsa:2048", "-noenc", "-keyout", key, "-subj", subject
        )
        self._ask("PUT", f"certificate_request/{name}", csr.encode())
        certificate = self._ask("GET", f"certificate/{name}", None)
        (self.crowd.identities / f"{name}.pem").write_text(certificate + key.read_text())
        if name == NODE:
            own = self.fleet.dir / "puppet-agent/ssl"
            _write(own / f"private_keys/{name}.pem", key.read_text())
            _write(own / f"certs/{name}.pem", certificate)

    def _ask(self, method: str, path: str, body: bytes | None) -> str:
        headers = {"Content-Type": "text/plain", "Accept": "text/plain"}
        request = urllib.request.Request(f"{URL}/puppet-ca/v1/{path}", body, headers, method=method)
        tls = urllib.request.HTTPSHandler(context=ssl.create_default_context(cafile=self.crowd.ca))
        with urllib.request.build_opener(urllib.request.ProxyHandler({}), tls).open(
            request
        ) as answer:
            return str(answer.read().decode())

    def visit(self, compiles: int) -> Load:
        return self.crowd.visit(self.process, "puppet", compiles, 2 * (os.cpu_count() or 1))

    def agent(self) -> list[Word]:
        run_once = ["--onetime", "--no-daemonize", "--no-usecacheonfailure", "--detailed-exitcodes"]
        names = ["--server", "localhost", "--certname", NODE, "--no_proxy", "localhost"]
        return [
            "puppet",
            "agent",
            *run_once,
            *names,
            *_directories(self.fleet.dir / "puppet-agent"),
        ]


def lookup(fleet: Fleet) -> list[Word]:
    node: list[Word] = ["--node", NODE, "--facts", fleet.node_facts]
    code: list[Word] = ["--environmentpath", fleet.dir / "puppet"]
    return ["puppet", "lookup", *node, *code, *_directories(fleet.dir / "puppet-lookup")]


def _directories(state: Path) -> list[Word]:
    names = ["conf", "var", "ssl", "code", "log", "run", "public"]
    return [f"--{name}dir={state / name}" for name in names]


def _write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def _is_listening() -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", 8140)) == 0
