#!/usr/bin/env python3
"""The script type `provision::machines`.

`observe` plans in a temporary directory, without the state's lock, and makes no token. `apply`
plans again, and carries out that plan only if it is the one that `observe` described.
"""

from __future__ import annotations

import contextlib
import http.client
import json
import os
import re
import shutil
import signal
import ssl
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

Json = dict[str, Any]

# tofu is to ask no host that the configuration does not name.
QUIET = {"CHECKPOINT_DISABLE": "1", "AWS_EC2_METADATA_DISABLED": "true", "TF_IN_AUTOMATION": "1"}
PROVIDERS, LOCK = ".terraform/providers", ".terraform.lock.hcl"


class Failure(Exception):
    key = "error"


class Missing(Failure):
    key = "missing"


class Refusal(Failure):
    def __init__(self, status: int, text: str) -> None:
        super().__init__(text)
        self.status = status


class Credential:
    """A file from `cm operator create`, and the servers that it names."""

    def __init__(self, path: str) -> None:
        self.path = path
        try:
            text = Path(path).read_text(encoding="utf-8", errors="replace")
        except FileNotFoundError:
            raise Missing(f"there is no {path}: make it with `cm operator create`") from None
        # Its YAML is flat: each value is one word, or an indented block of PEM.
        found = re.findall(r"^(\w+):[ |>+-]*(.*(?:\n +.*)*)", text, re.MULTILINE)
        fields = {key: re.sub(r"\n +", "\n", value).strip("\n\"' ") for key, value in found}
        try:
            hosts = [urlsplit(url.strip()).netloc for url in fields["server"].split(",")]
            tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
            tls.load_verify_locations(cadata=fields["ca"])
            with open(os.memfd_create("credential"), "w", encoding="utf-8") as memory:
                print(fields["certificate"], fields["key"], sep="\n", file=memory, flush=True)
                tls.load_cert_chain(f"/proc/self/fd/{memory.fileno()}")
            self.servers = [
                http.client.HTTPSConnection(host, timeout=30, context=tls) for host in hosts
            ]
        except (KeyError, ValueError, ssl.SSLError, http.client.InvalidURL):
            raise Failure(f"{path} is not a file from `cm operator create`") from None

    def call(self, method: str, route: str, body: Json | None = None) -> Json:
        """Every request here may be repeated: a token that is never delivered is never used."""
        payload, problems = None if body is None else json.dumps(body), []
        for server in list(self.servers):
            try:
                server.request(method, route, payload, {"content-type": "application/json"})
                response = server.getresponse()
                answer = dict(json.loads(response.read() or "{}"))
                reason = answer.get("message", response.reason)
                if response.status < 300:
                    return answer
                if response.status != 503:
                    raise Refusal(response.status, f"the server refuses {self.path}: {reason}")
            except (OSError, ValueError, http.client.HTTPException) as error:
                reason = str(error)
            finally:
                server.close()
            problems.append(f"{server.host}:{server.port}: {reason}")
            # The next request starts with one that has not failed.
            self.servers.append(self.servers.pop(0))
        raise Failure(f"no server of {self.path} answers: {'; '.join(problems)}")


