"""Long lists of literals as one string each, which the engine unpacks as it runs.

Written out, each literal takes the engine kilobytes to plan, and a list of rows takes it a time
that grows with the square of their number.
"""

from __future__ import annotations

import datetime as dt
from collections.abc import Sequence
from dataclasses import dataclass, replace
from decimal import Decimal

import orjson

from analysis.base.types import MAX_DECIMAL_DIGITS, Kind
from analysis.bound.expressions import Call, Expr, Literal, Shared, Value
from analysis.functions.registry import is_volatile
from qe.engines.duckdb.types import engine_type, quote
from qe.engines.templates import LONG_LIST

_PLAIN_LIST = 2000  # up to here the engine plans bare literals quickly, and prunes by them


@dataclass(frozen=True, slots=True)
class PackedColumn:
    key: Expr
    values: str  # SQL that gives one row for each
    item: Expr  # what is compared with the key, in terms of the first `Shared` value


def packed(call: Call) -> list[PackedColumn] | None:
    """The call as `(keys) IN (rows)`, if it is a long list of them."""
    if len(call.arguments) <= LONG_LIST:
        return None
    if call.name == "in":
        key, *items = call.arguments
        keys, columns = [key], [items]
    elif call.name == "or" and (table := _equalities(call.arguments)):
        keys, columns = table
    else:
        return None
    if len(keys) == 1 and len(columns[0]) < _PLAIN_LIST and isinstance(columns[0][0], Literal):
        return None
    found = [_packed_column(key, items) for key, items in zip(keys, columns, strict=True)]
    return [each for each in found if each] if all(found) else None


def _equalities(choices: Sequence[Expr]) -> tuple[list[Expr], list[list[Expr]]] | None:
    """Of `a = 1 AND b = 2 OR a = 3 AND b = 4`: the keys, and the values of each."""
    keys: list[Expr] = []
    rows = []
    for choice in choices:
        tests = choice.arguments if isinstance(choice, Call) and choice.name == "and" else [choice]
        pairs = [test.arguments for test in tests if isinstance(test, Call) and test.name == "="]
        own = [key for key, _ in pairs]
        keys = keys or own
        if len(pairs) < len(tests) or own != keys:
            return None
        rows.append([value for _, value in pairs])
    if any(map(is_volatile, keys)):
        return None
    return keys, [list(column) for column in zip(*rows, strict=True)]


def _packed_column(key: Expr, items: Sequence[Expr]) -> PackedColumn | None:
    """The items are literals, or the collation keys of literals."""
    model = items[0]
    item: Expr = Shared(model.type, 0)
    if isinstance(model, Call) and model.name == "unicode_key":
        text, *settings = model.arguments
        item = replace(model, arguments=(Shared(text.type, 0), *settings))
        calls = (each for each in items if isinstance(each, Call) and each.name == model.name)
        operands = [each.arguments[0] for each in calls if [*each.arguments[1:]] == settings]
    else:
        operands = list(items)
    literals = [each for each in operands if isinstance(each, Literal)]
    if len(literals) < len(items) or (type := _common_type(literals)) is None:
        return None
    texts = orjson.dumps([_text(each.value) for each in literals]).decode()
    value = f"""unnest(from_json({quote(texts)}, '["VARCHAR"]'))"""
    values = f"from_hex({value})" if type == "BLOB" else f"CAST({value} AS {type})"
    return PackedColumn(key, values, item)


def _common_type(literals: Sequence[Literal]) -> str | None:
    types = {each.type for each in literals if each.value is not None}
    if len(names := set(map(engine_type, types))) == 1:
        plain = all(type.kind not in (Kind.BOOL, Kind.ARRAY, Kind.BITMAP) for type in types)
        dated = (each.value for each in literals if each.type.has_date and each.value is not None)
        return names.pop() if plain and all(isinstance(day, dt.date) for day in dated) else None
    if types and all(type.is_integer for type in types):
        return "HUGEINT"
    if types and all(type.is_integer or type.kind is Kind.DECIMAL for type in types):
        scale = max(type.carried_scale for type in types)
        digits = max(type.length - type.scale for type in types) + scale
        return f"DECIMAL({digits},{scale})" if digits <= MAX_DECIMAL_DIGITS else None
    return None


def _text(value: Value) -> str | None:
    match value:
        case None:
            return None
        case bytes():
            return value.hex()
        case Decimal():
            return format(value, "f")
    return str(value)
