"""What the recorded cases cannot hold: time, interruption, and what MySQL 9 no longer has."""

import datetime as dt
import hashlib
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from analysis.functions.json.documents import dump, load, parse
from tests.harness.support import Client


def test_md5_and_sha1_hash_the_bytes_of_the_character_set(db):
    db.run(
        "CREATE TABLE t (u TEXT, l TEXT CHARACTER SET latin1, b BLOB)",
        "INSERT INTO t VALUES ('é', 'é', 0xFF00)",
    )
    inputs = ["é".encode(), b"\xe9", b"\xff\0", b"1.50"]
    assert db.rows("SELECT MD5(u), MD5(l), MD5(b), MD5(1.50), SHA(u), SHA1(NULL) FROM t") == [
        (
            *(hashlib.md5(data).hexdigest() for data in inputs),
            hashlib.sha1(inputs[0]).hexdigest(),
            None,
        )
    ]


def test_named_time_zones(db):
    db.run(
        "CREATE TABLE t (ts DATETIME, zone TEXT)",
        "INSERT INTO t VALUES ('2024-01-15 12:00', 'Europe/Berlin'), "
        "('2024-07-15 12:00', 'Europe/Berlin'), ('2024-07-16 12:00', 'Nowhere')",
    )
    assert db.rows(
        "SELECT HOUR(CONVERT_TZ(ts, 'UTC', 'America/New_York')), "
        "HOUR(CONVERT_TZ(ts, zone, '+00:00')) FROM t ORDER BY ts"
    ) == [(7, 11), (8, 10), (8, None)]


def test_now_is_one_moment_for_a_statement_and_sysdate_is_not(db):
    [(first, _, second, later)] = db.rows("SELECT NOW(6), SLEEP(0.05), NOW(6), SYSDATE(6)")
    assert first == second
    assert later - first >= dt.timedelta(seconds=0.05)
    assert db.value("SELECT NOW(6)") > first


def test_a_seeded_sequence_starts_again_with_each_statement(db):
    query = "SELECT RAND(3) FROM (SELECT 1 UNION ALL SELECT 2) t"
    assert db.rows(query) == db.rows(query)
    assert len(set(db.rows(query))) == 2


def test_sleepers_hold_up_nobody_and_stop_when_killed(db):
    sleepers = [db.another() for _ in range(4)]
    ids = [sleeper.value("SELECT CONNECTION_ID()") for sleeper in sleepers]
    with ThreadPoolExecutor(len(sleepers)) as pool:
        outcomes = [pool.submit(sleeper.error, "SELECT SLEEP(50)") for sleeper in sleepers]
        for id, outcome in zip(ids, outcomes, strict=True):
            assert db.value("SELECT SUM(x) FROM (SELECT CRC32('a') > 0 AS x) t") == 1
            while not wait([outcome], timeout=0.05).done:
                db.run(f"KILL QUERY {id}")
            assert outcome.result()[0] == 1317
    for sleeper in sleepers:
        sleeper.connection.close()


def test_endless_backtracking_times_out(db):
    db.run("CREATE TABLE t (n INT)", "INSERT INTO t VALUES (1), (60)")
    query = r"SELECT CONCAT(REPEAT('a', n), '!') REGEXP '^(a|aa)+\\1$' FROM t"
    assert db.error(query)[0] == 3699


def test_a_pattern_that_would_fill_memory_is_refused(db):
    assert db.error("SELECT 'a' REGEXP '((a{1000}){1000}){1000}'")[0] == 3700


@pytest.mark.parametrize("call", ["ST_AsText(1)", "LOAD_FILE('x')", "JSON_SCHEMA_VALID('{}', '1')"])
def test_what_is_not_built_is_refused_by_name(db, call):
    code, message = db.error(f"SELECT {call}")
    assert code == 1235
    assert call.partition("(")[0].upper() in message


def test_json_text_meets_literals_of_the_default_collation(db):
    assert db.rows("""SELECT JSON_UNQUOTE('"a"') = 'a', JSON_UNQUOTE('"a"') = 'A'""") == [(1, 0)]


documents = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-(2**63), 2**64 - 1)
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.text('a,: "\\[{}é\n\x1f1.0e', max_size=6),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.text('ab,:"é', max_size=2), inner, max_size=3)
    ),
    max_leaves=6,
)


@settings(derandomize=True, deadline=None)
@given(documents)
def test_the_text_form_reads_back(document):
    text = dump(document)
    assert parse(text) == document
    assert dump(load(text)) == text


@settings(derandomize=True, deadline=None, max_examples=8)
@given(st.lists(documents, min_size=20, max_size=20))
def test_the_engine_extracts_in_the_same_text_form(server, values):
    query = (
        "SELECT CAST(JSON_EXTRACT(j, '$.k') AS CHAR) FROM JSON_TABLE(%s, '$[*]' "
        "COLUMNS (n FOR ORDINALITY, j JSON PATH '$')) t ORDER BY n"
    )
    with Client(server) as client:
        for value in values[:5]:
            found = client.value("SELECT JSON_EXTRACT(%s, '$.k')", [dump({"k": value})])
            assert found == dump(value)
        rows = client.rows(query, [dump([{"k": value} for value in values])])
    assert rows == [(dump(value),) for value in values]


def test_the_manual_marks_the_functions_that_need_python(db):
    db.run("CREATE TABLE t (s VARCHAR(9), n INT, d DATETIME, j JSON)")
    calls = (
        "UPPER(s) SUBSTRING(s,n) SUBSTRING_INDEX(s,s,n) LOCATE(s,s) LPAD(s,n,s) SOUNDEX(s) MD5(s) "
        "CRC32(s) CONV(s,n,n) ROUND(n,n) FORMAT(n,2) REGEXP_REPLACE(s,'[a-z]+','$0') WEEK(d,n) "
        "DATE_FORMAT(d,s) STR_TO_DATE(s,'%d/%m/%Y') TIMESTAMPDIFF(MONTH,d,d) UNIX_TIMESTAMP(d) "
        "JSON_EXTRACT(j,'$.a[0]') JSON_OBJECT('k',s) JSON_CONTAINS(j,'1') JSON_SET(j,'$.a',n)"
    )
    manual = (Path(__file__).parents[3] / "docs" / "functions.md").read_text()
    for call in calls.split():
        plan = [line for (line,) in db.rows(f"EXPLAIN VECTORIZATION SELECT {call} FROM t")]
        in_python = any(line.startswith("Python") for line in plan)
        assert in_python == (f"`{call.partition('(')[0]}`*" in manual), call


def test_current_role(db):
    name = db.database
    db.run(f"CREATE ROLE r_{name}", f"CREATE USER u_{name}", f"GRANT r_{name} TO u_{name}")
    with Client(db.server, user=f"u_{name}") as user:
        user.run("SET ROLE ALL")
        assert user.value("SELECT CURRENT_ROLE()") == f"`r_{name}`@`%`"
        user.run("SET ROLE NONE")
        assert user.value("SELECT CURRENT_ROLE()") == "NONE"
    db.run(f"DROP USER u_{name}", f"DROP ROLE r_{name}")
