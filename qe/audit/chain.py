"""Each record ends with a seal: its number, and a hash of itself and of the seal before it."""

from __future__ import annotations

import hashlib
import hmac
import mmap
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import orjson

_SEAL = re.compile(rb',"seq":([0-9]{1,18}),"key_id":"([0-9a-f]*)","hash":"([0-9a-f]{64})"\}\n?\Z')
_SEAL_BYTES = 128
_SHORTEST_KEY = 16


class Head(NamedTuple):
    """A record's place in the chain. It vouches for that record and all before it."""

    seq: int = 0
    hash: str = ""

    def __str__(self) -> str:
        return f"{self.seq}:{self.hash}"

    @classmethod
    def parse(cls, text: str) -> Head:
        if found := re.fullmatch("([0-9]{1,18}):([0-9a-f]{64})", text.strip().lower()):
            return cls(int(found[1]), found[2])
        raise ValueError(f"{text!r} is not a head: write it as --verify prints it")


class Key:
    """Without a secret, anybody can compute the hashes."""

    def __init__(self, secret: bytes = b"") -> None:
        self._start = hmac.new(secret, digestmod="sha256") if secret else hashlib.sha256()
        self.id = self.hash(b"key_id")[:8] if secret else ""

    @classmethod
    def read(cls, path: Path) -> Key:
        """Raises ValueError. Blanks around the secret, which editors change, are left out."""
        try:
            secret = path.read_bytes().strip()
        except OSError as error:
            raise ValueError(f"cannot read the audit key {path}: {error.strerror}") from None
        if len(secret) < _SHORTEST_KEY:
            raise ValueError(f"the audit key {path} is shorter than {_SHORTEST_KEY} bytes")
        return cls(secret)

    def hash(self, data: bytes) -> str:
        state = self._start.copy()
        state.update(data)
        return state.hexdigest()


class Seal(NamedTuple):
    head: Head
    key_id: str
    covered: bytes  # its line, up to the hash

    def follows(self, previous: Head, torn: bytes, key: Key) -> bool:
        return key.hash(previous.hash.encode() + torn + self.covered) == self.head.hash


def seal_of(line: bytes) -> Seal | None:
    found = _SEAL.search(line, max(0, len(line) - _SEAL_BYTES))
    if found is None:
        return None
    return Seal(Head(int(found[1]), found[3].decode()), found[2].decode(), line[: found.start(3)])


def record_of(line: bytes) -> dict[str, object] | None:
    """None for a line that a crash tore."""
    try:
        record = orjson.loads(line)
    except orjson.JSONDecodeError:
        return None
    return record if isinstance(record, dict) else None


class Chain:
    """Goes on from the end of the files. The next seal covers any torn lines there too."""

    def __init__(self, files: Sequence[Path], key: Key) -> None:
        self._key = key
        self._ending = b',"seq":%d,"key_id":"' + key.id.encode() + b'","hash":"'
        self.last_line, self._torn = last_record(files)
        seal = seal_of(self.last_line)
        self.head = seal.head if seal else Head()

    def sealed(self, line: bytes) -> tuple[bytes, Head]:
        """The line as the next record. It counts once it is `written`."""
        seq = self.head.seq + 1
        covered = line[:-2] + self._ending % seq
        hash = self._key.hash(self.head.hash.encode() + self._torn + covered)
        return b'%b%b"}\n' % (covered, hash.encode()), Head(seq, hash)

    def written(self, head: Head) -> None:
        self.head, self._torn = head, b""


def last_record(files: Sequence[Path]) -> tuple[bytes, bytes]:
    """Its line, and the torn ones after it."""
    torn = b""
    for line in _lines_backwards(files):
        if record_of(line) is not None:
            return line, torn
        torn = line + torn
    return b"", torn


def _lines_backwards(files: Sequence[Path]) -> Iterator[bytes]:
    for path in reversed(files):
        if end := path.stat().st_size:
            with path.open("rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as data:
                while end:
                    start = data.rfind(b"\n", 0, end - 1) + 1
                    yield data[start:end]
                    end = start
