"""Each limit has a quick and clear refusal, after which the server goes on."""

import time
from contextlib import ExitStack

import pymysql
import pytest

from fe.testing import temporary_server
from tests.harness.packets import (
    Com,
    Type,
)
from tests.harness.support import Client
from tests.harness.wire import STREAMED, Connections

MB = 1024 * 1024


@pytest.fixture(scope="module")
def limited():
    limits = {"qe_max_connection": 5, "max_allowed_packet": MB, "max_prepared_stmt_count": 2}
    with temporary_server(connect_timeout=1, **limits) as server:
        yield server
        assert server.stderr == ""


@pytest.fixture
def wire(limited):
    with Connections(limited.port, 30) as connections:
        yield connections


@pytest.mark.parametrize("size", [MB, 20 * MB])
def test_packet_size(wire, size):
    client = wire.connect()
    assert client.outcomes("SELECT 1".ljust(MB - 1)) == [[(b"1",)]]
    assert client.outcomes("SELECT 1".ljust(size)) == [1153]


def test_packet_size_is_set_globally(limited):
    with Client(limited) as first:
        assert first.error("SET max_allowed_packet = 2048")[0] == 1621
        first.run(f"SET GLOBAL max_allowed_packet = {2 * MB}")
        with first.another() as second:
            first.run("SET GLOBAL max_allowed_packet = DEFAULT")
            assert second.value(f"SELECT LENGTH('{'x' * MB}')") == MB
        assert first.value("SELECT @@GLOBAL.max_allowed_packet") == MB


def test_long_data_size(wire):
    client = wire.connect()
    echo = client.prepare("SELECT ?")
    for _ in range(3):
        client.send(Com.LONG_DATA, echo.id.to_bytes(6, "little") + bytes(MB // 2))
    client.send_execute(echo, [(Type.BLOB, STREAMED)])
    assert client.read_result().outcome == 1153


def test_prepared_statements(wire):
    client = wire.connect()
    first, _ = client.prepare("SELECT 1"), client.prepare("SELECT 2")
    assert client.call(Com.PREPARE, b"SELECT 3").outcome == 1461
    client.send(Com.CLOSE, first.id.to_bytes(4, "little"))
    assert client.execute(client.prepare("SELECT 3")).rows == [(3,)]


def test_login_and_idle_time(wire):
    silent, idle = wire.dial(), wire.connect()
    idle.query("SET wait_timeout = 1")
    for client in (silent, idle):
        with pytest.raises(ConnectionError):
            client.read()


def test_a_client_that_stops_reading_is_dropped_and_delays_nobody(wire):
    stalled, other = wire.connect(), wire.connect()
    stalled.query("SET net_write_timeout = 1")
    stalled.send(Com.QUERY, b"SELECT REPEAT('x', 500000);" * 200)
    while b"%d" % stalled.id in [row[0] for row in other.query("SHOW PROCESSLIST").rows]:
        time.sleep(0.1)
    with pytest.raises(ConnectionError):
        for _ in range(200):
            stalled.read_result()


def test_connections(limited):
    with ExitStack() as held, pytest.raises(pymysql.OperationalError) as raised:
        for _ in range(7):
            held.enter_context(Client(limited))
    assert raised.value.args == (1040, "Too many connections")
