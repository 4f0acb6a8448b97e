"""JSON_TABLE, as a lateral query over the matches of each of its paths."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

from analysis.analyzer import Analyzer
from analysis.base import types
from analysis.base.errors import Er
from analysis.base.types import SqlType
from analysis.binder.expressions import bind_expression
from analysis.binder.scope import Scope
from analysis.bound.expressions import Column, Expr, reference
from analysis.bound.queries import Derived, Join, Query, Select, SetOperation, Source, Unnest
from analysis.functions.arguments import constant, null
from analysis.functions.building import fail
from analysis.functions.coercion import as_integer, as_text, coerce, is_null, negation
from analysis.functions.json import documents
from analysis.functions.json.conversion import JSON_NULL, invalid_argument, json_document
from analysis.functions.json.library import json_extract, path_argument
from analysis.functions.json.value import typed_value, value_at
from analysis.functions.literals import connection_collation, literal_of
from analysis.functions.registry import apply
from analysis.syntax import nodes
from analysis.syntax.declared_types import column_type

_ORDINAL = SqlType(types.Kind.INT, 10, unsigned=True)


def bind_json_table(node: nodes.JsonTable, scope: Scope) -> Query:
    document = json_document(bind_expression(node.document, scope), "json_table")
    return _rows(scope, document, node.path, node.columns)


def _rows(scope: Scope, document: Expr, path: str, columns: Sequence[nodes.JsonColumn]) -> Query:
    analyzer = scope.analyzer
    element = analyzer.new_column("element", types.JSON)
    position = analyzer.new_column("position", types.BIGINT)
    matches = apply(
        "json_matches", types.array(types.JSON), document, path_argument(literal_of(path))
    )
    source: Source = Unnest(matches, "json_table", element, position)
    nested = [
        _rows(scope, reference(element), column.path, column.nested)
        for column in columns
        if column.form == "NESTED"
    ]
    inner: Iterator[Column] = iter(())
    if nested:
        siblings = _one_after_another(analyzer, nested)
        source = Join("LEFT", source, Derived(siblings, "nested", lateral=True), literal_of(True))
        inner = iter(siblings.columns)
    items: list[tuple[str, Expr]] = []
    for column in columns:
        if column.form == "NESTED":
            items += [(c.name, reference(c)) for c in islice(inner, len(nested.pop(0).columns))]
        elif column.form == "ORDINALITY":
            items.append((column.name, coerce(reference(position), _ORDINAL)))
        else:
            items.append((column.name, _value(scope, reference(element), column)))
    return _select(analyzer, items, source)


def _select(analyzer: Analyzer, items: Sequence[tuple[str, Expr]], source: Source) -> Select:
    columns = (analyzer.new_column(name, item.type.with_nullable(True)) for name, item in items)
    return Select(tuple(columns), tuple(item for _, item in items), source)


def _one_after_another(analyzer: Analyzer, siblings: Sequence[Query]) -> Query:
    """Each sibling's rows, with NULL in the columns of the others."""
    if len(siblings) == 1:
        return siblings[0]
    columns = [column for sibling in siblings for column in sibling.columns]
    padded = tuple(
        _select(
            analyzer,
            [(c.name, reference(c) if c in sibling.columns else null(c.type)) for c in columns],
            Derived(sibling, "nested"),
        )
        for sibling in siblings
    )
    outputs = tuple(analyzer.new_column(column.name, column.type) for column in columns)
    return SetOperation(outputs, "UNION", False, padded)


def _value(scope: Scope, element: Expr, column: nodes.JsonColumn) -> Expr:
    assert column.type is not None
    type = column_type(column.type, connection_collation(scope.analyzer)).with_nullable(True)
    if column.form == "EXISTS":
        found = json_extract(scope.analyzer, element, literal_of(column.path))
        return coerce(as_integer(negation(is_null(found))), type)
    missing = Er.MISSING_JSON_TABLE_VALUE, f"Missing value for JSON_TABLE column '{column.name}'"
    unfit = Er.WRONG_JSON_TABLE_VALUE, f"Can't store the value in the column '{column.name}'"
    on_empty = _fallback(scope, column.on_empty, type, missing)
    on_error = _fallback(scope, column.on_error, type, unfit)
    return typed_value(value_at(element, column.path), type, on_empty, on_error)


def _fallback(
    scope: Scope, clause: nodes.JsonFallback, type: SqlType, error: tuple[Er, str]
) -> Expr:
    if clause.default is None:
        return fail(type, *error) if clause.action == "ERROR" else null(type)
    text = str(constant(as_text(bind_expression(clause.default, scope))))
    default = documents.normalize(text, *invalid_argument("JSON_TABLE", 1))
    return typed_value(replace(JSON_NULL, value=default), type, null(type), null(type))
