"""A copy of the store's files while it runs.

Between checkpoints the engine only appends to its log and fills free blocks of its file. So the
file, with the log up to some commit, is what a crash just after that commit would have left.
"""

from __future__ import annotations

import os
from collections.abc import Iterator

from qe.base.folder import DATA_FILE, FORMAT, FORMAT_FILE, WAL_FILE
from qe.settings import MB
from qe.storage.store import Store

_PIECE_BYTES = MB

Piece = tuple[str, bytes]  # a path within the data folder, and the next of its bytes


def store_pieces(store: Store) -> Iterator[Piece]:
    folder = store.folder
    yield FORMAT_FILE, b"%d\n" % FORMAT
    with store.instance.keeping_row_ids():
        with store.commits.held_off():
            wal_bytes = folder.wal_bytes()
        yield from pieces(DATA_FILE, folder.data_descriptor, folder.data_bytes())
        if wal_bytes:
            with folder.wal_file.open("rb") as wal:
                yield from pieces(WAL_FILE, wal.fileno(), wal_bytes)


def pieces(path: str, descriptor: int, size: int) -> Iterator[Piece]:
    for offset in range(0, size, _PIECE_BYTES):
        yield path, os.pread(descriptor, min(_PIECE_BYTES, size - offset), offset)
