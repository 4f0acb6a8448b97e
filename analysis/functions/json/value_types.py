"""JSON_TYPE. JSON is held as text, in which a date looks like a string and 2.5 like a double.

So the type of a value that the statement itself puts into a document is traced to its source.
"""

from __future__ import annotations

from dataclasses import replace

from analysis.analyzer import Analyzer
from analysis.base import types
from analysis.base.tree import Node, rewrite
from analysis.bound.expressions import Call, Case, Expr, Let
from analysis.functions.arguments import either
from analysis.functions.building import conjunction, negation, share
from analysis.functions.json.conversion import json_document, json_string_type, json_text
from analysis.functions.literals import literal_of
from analysis.functions.registry import apply, function, is_volatile

_PASSING_VALUES_ON = frozenset(
    {"json_array", "json_object", "json_extract", "json_edit", "json_remove", "coalesce"}
    | {"json_merge_preserve", "json_merge_patch"}
)


@function("JSON_TYPE")
def json_type(analyzer: Analyzer, document: Expr) -> Expr:
    document = json_document(document, "json_type")
    named = _with_type_names(document)
    if named is document or is_volatile(document):
        return _as_written(document)

    def traced(document: Expr, named: Expr) -> Expr:
        is_name = apply("=", types.BOOL, _as_written(named), literal_of("STRING"))
        replaced = conjunction([is_name, apply("<>", types.BOOL, named, document)])
        return either(negation(replaced), _as_written(document), json_text(named))

    return share([document, named], traced)


def _as_written(document: Expr) -> Expr:
    return apply("json_type", json_string_type(17), document, nullable=True)


def _with_type_names(document: Expr) -> Expr:
    """The same document, with its type's name in place of each value whose text hides that."""

    def named(node: Node) -> Node | None:
        match node:
            case Call(name="json_typed"):
                return replace(node, name="if_present")
            case Call():
                return None if node.name in _PASSING_VALUES_ON else node
        return None if isinstance(node, Case | Let) else node

    return rewrite(document, named)
