"""Parsing a table's elements and options, for CREATE TABLE and ALTER TABLE alike."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from analysis.base.errors import unsupported
from analysis.ddl.nodes import (
    CheckDef,
    ColumnDef,
    DefaultDef,
    Element,
    ForeignKeyDef,
    IndexDef,
    KeyPart,
    Option,
)
from analysis.syntax.nodes import Call, Expr, Literal, TypeName, Unary
from analysis.syntax.parser import Parser
from analysis.syntax.rules.operands import operand
from analysis.syntax.rules.type_names import TEXTUAL_TYPES

MERGE_RULES = ("SUM", "MIN", "MAX", "REPLACE", "REPLACE_IF_NOT_NULL", "BITMAP_UNION")
NOW_FUNCTIONS = frozenset({"NOW", "CURRENT_TIMESTAMP", "LOCALTIME", "LOCALTIMESTAMP"})
SPATIAL_TYPES = (
    *("GEOMETRY", "POINT", "LINESTRING", "POLYGON", "MULTIPOINT", "MULTILINESTRING"),
    *("MULTIPOLYGON", "GEOMETRYCOLLECTION", "GEOMCOLLECTION"),
)
_INDEX_METHODS = ("BTREE", "HASH", "RTREE", "INVERTED", "BITMAP", "NGRAM_BF")
_CONSTRAINTS = ("PRIMARY", "UNIQUE", "FOREIGN", "CHECK")
_NOT_COLUMNS = (*_CONSTRAINTS, "CONSTRAINT", "KEY", "INDEX", "FULLTEXT", "SPATIAL")
_REFERENCE_ACTIONS = ("RESTRICT", "CASCADE", "SET NULL", "SET DEFAULT", "NO ACTION")


def at_any(parser: Parser, *choices: str) -> bool:
    return parser.token.key in choices


def accept_phrase(parser: Parser, *phrases: str) -> str | None:
    return next((phrase for phrase in phrases if parser.accept(*phrase.split())), None)


def names(parser: Parser) -> tuple[str, ...]:
    return parser.parenthesized(parser.identifier)


def _enclosed_integer(parser: Parser) -> int | None:
    return parser.enclosed(parser.integer) if parser.at("(") else None


def element_list(parser: Parser) -> tuple[Element, ...]:
    """Up to the closing parenthesis, before which Doris allows a comma."""
    parser.expect("(")
    found = _elements(parser)
    while not parser.at(",", ")") and parser.accept(","):
        found += _elements(parser)
    return tuple(found)


def _elements(parser: Parser) -> list[Element]:
    if at_constraint(parser):
        return [constraint(parser)]
    definition, constraints = column(parser)
    return [definition, *constraints]


def at_constraint(parser: Parser) -> bool:
    return at_any(parser, *_NOT_COLUMNS)


# Columns

_FLAGS: dict[str, dict[str, Any]] = {
    "NOT NULL": {"nullable": False},
    "NULL": {"nullable": True},
    "INVISIBLE": {"invisible": True},
    "VISIBLE": {"invisible": False},
    "NOT SECONDARY": {},
    **{f"COLUMN_FORMAT {form}": {} for form in ("FIXED", "DYNAMIC", "DEFAULT")},
    **{f"STORAGE {medium}": {} for medium in ("DISK", "MEMORY", "DEFAULT")},
    **{rule: {"merge": rule} for rule in MERGE_RULES},
}
_SERIAL = {"nullable": False, "auto_increment": True}


def column(parser: Parser) -> tuple[ColumnDef, tuple[Element, ...]]:
    """A column, and the constraints that are written on it."""
    name = parser.identifier()
    unique = IndexDef("UNIQUE", None, (KeyPart(name),))
    fields: dict[str, Any]
    constraints: list[Element] = []
    if parser.accept("SERIAL"):
        fields = {"type": TypeName("BIGINT", unsigned=True), **_SERIAL}
        constraints.append(unique)
    elif spatial := parser.accept_one(*SPATIAL_TYPES):
        fields = {"type": TypeName(spatial)}
    else:
        fields = {"type": parser.type_name()}
    while True:
        if (attribute := _attribute(parser)) is not None:
            fields |= attribute
        elif parser.accept("SERIAL", "DEFAULT", "VALUE"):
            fields |= _SERIAL
            constraints.append(unique)
        elif (written := _column_constraint(parser, name)) is not None:
            constraints.append(written)
        else:
            break
    collation = fields.pop("collation", None)
    if collation and fields["type"].name in TEXTUAL_TYPES:
        fields["type"] = replace(fields["type"], collation=collation)
    return ColumnDef(name, **fields), tuple(dict.fromkeys(constraints))


def _attribute(parser: Parser) -> dict[str, Any] | None:
    if flag := accept_phrase(parser, *_FLAGS):
        return _FLAGS[flag]
    if phrase := accept_phrase(parser, *_ATTRIBUTES):
        return _ATTRIBUTES[phrase](parser)
    if rule := parser.accept_one("HLL_UNION", "QUANTILE_UNION", "GENERIC"):
        raise unsupported(f"the merge rule {rule}")
    return None


def _generated(parser: Parser) -> dict[str, Any]:
    expression = parser.enclosed(parser.expression)
    return {"generated": expression, "stored": parser.accept_one("VIRTUAL", "STORED") == "STORED"}


def _ignored(read: Callable[[Parser], object]) -> Callable[[Parser], dict[str, Any]]:
    def skip(parser: Parser) -> dict[str, Any]:
        parser.accept("=")
        read(parser)
        return {}

    return skip


def default(parser: Parser) -> DefaultDef:
    """What follows DEFAULT."""
    if parser.at("("):
        return DefaultDef(parser.enclosed(parser.expression), computed=True)
    if at_any(parser, *NOW_FUNCTIONS):
        return DefaultDef(operand(parser))
    if parser.at("CURRENT_DATE"):  # Doris's; MySQL wants it in parentheses
        return DefaultDef(operand(parser), computed=True)
    if parser.accept("BITMAP_EMPTY"):
        return DefaultDef(Call("BITMAP_EMPTY"), computed=True)
    sign = parser.accept_one("-", "+")
    value = operand(parser)  # stops before COLLATE, which is the column's
    if not isinstance(value, Literal):
        raise parser.error("a default that is not a literal needs parentheses")
    return DefaultDef(Unary("-", value) if sign == "-" else value)


def _now(parser: Parser) -> Expr:
    if not at_any(parser, *NOW_FUNCTIONS):
        raise parser.error("expected CURRENT_TIMESTAMP")
    return operand(parser)


_ATTRIBUTES: dict[str, Callable[[Parser], dict[str, Any]]] = {
    "DEFAULT": lambda parser: {"default": default(parser)},
    "AUTO_INCREMENT": lambda p: {"auto_increment": True, "first_value": _enclosed_integer(p)},
    "COMMENT": lambda parser: {"comment": parser.string()},
    "COLLATE": lambda parser: {"collation": parser.charset_name()},
    "ON UPDATE": lambda parser: {"on_update": _now(parser)},
    "GENERATED ALWAYS AS": _generated,
    "AS": _generated,
    "SRID": _ignored(Parser.integer),
    "ENGINE_ATTRIBUTE": _ignored(Parser.string),
    "SECONDARY_ENGINE_ATTRIBUTE": _ignored(Parser.string),
}


def _column_constraint(parser: Parser, name: str) -> Element | None:
    if accept_phrase(parser, "PRIMARY KEY", "KEY"):
        return IndexDef("PRIMARY", None, (KeyPart(name),))
    if accept_phrase(parser, "UNIQUE KEY", "UNIQUE"):
        return IndexDef("UNIQUE", None, (KeyPart(name),))
    if parser.at("REFERENCES"):
        return _references(parser, None, None, (name,))
    if at_any(parser, "CONSTRAINT", "CHECK"):
        return replace(_check(parser, _constraint_name(parser)), column=name)
    return None


# Constraints and indexes


def constraint(parser: Parser) -> Element:
    named = parser.at("CONSTRAINT")
    name = _constraint_name(parser)
    if parser.at("CHECK"):
        return _check(parser, name)
    if parser.accept("FOREIGN", "KEY"):
        index_name = None if parser.at("(") else parser.identifier()
        return _references(parser, name, index_name, names(parser))
    if parser.accept("PRIMARY", "KEY"):
        return replace(_index(parser, "PRIMARY", None), name=None)
    kind = parser.expect_one("UNIQUE") if named else index_kind(parser)
    parser.accept_one("KEY", "INDEX")
    return _index(parser, kind, name)


def index_kind(parser: Parser) -> str:
    return parser.accept_one("UNIQUE", "FULLTEXT", "SPATIAL") or ""


def _constraint_name(parser: Parser) -> str | None:
    if parser.accept("CONSTRAINT") and not at_any(parser, *_CONSTRAINTS):
        return parser.identifier()
    return None


def _check(parser: Parser, name: str | None) -> CheckDef:
    parser.expect("CHECK")
    condition = parser.enclosed(parser.expression)
    enforced = accept_phrase(parser, "NOT ENFORCED", "ENFORCED") != "NOT ENFORCED"
    return CheckDef(name, condition, enforced)


def _references(
    parser: Parser, name: str | None, index_name: str | None, columns: tuple[str, ...]
) -> ForeignKeyDef:
    parser.expect("REFERENCES")
    parent = parser.table_name()
    parent_columns = names(parser) if parser.at("(") else ()
    if parser.accept("MATCH"):
        parser.expect_one("FULL", "PARTIAL", "SIMPLE")
    actions = {}
    while parser.accept("ON"):
        event = parser.expect_one("DELETE", "UPDATE").lower()
        if (action := accept_phrase(parser, *_REFERENCE_ACTIONS)) is None:
            raise parser.error(f"expected {', '.join(_REFERENCE_ACTIONS)}")
        actions[f"on_{event}"] = action
    return ForeignKeyDef(name, index_name, columns, parent, parent_columns, **actions)


def _index(parser: Parser, kind: str, name: str | None) -> IndexDef:
    if not at_any(parser, "(", "USING"):
        name = parser.identifier()
    return index_body(parser, IndexDef(kind, name, (), index_method(parser)))


def index_method(parser: Parser) -> str:
    return parser.expect_one(*_INDEX_METHODS) if parser.accept_one("USING", "TYPE") else ""


_INDEX_OPTIONS: dict[str, Callable[[Parser], dict[str, Any]]] = {
    "COMMENT": lambda parser: {"comment": parser.string()},
    "INVISIBLE": lambda _: {"invisible": True},
    "VISIBLE": lambda _: {"invisible": False},
    "KEY_BLOCK_SIZE": _ignored(Parser.integer),
    "WITH PARSER": _ignored(Parser.identifier),
    "ENGINE_ATTRIBUTE": _ignored(Parser.string),
    "SECONDARY_ENGINE_ATTRIBUTE": _ignored(Parser.string),
}


def index_body(parser: Parser, index: IndexDef) -> IndexDef:
    """Add the key parts and the options to an index whose head has been read."""
    index = replace(index, parts=parser.parenthesized(lambda: _key_part(parser)))
    while True:
        if method := index_method(parser):
            index = replace(index, method=method)
        elif parser.at("PROPERTIES"):
            index = replace(index, properties=parser.properties())
        elif phrase := accept_phrase(parser, *_INDEX_OPTIONS):
            index = replace(index, **_INDEX_OPTIONS[phrase](parser))
        else:
            return index


def _key_part(parser: Parser) -> KeyPart:
    if parser.at("("):
        part = KeyPart(expression=parser.enclosed(parser.expression))
    else:
        part = KeyPart(parser.identifier(), _enclosed_integer(parser))
    return replace(part, descending=parser.accept_one("ASC", "DESC") == "DESC")


# Options

_CHARSET_OPTIONS = {
    f"{prefix}{phrase}": name
    for prefix in ("DEFAULT ", "")
    for phrase, name in (
        ("CHARACTER SET", "CHARSET"),
        ("CHAR SET", "CHARSET"),
        ("CHARSET", "CHARSET"),
        ("COLLATE", "COLLATE"),
    )
}
_NUMBER_OPTIONS = (
    *("AUTO_INCREMENT", "MIN_ROWS", "MAX_ROWS", "AVG_ROW_LENGTH", "PACK_KEYS", "CHECKSUM"),
    *("STATS_PERSISTENT", "STATS_AUTO_RECALC", "STATS_SAMPLE_PAGES", "DELAY_KEY_WRITE"),
    "KEY_BLOCK_SIZE",
)
_TEXT_OPTIONS = (
    *(
        "COMMENT",
        "COMPRESSION",
        "CONNECTION",
        "PASSWORD",
    ),
    *("DATA DIRECTORY", "INDEX DIRECTORY", "ENGINE_ATTRIBUTE", "SECONDARY_ENGINE_ATTRIBUTE"),
)
_WORD_OPTIONS = {
    "ROW_FORMAT": ("DEFAULT", "DYNAMIC", "FIXED", "COMPRESSED", "REDUNDANT", "COMPACT"),
    "INSERT_METHOD": ("NO", "FIRST", "LAST"),
    "STORAGE": ("DISK", "MEMORY"),
}


def charset_option(parser: Parser) -> Option | None:
    if (phrase := accept_phrase(parser, *_CHARSET_OPTIONS)) is None:
        return None
    parser.accept("=")
    value = "default" if parser.accept("DEFAULT") else parser.charset_name()
    return Option(_CHARSET_OPTIONS[phrase], value)


def database_option(parser: Parser) -> Option | None:
    if accept_phrase(parser, "DEFAULT ENCRYPTION", "ENCRYPTION"):
        parser.accept("=")
        return Option("ENCRYPTION", parser.string())
    return charset_option(parser)


def table_option(parser: Parser) -> Option | None:
    if option := database_option(parser):
        return option
    name = accept_phrase(
        parser, "ENGINE", "TABLESPACE", *_NUMBER_OPTIONS, *_TEXT_OPTIONS, *_WORD_OPTIONS
    )
    if name is None:
        return None
    parser.accept("=")
    if name in _NUMBER_OPTIONS:
        return Option(name, parser.accept_one("DEFAULT") or str(parser.integer()), quoted=False)
    if name in _WORD_OPTIONS:
        return Option(name, parser.expect_one(*_WORD_OPTIONS[name]), quoted=False)
    return Option(name, parser.string() if name in _TEXT_OPTIONS else parser.name_or_string())


def option_list(parser: Parser, read: Callable[[Parser], Option | None]) -> tuple[Option, ...]:
    options = []
    while option := read(parser):
        options.append(option)
    return tuple(options)
