"""What names mean, what types come out, and what is refused."""

import pytest

from analysis.base.errors import SqlError
from analysis.base.tree import find
from analysis.bound.expressions import ColumnRef
from analysis.bound.queries import Select
from analysis.syntax.declared_types import describe


@pytest.mark.parametrize(
    ("sql", "labels"),
    [
        ("SELECT * FROM t", ["id", "name", "price", "seen"]),
        ("SELECT secret, NAME, id + 1, id AS n FROM t", ["secret", "NAME", "id + 1", "n"]),
        ("SELECT * FROM u JOIN v USING (id)", ["id", "amount", "label"]),
        ("SELECT v.* FROM u NATURAL JOIN v", ["id", "label"]),
        ("SELECT * FROM (SELECT 1, 2) AS x (a, b)", ["a", "b"]),
        ("WITH t AS (SELECT 1 AS hides) SELECT * FROM t", ["hides"]),
        ("WITH u AS (SELECT 1 AS hides) SELECT * FROM d.u", ["id", "amount"]),
        ("SELECT id AS a FROM t UNION SELECT id AS b FROM u", ["a"]),
        ("SELECT id, name FROM t GROUP BY id", ["id", "name"]),
        ("SELECT price AS p FROM t GROUP BY p HAVING p > 1 ORDER BY p", ["p"]),
        ("SELECT x.* FROM t, LATERAL (SELECT t.id AS n) x", ["n"]),
    ],
)
def test_labels(world, sql, labels):
    assert [column.name for column in world.bind(sql).result_columns] == labels


@pytest.mark.parametrize(("name", "table"), [("id", "u"), ("t.id", "t"), ("price", "t")])
def test_the_nearest_scope_with_a_name_has_it(world, name, table):
    bound = world.bind(f"SELECT (SELECT 1 FROM u WHERE {name} > 0) FROM t")
    [where] = [select.where for select in find(bound, Select) if select.where]
    assert {ref.column.origin.table.name for ref in find(where, ColumnRef)} == {table}


@pytest.mark.parametrize(
    ("sql", "declared", "nullable"),
    [
        ("SELECT name FROM t", "varchar(10)", False),
        ("SELECT name FROM u LEFT JOIN t USING (id)", "varchar(10)", True),
        ("SELECT name FROM t GROUP BY name WITH ROLLUP", "varchar(10)", True),
        ("SELECT (SELECT name FROM t)", "varchar(10)", True),
        ("SELECT price * price FROM t", "decimal(16,4)", True),
        ("SELECT SUM(price) FROM t", "decimal(30,2)", True),
        ("SELECT COUNT(*) FROM t", "bigint", False),
        ("SELECT amount + 1 FROM u", "bigint unsigned", True),
        ("SELECT id FROM t UNION ALL SELECT price FROM t", "decimal(12,2)", True),
    ],
)
def test_types(world, sql, declared, nullable):
    [column] = world.bind(sql).result_columns
    assert (describe(column.type), column.type.nullable) == (declared, nullable)


@pytest.mark.parametrize(
    ("sql", "number", "named"),
    [
        ("SELECT nope FROM t", 1054, "'nope' in 'field list'"),
        ("SELECT id AS n FROM t WHERE n > 0", 1054, "'n' in 'where clause'"),
        ("SELECT t.id FROM t AS other", 1054, "'t.id'"),
        ("SELECT 1 FROM t, (SELECT t.id) x", 1054, "'t.id'"),
        ("SELECT name FROM v", 1054, "'name'"),
        ("SELECT id FROM t, u", 1052, "'id'"),
        ("SELECT 1 FROM t, t", 1066, "'t'"),
        ("SELECT u.* FROM t", 1051, "'u'"),
        ("SELECT 1 FROM nope", 1146, "'d.nope'"),
        ("SELECT * FROM (SELECT id, id FROM t) x", 1060, "'id'"),
        ("SELECT amount FROM u GROUP BY id", 1055, "'d.u.amount'"),
        ("SELECT 1 FROM t WHERE COUNT(*) > 0", 1111, "group function"),
        ("SELECT 1 UNION SELECT 1, 2", 1222, "number of columns"),
        ("SELECT (SELECT 1, 2)", 1241, "1 column"),
        ("SELECT RANK() OVER w FROM t", 3579, "'w'"),
        ("SELECT 1 FROM parted PARTITION (nope)", 1735, "'nope'"),
        ("SELECT 1 FROM t PARTITION (low)", 1747, "non partitioned"),
        ("UPDATE (SELECT 1 AS n) x SET n = 2", 1288, "x"),
    ],
)
def test_errors(world, sql, number, named):
    with pytest.raises(SqlError) as error:
        world.bind(sql)
    assert error.value.code.number == number
    assert named in error.value.message
