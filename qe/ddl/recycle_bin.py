"""Freeing the space of what has been in the recycle bin for too long."""

from __future__ import annotations

import time
from contextlib import closing, suppress
from typing import TYPE_CHECKING

from analysis.catalog.schema import Recycled
from analysis.catalog.snapshot import Edit, StaleCatalog

if TYPE_CHECKING:
    from qe.server import ServerState


def purge_expired(server: ServerState) -> None:
    horizon = time.time() - server.settings.catalog_trash_expire_second
    expired = [entry for entry in server.store.snapshot.all(Recycled) if entry.dropped <= horizon]
    if not expired:
        return
    with (
        suppress(StaleCatalog),  # one was recovered meanwhile; the next round takes the others
        closing(server.store.session()) as session,
        session.defining([Edit(entry, None) for entry in expired]) as work,
    ):
        for entry in expired:
            for table in entry.tables:
                work.drop_table(table)
