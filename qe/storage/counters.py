"""The numbers that are never handed out twice: object ids and AUTO_INCREMENT values.

Each is saved by adding a row, since an UPDATE would conflict with any other that has committed
since its transaction began. The highest row counts, and a start deletes the others.
"""

from __future__ import annotations

import threading
from collections.abc import Callable, Sequence
from typing import NamedTuple

from analysis.catalog.schema import Storage
from qe.engines.duckdb.cursor import Cursor
from qe.storage.changes import Changes, Effects


class Saving(NamedTuple):
    sql: list[str]
    done: Callable[[], None]  # to call once it has committed


class Counters:
    def __init__(self, cursor: Cursor) -> None:
        [(next_id,)] = cursor.rows("SELECT max(id) FROM next_id")
        cursor.rows(
            f"DELETE FROM next_id WHERE id < {next_id};"
            "DELETE FROM tables WHERE rowid NOT IN"
            " (SELECT arg_max(rowid, next_value) FROM tables GROUP BY id)"
        )
        self.lock = threading.RLock()
        self.next_values: dict[int, int] = {}  # by table id, once it is known
        self._saved: dict[int, int] = {}
        self._next_id = self._saved_next_id = int(next_id)

    def new_id(self) -> int:
        with self.lock:
            self._next_id += 1
            return self._next_id - 1

    def has_given(self, id: int) -> bool:
        return id < self._next_id

    def statements(self, group: Sequence[Changes], *, with_ids: bool) -> Saving:
        """A counter may lag, as long as a row that holds the highest value is as good a record."""
        reset = {id: value for changes in group for id, value in changes.counters.items()}
        lagging = {
            id: self.next_values[id]
            for changes in group
            for id, effects in changes.effects.items()
            if self.next_values.get(id) != self._saved.get(id) and _may_lose_highest(effects)
            if id not in reset and id not in changes.dropped
        }
        next_id = self._next_id if with_ids else self._saved_next_id
        sql = [f"UPDATE tables SET next_value = {n} WHERE id = {id}" for id, n in reset.items()]
        sql += [f"INSERT INTO tables VALUES ({id}, false, {n})" for id, n in lagging.items()]
        sql += [f"INSERT INTO next_id VALUES ({next_id})"] * (next_id != self._saved_next_id)

        def done() -> None:
            self.next_values.update(reset)
            self._saved.update(lagging | reset)
            self._saved_next_id = next_id

        return Saving(sql, done)

    def save_all(self, cursor: Cursor) -> None:
        """Values that were handed out and rolled back are not used again after a clean stop."""
        if pairs := ", ".join(map(str, self.next_values.copy().items())):
            cursor.rows(
                f"UPDATE tables SET next_value = value FROM (VALUES {pairs}) known(id, value) "
                "WHERE tables.id = known.id AND next_value < value"
            )


def _may_lose_highest(effects: Effects) -> bool:
    numbered = {f"c{column.id}" for column in effects.table.columns if column.auto_increment}
    lasts = effects.table.storage is Storage.BASE
    return lasts and (effects.removes or not numbered.isdisjoint(effects.columns))
