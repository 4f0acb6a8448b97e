"""A label commits together with its rows, so a retry never loads them twice."""

from __future__ import annotations

import itertools
import time
from collections.abc import Iterator
from contextlib import contextmanager

from analysis.base.errors import Er, SqlError
from analysis.catalog.labels import LoadLabel
from analysis.catalog.schema import Database
from analysis.catalog.snapshot import Edit, StaleCatalog
from qe.session.execution import Execution

LABEL_USED = Er.DUP_KEY


@contextmanager
def labelled(execution: Execution, database: str, label: str | None) -> Iterator[None]:
    """Make the writes within one statement, which also stores the label."""
    if label is None:
        yield
        return
    session = execution.storage
    edit, expired = _edits(execution, database, label)
    try:
        with session.atomic():
            session.commit_with([edit])
            session.commit_with(expired, optional=True)
            yield
    except StaleCatalog:
        _edits(execution, database, label)  # another load may have just taken the label
        raise


def _edits(execution: Execution, database: str, label: str) -> tuple[Edit, list[Edit]]:
    snapshot, now = execution.snapshot, time.time()
    owner = snapshot.get(Database, database)
    if owner is None:
        raise SqlError(Er.BAD_DB_ERROR, f"Unknown database '{database}'")
    oldest = now - execution.services.settings.label_keep_max_second
    new = LoadLabel(owner.id, label, now)
    old = snapshot.get(LoadLabel, *new.key)
    if old is not None and old.loaded >= oldest:
        raise SqlError(LABEL_USED, f"Label [{label}] has already been used")
    expired = itertools.takewhile(lambda each: each.loaded < oldest, snapshot.all(LoadLabel))
    return Edit(old, new), [Edit(each, None) for each in expired if each is not old]
