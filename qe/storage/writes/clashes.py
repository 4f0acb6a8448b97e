"""Which incoming rows meet on a unique key, with stored rows or with each other.

The engine finds the rows that are involved at all. Their fate depends on their order, so it is
then played out here, on numbers alone.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TypeAlias

import pyarrow as pa

from analysis.statements.writes.bound import UniqueKey
from qe.engines.duckdb.types import quote
from qe.storage.locks import Mode
from qe.storage.writes.table import WrittenTable, numbered

# A stored row's id, or `~position` for an incoming row.
Owner: TypeAlias = int


def _key_names(key: UniqueKey) -> list[str]:
    return [f"k{i}" for i in range(len(key.parts))]


def held_sql(table: WrittenTable, key: UniqueKey, incoming: str, stored: str, equal: str) -> str:
    """Each incoming row whose key a stored row has, and that row."""
    condition = " AND ".join(f"new.{name} {equal} old.{name}" for name in _key_names(key))
    return (
        f"SELECT new.rowid AS position, old.rowid AS slot FROM ({table.keys_of(key, stored)}) old "
        f"JOIN ({table.keys_of(key, incoming)}) new ON {condition}"
    )


def repeats_sql(table: WrittenTable, key: UniqueKey, incoming: str) -> str:
    """Each incoming row that shares its key with another, and the first of them."""
    names = _key_names(key)
    keys = table.keys_of(key, incoming)
    repeated = f"SELECT min(rowid) AS first, {', '.join(names)} FROM ({keys}) GROUP BY ALL"
    return (
        f"SELECT rowid AS position, ~first AS slot FROM ({keys}) "
        f"JOIN ({repeated} HAVING count(*) > 1) USING ({', '.join(names)})"
    )


class Clashes:
    def __init__(
        self, table: WrittenTable, keys: Sequence[UniqueKey], rows: pa.Table, mode: Mode
    ) -> None:
        """The stored rows that are met are locked in that mode."""
        self._keys = keys
        # A slot stands for one value of a key: the stored row that has it, or else the first
        # incoming one.
        self._slots = [_slots(table, key, rows) for key in keys]
        table.lock((slot for slots in self._slots for slot in slots.values() if slot >= 0), mode)
        self._taken: list[dict[Owner, Owner]] = [{} for _ in keys]
        self._gone: set[Owner] = set()
        self.positions = sorted({position for slots in self._slots for position in slots})

    def holders(self, position: int) -> Iterator[tuple[UniqueKey, Owner]]:
        """The rows that stand in the way of an incoming one, in the order of the keys."""
        for key, slots, taken in zip(self._keys, self._slots, self._taken, strict=True):
            if (slot := slots.get(position)) is not None:
                owner = taken.get(slot, slot if slot >= 0 else None)
                if owner is not None and owner not in self._gone:
                    yield key, owner

    def refused(self) -> Iterator[tuple[int, UniqueKey, Owner]]:
        """Admit the rows in turn. Give those that cannot be, each with the first in its way."""
        for position in self.positions:
            if holder := next(self.holders(position), None):
                yield position, *holder
            else:
                self.admit(position)

    def admit(self, position: int) -> None:
        for slots, taken in zip(self._slots, self._taken, strict=True):
            if position in slots:
                taken[slots[position]] = ~position

    def vacate(self, owner: Owner) -> None:
        self._gone.add(owner)


def blocked_moves(
    table: WrittenTable, keys: Sequence[UniqueKey], row_ids: pa.ChunkedArray, rows: pa.Table
) -> list[tuple[int, UniqueKey]]:
    """Rows move one after another, so a key is free only if its holder has moved already."""
    clashes = Clashes(table, keys, rows, Mode.SHARED)
    blocked: list[tuple[int, UniqueKey]] = []
    for position, row_id in enumerate(row_ids.to_pylist() if clashes.positions else ()):
        held = [key for key, owner in clashes.holders(position) if owner != row_id]
        if held:
            blocked.append((position, held[0]))
        else:
            clashes.vacate(row_id)
            clashes.admit(position)
    return blocked


def _slots(table: WrittenTable, key: UniqueKey, rows: pa.Table) -> dict[int, Owner]:
    view, plain = table.view, table.plain_columns(key)
    if not rows.num_rows or any(rows[name].null_count == rows.num_rows for name in plain or ()):
        return {}
    slots: dict[int, Owner] = {}
    sought = table.sought(key, rows)
    if sought:
        distinct = len(set(sought[0].values)) == len(sought[0].values)
    else:
        distinct = plain is not None and _all_distinct(rows.select(plain))
    if not distinct:
        slots.update(view.rows(repeats_sql(table, key, "incoming"), numbered(rows)))
    if sought and view.lacks(sought[0]):
        return slots
    if plain and rows.num_rows == 1 and (condition := _equal_to(rows.select(plain))):
        return dict(view.rows(f"SELECT 0, rowid FROM {table.name} WHERE {condition}", {}, sought))
    slots.update(
        view.rows(held_sql(table, key, "incoming", table.name, "="), numbered(rows), sought)
    )
    return slots


def _equal_to(row: pa.Table) -> str | None:
    """A filter for one key of the usual types: it is planned much sooner than a join."""
    terms = []
    for name, column in zip(row.column_names, row.columns, strict=True):
        if pa.types.is_integer(column.type):
            terms.append(f"{name} = {column[0].as_py()}")
        elif pa.types.is_string(column.type):
            terms.append(f"{name} = {quote(column[0].as_py())}")
        else:
            return None
    return " AND ".join(terms)


def _all_distinct(keys: pa.Table) -> bool:
    if any(pa.types.is_floating(type) for type in keys.schema.types):
        return False  # Arrow tells 0 from -0
    groups = keys.group_by(keys.column_names, use_threads=False).aggregate([])
    return bool(groups.num_rows == keys.num_rows)
