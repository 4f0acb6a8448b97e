"""SQL block rules: statements that an administrator has ruled out, by text or by what they scan."""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

import re2

from analysis.base.errors import Er, SqlError
from analysis.catalog.accounts import UserProperties
from analysis.catalog.snapshot import Key, Record, Snapshot
from analysis.grammar import parse_statement
from analysis.statement import BoundStatement
from analysis.statements.security.block_rules import RuleStatement
from qe.base.statement_text import logged_text
from qe.security.scans import Scan, scans_of
from qe.session.execution import Execution


@dataclass(frozen=True, slots=True)
class BlockRule(Record):
    KIND: ClassVar[str] = "block_rule"

    name: str
    sql: str = ""
    sql_hash: str = ""
    partition_num: int = 0
    tablet_num: int = 0
    cardinality: int = 0
    require_partition_filter: bool = False
    is_global: bool = False
    enable: bool = True

    @property
    def key(self) -> Key:
        return (self.name,)

    @property
    def limits_scans(self) -> bool:
        limits = (self.partition_num, self.tablet_num, self.cardinality)
        return any(limits) or self.require_partition_filter

    def breach_by(self, scan: Scan) -> str | None:
        if self.require_partition_filter and scan.lacks_partition_filter:
            return "missing partition filter"
        if 0 < self.partition_num < scan.partitions:
            return f"reach partition_num : {self.partition_num}"
        if 0 < self.tablet_num < scan.tablets:
            return f"reach tablet_num : {self.tablet_num}"
        if self.cardinality and self.cardinality < scan.count_rows():
            return f"reach cardinality : {self.cardinality}"
        return None


def existing_rule(snapshot: Snapshot, name: str) -> BlockRule:
    if rule := snapshot.get(BlockRule, name):
        return rule
    raise SqlError(Er.UNKNOWN_ERROR, f"the sql block rule {name} not exist")


def check_text(execution: Execution, text: str) -> None:
    for rule in _rules_in_force(execution):
        if rule.sql and searcher(rule.sql)(text.encode(errors="surrogateescape")):
            kind = "regex"
        elif (
            rule.sql_hash
            and rule.sql_hash == logged_text(text, execution.connection.variables.sql_mode).sql_hash
        ):
            kind = "hash"
        else:
            continue
        if _manages_rules(execution, text):
            return
        raise _hit(execution, f"sql match {kind} sql block rule: {rule.name}")


def check_plan(execution: Execution, statement: BoundStatement) -> None:
    if not (rules := [rule for rule in _rules_in_force(execution) if rule.limits_scans]):
        return
    scans = scans_of(statement, execution)
    for rule in rules:
        for scan in scans:
            if breach := rule.breach_by(scan):
                raise _hit(execution, f"sql hits sql block rule: {rule.name}, {breach}")


@functools.lru_cache(maxsize=1024)
def searcher(pattern: str) -> Callable[[bytes], object]:
    """RE2 takes time linear in the text, whatever the pattern. Raises `re2.error`."""
    options = re2.Options()
    options.log_errors = False
    options.never_capture = True
    search: Callable[[bytes], object] = re2.compile(pattern.encode(), options).search
    return search


def _manages_rules(execution: Execution, text: str) -> bool:
    try:
        statement = parse_statement(text, execution.connection.variables.sql_mode).statement
    except SqlError:
        return False
    return isinstance(statement, RuleStatement)


def _rules_in_force(execution: Execution) -> list[BlockRule]:
    snapshot = execution.snapshot
    if not (stored := snapshot.all(BlockRule)):
        return []
    binding = snapshot.get(UserProperties, execution.connection.user)
    bound = [rule for rule in stored if binding and rule.name in binding.rules]
    return [rule for rule in (*(r for r in stored if r.is_global), *bound) if rule.enable]


def _hit(execution: Execution, message: str) -> SqlError:
    execution.services.metrics.block_rule_hits.inc()
    return SqlError(Er.UNKNOWN_ERROR, message)
