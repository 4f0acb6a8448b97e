"""A cached plan gives what binding the statement afresh would give."""

import mysql.connector
import pymysql
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.harness.users import last_record

COLUMNS = ["id", "tiny", "big", "price", "name", "loose", "size", "day", "raw"]
LITERALS = st.sampled_from(
    [
        *("0", "1", "2", "127", "300", "20240101", "999999999999999999"),
        *("''", "'1'", "'a'", "'A'", "'a '", "'é'", "'$1'", "'= 2 '", "'2024-01-01'", "'it''s'"),
    ]
)
SHAPES = st.sampled_from(
    [
        "SELECT id FROM t WHERE {column} {operator} {0} ORDER BY id",
        "SELECT id FROM t WHERE {column} {operator} {0} OR name = {1} ORDER BY 1",
        "SELECT id, {column} {operator} {0} FROM t ORDER BY id",
        "SELECT id, {column} {operator} {0} AS b FROM t ORDER BY id",
        "SELECT id FROM t WHERE {column} {operator} {0} + 1 ORDER BY id LIMIT 2",
        "SELECT * FROM (SELECT id, {column} {operator} {0} FROM t) d ORDER BY id",
        "SELECT COUNT(*) FROM t WHERE id IN (SELECT id FROM t WHERE {column}{operator}{0})",
        "SELECT id = {0} AS b, COUNT(*) FROM t GROUP BY id = {1} ORDER BY b",
    ]
)


@pytest.fixture
def table(db):
    db.run(
        "CREATE TABLE t (id INT PRIMARY KEY, tiny TINYINT, big BIGINT UNSIGNED, price DECIMAL(5,2),"
        " name VARCHAR(9), loose VARCHAR(9) COLLATE utf8mb4_general_ci, size ENUM('a','1'),"
        " day DATE, raw BLOB)",
        "INSERT INTO t VALUES (1, 127, 18446744073709551615, 1, 'a', 'A', 'a', '2024-01-01', 'a'),"
        " (2, -1, 300, 2.5, '$1', 'é', '1', NULL, '1'), (3, 0, 0, 0, '= 2 ', '', NULL, NULL, '')",
    )
    return db


def outcome(client, sql):
    with client.connection.cursor() as cursor:
        try:
            cursor.execute(sql)
        except pymysql.Error as error:
            return error.args[0]
        return cursor.description, cursor.fetchall()


@settings(derandomize=True, deadline=None, max_examples=60, suppress_health_check=list(HealthCheck))
@given(
    shape=SHAPES,
    column=st.sampled_from(COLUMNS),
    operator=st.sampled_from(["=", "<", ">=", "<>", "<=>"]),
    runs=st.lists(st.tuples(LITERALS, LITERALS), min_size=5, max_size=5),
)
def test_agrees_with_the_general_path(table, shape, column, operator, runs):
    with table.another() as uncached:
        uncached.run("CREATE TEMPORARY TABLE no_cache_beside_one (a INT)")
        for literals in runs:
            sql = shape.format(*literals, column=column, operator=operator)
            assert outcome(table, sql) == outcome(uncached, sql), sql


def test_a_new_literal_is_not_parsed_again(table):
    for key in (1, 2, 3):
        assert table.rows(f"SELECT id FROM t WHERE id = {key}") == [(key,)]
    phases = table.rows(
        "SELECT JSON_CONTAINS_PATH(phases, 'one', '$.parse') FROM __internal_schema.audit_log"
        " WHERE db = DATABASE() AND stmt_type = 'SELECT' ORDER BY time"
    )
    assert phases == [(1,), (1,), (0,)]


def test_follows_the_catalog_the_database_and_the_variables(table):
    sql = "SELECT id / 3, name FROM t WHERE id = 1"
    assert str(table.rows(sql)) == "[(Decimal('0.3333'), 'a')]"
    table.run("SET div_precision_increment = 1")
    assert str(table.rows(sql)) == "[(Decimal('0.3'), 'a')]"
    table.run("CREATE TEMPORARY TABLE t AS SELECT 1 AS id, 'hiding' AS name")
    assert table.rows(sql)[0][1] == "hiding"
    table.run("DROP TEMPORARY TABLE t", "ALTER TABLE t DROP COLUMN name")
    assert table.error(sql)[0] == 1054
    table.run("USE information_schema")
    assert table.error(sql)[0] == 1109


def test_what_changes_by_itself_is_bound_each_time(db):
    for n in (1, 2, 3):
        db.run(f"SET @n = {n}")
        assert db.value("SELECT @n") == n
    assert len({db.value("SELECT NOW(6)") for _ in range(3)}) == 3
    assert len({db.value("SELECT UUID()") for _ in range(3)}) == 3


def test_prepared_statement_with_changing_types(table):
    connection = mysql.connector.connect(
        port=table.server.port, user="root", database=table.database, use_pure=True
    )
    with connection, connection.cursor(prepared=True) as cursor:
        for key, rows in [(1, 1), (2, 1), (9, 0), (None, 0), ("2", 1), (2.5, 0), (3, 1)]:
            cursor.execute("SELECT name FROM t WHERE id = ?", [key])
            assert len(cursor.fetchall()) == rows


def test_text_prepared_under_another_sql_mode_is_kept_apart(db):
    sql = "SELECT '1' || '2' AS v"
    connection = mysql.connector.connect(port=db.server.port, user="root", use_pure=True)
    with connection, connection.cursor(prepared=True) as prepared, connection.cursor() as plain:
        for mode in ("PIPES_AS_CONCAT", ""):
            plain.execute(f"SET sql_mode = '{mode}'")
            prepared.execute(sql)
            assert prepared.fetchall() == [("12",)]
        plain.execute(sql)
        assert plain.fetchall() == [(1,)]


def test_a_plan_lasts_until_something_that_it_looked_up_changes(table):
    def is_planned_anew():
        table.rows("SELECT COUNT(*) FROM seen")
        return "analyze" in last_record(table)["phases"]

    table.run("CREATE VIEW seen AS SELECT id FROM t")
    assert is_planned_anew()
    table.run("CREATE TABLE other AS SELECT id FROM t", "INSERT INTO other WITH LABEL l VALUES (1)")
    assert not is_planned_anew()
    table.run("ALTER TABLE t ADD extra INT")
    assert is_planned_anew()
