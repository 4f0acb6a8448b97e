"""EXPLAIN ANALYZED: query blocks, with their sources, resolved columns and types."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from analysis.bound import queries as q
from analysis.bound.expressions import Column, Expr
from analysis.inspection.access import full_name
from qe.engines.engine import PlanNode
from qe.engines.wording import Wording, type_text
from qe.explain.logical import grouping_details, limit_details, scan_details, subqueries_in


def _typed(column: Column) -> str:
    nullability = "" if column.type.nullable else " NOT NULL"
    return f"{column.name or '(unnamed)'} {type_text(column.type)}{nullability}"


def _columns(columns: Iterable[Column]) -> dict[str, str]:
    return {"columns": ", ".join(map(_typed, columns))}


class BlockDescriber:
    def __init__(self, root: q.Query) -> None:
        self._words = Wording(root)

    def query(self, query: q.Query) -> PlanNode:
        match query:
            case q.Select():
                return self._select(query)
            case q.SetOperation():
                name = query.operator.title() + ("" if query.distinct else " All")
                return PlanNode(name, _columns(query.columns), list(map(self.query, query.inputs)))
            case q.Values():
                return PlanNode("Values", _columns(query.columns) | {"rows": str(len(query.rows))})
            case q.With():
                ctes = [
                    PlanNode("CTE", {"name": c.name}, [self.query(c.query)]) for c in query.ctes
                ]
                return PlanNode("With", children=[*ctes, self.query(query.query)])
        raise TypeError(query)

    def _text(self, expr: Expr | None) -> str:
        return "" if expr is None else self._words.expression(expr)

    def _select(self, select: q.Select) -> PlanNode:
        outputs = enumerate(zip(select.columns, select.items, strict=True), 1)
        details = {f"column {n}": f"{_typed(c)} = {self._text(item)}" for n, (c, item) in outputs}
        details["where"] = self._text(select.where)
        if select.grouping:
            details |= grouping_details(select.grouping, self._words)
        details |= {
            "having": self._text(select.having),
            "qualify": self._text(select.qualify),
            "distinct": "yes" if select.distinct else "",
            "order by": self._words.sort_keys(select.order_by),
        }
        clauses = (select.where, select.grouping, select.having, select.qualify, *select.order_by)
        sources = [self._source(select.source)] if select.source else []
        children = [*sources, *self._subqueries(subqueries_in([*select.items, *clauses]))]
        return PlanNode("Query Block", details | limit_details(select), children)

    def _subqueries(self, queries: Iterable[q.Query]) -> Iterator[PlanNode]:
        for query in queries:
            yield PlanNode(self._words.subquery_name(query), children=[self.query(query)])

    def _source(self, source: q.Source) -> PlanNode:
        match source:
            case q.TableScan():
                return PlanNode("Table", scan_details(source) | _columns(source.columns))
            case q.GivenRows():
                return PlanNode("Given Rows", {"alias": source.alias} | _columns(source.columns))
            case q.CteScan():
                return PlanNode("CTE Reference", {"alias": source.alias} | _columns(source.columns))
            case q.Derived():
                name = "View" if source.view else "Lateral" if source.lateral else "Derived Table"
                view = full_name(source.view) if source.view else ""
                details = {"view": view, "alias": source.alias}
                return PlanNode(name, details, [self.query(source.query)])
            case q.Unnest():
                return PlanNode("Unnest", {"array": self._text(source.array)})
            case q.Join():
                details = {"type": source.kind, "condition": self._text(source.condition)}
                inputs = [self._source(source.left), self._source(source.right)]
                inputs += self._subqueries(subqueries_in([source.condition]))
                return PlanNode("Join", details, inputs)
        raise TypeError(source)
