"""The life of one connection: greeting, login, commands, close."""

from __future__ import annotations

import functools
import math
import time

import mysql_mimic.connection
import structlog
from mysql_mimic import utils
from mysql_mimic.charset import CharacterSet
from mysql_mimic.constants import KillKind
from mysql_mimic.packets import make_handshake_v10
from mysql_mimic.types import Capabilities, ServerStatus
from mysql_mimic.types import Commands as Com

from protocol import errors, login, packets
from protocol.authentication import NONCE_BYTES, Accounts, Challenge
from protocol.channel import Channel
from protocol.commands import Commands
from protocol.framing import Payload
from protocol.handler import Handler, Peer, WireError
from protocol.options import Options
from protocol.worker import Worker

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

_TLS_REQUEST_BYTES = 32


class Connection(mysql_mimic.connection.Connection):
    """mysql-mimic's connection and its two phases, over a `Channel` and a `Handler`.

    The base constructor is not called: it demands mysql-mimic's stream, which has no size limit,
    and its session, which drops all but the last result of a batch.
    """

    def __init__(self, channel: Channel, peer: Peer, handler: Handler, options: Options) -> None:
        self.connection_id = peer.connection_id
        self.server_capabilities = CAPABILITIES | (Capabilities.CLIENT_SSL if options.tls else 0)
        self.anonymous_since = time.monotonic()  # infinite once it has logged in
        self._channel = channel
        self._peer = peer
        self._handler = handler
        self._options = options
        self._worker = Worker(f"connection-{peer.connection_id}")
        self.identity_provider: Accounts = Accounts(
            handler, channel, self._worker, options.key_directory
        )
        self._commands: Commands
        self._nonce = utils.nonce(NONCE_BYTES)
        self._collation = 0
        self._busy = False
        self._stopping = False

    def stop(self) -> None:
        """Close as soon as no command is running."""
        self._stopping = True
        if not self._busy:
            self._channel.close()

    def kill(self, kind: KillKind = KillKind.CONNECTION) -> None:
        """Losing the channel interrupts what is running, and then ends the connection's task."""
        if kind is KillKind.CONNECTION:
            self._channel.abort()
        elif self._busy:
            self._handler.interrupt()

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
            self._send_error(error)
        except Exception:
            await structlog.get_logger().aexception("connection failed")
            self._send_error(errors.internal_error())
        finally:
            await self._close()

    async def connection_phase(self) -> None:
        self._channel.read_deadline = time.monotonic() + self._options.login_seconds
        self._channel.write(self._greeting())
        try:
            request = login.parse_login(await self._negotiate(), self.capabilities)
        except WireError as error:
            raise errors.bad_handshake() from error
        await self._log_in(request, self._nonce)
        self.anonymous_since = math.inf
        self._channel.framer.limit = self._handler.max_packet_bytes

    async def command_phase(self) -> None:
        self._commands = Commands(
            self._channel, self._handler, self._peer, self._options, self.deprecate_eof()
        )
        try:
            while not self._stopping and await self._serve_command():
                pass
        finally:
            await self._worker.run(self._commands.statements.close)  # cursors hold files

    async def handle_change_user(self, data: bytes) -> None:
        """A refusal ends the connection, as it does at the first login."""
        self._channel.read_deadline = time.monotonic() + self._options.login_seconds
        await self._worker.run(self._commands.statements.close)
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
            self.identity_provider.get_default_plugin().name,
        )

    async def _negotiate(self) -> bytes:
        """Agree on capabilities and TLS, and return the login packet."""
        packet = await self._channel.read()
        agreed = self.server_capabilities & Payload(packet).integer(4)
        if Capabilities.CLIENT_PROTOCOL_41 not in agreed:
            raise errors.old_client()
        context = self._options.tls
        if context and Capabilities.CLIENT_SSL in agreed and len(packet) == _TLS_REQUEST_BYTES:
            self._channel.start_tls(context)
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
        charset = self._handler.login_charset(request.collation)
        user, database = charset.decode_name(request.user), charset.decode_name(request.database)
        structlog.contextvars.bind_contextvars(user=user)
        challenge = Challenge(self._channel, self.identity_provider)
        try:
            proven = await challenge.run(user, request, nonce)
        except ConnectionError:
            proven = False  # a guess that the client walked away from is still on record
        await self._worker.run(
            lambda: self._handler.login(
                user,
                database,
                request.collation,
                proven=proven,
                password=challenge.password_offered,
            )
        )
        self._collation = request.collation
        self._channel.write(packets.ok(self._handler.status_flags))

    async def _serve_command(self) -> bool:
        """False after QUIT."""
        self._channel.framer.sequence = 0
        self._channel.read_deadline = time.monotonic() + self._handler.idle_seconds
        packet = await self._channel.read()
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

    def _interrupt_if_abandoned(self) -> None:
        if self._channel.lost.done():
            self.kill(KillKind.QUERY)

    def _send_error(self, error: WireError) -> None:
        self._channel.write(packets.error(error.number, error.sqlstate, error.message))

    async def _close(self) -> None:
        self._busy = False
        self._channel.close()
        try:
            await self._worker.run(self._handler.close)
        finally:
            self._worker.stop()
            await self._channel.lost
