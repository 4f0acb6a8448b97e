"""Damaged packets get an error or a closed connection, and the server serves on."""

import contextlib
import random
import socket
import struct
import time

import pytest

from analysis.base.errors import Er
from tests.harness.support import Client as SqlClient
from tests.harness.wire import Cap, Client, Closed, Com, Type, frame, prefixed

INTERNAL_ERROR = b"\xff" + Er.INTERNAL_ERROR.number.to_bytes(2, "little")
STATEMENT = struct.pack("<I", 1)
COM_QUIT = 0x01


def execute(flags, types, values):
    head = bytes([Com.EXECUTE]) + STATEMENT + struct.pack("<BI", flags, 1)
    return head + b"\0\1" + struct.pack("<2H", *types) + values


COMMANDS = [
    bytes([Com.QUERY]) + b"SELECT 'a', 1; DO 2",
    bytes([Com.INIT_DB]) + b"information_schema",
    bytes([Com.FIELD_LIST]) + b"TABLES\0T%",
    bytes([Com.SET_OPTION]) + b"\1\0",
    bytes([Com.CHANGE_USER]) + b"root\0\0mysql\0\x2d\0mysql_native_password\0",
    bytes([Com.LONG_DATA]) + STATEMENT + b"\1\0data",
    bytes([Com.FETCH]) + STATEMENT + struct.pack("<I", 1),
    bytes([Com.CLOSE]) + STATEMENT,
    execute(0, (Type.LONGLONG, Type.STRING), bytes(8) + prefixed(b"text")),
    execute(1, (Type.DOUBLE, Type.DECIMAL), struct.pack("<d", 1.5) + prefixed(b"1.50")),
    execute(0, (Type.DATETIME, Type.BLOB), prefixed(b"\xe8\x07\1\2\3\4\5") + prefixed(b"\xff")),
]


def damaged(chance, packet):
    data = bytearray(packet)
    for _ in range(chance.randint(0, 3)):
        at = chance.randrange(len(data) + 1)
        noise = chance.choice([b"", b"\0", b"\xfb", b"\xfe", b"\xff" * 9, chance.randbytes(1)])
        data[at : at + chance.choice([0, 1, 1, 99])] = noise
    return bytes(data)


@contextlib.contextmanager
def connection(server):
    """After the block, the server must answer without an internal error, and hang up."""
    with socket.create_connection((server.host, server.port)) as sock:
        client = Client(sock, time.monotonic() + 30)
        with contextlib.suppress(ConnectionError, Closed):
            yield client
            client.write_raw(frame(bytes([COM_QUIT]), 0))
            answers = b"".join(iter(lambda: sock.recv(1 << 16), b""))
            assert INTERNAL_ERROR + b"#" not in answers


@pytest.fixture(autouse=True)
def serves_on(server):
    yield
    with SqlClient(server) as client:
        assert client.value("SELECT 1") == 1


def test_damaged_commands(server, seed):
    chance = random.Random(seed)
    for _ in range(150):
        with connection(server) as client:
            client.login(Cap.MODERN, "information_schema")
            client.send(Com.PREPARE, b"SELECT ?, CONCAT(?)")
            for command in chance.choices(COMMANDS, k=6):
                client.write_raw(frame(damaged(chance, command), 0))


def test_damaged_logins(server, seed):
    chance = random.Random(seed)
    for _ in range(60):
        with connection(server) as client:
            client.write(damaged(chance, client.login_packet(Cap.MODERN, "mysql")))
