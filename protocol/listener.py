"""Accepts sockets, watches their time-outs, and drains them when the server stops."""

from __future__ import annotations

import asyncio
import itertools
import math
import socket
import time
from collections.abc import Callable

import mysql_mimic.connection
import structlog
from mysql_mimic.control import LocalControl

from protocol import errors, packets
from protocol.channel import Channel
from protocol.connection import Connection
from protocol.handler import Handler, Peer
from protocol.options import Options

# One sweep for all connections is cheaper than a timer set for every command.
_SWEEP_SECONDS = 0.25
_INTERRUPT_SECONDS = 5
_DAWDLING_SECONDS = 1


class _Control(LocalControl):
    """Finds a connection by its id, to kill it."""

    async def add(self, connection: mysql_mimic.connection.Connection) -> int:
        """Under the id that it has: mysql-mimic's own ids come round again after 65,536."""
        self._connections[connection.connection_id] = connection
        return connection.connection_id


class Listener:
    def __init__(self, make_handler: Callable[[Peer], Handler], options: Options) -> None:
        self.control = _Control()
        self._make_handler = make_handler
        self._options = options
        self._ids = itertools.count(1)
        self._connections: dict[asyncio.Task[None], Connection] = {}
        self._server: asyncio.Server
        self._sweeper: asyncio.Task[None]

    async def start(self, listening: socket.socket) -> None:
        self._server = await asyncio.get_running_loop().create_server(
            lambda: Channel(self._accept), sock=listening, backlog=socket.SOMAXCONN
        )
        self._sweeper = asyncio.create_task(self._sweep())

    async def stop(self, grace_seconds: float) -> None:
        """Let running commands finish, and interrupt those that outlast the grace."""
        self._server.close()
        for connection in self._connections.values():
            connection.stop()
        await self._wait_for_connections(grace_seconds)
        for connection in self._connections.values():
            connection.kill()
        await self._wait_for_connections(_INTERRUPT_SECONDS)
        self._sweeper.cancel()

    def _accept(self, channel: Channel) -> None:
        if len(self._connections) >= self._options.max_connections and not self._make_room():
            refusal = errors.too_many_connections()
            channel.write(packets.greeting_error(refusal.number, refusal.message))
            channel.close()
            return
        number = next(self._ids)

        def disconnect() -> None:
            asyncio.run_coroutine_threadsafe(self.control.kill(number), channel.loop)

        peer = Peer(number, *channel.address, disconnect)
        connection = Connection(channel, peer, self._make_handler(peer), self._options)
        task = asyncio.create_task(self._serve(connection))
        self._connections[task] = connection
        task.add_done_callback(self._connections.pop)

    def _make_room(self) -> bool:
        """Drop the oldest client that dawdles over its login, so that none can keep others out."""
        since = time.monotonic() - _DAWDLING_SECONDS
        for connection in self._connections.values():
            if connection.anonymous_since < since:
                connection.anonymous_since = math.inf
                connection.kill()
                return True
        return False

    async def _serve(self, connection: Connection) -> None:
        number = await self.control.add(connection)
        structlog.contextvars.bind_contextvars(connection_id=number)
        try:
            await connection.start()
        except Exception:
            await structlog.get_logger().aexception("connection did not close")
        finally:
            await self.control.remove(number)

    async def _sweep(self) -> None:
        while True:
            await asyncio.sleep(_SWEEP_SECONDS)
            for connection in self._connections.values():
                connection.enforce_timeouts()

    async def _wait_for_connections(self, seconds: float) -> None:
        if self._connections:
            await asyncio.wait(self._connections, timeout=seconds)
