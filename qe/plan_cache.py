"""Compiled queries, kept by their text and everything else that their binding depended on."""

from __future__ import annotations

import threading
from collections.abc import Hashable
from typing import TYPE_CHECKING

from qe.plan import Plan

if TYPE_CHECKING:
    from qe.context import ConnectContext

_CAPACITY = 512
LONGEST_CACHED_TEXT = 8192


class PlanCache:
    """Holds no rows and no permission: rules and privileges are checked on every run."""

    def __init__(self) -> None:
        self._plans: dict[Hashable, Plan] = {}
        self._lock = threading.Lock()

    def key(self, text: str, context: ConnectContext) -> Hashable | None:
        if context.temporary_tables or len(text) > LONGEST_CACHED_TEXT:
            return None
        version = context.server.store.snapshot.version
        return text, version, context.catalog, context.database, context.variables.fingerprint

    def get(self, key: Hashable) -> Plan | None:
        return self._plans.get(key)

    def put(self, key: Hashable, plan: Plan) -> None:
        with self._lock:
            if len(self._plans) >= _CAPACITY:
                del self._plans[next(iter(self._plans))]
            self._plans[key] = plan
