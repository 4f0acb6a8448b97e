"""A table's keys and indexes: their names, their order and their limits."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace

from analysis.analyzer import Analyzer
from analysis.base.collations import charset_of
from analysis.base.errors import Er, SqlError
from analysis.base.types import Kind
from analysis.catalog.keys import key_column
from analysis.catalog.schema import PRIMARY, Index, IndexPart, Model, Table, TableColumn
from analysis.ddl import expressions
from analysis.ddl.modes import is_strict
from analysis.ddl.names import check_distinct_columns, check_name, stored_comment, unused_name
from analysis.ddl.nodes import Element, ForeignKeyDef, IndexDef, KeyPart
from analysis.syntax.nodes import ColumnName
from analysis.syntax.printer import to_sql

MAX_INDEXES = 64
MAX_PARTS = 16
MAX_KEY_BYTES = 3072
UNSUPPORTED_KINDS = ("FULLTEXT", "SPATIAL")
_TOO_LONG = f"Specified key was too long; max key length is {MAX_KEY_BYTES} bytes"
_PREFIXABLE = (Kind.CHAR, Kind.VARCHAR, Kind.TEXT)


def find_index(table: Table, name: str) -> Index | None:
    return next((index for index in table.indexes if index.name.lower() == name.lower()), None)


def starts_with(index: Index, columns: Sequence[str]) -> bool:
    leading = [part.column.lower() for part in index.parts[: len(columns)] if not part.prefix]
    return leading == [name.lower() for name in columns]


def add_indexes(analyzer: Analyzer, table: Table, elements: Iterable[Element]) -> Table:
    """Add the indexes among the elements, and one for each foreign key that has none."""
    indexes = list(table.indexes)
    for element in elements:
        if isinstance(element, ForeignKeyDef):
            parts = tuple(_part(table, KeyPart(name)) for name in element.columns)
            indexes.append(Index(element.name or element.index_name or "", parts, implicit=True))
        elif isinstance(element, IndexDef) and element.kind in UNSUPPORTED_KINDS:
            name = element.name or element.parts[0].column
            message = f"{element.kind} indexes are not supported: index '{name}' was left out"
            analyzer.warn(Er.NOT_SUPPORTED_YET, message)
        elif isinstance(element, IndexDef):
            indexes.append(_shortened(analyzer, table, _index(table, element)))
    return replace(table, indexes=_named(_without_redundant(indexes)))


def _index(table: Table, definition: IndexDef) -> Index:
    if definition.name is not None:
        check_index_name(definition.name)
    parts = tuple(_part(table, part) for part in definition.parts)
    if definition.kind == PRIMARY and any(part.expression for part in parts):
        message = "The primary key cannot be a functional index"
        raise SqlError(Er.FUNCTIONAL_INDEX_PRIMARY_KEY, message)
    return Index(
        PRIMARY if definition.kind == PRIMARY else definition.name or "",
        parts,
        unique=bool(definition.kind),
        method="" if definition.method == "HASH" else definition.method,
        comment=stored_comment(definition.comment),
        properties=definition.properties,
        invisible=definition.invisible,
    )


def _shortened(analyzer: Analyzer, table: Table, index: Index) -> Index:
    """Outside strict mode, an index that is not unique takes as much of a string as fits."""

    def fit(part: IndexPart) -> IndexPart:
        column = table.column(part.column)
        if column is None or _key_bytes(column, part, index) <= MAX_KEY_BYTES:
            return part
        analyzer.warn(Er.TOO_LONG_KEY, _TOO_LONG)
        return replace(part, prefix=MAX_KEY_BYTES // charset_of(column.type).max_bytes)

    if index.unique or table.model is not Model.MYSQL or is_strict(analyzer):
        return index
    return replace(index, parts=tuple(map(fit, index.parts)))


def check_index_name(name: str) -> None:
    check_name("index", name)
    if name.upper() == PRIMARY:
        raise SqlError(Er.WRONG_NAME_FOR_INDEX, f"Incorrect index name '{name}'")


def _part(table: Table, part: KeyPart) -> IndexPart:
    if isinstance(part.expression, ColumnName):
        message = "Functional index on a column is not allowed. Consider using a regular index."
        raise SqlError(Er.FUNCTIONAL_INDEX_ON_FIELD, message)
    if part.expression is not None:
        return IndexPart("", None, part.descending, to_sql(part.expression))
    column = key_column(table, part.column)
    if part.prefix == 0:
        raise SqlError(Er.KEY_PART_0, f"Key part '{column.name}' length cannot be 0")
    whole = column.type.kind in (Kind.CHAR, Kind.VARCHAR) and part.prefix == column.type.length
    return IndexPart(column.name, None if whole else part.prefix, part.descending)


def _without_redundant(indexes: list[Index]) -> list[Index]:
    kept = list(indexes)
    for index in indexes:
        others = [other for other in kept if other is not index]
        # The parts must be alike in direction too.
        if index.implicit and any(each.parts[: len(index.parts)] == index.parts for each in others):
            kept = others
    return kept


def _named(indexes: list[Index]) -> tuple[Index, ...]:
    named: dict[str, Index] = {}
    for index in indexes:
        stem = index.parts[0].column or "functional_index"
        name = index.name or unused_name(stem, {*named, PRIMARY.lower()})
        if name.lower() in named and name == PRIMARY:
            raise SqlError(Er.MULTIPLE_PRI_KEY, "Multiple primary key defined")
        if name.lower() in named:
            raise duplicate_index(name)
        named[name.lower()] = replace(index, name=name)
    return tuple(named.values())


def duplicate_index(name: str) -> SqlError:
    return SqlError(Er.DUP_KEYNAME, f"Duplicate key name '{name}'")


def fitted(table: Table) -> Table:
    """Where a changed column has no room for an index's prefix, the index takes all of it."""

    def fit(part: IndexPart) -> IndexPart:
        type = key_column(table, part.column).type if part.prefix else None
        keeps = type is None or (type.kind in _PREFIXABLE and (part.prefix or 0) < type.length)
        return part if keeps else replace(part, prefix=None)

    indexes = (replace(index, parts=tuple(map(fit, index.parts))) for index in table.indexes)
    return replace(table, indexes=tuple(indexes))


