"""Compares a server's outcomes with the recorded ones.

Rows are a multiset unless the outermost query has ORDER BY. Floats match within a relative 1e-9,
JSON as parsed values, and all else byte for byte. Labels and type classes must match too.
"""

import json
import math
from collections.abc import Iterator
from contextlib import closing, suppress
from decimal import Decimal
from typing import Any

from tests.harness.recorded.outcomes import (
    Cell,
    Error,
    Outcome,
    Row,
    Rows,
    encode_row,
    format_outcome,
    summarize,
)
from tests.harness.recorded.reader import Case, Recording
from tests.harness.recorded.session import Session
from tests.harness.recorded.words import is_ordered

FLOAT_TOLERANCE = 1e-9
INTERNAL_ERROR = 1815


def failures(port: int, recording: Recording) -> Iterator[str]:
    """Run a file on Portico, and describe each case that is not as the file says."""
    with closing(Session(port)) as session:
        for case in recording.cases_for("portico"):
            if problem := failure(case, session.execute(case.sql)):
                yield f"{recording.path}:{case.line}: {case.sql}\n    {problem}"


def failure(case: Case, actual: Outcome) -> str | None:
    if case.is_setup:
        return f"setup failed: {summarize(actual)}" if isinstance(actual, Error) else None
    if case.expected is None:
        return "no outcome is recorded"
    found = difference(case.sql, case.expected, actual)
    if case.known is None:
        return found
    if found is None:
        return f"now matches MySQL, so remove its mark: {case.known}"
    if isinstance(actual, Error):
        return found if actual.from_client or actual.number == INTERNAL_ERROR else None
    return f"is no longer refused: {found}" if case.known.mark == "refused" else None


def difference(sql: str, expected: Outcome, actual: Outcome) -> str | None:
    if found := value_difference(sql, expected, actual):
        return found
    for want, got in zip(format_outcome(expected)[:2], format_outcome(actual)[:2], strict=True):
        if want != got:
            return f"expected [{want}], got [{got}]"
    return None


def value_difference(sql: str, expected: Outcome, actual: Outcome) -> str | None:
    """As `difference`, but labels and type classes do not count."""
    if isinstance(expected, Rows) and isinstance(actual, Rows):
        return row_difference(expected, actual, is_ordered(sql))
    if format_outcome(expected) == format_outcome(actual):
        return None
    return f"expected {summarize(expected)}, got {summarize(actual)}"


def row_difference(expected: Rows, actual: Rows, ordered: bool) -> str | None:
    """Describe the first difference between two results, if there is one."""

    def same(left: Row, right: Row) -> bool:
        return all(map(same_cell, expected.types, left, right))

    if len(expected.types) != len(actual.types):
        return f"expected {len(expected.types)} columns, got {len(actual.types)}"
    missing = []
    extra = list(actual.rows)
    for row in expected.rows:
        index = next((i for i, other in enumerate(extra) if same(row, other)), None)
        if index is None:
            missing.append(row)
        else:
            del extra[index]
    if missing or extra:
        want, got = (f"[{encode_row(rows[0])}]" if rows else "no row" for rows in (missing, extra))
        return f"expected {want}, got {got} ({len(missing)} missing, {len(extra)} extra)"
    if ordered:
        for position, (left, right) in enumerate(zip(expected.rows, actual.rows, strict=True), 1):
            if not same(left, right):
                want, got = encode_row(left), encode_row(right)
                return f"order: row {position} expected [{want}], got [{got}]"
    return None


def same_cell(kind: str, expected: Cell, actual: Cell) -> bool:
    if expected == actual:
        return True
    if expected is not None and actual is not None:
        with suppress(ValueError):
            if kind == "float":
                return math.isclose(float(expected), float(actual), rel_tol=FLOAT_TOLERANCE)
            if kind == "json":
                return bool(parse_json(expected) == parse_json(actual))
    return False


def parse_json(text: bytes) -> Any:
    def number(digits: str) -> tuple[Decimal]:
        return (Decimal(digits),)  # wrapped, because Python holds that 1 == True

    return json.loads(text, parse_int=number, parse_float=number)
