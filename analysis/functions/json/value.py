"""A JSON value as a value of a SQL type, for JSON_VALUE and for JSON_TABLE's columns."""

from __future__ import annotations

from analysis import types
from analysis.binder.expressions import bind_expression
from analysis.binder.scope import Scope
from analysis.bound.expressions import Case, Expr
from analysis.errors import Er, SqlError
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
from analysis.functions.registry import apply, syntax_function
from analysis.syntax import nodes
from analysis.type_names import cast_type
from analysis.types import Kind, SqlType


def typed_value(found: Expr, type: SqlType, on_empty: Expr, on_error: Expr) -> Expr:
    """`found` is JSON, or NULL if nothing was found. JSON's null gives NULL."""
    type = type.with_nullable(True)

    def converted(found: Expr) -> Expr:
        if type.kind is Kind.JSON:
            return Case(type, ((is_null(found), on_empty),), found)
        value = _scalar(found, type)
        branches = (
            (is_null(found), on_empty),
            (has_form(found, "null"), null(type)),
            (has_form(found, r"[\[{].*"), on_error),
        )
        return Case(type, branches, first_present(type, value, on_error))

    return share([found], converted)


def _scalar(found: Expr, type: SqlType) -> Expr:
    """NULL if the type cannot hold it."""
    if type.is_number or type.kind is Kind.YEAR:
        return apply("json_as_number", type, found, nullable=True)
    text = json_text(found)
    if type.kind in (Kind.CHAR, Kind.VARCHAR):
        text = apply("within_length", text.type, text, integer(type.length), nullable=True)
    return coerce(text, type)


def value_at(document: Expr, path: str, type: SqlType, on_empty: Expr, on_error: Expr) -> Expr:
    """Several matches are an error, which only a JSON result escapes by listing them."""
    primitive = "json_match_or_list" if names_many(parse_path(path)) else "json_extract_one"
    found = apply(primitive, types.JSON, document, literal_of(path), nullable=True)
    return typed_value(found, type, on_empty, on_error)


@syntax_function("JSON_VALUE")
def bind_json_value(node: nodes.JsonValue, scope: Scope) -> Expr:
    path = constant(as_text(bind_expression(node.path, scope)))
    if not isinstance(path, str):
        raise SqlError(Er.PARSE_ERROR, "The path of JSON_VALUE must be a string literal")
    type = json_string_type(512)
    if node.returning is not None:
        type = cast_type(node.returning, str(type.collation))
        if type.kind in (Kind.CHAR, Kind.VARCHAR) and node.returning.length is None:
            type = types.string(types.LONGTEXT.length, str(type.collation), type.coercibility)

    def fallback(clause: nodes.JsonFallback, code: Er, message: str) -> Expr:
        if clause.default is not None:
            return coerce(bind_expression(clause.default, scope), type)
        return fail(type, code, message) if clause.action == "ERROR" else null(type)

    missing = "No value was found by 'json_value' on the specified path."
    on_empty = fallback(node.on_empty, Er.MISSING_JSON_VALUE, missing)
    unfit = "Invalid JSON value for CAST in json_value"
    on_error = fallback(node.on_error, Er.INVALID_JSON_VALUE_FOR_CAST, unfit)

    def of_document(document: Expr) -> Expr:
        value = value_at(document, path, type, on_empty, on_error)
        return either(is_null(document), null(type), value)

    document = json_document(bind_expression(node.document, scope), "json_value")
    return share([document], of_document)
