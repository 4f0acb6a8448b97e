"""The JSON functions and operators."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence

from analysis.analyzer import Analyzer
from analysis.base import types
from analysis.base.errors import Er, SqlError
from analysis.base.types import Kind, SqlType
from analysis.bound.expressions import Expr
from analysis.bound.primitives import Primitive
from analysis.functions.arguments import constant, either, has_form, integer, null
from analysis.functions.building import (
    conjunction,
    disjunction,
    fail,
    first_present,
    is_null_literal,
    negation,
    share,
)
from analysis.functions.coercion import as_text, is_null
from analysis.functions.json.conversion import (
    json_document,
    json_member,
    json_scalar,
    json_string_type,
    json_text,
    require_characters,
)
from analysis.functions.json.paths import Path, parse_path, parse_single_path
from analysis.functions.literals import literal_of
from analysis.functions.registry import Rule, alias, apply, family, function, wrong_argument_count


def path_argument(path: Expr, parse: Callable[[str], Path] = parse_path) -> Expr:
    """A constant path is checked even if no row comes to it."""
    path = as_text(path)
    if isinstance(text := constant(path), str):
        parse(text)
    return path


def _null_for_null(type: SqlType) -> Callable[[Rule], Rule]:
    """After a first argument that is NULL, MySQL does not look at the others."""

    def decorate(rule: Rule) -> Rule:
        @functools.wraps(rule)
        def checked(analyzer: Analyzer, first: Expr, *rest: Expr) -> Expr:
            return null(type) if is_null_literal(first) else rule(analyzer, first, *rest)

        return checked

    return decorate


def _part(name: str, document: Expr, path: Expr | None) -> Expr:
    document = json_document(document, name)
    if path is None:
        return document
    path = path_argument(path, parse_single_path)
    return apply("json_extract_one", types.JSON, document, path, nullable=True)


@function("JSON_EXTRACT", "->")
@_null_for_null(types.JSON)
def json_extract(analyzer: Analyzer, document: Expr, path: Expr, *more: Expr) -> Expr:
    paths = map(path_argument, (path, *more))
    document = json_document(document, "json_extract")
    return apply("json_extract", types.JSON, document, *paths, nullable=True)


@function("->>")
def json_extract_text(analyzer: Analyzer, document: Expr, path: Expr) -> Expr:
    return json_text(json_extract(analyzer, document, path))


def _string_argument(value: Expr, name: str) -> Expr:
    if not (value.type.is_string or value.type.kind is Kind.NULL):
        raise SqlError(Er.INCORRECT_TYPE, f"Incorrect type for argument 1 in function {name}.")
    require_characters(value)
    return as_text(value)


@function("JSON_UNQUOTE")
def json_unquote(analyzer: Analyzer, value: Expr) -> Expr:
    if value.type.kind is Kind.JSON:
        return json_text(value)

    def unquoted(text: Expr) -> Expr:
        string = json_document(text, "json_unquote")
        type = json_string_type(types.text_length(text.type))
        return either(has_form(text, '(?s)".*"'), apply("json_unquote", type, string), text)

    return share([_string_argument(value, "json_unquote")], unquoted)


@function("JSON_QUOTE")
def json_quote(analyzer: Analyzer, value: Expr) -> Expr:
    text = _string_argument(value, "json_quote")
    type = json_string_type(6 * types.text_length(text.type) + 2)
    return apply("json_quote", type, text, nullable=True)


@function("JSON_VALID")
def json_valid(analyzer: Analyzer, value: Expr) -> Expr:
    if value.type.is_string and not value.type.is_binary:
        return apply("json_valid", types.BOOL, value, nullable=True)
    if value.type.kind not in (Kind.JSON, Kind.NULL):
        return literal_of(False)
    return either(is_null(value), null(types.BOOL), literal_of(True))


@function("JSON_LENGTH")
@_null_for_null(types.BIGINT)
def json_length(analyzer: Analyzer, document: Expr, path: Expr | None = None) -> Expr:
    document = json_document(document, "json_length")
    part = document if path is None else json_extract(analyzer, document, path)
    return apply("json_length", types.BIGINT, part, nullable=True)


@function("JSON_DEPTH")
def json_depth(analyzer: Analyzer, document: Expr) -> Expr:
    return apply("json_depth", types.BIGINT, json_document(document, "json_depth"), nullable=True)


@function("JSON_KEYS")
@_null_for_null(types.JSON)
def json_keys(analyzer: Analyzer, document: Expr, path: Expr | None = None) -> Expr:
    return apply("json_keys", types.JSON, _part("json_keys", document, path), nullable=True)


@function("JSON_PRETTY")
def json_pretty(analyzer: Analyzer, document: Expr) -> Expr:
    document = json_document(document, "json_pretty")
    return apply("json_pretty", json_string_type(), document, nullable=True)


@function("JSON_STORAGE_SIZE")
def json_storage_size(analyzer: Analyzer, document: Expr) -> Expr:
    document = json_document(document, "json_storage_size")
    return apply("json_storage_size", types.BIGINT, document, nullable=True)


@function("JSON_STORAGE_FREE")
def json_storage_free(analyzer: Analyzer, document: Expr) -> Expr:
    """A document is never changed in place, so none has room to spare."""
    document = json_document(document, "json_storage_free")
    return either(is_null(document), null(types.BIGINT), integer(0))


@function("JSON_CONTAINS")
@_null_for_null(types.BOOL)
def json_contains(
    analyzer: Analyzer, document: Expr, candidate: Expr, path: Expr | None = None
) -> Expr:
    if is_null_literal(candidate):
        path = None
    operands = _part("json_contains", document, path), json_document(candidate, "json_contains", 2)
    return apply("json_contains", types.BOOL, *operands, nullable=True)


@function("JSON_CONTAINS_PATH")
@_null_for_null(types.BOOL)
def json_contains_path(
    analyzer: Analyzer, document: Expr, mode: Expr, path: Expr, *more: Expr
) -> Expr:
    document = json_document(document, "json_contains_path")
    paths = list(map(path_argument, (path, *more)))
    combine = {"one": disjunction, "all": conjunction}.get(str(constant(mode)).lower())
    if combine is None or None in map(constant, paths):
        operands = document, as_text(mode), *paths
        return apply("json_contains_path", types.BOOL, *operands, nullable=True)

    def has_paths(document: Expr) -> Expr:
        found = (negation(is_null(json_extract(analyzer, document, each))) for each in paths)
        return either(is_null(document), null(types.BOOL), combine(found))

    return share([document], has_paths)


@function("JSON_OVERLAPS")
@_null_for_null(types.BOOL)
def json_overlaps(analyzer: Analyzer, left: Expr, right: Expr) -> Expr:
    operands = json_document(left, "json_overlaps"), json_document(right, "json_overlaps", 2)
    return apply("json_overlaps", types.BOOL, *operands)


@function("MEMBER OF")
@_null_for_null(types.BOOL)
def member_of(analyzer: Analyzer, value: Expr, array: Expr) -> Expr:
    operands = json_scalar(value), json_document(array, "member of", 2)
    return apply("json_member_of", types.BOOL, *operands)


@function("JSON_SEARCH")
@_null_for_null(types.JSON)
def json_search(analyzer: Analyzer, document: Expr, mode: Expr, pattern: Expr, *more: Expr) -> Expr:
    escape = more[0] if more and more[0].type.kind is not Kind.NULL else literal_of("\\")
    paths = map(path_argument, more[1:] or [literal_of("$")])
    texts = map(as_text, (mode, pattern, escape))
    document = json_document(document, "json_search")
    return apply("json_search", types.JSON, document, *texts, *paths, nullable=True)


@function("JSON_ARRAY")
def json_array(analyzer: Analyzer, *items: Expr) -> Expr:
    return apply("json_array", types.JSON, *map(json_member, items), nullable=True)


def _pairs(name: str, arguments: Sequence[Expr], first: Callable[[Expr], Expr]) -> list[Expr]:
    """Keys or paths, each followed by a value."""
    if len(arguments) % 2:
        raise wrong_argument_count(name)
    return [json_member(each) if index % 2 else first(each) for index, each in enumerate(arguments)]


def member_name(key: Expr) -> Expr:
    require_characters(key)
    key = as_text(key)
    if not key.type.nullable:
        return key
    message = "JSON documents may not contain NULL member names."
    refusal = fail(key.type, Er.JSON_DOCUMENT_NULL_KEY, message)
    return first_present(key.type, key, refusal)


@function("JSON_OBJECT")
def json_object(analyzer: Analyzer, *arguments: Expr) -> Expr:
    pairs = _pairs("json_object", arguments, member_name)
    return apply("json_object", types.JSON, *pairs, nullable=True)


def _single_path(path: Expr) -> Expr:
    return path_argument(path, parse_single_path)


def _edit(name: str) -> Rule:
    @_null_for_null(types.JSON)
    def rule(analyzer: Analyzer, document: Expr, path: Expr, *more: Expr) -> Expr:
        pairs = _pairs(name.lower(), (path, *more), _single_path)
        document = json_document(document, name.lower())
        return apply("json_edit", types.JSON, literal_of(name), document, *pairs, nullable=True)

    return rule


for _name in "JSON_SET", "JSON_INSERT", "JSON_REPLACE", "JSON_ARRAY_APPEND", "JSON_ARRAY_INSERT":
    function(_name)(_edit(_name))


@function("JSON_REMOVE")
@_null_for_null(types.JSON)
def json_remove(analyzer: Analyzer, document: Expr, path: Expr, *more: Expr) -> Expr:
    paths = map(_single_path, (path, *more))
    document = json_document(document, "json_remove")
    return apply("json_remove", types.JSON, document, *paths, nullable=True)


@family("json_merge_preserve", "json_merge_patch")
def merge(name: Primitive, _: Analyzer, first: Expr, second: Expr, *more: Expr) -> Expr:
    if name == "json_merge_preserve" and is_null_literal(first):
        return null(types.JSON)
    values = enumerate((first, second, *more), 1)
    documents = (json_document(each, name, position) for position, each in values)
    return apply(name, types.JSON, *documents, nullable=True)


alias(JSON_MERGE="JSON_MERGE_PRESERVE")
