"""CREATE, ALTER and DROP VIEW."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

from analysis.analyzer import Analyzer
from analysis.base.errors import Er, SqlError, unsupported
from analysis.base.tree import find, walk
from analysis.binder.queries import bind_query
from analysis.binder.view_text import view_definition
from analysis.bound import queries as bound
from analysis.bound.expressions import Aggregate, Column
from analysis.catalog.privileges import Need, Privilege
from analysis.catalog.schema import INTERNAL, Table, View
from analysis.catalog.snapshot import Edit
from analysis.ddl.names import (
    MAX_NAME_LENGTH,
    already_exists,
    check_distinct_columns,
    check_name,
    home_of,
    permanent_relation,
    tolerate,
    wrong_object,
)
from analysis.functions.literals import connection_collation
from analysis.grammar import grammar
from analysis.statement import Statement
from analysis.statements.ddl.bound import BoundDefinition, is_temporary
from analysis.statements.ddl.drop_table import places_of, report_missing
from analysis.statements.ddl.refusals import refuse_stored_program
from analysis.syntax import nodes
from analysis.syntax.parser import Parser
from analysis.syntax.printer import comma_separated, name_list, quote_name, spaced, to_sql

_VARIABLES = (nodes.UserVariable, nodes.SystemVariable, nodes.Assign, nodes.Placeholder)


@dataclass(frozen=True, slots=True)
class CreateViewStmt(Statement):
    TYPE: ClassVar[str] = "CREATE_VIEW"

    verb: str  # CREATE, CREATE OR REPLACE or ALTER
    name: nodes.TableName
    query: nodes.Query
    column_names: tuple[str, ...] = ()
    algorithm: str | None = None
    definer: tuple[str, str] | None = None
    security: str | None = None
    check_option: str = "NONE"
    if_not_exists: bool = False

    def analyze(self, analyzer: Analyzer) -> BoundDefinition:
        home = home_of(analyzer, self.name)
        if home.catalog != INTERNAL:
            raise unsupported("views in an external catalog")
        account = analyzer.environment.facts().account
        place = (home.catalog, home.name, self.name.name)
        required = (
            Need(Privilege.CREATE_VIEW, *place),
            *(() if self.verb == "CREATE" else (Need(Privilege.DROP, *place),)),
            *(() if self.definer in (None, account) else (Need(Privilege.ADMIN),)),
        )
        old = permanent_relation(analyzer, *place)
        if old is not None and self.verb == "CREATE":
            tolerate(analyzer, already_exists(old.name), self.if_not_exists)
            return BoundDefinition(required)
        if isinstance(old, Table):
            raise wrong_object(old, "VIEW")
        if old is None and self.verb == "ALTER":
            raise SqlError(Er.NO_SUCH_TABLE, f"Table '{home.name}.{self.name.name}' doesn't exist")
        query = self._bind(analyzer, old)
        kept = old if self.verb == "ALTER" else None
        new = View(
            old.id if old else analyzer.catalog.new_id(),
            home.name,
            self.name.name,
            self._names(query.columns),
            view_definition(analyzer, self.query, home.name),
            # Never the old definer: whoever writes the query must be whose rights it uses.
            self.definer or account,
            self.security == "INVOKER" if self.security else bool(kept and kept.invoker_rights),
            self.algorithm or (kept.algorithm if kept else "UNDEFINED"),
            self.check_option,
            connection_collation(analyzer),
        )
        if new.check_option != "NONE" and (new.algorithm == "TEMPTABLE" or not _is_plain(query)):
            message = f"CHECK OPTION on non-updatable view '{new.database}.{new.name}'"
            raise SqlError(Er.VIEW_NONUPD_CHECK, message)
        return BoundDefinition(required, (Edit(home, home), Edit(old, new)), view_query=query)

    def _bind(self, analyzer: Analyzer, old: View | None) -> bound.Query:
        for node in walk(self.query):
            if isinstance(node, _VARIABLES):
                message = "View's SELECT contains a variable or parameter"
                raise SqlError(Er.VIEW_SELECT_VARIABLE, message)
        query = bind_query(analyzer, self.query)
        for scan in find(query, bound.TableScan):
            if is_temporary(scan.table):
                message = f"View's SELECT refers to a temporary table '{scan.table.name}'"
                raise SqlError(Er.VIEW_SELECT_TMPTABLE, message)
        if old is not None and any(each.view == old for each in find(query, bound.Derived)):
            message = f"`{old.database}`.`{old.name}` contains view recursion"
            raise SqlError(Er.VIEW_RECURSIVE, message)
        return query

    def _names(self, columns: Sequence[Column]) -> tuple[str, ...]:
        if self.column_names and len(self.column_names) != len(columns):
            message = "View's SELECT and view's field list have different column counts"
            raise SqlError(Er.VIEW_WRONG_LIST, message)
        names = self.column_names or tuple(
            c.name if _is_usable(c.name) else f"Name_exp_{n}" for n, c in enumerate(columns, 1)
        )
        for name in names:
            check_name("column", name)
        check_distinct_columns(names)
        return names

    def to_sql(self) -> str:
        return spaced(
            self.verb,
            self.algorithm and f"ALGORITHM = {self.algorithm}",
            self.definer and f"DEFINER = {'@'.join(map(quote_name, self.definer))}",
            self.security and f"SQL SECURITY {self.security}",
            "VIEW",
            self.if_not_exists and "IF NOT EXISTS",
            to_sql(self.name),
            self.column_names and name_list(self.column_names),
            f"AS {to_sql(self.query)}",
            self.check_option != "NONE" and f"WITH {self.check_option} CHECK OPTION",
        )


@dataclass(frozen=True, slots=True)
class AlterViewStmt(CreateViewStmt):
    TYPE: ClassVar[str] = "ALTER_VIEW"


def _is_usable(label: str) -> bool:
    return 0 < len(label) <= MAX_NAME_LENGTH and not label.endswith(" ")


def _is_plain(query: bound.Query) -> bool:
    """Whether each of its rows stands for one row of what it reads."""
    if not isinstance(query, bound.Select) or query.source is None:
        return False
    windowed = any(True for item in query.items for _ in find(item, Aggregate))
    return not (query.grouping or query.distinct or query.having or windowed or query.limit)


@grammar("CREATE", "VIEW")
@grammar("CREATE", "OR", "REPLACE")
@grammar("CREATE", "ALGORITHM")
@grammar("CREATE", "DEFINER")
@grammar("CREATE", "SQL", "SECURITY")
@grammar("ALTER", "VIEW")
@grammar("ALTER", "ALGORITHM")
@grammar("ALTER", "DEFINER")
@grammar("ALTER", "SQL", "SECURITY")
def _create_view(parser: Parser) -> CreateViewStmt:
    verb = parser.expect_one("CREATE", "ALTER")
    kind = AlterViewStmt if verb == "ALTER" else CreateViewStmt
    if verb == "CREATE" and parser.accept("OR", "REPLACE"):
        verb = "CREATE OR REPLACE"
    algorithms = ("UNDEFINED", "MERGE", "TEMPTABLE")
    algorithm = parser.expect_one(*algorithms) if parser.accept("ALGORITHM", "=") else None
    definer = parser.account() if parser.accept("DEFINER", "=") else None
    security = parser.expect_one("DEFINER", "INVOKER") if parser.accept("SQL", "SECURITY") else None
    refuse_stored_program(parser, verb)
    parser.expect("VIEW")
    if_not_exists = verb == "CREATE" and parser.accept("IF", "NOT", "EXISTS")
    name = parser.table_name()
    names = parser.parenthesized(lambda: _commented_name(parser)) if parser.at("(") else ()
    _skip_comment(parser)
    parser.expect("AS")
    statement = kind(verb, name, parser.query(), names, algorithm, definer, security)
    return replace(statement, check_option=_check_option(parser), if_not_exists=if_not_exists)


def _commented_name(parser: Parser) -> str:
    name = parser.identifier()
    _skip_comment(parser)
    return name


def _skip_comment(parser: Parser) -> None:
    """Doris has comments on a view and on its columns. They are not kept."""
    if parser.accept("COMMENT"):
        parser.string()


def _check_option(parser: Parser) -> str:
    if not parser.accept("WITH"):
        return "NONE"
    option = parser.accept_one("CASCADED", "LOCAL") or "CASCADED"
    parser.expect("CHECK", "OPTION")
    return option


@dataclass(frozen=True, slots=True)
class DropViewStmt(Statement):
    TYPE: ClassVar[str] = "DROP_VIEW"

    names: tuple[nodes.TableName, ...]
    if_exists: bool = False

    def analyze(self, analyzer: Analyzer) -> BoundDefinition:
        found = {p: permanent_relation(analyzer, *p) for p in places_of(analyzer, self.names)}
        for relation in found.values():
            if isinstance(relation, Table):
                tolerate(analyzer, wrong_object(relation, "VIEW"), self.if_exists)
        report_missing(analyzer, [place for place in found if not found[place]], self.if_exists)
        return BoundDefinition(
            tuple(Need(Privilege.DROP, *place) for place in found),
            tuple(Edit(view, None) for view in found.values() if isinstance(view, View)),
        )

    def to_sql(self) -> str:
        return spaced("DROP VIEW", self.if_exists and "IF EXISTS", comma_separated(self.names))


@grammar("DROP", "VIEW")
def _drop_view(parser: Parser) -> DropViewStmt:
    parser.expect("DROP", "VIEW")
    if_exists = parser.accept("IF", "EXISTS")
    statement = DropViewStmt(parser.comma_list(parser.table_name), if_exists)
    parser.accept_one("RESTRICT", "CASCADE")
    return statement
