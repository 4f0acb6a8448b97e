"""The engine's failures as MySQL's errors. Its messages quote our SQL, so none is passed on."""

from __future__ import annotations

import functools
import re

import structlog

from analysis.base.errors import Er, SqlError

# A failure inside a stream is an OSError, so the kind is read from the message, not the class.
_KIND = re.compile(r"(?:([A-Za-z ]+?) Error|INTERRUPT): ?")
_TAG = re.compile(
    r"(?:Python exception occurred while executing the UDF: )?(?:ValueError: )?"
    r"portico:(\d+):(.*?)(?:\n\nAt:\n.*)?",
    re.DOTALL,
)
_NO_ROOM = re.compile(r"No space left on device|File too large|Disk quota exceeded")
_NO_MEMORY = re.compile(r"Failed to commit: (?:failed to pin|(?:failed to|could not) allocate)")
_ENGINE_TYPE = re.compile(r"\b(?:U?INT\d+|U?BIGINT|U?HUGEINT|DECIMAL|DOUBLE|FLOAT)\b")
_TYPE_NAMES = {
    "UINT64": "BIGINT UNSIGNED",
    "UBIGINT": "BIGINT UNSIGNED",
    "INT128": "DECIMAL",
    "HUGEINT": "DECIMAL",
    "DECIMAL": "DECIMAL",
    "DOUBLE": "DOUBLE",
    "FLOAT": "FLOAT",
}
_MISSING_OBJECT = ("Catalog", "Binder")


@functools.cache
def code_numbered(number: int) -> Er:
    return next((code for code in Er if code.number == number), Er.UNKNOWN_ERROR)


def interrupted() -> SqlError:
    return SqlError(Er.QUERY_INTERRUPTED, "Query execution was interrupted")


def read_only_transaction() -> SqlError:
    message = "Cannot execute statement in a READ ONLY transaction."
    return SqlError(Er.CANT_EXECUTE_IN_READ_ONLY_TRANSACTION, message)


def disk_full() -> SqlError:
    return SqlError(Er.DISK_FULL_NOWAIT, "The disk is full: there is no room in the data folder")


def is_fatal(error: BaseException) -> bool:
    """Whether the engine refuses all further work until its file is opened again."""
    return _split(error)[0] in ("FATAL", "INTERNAL")


def names_missing_object(error: BaseException) -> bool:
    return _split(error)[0] in _MISSING_OBJECT


def sql_error(error: BaseException) -> SqlError:
    kind, detail = _split(error)
    if tag := _TAG.fullmatch(detail):
        return SqlError(code_numbered(int(tag[1])), tag[2])
    if kind == "INTERRUPT":
        return interrupted()
    if kind == "Out of Memory" or (kind == "TransactionContext" and _NO_MEMORY.match(detail)):
        return _out_of_memory(detail)
    if kind == "Out of Range" or (kind == "Conversion" and _ENGINE_TYPE.search(detail)):
        return _out_of_range(detail)
    if kind == "Conversion":
        return SqlError(Er.TRUNCATED_WRONG_VALUE, "A value is not valid for its type")
    if detail.startswith("More than one row returned by a subquery"):
        return SqlError(Er.SUBQUERY_NO_1_ROW, "Subquery returns more than 1 row")
    if detail.startswith("Max expression depth"):
        return SqlError(Er.STACK_OVERRUN_NEED_MORE, "The statement is nested too deeply")
    structlog.get_logger().error("engine error", kind=kind, detail=detail.partition("\n")[0])
    if _NO_ROOM.search(detail):
        return disk_full()
    if kind in ("IO", "FATAL", "Connection", "TransactionContext"):
        return SqlError(Er.GET_ERRNO, "The storage engine failed; see the server's log")
    message = f"The engine could not run the statement ({kind} error); see the server's log"
    return SqlError(Er.INTERNAL_ERROR, message)


def _split(error: BaseException) -> tuple[str, str]:
    """The innermost kind that the message starts with, and the rest of it."""
    kind, detail = "Unknown", str(error)
    while kind != "FATAL" and (prefix := _KIND.match(detail)):
        kind, detail = prefix[1] or "INTERRUPT", detail[prefix.end() :]
    return kind, detail


def _out_of_memory(detail: str) -> SqlError:
    if "max_temp_directory_size" in detail:
        message = "The statement needs more temporary disk space than engine_temp_limit_mb allows"
        return SqlError(Er.RECORD_FILE_FULL, message)
    message = "Out of memory: the statement needs more than engine_memory_limit_mb allows"
    return SqlError(Er.OUT_OF_RESOURCES, message)


def _out_of_range(detail: str) -> SqlError:
    types = _ENGINE_TYPE.findall(detail.partition("\n")[0])
    subject = f"{_TYPE_NAMES.get(types[-1], 'BIGINT')} value" if types else "Value"
    return SqlError(Er.DATA_OUT_OF_RANGE, f"{subject} is out of range")
