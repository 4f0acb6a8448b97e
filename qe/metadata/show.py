"""Running SHOW and DESCRIBE."""

from __future__ import annotations

import fnmatch
import re
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING

import pyarrow as pa

from analysis.base import types
from analysis.base.collations import collation_of
from analysis.bound.queries import Select
from analysis.statements.show.conditions import BoundShowConditions
from analysis.statements.show.forms import FORMS
from analysis.statements.show.listings import SHOWN_ROWS_ID, BoundShow
from qe.base.results import Rows
from qe.engines.arrow import record_batch
from qe.metadata.layout import LISTINGS, Row
from qe.metadata.selection import Selection
from qe.metadata.tables import table_type
from qe.planning.dispatch import runs
from qe.planning.execution import inputs_for, rows_of

if TYPE_CHECKING:
    from qe.session.context import ConnectContext

_SHORT_INFO = 100  # characters of a statement, in SHOW PROCESSLIST without FULL
_LIKE_ITEM = re.compile(r"\\(.)|(.)", re.DOTALL)


@runs(BoundShow)
def _show(statement: BoundShow, context: ConnectContext) -> Rows:
    tested = FORMS[statement.form].like or 0
    matches = _like(statement.like, statement.columns[tested].type)
    target = statement.target
    wanted = matches if statement.source.name == "TABLES" else None
    selection = Selection(context, target.catalog, target.database, None, target.relation, wanted)
    rows = _rows(statement, selection)
    if matches is not None:
        rows = (row for row in rows if matches(str(row[tested])))
    if statement.filter is not None:
        return _filtered(statement.filter, rows, context)
    return rows_of(statement.columns, rows)


def _rows(statement: BoundShow, selection: Selection) -> Iterable[Row]:
    if statement.form in ("TABLES", "FULL TABLES"):  # which need no table's rows counted
        width = len(statement.columns)
        return ((each.name, table_type(each))[:width] for each in selection.outlines())
    names = [column.name.lower() for column in statement.source.columns]
    picked = [names.index(name.lower()) for _, name in FORMS[statement.form].columns]
    rows = ([row[n] for n in picked] for row in LISTINGS[statement.source.name](selection))
    if statement.form == "PROCESSLIST":
        return ((*rest, info and str(info)[:_SHORT_INFO]) for *rest, info in rows)
    return rows


def _like(pattern: str | None, tested: types.SqlType) -> Callable[[str], bool] | None:
    if pattern is None:
        return None
    fold: Callable[[str], str] = str.lower if collation_of(tested).ignores_case else str
    glob = _LIKE_ITEM.sub(_as_glob, fold(pattern))
    return lambda name: fnmatch.fnmatchcase(fold(name), glob)


def _as_glob(item: re.Match[str]) -> str:
    character = item[1] or item[2]
    literal = f"[{character}]" if character in "*?[" else character
    return {"%": "*", "_": "?"}.get(item[2], literal)


def _filtered(query: Select, rows: Iterable[Sequence[object]], context: ConnectContext) -> Rows:
    column_types = [*(column.type for column in query.columns), types.BIGINT]
    names = [f"c{n}" for n in range(1, len(column_types) + 1)]
    batch = record_batch(names, column_types, ((*row, n) for n, row in enumerate(rows)))
    inputs = {**inputs_for(query, context), SHOWN_ROWS_ID: pa.Table.from_batches([batch])}
    return Rows(query.columns, context.session.fetch(context.session.lower(query), inputs))


@runs(BoundShowConditions)
def _show_conditions(statement: BoundShowConditions, context: ConnectContext) -> Rows:
    rows = [
        (condition.level, condition.code.number, condition.message)
        for condition in context.warnings
        if condition.level == "Error" or not statement.errors_only
    ]
    if statement.counted:
        return rows_of(statement.columns, [(len(rows),)])
    return rows_of(statement.columns, rows[statement.offset :][: statement.limit])
