"""Running SHOW and DESCRIBE."""

from __future__ import annotations

from collections.abc import Iterable

from analysis.base.collations import collation_of
from analysis.statements.show.conditions import BoundShowConditions
from analysis.statements.show.forms import FORMS
from analysis.statements.show.listings import BoundShow
from qe.base.like import like_matcher
from qe.base.results import Rows
from qe.metadata.layout import LISTINGS, Row
from qe.metadata.selection import Selection
from qe.metadata.tables import table_type
from qe.planning.dispatch import runs
from qe.planning.reading import picked, rows_of
from qe.session.context import ConnectContext
from qe.session.execution import Execution

_SHORT_INFO = 100  # characters of a statement, in SHOW PROCESSLIST without FULL


@runs(BoundShow)
def _show(statement: BoundShow, execution: Execution) -> Rows:
    tested = FORMS[statement.form].like or 0
    ignores_case = collation_of(statement.columns[tested].type).ignores_case
    like = statement.like
    matches = None if like is None else like_matcher(like, ignores_case=ignores_case)
    target = statement.target
    wanted = matches if statement.source.name == "TABLES" else None
    selection = Selection(execution, target.catalog, target.database, None, target.relation, wanted)
    rows = _rows(statement, selection)
    if matches is not None:
        rows = (row for row in rows if matches(str(row[tested])))
    if statement.filter is not None:
        numbered = ((*row, number) for number, row in enumerate(rows))
        return picked(statement.filter, numbered, execution)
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


@runs(BoundShowConditions)
def _show_conditions(statement: BoundShowConditions, connection: ConnectContext) -> Rows:
    rows = [
        (condition.level, condition.code.number, condition.message)
        for condition in connection.warnings
        if condition.level == "Error" or not statement.errors_only
    ]
    if statement.counted:
        return rows_of(statement.columns, [(len(rows),)])
    return rows_of(statement.columns, rows[statement.offset :][: statement.limit])
