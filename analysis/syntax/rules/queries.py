"""What stands around SELECTs: WITH, set operations, ORDER BY, LIMIT, locking and INTO."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from analysis.base.errors import Er, SqlError, unsupported
from analysis.syntax import nodes
from analysis.syntax.nodes import Query, Select, SetOperation
from analysis.syntax.rules import operands, selects

if TYPE_CHECKING:
    from analysis.syntax.parser import Parser

_STRENGTHS = {"UNION": 1, "EXCEPT": 1, "MINUS": 1, "INTERSECT": 2}


def starts_query(p: Parser, n: int = 0) -> bool:
    key = p.peek(n).key
    return key in ("SELECT", "WITH", "TABLE") or (key == "VALUES" and p.peek(n + 1).key == "ROW")


def query(p: Parser, *, is_statement: bool) -> Query:
    outer_into, p.into = p.into, ()
    body = _query(p)
    if p.into and not is_statement:
        raise _misplaced_into()
    variables, p.into = p.into, outer_into
    return _with_into(body, variables) if variables else body


def _query(p: Parser) -> Query:
    clause = with_clause(p)
    body = continued(p, _primary(p))
    return nodes.With(clause, body) if clause else body


def continued(p: Parser, first: Query) -> Query:
    """The rest of a query whose first operand has been read."""
    body = _ordered(_set_operations(p, first, 1), order_by(p), limit(p))
    into(p)
    while locking := _locking(p):
        body = _locked(body, locking)
    into(p)
    return body


def with_clause(p: Parser) -> nodes.WithClause | None:
    if not p.accept("WITH"):
        return None
    recursive = p.accept("RECURSIVE")
    return nodes.WithClause(p.comma_list(lambda: _cte(p)), recursive)


def _cte(p: Parser) -> nodes.Cte:
    name = p.identifier()
    column_names = p.parenthesized(p.identifier) if p.at("(") else ()
    p.expect("AS")
    return nodes.Cte(name, p.enclosed(p.query), column_names)


def _primary(p: Parser) -> Query:
    if p.at("("):
        return p.enclosed(lambda: _query(p))
    if p.accept("TABLE"):
        return _all_of(nodes.TableRef(p.table_name()))
    if p.accept("VALUES"):
        return nodes.Values(p.comma_list(lambda: _row(p)))
    return selects.select(p)


def _all_of(source: nodes.Source) -> Select:
    return Select((nodes.SelectItem(nodes.Star(), text="*"),), source)


def _row(p: Parser) -> tuple[nodes.Expr, ...]:
    p.expect("ROW")
    return p.parenthesized(p.expression, allow_empty=True)


def _set_operations(p: Parser, left: Query, weakest: int) -> Query:
    while (strength := _STRENGTHS.get(p.token.key, 0)) >= weakest:
        operation = _set_operator(p)
        same = isinstance(left, SetOperation) and (left.operator, left.distinct) == operation
        inputs = list(left.inputs) if same and isinstance(left, SetOperation) else [left]
        while _set_operator(p) == operation:
            if p.into:
                raise _misplaced_into()
            p.advance()
            p.accept_one("ALL", "DISTINCT")
            inputs.append(_set_operations(p, _primary(p), strength + 1))
        left = SetOperation(*operation, tuple(inputs))
    return left


def _set_operator(p: Parser) -> tuple[str, bool]:
    """The operator that comes next, and whether it drops duplicates."""
    return "EXCEPT" if p.token.key == "MINUS" else p.token.key, p.peek(1).key != "ALL"


def _ordered(body: Query, order: tuple[nodes.OrderItem, ...], limit: nodes.Limit | None) -> Query:
    """As in MySQL, parentheses matter only where both sides of them sort, or the inside limits."""
    if not order and limit is None:
        return body
    if isinstance(body, Select | nodes.Ordered) and not (body.limit or (order and body.order_by)):
        return replace(body, order_by=order or body.order_by, limit=limit)
    return nodes.Ordered(body, order, limit)


def order_by(p: Parser) -> tuple[nodes.OrderItem, ...]:
    if not p.accept("ORDER"):
        return ()
    p.expect("BY")
    return p.comma_list(lambda: _order_item(p))


def _order_item(p: Parser) -> nodes.OrderItem:
    key = p.expression()
    descending = p.accept_one("ASC", "DESC") == "DESC"
    nulls_first = p.expect_one("FIRST", "LAST") == "FIRST" if p.accept("NULLS") else None
    return nodes.OrderItem(key, descending, nulls_first)


def limit(p: Parser) -> nodes.Limit | None:
    if not p.accept("LIMIT"):
        return None
    first = row_count(p)
    if p.accept(","):
        return nodes.Limit(row_count(p), first)
    return nodes.Limit(first, row_count(p) if p.accept("OFFSET") else None)


def row_count(p: Parser) -> nodes.Expr:
    if p.at("?"):
        return operands.placeholder(p)
    _refuse_local_variable(p)
    return nodes.Literal(nodes.LiteralKind.INTEGER, str(p.integer()))


def _refuse_local_variable(p: Parser) -> None:
    if p.at_identifier():
        raise SqlError(Er.SP_UNDECLARED_VAR, f"Undeclared variable: {p.token.text}")


def _locking(p: Parser) -> nodes.Locking | None:
    if p.accept("LOCK", "IN", "SHARE", "MODE"):
        return nodes.Locking("SHARE")
    if not p.accept("FOR"):
        return None
    strength = p.expect_one("UPDATE", "SHARE")
    tables = p.comma_list(p.table_name) if p.accept("OF") else ()
    if p.accept("SKIP", "LOCKED"):
        return nodes.Locking(strength, tables, "SKIP LOCKED")
    return nodes.Locking(strength, tables, "NOWAIT" if p.accept("NOWAIT") else "")


def _locked(body: Query, locking: nodes.Locking) -> Query:
    """A locking clause belongs to the last SELECT before it."""
    match body:
        case Select():
            return replace(body, locking=(*body.locking, locking))
        case SetOperation(inputs=(*others, last)):
            return replace(body, inputs=(*others, _locked(last, locking)))
        case nodes.Ordered() | nodes.With():
            return replace(body, query=_locked(body.query, locking))
    return body


def into(p: Parser) -> None:
    """Note an INTO clause. Wherever it stands, it is the whole statement's."""
    if not p.accept("INTO"):
        return
    if target := p.accept_one("OUTFILE", "DUMPFILE"):
        raise unsupported(f"SELECT ... INTO {target}")
    if p.into:
        raise SqlError(Er.MULTIPLE_INTO_CLAUSES, "Multiple INTO clauses in one query block.")
    _refuse_local_variable(p)
    p.into = tuple(variable.name for variable in p.comma_list(p.user_variable))


def _with_into(body: Query, variables: tuple[str, ...]) -> Query:
    if isinstance(body, nodes.With):
        return replace(body, query=_with_into(body.query, variables))
    select = body if isinstance(body, Select) else _all_of(nodes.DerivedTable(body, "result"))
    return replace(select, into=variables)


def _misplaced_into() -> SqlError:
    message = "Misplaced INTO clause: it must end the statement, outside any subquery or UNION"
    return SqlError(Er.MISPLACED_INTO, message)
