"""Spark's own plan for a query, in the user's names."""

from __future__ import annotations

import re
from collections.abc import Sequence

from analysis.base.tree import find
from analysis.bound.queries import Query, TableScan
from analysis.inspection.access import full_name
from qe.engines.engine import PlanNode
from qe.engines.spark.errors import refusal
from qe.engines.spark.link import Link, Operator
from qe.engines.spark.lowering import lower_query
from qe.engines.wording import Wording

_TREE_LINE = re.compile(r"([ :+-]*)(?:\* )?(\w.*) \((\d+)\)(?:, Statistics.*)?")
_HEADING = re.compile(r"\((\d+)\) \w")
_FIELD = re.compile(r"([A-Z][\w ]*?) ?(?:\[\d+\])?: (.*)")
_SUBQUERY = re.compile(r"Subquery:\d+ Hosting operator id = (\d+) ")
_ENGINE_NAME = re.compile(r"\bv(\d+)#\d+L?|#\d+L?|, \[(?:plan_)?id=#?\d+\]|, ENSURE_REQUIREMENTS")
_SCAN = re.compile(r"\w*Scan (?:\w+ )?(?:\w+\.)?(\w+\.\w+)")

# Spark says much about its own workings. These are what a user can act on.
_DETAILS = {
    "PartitionFilters": "partition filters",
    "PushedFilters": "pushed filters",
    "Condition": "condition",
    "Join type": "type",
    "Left keys": "left keys",
    "Right keys": "right keys",
    "Join condition": "condition",
    "Keys": "keys",
    "Functions": "aggregates",
}
_BY_OPERATOR = {
    "Scan": {"Output": "columns"},
    "Project": {"Output": "columns"},
    "Exchange": {"Arguments": "partitioning"},
    **{
        name: {"Arguments": "arguments"}
        for name in ("Sort", "TakeOrderedAndProject", "Window", "CollectLimit", "GlobalLimit")
    },
}
_WRAPPER = re.compile(
    r"AdaptiveSparkPlan|WholeStageCodegen|InputAdapter|ColumnarToRow|\w+QueryStage"
)
_MILLISECONDS = ("scanTime", "aggTime", "sortTime", "buildTime")


def explain(link: Link, query: Query, *, run: bool) -> PlanNode:
    sql, translator = lower_query(query), _Translator(query)
    if run:
        operators = link.run(sql)
        return translator.measured(operators[0], operators)
    [(text,)] = link.rows(f"EXPLAIN FORMATTED {sql}")
    if not text.startswith("== Physical Plan =="):
        link.rows(f"SELECT * FROM ({sql}) LIMIT 0")  # for the error in its usual form
        raise refusal("this form of statement")
    return translator.planned(text)


class _Translator:
    def __init__(self, query: Query) -> None:
        self._words = Wording(query)
        tables = (scan.table for scan in find(query, TableScan))
        self._tables = {".".join(table.key): full_name(table) for table in tables}

    def planned(self, text: str) -> PlanNode:
        """The text has a tree of numbered operators, their details, and the same for subqueries."""
        top = PlanNode("")
        nodes: dict[str, PlanNode] = {}
        path: list[tuple[int, PlanNode]] = [(-1, top)]
        described = top
        for line in text.splitlines():
            if host := _SUBQUERY.match(line):
                path = [(-1, PlanNode("Subquery"))]
                nodes.get(host[1], top).children.insert(0, path[0][1])
            elif heading := _HEADING.match(line):
                described = nodes.get(heading[1], PlanNode(""))
            elif field := _FIELD.fullmatch(line):
                self._describe(described, field[1], field[2])
            elif (branch := _TREE_LINE.fullmatch(line)) and branch[3] not in nodes:
                while path[-1][0] >= len(branch[1]):
                    path.pop()
                node = nodes[branch[3]] = self._node(branch[2])
                path[-1][1].children.append(node)
                path.append((len(branch[1]), node))
        return _unwrapped(top.children[-1])

    def measured(self, operator: Operator, plan: Sequence[Operator]) -> PlanNode:
        """The plan as it ran, which Spark may have changed on the way."""
        node = self._node(operator.name)
        node.rows = operator.metrics.get("numOutputRows")
        times = [operator.metrics[name] for name in _MILLISECONDS if name in operator.metrics]
        node.milliseconds = sum(times) if times else None
        inputs = {each.id: each for each in plan if each.parent == operator.id != each.id}
        node.children = [self.measured(each, plan) for each in inputs.values()]
        return _unwrapped(node)

    def _node(self, title: str) -> PlanNode:
        if scan := _SCAN.match(title):
            return PlanNode("Scan", {"table": self._tables.get(scan[1], scan[1])})
        name = title.split()[0]
        return PlanNode(name, ends_stage=name in ("Exchange", "BroadcastExchange"))

    def _describe(self, node: PlanNode, name: str, value: str) -> None:
        label = _DETAILS.get(name) or _BY_OPERATOR.get(node.operator, {}).get(name)
        if label is None or value in ("None", "[]"):
            return
        if name == "Functions":
            node.details["phase"] = (
                "partial" if re.search(r"\b(partial|merge)_", value) else "final"
            )
        is_list = value.startswith("[") and value.endswith("]") and name != "Arguments"
        node.details[label] = _ENGINE_NAME.sub(self._users_name, value[1:-1] if is_list else value)

    def _users_name(self, match: re.Match[str]) -> str:
        column = self._words.columns.get(int(match[1])) if match[1] else None
        return self._words.column(column) if column else match[0].partition("#")[0] * bool(match[1])


def _unwrapped(node: PlanNode) -> PlanNode:
    """A subquery is spelled out only under the first operator that uses it."""
    shown = (child for child in node.children if child.children or child.operator != "Subquery")
    node.children = [_unwrapped(child) for child in shown]
    return node.children[0] if _WRAPPER.match(node.operator) and len(node.children) == 1 else node
