"""`__internal_schema.audit_log`: the current and the rotated audit logs as one table."""

from __future__ import annotations

from analysis.base import types
from analysis.base.types import Kind, SqlType
from analysis.catalog.schema import INTERNAL
from qe.audit.log import AuditLog
from qe.audit.records import FIELDS, confined_sql, records_sql
from qe.catalogs.provider import ScanRequest
from qe.planning.system_tables import system_table
from qe.security.authorization import PUBLIC_DATABASES, authority_of
from qe.session.execution import Execution

# By a field's type in the engine: its column's type, and how its value becomes one of that.
# JSON is held as text in MySQL's layout, where the keys of an object go by length.
_KEYS = "list_sort([(length(key), key) FOR key IN map_keys({0})])"
_COLUMN_TYPES = {
    "TIMESTAMP": (SqlType(Kind.TIMESTAMP, scale=6), "{0}"),
    "VARCHAR": (types.varchar(256), "{0}"),
    "BIGINT": (types.BIGINT, "{0}"),
    "DOUBLE": (types.DOUBLE, "{0}"),
    "BOOLEAN": (SqlType(Kind.TINYINT, 3), "{0}::TINYINT"),
    "VARCHAR[]": (
        types.JSON,
        "'[' || array_to_string([to_json(name)::VARCHAR FOR name IN {0}], ', ') || ']'",
    ),
    "MAP(VARCHAR, DOUBLE)": (
        types.JSON,
        "'{{' || array_to_string([to_json(k[2])::VARCHAR || ': ' || {0}[k[2]]"
        f" FOR k IN {_KEYS}], ', ') || '}}}}'",
    ),
}
_COLUMNS = {name: _COLUMN_TYPES[type][0] for name, type in FIELDS.items()}
_COLUMNS |= {"error_message": types.TEXT, "stmt": types.LONGTEXT, "executed_stmt": types.LONGTEXT}


@system_table("__internal_schema", "audit_log", _COLUMNS)
def audit_log(request: ScanRequest, log: AuditLog, execution: Execution) -> str:
    values = ", ".join(
        _COLUMN_TYPES[type][1].format(f'"{name}"') + f' AS "{name}"'
        for name, type in FIELDS.items()
    )
    records = records_sql(execution.activity.held.enter_context(log.reading()))
    return f"SELECT {values} FROM {visible_records(execution, records)}"


def visible_records(execution: Execution, records: str) -> str:
    """Administrators see every record, and others their own.

    Even those may name what the user must not know of: what lies behind a view, or was denied.
    """
    authority = authority_of(execution)
    if authority.is_administrator:
        return records
    levels = (*authority.rights.data_levels, *PUBLIC_DATABASES)
    names = (level[1:] if level[:1] == (INTERNAL,) else level for level in levels)
    return confined_sql(
        records, execution.connection.user, ("".join(f"{n}." for n in name) for name in names)
    )
