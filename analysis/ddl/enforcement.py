"""What an enforced foreign key asks of the definitions of its two tables."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from analysis.base.errors import Er, SqlError, unsupported
from analysis.base.types import Kind
from analysis.catalog.keys import key_column
from analysis.catalog.schema import ForeignKey, Index, Model, Storage, Table, TableColumn
from analysis.catalog.snapshot import Key, Snapshot
from analysis.ddl.expressions import columns_in

Referrers = Sequence[tuple[Table, ForeignKey]]

# Every write asks, and the tables seldom change: their listing, and its keys by parent.
_known: tuple[object, Mapping[Key, Referrers]] = None, {}


def referring_to(snapshot: Snapshot, parent: Table) -> Referrers:
    """The enforced keys to a table, its own among them."""
    global _known
    tables, (listing, by_parent) = snapshot.all(Table), _known
    if listing is not snapshot.records.get(Table.KIND):
        found: dict[Key, list[tuple[Table, ForeignKey]]] = {}
        for child in tables:
            for key in enforced_keys(child):
                found.setdefault((key.parent_database, key.parent_table), []).append((child, key))
        _known = _, by_parent = snapshot.records.get(Table.KIND), found
    return by_parent.get(parent.key, ()) if parent.storage is Storage.BASE else ()


def enforced_keys(table: Table) -> Iterator[ForeignKey]:
    return (key for key in table.foreign_keys if key.enforced)


def unique_index_on(table: Table, columns: Sequence[str]) -> Index | None:
    wanted = [(name.lower(), None) for name in columns]
    fitting = (
        i for i in table.indexes if [(p.column.lower(), p.prefix) for p in i.parts] == wanted
    )
    return next((index for index in fitting if index.unique), None)


def check_child(table: Table, key: ForeignKey) -> None:
    """An action changes columns without looking at what is computed from them."""
    actions = {f"ON UPDATE {key.on_update}", f"ON DELETE {key.on_delete}"}
    changing = sorted(actions & {"ON UPDATE CASCADE", "ON UPDATE SET NULL", "ON DELETE SET NULL"})
    for column in (key_column(table, name) for name in key.columns):
        _refuse_virtual(column, key)
        if column.generated and changing:
            message = f"Cannot define foreign key with {changing[0]} clause on a generated column."
            raise SqlError(Er.WRONG_FK_OPTION_FOR_GENERATED_COLUMN, message)
        for check in table.checks if changing else ():
            if column.name.lower() in columns_in(check.condition):
                message = (
                    f"Column '{column.name}' cannot be used in a check constraint '{check.name}': "
                    f"needed in a foreign key constraint '{key.name}' referential action."
                )
                raise SqlError(Er.CHECK_CONSTRAINT_CLAUSE_USING_FK_REFER_ACTION_COLUMN, message)
        for other in table.columns if changing or key.on_delete == "CASCADE" else ():
            if other.stored and column.name.lower() in columns_in(other.generated or "NULL"):
                cause = f"its action would change the stored column '{other.name}'"
                raise cannot_add(key, cause)


def check_parent(parent: Table, key: ForeignKey) -> None:
    if parent.model is not Model.MYSQL:
        raise unsupported("an enforced foreign key to a Doris table")
    if parent.partitioning is not None:
        message = "Foreign keys are not yet supported in conjunction with partitioning"
        raise SqlError(Er.FOREIGN_KEY_ON_PARTITIONED, message)
    for name in key.parent_columns:
        _refuse_virtual(key_column(parent, name), key)


def require_unique(parent: Table, key: ForeignKey) -> None:
    if unique_index_on(parent, key.parent_columns) is None:
        message = (
            "Failed to add the foreign key constraint. Missing unique key for constraint "
            f"'{key.name}' in the referenced table '{parent.name}'"
        )
        raise SqlError(Er.FK_NO_UNIQUE_INDEX_PARENT, message)


def cannot_add(key: ForeignKey, cause: str) -> SqlError:
    message = f"Cannot add foreign key constraint '{key.name}': {cause}"
    return SqlError(Er.CANNOT_ADD_FOREIGN, message)


def _refuse_virtual(column: TableColumn, key: ForeignKey) -> None:
    if column.generated and not column.stored:
        used = f"Foreign key '{key.name}' uses virtual column '{column.name}'"
        raise SqlError(Er.FK_CANNOT_USE_VIRTUAL_COLUMN, f"{used} which is not supported.")


def altered_column(old: Table, new: Table, names: Sequence[str]) -> str | None:
    """The first of the new table's columns whose values the change might alter."""
    before = {column.identity: column for column in old.columns}
    for column in (key_column(new, name) for name in names):
        if (was := before.get(column.identity)) is None:
            continue
        same = replace(was.type, nullable=column.type.nullable)
        if same.kind is Kind.VARCHAR:
            same = replace(same, length=max(same.length, column.type.length))
        if same.is_integer:
            same = replace(same, display_width=column.type.display_width)
        if column.type.members[: len(same.members)] == same.members != ():
            same = replace(same, members=column.type.members, length=column.type.length)
        is_computed_anew = column.formula not in (None, was.formula) and column.generated
        if same != column.type or column.auto_increment > was.auto_increment or is_computed_anew:
            return column.name
    return None
