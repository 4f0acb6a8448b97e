"""Doris's LATERAL VIEW: a row for each element of an array."""

from __future__ import annotations

from dataclasses import replace

from analysis.base import types
from analysis.base.errors import Er, SqlError, unsupported
from analysis.binder.clauses.joins import Bound
from analysis.binder.expressions import bind_expression
from analysis.binder.namespace import Namespace, Qualifier
from analysis.binder.projection import select_items
from analysis.binder.relations import as_relation
from analysis.binder.scope import Scope
from analysis.bound.expressions import Expr, Literal, reference
from analysis.bound.queries import Derived, Join, Unnest
from analysis.functions.registry import call
from analysis.syntax import nodes

# The function that makes each generator's array from its arguments, if they are not one already.
_ARRAY_MAKERS = {
    "EXPLODE": None,
    "POSEXPLODE": None,
    "EXPLODE_SPLIT": "SPLIT_BY_STRING",
    "EXPLODE_NUMBERS": "ARRAY_RANGE",
    "EXPLODE_BITMAP": "BITMAP_TO_ARRAY",
}


def bind_lateral_view(node: nodes.LateralView, left: Bound, outer: Scope) -> Bound:
    analyzer = outer.analyzer
    source, namespace = left
    generator = node.generator.name.removesuffix("_OUTER")
    array = _bind_array(generator, node.generator, outer.inner(namespace, "lateral view"))
    element = analyzer.new_column("", (array.type.element or types.NULL).with_nullable(True))
    position = analyzer.new_column("", types.BIGINT.with_nullable(False))
    items: list[Expr] = [reference(element)]
    if generator == "POSEXPLODE":
        items.insert(0, call(analyzer, "-", reference(position), Literal(position.type, 1)))
    rows = select_items(analyzer, Unnest(array, node.alias, element, position), items)
    query = as_relation(analyzer, rows, node.column_names)
    names = Namespace.of_columns(Qualifier(node.alias), query.columns)
    joined = Join("INNER", source, Derived(query, node.alias, lateral=True))
    if generator != node.generator.name:  # the _OUTER forms keep a row whose array is empty
        joined, names = replace(joined, kind="LEFT"), names.nullable()
    return joined, namespace.beside(names)


def _bind_array(generator: str, node: nodes.Call, scope: Scope) -> Expr:
    if generator not in _ARRAY_MAKERS:
        raise unsupported(f"LATERAL VIEW {node.name}")
    arguments = [bind_expression(argument, scope) for argument in node.arguments]
    if maker := _ARRAY_MAKERS[generator]:
        return call(scope.analyzer, maker, *arguments)
    if len(arguments) != 1 or arguments[0].type.kind is not types.Kind.ARRAY:
        raise SqlError(Er.WRONG_ARGUMENTS, f"Incorrect arguments to {node.name}: give one array")
    return arguments[0]
