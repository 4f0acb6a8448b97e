"""Compiled queries, kept by their text or shape and all else that their binding depended on."""

from __future__ import annotations

import threading
from collections.abc import Hashable, Sequence
from enum import Enum, auto
from typing import TYPE_CHECKING, TypeAlias

from analysis.base.errors import SqlError
from analysis.bound.expressions import Expr
from analysis.grammar import parse_statement
from analysis.inspection.shapes import Slot, serves_any_values, shape_of, slot_parameters, slots_of
from qe.planning.environment import ConnectionEnvironment
from qe.planning.plan import Plan

if TYPE_CHECKING:
    from qe.session.context import ConnectContext

_CAPACITY = 512
LONGEST_CACHED_TEXT = 8192


class _Shape(Enum):
    SEEN_ONCE = auto()  # most shapes never come again, so a plan waits for the second time
    NEEDS_ITS_VALUES = auto()


_Entry: TypeAlias = Plan | _Shape


class PlanCache:
    """Holds no rows and no permission: rules and privileges are checked on every run."""

    def __init__(self) -> None:
        self._entries: dict[Hashable, _Entry] = {}
        self._lock = threading.Lock()

    def get(self, key: Hashable) -> _Entry | None:
        return self._entries.get(key)

    def put(self, key: Hashable, entry: _Entry) -> None:
        with self._lock:
            if len(self._entries) >= _CAPACITY:
                del self._entries[next(iter(self._entries))]
            self._entries[key] = entry


class Lookup:
    """One statement's place in the cache. If there is a `plan`, it runs with `values`."""

    def __init__(self, context: ConnectContext, text: str, parameters: Sequence[Expr] = ()) -> None:
        self.plan: Plan | None = None
        self.values: Sequence[Slot] = ()
        self._context = context
        self._cache = context.server.plans
        self._text_key: Hashable | None = None
        self._shape_key: Hashable | None = None
        if context.temporary_tables or len(text) > LONGEST_CACHED_TEXT:
            return
        setting = _setting(context)
        if not parameters:
            self._text_key = (text, setting)
            if isinstance(entry := self._cache.get(self._text_key), Plan):
                self.plan = entry
                return
        self._shape, self.values = (text, slots_of(parameters)) if parameters else shape_of(text)
        if self.values:
            self._shape_key = (self._shape, setting, *map(type, self.values))
            if isinstance(entry := self._cache.get(self._shape_key), Plan):
                self.plan = entry

    def remember(self, plan: Plan) -> None:
        """Keep a plan that was made for this very statement, and may serve again."""
        if self._text_key is not None:
            self._cache.put(self._text_key, plan)
        if self._shape_key is not None:
            seen = self._cache.get(self._shape_key)
            if seen is None:
                self._cache.put(self._shape_key, _Shape.SEEN_ONCE)
            elif seen is _Shape.SEEN_ONCE:
                self._cache.put(self._shape_key, self._generalize(plan) or _Shape.NEEDS_ITS_VALUES)

    def _generalize(self, model: Plan) -> Plan | None:
        context = self._context
        environment = ConnectionEnvironment(context)
        slots = slot_parameters(self.values)
        # A literal's collation yields to a column's, but its character set limits its text.
        holds_all_text = context.variables["character_set_connection"] == "utf8mb4"
        if not holds_all_text and any(slot.type.is_string for slot in slots):
            return None
        try:
            statement = parse_statement(self._shape, environment.sql_mode).statement
            assert statement is not None
            plan = Plan(model.statement_type, environment.analyze(statement, slots))
            plan.compile(context)
        except SqlError:
            return None
        # A literal in the select list is part of a column's label.
        same_columns = plan.query and model.query and plan.query.fields == model.query.fields
        return plan if same_columns and serves_any_values(plan.bound, slots) else None


def constant_answer(context: ConnectContext, text: str) -> bool:
    """Whether the text is known to need no engine."""
    entry = context.server.plans.get((text, _setting(context)))
    is_constant = isinstance(entry, Plan) and entry.query is not None and entry.query.constant
    return bool(is_constant) and not context.temporary_tables


def _setting(context: ConnectContext) -> Hashable:
    version = context.server.store.snapshot.version
    return version, context.catalog, context.database, context.variables.fingerprint
