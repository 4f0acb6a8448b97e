"""The rewrites after binding."""

import pytest

from analysis.base.tree import find
from analysis.base.types import Kind
from analysis.bound.expressions import ColumnRef
from analysis.bound.queries import ImpliedKey, Select, SetOperation


def sorted_by(query):
    return [(next(find(key, ColumnRef)).column.name, key.descending) for key in query.order_by]


def test_a_union_is_ordered_by_where_each_row_first_appears(world):
    query = world.bind("SELECT id FROM t UNION SELECT id FROM u").query
    assert [each.distinct for each in find(query, SetOperation)] == [False]
    assert query.grouping and len(query.order_by) == 1


def test_union_all_is_left_alone(world):
    query = world.bind("SELECT id FROM t UNION ALL SELECT id FROM u").query
    assert isinstance(query, SetOperation)


def test_rows_follow_the_last_window_unless_an_order_is_given(world):
    sql = "SELECT RANK() OVER (ORDER BY id), RANK() OVER (ORDER BY price DESC) FROM t"
    query = world.bind(sql).query
    assert sorted_by(query) == [("price", True), ("id", False)]
    assert all(isinstance(key, ImpliedKey) for key in query.order_by)
    assert sorted_by(world.bind(f"{sql} ORDER BY seen").query) == [("seen", False)]


def test_a_truth_value_reaches_the_client_as_a_number(world):
    [column] = world.bind("SELECT id > 1 FROM t").result_columns
    assert column.type.kind is Kind.BIGINT


@pytest.mark.parametrize(
    ("sql", "limit"),
    [
        ("SELECT id FROM t", 3),
        ("SELECT id FROM t UNION SELECT id FROM u", 3),
        ("SELECT id FROM t LIMIT 5", 5),
        ("SELECT * FROM (SELECT id FROM t LIMIT 5) x", 3),
    ],
)
def test_sql_select_limit_yields_to_the_querys_own(world, sql, limit):
    world.variables["sql_select_limit"] = 3
    assert world.bind(sql).query.limit == limit


def test_sql_select_limit_spares_writes(world):
    world.variables["sql_select_limit"] = 3
    rows = world.bind("INSERT INTO u SELECT id, 1 FROM t").rows
    assert {select.limit for select in find(rows, Select)} == {None}


def test_explain_shows_the_statement_as_it_would_run(world):
    world.variables["sql_select_limit"] = 3
    assert world.bind("EXPLAIN SELECT id FROM t").statement.query.limit == 3
