"""What the actions of one ALTER TABLE make of a table's definition."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Protocol, TypeVar

from analysis.analyzer import Analyzer
from analysis.base.errors import Er, SqlError
from analysis.catalog.keys import partitioning_of
from analysis.catalog.schema import PRIMARY, Model, Table, TableColumn
from analysis.ddl import doris
from analysis.ddl.alter.actions import (
    Action,
    Actions,
    AddConstraint,
    Drop,
    Position,
    PutColumn,
    Rename,
    Repartition,
    SetComment,
    SetDefault,
    SetOptions,
    SetProperties,
    Switch,
)
from analysis.ddl.alter.dependents import check_foreign_keys, check_key_change, refuse_losing
from analysis.ddl.columns import (
    column_named,
    converted,
    define_column,
    next_column_id,
    with_column,
    with_default,
)
from analysis.ddl.expressions import columns_in
from analysis.ddl.indexes import check_index_name, duplicate_index, find_index, fitted
from analysis.ddl.names import check_name, repeated, tolerate
from analysis.ddl.nodes import Element, IndexDef, option_values
from analysis.ddl.options import merged, with_options
from analysis.ddl.partitions.definition import partitioned
from analysis.ddl.tables import complete, rename_columns


class _Named(Protocol):
    @property
    def name(self) -> str: ...


A = TypeVar("A", bound=Action)
N = TypeVar("N", bound=_Named)

_FIELDS = {
    "COLUMN": "columns",
    "INDEX": "indexes",
    "FOREIGN KEY": "foreign_keys",
    "CHECK": "checks",
}


def _find(items: Sequence[N], name: str) -> N | None:
    return next((item for item in items if item.name.lower() == name.lower()), None)


def _swapped(items: tuple[N, ...], old: N, new: N) -> tuple[N, ...]:
    return tuple(new if item is old else item for item in items)


class Alteration:
    """As in MySQL, actions apply by kind rather than in turn, and name things as they were."""

    def __init__(self, analyzer: Analyzer, old: Table, actions: Actions) -> None:
        self._analyzer = analyzer
        self._actions = actions
        self.old = old
        self.table = old
        self.new_names: dict[str, str] = {}  # of columns, by lower-case old name
        self.options = option_values(o for each in self._all(SetOptions) for o in each.options)

    def _all(self, kind: type[A]) -> list[A]:
        return [action for action in self._actions if isinstance(action, kind)]

    def apply(self) -> Table:
        self._set_options()
        for drop in self._all(Drop):
            self._drop(drop)
        for switch in self._all(Switch):
            self._switch(switch)
        self._rename_indexes()
        self._change_columns()
        self._place_columns()
        self._set_column_attributes()
        for repartition in self._all(Repartition):
            self._repartition(repartition)
        columns = [action.column for action in self._all(PutColumn)]
        constraints = self._with_model_keys([each.element for each in self._all(AddConstraint)])
        self.table = complete(self._analyzer, fitted(self.table), [*columns, *constraints])
        check_foreign_keys(self._analyzer, self.old, self.table, self.new_names)
        return self.table

    def _set_options(self) -> None:
        table = with_options(self._analyzer, self.table, self.options)
        if any(action.convert for action in self._all(SetOptions)):
            for column in table.columns:
                check_key_change(table, column, converted(column, table.collation))
            table = replace(
                table, columns=tuple(converted(c, table.collation) for c in table.columns)
            )
        for action in self._all(SetProperties):
            if table.model is Model.MYSQL:
                raise doris.invalid("Only a table made in Doris's syntax has properties")
            table = replace(table, properties=merged(table.properties, action.properties))
        self.table = table

    def _drop(self, action: Drop) -> None:
        kind = self._constraint_kind(action.name) if action.kind == "CONSTRAINT" else action.kind
        items = getattr(self.table, _FIELDS[kind])
        if (dropped := _find(items, action.name)) is not None:
            kept = tuple(item for item in items if item is not dropped)
            self.table = replace(self.table, **{_FIELDS[kind]: kept})  # type: ignore[arg-type]
        elif kind == "CHECK":
            tolerate(self._analyzer, _no_check(action.name), action.if_exists)
        else:
            message = f"Can't DROP '{action.name}'; check that column/key exists"
            tolerate(self._analyzer, SqlError(Er.CANT_DROP_FIELD_OR_KEY, message), action.if_exists)

    def _constraint_kind(self, name: str) -> str:
        table = self.table
        constraints: dict[str, Sequence[_Named]] = {
            "INDEX": [index for index in table.indexes if index.unique],
            "FOREIGN KEY": table.foreign_keys,
            "CHECK": table.checks,
        }
        kinds = [kind for kind, items in constraints.items() if _find(items, name)]
        if not kinds:
            raise SqlError(Er.CONSTRAINT_NOT_FOUND, f"Constraint '{name}' does not exist.")
        if len(kinds) > 1:
            message = f"Table has multiple constraints with the name '{name}'. Name the kind too."
            raise SqlError(Er.MULTIPLE_CONSTRAINTS_WITH_SAME_NAME, message)
        return kinds[0]

    def _switch(self, action: Switch) -> None:
        table = self.table
        if action.kind == "COLUMN":
            column = replace(column_named(table, action.name), invisible=not action.on)
            self.table = with_column(table, column)
        elif action.kind == "INDEX":
            if (index := find_index(table, action.name)) is None:
                raise _no_index(table, action.name)
            indexes = _swapped(table.indexes, index, replace(index, invisible=not action.on))
            self.table = replace(table, indexes=indexes)
        elif action.kind == "CONSTRAINT" and self._constraint_kind(action.name) != "CHECK":
            message = f"Altering constraint enforcement is not supported for '{action.name}'."
            raise SqlError(Er.ALTER_CONSTRAINT_ENFORCEMENT_NOT_SUPPORTED, message)
        elif (check := _find(table.checks, action.name)) is None:
            raise _no_check(action.name)
        else:
            checks = _swapped(table.checks, check, replace(check, enforced=action.on))
            self.table = replace(table, checks=checks)

    def _rename_indexes(self) -> None:
        indexes = self.table.indexes
        for action in self._all(Rename):
            if action.kind == "INDEX":
                check_index_name(action.old)
                check_index_name(action.new)
                if (index := find_index(self.table, action.old)) is None:
                    raise _no_index(self.table, action.old)
                indexes = _swapped(indexes, index, replace(index, name=action.new, implicit=False))
        if (name := repeated(index.name for index in indexes)) is not None:
            raise duplicate_index(name)
        self.table = replace(self.table, indexes=indexes)

    def _change_columns(self) -> None:
        """All at once, so that two columns can swap names."""
        changed: dict[int, TableColumn] = {}
        for action in self._actions:
            match action:
                case PutColumn(definition, replaces=str(name)):
                    old = self._unchanged_column(name, changed)
                    changed[old.id] = define_column(self._analyzer, self.table, definition, old.id)
                    _check_storage_change(old, changed[old.id])
                    check_key_change(self.table, old, changed[old.id])
                case Rename("COLUMN", name, new_name):
                    check_name("column", new_name)
                    old = self._unchanged_column(name, changed)
                    changed[old.id] = replace(old, name=new_name)
        kept = {column.id: column for column in self.table.columns}
        self.new_names = {kept[id].name.lower(): column.name for id, column in changed.items()}
        dropped = {column.name.lower() for column in self.old.columns if column.id not in kept}
        moved = {old for old, new in self.new_names.items() if old != new.lower()}
        self.table = _without_traces(self.table, dropped)
        untouched = tuple(column for column in kept.values() if column.id not in changed)
        repartitioned = bool(self._all(Repartition))
        refuse_losing(
            self._analyzer, replace(self.table, columns=untouched), dropped, moved, repartitioned
        )
        table = rename_columns(self.table, self.new_names)
        self.table = replace(table, columns=tuple(changed.get(c.id, c) for c in table.columns))

    def _unchanged_column(self, name: str, changed: dict[int, TableColumn]) -> TableColumn:
        unchanged = tuple(column for column in self.table.columns if column.id not in changed)
        return column_named(replace(self.table, columns=unchanged), name)

    def _place_columns(self) -> None:
        next_id = next_column_id(self.old)
        for action in self._all(PutColumn):
            if action.replaces is None:
                column = define_column(self._analyzer, self.table, action.column, next_id)
                next_id += 1
                self._place(column, action.position)
            elif action.position is not None:
                self._place(column_named(self.table, action.column.name), action.position)
        if not self.table.columns:
            message = "You can't delete all columns with ALTER TABLE; use DROP TABLE instead"
            raise SqlError(Er.CANT_REMOVE_ALL_FIELDS, message)
        self.table = replace(self.table, last_column_id=next_id - 1)

    def _place(self, column: TableColumn, position: Position | None) -> None:
        others = replace(
            self.table, columns=tuple(c for c in self.table.columns if c is not column)
        )
        columns = list(others.columns)
        if position is None:
            columns.append(column)
        elif position.after is None:
            columns.insert(0, column)
        else:
            columns.insert(columns.index(column_named(others, position.after)) + 1, column)
        self.table = replace(others, columns=tuple(columns))

    def _set_column_attributes(self) -> None:
        for action in self._all(SetDefault):
            column = column_named(self.table, action.column)
            if column.generated:
                raise SqlError(Er.WRONG_USAGE, "Incorrect usage of DEFAULT and generated column")
            column = with_default(self._analyzer, self.table, column, action.default)
            self.table = with_column(self.table, column)
        for each in self._all(SetComment):
            column = replace(column_named(self.table, each.column), comment=each.comment)
            self.table = with_column(self.table, column)

    def _repartition(self, action: Repartition) -> None:
        if action.clause is None:
            partitioning_of(self.table)
            self.table = replace(self.table, partitioning=None)
        else:
            self.table = partitioned(self._analyzer, self.table, action.clause)

    def _with_model_keys(self, constraints: list[Element]) -> list[Element]:
        """In Doris, KEY on a column makes it a key of the model. Gives the other constraints."""
        table = self.table
        if table.model is Model.MYSQL:
            return constraints
        marks = [
            each for each in constraints if isinstance(each, IndexDef) and each.kind == PRIMARY
        ]
        marked = {part.column for mark in marks for part in mark.parts}
        if any(self.old.column(name) and not doris.is_model_key(self.old, name) for name in marked):
            raise doris.invalid("A value column cannot become a key column")
        names = marked | {name.lower() for name in table.model_keys}
        added = {c.id for c in table.columns} - {c.id for c in self.old.columns}
        keys = [
            column
            for column in table.columns
            if not names.isdisjoint((column.name, column.name.lower()))
            or (table.model is Model.AGGREGATE and column.id in added and not column.merge)
        ]
        if not any(action.position for action in self._all(PutColumn)):
            table = replace(table, columns=(*keys, *(c for c in table.columns if c not in keys)))
        self.table = replace(table, model_keys=tuple(column.name for column in keys))
        return [each for each in constraints if each not in marks]


def _without_traces(table: Table, dropped: set[str]) -> Table:
    """A dropped column leaves its indexes, and takes with it the checks on it alone."""
    indexes = (
        replace(index, parts=tuple(p for p in index.parts if p.column.lower() not in dropped))
        for index in table.indexes
    )
    used = {check: set(columns_in(check.condition)) for check in table.checks}
    return replace(
        table,
        indexes=tuple(index for index in indexes if index.parts),
        checks=tuple(c for c, names in used.items() if len(names) != 1 or not names <= dropped),
    )


def _check_storage_change(old: TableColumn, new: TableColumn) -> None:
    if bool(old.generated and not old.stored) != bool(new.generated and not new.stored):
        message = "'Changing the STORED status' is not supported for generated columns."
        raise SqlError(Er.UNSUPPORTED_ACTION_ON_GENERATED_COLUMN, message)
    if old.merge != new.merge:
        raise doris.invalid(f"The merge rule of column '{old.name}' cannot be changed")


def _no_index(table: Table, name: str) -> SqlError:
    return SqlError(Er.KEY_DOES_NOT_EXITS, f"Key '{name}' doesn't exist in table '{table.name}'")


def _no_check(name: str) -> SqlError:
    message = f"Check constraint '{name}' is not found in the table."
    return SqlError(Er.CHECK_CONSTRAINT_NOT_FOUND, message)
