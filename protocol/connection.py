"""The life of one connection: greeting, login, commands, close."""

from __future__ import annotations

import contextlib
import functools
import logging
import time
from typing import cast

import mysql_mimic.connection
from mysql_mimic import utils
from mysql_mimic.auth import IdentityProvider
from mysql_mimic.charset import CharacterSet
from mysql_mimic.control import Control
from mysql_mimic.packets import make_handshake_v10
from mysql_mimic.session import BaseSession
from mysql_mimic.stream import MysqlStream
from mysql_mimic.types import Capabilities, ServerStatus
from mysql_mimic.types import Commands as Com

from protocol import errors, login, packets
from protocol.channel import Channel
from protocol.commands import INSTANT, Commands
from protocol.framing import Payload
from protocol.handler import Handler, Peer, WireError
from protocol.options import Options
from protocol.passwords import CACHING_SHA2
from protocol.worker import Worker

logger = logging.getLogger(__name__)

CAPABILITIES = (
    Capabilities.CLIENT_LONG_PASSWORD
    | Capabilities.CLIENT_FOUND_ROWS
    | Capabilities.CLIENT_LONG_FLAG
    | Capabilities.CLIENT_CONNECT_WITH_DB
    | Capabilities.CLIENT_LOCAL_FILES
    | Capabilities.CLIENT_PROTOCOL_41
    | Capabilities.CLIENT_INTERACTIVE
    | Capabilities.CLIENT_TRANSACTIONS
    | Capabilities.CLIENT_SECURE_CONNECTION
    | Capabilities.CLIENT_MULTI_STATEMENTS
    | Capabilities.CLIENT_MULTI_RESULTS
    | Capabilities.CLIENT_PS_MULTI_RESULTS
    | Capabilities.CLIENT_PLUGIN_AUTH
    | Capabilities.CLIENT_CONNECT_ATTRS
    | Capabilities.CLIENT_PLUGIN_AUTH_LENENC_CLIENT_DATA
    | Capabilities.CLIENT_DEPRECATE_EOF
)

_QUERY = int(Com.COM_QUERY)
_TLS_REQUEST_BYTES = 32
_INSTANT_BYTES = 64 * 1024  # a longer packet is not worth copying to ask about


