"""EXPLAIN's stages, and each optimisation in a small plan."""

import json
import re

import pytest

from tests.harness.support import Client
from tests.harness.users import new_user

SETUP = """
CREATE DATABASE plans;
USE plans;
CREATE TABLE shops (shop INT PRIMARY KEY, town VARCHAR(9));
INSERT INTO shops VALUES (0, 'Oslo'), (1, 'Rome'), (2, 'Bern');
CREATE TABLE sales (id INT, shop INT, price INT, note VARCHAR(9));
INSERT INTO sales WITH RECURSIVE n (i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < 899)
SELECT i, i % 3, i * 7 % 100, 'x' FROM n;
CREATE VIEW dear AS SELECT * FROM sales WHERE price > 50;
CREATE TABLE parted (y INT) PARTITION BY RANGE (y) (PARTITION a VALUES LESS THAN (1),
PARTITION b VALUES LESS THAN (2), PARTITION c VALUES LESS THAN (3));
INSERT INTO parted VALUES (0), (1), (2)
"""


@pytest.fixture(scope="module")
def plans(server):
    with Client(server, database=None) as client:
        client.run(*SETUP.split(";"))
        client.database = "plans"
        yield client
        client.run("DROP DATABASE plans FORCE")


def text(client, sql):
    return "\n".join(line for (line,) in client.rows(sql))


def operators(client, options_and_sql):
    def flat(node):
        return [node, *(each for child in node["children"] for each in flat(child))]

    trees = json.loads(client.value(f"EXPLAIN FORMAT=JSON {options_and_sql}"))
    return [node for tree in trees for node in flat(tree)]


def names(client, sql):
    return [node["operator"] for node in operators(client, sql)]


def details(client, sql, operator):
    return [node["details"] for node in operators(client, sql) if node["operator"] == operator]


def test_ast_needs_no_table(plans):
    assert text(plans, "EXPLAIN AST SELECT a + 1 FROM missing").splitlines() == [
        "QueryStmt",
        "+- query: Select",
        "   +- items: SelectItem",
        "   |  +- expr: Binary",
        "   |     |  operator=+",
        "   |     +- left: ColumnName `a`",
        "   |     +- right: Literal 1",
        "   +- source: TableRef",
        "      +- name: TableName `missing`",
    ]


def test_analyzed_has_types_and_expands_views(plans):
    sql = "ANALYZED SELECT town, price FROM dear d LEFT JOIN shops USING (shop)"
    assert names(plans, sql) == ["Query Block", "Join", "View", "Query Block", "Table", "Table"]
    assert details(plans, sql, "Query Block")[0] == {
        "column 1": "town varchar(9) = shops.town",
        "column 2": "price int = d.price",
    }


def test_logical_has_an_operator_for_each_clause(plans):
    sql = (
        "LOGICAL INSERT INTO parted (SELECT RANK() OVER (ORDER BY SUM(price)) FROM sales JOIN shops"
        " USING (shop) WHERE id > 1 GROUP BY town ORDER BY town LIMIT 1) UNION ALL SELECT 1"
    )
    order = "Sink.*Union All,Limit,Sort,Select,Window,Group By,Filter,Join,Scan,Scan,Select,One Row"
    assert re.fullmatch(order, ",".join(names(plans, sql)))


def test_constants_are_folded_filters_pushed_and_columns_pruned(plans):
    sql = "SELECT id FROM sales WHERE price > 2 * 40"
    assert "Filter" in names(plans, f"LOGICAL {sql}")
    assert names(plans, sql) == ["Sink", "Scan"]
    assert details(plans, sql, "Scan") == [
        {"table": "plans.sales", "columns": "id", "filters": "(price > 80)"}
    ]


def test_a_filter_is_pushed_through_a_view_and_a_join(plans):
    sql = "SELECT id FROM dear d, shops s WHERE d.shop = s.shop AND town = 'Rome'"
    filters = {scan["table"]: scan["filters"] for scan in details(plans, sql, "Scan")}
    assert "price > 50" in filters["plans.sales"]
    assert "town = 'Rome'" in filters["plans.shops"]