class Server:
    """cm's server, by way of one credential for each role."""

    def __init__(self, wanted: Json) -> None:
        self.roles = {machine["name"]: machine["role"] for machine in wanted["machines"]}
        if lacking := set(self.roles.values()) - set(wanted["credentials"]):
            raise Failure(f"`credentials` has none for the role {names(lacking)}")
        self.credentials = {role: Credential(it) for role, it in wanted["credentials"].items()}

    def enrolled_as(self, name: str) -> str | None:
        """The role whose credential reaches the node, if it is enrolled. That may be an old one."""
        refusals = []
        for role in sorted(self.credentials, key=lambda role: role != self.roles.get(name)):
            try:
                answer = self.credentials[role].call("GET", f"/v1/nodes/{name}/enrolment")
                return role if answer["enrolled"] else None
            except Refusal as refusal:
                if refusal.status != 403:
                    raise
                refusals.append(str(refusal))
        remedy = "A role's credential stays in `credentials` until its last machine is gone"
        raise Failure(". ".join([f"no credential reaches {name}", *refusals[:1], remedy]))

    def retire(self, name: str) -> None:
        # One that is only revoked still has exports to give up, so every credential is tried.
        role = self.enrolled_as(name)
        for credential in [self.credentials[role]] if role else self.credentials.values():
            try:
                credential.call("POST", f"/v1/nodes/{name}/retire")
                return
            except Refusal as refusal:
                if role or refusal.status not in (403, 404):
                    raise

    def token(self, name: str, seconds: int) -> str:
        role = self.roles[name]
        request = {"uses": 1, "ttl_seconds": seconds, "certname": name, "labels": {"role": role}}
        return str(self.credentials[role].call("POST", "/v1/tokens", request)["token"])


@dataclass
class Plan:
    """What a saved plan does, to machines and to the rest."""

    changes: list[str] = field(default_factory=list)
    # Machines that need a token, and those whose present node ends. A rebuilt one is in both.
    starting: set[str] = field(default_factory=set)
    ending: set[str] = field(default_factory=set)
    # For each attribute that gives consent, what it has to name.
    needs: dict[str, set[str]] = field(
        default_factory=lambda: {"retire": set(), "rebuild": set(), "destroy": set()}
    )


def names(items: Iterable[str]) -> str:
    return ", ".join(sorted(items))


def machine_of(resource: Json) -> str | None:
    is_machine = resource["mode"] == "managed" and resource["name"] == "machine"
    return str(resource.get("index")) if is_machine and "deposed" not in resource else None


def read_plan(shown: Json, declared: set[str]) -> Plan:
    plan, resources = Plan(), shown.get("resource_changes", [])
    machines = [(name, it) for it in resources if (name := machine_of(it))]
    kept = [
        name for name, it in machines if it["change"]["actions"] not in (["delete"], ["forget"])
    ]
    if sorted(kept) != sorted(declared):
        raise Failure(
            "the configuration needs one resource named `machine`, with `for_each = var.machines`; "
            f"it has [{names(kept)}] in place of [{names(declared)}]"
        )
    for resource in shown.get("resource_drift", []):
        if (name := machine_of(resource)) and resource["change"]["actions"] == ["delete"]:
            # With another account's key, every machine looks gone.
            plan.ending.add(name)
            plan.needs["rebuild" if name in declared else "retire"].add(name)
            plan.changes.append(f"retire {name}, whose machine is gone")

    plan.starting = {name for name, it in machines if "create" in it["change"]["actions"]}
    for name, resource in machines:
        actions = resource["change"]["actions"]
        if "delete" in actions:
            plan.ending.add(name)
            if name not in plan.starting:
                plan.needs["retire"].add(name)
                plan.changes.append(f"retire and destroy {name}")
            elif resource.get("action_reason") == "replace_because_tainted":
                plan.changes.append(f"rebuild {name}, which was left unfinished")
            else:
                plan.needs["rebuild"].add(name)
                plan.changes.append(f"rebuild {name}")
        elif actions != ["no-op"]:
            plan.changes.append(f"{'add' if actions == ['create'] else actions[0]} {name}")

    named = plan.needs["retire"] | plan.needs["rebuild"]
    for resource in resources:
        actions, address = resource["change"]["actions"], resource["address"]
        if machine_of(resource) or actions in (["no-op"], ["read"]):
            continue
        # What is keyed by a machine's name, such as its disk, goes with that machine.
        if "delete" in actions and resource.get("index") not in named:
            plan.needs["destroy"].add(address)
        plan.changes.append(f"{'replace' if len(actions) > 1 else actions[0]} {address}")
    return plan


