"""One socket on the event loop: packets in, bytes out, and flow control both ways."""

from __future__ import annotations

import asyncio
import math
import ssl
import threading
import time
from collections.abc import Callable
from typing import TypeAlias, cast

from protocol.framing import Framer
from protocol.handler import WireError
from protocol.tls import TlsLayer

Bytes: TypeAlias = bytes | bytearray | memoryview

LOGIN_PACKET_LIMIT = 128 * 1024
READ_AHEAD = 4 * 1024 * 1024
WRITE_AHEAD = 1024 * 1024


def _gone() -> ConnectionError:
    return ConnectionResetError("The client is gone")


class Channel(asyncio.Protocol):
    """Its methods belong to the event loop, but for those that say otherwise."""

    def __init__(self, opened: Callable[[Channel], None]) -> None:
        self.framer = Framer(LOGIN_PACKET_LIMIT)
        self.loop = asyncio.get_running_loop()
        self.lost: asyncio.Future[None] = self.loop.create_future()
        self.tls: TlsLayer | None = None
        self.read_deadline = math.inf
        self._congested = False
        self._opened = opened
        self._transport: asyncio.Transport
        self._reader: asyncio.Future[bytes] | None = None
        self._reading = True
        self._drained = asyncio.Event()
        self._room = threading.Condition()
        self._queued = 0  # bytes on their way from the worker to the loop
        self._unsent = (0, 0.0)  # the bytes waiting for the client, and since when that many

    @property
    def address(self) -> tuple[str, int]:
        ip, port, *_ = self._transport.get_extra_info("peername") or ("", 0)
        return ip.removeprefix("::ffff:"), port

    # Calls from the transport

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)  # uvloop's is no subclass of it
        self._transport.set_write_buffer_limits(WRITE_AHEAD)
        self._opened(self)

    def data_received(self, data: bytes) -> None:
        if self.tls:
            try:
                data = self.tls.decrypt(data)
            except ssl.SSLError:
                self.abort()
                return
            self._transport.write(self.tls.pending())
        self.framer.incoming += data
        self._deliver()

    def connection_lost(self, exc: Exception | None) -> None:
        self.lost.set_result(None)
        self._fail_reader(_gone())
        self.resume_writing()

    def pause_writing(self) -> None:
        self._congested = True
        self._drained.clear()

    def resume_writing(self) -> None:
        self._drained.set()
        with self._room:
            self._congested = False
            self._room.notify()

    # Reading

    async def read(self) -> bytes:
        if self._congested:
            await self._drained.wait()
        if self.lost.done():
            raise _gone()
        reader: asyncio.Future[bytes] = self.loop.create_future()
        self._reader = reader
        if not self._reading:
            self._reading = True
            self._transport.resume_reading()
        self._deliver()
        return await reader

    def _deliver(self) -> None:
        try:
            if self._reader is not None and (packet := self.framer.take()) is not None:
                self._reader.set_result(packet)
                self._reader = None
        except WireError as error:
            self._fail_reader(error)
        if self._reading and self._reader is None and len(self.framer.incoming) > READ_AHEAD:
            self._reading = False
            self._transport.pause_reading()

    def _fail_reader(self, error: Exception) -> None:
        if self._reader is not None:
            self._reader.set_exception(error)
            self._reader = None

    def start_tls(self, context: ssl.SSLContext) -> None:
        self.tls = TlsLayer(context)
        early = bytes(self.framer.incoming)
        self.framer.incoming.clear()
        self.data_received(early)

    # Writing

    def write(self, payload: bytes) -> None:
        self.framer.put(payload)
        self.flush()

    def flush(self) -> None:
        if self.framer.pending:
            self._send(self.framer.drain())

    def _send(self, data: Bytes) -> None:
        if not self._transport.is_closing():
            self._transport.write(self.tls.encrypt(data) if self.tls else data)

    def send_from_thread(self, data: Bytes) -> None:
        """Wait until the client has caught up, then leave the data to the loop."""
        with self._room:
            while (self._congested or self._queued > WRITE_AHEAD) and not self.lost.done():
                self._room.wait()
            if self.lost.done():
                raise _gone()
            self._queued += len(data)
        self.loop.call_soon_threadsafe(self._send_queued, data)

    def _send_queued(self, data: Bytes) -> None:
        self._send(data)
        with self._room:
            self._queued -= len(data)
            self._room.notify()

    # Ending

    def enforce_timeouts(self, write_seconds: float) -> None:
        """Drop a client that is late with a packet, or has stopped reading."""
        if self.lost.done():
            return
        now = time.monotonic()
        unsent = self._transport.get_write_buffer_size()
        if not unsent or unsent != self._unsent[0]:
            self._unsent = (unsent, now)
        late = self._reader is not None and not unsent and now > self.read_deadline
        if late or now - self._unsent[1] > write_seconds:
            self.abort()

    def close(self) -> None:
        """Close once what has been written is sent."""
        self._transport.close()

    def abort(self) -> None:
        if not self.lost.done():
            self._transport.abort()
