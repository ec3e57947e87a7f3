#!/usr/bin/env python3
"""The script type `state_bucket::s3_bucket`.

It speaks to the given endpoint alone: no proxy, no redirect, and no search for credentials.
`observe` sends nothing but GET.
"""

from __future__ import annotations

import base64
import configparser
import hashlib
import hmac
import http.client
import ipaddress
import json
import re
import ssl
import sys
import time
import xml.etree.ElementTree as ET
from fnmatch import fnmatchcase
from typing import Any
from urllib.parse import quote, urlsplit
from xml.sax.saxutils import escape

Json = dict[str, Any]

BLOCKS = ("BlockPublicAcls", "IgnorePublicAcls", "BlockPublicPolicy", "RestrictPublicBuckets")
EVERYONE = ("/AllUsers", "/AuthenticatedUsers")
# Condition keys that say who is asking, unlike those such as s3:prefix that say what for. They are
# those that AWS lists under "The meaning of public", and the others that name an account or a part
# of an organisation.
CALLER_KEY = re.compile(
    r"aws:source(ip|vpce?|vpcarn|arn|account|owner|orgid|orgpaths)"
    r"|aws:principal(arn|account|orgid|orgpaths|servicename|servicenameslist)"
    r"|aws:vpce(account|orgid|orgpaths)|aws:userid"
    r"|s3:dataaccesspoint(arn|account)|s3:accessgrantsinstancearn"
    r"|s3:x-amz-server-side-encryption-aws-kms-key-id",
    re.IGNORECASE,
)
# A value may have wildcards after its account, its organisation or its role's id.
OWNER = re.compile(r"arn:([^:]*:){3}\d+:|o-[a-z0-9]+/|AROA\w+:")
# These variables stand for the bucket's own account and organisation.
OWN_ACCOUNT = re.compile(r"\$\{(aws|s3):Resource(Account|OrgID)\}", re.IGNORECASE)
EQUALITY = re.compile(r"(ForAnyValue:)?((String|Arn)(Equals|Like)(IgnoreCase)?|IpAddress)")
INEQUALITY = re.compile(
    r"(ForAllValues:)?((String|Arn)Not(Equals|Like)(IgnoreCase)?|NotIpAddress)(IfExists)?"
)
# For this long, parts of a service may not know of a bucket that it has just made.
SETTLING_SECONDS = 60
HINTS = {
    "InvalidAccessKeyId": "check `access_key`",
    "SignatureDoesNotMatch": "check `secret_key`",
    "AccessDenied": "the bucket is another account's, or the key lacks this right",
    "BucketAlreadyExists": "another account has this name",
    "RequestTimeTooSkewed": "set this node's clock",
    "AuthorizationHeaderMalformed": "check `region`",
    "PermanentRedirect": "give the `endpoint` and `region` of the bucket's region",
}


class Failure(Exception):
    key = "error"


class Missing(Failure):
    key = "missing"


class Refusal(Failure):
    """The service's answer to a request that it did not carry out."""

    def __init__(self, request: str, status: int, body: bytes) -> None:
        error = parse(body)
        self.status, self.code = status, error.findtext("Code", "")
        self.is_unsupported = status in (405, 501) or self.code == "NotImplemented"
        text = f"{request} gave {status} {self.code}".rstrip()
        if message := error.findtext("Message"):
            text += f" ({message})"
        super().__init__(f"{text}: {HINTS[self.code]}" if self.code in HINTS else text)


def parse(body: bytes) -> ET.Element:
    """XML without its namespaces. Anything else gives an element that has nothing."""
    try:
        root = ET.fromstring(body)
    except ET.ParseError:
        return ET.Element("NotXml")
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
    return root


def tag(name: str, *inner: str) -> str:
    return f"<{name}>{''.join(inner)}</{name}>"


def document(name: str, *inner: str) -> str:
    return f'<{name} xmlns="http://s3.amazonaws.com/doc/2006-03-01/">{"".join(inner)}</{name}>'


