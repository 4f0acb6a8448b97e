import re
import urllib.request

import pytest

from fe.testing import temporary_server
from tests.harness.users import last_record


@pytest.fixture(scope="module")
def server():
    """Global rules would reach other tests."""
    with temporary_server() as running:
        yield running


@pytest.fixture
def rule(db):
    def create(properties):
        db.run(f"CREATE SQL_BLOCK_RULE r PROPERTIES ('global' = 'true', {properties})")

    db.run("CREATE TABLE t (a INT)", "INSERT INTO t VALUES (1), (2), (3)")
    yield create
    db.run("DROP SQL_BLOCK_RULE IF EXISTS r")


def hits(server):
    with urllib.request.urlopen(f"http://127.0.0.1:{server.http_port}/metrics") as response:
        return float(re.search(rb"\nportico_fe_sql_block_rule_hit_total (\S+)", response.read())[1])


def test_a_hit_names_the_rule_and_is_audited_and_counted(db, rule):
    db.run("SELECT * FROM t")
    rule(r"'sql' = 'SELECT \\* FROM'")
    before = hits(db.server)
    assert db.error("SELECT * FROM t") == (1105, "sql match regex sql block rule: r")
    assert last_record(db)["error_code"] == 1105
    assert hits(db.server) == before + 1
    assert db.run("select * from t") == 3


def test_a_rule_covers_every_route(db, rule):
    db.run("PREPARE early FROM 'SELECT a FROM t'", "SET @sql = CONCAT('SELECT a ', 'FROM t')")
    rule("'sql' = 'SELECT a FROM'")
    db.run("PREPARE late FROM @sql")
    for sql in ("EXECUTE early", "EXECUTE late", "INSERT INTO t SELECT a FROM t"):
        assert db.error(sql)[0] == 1105
    assert db.value("SELECT COUNT(*) FROM t") == 3


def test_a_rule_by_the_hash_in_the_audit_log(db, rule):
    db.run("  SELECT a FROM t ;")
    rule(f"'sqlHash' = '{last_record(db)['sql_hash'].upper()}'")
    assert db.error("SELECT a FROM t") == (1105, "sql match hash sql block rule: r")
    assert db.run("SELECT a FROM t WHERE a = 1") == 1


def test_cardinality_limits_each_scan_at_its_present_size(db, rule):
    db.run("CREATE VIEW v AS SELECT a FROM t", "CREATE TABLE k (id INT PRIMARY KEY)")
    rule("'cardinality' = '3'")
    assert db.run("SELECT a FROM t") == 3
    db.run("INSERT INTO t VALUES (4)")
    for sql in (
        "SELECT a FROM t",
        "SELECT * FROM v WHERE a = 1",
        "EXPLAIN ANALYZE SELECT * FROM t",
        "INSERT INTO k VALUES (1) ON DUPLICATE KEY UPDATE id = (SELECT MAX(a) FROM t)",
    ):
        assert db.error(sql) == (1105, "sql hits sql block rule: r, reach cardinality : 3")
    db.run("INSERT INTO t VALUES (5)", "EXPLAIN SELECT a FROM t", "SHOW COLUMNS FROM t")


@pytest.mark.parametrize(
    ("properties", "breach"),
    [
        ("'partition_num' = '1'", "reach partition_num : 1"),
        ("'tablet_num' = '4'", "reach tablet_num : 4"),
        ("'cardinality' = '2'", "reach cardinality : 2"),
        ("'require_partition_filter' = 'true'", "missing partition filter"),
    ],
)
def test_limits_count_what_is_left_after_pruning(db, rule, properties, breach):
    db.run(
        """CREATE TABLE p (k INT, a INT) DUPLICATE KEY (k) PARTITION BY RANGE (k) (
           PARTITION low VALUES LESS THAN ("10"), PARTITION high VALUES LESS THAN ("20"))
           DISTRIBUTED BY HASH (k) BUCKETS 4""",
        "INSERT INTO p VALUES (1, 0), (2, 0), (11, 0)",
    )
    rule(properties)
    assert db.error("SELECT * FROM p WHERE a = 0") == (
        1105,
        f"sql hits sql block rule: r, {breach}",
    )
    assert db.run("SELECT * FROM p WHERE k < 5") == 2
    assert db.run("SELECT * FROM p PARTITION (high)") == 1