class Connection(mysql_mimic.connection.Connection):
    """mysql-mimic's connection and its two phases, over a `Channel` and a `Handler`."""

    def __init__(self, channel: Channel, peer: Peer, handler: Handler, options: Options) -> None:
        stream = cast(MysqlStream, channel)
        super().__init__(
            stream, BaseSession(), Control(), IdentityProvider(), CAPABILITIES, options.tls
        )
        self.connection_id = peer.connection_id
        self._channel = channel
        self._peer = peer
        self._handler = handler
        self._options = options
        self._worker = Worker(f"connection-{peer.connection_id}")
        self._commands: Commands
        self._nonce = utils.nonce(login.NONCE_BYTES)
        self._collation = 0
        self._busy = False
        self._stopping = False

    def stop(self) -> None:
        """Close as soon as no command is running."""
        self._stopping = True
        if not self._busy:
            self._channel.close()

    def abort(self) -> None:
        self._channel.abort()

    def enforce_timeouts(self) -> None:
        self._channel.enforce_timeouts(self._handler.write_seconds)
        self._interrupt_if_abandoned()  # again: its statement may only since have started

    async def _start(self) -> None:
        self._channel.lost.add_done_callback(lambda _: self._interrupt_if_abandoned())
        try:
            await self.connection_phase()
            await self.command_phase()
        except ConnectionError:
            pass
        except WireError as error:
            await self._send_error(error)
        except Exception:
            logger.exception("Connection %d failed", self.connection_id)
            await self._send_error(errors.internal_error())
        finally:
            await self._close()

    async def connection_phase(self) -> None:
        self._channel.read_deadline = time.monotonic() + self._options.login_seconds
        await self._channel.write(self._greeting())
        try:
            request = login.parse_login(await self._negotiate(), self.capabilities)
        except WireError as error:
            raise errors.bad_handshake() from error
        await self._log_in(request, self._nonce)
        self._channel.framer.limit = self._handler.max_packet_bytes

    async def command_phase(self) -> None:
        self._commands = Commands(
            self._channel, self._handler, self._peer, self._options, self.deprecate_eof()
        )
        with contextlib.closing(self._commands.statements):
            while not self._stopping and await self._serve_command():
                pass

    async def handle_change_user(self, data: bytes) -> None:
        """A refusal ends the connection, as it does at the first login."""
        self._channel.read_deadline = time.monotonic() + self._options.login_seconds
        self._commands.statements.close()
        request = login.parse_change_user(data, self.capabilities, self._collation)
        # Only a client that can switch plugins can be given a new nonce.
        await self._log_in(request, self._nonce if request.plugin is None else None)

    def _greeting(self) -> bytes:
        return make_handshake_v10(
            self.server_capabilities,
            CharacterSet.utf8mb4,
            self._options.server_version,
            self.connection_id,
            self._nonce + b"\0",
            ServerStatus(self._handler.status_flags),
            CACHING_SHA2,
        )

    async def _negotiate(self) -> bytes:
        """Agree on capabilities and TLS, and return the login packet."""
        packet = await self._channel.read()
        agreed = self.server_capabilities & Payload(packet).integer(4)
        if Capabilities.CLIENT_PROTOCOL_41 not in agreed:
            raise errors.old_client()
        if self.ssl and Capabilities.CLIENT_SSL in agreed and len(packet) == _TLS_REQUEST_BYTES:
            self._channel.start_tls(self.ssl)
            packet = await self._channel.read()
            agreed = self.server_capabilities & Payload(packet).integer(4)
        self.capabilities = agreed
        peer = self._peer
        peer.multi_statements = Capabilities.CLIENT_MULTI_STATEMENTS in agreed
        peer.found_rows = Capabilities.CLIENT_FOUND_ROWS in agreed
        peer.local_files = Capabilities.CLIENT_LOCAL_FILES in agreed
        peer.interactive = Capabilities.CLIENT_INTERACTIVE in agreed
        if tls := self._channel.tls:
            peer.tls_version, peer.tls_cipher = tls.version, tls.cipher
        return packet

    async def _log_in(self, request: login.LoginRequest, nonce: bytes | None) -> None:
        challenge = login.Challenge(self._channel, self._worker, self._options.key_directory)
        try:
            proven = await challenge.run(request, self._handler.credential(request.user), nonce)
        except ConnectionError:
            proven = False  # a guess that the client walked away from is still on record
        await self._worker.run(
            lambda: self._handler.login(
                request.user,
                request.database,
                request.collation,
                proven=proven,
                password=challenge.password_offered,
            )
        )
        self._collation = request.collation
        await self._channel.write(packets.ok(self._handler.status_flags))

    async def _serve_command(self) -> bool:
        """Serve up to and including the next command that needs the worker; False after QUIT."""
        self._expect_command()
        packet = await self._channel.read(self._answer_at_once)
        self._handler.command_arrived()
        command = packet[0] if packet else None
        if command == Com.COM_QUIT:
            return False
        self._busy = True
        if command == Com.COM_CHANGE_USER:
            await self.handle_change_user(packet[1:])
        else:
            await self._worker.run(functools.partial(self._commands.run, packet))
            self._channel.flush()
        self._busy = False
        return True

    def _answer_at_once(self, packet: bytes) -> bool:
        if not 0 < len(packet) < _INSTANT_BYTES or self._channel.congested:
            return False
        command = packet[0]
        if not (
            self._handler.answers_at_once(packet[1:]) if command == _QUERY else command in INSTANT
        ):
            return False
        self._handler.command_arrived()
        self._commands.run(packet)
        self._channel.flush()
        self._expect_command()
        return True

    def _expect_command(self) -> None:
        self._channel.framer.sequence = 0
        self._channel.read_deadline = time.monotonic() + self._handler.idle_seconds

    def _interrupt_if_abandoned(self) -> None:
        if self._busy and self._channel.lost.done():
            self._handler.interrupt()

    async def _send_error(self, error: WireError) -> None:
        await self._channel.write(packets.error(error.number, error.sqlstate, error.message))

    async def _close(self) -> None:
        self._busy = False
        self._channel.close()
        try:
            await self._worker.run(self._handler.close)
        finally:
            self._worker.stop()
            await self._channel.lost
