"""What a transaction has done to the rows of one table, kept apart from it until the commit.

A delta never changes. So a savepoint is just the delta of its time, and other threads can read one.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import numpy.typing as npt
import pyarrow as pa

from qe.storage.spool import Spool

Ids = npt.NDArray[np.int64]

ROW_ID = "row_id"
FIRST_NEW = 2**54  # rows that are not stored yet are numbered from here, as the engine does
_LARGE_BYTES = 256 * 1024


@dataclass(frozen=True, slots=True)
class Run:
    """Some rows in the order of their ids. Small runs are merged, so there are only a few."""

    ids: Ids
    load: Callable[[], pa.Table]  # ROW_ID comes last
    is_large: bool = False
    live: npt.NDArray[np.bool_] | None = None  # if a later change has overtaken some

    def rows(self) -> pa.Table:
        return self.load() if self.live is None else self.load().filter(self.live)

    def live_ids(self) -> Ids:
        return self.ids if self.live is None else self.ids[self.live]

    def positions(self, ids: Ids) -> Ids:
        places = np.searchsorted(self.ids, ids).clip(max=len(self.ids) - 1)
        found: Ids = places[self.ids[places] == ids]
        return found if self.live is None else found[self.live[found]]

    def without(self, ids: Ids) -> Run:
        if not len(positions := self.positions(ids)):
            return self
        live = np.ones(len(self.ids), np.bool_) if self.live is None else self.live.copy()
        live[positions] = False
        return replace(self, live=live)


@dataclass(frozen=True, slots=True)
class Delta:
    schema: pa.Schema  # the table's columns, and ROW_ID
    runs: tuple[Run, ...] = ()  # whole rows, new or changed
    removals: tuple[Run, ...] = ()  # stored rows, with ROW_ID alone
    next_id: int = FIRST_NEW
    rewrites: bool = False  # whether a row has been changed, so that runs are out of order

    def new_ids(self, count: int) -> Ids:
        return np.arange(self.next_id, self.next_id + count)

    def appended(self, rows: pa.Table, spool: Spool) -> Delta:
        runs = _extended(self.runs, self._whole(rows, self.new_ids(len(rows))), spool)
        return replace(self, runs=runs, next_id=self.next_id + len(rows))

    def modified(self, ids: Ids, rows: pa.Table, spool: Spool) -> Delta:
        runs = _extended([run.without(ids) for run in self.runs], self._whole(rows, ids), spool)
        return replace(self, runs=runs, rewrites=True)

    def removed(self, ids: Ids, spool: Spool) -> Delta:
        removals = _extended(self.removals, pa.table({ROW_ID: ids[ids < FIRST_NEW]}), spool)
        return replace(self, runs=tuple(run.without(ids) for run in self.runs), removals=removals)

    def _whole(self, rows: pa.Table, ids: Ids) -> pa.Table:
        columns = [rows[name] for name in self.schema.names[:-1]]
        return pa.Table.from_arrays([*columns, pa.array(ids)], schema=self.schema)

    @property
    def size(self) -> int:
        return sum(len(run.ids) for run in (*self.runs, *self.removals))

    def hidden(self) -> Ids:
        """The stored rows that it removes or replaces."""
        runs = (*self.removals, *(self.runs if self.rewrites else ()))
        ids = np.concatenate([np.empty(0, np.int64), *(run.live_ids() for run in runs)])
        return ids[ids < FIRST_NEW]

    def among(self, ids: Ids) -> tuple[list[pa.Table], set[int]]:
        """Its rows with these ids, and which of the ids it has anything to say of."""
        rows, known = [], set()
        for run in (*self.runs, *self.removals):
            if len(positions := run.positions(ids)):
                known.update(run.ids[positions].tolist())
                rows += [run.load().take(positions)] * any(run is each for each in self.runs)
        return rows, known


@dataclass(frozen=True, slots=True)
class Pieces:
    """Rows that the engine can scan any number of times, without their being in memory."""

    schema: pa.Schema
    loads: Sequence[Callable[[], pa.Table]]

    def __iter__(self) -> Iterator[pa.RecordBatch]:
        for load in self.loads:
            yield from load().to_batches()


def _extended(runs: Sequence[Run], rows: pa.Table, spool: Spool) -> tuple[Run, ...]:
    if not len(rows):
        return tuple(runs)
    kept = list(runs)
    while kept and not kept[-1].is_large and len(kept[-1].ids) <= 2 * len(rows) < 2**16:
        rows = pa.concat_tables([kept.pop().rows(), rows]).combine_chunks()
    ids = rows[ROW_ID].to_numpy()
    if len(ids) > 1 and (ids[1:] < ids[:-1]).any():
        order = ids.argsort()
        ids, rows = ids[order], rows.take(order)
    is_large = rows.get_total_buffer_size() > _LARGE_BYTES
    return (*kept, Run(ids, spool.append(rows) if is_large else lambda: rows, is_large))
