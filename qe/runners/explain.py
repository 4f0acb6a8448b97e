"""EXPLAIN."""

from __future__ import annotations

import json
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING

from analysis.access import full_name
from analysis.lineage.statements import lineage_of
from analysis.statements.ddl.bound import BoundDefinition
from analysis.statements.explain import BoundExplain, Stage
from analysis.statements.lineage import EDGE_COLUMNS
from qe.dispatch import runs
from qe.engines.engine import PlanNode
from qe.explain.analyzed import BlockDescriber
from qe.explain.logical import LogicalPlanner, sink
from qe.explain.output import document, lines
from qe.explain.stages import cut_into_stages
from qe.explain.syntax import syntax_tree
from qe.explain.vectorization import vectorization
from qe.partitions import scanned_partitions
from qe.query_execution import engine_for, inputs_for, rows_of
from qe.results import Rows

if TYPE_CHECKING:
    from qe.context import ConnectContext


@runs(BoundExplain)
def explain(explained: BoundExplain, context: ConnectContext) -> Rows:
    statement = explained.statement
    if isinstance(statement, BoundDefinition) and statement.refusal is not None:
        raise statement.refusal
    if statement is not None and explained.stage is Stage.LINEAGE:
        rows = [edge.as_row() for edge in lineage_of(statement, explained.views)]
        if not explained.as_json:
            return rows_of(explained.columns, rows)
        return _as_json(explained, [dict(zip(EDGE_COLUMNS, row, strict=True)) for row in rows])
    trees = _trees(explained, context)
    if explained.verbose and statement is not None:
        sql = engine_for(explained.query, context).lower(explained.query)
        trees.append(PlanNode("Engine SQL", {"sql": sql}))
    if explained.as_json:
        return _as_json(explained, list(map(document, trees)))
    return rows_of(explained.columns, [(line,) for tree in trees for line in lines(tree)])


def _as_json(explained: BoundExplain, value: object) -> Rows:
    return rows_of(explained.columns, [(json.dumps(value, indent=2, ensure_ascii=False),)])


def _trees(explained: BoundExplain, context: ConnectContext) -> list[PlanNode]:
    if explained.syntax is not None:
        return [syntax_tree(explained.syntax)]
    query = explained.query
    match explained.stage:
        case Stage.ANALYZED:
            blocks = BlockDescriber(query).query(query)
            return [sink(explained.write, blocks) if explained.write else blocks]
        case Stage.LOGICAL:
            return [sink(explained.write, LogicalPlanner(query).query(query))]
        case Stage.VECTORIZATION:
            return vectorization(query, embedded=engine_for(query, context) is context.session)
        case Stage.DEPENDENCY:
            return cut_into_stages(_physical(explained, context))
        case Stage.ANALYZE:
            began = time.perf_counter()
            plan = _physical(explained, context)
            phases = {**context.phases, "execute": (time.perf_counter() - began) * 1000}
            return [plan, PlanNode("Phases", {name: f"{ms:.3f} ms" for name, ms in phases.items()})]
    return [_physical(explained, context)]


def _physical(explained: BoundExplain, context: ConnectContext) -> PlanNode:
    query = explained.query
    engine = engine_for(query, context)
    plan = engine.explain(query, inputs_for(query, context), run=explained.runs)
    pruned: dict[str, list[str]] = {}
    for scan in scanned_partitions(query, context):
        pruned.setdefault(full_name(scan.scan.table), []).append(f"{len(scan.names)}/{scan.total}")
    for node in _operators(plan):
        # The engine does not say which of several scans of a table an operator is.
        if shares := pruned.get(node.details.get("table", "")):
            node.details["partitions"] = " or ".join(dict.fromkeys(shares))
    return sink(explained.write, plan)


def _operators(plan: PlanNode) -> Iterator[PlanNode]:
    yield plan
    for child in plan.children:
        yield from _operators(child)
