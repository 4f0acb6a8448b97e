"""What recorded cases cannot show: Doris's query syntax, metadata, views' text, and size."""

import pytest


@pytest.fixture
def db(db):
    db.run(
        "CREATE TABLE l (k INT NOT NULL, a VARCHAR(9) NOT NULL)",
        "CREATE TABLE r (k INT, b INT NOT NULL)",
        "INSERT INTO l VALUES (1, 'p,q'), (2, 'r')",
        "INSERT INTO r VALUES (2, 20), (2, 21), (3, 30), (NULL, 40)",
    )
    return db


DORIS = {
    "SELECT * FROM l FULL JOIN r USING (k) WHERE k <> 2 ORDER BY k": [
        (1, "p,q", None),
        (3, None, 30),
    ],
    "SELECT * FROM l LEFT SEMI JOIN r ON l.k = r.k": [(2, "r")],
    "SELECT * FROM l LEFT ANTI JOIN r ON l.k = r.k": [(1, "p,q")],
    "SELECT b FROM l RIGHT SEMI JOIN r ON l.k = r.k ORDER BY b": [(20,), (21,)],
    "SELECT b FROM l RIGHT ANTI JOIN r USING (k) ORDER BY b": [(30,), (40,)],
    "SELECT b FROM r QUALIFY ROW_NUMBER() OVER (PARTITION BY k ORDER BY b) = 2": [(21,)],
    "SELECT k, RANK() OVER (ORDER BY SUM(b) DESC) n FROM r GROUP BY k QUALIFY n = 1": [(2, 1)],
    "SELECT b FROM r QUALIFY b = 30": [(30,)],
    "SELECT * EXCEPT (A) FROM l ORDER BY 1": [(1,), (2,)],
    "SELECT k FROM r ORDER BY k NULLS LAST LIMIT 1": [(2,)],
    "SELECT k, w FROM l LATERAL VIEW explode_split(a, ',') e AS w ORDER BY w": [
        (1, "p"),
        (1, "q"),
        (2, "r"),
    ],
    "SELECT k, n FROM l LATERAL VIEW explode_numbers(k - 1) e AS n": [(2, 0)],
    "SELECT k, n FROM l LATERAL VIEW explode_numbers_outer(k - 1) e AS n ORDER BY k": [
        (1, None),
        (2, 0),
    ],
    "SELECT i, v FROM l LATERAL VIEW posexplode([k, NULL]) e AS i, v WHERE k = 2 ORDER BY i": [
        (0, 2),
        (1, None),
    ],
    "SELECT k, b, COUNT(*) FROM r WHERE b < 21 GROUP BY CUBE (k, b) ORDER BY GROUPING(k, b)": [
        (2, 20, 1),
        (2, None, 1),
        (None, 20, 1),
        (None, None, 1),
    ],
    "SELECT k, SUM(b) FROM r WHERE k = 2 GROUP BY GROUPING SETS ((k), (), ()) ORDER BY k": [
        (None, 41),
        (None, 41),
        (2, 41),
    ],
}


@pytest.mark.parametrize("sql", DORIS)
def test_doris_syntax(db, sql):
    assert db.rows(sql) == DORIS[sql]


REFUSED = {
    "SELECT b FROM l LEFT SEMI JOIN r ON l.k = r.k": 1054,
    "SELECT * EXCEPT (nope) FROM l": 1054,
    "SELECT * EXCEPT (k, a) FROM l": 1113,
    "SELECT * FROM l LATERAL VIEW explode(k) e AS w": 1210,
    "SELECT * FROM l LATERAL VIEW explode_map(k) e AS w": 1235,
    "SELECT * FROM l PARTITION (p)": 1747,
    "SELECT * FROM information_schema.nope": 1109,
    # Where MySQL's result depends on its plan.
    "SELECT k FROM l WHERE (@v := k) > 1": 1235,
    "SELECT IF(k > 1, @v := k, 0) FROM l": 1235,
    "SELECT @v := @v + 1 FROM l WHERE @v < 1": 1235,
    "SELECT @v := @v + COUNT(*) FROM l GROUP BY k": 1235,
    "SELECT @v := @v + 1 AS n FROM l ORDER BY n": 1235,
    "SELECT @v, n FROM (SELECT @v := k AS n FROM l) d": 1235,
    "SELECT @v := RAND(), @v": 1235,
}


