"""How many connections a user may have, and how long a statement may take."""

from __future__ import annotations

import threading
import time

from analysis.base.errors import Condition, Er, SqlError
from analysis.catalog.accounts import Account, UserProperties
from qe.security.authorization import Authority
from qe.session.execution import Execution

_CLOSING_SECONDS = 0.1  # a client may be back before its last connection is seen to have gone
_counting = threading.Lock()


def take_seat(execution: Execution, account: Account) -> None:
    """List the connection among those that are logged in, unless that makes one too many."""
    services, connection = execution.services, execution.connection
    for pause in (0, _CLOSING_SECONDS):
        time.sleep(pause)
        with _counting:
            if (refusal := _refusal(execution, account)) is None:
                connection.user, connection.account = account.user, account.name
                connection.account_id = account.id
                services.connections[connection.peer.connection_id] = connection
                return
    assert refusal
    raise refusal


def own_connection_limit(execution: Execution) -> int:
    """The lower of the account's and the user name's, or 0."""
    snapshot, connection = execution.snapshot, execution.connection
    holders = (
        snapshot.get(Account, *connection.account),
        snapshot.get(UserProperties, connection.user),
    )
    return min(filter(None, (each.max_user_connections for each in holders if each)), default=0)


def _refusal(execution: Execution, account: Account) -> SqlError | None:
    services, snapshot, own = execution.services, execution.snapshot, execution.connection
    others = [each for each in services.connections.copy().values() if each is not own]
    administers = Authority(snapshot, account.name, None).is_administrator
    on_the_wire = sum(each.peer.port != 0 for each in others)
    if own.peer.port and on_the_wire >= services.settings.qe_max_connection + int(administers):
        return SqlError(Er.CON_COUNT_ERROR, "Too many connections")

    user = account.user
    of_account = sum(each.account == account.name for each in others)
    of_user = sum(each.user == user for each in others)
    properties = snapshot.get(UserProperties, user) or UserProperties(user)
    limits = (account.max_user_connections, of_account), (properties.max_user_connections, of_user)
    for limit, count in limits:
        if 0 < limit <= count:
            message = f"has exceeded the 'max_user_connections' resource (current value: {limit})"
            return SqlError(Er.USER_LIMIT_REACHED, f"User '{user}' {message}")
    exempt = administers or any(limit for limit, _ in limits)
    if not exempt and 0 < services.variables.integer("max_user_connections") <= of_account:
        message = f"User {user} already has more than 'max_user_connections' active connections"
        return SqlError(Er.TOO_MANY_USER_CONNECTIONS, message)
    return None


def warn_if_overruled(execution: Execution, seconds: int) -> None:
    """Of a `query_timeout` that is longer than its user's, and so is not in force."""
    properties = execution.snapshot.get(UserProperties, execution.connection.user)
    if properties and (limit := properties.query_timeout) and not 0 < seconds <= limit:
        message = f"query_timeout cannot exceed the user's limit of {limit} s, which stays in force"
        execution.connection.warn(Condition("Warning", Er.WRONG_VALUE_FOR_VAR, message))


def allowed_seconds(execution: Execution, *, reads: bool) -> float:
    """The shortest limit in force, or 0. So a connection can lower its user's, and not raise it."""
    variables = execution.connection.variables
    properties = execution.snapshot.get(UserProperties, execution.connection.user)
    limits = (
        variables.integer("query_timeout"),
        variables.integer("max_execution_time") / 1000 if reads else 0,
        properties.query_timeout if properties else 0,
    )
    return min(filter(None, limits), default=0)