class Tofu:
    def __init__(self, directory: Path, wanted: Json) -> None:
        self.directory, self.wanted = directory, wanted
        self.tokens: dict[str, str] = {}
        self.descriptors: list[int] = []
        self.backend_flags: list[str] = []
        if keys := wanted["backend_keys"]:
            # A backend's profile goes before the variables. The file is only in memory, and tofu
            # stores its name in the directory and in plans, where it would store the keys as well.
            file = os.memfd_create("backend")
            lines = ["[cm-state]", *(f"{name.lower()} = {key}" for name, key in keys.items())]
            os.write(file, "\n".join(lines).encode())
            self.descriptors = [file]
            self.backend_flags = [
                f'-backend-config=shared_credentials_files=["/proc/self/fd/{file}"]',
                "-backend-config=profile=cm-state",
            ]

    def run(self, *arguments: str, failure: type[Failure] = Failure) -> tuple[int, str]:
        command = [self.wanted["tofu"], arguments[0], "-no-color", *arguments[1:]]
        env = {**os.environ, **QUIET, **self.wanted["env"], "TF_INPUT": "0"}
        env["TF_VAR_tokens"] = json.dumps(self.tokens)
        # Files, unlike pipes, do not stay open for what a provisioner leaves running.
        with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
            try:
                status = subprocess.call(
                    command,
                    cwd=self.directory,
                    env=env,
                    stdout=out,
                    stderr=err,
                    pass_fds=self.descriptors,
                )
            except FileNotFoundError:
                raise Missing(f"`{command[0]}` is not installed: see `tofu`") from None
            printed, errors = (
                os.pread(it.fileno(), it.tell(), 0).decode(errors="replace") for it in (out, err)
            )
        if status != 0 and not (status == 2 and "-detailed-exitcode" in arguments):
            problem = (errors or printed).strip()
            for token in self.tokens.values():
                problem = problem.replace(token, "[redacted]")
            raise failure(f"`tofu {arguments[0]}` failed:\n{problem[-4000:]}")
        return status, printed

    def init(self, *flags: str) -> None:
        # An earlier resource may yet make the backend's bucket.
        self.run("init", "-reconfigure", *self.backend_flags, *flags, failure=Missing)

    def plan(self, file: Path, *flags: str) -> Plan:
        status, _ = self.run("plan", "-detailed-exitcode", f"-out={file}", *flags)
        shown = json.loads(self.run("show", "-json", str(file))[1])
        plan = read_plan(shown, {machine["name"] for machine in self.wanted["machines"]})
        if status == 2 and not plan.changes:
            plan.changes.append("update the state")
        return plan


def files(home: Path, wanted: Json) -> dict[str, str]:
    # Not terraform.tfstate: `init -reconfigure` would migrate that onto itself, and so empty it.
    backend = wanted["backend"] or {"local": {"path": str(home / "machines.tfstate")}}
    # An ephemeral variable reaches neither the state nor a saved plan.
    tokens = {"type": "map(string)", "default": {}, "ephemeral": True, "sensitive": True}
    frame = {
        "terraform": {"required_version": ">= 1.11", "backend": backend},
        "variable": {"machines": {"type": "any"}, "tokens": tokens},
    }
    values = {"machines": {machine["name"]: machine for machine in wanted["machines"]}}
    return {
        "main.tf": wanted["configuration"],
        "cm.tf.json": json.dumps(frame, indent=2, sort_keys=True) + "\n",
        "cm.auto.tfvars.json": json.dumps(values, indent=2, sort_keys=True) + "\n",
    }


