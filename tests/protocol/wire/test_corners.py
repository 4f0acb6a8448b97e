"""Faults that users of similar servers have reported, and other corners of the protocol."""

import json
import struct
import uuid

import pytest

from tests.harness.packets import (
    Cap,
    Com,
    Status,
    Type,
    column_of,
    parse_binary_row,
)
from tests.harness.wire import STREAMED


def audited(server, client):
    lines = (server.data_dir / "log/fe.audit.log").read_bytes().splitlines()
    records = [r for r in map(json.loads, lines) if r["connection_id"] == client.id]
    return [record["stmt"] for record in records if record["stmt_type"] != "LOGIN"]


def test_every_result_of_a_batch_arrives(wire):
    outcomes = wire.connect().outcomes("SELECT 7 AS a; SELECT 'x' AS b, 8 AS c")
    assert outcomes == [[(b"7",)], [(b"x", b"8")]]


def test_no_batch_runs_unless_the_client_asked_for_batches(wire):
    client = wire.connect(Cap.SINGLE)
    client.query("CREATE TABLE notes (id INT, note TEXT)")
    [refusal] = client.batch("SELECT 7; INSERT INTO notes VALUES (9, 'z')")
    assert refusal.outcome == 1064
    assert "CLIENT_MULTI_STATEMENTS" in refusal.message
    assert client.query("SELECT * FROM notes").rows == []
    assert client.outcomes("CREATE PROCEDURE p() BEGIN SELECT 1; END") == [1235]


def test_trailing_semicolons_and_comments_keep_the_client_in_step(wire):
    client = wire.connect()
    assert client.outcomes("SELECT 7;  ") == [column_of(7)]
    assert client.outcomes("-- a note") == ["OK"]
    assert client.outcomes("SELECT 7; -- done") == [column_of(7), "OK"]
    assert client.outcomes("") == [1065]


def test_prepare_describes_columns_and_text_may_be_bound_as_a_blob(wire):
    client = wire.connect(Cap.MODERN)
    client.query("CREATE TABLE parts (id INT, label VARCHAR(20))")
    client.send(Com.PREPARE, b"SELECT id, label FROM parts WHERE id = ?")
    assert struct.unpack("<5xHH3x", client.read()) == (2, 1)
    assert [column.name for column in client.read_columns(3)] == ["?", "id", "label"]
    text = "it's café".encode()
    client.execute(client.prepare("INSERT INTO parts VALUES (1, ?)"), [(Type.BLOB, text)])
    assert client.value("SELECT label FROM parts") == text


def test_no_parameter_leaks_into_the_next_execution(wire):
    client = wire.connect()
    lookup = client.prepare("SELECT d FROM digits WHERE d = ?")
    found = [client.execute(lookup, [(Type.LONG, d)], d == 1).rows for d in (1, None, 2)]
    assert found == [[(1,)], [], [(2,)]]


def test_writes_report_their_rows(wire):
    client = wire.connect()
    client.query("CREATE TABLE edited (n INT)")
    results = client.batch(
        "INSERT INTO edited VALUES (1), (2), (3);"
        "UPDATE edited SET n = 0 WHERE n > 1; DELETE FROM edited"
    )
    assert [result.affected for result in results] == [3, 2, 3]


def test_each_statement_is_audited_once_with_its_meaning(server, wire):
    client = wire.connect()
    client.batch("SELECT 21; SELECT 22; SELECT 23")
    assert client.value("SELECT 1 -- first\n+ 2") == b"3"
    *batch, commented = audited(server, client)
    assert batch == ["SELECT 21", "SELECT 22", "SELECT 23"]
    assert client.value(commented) == b"3"


def test_a_password_reaches_no_log(server, wire):
    client, password = wire.connect(), uuid.uuid4().hex
    create = f"CREATE USER wire_t IDENTIFIED WITH caching_sha2_password BY '{password}'"
    assert client.outcomes(f"{create}; DROP USER wire_t; {create} oops") == ["OK", "OK", 1064]
    assert len(audited(server, client)) == 3
    assert password not in (server.data_dir / "log/fe.audit.log").read_text() + server.stderr


