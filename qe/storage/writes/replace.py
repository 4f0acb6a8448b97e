"""REPLACE: each row removes those in its way, be they stored or earlier in the statement."""

from __future__ import annotations

import pyarrow as pa

from qe.storage.arrays import differing, take, without
from qe.storage.locks import Mode
from qe.storage.writes.clashes import Clashes, Owner
from qe.storage.writes.table import WrittenTable


def replace_rows(table: WrittenTable, rows: pa.Table) -> None:
    keys = table.target.keys
    clashes = Clashes(table, keys, rows, Mode.EXCLUSIVE)
    removed: set[Owner] = set()
    homes: dict[int, int] = {}  # a row takes the place of the first stored one that it removes
    overwritten: dict[int, Owner] = {}
    for position in clashes.positions:
        for key, owner in clashes.holders(position):
            clashes.vacate(owner)
            removed.add(owner)
            if (home := owner if owner >= 0 else homes.get(~owner)) is not None:
                homes.setdefault(position, home)
            if key is keys[-1]:
                overwritten[position] = owner
        clashes.admit(position)
    table.report.deleted += len(removed) - _identical(table, rows, overwritten)
    homes = {position: home for position, home in homes.items() if ~position not in removed}
    table.remove(sorted({owner for owner in removed if owner >= 0} - set(homes.values())))
    row_ids = pa.chunked_array([list(homes.values())], pa.int64())
    table.modify(row_ids, take(rows, homes), table.column_names)
    table.append(without(rows, [*homes, *(~owner for owner in removed if owner < 0)]))


def _identical(table: WrittenTable, rows: pa.Table, overwritten: dict[int, Owner]) -> int:
    """MySQL updates the row met on the last key, and counts no deletion if nothing changes."""
    if not overwritten:
        return 0
    old = table.rows_of(list(overwritten.values()), rows)
    return len(overwritten) - int(differing(old, take(rows, overwritten), table.column_names).sum())
