#!/usr/bin/env python3
"""Verifies a wren audit log, using only FORMAT.md and none of wren's code.

Usage: verify.py LOG KEY [CHECKPOINT_OR_SAVED_REPLY ...]
Exits 0 if intact, 1 if not, 2 if it could not check. Needs `pip install cryptography rfc8785`.
LOG is one file: made by `wren audit copy`, or left by a server that has stopped.
"""

import base64
import hashlib
import json
import re
import sqlite3
import sys
from pathlib import Path
from typing import Any

import rfc8785
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
from cryptography.hazmat.primitives.serialization import load_pem_public_key

TABLE = (
    "CREATE TABLE records (seq INTEGER PRIMARY KEY, record TEXT NOT NULL, "
    "signature TEXT NOT NULL, salt TEXT, request TEXT, erased_by INTEGER)"
)
MALFORMED = (ValueError, TypeError, KeyError, AttributeError, sqlite3.DatabaseError)
Json = dict[str, Any]


class NotIntact(Exception):
    pass


def require(holds: object, fault: str) -> None:
    if not holds:
        raise NotIntact(fault)


def encode(value: bytes) -> str:
    return base64.urlsafe_b64encode(value).decode().rstrip("=")


def decode(text: str) -> bytes:
    value = base64.urlsafe_b64decode(text + "==")
    if encode(value) != text:
        raise ValueError("not canonical base64url")
    return value


def digest(*parts: bytes) -> str:
    return encode(hashlib.sha256(b"".join(parts)).digest())


def signed_by(key: Ed25519PublicKey, purpose: str, payload: Json, signature: str) -> bool:
    kind = f"application/vnd.wren.audit.{purpose}.v1+json".encode()
    body = rfc8785.dumps(payload)
    try:
        key.verify(decode(signature), b"DSSEv1 %d %b %d %b" % (len(kind), kind, len(body), body))
    except InvalidSignature:
        return False
    return True


def statement_of(text: str) -> Json:
    record = json.loads(text)
    copied = {name: record[name] for name in ("log", "seq", "request", "reply") if name in record}
    return {"hash": digest(text.encode()), **copied}


class Chain:
    def __init__(self) -> None:
        self.length = 0
        self.log: str | None = None
        self.head: str | None = None
        self.keys: list[Ed25519PublicKey] = []
        # Rows seen to be erased, by the erasure record that must still account for them.
        self.erased: dict[int, list[int]] = {}

    def add(self, seq: int, text: str, signature: str, *side: Any) -> None:
        name = f"record {self.length + 1}"
        require(seq == self.length + 1, f"{name} is missing")
        record, statement = json.loads(text), statement_of(text)
        self.log = self.log or record["log"]
        if record["kind"] == "key":
            self.change_key(record)
        require(self.keys, f"{name} has no key")
        key = self.keys[-1]
        key_id = hashlib.sha256(key.public_bytes_raw()).hexdigest()[:32]
        require(record["key"] == key_id, f"{name} names the wrong key")
        require(signed_by(key, "statement", statement, signature), f"{name} has a false signature")
        place = (record["seq"], record["log"], record.get("prev"))
        require(place == (seq, self.log, self.head), f"{name} does not follow the one before")
        self.check_side_cells(record, *side)
        ranges = record["data"]["records"] if record["kind"] == "erasure" else []
        listed = [each for first, last in ranges for each in range(first, last + 1)]
        differing = set(listed) ^ set(self.erased.pop(seq, []))
        require(not differing, f"record {min(differing, default=0)} disagrees with erasure {seq}")
        self.length, self.head = seq, statement["hash"]

    def change_key(self, record: Json) -> None:
        data, seq = record["data"], record["seq"]
        if self.keys:
            handover = {name: record[name] for name in ("log", "prev", "seq")}
            handover["public_key"] = data["public_key"]
            endorsed = signed_by(self.keys[-1], "handover", handover, data["endorsement"])
            require(endorsed, f"record {seq} brings in a key that was not signed in")
        self.keys.append(Ed25519PublicKey.from_public_bytes(decode(data["public_key"])))

    def check_side_cells(self, record: Json, salt: Any, request: Any, erased_by: Any) -> None:
        fault = f"record {record['seq']} has the wrong request text, salt or erasure mark"
        if "request" not in record:
            require((salt, request, erased_by) == (None, None, None), fault)
        elif erased_by is None:
            require(digest(decode(salt), b"request", request.encode()) == record["request"], fault)
        else:
            require((salt, request) == (None, None) and isinstance(erased_by, int), fault)
            self.erased.setdefault(erased_by, []).append(record["seq"])


