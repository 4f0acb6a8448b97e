"""Where the rows with a key's value may be: an index in memory, built once a key is in use.

The engine's own indexes would slow every load, and make it refuse most ALTERs. This one only ever
rules rows out. It keeps those that are gone, and the engine tests the ones that it leaves.
"""

from __future__ import annotations

import threading
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import numpy.typing as npt
import pyarrow as pa

from qe.storage.delta import FIRST_NEW
from qe.storage.keys import Key, values_of

Entries = npt.NDArray[np.uint64]  # a hash in the upper half, a row id in the lower

_HALF = np.uint64(32)
_LOW = np.uint64(2**32 - 1)
_MIXER = np.uint64(0x9E3779B97F4A7C15)
_LONGEST_TAIL = 8192


@dataclass(frozen=True, slots=True)
class Candidates:
    row_ids: frozenset[int]
    tail: int | None  # and the rows from this id on


@dataclass(slots=True)
class _Recent:
    """What commits have added since the entries were read."""

    rows: dict[Hashable, tuple[int, ...]] = field(default_factory=dict)  # FIRST_NEW: in the tail
    unlisted: bool = False  # any value may be in the tail


class KeyIndex:
    def __init__(self, key: Key) -> None:
        self.key = key
        self.uses = 0
        self.read_at = 0  # the commit before which it may lack rows
        self.is_dense = True  # no row is missing, so a checkpoint leaves the ids as they are
        self.reading = threading.Lock()
        self._entries: Entries = np.empty(0, np.uint64)
        self._tail = 0
        self._recent = [_Recent(unlisted=True)]
        self._lock = threading.Lock()

    @property
    def size(self) -> int:
        return self._entries.nbytes

    @property
    def is_behind(self) -> bool:
        return any(each.unlisted or len(each.rows) > _LONGEST_TAIL for each in self._recent)

    def find(self, values: Sequence[Hashable]) -> Candidates:
        with self._lock:
            entries, tail = self._entries, self._tail
            noted = {id for each in self._recent for v in values for id in each.rows.get(v, ())}
            in_tail = FIRST_NEW in noted or any(each.unlisted for each in self._recent)
        lowest = _hashes(values)
        starts, ends = entries.searchsorted(lowest), entries.searchsorted(lowest | _LOW, "right")
        for at in (ends > starts).nonzero()[0]:
            noted.update((entries[starts[at] : ends[at]] & _LOW).tolist())
        return Candidates(frozenset(noted - {FIRST_NEW}), tail if in_tail else None)

    def note(self, rows: Mapping[Hashable, Iterable[int]] | None) -> None:
        """Before a commit can be seen. None stands for appended rows of any values."""
        with self._lock:
            recent = self._recent[-1]
            recent.unlisted |= rows is None
            if rows is None or (recent.unlisted and not self._tail and len(self._recent) == 1):
                return  # the tail is the whole table
            for value, ids in rows.items():
                known = {*recent.rows.get(value, ()), *(min(id, FIRST_NEW) for id in ids)}
                if max(known) >= self._tail:  # where a checkpoint may yet move it
                    known.add(FIRST_NEW)
                recent.rows[value] = tuple(known)

    def begin_reading(self) -> int:
        """While no commit is under way. Gives the id from which `finish_reading` needs rows."""
        with self._lock:
            self._recent.append(_Recent())
        return self._tail

    def finish_reading(self, batches: Iterable[pa.RecordBatch]) -> None:
        """Each batch has row ids, and then the key's parts."""
        tail, parts = self._tail, [np.empty(0, np.uint64)]
        for batch in filter(len, batches):
            ids = batch.column(0).to_numpy()
            tail = max(tail, int(ids.max()) + 1)
            parts.append(_hashes(values_of(batch.columns[1:])) | ids.astype(np.uint64))
        self.is_dense &= sum(map(len, parts)) == tail - self._tail
        for recent in self._recent[:-1]:
            moved = [(v, id) for v, ids in recent.rows.items() for id in ids if id < FIRST_NEW]
            moved_ids = np.array([id for _, id in moved], np.uint64)
            parts.append(_hashes([value for value, _ in moved]) | moved_ids)
        added = np.concatenate(parts)
        added.sort()
        old = self._entries
        entries = np.insert(old, old.searchsorted(added), added) if len(old) else added
        with self._lock:
            self._entries, self._tail, self._recent = entries, tail, self._recent[-1:]


def _hashes(values: Sequence[Hashable]) -> Entries:
    hashes = np.fromiter(map(hash, values), np.int64, len(values)).view(np.uint64)
    return (hashes * _MIXER) >> _HALF << _HALF
