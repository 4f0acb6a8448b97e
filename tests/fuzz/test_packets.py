"""Damaged packets get an error or a closed connection, and the server serves on."""

import contextlib
import random
import struct

import pytest

from analysis.base.errors import Er
from tests.harness.packets import (
    Cap,
    Com,
    Type,
    frame,
    prefixed,
)
from tests.harness.support import Client
from tests.harness.wire import Connections


def error_packet(number):
    return struct.pack("<BHc", 0xFF, number, b"#")


INTERNAL_ERROR = error_packet(Er.INTERNAL_ERROR.number)
STATEMENT_ID = 1
STATEMENT = struct.pack("<I", STATEMENT_ID)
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


def answers_to(client, frames):
    """All that the server sends until it hangs up, which it may do before the last frame."""
    with contextlib.suppress(ConnectionError):
        for each in (*frames, frame(bytes([COM_QUIT]), 0)):
            client.write_raw(each)
    answers = b""
    with contextlib.suppress(ConnectionError):
        while chunk := client.sock.recv(1 << 16):
            answers += chunk
    return answers


@pytest.fixture(autouse=True)
def serves_on(server):
    yield
    with Client(server) as client:
        assert client.value("SELECT 1") == 1


def test_damaged_commands(server, seed):
    chance = random.Random(seed)
    for _ in range(150):
        with Connections(server.port, database="information_schema") as connections:
            client = connections.connect(Cap.MODERN)
            assert client.prepare("SELECT ?, CONCAT(?)").id == STATEMENT_ID
            frames = [frame(damaged(chance, each), 0) for each in chance.choices(COMMANDS, k=6)]
            assert INTERNAL_ERROR not in answers_to(client, frames), frames


def test_damaged_logins(server, seed):
    chance = random.Random(seed)
    for _ in range(60):
        with Connections(server.port) as connections:
            client = connections.dial()
            login = damaged(chance, client.login_packet(Cap.MODERN, "mysql"))
            assert INTERNAL_ERROR not in answers_to(client, [frame(login, 1)]), login


def test_an_error_would_be_seen_though_the_server_hangs_up(server):
    with Connections(server.port) as connections:
        client = connections.dial()
        login = frame(client.login_packet(Cap.MODERN, "absent"), 1)
        assert error_packet(1049) in answers_to(client, [login, *[frame(bytes(9999), 0)] * 99])
