"""Writes a command's answer. Small answers gather in the framer and leave in one write."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Iterable, Iterator, Sequence

import pyarrow as pa

from protocol import charsets, packets
from protocol.channel import Channel
from protocol.handler import Field, Handler, WireError
from protocol.rows.encoder import RowEncoder, row_encoder

_FLUSH_BYTES = 64 * 1024
_FILE_CHUNK_BYTES = 1024 * 1024


class ChannelReply:
    """The `Reply` of a connection, used in its worker."""

    def __init__(
        self, channel: Channel, handler: Handler, deprecate_eof: bool, *, binary: bool = False
    ) -> None:
        self.channel = channel
        self.handler = handler
        self.deprecate_eof = deprecate_eof
        self._binary = binary
        self._framer = channel.framer
        self._file_open = False

    def rows(self, fields: Sequence[Field], batches: Iterable[pa.RecordBatch]) -> None:
        encoder = self.encoder_for(fields)
        remaining = iter(batches)
        batch = next(remaining, None)
        encoder.write_columns(self._framer)
        self.end_columns()
        while batch is not None:
            encoder.write(batch, self._framer, self.channel.send_from_thread)
            self._flush_if_full()
            batch = next(remaining, None)

    def end(self, *, more: bool = False) -> None:
        self._end(packets.MORE_RESULTS if more else 0)
        if more:
            self._flush()

    def ok(
        self, affected_rows: int = 0, insert_id: int = 0, info: str = "", *, more: bool = False
    ) -> None:
        self._skip_file()
        handler = self.handler
        status = handler.status_flags | (packets.MORE_RESULTS if more else 0)
        text = charsets.encode(info, handler.results_charset) if info else b""
        self._framer.put(packets.ok(status, handler.warning_count, affected_rows, insert_id, text))
        if more:
            self._flush()

    def error(self, number: int, sqlstate: str, message: str) -> None:
        self._skip_file()
        self._framer.put(packets.error(number, sqlstate, message, self.handler.results_charset))

    def local_file(self, name: str) -> Iterator[bytes]:
        encoded_name = charsets.encode(name, self.handler.client_charset)
        self._framer.put(packets.LOCAL_FILE_REQUEST + encoded_name)
        self._flush()
        self._file_open = True
        return self._file_chunks()

    # For the commands that the wire answers itself

    def encoder_for(self, fields: Sequence[Field]) -> RowEncoder:
        return row_encoder(tuple(fields), self.handler.results_charset, self._binary)

    def packet(self, payload: bytes) -> None:
        self._framer.put(payload)
        self._flush_if_full()

    def end_columns(self) -> None:
        if not self.deprecate_eof:
            self._end(0)

    def end_page(self, *, last: bool) -> None:
        self._end(packets.LAST_ROW_SENT if last else packets.CURSOR_EXISTS)

    def _end(self, flags: int) -> None:
        status, warnings = self.handler.status_flags | flags, self.handler.warning_count
        self._framer.put(packets.end(status, warnings, deprecate_eof=self.deprecate_eof))

    def _flush_if_full(self) -> None:
        if self._framer.pending >= _FLUSH_BYTES:
            self._flush()

    def _flush(self) -> None:
        self.channel.send_from_thread(self._framer.drain())

    def _file_chunks(self) -> Iterator[bytes]:
        while self._file_open:
            yield asyncio.run_coroutine_threadsafe(self._read_chunk(), self.channel.loop).result()

    def _skip_file(self) -> None:
        if self._file_open:
            for _ in self._file_chunks():
                pass

    async def _read_chunk(self) -> bytes:
        """Many of the file's packets at once: a client sends only a few kilobytes in each."""
        chunk = bytearray()
        try:
            while self._file_open and len(chunk) < _FILE_CHUNK_BYTES:
                self.channel.read_deadline = time.monotonic() + self.handler.write_seconds
                packet = await self.channel.read()
                chunk += packet
                self._file_open = bool(packet)
        except WireError as error:
            self.channel.abort()  # there is no telling where the next packet starts
            raise ConnectionAbortedError(error.message) from error
        return bytes(chunk)
