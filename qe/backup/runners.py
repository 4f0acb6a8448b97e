"""BACKUP TO CLIENT."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

import pyarrow as pa

from analysis.statements.backup import BoundBackup
from qe.audit.files import log_files
from qe.backup.pieces import Piece, pieces, store_pieces
from qe.base.results import Rows
from qe.planning.dispatch import runs
from qe.storage.store import Store


@runs(BoundBackup)
def run_backup(statement: BoundBackup, store: Store) -> Rows:
    names = [column.name for column in statement.result_columns]

    def batches() -> Iterator[pa.RecordBatch]:
        # The log comes last, so it has the record of every acknowledged write in the copy.
        for files in (store_pieces(store), _audit_pieces(store.folder.log)):
            for path, content in files:
                yield pa.record_batch([[path], [content]], names=names)

    return Rows(statement.result_columns, batches())


def _audit_pieces(folder: Path) -> Iterator[Piece]:
    """Open all the files first, and again if a rotation has come between."""
    while True:
        paths = log_files(folder)
        with ExitStack() as stack:
            try:
                files = [stack.enter_context(path.open("rb")) for path in paths]
            except FileNotFoundError:
                continue
            if paths == log_files(folder):
                for path, file in zip(paths, files, strict=True):
                    size = os.fstat(file.fileno()).st_size
                    yield from pieces(f"{folder.name}/{path.name}", file.fileno(), size)
                return
