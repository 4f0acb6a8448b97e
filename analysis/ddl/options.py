"""What the options of a table or a database come to."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from analysis.analyzer import Analyzer
from analysis.base.collations import resolve_collation
from analysis.base.errors import Er, SqlError, unsupported
from analysis.catalog.schema import Properties, Table
from analysis.ddl.names import stored_comment

MAX_COMMENT_LENGTH = 2048

# In the order in which SHOW CREATE TABLE prints them, with the value that unsets each.
RECORDED_OPTIONS = {
    "MIN_ROWS": "0",
    "MAX_ROWS": "0",
    "AVG_ROW_LENGTH": "0",
    "PACK_KEYS": "DEFAULT",
    "STATS_PERSISTENT": "DEFAULT",
    "STATS_AUTO_RECALC": "DEFAULT",
    "STATS_SAMPLE_PAGES": "DEFAULT",
    "CHECKSUM": "0",
    "DELAY_KEY_WRITE": "0",
    "ROW_FORMAT": "DEFAULT",
    "KEY_BLOCK_SIZE": "0",
    "CONNECTION": "",
}
_ENGINES = {
    "INNODB": "InnoDB",
    "INNOBASE": "InnoDB",
    "MYISAM": "MyISAM",
    "MEMORY": "MEMORY",
    "HEAP": "MEMORY",
    "ARCHIVE": "ARCHIVE",
    "CSV": "CSV",
    "ARIA": "InnoDB",  # in MariaDB's dumps
    "OLAP": "OLAP",
}
# These do something other than keep the table's own rows.
_FOREIGN_ENGINES = frozenset(
    {"BLACKHOLE", "FEDERATED", "MERGE", "MRG_MYISAM", "NDB", "NDBCLUSTER"}
    | {"MYSQL", "ODBC", "JDBC", "ELASTICSEARCH", "BROKER", "HIVE", "ICEBERG"}
)


def merged(old: Properties, new: Properties) -> Properties:
    return tuple(dict((*old, *new)).items())


def chosen_collation(options: Mapping[str, str], inherited: str) -> str:
    charset, collation = (options.get(name, "default") for name in ("CHARSET", "COLLATE"))
    return resolve_collation(
        None if charset == "default" else charset,
        None if collation == "default" else collation,
        inherited,
    )


def refuse_encryption(options: Mapping[str, str]) -> None:
    if options.get("ENCRYPTION", "N").upper() not in ("N", ""):
        raise unsupported("ENCRYPTION")


def with_options(analyzer: Analyzer, table: Table, options: Mapping[str, str]) -> Table:
    refuse_encryption(options)
    comment = options.get("COMMENT", table.comment)
    if len(comment) > MAX_COMMENT_LENGTH:
        message = f"Comment for table '{table.name}' is too long (max = {MAX_COMMENT_LENGTH})"
        raise SqlError(Er.TOO_LONG_TABLE_COMMENT, message)
    values = dict(table.options) | dict(options)
    return replace(
        table,
        collation=chosen_collation(options, table.collation),
        comment=stored_comment(comment),
        engine=_engine(analyzer, options["ENGINE"], table) if "ENGINE" in options else table.engine,
        options=tuple(
            (name, values[name])
            for name, unset in RECORDED_OPTIONS.items()
            if values.get(name, unset) != unset
        ),
    )


def _engine(analyzer: Analyzer, name: str, table: Table) -> str:
    if name.upper() in _FOREIGN_ENGINES:
        raise unsupported(f"ENGINE={name}")
    if engine := _ENGINES.get(name.upper()):
        return engine
    message = f"Unknown storage engine '{name}'"
    if "NO_ENGINE_SUBSTITUTION" in analyzer.environment.sql_mode:
        raise SqlError(Er.UNKNOWN_STORAGE_ENGINE, message)
    analyzer.warn(Er.UNKNOWN_STORAGE_ENGINE, message)
    return table.engine


def next_auto_increment(options: Mapping[str, str]) -> int | None:
    value = options.get("AUTO_INCREMENT", "")
    return max(int(value), 1) if value.isdecimal() else None
