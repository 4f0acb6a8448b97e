"""From the fields of a file to the columns of a table."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from analysis.analyzer import Analyzer
from analysis.base import types
from analysis.base.errors import Er, SqlError, unsupported
from analysis.base.tree import N, Node, rewrite
from analysis.base.types import Kind
from analysis.binder.expressions import bind_condition, bind_expression
from analysis.binder.projection import select_items
from analysis.binder.scope import Scope, row_scope
from analysis.bound.expressions import Column, Expr
from analysis.bound.queries import GivenRows, Select
from analysis.catalog.schema import Table
from analysis.functions.coercion import read_column
from analysis.statements.loading.bound import DELETE_SIGN, FileField
from analysis.statements.writes.assignments import SetItem
from analysis.statements.writes.insert import listed_columns
from analysis.syntax import nodes
from analysis.values.storing import Destination

_CONVERTED_BY_THE_ENGINE = (Kind.JSON, Kind.ARRAY, Kind.BITMAP)


class Mapping:
    """A field is known by its column's name or, if it has no column, as `@name`."""

    def __init__(self, analyzer: Analyzer, table: Table, *, strict: bool, raw: bool) -> None:
        self._analyzer = analyzer
        self._table = table
        self._strict = strict
        self._text = replace(types.LONGTEXT, collation=types.BINARY) if raw else types.LONGTEXT
        self._columns: list[Column] = []
        self.fields: list[FileField] = []

    def add_variable(self, name: str) -> None:
        self._add(f"@{name}", FileField(self._destination(name, self._text)))

    def add_column(self, name: str, *, assigned: bool, empty_is_null: bool) -> None:
        [column] = listed_columns(self._table, [name])
        if any(known.name == column.name for known in self._columns):
            raise SqlError(Er.FIELD_SPECIFIED_TWICE, f"Column '{column.name}' specified twice")
        if column.generated is not None:
            self.add_variable(column.name)  # a dump has its values, but they are computed anew
            return
        type = column.type
        held = types.LONGTEXT if type.kind in _CONVERTED_BY_THE_ENGINE else type.with_nullable(True)
        field = FileField(
            self._destination(column.name, held),
            required=self._strict and not (type.nullable or column.auto_increment or assigned),
            empty_is_null=empty_is_null and type.nullable and not type.is_string,
            is_json=type.kind is Kind.JSON,
        )
        self._add(column.name, field)

    def _destination(self, name: str, type: types.SqlType) -> Destination:
        zero_dates = "NO_ZERO_DATE" not in self._analyzer.environment.sql_mode
        return Destination(name, type, self._strict, zero_dates, self._analyzer.time_zone)

    def _add(self, name: str, field: FileField) -> None:
        self.fields.append(field)
        self._columns.append(self._analyzer.new_column(name, field.destination.type))

    def rows(
        self, assignments: Sequence[SetItem], where: nodes.Expr | None
    ) -> tuple[list[str], Select]:
        """The columns that get a value, and a query of those values."""
        if not self.fields:
            raise SqlError(Er.WRONG_ARGUMENTS, "The load names no field of the file")
        scan = GivenRows("file", tuple(self._columns))
        values = {c.name.lower(): read_column(self._analyzer, c) for c in scan.columns}
        targets = {f"@{item.column.name.lower()}" for item in assignments}
        if f"@{DELETE_SIGN.lower()}" in {*values, *targets}:
            raise unsupported(f"deleting rows with {DELETE_SIGN}")
        for item in assignments:
            [column] = listed_columns(self._table, [item.column.name])
            if item.value == nodes.Default():
                values.pop(column.name.lower(), None)
            else:
                value = _with_fields(item.value, values)
                values[column.name.lower()] = bind_expression(value, self._scope(values))
        names = [name for name in values if not name.startswith("@")]
        if not names:
            raise SqlError(Er.WRONG_ARGUMENTS, "The load gives no column a value")
        select = select_items(self._analyzer, scan, (values[name] for name in names))
        if where is None:
            return names, select
        scope = self._scope(values, "where clause")
        return names, replace(select, where=bind_condition(_with_fields(where, values), scope))

    def _scope(self, values: dict[str, Expr], clause: str = "field list") -> Scope:
        return row_scope(self._analyzer, self._table, values, clause)


def _with_fields(expr: N, values: dict[str, Expr]) -> N:
    """A variable that is a field stands for it, and so does its bare name if that is no column."""

    def field(node: Node) -> Node | None:
        match node:
            case nodes.UserVariable(name) if f"@{name.lower()}" in values:
                return nodes.ColumnName(f"@{name}")
            case nodes.ColumnName(name, None) if name.lower() not in values:
                return nodes.ColumnName(f"@{name}") if f"@{name.lower()}" in values else None
        return None

    return rewrite(expr, field)