def test_a_false_condition_reads_nothing(plans):
    assert names(plans, "SELECT id FROM sales WHERE 1 = 2") == ["Sink", "Empty Result"]


def test_a_subquery_becomes_a_join(plans):
    sql = "SELECT id FROM sales WHERE price IN (SELECT shop FROM shops)"
    assert "Subquery #1" in names(plans, f"LOGICAL {sql}")
    assert details(plans, sql, "Hash Join") == [{"type": "SEMI", "condition": "sales.price = shop"}]


@pytest.mark.parametrize("tables", ["sales JOIN shops", "shops JOIN sales"])
def test_the_smaller_table_is_hashed_however_the_join_is_written(plans, tables):
    scans = operators(plans, f"SELECT id, town FROM {tables} USING (shop)")[-2:]
    assert [(scan["details"]["table"], scan["estimated_rows"]) for scan in scans] == [
        ("plans.sales", 900),
        ("plans.shops", 3),
    ]


def test_grouping_keys_keep_their_names(plans):
    sql = "SELECT town, SUM(shop) AS total FROM shops GROUP BY town ORDER BY total"
    assert details(plans, sql, "Select")[0] == {"columns": "shops.town, sum(shops.shop)"}


def test_a_sort_with_a_limit_keeps_only_the_top(plans):
    assert details(plans, "SELECT price FROM sales ORDER BY 1 DESC LIMIT 2", "Top N") == [
        {"limit": "2", "keys": "price DESC"}
    ]


def test_the_top_of_an_outer_join_needs_no_full_sort(plans):
    sql = "SELECT town FROM sales LEFT JOIN shops USING (shop) ORDER BY price LIMIT 2"
    assert "Top N" in names(plans, sql)


def test_partitions_are_pruned(plans):
    assert "partitions=1/3" in text(plans, "EXPLAIN SELECT * FROM parted WHERE y = 3 - 2")
    assert "partitions=2/3" in text(plans, "EXPLAIN SELECT * FROM parted PARTITION (a, c)")
    assert details(plans, "SELECT * FROM parted WHERE y > 7", "Skipped Scan") == [
        {"table": "plans.parted", "partitions": "0/3"}
    ]


def test_analyze_table_refreshes_the_estimates(db):
    db.run(
        "CREATE TABLE t (a INT)", "INSERT INTO t VALUES " + ",".join(f"({i})" for i in range(99))
    )
    db.run("UPDATE t SET a = a % 2")
    sql = "SELECT * FROM t WHERE a = 1"
    before = operators(db, sql)[-1]["estimated_rows"]
    assert db.rows("ANALYZE TABLE t") == [(f"{db.database}.t", "analyze", "status", "OK")]
    assert operators(db, sql)[-1]["estimated_rows"] > before


@pytest.mark.parametrize("word", ["VERBOSE", "EXTENDED"])
def test_only_verbose_shows_the_engines_names(plans, word):
    sql = "SELECT town, COUNT(*) FROM sales JOIN shops USING (shop) GROUP BY 1 ORDER BY 2"
    engine_name = r"\b[tvcs]\d+\b"
    assert not re.search(engine_name, text(plans, f"EXPLAIN {sql}"))
    assert re.search(engine_name, details(plans, f"{word} {sql}", "Engine SQL")[0]["sql"])


def test_dependency_cuts_where_rows_are_gathered(plans):
    sql = "DEPENDENCY SELECT SUM(price), MAX(town) FROM sales JOIN shops USING (shop)"
    stages = [n for n in operators(plans, sql) if n["operator"].startswith("Stage-")]
    assert [stage["details"]["depends on"] for stage in stages] == ["nothing", "Stage-1", "Stage-2"]
    assert stages[0]["children"][0]["details"]["table"] == "plans.shops"


