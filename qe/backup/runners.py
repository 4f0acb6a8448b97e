"""BACKUP TO CLIENT."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa

from analysis.statements.backup import BoundBackup
from qe.audit.log import AuditLog
from qe.audit.retention import RESTORED, RESTORED_TEXT
from qe.audit.running import RUNNING
from qe.backup.pieces import Piece, pieces, store_pieces
from qe.base.results import Rows
from qe.planning.dispatch import runs
from qe.storage.store import Store


@runs(BoundBackup)
def run_backup(statement: BoundBackup, store: Store, log: AuditLog) -> Rows:
    names = [column.name for column in statement.result_columns]

    def batches() -> Iterator[pa.RecordBatch]:
        # The log comes last, so it has the record of every acknowledged write in the copy.
        for files in (store_pieces(store), _audit_pieces(log)):
            for path, content in files:
                yield pa.record_batch([[path], [content]], names=names)

    return Rows(statement.result_columns, batches())


def _audit_pieces(log: AuditLog) -> Iterator[Piece]:
    """With what is running, which may have committed in the copy: its next start records that."""
    folder = log.file.folder.name
    with log.frozen() as (files, running):
        for file, size in files:
            yield from pieces(f"{folder}/{Path(file.name).name}", file.fileno(), size)
    yield f"{folder}/{RUNNING}", running
    yield f"{folder}/{RESTORED}", RESTORED_TEXT
