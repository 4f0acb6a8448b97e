"""A result that the client fetches in pages.

Its rows are encoded at once and kept in a spool, so an open cursor holds nothing in the engine
and the connection is free for other statements.
"""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from tempfile import SpooledTemporaryFile

import pyarrow as pa

from protocol.framing import FULL_FRAME, HEADER, Framer
from protocol.handler import Field
from protocol.reply import ChannelReply
from protocol.rows.encoder import RowEncoder

_IN_MEMORY = 256 * 1024


class Cursor:
    def __init__(self, directory: Path) -> None:
        self._spool = SpooledTemporaryFile(_IN_MEMORY, dir=str(directory))  # noqa: SIM115
        self._rows_left = 0

    def fill(self, encoder: RowEncoder, batches: Iterable[pa.RecordBatch]) -> None:
        framer = Framer(limit=0)
        for batch in batches:
            encoder.write(batch, framer, self._spool.write)
            self._spool.write(framer.drain())
            self._rows_left += batch.num_rows
        self._spool.seek(0)

    def fetch(self, count: int) -> Iterator[bytes]:
        for _ in range(min(count, self._rows_left)):
            self._rows_left -= 1
            frames = [self._read_frame()]
            while len(frames[-1]) == FULL_FRAME:
                frames.append(self._read_frame())
            yield b"".join(frames)

    def _read_frame(self) -> bytes:
        (header,) = HEADER.unpack(self._spool.read(4))
        return self._spool.read(header & FULL_FRAME)

    def close(self) -> None:
        self._spool.close()


class CursorReply(ChannelReply):
    """Answers an execution with the columns alone, and leaves the rows in `cursor`."""

    def __init__(self, plain: ChannelReply, directory: Path) -> None:
        super().__init__(plain.channel, plain.handler, plain.deprecate_eof, binary=True)
        self.cursor: Cursor | None = None
        self._directory = directory
        self._encoder: RowEncoder

    def rows(self, fields: Sequence[Field], batches: Iterable[pa.RecordBatch]) -> None:
        self._encoder = self.encoder_for(fields)
        self.cursor = Cursor(self._directory)
        self.cursor.fill(self._encoder, batches)

    def end(self, *, more: bool = False) -> None:
        self._encoder.write_columns(self.channel.framer)
        self.end_page(last=False)

    def error(self, number: int, sqlstate: str, message: str) -> None:
        if self.cursor:
            self.cursor.close()
            self.cursor = None
        super().error(number, sqlstate, message)
