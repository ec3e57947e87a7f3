"""Push: what idle daemons cost a server, and how soon `cm run` changes a host."""

import statistics
import subprocess
import sys
import time
from pathlib import Path

from . import cm
from .measure import Options, Process, duration, say, table
from .site import NODE, Fleet

DAEMONS = 5000
#: This is longer than the server holds a request, so that every daemon has asked twice.
IDLE_SECONDS = 50
PUSHES = 21


def idle(server: cm.Server) -> list[list[str]]:
    # The server is restarted, so that the connections cannot reuse memory that the enrolments
    # freed.
    server.process.stop()
    server.start_again()
    process, log = server.process, server.fleet.dir / "idle.log"
    before = process.resident_mib()
    crowd = Process(log, *server.crowd.command_line("idle"))
    crowd.wait_until("the daemons are connected", lambda: "all are connected" in log.read_text())
    cpu = process.cpu_seconds()
    time.sleep(IDLE_SECONDS)
    each, cpu = (process.resident_mib() - before) * 1024 / DAEMONS, process.cpu_seconds() - cpu
    if len(list(Path(f"/proc/{process.child.pid}/fd").iterdir())) < DAEMONS:
        sys.exit("the server does not hold a connection for each daemon")
    started = time.perf_counter()
    server.cm("run", "*", "--connect-timeout", "2m")
    everyone = time.perf_counter() - started
    if crowd.child.wait() != 0:
        sys.exit(log.read_text())
    return [
        [f"Server memory for each of {DAEMONS:,} idle daemons", f"{each:.1f} KiB"],
        ["Server CPU for all of them", f"{cpu / IDLE_SECONDS:.1%} of a core"],
        ["`cm run '*'` until all have answered, with runs that take no time", duration(everyone)],
    ]


def first_change(server: cm.Server) -> list[str]:
    fleet, log = server.fleet, server.fleet.dir / "daemon.log"
    daemon = Process(log, *server.agent()[:-1], "--daemon")
    daemon.wait_until("the first run has ended", lambda: log.read_text().count("next run in") > 1)
    server.cm("run", NODE)
    resources = fleet.resources()
    paths = (Path(str(it["title"])) for it in resources if it["type"] == "file")
    victim = next(path for path in paths if path.is_file())
    command = [f"{server.programs}/cm", "run", NODE, f"--config={server.state}/admin.yaml"]

    def once() -> float:
        victim.unlink()
        started = time.perf_counter()
        push = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        while not victim.exists() and push.poll() is None:
            time.sleep(0.001)
        taken = time.perf_counter() - started
        if push.wait() != 0 or not victim.exists():
            sys.exit(f"the push did not put {victim} back")
        time.sleep(0.2)
        return taken

    median = statistics.median(once() for _ in range(PUSHES))
    daemon.stop()
    return [f"From `cm run` to the first change, of {len(resources):,} resources", duration(median)]


def measure(options: Options) -> None:
    say(f"{DAEMONS:,} daemons")
    fleet = Fleet(options, "push", DAEMONS)
    fleet.refuse_to_install()
    server = cm.Server(fleet)
    rows = idle(server)
    table(["Push", "cm"], [first_change(server), *rows])
    server.process.stop()
