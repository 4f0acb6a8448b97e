"""Checks a bound statement against the grants as they stand when it runs."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from analysis.base.errors import Er, SqlError
from analysis.catalog.privileges import Need, Privilege
from analysis.catalog.schema import INTERNAL, View
from analysis.inspection.access import Access, access_of
from analysis.statement import BoundStatement
from qe.security.accounts import ROOT, Account, AccountName, quoted
from qe.security.rights import Rights, rights_of

if TYPE_CHECKING:
    from qe.session.context import ConnectContext

# Everyone reads these, since they show each user only what is theirs. Nobody writes them.
PUBLIC_DATABASES = {
    (INTERNAL, name) for name in ("information_schema", "performance_schema", "__internal_schema")
}
_READING = {None, Privilege.SELECT, Privilege.SHOW_VIEW}


def authorize(
    context: ConnectContext, statement: BoundStatement, access: Access | None = None
) -> None:
    require(context, (access or access_of(statement)).needs)


def require(context: ConnectContext, needs: Iterable[Need]) -> None:
    for need in needs:
        if not allows(context, need):
            raise denial(context, need)


def allows(context: ConnectContext, need: Need) -> bool:
    if _is_public(need):
        return need.privilege in _READING
    view = _defining_view(need)
    if view is None:
        rights = current_rights(context)
    else:
        rights = rights_of(context.server.store.snapshot, _definer(view))
    return rights.unlimited or rights.has(need.privilege, need.level)


def _is_public(need: Need) -> bool:
    """Each catalog has an information_schema."""
    place = need.catalog, need.database
    return place in PUBLIC_DATABASES or need.database == "information_schema"


def is_administrator(context: ConnectContext) -> bool:
    return current_rights(context).has(Privilege.ADMIN, ())


def current_rights(context: ConnectContext) -> Rights:
    return context.principal.rights(context.server.store.snapshot, context.account)


def denial(context: ConnectContext, need: Need) -> SqlError:
    context.warnings.clear()  # a note such as "Unknown table" would tell what exists
    if need.within:
        return _view_denial(context, need)
    user = quoted(context.account)
    name = need.privilege.value if need.privilege else "SELECT"
    if need == Need(Privilege.GRANT_OPTION):
        return SqlError(Er.ACCESS_DENIED_ERROR, f"Access denied for user {user}: no GRANT OPTION")
    if need.database is None:
        on = f" on catalog '{need.catalog}'" if need.catalog else ""
        message = f"you need (at least one of) the {name} privilege(s){on} for this operation"
        return SqlError(Er.SPECIFIC_ACCESS_DENIED_ERROR, f"Access denied; {message}")
    if need.table is None or _is_public(need):
        message = f"Access denied for user {user} to database '{need.database}'"
        return SqlError(Er.DBACCESS_DENIED_ERROR, message)
    message = f"{name.removesuffix(' OPTION')} command denied to user {user}"
    return SqlError(Er.TABLEACCESS_DENIED_ERROR, f"{message} for table '{need.table}'")


def _defining_view(need: Need) -> View | None:
    """The view whose definer must meet the need; without one, the user must."""
    for view in reversed(need.within):
        if not view.invoker_rights:
            return view
    return None


def _definer(view: View) -> AccountName:
    """MySQL's dumps say root@localhost, and here there is only the one root."""
    return ROOT if view.definer[0] == ROOT[0] else view.definer


def _view_denial(context: ConnectContext, need: Need) -> SqlError:
    """Names only the view that the user named, and not what lies behind it."""
    view = _defining_view(need)
    if view is not None and context.server.store.snapshot.get(Account, *_definer(view)) is None:
        message = f"The user specified as a definer ({quoted(view.definer)}) does not exist"
        return SqlError(Er.NO_SUCH_USER, message)
    named = need.within[0]
    return SqlError(
        Er.VIEW_INVALID,
        f"View '{named.database}.{named.name}' references invalid table(s) or column(s) or "
        "function(s) or definer/invoker of view lack rights to use them",
    )
