"""The chore that works committed changes into the links, and sends them on."""

from __future__ import annotations

import time
from collections.abc import Callable

from analysis.catalog.schema import Recycled
from qe.lineage import folding
from qe.lineage.history import History
from qe.lineage.links import Change
from qe.lineage.sender import Sender
from qe.session.services import Services
from qe.storage.session import Session

_TIDY_SECONDS = 3600
_TIDY_AFTER_CHANGES = 50


class Upkeep:
    def __init__(
        self,
        services: Services,
        oldest_record: Callable[[], float] = lambda: 0,
    ) -> None:
        self._services = services
        self._oldest_record = oldest_record
        self._sender = None
        if services.settings.openlineage_url:
            self._sender = Sender(services.settings, services.metrics)
        self._tidied = time.time()
        self._changes = 0  # since then

    def run(self) -> None:
        store, now = self._services.store, time.time()
        is_due = now > self._tidied + _TIDY_SECONDS
        if not (is_due or store.snapshot.all(Change)):
            return
        history = History(store.snapshot)
        self._changes += len(history.changes)
        if is_due or self._changes >= _TIDY_AFTER_CHANGES:
            self._tidied, self._changes = now, 0
            self._tidy(history, now)
        if edits := history.edits():
            Session(store).define(edits)
        if self._sender:
            self._sender.offer(history.changes)

    def close(self) -> None:
        if self._sender:
            self._sender.close()

    def _tidy(self, history: History, now: float) -> None:
        connections = self._services.connections.copy().values()
        temporary = {t.id for each in connections for t in each.temporary_tables.copy().values()}
        gone = folding.gone_tables(history, temporary, now)
        folding.fold(history, gone)
        folding.forget_old_files(history)
        recoverable = (entry.dropped - 1 for entry in history.snapshot.all(Recycled))
        folding.expire(history, gone, min([self._oldest_record(), *recoverable]))
