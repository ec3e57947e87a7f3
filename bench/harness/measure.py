"""Running, timing and printing."""

import os
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

BENCH = Path(__file__).resolve().parent.parent
Word = str | Path | int


@dataclass(frozen=True)
class Options:
    programs: Path
    work: Path
    warm_up: int


def say(text: str) -> None:
    print(f"[{time.strftime('%H:%M:%S')}] {text}", file=sys.stderr, flush=True)


def run(*command: Word, exits: int = 0) -> str:
    """Give the command's stdout, and stop the benchmark if it exits otherwise."""
    words = [str(word) for word in command]
    done = subprocess.run(words, capture_output=True, text=True, check=False)
    if done.returncode != exits:
        output = (done.stdout + done.stderr)[-4000:]
        sys.exit(f"{' '.join(words)} exited with {done.returncode}, not {exits}:\n{output}")
    return done.stdout


def seconds(*command: Word, runs: int = 1, exits: int = 0) -> float:
    """The median time from start to exit."""

    def once() -> float:
        started = time.perf_counter()
        run(*command, exits=exits)
        return time.perf_counter() - started

    return statistics.median(once() for _ in range(runs))


def peak_mib(*command: Word, exits: int = 0) -> float:
    # GNU time measures it, because a child of this process would start with this process's peak.
    with tempfile.NamedTemporaryFile("r") as figures:
        run("/usr/bin/time", "--format=%M", f"--output={figures.name}", *command, exits=exits)
        return int(figures.read().split()[-1]) / 1024


def wait_until(what: str, condition: Callable[[], bool], limit: float = 300) -> None:
    deadline = time.monotonic() + limit
    while not condition():
        if time.monotonic() > deadline:
            sys.exit(f"gave up waiting until {what}")
        time.sleep(0.005)


class Process:
    """A server, with its output in a file."""

    def __init__(self, log: Path, *command: Word) -> None:
        self.log = log
        with log.open("w") as file:
            self.child = subprocess.Popen(list(map(str, command)), stdout=file, stderr=file)

    def wait_until(self, what: str, condition: Callable[[], bool]) -> None:
        wait_until(what, lambda: self.child.poll() is not None or condition())
        if self.child.poll() is not None:
            sys.exit(f"it ended before {what}:\n{self.log.read_text()[-4000:]}")

    def cpu_seconds(self) -> float:
        fields = Path(f"/proc/{self.child.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def peak_mib(self) -> float:
        return self._mib("VmHWM:")

    def resident_mib(self) -> float:
        return self._mib("VmRSS:")

    def _mib(self, field: str) -> float:
        status = Path(f"/proc/{self.child.pid}/status").read_text()
        return int(status.partition(field)[2].split()[0]) / 1024

    @contextmanager
    def frozen(self) -> Iterator[None]:
        self.child.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self.child.send_signal(signal.SIGCONT)

    def stop(self) -> None:
        self.child.terminate()
        self.child.wait()


def duration(value: float) -> str:
    return f"{value:.3g} s" if value >= 1 else f"{value * 1000:.3g} ms"


def mib(value: float) -> str:
    return f"{value:,.0f} MiB" if value >= 100 else f"{value:.1f} MiB"


def times(ratio: float) -> str:
    return f"{ratio:,.0f}×" if ratio >= 20 else f"{ratio:.1f}×"


def table(header: list[str], rows: list[list[str]]) -> None:
    lines = [header, ["---"] * len(header), *rows]
    print("".join(f"| {' | '.join(cells)} |\n" for cells in lines), flush=True)