def write(directory: Path, contents: dict[str, str]) -> None:
    for name, text in contents.items():
        staged = directory / f".{name}.new"
        with open(os.open(staged, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as file:
            file.write(text.encode())
        staged.replace(directory / name)


def check(plan: Plan, wanted: Json, server: Server) -> list[str]:
    """Refuses a plan that may not be carried out. Gives the warnings of one that may."""
    lacking = {key: needed - set(wanted[key]) for key, needed in plan.needs.items()}
    if any(lacking.values()):
        remedy = " and ".join(f"{names(it)} to `{key}`" for key, it in lacking.items() if it)
        raise Failure(f"the plan would {', '.join(plan.changes)}. To consent, add {remedy}")
    warnings = [
        f"take {names(unused)} out of `{key}`, or it also consents to a later plan"
        for key in ("rebuild", "destroy")
        if (unused := set(wanted[key]) - plan.needs[key])
    ]
    for name in sorted({*server.roles, *plan.ending}):
        role = server.enrolled_as(name)
        if name in plan.ending:
            continue
        if name in plan.starting and role:
            raise Failure(
                f"{name} is an enrolled node, but no machine in the state. If this is the right "
                f"state, and that node is gone, run `cm nodes retire {name}`"
            )
        if name not in plan.starting and not role:
            warnings.append(f"the machine {name} is not enrolled")
        elif role and role != server.roles[name]:
            warnings.append(f"{name} keeps the role {role} until it is rebuilt")
    return warnings


def observe(home: Path, wanted: Json, server: Server, scratch: Path) -> Json:
    contents = files(home, wanted)
    write(scratch, contents)
    tofu = Tofu(scratch, wanted)
    is_ready = False
    if (home / PROVIDERS).is_dir() and (home / LOCK).exists():
        # The providers of the last apply spare every run a download, for as long as they fit.
        shutil.copy(home / LOCK, scratch)
        with contextlib.suppress(Missing):
            tofu.init(f"-plugin-dir={home / PROVIDERS}")
            is_ready = True
    if not is_ready:
        tofu.init("-upgrade")
    plan = tofu.plan(scratch / "plan", "-lock=false")
    warnings = check(plan, wanted, server)
    stale = [
        name
        for name, text in contents.items()
        if not (home / name).is_file() or (home / name).read_bytes() != text.encode()
    ]
    return {
        "exists": True,
        "changes": plan.changes or ([f"write {names(stale)}"] if stale else []),
        "diff": tofu.run("show", str(scratch / "plan"))[1].strip() if plan.changes else None,
        "warnings": warnings,
        "memo": plan.changes,
    }


def apply(home: Path, wanted: Json, server: Server, scratch: Path, foreseen: list[str]) -> Json:
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    write(home, files(home, wanted))
    tofu = Tofu(home, wanted)
    try:
        tofu.init()
    except Missing as failure:
        if "-upgrade" not in str(failure):
            raise
        tofu.init("-upgrade")  # the configuration asks for other versions than the locked ones
    if not foreseen:
        return {}
    plan = tofu.plan(scratch / "plan", "-lock-timeout=1m")
    if plan.changes != foreseen:
        raise Failure("the plan changed while this ran, so nothing was done: run again")
    check(plan, wanted, server)

    # A token counts only if it is younger than its name's retirement, so these are made twice:
    # no node is retired for a machine that then cannot enrol.
    for name in plan.starting if plan.ending else ():
        server.token(name, 1)
    # First, as the state forgets a destroyed machine, and a crash would leave its node trusted.
    for name in sorted(plan.ending):
        server.retire(name)
    tofu.tokens = {name: server.token(name, wanted["token_seconds"]) for name in plan.starting}
    tofu.run("apply", "-lock-timeout=1m", str(scratch / "plan"))
    return {}


def main() -> Json:
    request = json.load(sys.stdin)
    home, wanted = Path(request["title"]), request["attributes"]
    # tofu gets the same signal, and needs the time to save its state and give up its lock.
    signal.signal(signal.SIGTERM, lambda *_: None)
    try:
        if not home.is_absolute():
            raise Failure("the title must be the absolute path of a working directory")
        server = Server(wanted)
        with tempfile.TemporaryDirectory(prefix="cm-provision-") as scratch:
            if sys.argv[1] == "observe":
                return observe(home, wanted, server, Path(scratch))
            return apply(home, wanted, server, Path(scratch), request["memo"])
    except Failure as failure:
        return {failure.key: str(failure)}
    except OSError as error:
        return {"error": str(error)}


if __name__ == "__main__":
    print(json.dumps(main()))
