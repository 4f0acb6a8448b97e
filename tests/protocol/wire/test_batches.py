"""Several statements in one query, and where a statement ends."""

import struct

from tests.harness.packets import (
    Cap,
    Com,
    column_of,
)


def expect_every_result_set(client):
    sql = "SELECT 1; SELECT d FROM digits WHERE d < 0; SELECT d FROM digits WHERE d < 2 ORDER BY d"
    assert client.outcomes(sql) == [column_of(1), [], column_of(0, 1)]
    client.expect_in_step()


def expect_every_ok_packet(client, table):
    sql = (
        f"CREATE TABLE {table} (a INT); INSERT INTO {table} VALUES (1);"
        f"SELECT a FROM {table}; INSERT INTO {table} VALUES (2)"
    )
    assert client.outcomes(sql) == ["OK", "OK", column_of(1), "OK"]
    client.expect_in_step()


def test_more_results_flag_on_result_sets(wire):
    expect_every_result_set(wire.connect(Cap.CLASSIC))


def test_more_results_flag_on_result_sets_with_deprecate_eof(wire):
    expect_every_result_set(wire.connect(Cap.MODERN))


def test_more_results_flag_on_ok_packets(wire):
    expect_every_ok_packet(wire.connect(Cap.CLASSIC), "ok_classic")


def test_more_results_flag_on_ok_packets_with_deprecate_eof(wire):
    expect_every_ok_packet(wire.connect(Cap.MODERN), "ok_modern")


def test_error_stops_the_batch_and_earlier_effects_stay(wire):
    client = wire.connect()
    client.query("CREATE TABLE halted (a INT)")
    results = client.batch(
        "INSERT INTO halted VALUES (1); SELECT * FROM absent; INSERT INTO halted VALUES (2)"
    )
    assert [bool(result.error) for result in results] == [False, True]
    assert client.query("SELECT a FROM halted").rows == column_of(1)


def test_quoted_and_commented_semicolons_do_not_split(wire):
    sql = (
        "SELECT 'a;b' AS `x;``y`, \"c;d\" AS p, 'e\\';f' AS q, 'g'';h' AS r, 'i\\\\' AS s"
        " /* ; ' */ -- ; \"\n # ; `\n FROM digits WHERE d = 0"
    )
    result = wire.connect().query(sql)
    assert result.rows == [(b"a;b", b"c;d", b"e';f", b"g';h", b"i\\")]
    assert result.columns[0].name == "x;`y"


def test_trailing_semicolon_adds_no_result(wire):
    for caps in (Cap.CLASSIC, Cap.SINGLE):
        client = wire.connect(caps)
        for sql in ("SELECT 1;", "SELECT 1 ; \n\t"):
            assert client.outcomes(sql) == [column_of(1)], repr(sql)
        client.expect_in_step()


def test_trailing_comment_is_harmless(wire):
    client = wire.connect()
    for sql in ("SELECT 1 -- end", "SELECT 1; -- end", "SELECT 1; /* end */"):
        outcomes = client.outcomes(sql)
        if ";" in sql and outcomes[1:] == ["OK"]:  # MySQL gives the comment an OK of its own.
            outcomes.pop()
        assert outcomes == [column_of(1)], repr(sql)
    client.expect_in_step()


def test_trailing_nul_bytes_are_ignored(wire):
    client = wire.connect()
    for sql in ("SELECT 1\0", "SELECT 1\0\0\0", "SELECT 1;\0\0"):
        assert client.outcomes(sql) == [column_of(1)], repr(sql)
    assert client.value("SELECT 'a\0b'\0") == b"a\0b"


def test_empty_query_is_error_1065(wire):
    client = wire.connect()
    for sql in ("", " \n"):
        assert client.outcomes(sql) == [1065], repr(sql)
    client.expect_in_step()


def test_batch_is_refused_without_the_capability(wire):
    client = wire.connect(Cap.SINGLE)
    client.query("CREATE TABLE refused (a INT)")
    assert client.outcomes("INSERT INTO refused VALUES (1); SELECT 1") == [1064]
    assert client.query("SELECT a FROM refused").rows == []


def test_set_option_toggles_batches(wire):
    client = wire.connect(Cap.SINGLE)
    for option, wanted in ((0, [column_of(1), column_of(2)]), (1, [1064])):
        client.call(Com.SET_OPTION, struct.pack("<H", option)).succeeded("COM_SET_OPTION")
        assert client.outcomes("SELECT 1; SELECT 2") == wanted, f"after option {option}"