def settle_indexes(analyzer: Analyzer, table: Table) -> Table:
    """Check the indexes against the final columns, and bring them into MySQL's order."""
    if len(table.indexes) > MAX_INDEXES:
        raise SqlError(Er.TOO_MANY_KEYS, f"Too many keys specified; max {MAX_INDEXES} keys allowed")
    for index in table.indexes:
        _check_index(analyzer, table, index)
    primary = find_index(table, PRIMARY)
    keys = {part.column for part in primary.parts} if primary else set()
    columns = tuple(
        replace(column, type=column.type.with_nullable(False)) if column.name in keys else column
        for column in table.columns
    )
    table = replace(table, columns=columns)
    return replace(table, indexes=tuple(sorted(table.indexes, key=lambda i: _rank(table, i))))


def _rank(table: Table, index: Index) -> tuple[bool, ...]:
    computed = any(part.expression for part in index.parts)
    if not index.unique:
        return True, computed
    nullable = computed or any(key_column(table, p.column).type.nullable for p in index.parts)
    return (
        False,
        nullable,
        computed,
        index.name != PRIMARY,
        any(part.prefix for part in index.parts),
    )


def _check_index(analyzer: Analyzer, table: Table, index: Index) -> None:
    if len(index.parts) > MAX_PARTS:
        message = f"Too many key parts specified; max {MAX_PARTS} parts allowed"
        raise SqlError(Er.TOO_MANY_KEY_PARTS, message)
    if index.name == PRIMARY and index.invisible:
        raise SqlError(Er.PK_INDEX_CANT_BE_INVISIBLE, "A primary key index cannot be invisible")
    plain = [part for part in index.parts if part.column]
    check_distinct_columns(part.column for part in plain)
    for part in index.parts:
        if part.expression:
            expressions.check_stored(
                analyzer, table, part.expression, expressions.INDEX, index.name
            )
    if table.model is not Model.MYSQL:
        return
    if sum(_key_bytes(key_column(table, p.column), p, index) for p in plain) > MAX_KEY_BYTES:
        raise SqlError(Er.TOO_LONG_KEY, _TOO_LONG)


def _key_bytes(column: TableColumn, part: IndexPart, index: Index) -> int:
    """What a string adds to the key's length. Raises if the column cannot be a key this way."""
    type, name = column.type, column.name
    if type.kind is Kind.JSON:
        message = f"JSON column '{name}' supports indexing only via generated columns"
        raise SqlError(Er.JSON_USED_AS_KEY, f"{message} on a specified JSON path.")
    if type.kind in (Kind.ARRAY, Kind.BITMAP):
        raise SqlError(Er.WRONG_KEY_COLUMN, f"The used storage engine can't index column '{name}'")
    if type.kind is Kind.TEXT and not part.prefix:
        message = f"BLOB/TEXT column '{name}' used in key specification without a key length"
        raise SqlError(Er.BLOB_KEY_WITHOUT_LENGTH, message)
    if part.prefix and (type.kind not in _PREFIXABLE or part.prefix > type.length):
        message = f"Incorrect prefix key; '{name}' isn't a string, or is shorter than the prefix"
        raise SqlError(Er.WRONG_SUB_KEY, message)
    if index.name == PRIMARY and column.generated and not column.stored:
        message = "'Defining a virtual generated column as primary key' is not supported"
        raise SqlError(
            Er.UNSUPPORTED_ACTION_ON_GENERATED_COLUMN, f"{message} for generated columns."
        )
    if type.kind not in _PREFIXABLE:
        return 0
    return (part.prefix or type.length) * charset_of(type).max_bytes