def credentials(wanted: Json) -> tuple[str, str, str | None]:
    path, keys = wanted["credentials_file"], (wanted["access_key"], wanted["secret_key"])
    if all(keys) and not path:
        return keys[0], keys[1], None
    if any(keys) or not path:
        raise Failure("give either `access_key` and `secret_key`, or `credentials_file`")
    file = configparser.ConfigParser(interpolation=None)
    try:
        with open(path, encoding="utf-8") as text:
            file.read_file(text)
        found = file[wanted["profile"]]
        token = found.get("aws_session_token")
        return found["aws_access_key_id"], found["aws_secret_access_key"], token
    except FileNotFoundError:
        raise Missing(f"there is no {path}") from None
    except (configparser.Error, UnicodeError):
        # The parser's own message would quote a line, and so perhaps a key.
        raise Failure(f"{path} is not an AWS credentials file") from None
    except KeyError:
        raise Failure(f"{path} lacks the two keys of the profile {wanted['profile']}") from None


class Bucket:
    def __init__(self, name: str, wanted: Json) -> None:
        if not re.fullmatch(r"[a-z0-9][a-z0-9.-]{1,61}[a-z0-9]", name):
            raise Failure("a bucket's name has 3 to 63 lower-case letters, digits, `-` and `.`")
        self.name, self.region, self.ca_file = name, wanted["region"], wanted["ca_file"]
        self.url = urlsplit(wanted["endpoint"])
        self.access_key, self.secret_key, self.token = credentials(wanted)
        self.settled_at = 0.0
        self.tls = None
        if self.url.scheme == "https":
            try:
                self.tls = ssl.create_default_context(cafile=self.ca_file)
            except OSError as error:
                kind = Missing if isinstance(error, FileNotFoundError) else Failure
                raise kind(f"cannot read the CA in {self.ca_file}: {error}") from None
            # The same certificates count as for curl, whichever version of Python this is.
            self.tls.verify_flags &= ~ssl.VERIFY_X509_STRICT
            self.tls.verify_flags |= getattr(ssl, "VERIFY_X509_PARTIAL_CHAIN", 0)

    def sign(self, method: str, query: str, body: bytes, extra: dict[str, str]) -> dict[str, str]:
        """The request's headers, with AWS Signature Version 4."""
        now = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime())
        digest = hashlib.sha256(body).hexdigest()
        headers = {"host": self.url.netloc, "x-amz-content-sha256": digest, "x-amz-date": now}
        headers.update(extra)
        if body:
            md5 = hashlib.md5(body, usedforsecurity=False).digest()
            headers["content-md5"] = base64.b64encode(md5).decode()
        if self.token:
            headers["x-amz-security-token"] = self.token
        names = ";".join(sorted(headers))
        lines = "".join(f"{name}:{headers[name]}\n" for name in sorted(headers))
        request = f"{method}\n/{self.name}\n{query}\n{lines}\n{names}\n{digest}"
        scope = f"{now[:8]}/{self.region}/s3/aws4_request"
        text = f"AWS4-HMAC-SHA256\n{now}\n{scope}\n{hashlib.sha256(request.encode()).hexdigest()}"
        key = f"AWS4{self.secret_key}".encode()
        for part in (*scope.split("/"), text):
            key = hmac.digest(key, part.encode(), "sha256")
        signed = f"Credential={self.access_key}/{scope}, SignedHeaders={names}"
        return {**headers, "authorization": f"AWS4-HMAC-SHA256 {signed}, Signature={key.hex()}"}

    def exchange(self, method: str, query: str, body: bytes, extra: Json) -> tuple[int, bytes]:
        host = self.url.netloc
        connection = (
            http.client.HTTPSConnection(host, timeout=20, context=self.tls)
            if self.tls
            else http.client.HTTPConnection(host, timeout=20)
        )
        try:
            target = f"/{self.name}?{query}".rstrip("?")
            connection.request(method, target, body, self.sign(method, query, body, extra))
            response = connection.getresponse()
            return response.status, response.read()
        except ssl.SSLCertVerificationError as error:
            problem = f"the certificate of {host} is not trusted ({error.verify_message})"
            raise Failure(f"{problem}: give its CA as `ca_file`") from None
        except (OSError, http.client.HTTPException) as error:
            raise Missing(f"cannot reach {self.url.geturl()}: {error}") from None
        finally:
            connection.close()

    def call(self, method: str, query: str = "", body: str = "", **extra: str) -> bytes:
        pairs = sorted(part.partition("=") for part in query.split("&") if part)
        canonical = "&".join(f"{name}={quote(value, safe='')}" for name, _, value in pairs)
        headers = {name.replace("_", "-"): value for name, value in extra.items()}
        pauses = [0.5, 2.0]
        while True:
            status, answer = self.exchange(method, canonical, body.encode(), headers)
            if status < 300:
                return answer
            refusal = Refusal(f"{method} /{self.name}?{query}".rstrip("?"), status, answer)
            if refusal.code == "NoSuchBucket" and time.monotonic() < self.settled_at:
                time.sleep(0.5)
            elif pauses and (status in (500, 502, 503, 504) or refusal.code == "OperationAborted"):
                time.sleep(pauses.pop(0))
            else:
                raise refusal

    def setting(self, name: str, root: str) -> ET.Element | None:
        """A setting's document, which is empty if it is unset. None if the service lacks it."""
        try:
            found = parse(self.call("GET", name))
        except Refusal as refusal:
            if refusal.is_unsupported:
                return None
            if refusal.status == 404 and refusal.code != "NoSuchBucket":
                return ET.Element(root)
            raise
        # A service that does not know the query may answer as if there were none.
        return found if found.tag == root else None

    def exists(self) -> bool:
        try:
            listing = parse(self.call("GET", "list-type=2&max-keys=1"))
        except Refusal as refusal:
            if refusal.code == "NoSuchBucket":
                return False
            raise
        if listing.tag != "ListBucketResult":
            raise Failure(f"{self.url.geturl()} does not answer as an S3 service does")
        return True

    def must_be_empty(self) -> None:
        for query, root, kinds, what in (
            ("list-type=2&max-keys=1", "ListBucketResult", ["Contents"], "objects"),
            ("versions&max-keys=1", "ListVersionsResult", ["Version", "DeleteMarker"], "versions"),
            ("uploads&max-uploads=1", "ListMultipartUploadsResult", ["Upload"], "open uploads"),
        ):
            listing = self.setting(query, root)
            if listing is not None and any(listing.find(kind) is not None for kind in kinds):
                raise Failure(f"it holds {what}, and is never deleted with data: empty it first")

    def create(self) -> None:
        where = document("CreateBucketConfiguration", tag("LocationConstraint", self.region))
        try:
            self.call("PUT", "", "" if self.region in ("us-east-1", "auto") else where)
        except Refusal as refusal:
            if refusal.code != "BucketAlreadyOwnedByYou":  # by another machine, just now
                raise
        self.settled_at = time.monotonic() + SETTLING_SECONDS
        # What depends on the bucket needs it to be there, even if it has no setting to write.
        if not self.exists():
            raise Failure(f"it was made, but is still not there after {SETTLING_SECONDS} s")

    def policy(self) -> Json:
        try:
            answer = self.call("GET", "policy")
        except Refusal as refusal:
            if refusal.is_unsupported or refusal.code == "NoSuchBucketPolicy":
                return {}
            raise
        try:
            return dict(json.loads(answer))
        except (TypeError, ValueError):
            raise Failure("its policy is not JSON, so it cannot be checked") from None

    def has_public_acl(self) -> bool:
        acl = self.setting("acl", "AccessControlPolicy")
        return acl is not None and any((it.text or "").endswith(EVERYONE) for it in acl.iter("URI"))


def listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def is_fixed(key: str, value: str) -> bool:
    """Whether this value of a condition key stands for certain callers, and not for anybody."""
    if key.lower() == "aws:sourceip":
        try:
            network = ipaddress.ip_network(value, strict=False)
        except ValueError:
            return False
        # These are the widest ranges that AWS does not count as public.
        return network.prefixlen >= (8 if network.version == 4 else 32) or value == "fc00::/7"
    if OWNER.match(value) or OWN_ACCOUNT.fullmatch(value):
        return True
    return value.lower() != "anonymous" and not re.search(r"[*?]|\$\{", value)


def caller_tests(statement: Json, operators: re.Pattern[str]) -> list[bool]:
    """For each condition, whether it compares the caller with fixed values by such an operator."""
    conditions = statement.get("Condition", {})
    # `ForAllValues` and `IfExists` let a request without the key pass, unless `Null` demands it.
    demanded = [key for key, it in conditions.get("Null", {}).items() if it in (False, "false")]
    return [
        bool(
            operators.fullmatch(re.sub("ForAllValues:|IfExists", "", op) if key in demanded else op)
        )
        and bool(CALLER_KEY.fullmatch(key))
        and all(is_fixed(key, str(it)) for it in listed(values))
        for op, tests in conditions.items()
        for key, values in tests.items()
    ]


