"""Bringing a data folder of an earlier format up to this one.

To change what is stored, add a step to `_STEPS`. The folder gets its new number only after all
the steps of a format, so a crash repeats them: each must be safe to run again.
"""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from dataclasses import replace

import structlog

from analysis.catalog.accounts import Account
from analysis.catalog.snapshot import Edit, Snapshot
from analysis.inspection.lineage.edges import EdgeKind
from qe.audit.files import flows_file
from qe.audit.identities import catalog_names, id_of, name_of
from qe.audit.rendering import line_of, utc_text
from qe.base.folder import FORMAT, replace_file
from qe.lineage.links import Link
from qe.storage.session import Session
from qe.storage.store import Store


def _number_accounts(store: Store) -> None:
    """Each keeps the records that its user name has so far."""
    accounts = [account for account in store.snapshot.all(Account) if not account.id]
    edits = [Edit(old, replace(old, id=store.new_id(), audited_as=old.user)) for old in accounts]
    Session(store).define(edits)


def _note_flows(store: Store) -> None:
    """The records so far have no ids and state no copies, so the catalog's edges stand in."""
    store.folder.log.mkdir(exist_ok=True)
    lines = map(line_of, _flows_of(store.snapshot, time.time()))
    replace_file(flows_file(store.folder.log), b"".join(lines))


def _flows_of(snapshot: Snapshot, now: float) -> Iterator[dict[str, object]]:
    def flow(since: float, until: float, **stated: object) -> dict[str, object]:
        empty: dict[str, object] = {"copies": {}, "emptied": [], "undone": [], "defined": {}}
        return {"time": utc_text(since), "query_time": (until - since) * 1000, **empty, **stated}

    def called(names: dict[str, str]) -> dict[str, object]:
        """An old record that has the name may have read the column."""
        return flow(1, now, copies={name: [id] for id, name in names.items() if id != name})

    gone: dict[str, str] = {}
    for link in snapshot.all(Link):
        if link.kind is EdgeKind.DIRECT:
            # It has only the time of the first such copy, which may have been repeated until now.
            first = link.time or 1
            names = {id_of(place): name_of(place) for place in (link.source, link.target)}
            yield flow(first - 1, now, copies={id_of(link.target): [id_of(link.source)]})
            yield flow(first, first, defined=names)
            yield called(names)
            gone |= dict.fromkeys(names, "")
    for names in catalog_names(snapshot):
        yield flow(now, now, defined=names)
        yield called(names)
        for id in names:
            gone.pop(id, None)
    yield flow(now, now, defined=gone)


# By the format that they lead from.
_STEPS: dict[int, tuple[Callable[[Store], None], ...]] = {
    1: (_number_accounts, _note_flows),
}


def migrate(store: Store) -> None:
    for format in range(store.folder.format, FORMAT):
        for step in _STEPS[format]:
            step(store)
        store.folder.set_format(format + 1)
        structlog.get_logger().info("data folder migrated", format=format + 1)