def test_refusals(db):
    assert {sql: db.error(sql)[0] for sql in REFUSED} == REFUSED


def test_the_doris_dialect_is_less_strict(db):
    db.run("SET sql_dialect = 'doris'")
    assert db.rows("SELECT (k + 1) * 2 FROM l GROUP BY k + 1 HAVING k + 1 > 2") == [(6,)]
    assert db.rows("SELECT k FROM l WHERE k IN (SELECT k FROM l ORDER BY k LIMIT 1)") == [(1,)]


NULLABLE = {
    "SELECT a, b FROM l JOIN r USING (k)": [False, False],
    "SELECT a, b, b + 1 FROM l LEFT JOIN r USING (k)": [False, True, True],
    "SELECT a, b FROM l RIGHT JOIN r USING (k)": [True, False],
    "SELECT IFNULL(k, 0), COUNT(*) FROM l GROUP BY 1 WITH ROLLUP": [True, False],
    "SELECT k, COUNT(*) FROM l WHERE k = 9": [True, False],
    "SELECT k, k FROM l UNION SELECT k, b FROM r": [True, False],
    "SELECT (SELECT b FROM r LIMIT 1), EXISTS (SELECT 1)": [True, False],
}


def test_nullability(db):
    def nullable(sql):
        with db.connection.cursor() as cursor:
            cursor.execute(sql)
            return [column[6] for column in cursor.description]

    assert {sql: nullable(sql) for sql in NULLABLE} == NULLABLE


def test_a_view_keeps_its_meaning_when_its_tables_gain_columns(db):
    db.run("CREATE VIEW v AS SELECT *, b+0 FROM l NATURAL JOIN r WHERE b > 20")
    db.run("ALTER TABLE l ADD COLUMN b INT", "USE information_schema")
    assert db.rows(f"SELECT k, a, b, `b+0` FROM {db.database}.v") == [(2, "r", 21, 21)]


def test_a_views_table_stays_apart_from_a_cte_of_its_name(db):
    db.run(f"CREATE VIEW v AS WITH l AS (SELECT 9 k) SELECT MAX(t.k) FROM l c, {db.database}.l t")
    assert db.value("SELECT * FROM v") == 2


def test_a_view_cycle_is_refused(db):
    db.run("CREATE VIEW v AS SELECT k FROM l", "CREATE VIEW w AS SELECT k FROM v")
    db.run("DROP VIEW v", "RENAME TABLE w TO v")
    assert db.error("SELECT * FROM v")[0] == 1462


def test_grouping_by_a_timestamp_in_another_time_zone(db):
    db.run("CREATE TABLE t (at TIMESTAMP)", "INSERT INTO t VALUES ('2024-01-01 23:00:00')")
    db.run("SET time_zone = '+02:00'")
    assert db.rows("SELECT HOUR(at), COUNT(*) FROM t GROUP BY at") == [(1, 1)]


def test_sixty_joins(db):
    joins = "".join(f" LEFT JOIN l t{n + 1} ON t{n + 1}.k = t{n}.k" for n in range(60))
    assert db.rows(f"SELECT t60.a FROM l t0{joins} WHERE t0.k = 2") == [("r",)]


def test_a_thousand_columns(db):
    items = ", ".join(f"k + {n} c{n}" for n in range(1000))
    keys = ", ".join(f"c{n}" for n in range(1000))
    sql = f"SELECT DISTINCT * FROM (SELECT {items} FROM l) d GROUP BY {keys} ORDER BY {keys}"
    assert db.rows(sql)[1] == tuple(range(2, 1002))


@pytest.mark.parametrize(
    "level",
    [
        "SELECT * FROM ({}) d",
        "SELECT MAX(k) k FROM ({}) d",
        "SELECT ({}) FROM l LIMIT 1",
        "SELECT k FROM l WHERE k IN ({})",
    ],
)
def test_two_hundred_levels(db, level):
    sql = "SELECT k FROM l WHERE k = 2"
    for _ in range(200):
        sql = level.format(sql)
    assert db.rows(sql) == [(2,)]
