"""The chore that works committed changes into the links, and sends them on."""

from __future__ import annotations

import time

from analysis.catalog.schema import Recycled
from qe.lineage import folding
from qe.lineage.history import History
from qe.lineage.links import Change
from qe.lineage.sender import Sender
from qe.session.services import Services
from qe.storage.session import Session

_TIDY_SECONDS = 3600
_TIDY_AFTER_CHANGES = 50
_GONE_SECONDS = (
    86400  # for which a variable or a transaction may yet pass on a dropped table's data
)


class Upkeep:
    def __init__(self, services: Services) -> None:
        self._services = services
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
        folding.expire(history, gone, min([now - _GONE_SECONDS, *recoverable]))
