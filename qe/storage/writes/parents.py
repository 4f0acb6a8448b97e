"""Finding the rows at the other end of a foreign key, and the children that have no parent."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Hashable, Sequence

import pyarrow as pa

from analysis.base.errors import Er, SqlError
from analysis.statements.writes.bound import Link, References, UniqueKey
from analysis.syntax.printer import name_list, quote_name, spaced
from qe.storage.arrays import names_of, stored_schema, take
from qe.storage.change import FEW_ROWS
from qe.storage.keys import Sought, has_null
from qe.storage.locks import Mode
from qe.storage.transaction import Transaction
from qe.storage.writes.report import Report
from qe.storage.writes.staging import spooled
from qe.storage.writes.table import WrittenTable, numbered

_FAILS = "a foreign key constraint fails"


def no_parent(link: Link) -> SqlError:
    message = f"Cannot add or update a child row: {_FAILS}{_described(link)}"
    return SqlError(Er.NO_REFERENCED_ROW_2, message)


def has_children(link: Link) -> SqlError:
    message = f"Cannot delete or update a parent row: {_FAILS}{_described(link)}"
    return SqlError(Er.ROW_IS_REFERENCED_2, message)


def _described(link: Link) -> str:
    if link.concealed:
        return ""
    key, child = link.key, link.child
    home = "" if key.parent_database == child.database else f"{quote_name(key.parent_database)}."
    definition = spaced(
        f"CONSTRAINT {quote_name(key.name)} FOREIGN KEY {name_list(key.columns)}",
        f"REFERENCES {home}{quote_name(key.parent_table)} {name_list(key.parent_columns)}",
        key.on_delete in ("CASCADE", "SET NULL", "RESTRICT") and f"ON DELETE {key.on_delete}",
        key.on_update in ("CASCADE", "SET NULL", "RESTRICT") and f"ON UPDATE {key.on_update}",
    )
    return f" ({quote_name(child.database)}.{quote_name(child.name)}, {definition})"


class Family:
    """The tables that a write's foreign keys join. A child's writer holds a shared lock on the
    parent row, so whoever has that row exclusively sees all its children."""

    def __init__(self, transaction: Transaction, references: References) -> None:
        self.transaction = transaction
        self.references = references

    def table(self, id: int) -> WrittenTable:
        return WrittenTable(self.transaction, self.references.targets[id], Report(ignore=False))

    def values(self, table_id: int, key: UniqueKey, rows: pa.Table) -> list[Hashable]:
        table = self.table(table_id)
        return table.key_values(table.key(key), rows)

    def children(self, link: Link, parents: pa.Table, mode: Mode) -> list[tuple[int, int]]:
        """The position of a parent, which is locked, and the id of a child, which now is too."""
        assert link.parent is not None and link.parent_key is not None
        given, wanted = (link.parent.id, link.parent_key), (link.child.id, link.child_key)
        return sorted(self._matches(given, parents, wanted, mode))

    def orphans(self, link: Link, children: pa.Table) -> list[int]:
        """The positions of those without a stored parent. The others' parents are locked."""
        values = self.values(link.child.id, link.child_key, children)
        firsts = {value: at for at, value in enumerate(values) if not has_null(value)}
        if firsts and link.parent is not None and link.parent_key is not None:
            parent, distinct = self.table(link.parent.id), list(firsts)
            key = parent.key(link.parent_key)
            sought = [Sought(link.parent, key, distinct)] if len(distinct) <= FEW_ROWS else []
            given, wanted = (link.child.id, link.child_key), (link.parent.id, link.parent_key)
            rows = take(children, firsts.values())
            for at, _ in self._matches(given, rows, wanted, Mode.SHARED, sought):
                del firsts[distinct[at]]
            self.transaction.claims.await_keys(link.parent, key.sql, firsts)
        return [at for at, value in enumerate(values) if value in firsts] if firsts else []

    def _matches(
        self,
        given: tuple[int, UniqueKey],
        rows: pa.Table,
        wanted: tuple[int, UniqueKey],
        mode: Mode,
        sought: Sequence[Sought] = (),
    ) -> list[tuple[int, int]]:
        """The query names one stored table only, lest it see that as of another's transaction."""
        table = self.table(wanted[0])
        own, theirs = self.table(given[0]).key(given[1]), table.key(wanted[1])
        equal = " AND ".join(f"given.k{n} = stored.k{n}" for n in range(len(own.parts)))
        sql = (
            f"SELECT given.rowid, stored.rowid FROM ({theirs.query(table.name)}) stored "
            f"JOIN ({own.query('incoming')}) given ON {equal}"
        )
        pairs = table.view.rows(sql, numbered(rows.select(own.columns)), sought)
        table.lock({row_id for _, row_id in pairs}, mode)
        return pairs

    def verify(self) -> None:
        """That all the stored rows have their parents."""
        for link in self.references.links:
            table, columns = self.table(link.child.id), dict.fromkeys(link.child_key.columns)
            sql = f"SELECT DISTINCT {', '.join(names_of(columns))} FROM {table.name}"
            for rows in spooled(self.transaction, table.view.stream(sql), stored_schema(columns)):
                if self.orphans(link, rows):
                    raise no_parent(link)


class NewChildren:
    """Rows about to be inserted. Each may have its parent among those before it, or be its own."""

    def __init__(self, table: WrittenTable, rows: pa.Table) -> None:
        self._needs: dict[int, list[tuple[Link, Sequence[int]]]] = defaultdict(list)
        if (references := table.target.references) is None or not rows.num_rows:
            return
        family, id = Family(table.transaction, references), table.table.id
        for link in references.up_from(table.table):
            orphans = family.orphans(link, rows)
            holders: dict[Hashable, list[int]] = defaultdict(list)
            if orphans and link.is_loop and link.parent_key is not None:
                for position, value in enumerate(family.values(id, link.parent_key, rows)):
                    holders[value].append(position)
            wanted = family.values(id, link.child_key, rows) if holders else None
            for position in orphans:
                self._needs[position].append((link, holders[wanted[position]] if wanted else ()))

    @property
    def doubtful(self) -> Collection[int]:
        return self._needs.keys()

    def failure(self, position: int, refused: Collection[int] = ()) -> SqlError | None:
        for link, holders in self._needs.get(position, ()):
            if not any(each <= position and each not in refused for each in holders):
                return no_parent(link)
        return None

    def refused(self, report: Report) -> Collection[int]:
        """For rows that nothing else can keep out: the positions to skip, once reported."""
        refused: set[int] = set()
        for position in sorted(self._needs):
            if error := self.failure(position, refused):
                report.violations(error.code, [error.message], position)
                refused.add(position)
        return refused
