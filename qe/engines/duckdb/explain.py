"""DuckDB's own plan for a query, in the user's names."""

from __future__ import annotations

import json
import re
from collections.abc import Callable
from typing import Any

from analysis.access import full_name
from analysis.bound.queries import Cte, Query, TableScan
from analysis.catalog.schema import Table
from analysis.tree import find
from qe.engines.duckdb.lowering import DuckQueryWriter
from qe.engines.engine import PlanNode
from qe.engines.lowering import name_list
from qe.explain.wording import Wording

_STRING = r"'(?:[^']|'')*'"
_ENGINE_NAME = re.compile(rf'{_STRING}|(?:"?\b(?:memory|main|[sg]\d*)"?\.)*(\b[vcw]|#)(\d+)\b')
# A projection of these alone only reorders columns, or packs them for a sort or a hash table.
_PASSED_ON = re.compile(r"#\d+|CAST\(#\d+ AS \w+\)|__internal_(de)?compress\w+\(#\d+[^()]*\)")

_OPERATORS = {
    "SEQ_SCAN": "Scan",
    "TABLE_SCAN": "Scan",
    "ARROW_SCAN": "Scan",
    "PROJECTION": "Select",
    "ORDER_BY": "Sort",
    "TOP_N": "Top N",
    "DUMMY_SCAN": "One Row",
    "PERFECT_HASH_GROUP_BY": "Hash Group By",
    "UNGROUPED_AGGREGATE": "Aggregate",
    "CTE": "CTE",
    "CTE_SCAN": "CTE Scan",
    "REC_CTE": "Recursive CTE",
    "REC_CTE_SCAN": "Recursive CTE Scan",
}
_DETAILS = {"Join Type": "type", "Expression": "condition", "Order By": "keys", "Groups": "keys"}
_DETAILS |= {"Projections": "columns", "Conditions": "condition", "CTE Name": "name"}
_HIDDEN_DETAILS = {"Estimated Cardinality", "Table", "Type", "Function", "Filename(s)"}
_WRAPPERS = {"RESULT_COLLECTOR", "EXPLAIN_ANALYZE"}
_GATHERING = re.compile(r"JOIN|CROSS_PRODUCT|GROUP_BY|AGGREGATE|ORDER_BY|TOP_N|^WINDOW")
_KEEP_COLUMNS = {"ORDER_BY", "TOP_N", "LIMIT", "STREAMING_LIMIT"}


class _NamingWriter(DuckQueryWriter):
    """Gives each scan's columns names of their own, or a plan would read `c1 = c1`."""

    def scan(self, scan: TableScan) -> str:
        if scan.row_id is not None or scan.restriction is not None:
            return super().scan(scan)
        return f"{self.table_name(scan.table)} AS s{scan.columns[0].id}({name_list(scan.columns)})"


def explain(run_sql: Callable[[str], str], query: Query, *, run: bool) -> PlanNode:
    """`run_sql` runs an EXPLAIN of the engine's and gives its text."""
    options = "ANALYZE, FORMAT JSON" if run else "FORMAT JSON"
    answer = json.loads(run_sql(f"EXPLAIN ({options}) {_NamingWriter().query(query)}"))
    top = answer["operator"][0] if run else answer[0]
    while top["name"] in _WRAPPERS:
        top = top["children"][0]
    return _Translator(query).operator(top).plan


class _Translated:
    def __init__(self, plan: PlanNode, outputs: list[str], table: Table | None) -> None:
        self.plan = plan
        self.outputs = outputs  # what `#0`, `#1`... mean to its parent, as far as is known
        self.table = table  # the only one beneath it, if that is so


class _Translator:
    def __init__(self, query: Query) -> None:
        self._words = Wording(query)
        self._tables = {f"t{scan.table.id}": scan.table for scan in find(query, TableScan)}
        self._ctes = {cte.id: cte.name for cte in find(query, Cte)}

    def operator(self, node: dict[str, Any]) -> _Translated:
        name, info = node["name"].strip(), node.get("extra_info", {})
        inputs = [self.operator(child) for child in node.get("children", ())]
        only = inputs[0] if len(inputs) == 1 else None
        scanned = self._tables.get(str(info.get("Table")).rpartition(".")[2].strip('"'))
        table = scanned or (only.table if only else None)
        positions = only.outputs if only else []
        listed = {
            key: [self._reworded(text, positions, table) for text in _as_list(value)]
            for key, value in info.items()
            if key not in _HIDDEN_DETAILS
        }
        outputs = listed.get("Projections", []) if name == "PROJECTION" or scanned else []
        outputs = outputs or listed.get("Groups", []) + listed.get("Aggregates", [])
        if name in _KEEP_COLUMNS:
            outputs = positions
        if only and name == "PROJECTION" and _only_passes_on(info):
            return _Translated(only.plan, _passed_on(info, positions), table)

        details = {"table": full_name(scanned)} if scanned else {}
        for key, texts in listed.items():
            between = " AND " if key in ("Conditions", "Filters") else ", "
            details[_DETAILS.get(key, key.lower())] = between.join(texts)
        estimate = str(info.get("Estimated Cardinality", ""))
        plan = PlanNode(
            _OPERATORS.get(name) or name.replace("_", " ").title(),
            details,
            [each.plan for each in inputs],
            estimated_rows=int(estimate) if estimate.isdigit() else None,
            rows=node.get("intermediate_rows"),
            milliseconds=node["timing"] * 1000 if "timing" in node else None,
            ends_stage=bool(_GATHERING.search(name)),
        )
        return _Translated(plan, outputs, table)

    def _reworded(self, text: str, positions: list[str], table: Table | None) -> str:
        def users_name(match: re.Match[str]) -> str:
            kind, number = match[1], int(match[2] or 0)
            if kind == "v" and number in self._words.columns:
                return self._words.column(self._words.columns[number])
            if kind == "#" and number < len(positions):
                return positions[number]
            if kind == "w" and number in self._ctes:
                return self._ctes[number]
            if kind == "c":
                return self._stored_name(number, table)
            return match[0]

        return _ENGINE_NAME.sub(users_name, text).replace("count_star()", "count(*)")

    def _stored_name(self, column_id: int, table: Table | None) -> str:
        """Above a join, a stored column's number may fit a column of several tables."""
        tables = [table] if table else self._tables.values()
        names = [c.name for each in tables for c in each.columns if c.id == column_id]
        return "|".join(dict.fromkeys(names)) or f"c{column_id}"


def _as_list(value: object) -> list[str]:
    return [str(item) for item in value] if isinstance(value, list) else [str(value)]


def _only_passes_on(info: dict[str, Any]) -> bool:
    return all(_PASSED_ON.fullmatch(text) for text in _as_list(info.get("Projections", [])))


def _passed_on(info: dict[str, Any], positions: list[str]) -> list[str]:
    numbers = [
        int(re.findall(r"#(\d+)", text)[0]) for text in _as_list(info.get("Projections", []))
    ]
    return [positions[n] if n < len(positions) else f"#{n}" for n in numbers]
