"""Many entries of one file. It runs in a lab node, since cron jobs need a real crontab."""

import json
import statistics
import sys

from .measure import Options, Word, duration, run, say, table, times

SIZES = (500, 5000)
ROUNDS = 3
#: Ten times the entries may cost at most this many times as much.
MAX_GROWTH = 13
FILE = "/srv/entries"
KINDS = {
    "Cron jobs": {"cron": "job {{ i }}", "command": "/bin/true {{ i }}", "special": "yearly"},
    "Hosts": {
        "host": "h{{ i }}.example.com",
        "ip": "10.0.{{ i // 250 }}.{{ i % 250 }}",
        "host_aliases": "h{{ i }}",
        "target": FILE,
    },
    "Keys": {
        "ssh_authorized_key": "key {{ i }}",
        "user": "root",
        "type": "ssh-ed25519",
        "key": "AAAAC3NzaC1lZDI1NTE5{{ i }}",
        "target": FILE,
    },
    "Lines": {
        "file_line": "line {{ i }}",
        "path": FILE,
        "match": "^#?option{{ i }} ",
        "line": "option{{ i }} on",
    },
}
#: The runs in the order in which they are made, each with its flags and exit code.
RUNS = {"noop": ("--noop", 2), "first run": ("", 2), "no-change run": ("", 0)}
RESET = f"rm -rf /srv/state; : >{FILE}; crontab -r 2>/dev/null || :"


def measure(options: Options) -> None:
    repo = options.work / "repo"
    (repo / "data").mkdir(parents=True)
    hierarchy = [{"name": "node", "path": "%{trusted.certname}.yaml"}]
    (repo / "hiera.yaml").write_text(json.dumps({"version": 5, "hierarchy": hierarchy}))
    node = {"mounts": {"/srv/repo": str(repo)}}
    (repo / "lab.yaml").write_text(json.dumps({"nodes": {"n1": node}, "packages": ["cron"]}))
    (repo / "data/n1.yaml").write_text("classes: [entries]\n")
    module = repo / "modules/entries"
    (module / "manifests").mkdir(parents=True)
    (module / "module.yaml").write_text("{name: entries, version: 1.0.0, summary: Many entries.}")
    lab: list[Word] = [options.programs / "cm", "lab", "--repo", repo]

    def shell(script: str) -> str:
        return run(*lab, "exec", "n1", "--", "bash", "-ec", script)

    def cpu_seconds(flags: str, exits: int) -> float:
        """The CPU time of one `cm apply`, with that of the programs which it runs."""
        apply = f"cm apply --repo /srv/repo --state-dir /srv/state --detailed-exitcodes {flags}"
        timed = f"TIMEFORMAT='%3U %3S'; {{ time {apply} &>/srv/log || code=$?; }} 2>&1"
        checked = f"[ ${{code:-0}} = {exits} ] || {{ tail /srv/log; exit 1; }}"
        return sum(map(float, shell(f"{timed}; {checked}").split()))

    def costs(resource: dict[str, str], size: int) -> list[float]:
        manifest = {"resources": [{**resource, "for": f"i in range({size})"}]}
        (module / "manifests/init.yaml").write_text(json.dumps(manifest))
        rounds = []
        for _ in range(ROUNDS):
            shell(RESET)
            rounds.append([cpu_seconds(*how) for how in RUNS.values()])
        return [statistics.median(one_run) for one_run in zip(*rounds, strict=True)]

    say("booting the lab")
    run(*lab, "up")
    rows, worst = [], 0.0
    try:
        shell("apt-get -qy --no-install-recommends install cron")
        for kind, resource in KINDS.items():
            say(kind.lower())
            for name, small, large in zip(RUNS, *(costs(resource, n) for n in SIZES), strict=True):
                rows.append(
                    [f"{kind}: {name}", duration(small), duration(large), times(large / small)]
                )
                worst = max(worst, large / small)
    finally:
        run(*lab, "down")
    table(["CPU time", *(f"{size:,} entries" for size in SIZES), "Growth"], rows)
    if worst > MAX_GROWTH:
        sys.exit(f"ten times the entries cost {times(worst)} as much, and {MAX_GROWTH}× is allowed")
