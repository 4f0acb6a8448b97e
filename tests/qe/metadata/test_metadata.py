"""What cannot be recorded from MySQL. The rest is in tests/sql/metadata.test."""

from analysis.statements.show.forms import FORMS, Subject
from tests.harness.support import Client


def labels(db, sql):
    with db.connection.cursor() as cursor:
        cursor.execute(sql)
        return [column[0] for column in cursor.description]


def test_every_system_table_can_be_read(db):
    db.run("CREATE TABLE t (a INT PRIMARY KEY CHECK (a > 0))", "CREATE VIEW v AS TABLE t")
    for database in ("information_schema", "mysql", "performance_schema"):
        for (table,) in db.rows(f"SHOW TABLES FROM {database}"):
            described = [row[0] for row in db.rows(f"DESCRIBE {database}.`{table}`")]
            assert labels(db, f"SELECT * FROM {database}.`{table}`") == described


def test_where_sees_the_rows_and_labels_that_show_gives(db):
    db.run("CREATE TABLE t (b INT PRIMARY KEY, a INT)", "CREATE TABLE s (a INT)")
    for name, form in FORMS.items():
        sql = f"SHOW {name} FROM t" if form.subject is Subject.TABLE else f"SHOW {name}"
        first, rows = labels(db, sql)[0], db.rows(sql)
        if form.where:
            filtered = db.rows(f"{sql} WHERE `{first}` IS NOT NULL")
            assert [row[0] for row in filtered] == [row[0] for row in rows]


def test_like_has_only_its_own_wildcards(db):
    db.run(*(f"CREATE TABLE `{name}` (a INT)" for name in ("a_b", "axb", "a*", "[a]", "A_B")))
    expected = {
        "a_b": ["a_b", "axb"],
        r"a\_b": ["a_b"],
        "a*": ["a*"],
        "[a]": ["[a]"],
        "A%": ["A_B"],
    }
    for pattern, names in expected.items():
        assert [name for (name,) in db.rows("SHOW TABLES LIKE %s", [pattern])] == names
    assert labels(db, "SHOW TABLES LIKE 'a%'") == [f"Tables_in_{db.database} (a%)"]


def test_table_status_is_current(db):
    db.run("CREATE TABLE t (a INT AUTO_INCREMENT PRIMARY KEY)", "INSERT INTO t VALUES (), (), ()")
    db.run("DELETE FROM t WHERE a = 3")
    [status] = db.rows("SHOW TABLE STATUS")
    assert (status[0], status[4], status[10]) == ("t", 2, 4)


def test_a_temporary_table_is_described_but_not_listed(db):
    db.run("CREATE TEMPORARY TABLE t (a INT PRIMARY KEY)")
    assert db.rows("DESCRIBE t") == [("a", "int", "NO", "PRI", None, "")]
    assert db.rows("SHOW TABLES") == []


def test_a_broken_view_hides_no_other_table(db):
    db.run("CREATE TABLE t (a INT)", "CREATE TABLE u (b INT)", "CREATE VIEW v AS TABLE u")
    db.run("DROP TABLE u")
    sql = "SELECT column_name FROM information_schema.columns WHERE table_schema = DATABASE()"
    assert db.rows(sql) == [("a",)]
    assert db.rows("SHOW WARNINGS")[0][1] == db.error("DESCRIBE v")[0] == 1356


def test_a_user_sees_only_what_is_granted(db):
    user = db.database
    db.run("CREATE TABLE seen (a INT)", "CREATE TABLE hidden (b INT PRIMARY KEY)")
    db.run("CREATE VIEW v AS TABLE hidden", f"CREATE USER {user}")
    db.run(f"GRANT SELECT ON seen TO {user}", f"GRANT SELECT ON v TO {user}")
    with Client(db.server, user=user, database=db.database) as other:
        assert other.rows("SHOW TABLES") == [("seen",), ("v",)]
        assert other.rows("SHOW FULL COLUMNS FROM seen")[0][7] == "select"
        assert other.error("DESCRIBE hidden")[0] == other.error("SHOW INDEX FROM hidden")[0] == 1142
        assert other.error("SHOW TABLES FROM mysql")[0] == 1044
        assert {row[1] for row in other.rows("SHOW PROCESSLIST")} == {user}
        for (table,) in other.rows("SHOW TABLES FROM information_schema"):
            assert "hidden" not in repr(other.rows(f"SELECT * FROM information_schema.`{table}`"))
    db.run(f"DROP USER {user}")


def test_the_process_list_masks_secrets(db):
    sql = "SELECT info FROM information_schema.processlist WHERE id = CONNECTION_ID()"
    assert db.value(f"{sql} /* IDENTIFIED BY 'x1' */") == f"{sql} /* IDENTIFIED BY '***' */"
    own = [row for row in db.rows(f"SHOW PROCESSLIST /*{'.' * 200}*/") if row[3] == db.database]
    assert [(row[0], row[4], len(row[7])) for row in own] == [
        (db.connection.thread_id(), "Query", 100)
    ]


def test_what_is_not_built_is_named(db):
    assert db.error("SHOW ENGINE INNODB STATUS") == (
        1235,
        "This version of Portico doesn't support 'SHOW ENGINE'",
    )


def test_the_rows_of_many_tables_are_counted(db):
    for n in range(53):
        db.run(f"CREATE TABLE t{n:02} AS SELECT 1 FROM (VALUES ROW(0), ROW(1)) v LIMIT {n % 3}")
    db.run("BEGIN", "DELETE FROM t02")
    counts = [row[4] for row in db.rows("SHOW TABLE STATUS")]
    assert counts == [0, 1, 0, *(n % 3 for n in range(3, 53))]
