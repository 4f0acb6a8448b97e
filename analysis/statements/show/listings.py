"""The forms of SHOW that list the rows of a system table."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from analysis.analyzer import Analyzer
from analysis.base import types
from analysis.binder.expressions import bind_condition
from analysis.binder.scope import given_scope
from analysis.bound.expressions import Column, SortKey, reference
from analysis.bound.queries import GivenRows, Select
from analysis.catalog.privileges import NOTHING, Need, need
from analysis.catalog.schema import INTERNAL, Table, View
from analysis.statement import BoundStatement, Effect, Statement
from analysis.statements.show.forms import FORMS, Form, Subject
from analysis.syntax import nodes
from analysis.syntax.printer import quote_name, quote_string, spaced, to_sql


@dataclass(frozen=True, slots=True)
class Target:
    catalog: str
    database: str | None = None
    relation: Table | View | None = None


@dataclass(frozen=True, slots=True)
class BoundShow(BoundStatement):
    form: str
    source: Table
    target: Target
    columns: tuple[Column, ...]
    like: str | None
    filter: Select | None  # WHERE, over the given rows, which end in their numbers

    @property
    def effect(self) -> Effect:
        return Effect.READ

    @property
    def result_columns(self) -> tuple[Column, ...]:
        return self.columns

    def needs(self) -> Iterable[Need]:
        if self.target.relation is not None:
            return (need(None, self.target.relation),)
        database = self.target.database
        return (NOTHING if database is None else Need(None, self.target.catalog, database),)


@dataclass(frozen=True, slots=True)
class ShowStmt(Statement):
    TYPE = "SHOW"

    form: str
    table: nodes.TableName | None = None
    database: str | None = None
    catalog: str | None = None
    like: str | None = None
    where: nodes.Expr | None = None

    def analyze(self, analyzer: Analyzer) -> BoundShow:
        form = FORMS[self.form]
        source = analyzer.relation(nodes.TableName(form.table, form.database, INTERNAL))
        assert isinstance(source, Table)
        target = self._target(analyzer, form)
        like = self.like
        if like and form.table == "TABLES" and target.database == "information_schema":
            like = like.upper()
        names = {"database": target.database, "like": "" if like is None else f" ({like})"}
        types_by_name = {column.name.lower(): column.type for column in source.columns}
        columns = tuple(
            analyzer.new_column(label.format(**names), types_by_name[name.lower()])
            for label, name in form.columns
        )
        where = _filter(analyzer, columns, self.where) if self.where else None
        return BoundShow(self.form, source, target, columns, like, where)

    def _target(self, analyzer: Analyzer, form: Form) -> Target:
        if self.table is not None:
            relation = analyzer.relation(self.table)
            return Target(relation.catalog, relation.database, relation)
        if form.subject is Subject.DATABASE:
            database = analyzer.database(self.database, self.catalog)
            return Target(database.catalog, database.name)
        return Target(self.catalog or analyzer.environment.current_catalog)

    def to_sql(self) -> str:
        names = ".".join(quote_name(n) for n in (self.catalog, self.database) if n is not None)
        subject = to_sql(self.table) if self.table else names
        return spaced(
            f"SHOW {self.form}",
            subject and f"FROM {subject}",
            self.like is not None and f"LIKE {quote_string(self.like)}",
            self.where and f"WHERE {to_sql(self.where)}",
        )


def _filter(analyzer: Analyzer, shown: tuple[Column, ...], where: nodes.Expr) -> Select:
    *values, number = (
        *(analyzer.new_column(column.name, column.type) for column in shown),
        analyzer.new_column("", types.BIGINT),
    )
    rows = GivenRows("SHOW", (*values, number))
    return Select(
        shown,
        tuple(map(reference, values)),
        rows,
        bind_condition(where, given_scope(analyzer, rows, "where clause")),
        order_by=(SortKey(reference(number)),),
    )
