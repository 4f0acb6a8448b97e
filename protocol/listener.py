"""Accepts sockets, watches their time-outs, and drains them when the server stops."""

from __future__ import annotations

import asyncio
import itertools
import logging
import socket
from collections.abc import Callable

from protocol import errors, packets
from protocol.channel import Channel
from protocol.connection import Connection
from protocol.handler import Handler, Peer
from protocol.options import Options

logger = logging.getLogger(__name__)

# One sweep for all connections is cheaper than a timer set for every command.
_SWEEP_SECONDS = 0.25
_INTERRUPT_SECONDS = 5


class Listener:
    def __init__(self, make_handler: Callable[[Peer], Handler], options: Options) -> None:
        self._make_handler = make_handler
        self._options = options
        self._ids = itertools.count(1)
        self._connections: dict[asyncio.Task[None], Connection] = {}
        self._server: asyncio.Server
        self._sweeper: asyncio.Task[None]

    def new_connection_id(self) -> int:
        return next(self._ids)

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
            connection.abort()
        await self._wait_for_connections(_INTERRUPT_SECONDS)
        self._sweeper.cancel()

    def _accept(self, channel: Channel) -> None:
        if len(self._connections) >= self._options.max_connections:
            refusal = errors.too_many_connections()
            channel.framer.put(packets.greeting_error(refusal.number, refusal.message))
            channel.flush()
            channel.close()
            return
        peer = Peer(self.new_connection_id(), *channel.address, channel.abort_from_thread)
        connection = Connection(channel, peer, self._make_handler(peer), self._options)
        task = asyncio.create_task(connection.start())
        self._connections[task] = connection
        task.add_done_callback(self._forget)

    def _forget(self, task: asyncio.Task[None]) -> None:
        connection = self._connections.pop(task)
        if not task.cancelled() and (error := task.exception()):
            logger.error("Connection %d did not close", connection.connection_id, exc_info=error)

    async def _sweep(self) -> None:
        while True:
            await asyncio.sleep(_SWEEP_SECONDS)
            for connection in self._connections.values():
                connection.enforce_timeouts()

    async def _wait_for_connections(self, seconds: float) -> None:
        if self._connections:
            await asyncio.wait(self._connections, timeout=seconds)
