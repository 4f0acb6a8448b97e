"""The differences from MySQL that docs/sql.md lists and that generated queries can meet."""

import re
from decimal import Decimal

from tests.harness.recorded.comparer import row_difference
from tests.harness.recorded.outcomes import Error, Rows
from tests.harness.recorded.words import is_ordered

_OUT_OF_RANGE = 1690
_NINTH = Decimal("1e-9")


def documented(sql, expected, actual):
    """Which known difference explains two outcomes, if one does."""
    if isinstance(expected, Error):
        unsigned_year = "UNSIGNED" in expected.message and "year(" in expected.message
        return "YEAR() is signed" if expected.number == _OUT_OF_RANGE and unsigned_year else None
    retyped = {
        pair for pair in zip(expected.types, actual.types, strict=False) if len(set(pair)) > 1
    }
    if retyped == {("decimal", "int")} and "(- " in sql:
        same = row_difference(expected, actual, is_ordered(sql)) is None
        return "the negative of a computed constant" if same else None
    chooses = re.search(r"\b(IF|CASE|IFNULL|COALESCE|GREATEST|LEAST)\b", sql)
    if (
        chooses
        and re.search(r" / |AVG", sql)
        and _alike(expected, actual, _but_for_a_ninth_decimal)
    ):
        return "the ninth decimal of a quotient"
    if chooses and _alike(expected, actual, lambda left, right: left == right):
        return "trailing zeros of a chosen decimal"
    return None


def _but_for_a_ninth_decimal(left, right):
    return left.as_tuple().exponent <= -9 and abs(left - right) <= max(abs(left), 1) * _NINTH * 2


def _alike(expected: Rows, actual: Rows, near):
    """Whether the rows are the same apart from decimals that are near each other."""

    def values(rows):
        typed = (
            [
                (1, Decimal(cell.decode())) if cell and type == "decimal" else (0, repr(cell))
                for type, cell in zip(rows.types, row, strict=True)
            ]
            for row in rows.rows
        )
        return [cell for row in sorted(typed) for cell in row]

    if expected.types != actual.types or len(expected.rows) != len(actual.rows):
        return False
    if set(expected.rows) == set(actual.rows):  # what differs is their order or their number
        return False
    pairs = zip(values(expected), values(actual), strict=True)
    return all(a == b or (a[0] and b[0] and near(a[1], b[1])) for a, b in pairs)
