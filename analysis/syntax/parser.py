"""The parser that statements' grammars are written with, and the choice among those grammars."""

from __future__ import annotations

import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, TypeAlias, TypeVar

from analysis.base.discovery import import_all
from analysis.base.errors import Er, SqlError
from analysis.base.tree import Node, children
from analysis.syntax import nodes
from analysis.syntax.cursor import NESTING, Cursor, too_deep
from analysis.syntax.hints import read_hints
from analysis.syntax.lexer import TokenKind
from analysis.syntax.lexical import BLANKS
from analysis.syntax.rules import expressions, queries, sources, type_names

if TYPE_CHECKING:
    from analysis.statement import Statement

N = TypeVar("N", bound=Node)
Grammar: TypeAlias = Callable[["Parser"], "Statement"]
G = TypeVar("G", bound=Grammar)

DEFAULT_MAX_DEPTH = 256
_FRAMES_PER_LEVEL = 40
_NODES_PER_LEVEL = 8  # `1 + 1 + ...` makes a deep tree without any parentheses

_GRAMMARS: dict[tuple[str, ...], Grammar] = {}
_PREFIXES: set[tuple[str, ...]] = set()


def grammar(*words: str) -> Callable[[G], G]:
    """Register the parser of the statements that begin with these words."""

    def register(function: G) -> G:
        if _GRAMMARS.setdefault(words, function) is not function:
            raise ValueError(f"two grammars begin with {' '.join(words)}")
        _PREFIXES.update(words[:n] for n in range(1, len(words) + 1))
        return function

    return register


@dataclass(frozen=True, slots=True)
class Parsed:
    statement: Statement | None  # None if there are only comments
    parameter_count: int = 0
    hints: Mapping[str, nodes.Expr] = field(default_factory=dict)  # variables, in lower case
    sql_mode: frozenset[str] = frozenset()  # under which the text was read


class Parser(Cursor):
    def __init__(
        self,
        text: str,
        sql_mode: frozenset[str] = frozenset(),
        max_depth: int = DEFAULT_MAX_DEPTH,
        charset: str = "utf8mb4",
    ) -> None:
        super().__init__(text, sql_mode, max_depth)
        self.charset = charset  # in which the client sent the text
        self.parameter_count = 0
        self.into: tuple[str, ...] = ()  # of the query that is being read
        self._statement_start = 0

    def expression(self) -> nodes.Expr:
        return expressions.expression(self)

    def simple_expression(self) -> nodes.Expr:
        """A literal, a name, a call or a parenthesis, with signs but no operator after it."""
        return expressions.simple(self)

    def type_name(self) -> nodes.TypeName:
        return type_names.column_type(self)

    def at_query(self) -> bool:
        n = 0
        while n <= self.max_depth and self.peek(n).key == "(":
            n += 1
        return queries.starts_query(self, n)

    def query(self) -> nodes.Query:
        return queries.query(self, is_statement=self.consumed == self._statement_start)

    def with_clause(self) -> nodes.WithClause | None:
        return queries.with_clause(self)

    def table_references(self) -> nodes.Source:
        return sources.table_references(self)

    def order_by(self) -> tuple[nodes.OrderItem, ...]:
        return queries.order_by(self)

    def limit(self) -> nodes.Limit | None:
        return queries.limit(self)

    def statement(self) -> Statement:
        import_all("analysis.statements")
        self._statement_start = self.consumed
        n = self._verb_position()
        words: tuple[str, ...] = ()
        chosen = None
        while (words := (*words, self.peek(n + len(words)).key)) in _PREFIXES:
            chosen = _GRAMMARS.get(words, chosen)
        if chosen is None:
            for _ in words[1:]:
                self.advance()
            raise self.error()
        return chosen(self)

    def _verb_position(self) -> int:
        """How far ahead the UPDATE or DELETE after a WITH clause stands; otherwise 0."""
        if self.token.key != "WITH":
            return 0
        depth = n = 0
        while (token := self.peek(n)).kind not in (TokenKind.END, TokenKind.INVALID):
            if depth == 0 and token.key in ("SELECT", "UPDATE", "DELETE"):
                return n if token.key != "SELECT" and self.peek(n - 1).key == ")" else 0
            depth += NESTING.get(token.key, 0)
            n += 1
        return 0

    def whole(self, rule: Callable[[], N]) -> N:
        """Read all the text by one rule, refusing a tree too deep for those who must walk it."""
        if sys.getrecursionlimit() < self.max_depth * _FRAMES_PER_LEVEL:
            sys.setrecursionlimit(self.max_depth * _FRAMES_PER_LEVEL)
        try:
            node = rule()
        except RecursionError:
            raise too_deep(self.max_depth) from None
        while self.accept(";"):
            pass
        if self.token.kind is not TokenKind.END:
            raise self.error()
        tallest = self.max_depth * _NODES_PER_LEVEL
        if self.consumed > tallest and _height(node) > tallest:
            raise too_deep(self.max_depth)
        return node


def _height(root: Node) -> int:
    height, level = 0, [root]
    while level:
        height, level = height + 1, [child for node in level for child in children(node)]
    return height


def parse_statement(
    text: str,
    sql_mode: frozenset[str] = frozenset(),
    max_depth: int = DEFAULT_MAX_DEPTH,
    charset: str = "utf8mb4",
) -> Parsed:
    parser = Parser(text, sql_mode, max_depth, charset)
    if parser.token.kind is TokenKind.END:
        if not text.strip(BLANKS):
            raise SqlError(Er.EMPTY_QUERY, "Query was empty")
        return Parsed(None)
    statement = parser.whole(parser.statement)
    return Parsed(statement, parser.parameter_count, read_hints(parser.lexer.hints), sql_mode)


def parse_expression(text: str) -> nodes.Expr:
    parser = Parser(text)
    return parser.whole(parser.expression)


def parse_query(text: str) -> nodes.Query:
    parser = Parser(text)
    return parser.whole(parser.query)