def shuts_out_strangers(denial: Json, grant: Json) -> bool:
    """Whether `denial` takes all of `grant` back from everyone but certain callers."""
    if denial.get("Effect") != "Deny" or denial.get("Principal") not in (
        "*",
        {"AWS": "*"},
        {"AWS": ["*"]},
    ):
        return False
    return all(caller_tests(denial, INEQUALITY)) and all(
        part in grant
        and all(
            any(
                "?" not in denied and fnmatchcase(it, denied) for denied in listed(denial.get(part))
            )
            for it in listed(grant[part])
        )
        for part in ("Action", "Resource")
    )


def without_everyone(statement: Json, policy: list[Json]) -> Json | None:
    """What is left of a statement of `policy` once it grants nothing to the public."""
    if statement.get("Effect") != "Allow" or any(caller_tests(statement, EQUALITY)):
        return statement
    if any(shuts_out_strangers(other, statement) for other in policy):
        return statement
    principal = statement.get("Principal")
    if not isinstance(principal, dict):  # "*", or NotPrincipal
        return None
    if not any("*" in listed(names) for names in principal.values()):
        return statement
    named = {kind: [it for it in listed(names) if it != "*"] for kind, names in principal.items()}
    named = {kind: names for kind, names in named.items() if names}
    return {**statement, "Principal": named} if named else None


def observe(bucket: Bucket, wanted: Json) -> Json:
    if wanted["kms_key"] and wanted["encryption"] != "aws:kms":
        raise Failure("`kms_key` needs `encryption: aws:kms`")
    if not bucket.exists():
        return {"exists": False}
    if wanted["ensure"] == "absent":
        bucket.must_be_empty()
        return {"exists": True}
    current: Json = {}
    changes, warnings = [], []

    def read(attribute: str, query: str, root: str) -> ET.Element | None:
        found = None if wanted[attribute] is None else bucket.setting(query, root)
        if found is None and wanted[attribute]:
            raise Failure(f"this service has no {query}: leave `{attribute}` out to do without")
        return found

    if (found := read("versioning", "versioning", "VersioningConfiguration")) is not None:
        current["versioning"] = found.findtext("Status") == "Enabled"
    if (found := read("encryption", "encryption", "ServerSideEncryptionConfiguration")) is not None:
        current["encryption"] = found.findtext(".//SSEAlgorithm")
        current["kms_key"] = found.findtext(".//KMSMasterKeyID")
    if (found := read("tags", "tagging", "Tagging")) is not None:
        current["tags"] = {k: v for k, v in tags_of(found).items() if not k.startswith("aws:")}
    if wanted["block_public_access"] is not None:
        found = bucket.setting("publicAccessBlock", "PublicAccessBlockConfiguration")
        if found is not None:
            blocks = {(found.findtext(name) or "").lower() == "true" for name in BLOCKS}
            current["block_public_access"] = blocks.pop() if len(blocks) == 1 else "partly"
        elif wanted["block_public_access"]:
            instead = ", so its policy and ACL are checked instead" if wanted["private"] else ""
            warnings.append(f"this service has no public access block{instead}")
    if wanted["private"]:
        statements = listed(bucket.policy().get("Statement"))
        for statement in statements:
            if without_everyone(statement, statements) != statement:
                actions = ", ".join(sorted(listed(statement.get("Action")))) or "access"
                changes.append(f"stop its policy granting everyone {actions}")
        if bucket.has_public_acl():
            changes.append("make its public ACL private")
    return {"exists": True, "current": current, "changes": changes, "warnings": warnings}


def tags_of(tagging: ET.Element) -> dict[str, str]:
    return {it.findtext("Key", ""): it.findtext("Value", "") for it in tagging.iter("Tag")}


def set_private(bucket: Bucket, wanted: Json) -> None:
    policy = bucket.policy()
    statements = listed(policy.get("Statement"))
    kept = [left for it in statements if (left := without_everyone(it, statements))]
    if kept != statements and kept:
        bucket.call("PUT", "policy", json.dumps({**policy, "Statement": kept}))
    elif kept != statements:
        bucket.call("DELETE", "policy")
    if bucket.has_public_acl():
        bucket.call("PUT", "acl", x_amz_acl="private")


