"""A JSON value as a value of a SQL type, for JSON_VALUE and for JSON_TABLE's columns."""

from __future__ import annotations

from analysis.base import types
from analysis.base.errors import Er, SqlError
from analysis.base.types import Kind, SqlType
from analysis.bound.expressions import Case, Expr
from analysis.bound.primitives import Primitive
from analysis.functions.arguments import constant, either, has_form, integer, null
from analysis.functions.building import fail, first_present, share
from analysis.functions.coercion import (
    as_text,
    coerce,
    is_null,
)
from analysis.functions.json.conversion import json_document, json_string_type, json_text
from analysis.functions.json.paths import names_many, parse_path
from analysis.functions.literals import literal_of
from analysis.functions.registry import Scope, apply, syntax_function
from analysis.syntax import nodes
from analysis.syntax.declared_types import cast_type


def typed_value(
    found: Expr, type: SqlType, on_empty: Expr, on_error: Expr, *, as_written: bool = False
) -> Expr:
    """`found` is JSON, or NULL if nothing was found. JSON's null gives NULL.

    An array or an object is an error, unless the type is JSON or it is wanted `as_written`.
    """
    type = type.with_nullable(True)

    def converted(found: Expr) -> Expr:
        branches = [(is_null(found), on_empty), (has_form(found, "null"), null(type))]
        if type.kind is Kind.JSON:
            return Case(type, tuple(branches), found)
        if not as_written:
            branches.append((has_form(found, r"[\[{].*"), on_error))
        return Case(type, tuple(branches), first_present(type, _scalar(found, type), on_error))

    return share([found], converted)


def _scalar(found: Expr, type: SqlType) -> Expr:
    """NULL if the type cannot hold it."""
    if type.is_number or type.kind is Kind.YEAR:
        return apply("json_as_number", type, found, nullable=True)
    text = json_text(found)
    if type.kind in (Kind.CHAR, Kind.VARCHAR):
        text = apply("within_length", text.type, text, integer(type.length), nullable=True)
    return coerce(text, type)


def value_at(document: Expr, path: str) -> Expr:
    """The one match of a path. Several make an array, which few types can take."""
    many = names_many(parse_path(path))
    primitive: Primitive = "json_match_or_list" if many else "json_extract_one"
    return apply(primitive, types.JSON, document, literal_of(path), nullable=True)


@syntax_function("JSON_VALUE")
def bind_json_value(node: nodes.JsonValue, scope: Scope) -> Expr:
    path = constant(as_text(scope.bind(node.path)))
    if not isinstance(path, str):
        raise SqlError(Er.PARSE_ERROR, "The path of JSON_VALUE must be a string literal")
    type = json_string_type(512)
    if node.returning is not None:
        type = cast_type(node.returning, str(type.collation))
        if type.kind in (Kind.CHAR, Kind.VARCHAR) and node.returning.length is None:
            type = types.string(types.LONGTEXT.length, str(type.collation), type.coercibility)

    def fallback(clause: nodes.JsonFallback, code: Er, message: str) -> Expr:
        if clause.default is not None:
            return coerce(scope.bind(clause.default), type)
        return fail(type, code, message) if clause.action == "ERROR" else null(type)

    missing = "No value was found by 'json_value' on the specified path."
    on_empty = fallback(node.on_empty, Er.MISSING_JSON_VALUE, missing)
    unfit = "The value is out of range in 'json_value'"
    on_error = fallback(node.on_error, Er.DATA_OUT_OF_RANGE, unfit)

    def of_document(document: Expr) -> Expr:
        as_written = type.is_string and not names_many(parse_path(path))
        value = typed_value(
            value_at(document, path), type, on_empty, on_error, as_written=as_written
        )
        return either(is_null(document), null(type), value)

    document = json_document(scope.bind(node.document), "json_value")
    return share([document], of_document)
