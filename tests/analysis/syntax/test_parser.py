"""The shapes of trees. What MySQL accepts and refuses is recorded in tests/sql/syntax.test."""

import random

import pytest

from analysis.base.errors import SqlError
from analysis.grammar import parse_statement
from analysis.syntax import nodes
from analysis.syntax.parser import Parser, parse_expression, parse_query
from analysis.syntax.printer import to_sql


def refusal(sql, **options):
    with pytest.raises(SqlError) as raised:
        parse_statement(sql, **options)
    return raised.value.code.number, raised.value.message


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("a = b < c", "(a = b) < c"),
        ("a OR b XOR c AND NOT d = e", "a OR (b XOR (c AND (NOT (d = e))))"),
        ("a | b & c << d + e * f ^ -g", "a | (b & (c << (d + (e * (f ^ (-g))))))"),
        ("a BETWEEN b AND c BETWEEN d AND e", "a BETWEEN b AND (c BETWEEN d AND e)"),
        ("a = b IN (c) IS NULL", "(a = (b IN (c))) IS NULL"),
        ("!a = b", "(NOT a) = b"),
        ("-a COLLATE x", "-(a COLLATE x)"),
        ("a IN ((SELECT 1))", "a = ANY (SELECT 1)"),
        ("((SELECT 1) UNION (SELECT 2)) + 1", "(SELECT 1 UNION SELECT 2) + 1"),
        ("a[1]", "element_at(a, 1)"),
    ],
)
def test_expressions_group_as_in_mysql(written, meant):
    assert parse_expression(written) == parse_expression(meant)


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("a JOIN b JOIN c ON x", "(a JOIN b) JOIN c ON x"),
        ("a LEFT JOIN b JOIN c ON x ON y", "a LEFT JOIN (b JOIN c ON x) ON y"),
        ("a JOIN (b JOIN c) RIGHT JOIN d ON x", "(a JOIN (b, c)) RIGHT JOIN d ON x"),
        ("a, b JOIN c ON x", "a JOIN (b JOIN c ON x)"),
        ("((SELECT 1) LIMIT 1) x", "(SELECT 1 LIMIT 1) x"),
        ("a full, b minus, c qualify", "a AS `full`, b AS `minus`, c AS `qualify`"),
        ("a FULL JOIN b ON x", "a FULL OUTER JOIN b ON x"),
        ("a MINUS TABLE b INTERSECT TABLE c", "a EXCEPT (TABLE b INTERSECT TABLE c)"),
    ],
)
def test_sources_group_as_in_mysql(written, meant):
    assert parse_query(f"SELECT * FROM {written}") == parse_query(f"SELECT * FROM {meant}")


def test_into_means_the_same_wherever_it_stands():
    places = (
        "a INTO @x FROM t FOR SHARE",
        "a FROM t INTO @x FOR SHARE",
        "a FROM t FOR SHARE INTO @x",
    )
    [query] = {parse_query(f"SELECT {place}") for place in places}
    assert query.into == ("x",)


def test_a_syntax_error_says_where():
    assert refusal("SELECT a,\n  b FROM t WHERE\n  ORDER BY a") == (
        1064,
        "You have an error in your SQL syntax; expected an expression near 'ORDER BY a' at line 3",
    )


def test_hints_set_variables_only_where_a_hint_may_stand():
    hints = "NO_ICP(t) SET_VAR(A = 1, b = 'x') SET_VAR(a = 2) MAX_EXECUTION_TIME(5) SET_VAR("
    parsed = parse_statement(f"SELECT /*+ {hints} */ ? /*+ SET_VAR(c = 1) */, '?'")
    values = {name: to_sql(value) for name, value in parsed.hints.items()}
    assert values == {"a": "1", "b": "'x'", "max_execution_time": "5"}
    assert parsed.parameter_count == 1


@pytest.mark.parametrize(
    ("opening", "closing"),
    [("(", ")"), ("(SELECT ", ")"), ("abs(", ")"), ("(SELECT * FROM (SELECT ", ") t)")],
)
def test_nesting_has_a_limit(opening, closing):
    levels = 256 // closing.count(")")
    query = parse_query(f"SELECT {opening * levels}1{closing * levels}")
    assert parse_query(to_sql(query)) == query
    assert refusal(f"SELECT {opening * 20_000}1{closing * 20_000}")[0] == 1473


@pytest.mark.parametrize("link", ["NOT ", "- ", "1 + ", "@a := ", "CASE WHEN 1 THEN "])
def test_depth_without_parentheses_has_a_limit_too(link):
    closing = " END" if "CASE" in link else ""
    number, message = refusal(f"SELECT {link * 3000}1{closing * 3000}")
    assert (number, "max_nesting_depth" in message) == (1473, True)


def test_long_chains_stay_flat():
    assert len(parse_expression(" OR ".join(["a = 1"] * 5000)).operands) == 5000
    assert len(parse_query(" UNION ALL ".join(["SELECT 1"] * 5000)).inputs) == 5000
    assert isinstance(parse_query("SELECT 1 FROM t" + " JOIN t" * 60).source.right, nodes.TableRef)


def test_a_long_string_keeps_its_escapes():
    assert parse_expression("'" + "ab\\'''\\n" * 50_000 + "'").text == "ab''\n" * 50_000


def test_the_rest_of_a_statement_can_be_taken_unread():
    rows = "(1, 'a')," * 1000 + "(2, 'b')"
    parser = Parser(f"VALUES {rows} AS new")
    parser.expect("VALUES")
    assert parser.rest().startswith(rows)
    assert parser.lexer.position < 1000
    parser.skip(len(rows))
    assert parser.accept("AS", "NEW")
    assert parser.at_end


def test_a_long_list_is_read_as_its_items_are_one_by_one():
    forms = (
        "7|007|1.50|1.|-2|1e3|2a|''|'a, 1,'|'it''s'|'\\n'|'é'|'a' 'b'|_binary 'a'|1 + 1|t.a|NULL"
    )
    choose = random.Random(1).choice
    items = [choose(forms.split("|")) for _ in range(2000)]
    text = "".join(item + choose([",", ", ", ",\n", " ,", ",/* 1, */"]) for item in items)
    listed = parse_expression(f"x IN ({text} 0)").items
    assert listed == tuple(map(parse_expression, [*items, "0"]))
