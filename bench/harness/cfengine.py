"""CFEngine's agent, given the files of one catalog with their contents, and no server."""

import shutil
from typing import Any

from .measure import Word
from .site import Fleet

BODIES = """
body common control { bundlesequence => { "fleet" }; }
body perms mode(bits) { mode => "$(bits)"; rxdirs => "false"; }
body link_from to(target) { source => "$(target)"; link_type => "symlink"; }
"""


def agent(fleet: Fleet) -> list[Word]:
    work = fleet.dir / "cfengine"
    (work / "bin").mkdir(parents=True)
    (work / "bin/cf-promises").symlink_to(shutil.which("cf-promises") or "cf-promises")
    (work / "inputs").mkdir()
    files = [
        _promise(it["title"], it["attributes"]) for it in fleet.resources() if it["type"] == "file"
    ]
    policy = work / "inputs/promises.cf"
    policy.write_text(f"{BODIES}bundle agent fleet {{\nfiles:\n{''.join(files)}}}\n")
    policy.chmod(0o600)
    return ["env", f"CFENGINE_TEST_OVERRIDE_WORKDIR={work}", "cf-agent", "--no-lock"]


def _promise(path: object, attributes: Any) -> str:
    if attributes.get("ensure") == "link":
        return f'"{path}" link_from => to("{attributes["target"]}");\n'
    made = f'create => "true", perms => mode("{attributes["mode"]}")'
    if attributes.get("ensure") == "directory":
        return f'"{path}/." {made};\n'
    return f'"{path}" {made}, content => "{attributes["content"]}";\n'
