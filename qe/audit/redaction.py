"""Error messages for a log that may hold no literal."""

from analysis.base.errors import Er

_NAMES = {code.number: code.name for code in Er}
# These name accounts, tables and columns. Any other may quote a value, and in any form.
_WITHOUT_VALUES = {
    code.number
    for code in (
        Er.ACCESS_DENIED_ERROR,
        Er.ACCOUNT_HAS_BEEN_LOCKED,
        Er.BAD_DB_ERROR,
        Er.BAD_NULL_ERROR,
        Er.DBACCESS_DENIED_ERROR,
        Er.ERROR_ON_WRITE,
        Er.LOCK_DEADLOCK,
        Er.LOCK_WAIT_TIMEOUT,
        Er.NO_DB_ERROR,
        Er.NO_SUCH_TABLE,
        Er.QUERY_INTERRUPTED,
        Er.QUERY_TIMEOUT,
        Er.SPECIFIC_ACCESS_DENIED_ERROR,
        Er.TABLEACCESS_DENIED_ERROR,
        Er.TABLE_EXISTS_ERROR,
        Er.VIEW_INVALID,
    )
}


def message_without_values(number: int, message: str) -> str:
    return message if number in _WITHOUT_VALUES else f"ER_{_NAMES.get(number, number)}"