def walk(db: sqlite3.Connection, trusted: list[Ed25519PublicKey]) -> Chain:
    chain = Chain()
    try:
        tables = db.execute("SELECT sql FROM sqlite_master").fetchall()
        version = db.execute("PRAGMA user_version").fetchone()
        require((tables, version) == ([(TABLE,)], (1,)), "this is not a log of format 1")
        for row in db.execute("SELECT * FROM records ORDER BY seq"):
            chain.add(*row)
        require(db.execute("PRAGMA quick_check").fetchone() == ("ok",), "the file is damaged")
    except MALFORMED as error:
        raise NotIntact(f"record {chain.length + 1} is malformed") from error
    unexplained = [seq for rows in chain.erased.values() for seq in rows]
    require(not unexplained, f"record {min(unexplained, default=0)} was erased off the record")
    require(any(key in trusted for key in chain.keys), "record 1 is not signed by a trusted key")
    return chain


def unique(pairs: list[tuple[str, Any]]) -> Json:
    require(len(dict(pairs)) == len(pairs), "a saved file repeats a key")
    return dict(pairs)


def number(text: str) -> float:
    """Canonical JSON has only doubles. A whole number that one would round was not signed."""
    require(rfc8785.dumps(float(text)).decode() == text, "a saved file has a changed number")
    return float(text)


def check_witness(db: sqlite3.Connection, chain: Chain, path: Path) -> None:
    saved = json.loads(path.read_bytes(), object_pairs_hook=unique, parse_int=number)
    is_reply = "receipt" in saved
    statement = saved.pop("receipt") if is_reply else saved
    signature, salt = statement.pop("signature"), statement.pop("salt", None)
    genuine = any(signed_by(key, "statement", statement, signature) for key in chain.keys)
    require(genuine, f"{path} is not signed by a key of this log")
    if is_reply:
        reply = digest(decode(salt), b"reply", rfc8785.dumps(saved))
        require(reply == statement["reply"], f"{path} is not the reply that was signed")
    row = db.execute("SELECT record FROM records WHERE seq = ?", [statement["seq"]]).fetchone()
    require(row, f"record {chain.length + 1} is missing, as {path} shows")
    require(statement_of(row[0]) == statement, f"record {statement['seq']:.0f} differs from {path}")


def main(log: Path, key: Path, *witnesses: Path) -> int:
    blocks = re.findall(rb"-----BEGIN.*?-----END[^\n]*", key.read_bytes(), re.DOTALL)
    keys = [load_pem_public_key(block) for block in blocks]
    trusted = [each for each in keys if isinstance(each, Ed25519PublicKey)]
    if not trusted:
        raise ValueError(f"{key} holds no Ed25519 public key")
    if Path(f"{log}-wal").exists():
        raise ValueError(f"{log} has a -wal file; check a copy made by `wren audit copy`")
    db = sqlite3.connect(f"{log.resolve(strict=True).as_uri()}?immutable=1", uri=True)
    try:
        chain = walk(db, trusted)
        for witness in witnesses:
            check_witness(db, chain, witness)
    except NotIntact as fault:
        print(f"NOT INTACT: {fault}")
        return 1
    print(f"INTACT: {chain.length} records")
    return 0


if __name__ == "__main__":
    if len(sys.argv) < 3:
        print(__doc__, file=sys.stderr)
        sys.exit(2)
    try:
        sys.exit(main(*map(Path, sys.argv[1:])))
    except (OSError, *MALFORMED) as error:
        print(f"could not check: {error}", file=sys.stderr)
        sys.exit(2)
