"""The parts of the wire's commands that are not statements."""

from __future__ import annotations

import time
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING

from analysis.analyzer import Analyzer
from analysis.base.collations import COLLATIONS
from analysis.catalog.schema import Table
from analysis.environment import VariableValue
from analysis.statements.connection import UseStmt
from analysis.syntax.printer import quote_name
from protocol.handler import Field
from qe.catalogs.view import CatalogView
from qe.control.connection import run_use
from qe.control.prepare import describe, prepare
from qe.planning.environment import ConnectionEnvironment
from qe.security.authorization import authorize
from qe.session.context import ConnectContext
from qe.session.variables.values import assignment

if TYPE_CHECKING:
    from qe.server import ServerState

_CHARSET_BY_COLLATION_ID = {each.id: each.charset for each in COLLATIONS.values()}
_LIKE_AS_GLOB = str.maketrans({"%": "*", "_": "?", "*": "[*]", "?": "[?]", "[": "[[]"})


def adopt_client(collation_id: int, context: ConnectContext) -> None:
    """Take the character set of the login, but not its collation: drivers send a
    case-insensitive one that their users never chose."""
    charset = _CHARSET_BY_COLLATION_ID.get(collation_id)
    changes: dict[str, VariableValue] = {}
    if charset is not None and charset != context.variables["character_set_client"]:
        for part in ("client", "connection", "results"):
            changes |= assignment(f"character_set_{part}", charset, "SESSION")
    if context.peer.interactive:
        changes["wait_timeout"] = context.variables["interactive_timeout"]
    if changes:
        context.variables = context.variables.updated(changes)


def use_statement(name: str, context: ConnectContext) -> UseStmt:
    """The wire carries one name, which may be `catalog.database`."""
    catalog, dot, database = name.partition(".")
    if not dot or CatalogView(context).database(context.catalog, name) is not None:
        return UseStmt(name)
    return UseStmt(database, catalog)


def enter_database(name: str, context: ConnectContext) -> None:
    use = use_statement(name, context).analyze(Analyzer(ConnectionEnvironment(context)))
    authorize(context, use)
    run_use(use, context)


def field_list(table: str, wildcard: str, context: ConnectContext) -> list[Field]:
    fields = describe(prepare(f"SELECT * FROM {quote_name(table)}", context), context)
    pattern = (wildcard or "%").lower().translate(_LIKE_AS_GLOB)
    return [field for field in fields if fnmatchcase(field.name.lower(), pattern)]


def statistics(server: ServerState) -> str:
    uptime = max(1, int(time.time() - server.started))
    questions = server.metrics.total("query")
    tables = sum(1 for _ in server.store.snapshot.all(Table))  # all are open from the start
    return (
        f"Uptime: {uptime}  Threads: {len(server.connections)}  Questions: {questions}  "
        f"Slow queries: {server.metrics.total('slow_query')}  "
        f"Opens: {tables}  Flush tables: 0  Open tables: {tables}  "
        f"Queries per second avg: {questions / uptime:.3f}"
    )
