"""The privileges that a statement can need."""

from dataclasses import dataclass
from enum import Enum

from analysis.catalog.schema import Table, View


class Privilege(Enum):
    SELECT = "SELECT"
    INSERT = "INSERT"
    UPDATE = "UPDATE"
    DELETE = "DELETE"
    CREATE = "CREATE"
    DROP = "DROP"
    ALTER = "ALTER"
    INDEX = "INDEX"
    REFERENCES = "REFERENCES"
    CREATE_VIEW = "CREATE VIEW"
    SHOW_VIEW = "SHOW VIEW"
    CREATE_TEMPORARY_TABLES = "CREATE TEMPORARY TABLES"
    LOCK_TABLES = "LOCK TABLES"
    CREATE_USER = "CREATE USER"
    PROCESS = "PROCESS"
    GRANT_OPTION = "GRANT OPTION"
    ADMIN = "SUPER"


@dataclass(frozen=True, slots=True)
class Need:
    """A privilege on the server, a catalog, a database or a table, by how much is named.

    Without a privilege, any will do that is held on the object or on something in it.
    """

    privilege: Privilege | None
    catalog: str | None = None
    database: str | None = None
    table: str | None = None


def need(privilege: Privilege | None, relation: Table | View) -> Need:
    return Need(privilege, relation.catalog, relation.database, relation.name)
