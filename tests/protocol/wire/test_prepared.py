"""Prepared statements, binary rows and cursors."""

import struct

from tests.harness.packets import (
    Cap,
    Com,
    Status,
    Type,
    parse_binary_row,
    parse_column,
)
from tests.harness.wire import STREAMED


def test_prepare_describes_parameters_and_columns(wire):
    for caps in (Cap.MODERN, Cap.CLASSIC):
        client = wire.connect(caps)
        statement = client.prepare("SELECT d, '?' AS q /* ? */ FROM digits WHERE d = ?")
        client.expect_in_step()
        assert statement.param_count == 1
        assert [c.name for c in statement.columns] == ["d", "q"]
        client.send(Com.CLOSE, struct.pack("<I", statement.id))
        client.expect_in_step()


TYPED_VALUES = (  # Column type, SQL literal, wire type, wire value.
    ("TINYINT", "-7", Type.TINY, -7),
    ("SMALLINT", "-300", Type.SHORT, -300),
    ("INT", "NULL", Type.LONG, None),
    ("BIGINT", "-9000000000", Type.LONGLONG, -9000000000),
    ("DOUBLE", "0.25", Type.DOUBLE, 0.25),
    ("DECIMAL(9,2)", "12.50", Type.DECIMAL, b"12.50"),
    ("VARCHAR(9)", "NULL", Type.STRING, None),
    ("DATE", "'2024-02-29'", Type.DATE, (2024, 2, 29, 0, 0, 0, 0)),
    ("INT", "NULL", Type.LONG, None),
    ("DATETIME(6)", "'2024-02-29 01:02:03.000004'", Type.DATETIME, (2024, 2, 29, 1, 2, 3, 4)),
    ("VARCHAR(9)", "'é😀'", Type.STRING, "é😀".encode()),
)


def create_typed_table(client, table):
    columns = ", ".join(f"c{i} {entry[0]}" for i, entry in enumerate(TYPED_VALUES))
    client.query(f"CREATE TABLE {table} ({columns})")


def expect_typed_row(client, table):
    rows = client.execute(client.prepare(f"SELECT * FROM {table}")).rows
    assert len(rows) == 1
    for cell, (column_type, _, _, wanted) in zip(rows[0], TYPED_VALUES, strict=True):
        assert cell == wanted, column_type


def test_binary_rows_carry_types_and_nulls(wire):
    client = wire.connect()
    create_typed_table(client, "typed_out")
    client.query(f"INSERT INTO typed_out VALUES ({', '.join(e[1] for e in TYPED_VALUES)})")
    expect_typed_row(client, "typed_out")


def test_parameters_carry_types_and_nulls(wire):
    client = wire.connect()
    create_typed_table(client, "typed_in")
    insert = client.prepare(f"INSERT INTO typed_in VALUES ({', '.join('?' * len(TYPED_VALUES))})")
    client.execute(insert, [entry[2:] for entry in TYPED_VALUES])
    expect_typed_row(client, "typed_in")


def test_text_parameters_are_data_not_sql(wire):
    client = wire.connect()
    echo = client.prepare("SELECT ? AS a, ? AS b FROM digits WHERE d = 0")
    for text in (b"why?", b"' OR '1'='1", b"it's", b'"`', b"a\\nb\\1", b"end\\", b"; -- "):
        rows = client.execute(echo, [(Type.STRING, text), (Type.STRING, b"?")]).rows
        assert rows == [(text, b"?")]


def test_blob_parameter_keeps_every_byte(wire):
    client = wire.connect()
    client.query("CREATE TABLE blobs (b BLOB)")
    every_byte = bytes(range(256))
    client.execute(client.prepare("INSERT INTO blobs VALUES (?)"), [(Type.BLOB, every_byte)])
    assert client.value("SELECT b FROM blobs") == every_byte


def test_second_execute_may_omit_the_types(wire):
    client = wire.connect()
    lookup = client.prepare("SELECT d FROM digits WHERE d = ?")
    for digit, send_types in ((3, True), (4, False)):
        rows = client.execute(lookup, [(Type.LONGLONG, digit)], send_types).rows
        assert rows == [(digit,)]


def test_long_data_is_joined_and_used_once(wire):
    client = wire.connect()
    echo = client.prepare("SELECT ? AS a FROM digits WHERE d = 0")
    for piece in (b"caf\xc3", b"\xa9 noir"):
        client.send(Com.LONG_DATA, struct.pack("<IH", echo.id, 0) + piece)
    for value, wanted in ((STREAMED, "café noir".encode()), (b"tea", b"tea")):
        assert client.execute(echo, [(Type.STRING, value)]).rows == [(wanted,)]


def test_cursor_fetch_returns_every_row(wire):
    for caps in (Cap.CLASSIC, Cap.MODERN):
        client = wire.connect(caps)
        statement = client.prepare("SELECT d FROM digits ORDER BY d")
        client.send_execute(statement, cursor=True)
        assert client.read() == b"\x01"
        columns = [parse_column(client.read())]
        assert client.read_terminator().status & Status.CURSOR_EXISTS
        for wanted, last in (((0, 1, 2, 3), False), ((4, 5, 6, 7), False), ((8, 9), True)):
            client.send(Com.FETCH, struct.pack("<II", statement.id, 4))
            page = client.read_rows(columns, parse_binary_row).succeeded("fetch")
            assert page.rows == [(digit,) for digit in wanted]
            assert bool(page.status & Status.LAST_ROW_SENT) == last


def test_a_statement_keeps_the_database_in_which_it_was_prepared(wire, db):
    client, other = wire.connect(), f"{db.database}_other"
    count = "SELECT COUNT(*), DATABASE() FROM digits"
    counting, wiping = client.prepare(count), client.prepare("DELETE FROM digits WHERE d < 3")
    client.query("PREPARE wipe FROM 'DELETE FROM digits WHERE d < 5'")
    db.run(f"CREATE DATABASE {other}", f"CREATE TABLE {other}.digits AS SELECT 1 AS d")
    client.query(f"USE {other}")
    assert client.query(count).rows == [(b"1", other.encode())]  # now in the plan cache
    assert client.execute(wiping).affected == 3
    assert client.query("EXECUTE wipe").affected == 2
    assert client.execute(counting).rows == [(5, db.database.encode())]
    assert client.query(count).rows == [(b"1", other.encode())]
    db.run(f"DROP DATABASE {other} FORCE")
