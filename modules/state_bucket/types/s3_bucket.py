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
import json
import re
import ssl
import sys
import time
import xml.etree.ElementTree as ET
from typing import Any
from urllib.parse import quote, urlsplit
from xml.sax.saxutils import escape

Json = dict[str, Any]

BLOCKS = ("BlockPublicAcls", "IgnorePublicAcls", "BlockPublicPolicy", "RestrictPublicBuckets")
EVERYONE = ("/AllUsers", "/AuthenticatedUsers")
# Condition keys that say who is asking, unlike those such as s3:prefix that say what for.
CALLER_KEY = re.compile(
    r"aws:(source(ip|vpce?|arn|account|owner|orgid)|principal(arn|account|orgid)|userid)",
    re.IGNORECASE,
)
# A wildcard at the start or in an ARN's account, every address, or nobody in particular.
ANYBODY = re.compile(r"[*?]|arn:([^:]*:){0,3}[^:]*[*?]|.*/0$|anonymous$", re.IGNORECASE)
EQUALITY = re.compile(r"(ForAnyValue:)?(String(Equals|Like)|Arn(Equals|Like)|IpAddress)")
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
        self.tls = None
        if self.url.scheme == "https":
            try:
                self.tls = ssl.create_default_context(cafile=self.ca_file)
            except OSError as error:
                kind = Missing if isinstance(error, FileNotFoundError) else Failure
                raise kind(f"cannot read the CA in {self.ca_file}: {error}") from None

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
        for pause in (0.5, 2, 0):
            status, answer = self.exchange(method, canonical, body.encode(), headers)
            if status < 300:
                return answer
            refusal = Refusal(f"{method} /{self.name}?{query}".rstrip("?"), status, answer)
            if status not in (500, 502, 503, 504) and refusal.code != "OperationAborted":
                break
            time.sleep(pause)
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


def names_its_callers(statement: Json) -> bool:
    return any(
        EQUALITY.fullmatch(operator)
        and CALLER_KEY.fullmatch(key)
        and not any(ANYBODY.match(str(it)) for it in listed(values))
        for operator, tests in statement.get("Condition", {}).items()
        for key, values in tests.items()
    )


def without_everyone(statement: Json) -> Json | None:
    """What is left of a statement once it grants nothing to the public."""
    if statement.get("Effect") != "Allow" or names_its_callers(statement):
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
        for statement in listed(bucket.policy().get("Statement")):
            if without_everyone(statement) != statement:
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
    kept = [it for it in map(without_everyone, statements) if it]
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
    body = document("ServerSideEncryptionConfiguration", tag("Rule", how))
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
    return {"error": "; ".join(failures) or None}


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