def test_vectorization_names_what_calls_python(plans):
    assert names(plans, "VECTORIZATION SELECT SOUNDEX(note) FROM sales WHERE id > 1") == [
        "Vectorised",
        "sales.id > 1",
        "Python, row by row",
        "soundex(sales.note)",
    ]


def test_analyze_runs_the_query(plans):
    *_, scan, phases = operators(plans, "ANALYZE SELECT id FROM sales WHERE price < 10")
    assert (scan["rows"], scan["milliseconds"] > 0) == (90, True)
    assert list(phases["details"]) == ["parse", "analyze", "plan", "execute"]
    assert plans.error("EXPLAIN ANALYZE DELETE FROM sales")[0] == 1235


STATEMENTS = [
    "INSERT INTO shops VALUES (7, 'a')",
    "INSERT INTO shops SELECT id, note FROM sales ON DUPLICATE KEY UPDATE town = note",
    "UPDATE sales JOIN shops USING (shop) SET note = town",
    "DELETE FROM dear WHERE shop NOT IN (SELECT shop FROM shops)",
    "CREATE TABLE copy AS SELECT * FROM sales",
    "CREATE VIEW cheap AS SELECT id FROM sales",
    "WITH RECURSIVE r (n) AS (SELECT 1 UNION SELECT n + 1 FROM r WHERE n < 3) SELECT * FROM r",
    "SELECT shop, GROUPING(shop) FROM sales GROUP BY CUBE (shop, price)",
    "SELECT w, TIME '1:00' FROM shops LATERAL VIEW explode([town, 'b']) e AS w",
    "SELECT (SELECT town FROM shops s WHERE s.shop = t.shop) FROM sales t",
    "SELECT SUM(id) OVER (ORDER BY id ROWS 1 PRECEDING), array_map(x -> x + id, [1]) FROM sales",
    "SELECT table_name FROM information_schema.tables",
    "VALUES ROW(1, x'00')",
]


@pytest.mark.parametrize("sql", STATEMENTS)
def test_every_stage_explains_it_and_changes_nothing(plans, sql):
    state = "SELECT COUNT(*), MAX(note), (SELECT COUNT(*) FROM shops) FROM sales"
    for stage in ("AST", "ANALYZED", "LOGICAL", "", "VERBOSE", "DEPENDENCY", "VECTORIZATION"):
        assert names(plans, f"{stage} {sql}")
    assert plans.rows(state) == [(900, "x", 3)]
    assert len(plans.rows("SHOW TABLES")) == 4


def test_a_string_cannot_start_a_line_of_the_plan(plans):
    lines = plans.rows("EXPLAIN LOGICAL SELECT 1 AS `a\nb`")
    assert not any("\n" in line for (line,) in lines)


def test_a_table_may_be_named_like_a_stage(db):
    db.run("CREATE TABLE ast (a INT)")
    assert db.rows("EXPLAIN ast") == db.rows("DESC ast a") == db.rows("SHOW COLUMNS FROM ast")


@pytest.mark.parametrize(
    ("sql", "code"),
    [
        ("FORMAT=XML SELECT 1", 1791),
        ("AST LOGICAL SELECT 1", 1064),
        ("MEMO SELECT 1", 1235),
        ("CREATE TABLE t (a INT)", 1235),
        ("SELECT nope FROM sales", 1054),
    ],
)
def test_refusals(plans, sql, code):
    assert plans.error(f"EXPLAIN {sql}")[0] == code


def test_explain_takes_the_statements_privileges_and_show_view(plans):
    with new_user(plans, "SELECT ON dear", "SELECT ON shops") as user:
        assert user.rows("EXPLAIN SELECT * FROM shops")
        for sql in ("SELECT * FROM sales", "DELETE FROM shops", "ANALYZED SELECT * FROM dear"):
            assert user.error(f"EXPLAIN {sql}")[0] == 1142
