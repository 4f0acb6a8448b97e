"""Freeing the space of what has been in the recycle bin for too long."""

from __future__ import annotations

import time
from contextlib import suppress

from analysis.catalog.schema import Recycled
from analysis.catalog.snapshot import Edit, StaleCatalog
from qe.storage.session import Session
from qe.storage.store import Store


def purge_expired(store: Store, kept_seconds: float) -> None:
    horizon = time.time() - kept_seconds
    expired = [entry for entry in store.snapshot.all(Recycled) if entry.dropped <= horizon]
    if not expired:
        return
    with (
        suppress(StaleCatalog),  # one was recovered meanwhile; the next round takes the others
        Session(store).defining([Edit(entry, None) for entry in expired]) as work,
    ):
        for entry in expired:
            for table in entry.tables:
                work.drop_table(table)