def test_a_malformed_command_is_refused_and_the_connection_goes_on(wire):
    client = wire.connect()
    echo = client.prepare("SELECT ?")
    execute = struct.pack("<IBI", echo.id, 0, 1)
    for command, argument, number in [
        (Com.EXECUTE, b"\1", 1835),
        (Com.EXECUTE, execute + b"\0\0", 1210),  # no types were ever sent
        (Com.EXECUTE, execute + b"\0\1\x08\0\1", 1835),
        (Com.EXECUTE, execute + b"\0\1\x63\0\0", 1835),
        (Com.EXECUTE, execute + b"\0\1\x05\0" + struct.pack("<d", float("nan")), 1210),
        (Com.FETCH, struct.pack("<II", echo.id, 1), 1421),
        (Com.FETCH, struct.pack("<II", 99, 1), 1243),
    ]:
        assert client.call(command, argument).outcome == number
    client.send(Com.LONG_DATA, struct.pack("<IH", echo.id, 5))
    client.send_execute(echo, [(Type.STRING, STREAMED)])
    assert client.read_result().outcome == 1210
    client.expect_in_step()


def test_a_large_cursor_stays_open_across_other_statements(wire):
    client = wire.connect()
    digits = "SELECT a.d * 1000 + b.d * 100 + c.d * 10 + e.d n, REPEAT('x', 300) filler"
    statement = client.prepare(f"{digits} FROM digits a, digits b, digits c, digits e ORDER BY n")
    client.send_execute(statement, cursor=True)
    columns, numbers, status = client.read_columns(client.read()[0]), [], 0
    while not status & Status.LAST_ROW_SENT:
        client.expect_in_step()
        client.send(Com.FETCH, struct.pack("<II", statement.id, 2500))
        page = client.read_rows(columns, parse_binary_row).succeeded("fetch")
        numbers += [number for number, _ in page.rows]
        status = page.status
    assert numbers == list(range(10_000))


def test_statistics_and_process_kill(wire):
    client, victim = wire.connect(), wire.connect()
    client.send(0x09)
    names = [item.partition(b":")[0] for item in client.read().split(b"  ")]
    assert names[:4] == [b"Uptime", b"Threads", b"Questions", b"Slow queries"]
    assert names[4:] == [b"Opens", b"Flush tables", b"Open tables", b"Queries per second avg"]
    assert client.call(0x0C, struct.pack("<I", victim.id)).outcome == "OK"
    with pytest.raises(ConnectionError):
        victim.read()


def test_the_statement_of_a_client_that_leaves_is_stopped(wire):
    leaver, other = wire.connect(), wire.connect()
    leaver.batch("CREATE TABLE held (n INT); BEGIN; INSERT INTO held VALUES (1)")
    leaver.send(Com.QUERY, b"SELECT SLEEP(600)")
    leaver.sock.close()
    other.query("INSERT INTO held VALUES (2)")
    assert other.query("SELECT n FROM held").rows == column_of(2)


@pytest.mark.parametrize(
    ("charset", "sent", "collation", "emoji"),
    [
        ("latin1", b"\x80\x81", 8, b"?"),
        ("latin2", "żé".encode("iso8859-2"), 9, b"?"),
        ("cp1250", "ž€".encode("cp1250"), 26, b"?"),
        ("cp1251", "да".encode("cp1251"), 51, b"?"),
        ("gbk", "乗中".encode("gbk"), 28, b"?"),
        ("gb2312", "北京".encode("gb2312"), 24, b"?"),
        ("utf8mb3", "é€".encode(), 33, b"?"),
        ("utf8mb4", "é😀".encode(), 255, "😀".encode()),
    ],
)
def test_text_is_converted_both_ways(wire, charset, sent, collation, emoji):
    client = wire.connect()
    client.query(f"SET NAMES {charset}")
    sql = b"SELECT '%b' a, CHAR_LENGTH('%b') b, CONVERT(X'F09F9880' USING utf8mb4) c" % (sent, sent)
    result = client.call(Com.QUERY, sql)
    assert result.outcome == [(sent, b"2", emoji)]
    assert result.columns[0].charset == collation
    assert client.execute(client.prepare("SELECT ?"), [(Type.STRING, sent)]).rows == [(sent,)]