def set_block(bucket: Bucket, wanted: Json) -> None:
    # Never a DELETE: a service without this setting takes that for the bucket's own.
    root = "PublicAccessBlockConfiguration"
    if bucket.setting("publicAccessBlock", root) is not None:
        value = json.dumps(wanted["block_public_access"])
        bucket.call("PUT", "publicAccessBlock", document(root, *(tag(it, value) for it in BLOCKS)))


def set_versioning(bucket: Bucket, wanted: Json) -> None:
    found = bucket.setting("versioning", "VersioningConfiguration")
    if wanted["versioning"] or (found is not None and found.findtext("Status") == "Enabled"):
        status = tag("Status", "Enabled" if wanted["versioning"] else "Suspended")
        bucket.call("PUT", "versioning", document("VersioningConfiguration", status))


def set_tags(bucket: Bucket, wanted: Json) -> None:
    found = bucket.setting("tagging", "Tagging")
    present = {} if found is None else tags_of(found)
    tags = {**{k: v for k, v in present.items() if k.startswith("aws:")}, **wanted["tags"]}
    items = (tag("Tag", tag("Key", escape(k)), tag("Value", escape(v))) for k, v in tags.items())
    if tags:
        bucket.call("PUT", "tagging", document("Tagging", tag("TagSet", *items)))
    elif present:
        bucket.call("DELETE", "tagging")


def set_encryption(bucket: Bucket, wanted: Json) -> None:
    key = tag("KMSMasterKeyID", escape(wanted["kms_key"])) if wanted["kms_key"] else ""
    how = tag("ApplyServerSideEncryptionByDefault", tag("SSEAlgorithm", wanted["encryption"]), key)
    # The rule is written as a whole, and may have more that is not declared, such as a bucket key.
    found = bucket.setting("encryption", "ServerSideEncryptionConfiguration")
    others = [
        ET.tostring(it, encoding="unicode")
        for it in ([] if found is None else found.findall("Rule/*"))
        if it.tag != "ApplyServerSideEncryptionByDefault"
    ]
    body = document("ServerSideEncryptionConfiguration", tag("Rule", how, *others))
    bucket.call("PUT", "encryption", body)


def apply(bucket: Bucket, wanted: Json, action: str, changed: set[str]) -> Json:
    if action == "remove":
        bucket.must_be_empty()
        bucket.call("DELETE")
        return {}
    if action == "create":
        bucket.create()
    failures = []
    # One setting that is refused does not hold back the others.
    for attribute, is_due, change in (
        ("private", wanted["private"], set_private),
        ("block_public_access", "block_public_access" in changed, set_block),
        ("versioning", "versioning" in changed, set_versioning),
        ("encryption", bool({"encryption", "kms_key"} & changed), set_encryption),
        ("tags", "tags" in changed, set_tags),
    ):
        try:
            if is_due:
                change(bucket, wanted)
        except Refusal as refusal:
            hint = "; turn it on in the service, or do without it" if refusal.is_unsupported else ""
            failures.append(f"`{attribute}` is not set: {refusal}{hint}")
    if not failures:
        wait_until_shown(bucket, wanted, changed)
    return {"error": "; ".join(failures) or None}


def wait_until_shown(bucket: Bucket, wanted: Json, changed: set[str]) -> None:
    """A service may give the old setting for a moment, and cm checks the bucket again at once."""
    for pause in (0.5, 1, 2, 4, 8):
        found = observe(bucket, wanted)
        current = found.get("current", {})
        is_old = any(wanted[it] not in (None, current[it]) for it in changed if it in current)
        if found["exists"] and not is_old and not found["changes"]:
            return
        time.sleep(pause)


def main() -> Json:
    request = json.load(sys.stdin)
    wanted = request["attributes"]
    try:
        bucket = Bucket(request["title"], wanted)
        if sys.argv[1] == "observe":
            return observe(bucket, wanted)
        return apply(bucket, wanted, request["action"], set(request["changed"]))
    except Failure as failure:
        return {failure.key: str(failure)}
    except (OSError, http.client.InvalidURL) as error:
        return {"error": str(error)}


if __name__ == "__main__":
    print(json.dumps(main()))
