"""The wire in this process: a `Handler` that knows no SQL, and a client that speaks in packets."""

import asyncio
import contextlib
import socket
import struct
import threading

from protocol.framing import FULL_FRAME
from protocol.handler import Credential, WireError
from protocol.listener import Listener
from protocol.options import Options
from protocol.passwords import NATIVE
from qe.session.client_charsets import CLIENT_CHARSETS

PATIENCE = 30  # seconds; only a failing test waits that long
OK, ERR = 0x00, 0xFF
QUERY, PING = b"\x03", b"\x0e"
_PROTOCOL_41_WITH_PROOF = 1 << 9 | 1 << 15


def login_packet(user=b"ann"):
    return struct.pack("<IIB23x", _PROTOCOL_41_WITH_PROOF, 0, 45) + user + b"\0\0"


def framed(payload, sequence=0):
    starts = range(0, len(payload) + 1, FULL_FRAME)
    parts = enumerate((payload[at : at + FULL_FRAME] for at in starts), sequence)
    return b"".join(struct.pack("<I", len(part) | n << 24) + part for n, part in parts)


def error_number(packet):
    assert packet[0] == ERR
    return int.from_bytes(packet[1:3], "little")


async def until(condition):
    async with asyncio.timeout(PATIENCE):
        while not condition():
            await asyncio.sleep(0.002)


class StandIn:
    """Admits all but `nobody`. A test replaces `answer` to say what a query does."""

    status_flags = warning_count = 0
    client_charset, results_charset = CLIENT_CHARSETS["utf8mb4"], None
    idle_seconds = write_seconds = 3600
    max_packet_bytes = 3 * FULL_FRAME

    def __init__(self, peer):
        self.peer = peer
        self.queries = []
        self.answer = lambda reply: reply.ok()
        self.interrupted, self.closed = threading.Event(), threading.Event()

    def login_charset(self, collation):
        return self.client_charset

    def credential(self, user):
        return Credential(NATIVE, "")

    def login(self, user, database, collation, *, proven, password):
        if user == "nobody" or not proven:
            raise WireError(1045, "28000", "Access denied")

    def command_arrived(self):
        pass

    def handle_query(self, query, reply):
        self.queries.append(query)
        self.answer(reply)

    def answer_when_interrupted(self, reply):
        self.interrupted.wait(PATIENCE)
        reply.error(1317, "70100", "Query execution was interrupted")

    def interrupt(self):
        self.interrupted.set()

    def close(self):
        self.closed.set()


class PacketClient:
    def __init__(self, reader, writer):
        self.reader, self.writer = reader, writer
        self.handler = None

    def send(self, payload, sequence=0):
        self.writer.write(framed(payload, sequence))

    async def receive(self):
        async with asyncio.timeout(PATIENCE):
            size = int.from_bytes((await self.reader.readexactly(4))[:3], "little")
            frame = await self.reader.readexactly(size)
        return frame + await self.receive() if size == FULL_FRAME else frame

    async def start_query(self, answer):
        """Returns once the handler has the query."""
        self.handler.answer, before = answer, len(self.handler.queries)
        self.send(QUERY)
        await until(lambda: len(self.handler.queries) > before)

    async def is_dropped(self):
        """Whether the server closes the connection with nothing more to say."""
        async with asyncio.timeout(PATIENCE):
            with contextlib.suppress(ConnectionResetError):
                return await self.reader.read(1) == b""
        return True


class Wire:
    def __init__(self, directory, max_connections=10, login_seconds=3600):
        self.handlers, self._clients = [], []
        options = Options("8.0.0", directory, directory, max_connections, 10, login_seconds)
        self.listener = Listener(self.new_handler, options)
        self._socket = socket.create_server(("127.0.0.1", 0))
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 64 * 1024)
        self._address = self._socket.getsockname()

    async def __aenter__(self):
        await self.listener.start(self._socket)
        return self

    async def __aexit__(self, *_):
        for client in self._clients:
            client.writer.transport.abort()
        await self.listener.stop(0)

    def new_handler(self, peer):
        self.handlers.append(StandIn(peer))
        return self.handlers[-1]

    async def connect(self):
        """Small socket buffers on both sides, so that the kernel hides little of what waits."""
        client = PacketClient(*await asyncio.open_connection(*self._address))
        own = client.writer.get_extra_info("socket")
        own.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 256 * 1024)
        self._clients.append(client)
        return client

    async def greeted(self):
        client = await self.connect()
        assert (await client.receive())[0] == 10
        client.handler = self.handlers[-1]
        return client

    async def logged_in(self, **limits):
        client = await self.greeted()
        vars(client.handler).update(limits)
        client.send(login_packet(), 1)
        assert (await client.receive())[0] == OK
        return client
