"""Checking the chain from its first record to its last."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from qe.audit.chain import Head, Key, Seal, record_of, seal_of
from qe.audit.files import CURRENT, flows_file
from qe.audit.index import Index
from qe.audit.retention import RETENTION, deleted_head, flows_are_as_told

_RETENTION = f'"stmt_type":"{RETENTION}"'.encode()
_STRING = re.compile(rb'"(?:[^"\\]|\\.?)*+(?:"|\Z)', re.DOTALL)


class Broken(Exception):
    """Names the first record that is not as it was written."""


@dataclass(slots=True)
class Verdict:
    head: Head = field(default_factory=Head)
    first: int = 0  # those before it went by retention
    unsealed: int = 0
    keyless: int = 0
    torn: int = 0


@dataclass(frozen=True, slots=True)
class _Line:
    file: str
    number: int
    text: bytes

    def __str__(self) -> str:
        query_id = (record_of(self.text) or {}).get("query_id")
        return f"{self.file} line {self.number}" + f" (query_id {query_id})" * bool(query_id)


def verify(
    folder: Path, files: Sequence[Path], keys: Sequence[Key], earlier: Head | None
) -> Verdict:
    """Raises `Broken`. `earlier` is a head that the chain must still pass through."""
    walk = _Walk(folder, files, keys, earlier)
    for line in _lines(files):
        walk.take(line)
    return walk.finish()


def verify_index(folder: Path, files: Sequence[Path], scratch: Path) -> None:
    """Reviews read the index, so an edit there would serve as well as one of the log."""
    index = Index(folder)
    for path in files:
        with path.open("rb") as file:
            for segment in index.segments(file):
                if not index.agrees(file, segment, scratch):
                    raise Broken(
                        f"{segment.path} differs from the log; delete it to have it remade"
                    )


class _Walk:
    def __init__(
        self, folder: Path, files: Sequence[Path], keys: Sequence[Key], earlier: Head | None
    ) -> None:
        self._folder, self._files, self._earlier = folder, files, earlier
        self._flows_told: dict[str, object] | None = None  # by the last record of retention
        self._keys = {key.id: key for key in (Key(), *keys)}
        self._wants_key = bool(keys)
        self._keyed = False
        self._torn: list[_Line] = []
        self._verdict = Verdict()

    def take(self, line: _Line) -> None:
        verdict = self._verdict
        if seal := seal_of(line.text):
            if not verdict.first:
                self._begin(seal, line)
            self._check(seal, line)
            verdict.head = seal.head
            if _RETENTION in line.text:
                self._flows_told = record_of(line.text)
        elif record_of(line.text) is None:
            self._torn.append(line)
            verdict.torn += 1
            return
        elif verdict.first or b',"account_id":' in line.text:  # which came with the seals
            raise Broken(f"record {verdict.head.seq + 1}, {line}, was changed or added: no seal")
        else:
            verdict.unsealed += 1
        self._torn.clear()

    def _begin(self, seal: Seal, line: _Line) -> None:
        verdict, seq = self._verdict, seal.head.seq
        verdict.first = seq
        if seq == 1:
            return
        verdict.head = max((head for head in self._deleted() if head.seq < seq), default=Head())
        if verdict.unsealed:
            raise Broken(f"record {verdict.head.seq + 1} has lost its seal, before {line}")

    def _check(self, seal: Seal, line: _Line) -> None:
        previous, seq = self._verdict.head, seal.head.seq
        if (key := self._keys.get(seal.key_id)) is None:
            raise Broken(
                f"record {seq}, {line}, is sealed with another key ({seal.key_id}): "
                "name it with --key-file, or with audit_key_file in --conf"
            )
        if seq != previous.seq + 1:
            if self._torn and seq == previous.seq + 1 + len(self._torn):
                raise Broken(f"record {previous.seq + 1}, {self._torn[0]}, was changed")
            raise Broken(f"record {previous.seq + 1} was removed or moved: {line} is record {seq}")
        if not seal.follows(previous, b"".join(each.text for each in self._torn), key):
            if self._torn and seal.follows(previous, b"", key):
                raise Broken(f"{self._torn[0]} was added before record {seq}")
            raise Broken(f"record {seq}, {line}, was changed")
        if self._earlier and self._earlier.seq == seq and self._earlier != seal.head:
            raise Broken(f"record {seq}, {line}, is not the given head: the log was rewritten")
        self._keyed = bool(key.id)
        self._verdict.keyless += not key.id

    def finish(self) -> Verdict:
        verdict, earlier = self._verdict, self._earlier
        if damaged := next((each for each in self._torn if _has_ending(each.text)), None):
            raise Broken(f"record {verdict.head.seq + 1}, {damaged}, was changed")
        if earlier and earlier.seq > verdict.head.seq:
            lost = f"record {verdict.head.seq + 1} and those after it were removed"
            raise Broken(f"{lost}: the log is cut off before the given head, record {earlier.seq}")
        if earlier and earlier.seq < verdict.first and earlier not in self._deleted():
            raise Broken(f"record {earlier.seq}, the given head, is older than the first one kept")
        if self._wants_key and not self._keyed:
            raise Broken("the last record is not sealed with the key")
        if self._flows_told and not flows_are_as_told(self._folder, self._flows_told):
            raise Broken(f"{flows_file(self._folder)} is not as retention left it")
        return verdict

    def _deleted(self) -> Iterator[Head]:
        """The last seals of the files that retention has deleted."""
        lines = (each.text for each in _lines(self._files) if _RETENTION in each.text)
        return filter(None, (deleted_head(record_of(text) or {}) for text in lines))


def _has_ending(line: bytes) -> bool:
    """A crash leaves the beginning of a line, whose first brace is never closed."""
    structure = _STRING.sub(b"", line)
    return structure.count(b"{") <= structure.count(b"}")


def _lines(files: Sequence[Path]) -> Iterator[_Line]:
    for path in files:
        name = path.name if path.name.startswith(CURRENT) else CURRENT
        with path.open("rb") as lines:
            for number, text in enumerate(lines, 1):
                yield _Line(name, number, text)
                if not text.endswith(b"\n"):  # the server may be writing the rest
                    break
