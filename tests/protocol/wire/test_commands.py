"""The login, the text protocol's packets, and the commands beside COM_QUERY."""

import struct
import time

import pytest

from tests.harness.packets import (
    BINARY,
    FULL_FRAME,
    UTF8MB4,
    Cap,
    Com,
    Status,
    Type,
    column_of,
    frame,
    parse_binary_row,
    parse_column,
)

LARGE = 17 * 1024 * 1024


def test_greeting_offers_the_usual_capabilities(wire):
    client = wire.connect()
    names = ("TRANSACTIONS", "MULTI_STATEMENTS", "MULTI_RESULTS", "DEPRECATE_EOF")
    assert [n for n in names if not client.server_caps & getattr(Cap, n)] == []
    assert int(client.value("SELECT CONNECTION_ID()")) == client.id


def test_refused_login_gets_no_service(wire):
    client = wire.dial()
    proof = b"x" * (32 if client.plugin == b"caching_sha2_password" else 20)
    assert client.login(Cap.CLASSIC, wire.database, proof).error == (1045, "28000")
    with pytest.raises(ConnectionError):
        client.outcomes("SELECT COUNT(*) FROM digits")


def test_errors_carry_their_code_and_sqlstate(wire):
    client = wire.connect()
    for sql, wanted in (
        ("SELECT FROM WHERE", (1064, "42000")),
        ("SELECT * FROM absent", (1146, "42S02")),
        ("SELECT absent FROM digits", (1054, "42S22")),
    ):
        assert client.batch(sql)[0].error == wanted, sql


def test_columns_are_typed_without_rows_and_may_share_a_name(wire):
    client = wire.connect()
    client.query("CREATE TABLE described (i BIGINT, m DECIMAL(9,2), t DATE, b BLOB)")
    columns = client.query("SELECT * FROM described").columns
    assert [c.type for c in columns[:3]] == [Type.LONGLONG, Type.DECIMAL, Type.DATE]
    assert (columns[1].decimals, columns[3].charset) == (2, BINARY)
    twins = client.query("SELECT d, d FROM digits WHERE d = 1")
    assert [c.name for c in twins.columns] == ["d", "d"]


def test_ok_packet_counts_affected_rows(wire):
    client = wire.connect()
    client.query("CREATE TABLE counted (a INT)")
    for sql, wanted in (
        ("INSERT INTO counted SELECT x.d FROM digits x, digits y, digits z", 1000),
        ("UPDATE counted SET a = -1 WHERE a < 3", 300),
        ("DELETE FROM counted WHERE a = 9", 100),
    ):
        assert client.query(sql).affected == wanted, sql.split()[0]


def test_ok_packet_carries_the_first_generated_id(wire):
    client = wire.connect()
    client.query("CREATE TABLE keyed (id BIGINT NOT NULL AUTO_INCREMENT PRIMARY KEY, a INT)")
    reported = client.query("INSERT INTO keyed (a) VALUES (7), (8)").insert_id
    assert reported == int(client.value("SELECT id FROM keyed WHERE a = 7"))


def test_status_flags_follow_the_transaction(wire):
    client = wire.connect()
    client.query("CREATE TABLE undone (a INT)")
    both = Status.IN_TRANS | Status.AUTOCOMMIT
    for sql, wanted in (
        ("BEGIN", both),
        ("INSERT INTO undone VALUES (1)", both),
        ("ROLLBACK", Status.AUTOCOMMIT),
        ("SET autocommit = 0", 0),
    ):
        assert client.query(sql).status & both == wanted, f"status after {sql}"
    assert client.query("SELECT a FROM undone").rows == []


def test_sequence_id_wraps_past_255(wire):
    sql = "SELECT x.d * 100 + y.d * 10 + z.d AS n FROM digits x, digits y, digits z ORDER BY n"
    assert wire.connect().query(sql).rows == column_of(*range(1000))


def test_command_may_arrive_a_byte_at_a_time(wire):
    client = wire.connect()
    for byte in frame(bytes([Com.QUERY]) + b"SELECT 1", 0):
        client.write_raw(bytes([byte]))
        time.sleep(0.01)
    client.seq = 1
    assert client.read_result().outcome == column_of(1)


def test_query_of_17_mb(wire):
    sql = f"SELECT LENGTH('{'x' * LARGE}') AS n FROM digits WHERE d = 0"
    assert int(wire.connect().value(sql)) == LARGE


def test_cell_of_17_mb_and_row_that_exactly_fills_a_frame(wire):
    client = wire.connect(Cap.MODERN)
    for size in (LARGE, FULL_FRAME - 4):  # The smaller cell has a four-byte length prefix.
        cell = client.value(f"SELECT REPEAT('x', {size}) AS c FROM digits WHERE d = 0")
        assert (len(cell), cell.count(b"x")) == (size, size)
    client.expect_in_step()


def test_ping_is_answered_and_unknown_command_is_error_1047(wire):
    client = wire.connect()
    assert client.call(0x7F).error == (1047, "08S01")
    assert client.call(Com.PING).outcome == "OK"


def test_init_db_switches_only_to_a_database_that_exists(wire):
    client = wire.connect(with_database=False)
    client.call(Com.INIT_DB, wire.database.encode()).succeeded("COM_INIT_DB")
    assert client.call(Com.INIT_DB, f"{wire.database}_absent".encode()).outcome == 1049
    assert client.value("SELECT DATABASE()") == wire.database.encode()


def test_field_list_sends_one_packet_per_column(wire):
    client = wire.connect()
    client.query("CREATE TABLE listed (a INT, b VARCHAR(9))")
    client.send(Com.FIELD_LIST, b"listed\0")
    result = client.read_rows([], lambda packet, _: parse_column(packet, with_default=True).name)
    assert result.outcome == ["a", "b"]
    client.expect_in_step()


def expect_state_cleared(wire, client, reset):
    zone = client.value("SELECT @@time_zone")
    client.query("SET time_zone = '+05:45'")
    statement = client.prepare("SELECT 1")
    reset().succeeded("reset")
    assert client.value("SELECT @@time_zone") == zone
    assert client.value("SELECT DATABASE()") == wire.database.encode()
    client.send_execute(statement)
    assert client.read_result(parse_binary_row).outcome == 1243


def test_reset_connection_clears_connection_state(wire):
    client = wire.connect()
    expect_state_cleared(wire, client, lambda: client.call(Com.RESET_CONNECTION))


def test_change_user_clears_connection_state(wire):
    client = wire.connect(with_database=False)

    def change_user():
        target = b"root\0\0" + wire.database.encode() + b"\0"
        client.send(Com.CHANGE_USER, target + struct.pack("<H", UTF8MB4) + client.plugin + b"\0")
        return client.finish_authentication()

    expect_state_cleared(wire, client, change_user)