def test_a_rule_blocks_nothing_that_manages_rules(db, rule):
    rule("'sql' = '(?i)drop|.'")
    assert db.error("SELECT 1 /* DROP SQL_BLOCK_RULE r */")[0] == 1105
    db.run(
        "SHOW SQL_BLOCK_RULE",
        "ALTER SQL_BLOCK_RULE r PROPERTIES ('enable' = 'true')",
        "SET PROPERTY 'sql_block_rules' = ''",
        "/* gone */ drop sql_block_rule r",
    )
    assert db.value("SELECT 1") == 1


def test_a_rule_keeps_matching_when_another_property_changes(db, rule, user):
    rule("'sql' = 'forbidden'")
    bound, free = user(), user()
    db.run(
        "ALTER SQL_BLOCK_RULE r PROPERTIES ('global' = 'false')",
        f"SET PROPERTY FOR '{bound.name}' 'sql_block_rules' = 'r'",
    )
    assert db.rows("SHOW SQL_BLOCK_RULE FOR r") == [
        ("r", "forbidden", "NULL", 0, 0, 0, "false", "true", "false")
    ]
    assert bound.rows("SHOW PROPERTY") == [("sql_block_rules", "r")]
    assert bound.error("SET PROPERTY 'sql_block_rules' = ''")[0] == 1227
    assert bound.error("SELECT 'forbidden'")[0] == 1105
    assert free.value("SELECT 'forbidden'") == "forbidden"
    db.run("ALTER SQL_BLOCK_RULE r PROPERTIES ('enable' = 'false')")
    assert bound.value("SELECT 'forbidden'") == "forbidden"


def test_a_pattern_that_would_backtrack_for_ever_does_not(db, rule):
    rule("'sql' = '(a+)+b'")
    assert db.value(f"SELECT LENGTH('{'a' * 50_000}')") == 50_000


@pytest.mark.parametrize(
    ("sql", "cause"),
    [
        ("CREATE SQL_BLOCK_RULE r PROPERTIES ('sql' = 'y')", "already create"),
        ("ALTER SQL_BLOCK_RULE r PROPERTIES ('sql' = '(')", "RE2"),
        ("ALTER SQL_BLOCK_RULE r PROPERTIES ('sql' = '(?=a)')", "RE2"),
        ("ALTER SQL_BLOCK_RULE r PROPERTIES ('cardinality' = '5')", "only one of"),
        ("ALTER SQL_BLOCK_RULE r PROPERTIES ('cardinality' = '-1')", "whole number"),
        ("ALTER SQL_BLOCK_RULE r PROPERTIES ('sqlHash' = 'abc')", "32 hexadecimal"),
        ("ALTER SQL_BLOCK_RULE r PROPERTIES ('enable' = 'maybe')", "true or false"),
        ("ALTER SQL_BLOCK_RULE r PROPERTIES ('colour' = 'red')", "not a property"),
        ("DROP SQL_BLOCK_RULE r, other", "other not exist"),
        ("SET PROPERTY FOR 'root' 'sql_block_rules' = 'r, other'", "other not exist"),
        ("SET PROPERTY FOR 'nobody' 'sql_block_rules' = 'r'", "Unknown user"),
    ],
)
def test_a_bad_rule_is_refused_with_its_cause(db, rule, sql, cause):
    rule("'sql' = 'forbidden'")
    before = db.rows("SHOW SQL_BLOCK_RULE")
    number, message = db.error(sql)
    assert (number, cause in message) == (1105, True), message
    assert db.rows("SHOW SQL_BLOCK_RULE") == before


def test_a_binding_follows_a_rename_and_goes_with_its_user(db, rule):
    rule("'sql' = 'forbidden'")
    db.run("CREATE USER old", "SET PROPERTY FOR old 'sql_block_rules' = 'r'")
    db.run("RENAME USER old TO new", "CREATE USER old")
    assert [db.rows(f"SHOW PROPERTY FOR {name}")[0][1] for name in ("old", "new")] == ["", "r"]
