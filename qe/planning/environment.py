"""What analysis may know of a connection."""

from __future__ import annotations

import datetime as dt
import time
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from analysis.analyzer import Analyzer
from analysis.base import types
from analysis.base.errors import Condition, Er, SqlError
from analysis.bound.expressions import Expr, Literal
from analysis.environment import Facts, VariableValue
from analysis.passes import bind
from analysis.statement import BoundStatement, Statement
from qe.catalogs.view import CatalogView
from qe.security.accounts import Account
from qe.security.concealment import concealed, require_visible
from qe.session.variables.definitions import VARIABLES, canonical_name

if TYPE_CHECKING:
    from qe.session.context import ConnectContext

_UNSET = Literal(types.varchar(16383, types.BINARY), None)


def _now(context: ConnectContext) -> float:
    fixed = float(context.variables["timestamp"] or 0)
    return fixed or (context.activity.started if context.activity else time.time())


# Variables that report the connection's state, and so differ from one statement to the next.
_COMPUTED: dict[str, Callable[[ConnectContext], VariableValue]] = {
    "error_count": lambda context: sum(c.level == "Error" for c in context.earlier_warnings),
    "identity": lambda context: context.last_insert_id,
    "last_insert_id": lambda context: context.last_insert_id,
    "pseudo_thread_id": lambda context: context.peer.connection_id,
    "timestamp": _now,
    "warning_count": lambda context: len(context.earlier_warnings),
}


class ConnectionEnvironment:
    """Serves one statement, and notes whether its bound form could serve again."""

    def __init__(self, context: ConnectContext) -> None:
        self._context = context
        self.catalog = CatalogView(context)
        self.current_catalog = context.catalog
        self.current_database = context.database
        self.sql_mode = context.variables.sql_mode
        self.repeatable = True

    def analyze(self, statement: Statement, parameters: Sequence[Expr] = ()) -> BoundStatement:
        try:
            bound = bind(statement, Analyzer(self, parameters))
        except SqlError as error:
            raise concealed(self._context, statement, error) from None
        require_visible(self._context, statement, bound)
        return bound

    def variable(self, name: str, scope: str | None = None) -> VariableValue:
        name = canonical_name(name)
        scopes = VARIABLES[name].scopes
        if scope is not None and scope not in scopes:
            message = f"Variable '{name}' is a {scopes[0]} variable"
            raise SqlError(Er.INCORRECT_GLOBAL_LOCAL_VAR, message)
        if name in _COMPUTED:
            self.repeatable = False
            return _COMPUTED[name](self._context)
        if scope == "GLOBAL":
            self.repeatable = False
            return self._context.server.variables[name]
        return self._context.variables[name]

    def user_variable(self, name: str) -> Literal:
        self.repeatable = False
        return self._context.user_variables.get(name.lower(), _UNSET)

    def facts(self) -> Facts:
        self.repeatable = False
        context = self._context
        account = self.catalog.snapshot.get(Account, *context.account)
        return Facts(
            now=dt.datetime.fromtimestamp(_now(context), dt.UTC),
            connection_id=context.peer.connection_id,
            user=(context.user, context.peer.ip),
            account=context.account,
            roles=tuple(account.active_roles(context.principal.roles)) if account else (),
            last_insert_id=context.last_insert_id,
            row_count=context.row_count,
            found_rows=context.found_rows,
        )

    def warn(self, condition: Condition) -> None:
        self.repeatable = False
        self._context.warn(condition)
