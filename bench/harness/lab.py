"""What needs a real systemd and apt, measured inside lab nodes."""

import json
import shutil
import statistics

from .measure import BENCH, Options, Word, duration, run, say, table, times
from .site import NODE

#: These packages are small, and have few dependencies.
PACKAGES = [
    f"lib{name}-perl"
    for name in """algorithm-diff appconfig b-keywords capture-tiny carp-assert class-accessor
    class-data-inheritable class-inspector class-method-modifiers class-singleton class-tiny
    config-tiny data-dump devel-stacktrace digest-hmac error exporter-tiny file-chdir file-copy-recursive
    file-next file-pushd file-remove file-slurp file-which hash-merge-simple html-tagset http-date
    io-html io-string io-stringy ipc-run3 ipc-system-simple json lwp-mediatypes math-round mime-types
    module-pluggable mro-compat number-compare parse-recdescent path-tiny readonly role-tiny
    scope-guard sort-versions string-shellquote sub-install text-glob try-tiny yaml-tiny""".split()
]
LAB = {
    "nodes": {NODE: {"address": "192.168.100.8"}, "by-hand": {"address": "192.168.100.9"}},
    "packages": PACKAGES,
}


def measure(options: Options) -> None:
    run(BENCH / "fleet", options.work, "--nodes", 1, "--services")
    repo = options.work / "cm"
    (repo / "lab.yaml").write_text(json.dumps(LAB))
    (repo / "modules/app000/facts.d").mkdir()
    shutil.copy(options.work / f"facts/{NODE}.json", repo / "modules/app000/facts.d/fleet.json")
    lab: list[Word] = [options.programs / "cm", "lab", "--repo", repo]

    def timed(node: str, command: str, runs: int = 1) -> float:
        """Time a command inside the node, so that entering the node does not count."""
        loop = f"for _ in $(seq {runs}); do s=$EPOCHREALTIME; {command} >&2; echo $s $EPOCHREALTIME; done"
        lines = run(*lab, "exec", node, "--", "bash", "-ec", loop).splitlines()
        return statistics.median(float(line.split()[1]) - float(line.split()[0]) for line in lines)

    say("booting the lab")
    run(*lab, "up")
    try:
        run(*lab, "exec", NODE, "--", "mkdir", "/srv/fleet")
        run(*lab, "run", NODE)
        units = run(*lab, "exec", NODE, "--", "systemctl", "list-units", "--no-legend", "app*")
        unchanged = timed(NODE, "cm-agent --detailed-exitcodes", runs=21)
        say(f"{len(PACKAGES)} packages")
        with (repo / "hieradata/common.yaml").open("a") as data:
            data.write(f"resources: {json.dumps({'package': dict.fromkeys(PACKAGES)})}\n")
        run(*lab, "run", NODE, "--noop")
        ours = timed(NODE, "cm-agent")
        run(*lab, "exec", NODE, "--", "dpkg", "--status", *PACKAGES)
        apt = timed(
            "by-hand", f"DEBIAN_FRONTEND=noninteractive apt-get -y install {' '.join(PACKAGES)}"
        )
    finally:
        run(*lab, "down")
    against_apt = f"{duration(ours)}, {times(ours / apt)} one `apt-get install` of them"
    rows = [
        [f"No-change run with {len(units.splitlines())} services", duration(unchanged)],
        [f"A run that installs {len(PACKAGES)} packages", against_apt],
    ]
    table(["Work in a lab node", "Result"], rows)
