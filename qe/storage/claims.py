"""The locks of one transaction.

A statement reads, and then claims what it has read, without waiting. If something is taken or has
changed meanwhile, `Again` undoes the attempt, and the statement waits and starts over. It keeps
its rows while it waits, but not its keys and ranges: whoever it waits for may still need those.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from typing import NamedTuple

from analysis.catalog.schema import Table
from qe.engines.duckdb.cursor import Interrupts
from qe.storage.locks import LockManager, Mode

MOST_ROW_LOCKS = 100_000  # in one table; past that, the table is taken
_MOST_REMEMBERED = 2_000  # of a commit's rows and keys; past that, its tables count as changed

# What of a table can be locked, beside the values of a key, which go by the key's SQL.
DEFINITION = "definition"  # shared by all that lock anything of it
ROWS = "rows"  # all of them
ROW = "row"
UNSEEN = "unseen"  # rows that no range is tested on: the engine's own, or a whole table's
_ANY = "any"  # never locked, but changed by each commit

_INTENTIONS = {Mode.SHARED: Mode.SOME_SHARED, Mode.EXCLUSIVE: Mode.SOME_EXCLUSIVE}


class Name(NamedTuple):
    table_id: int
    kind: str
    value: Hashable = None


class Again(Exception):
    """Start the attempt over, once these have been had. Unless `kept`, they are let go at once."""

    def __init__(
        self, names: Sequence[Hashable] = (), mode: Mode = Mode.SHARED, *, kept: bool = False
    ) -> None:
        self.names, self.mode, self.kept = names, mode, kept


class Claims:
    def __init__(
        self, manager: LockManager, interrupts: Interrupts, covered: Mapping[int, bool]
    ) -> None:
        """`covered` are the tables that LOCK TABLES holds for this connection."""
        self._wait_seconds: float = 0
        self._manager = manager
        self._interrupts = interrupts
        self._covered = covered
        self._held: dict[Hashable, int] = {}
        self._counts: Counter[tuple[int, str]] = Counter()
        self._since = manager.clock
        self._provisional: list[Hashable] = []  # the statement's keys and ranges
        self._unneeded: set[Hashable] = set()  # rows that only an earlier attempt asked for
        self._taken_now: list[Hashable] = []

    # Attempts

    def begin_statement(self, wait_seconds: float) -> None:
        self._wait_seconds = wait_seconds
        self._provisional, self._unneeded, self._taken_now = [], set(), []

    def confirm(self) -> None:
        """What has been claimed so far stays, whatever the statement waits for next."""
        self._provisional = []

    def begin_attempt(self) -> None:
        self._unneeded.update(self._taken_now)
        self._taken_now = []
        self._since = self._manager.clock

    def end_attempts(self) -> None:
        self.let_go(self._unneeded)
        self._unneeded, self._taken_now = set(), []

    def recover(self, again: Again) -> None:
        self._interrupts.check()
        if again.names:
            self.withdraw()
        for name in again.names:
            is_new = name not in self._held
            self.wait_for(name, again.mode)
            if is_new and not again.kept:
                self.let_go([name])
            elif is_new and isinstance(name, Name) and name.kind == ROW:
                self._taken_now.append(name)

    def withdraw(self) -> None:
        self.let_go(self._provisional)
        self._provisional = []

    # Tables

    def open(self, table: Table) -> None:
        """Keep its definition as it is."""
        name = Name(table.id, DEFINITION)
        if table.id not in self._covered and name not in self._held:
            self.wait_for(name, Mode.SHARED)

    def holds_table(self, table: Table, mode: Mode = Mode.EXCLUSIVE) -> bool:
        enough = mode | Mode.EXCLUSIVE
        return bool(
            table.id in self._covered
            or self._held.get(Name(table.id, ROWS), 0) & enough
            or self._held.get(Name(table.id, DEFINITION), 0) & Mode.EXCLUSIVE
        )

    def table(self, table: Table, mode: Mode, *, if_free: bool = False) -> bool:
        wanted = [(Name(table.id, ROWS), mode)]
        wanted += [(Name(table.id, UNSEEN), Mode.SOME_EXCLUSIVE)] * (mode is Mode.EXCLUSIVE)
        had_it = self.holds_table(table, mode)
        if had_it and Name(table.id, ROWS) not in self._held:
            return True
        if if_free and self._manager.is_in_use(self, [name for name, _ in wanted]):
            return False
        for name, each_mode in wanted:
            if self._take([name], each_mode):
                raise Again([name], each_mode, kept=True)
        if not had_it:
            self._require_unchanged([Name(table.id, _ANY)])
        return True

    def intend(self, table: Table, mode: Mode = Mode.EXCLUSIVE) -> bool:
        """Prepare to lock some of its rows. False if there is no need to."""
        if self.holds_table(table, mode):
            return False
        name = Name(table.id, ROWS)
        if self._take([name], _INTENTIONS[mode]):
            raise Again([name], _INTENTIONS[mode], kept=True)
        return True

    # Rows, keys and ranges

    def rows(self, table: Table, row_ids: Collection[int], mode: Mode) -> None:
        """Stored rows that this attempt has read."""
        if not row_ids or not self._goes_by_row(table, ROW, len(row_ids), mode):
            return
        names = [Name(table.id, ROW, row_id) for row_id in sorted(row_ids)]
        self._unneeded.difference_update(names)
        new = [name for name in names if name not in self._held]
        self._counts[table.id, ROW] += len(new)
        left = self._take(names, mode)
        self._taken_now += [name for name in new if name in self._held]
        if left:
            raise Again(left, mode, kept=True)
        self._require_unchanged([Name(table.id, ROWS), *new] if new else [])

    def keys(self, table: Table, key: str, values: Collection[Hashable]) -> None:
        """Values that this attempt has found free, and now gives to rows."""
        if not values or not self._goes_by_row(table, key, len(values), Mode.EXCLUSIVE):
            return
        new = [name for value in values if (name := Name(table.id, key, value)) not in self._held]
        self._counts[table.id, key] += len(new)
        left = self._take(new, Mode.EXCLUSIVE)
        self._provisional += new[: len(new) - len(left)]
        if left:
            raise Again(left[:1])
        self._require_unchanged([Name(table.id, ROWS), *new] if new else [])

    def await_keys(self, table: Table, key: str, values: Iterable[Hashable]) -> None:
        """Make sure that no row with one of these values is on its way."""
        if not self.holds_table(table, Mode.SHARED):
            names = [n for value in values if (n := Name(table.id, key, value)) not in self._held]
            left = self._take(names, Mode.SHARED)
            self.let_go(names)
            if left:
                raise Again(left[:1])
            self._require_unchanged(names)

    def provisionally(self, name: Hashable, mode: Mode) -> bool:
        """Take it if it is free."""
        is_new = name not in self._held
        if self._take([name], mode):
            return False
        self._provisional += [name] * is_new
        return True

    def take(self, name: Hashable) -> None:
        """One that nobody else can have."""
        self._take([name], Mode.EXCLUSIVE)

    def taken_by_others(self, table: Table, mode: Mode) -> list[int] | None:
        """The rows that SKIP LOCKED leaves out; None for all."""
        if self._take([Name(table.id, ROWS)], _INTENTIONS[mode]) and table.id not in self._covered:
            return None
        names = (n for n in self._manager.unavailable(self, mode) if isinstance(n, Name))
        return [n.value for n in names if n[:2] == (table.id, ROW) and isinstance(n.value, int)]

    def holds(self, name: Hashable) -> bool:
        return name in self._held

    def _goes_by_row(self, table: Table, kind: str, count: int, mode: Mode) -> bool:
        if self._counts[table.id, kind] + count > MOST_ROW_LOCKS:
            return not self.table(table, mode)
        return self.intend(table, mode)

    # The manager

    def _take(self, names: Sequence[Hashable], mode: Mode) -> list[Hashable]:
        """Gives those that are left, from the first that is not free."""
        held, enough = self._held, mode | Mode.EXCLUSIVE
        wanted = [name for name in names if not held.get(name, 0) & enough]
        taken = self._manager.take(self, wanted, mode) if wanted else []
        for name in taken:
            held[name] = held.get(name, 0) | mode
        return wanted[len(taken) :]

    def wait_for(self, name: Hashable, mode: Mode) -> None:
        if self._take([name], mode):
            self._manager.wait_for(self, name, mode, self._wait_seconds, self._interrupts)
            self._held[name] = self._held.get(name, 0) | mode

    def _require_unchanged(self, names: Sequence[Hashable]) -> None:
        if self._manager.changed_since(self._since, names):
            raise Again

    def let_go(self, names: Iterable[Hashable]) -> None:
        if held := [name for name in names if self._held.pop(name, None)]:
            self._manager.release(self, held)

    def release(self, written: Collection[int]) -> None:
        """At the transaction's end. `written` are the tables to which it has committed changes."""
        changed = [
            name
            for name, modes in (self._held.items() if written else ())
            if isinstance(name, Name) and name.table_id in written and modes & Mode.EXCLUSIVE
        ]
        if len(changed) > _MOST_REMEMBERED:
            changed = [Name(table_id, ROWS) for table_id in written]
        changed += [Name(id, ROWS) for id in written if id in self._covered]
        changed += [Name(id, _ANY) for id in written]
        if self._held or changed:
            self._manager.release(self, self._held, changed)
        self._held = {}
