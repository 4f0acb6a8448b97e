"""The tables that generated queries read, and the values in them and in the queries."""

import random

from tests.harness.reference_mysql import ZONES

# For each sort of value: the columns that hold it, and some literals.
COLUMNS = {
    "int": {"i": "INT", "k": "TINYINT", "b": "BIGINT"},
    "unsigned": {"u": "INT UNSIGNED"},
    "decimal": {"d": "DECIMAL(8,2)", "e": "DECIMAL(12,5)"},
    "double": {"f": "DOUBLE"},
    "text": {"s": "VARCHAR(24)", "c": "CHAR(24)"},
    "folded": {"ci": "VARCHAR(12) COLLATE utf8mb4_0900_ai_ci"},
    "padded": {"gen": "VARCHAR(12) COLLATE utf8mb4_general_ci"},
    "enum": {"en": "ENUM('low','high','mid')"},
    "date": {"da": "DATE"},
    "datetime": {"dt": "DATETIME", "df": "DATETIME(3)"},
    "time": {"t": "TIME"},
    "json": {"j": "JSON"},
    "wide": {"w": "DECIMAL(24,9)"},
    "single": {"fl": "FLOAT"},
    "year": {"y": "YEAR"},
    "bits": {"bt": "BIT(6)"},
    "set": {"st": "SET('a','b','c')"},
    "bytes": {"vb": "VARBINARY(12)"},
    "stamp": {"ts": "TIMESTAMP(1) NULL"},
    "changing": {"lo": "DATETIME"},  # around a change of some zone's clocks
    "long": {"lg": "BIGINT"},
    "digits": {"dg": "VARCHAR(24)"},
    "blank": {"zd": "DATE", "zt": "DATETIME"},  # often the zero date
}

_WORDS = ["a", "A", "á", "ab", "AB", "b", "a ", "Éa", "ea", "", "z"]
_TEXTS = [*_WORDS, "abc", "a,b,c", " x y ", "12", "-3.5", "7up", "1e2", "0", "a%", "a_c", "日本語"]
_DAYS = ["2024-02-29", "2024-01-31", "2023-12-31", "2024-01-01", "1999-03-07", "2021-01-03"]
_CLOCKS = ["00:00:00", "23:59:59", "12:30:45", "01:02:03"]
_CHANGES = [
    f"{day} {clock}"
    for day in ("2024-03-10", "2024-03-31", "2024-10-06", "2024-10-27", "2024-11-03")
    for clock in (
        "00:59:59",
        "01:00:00",
        "01:30:00",
        "02:00:00",
        "02:15:00",
        "03:00:00",
        "06:30:00",
    )
]
_ZONES = ["+00:00", *ZONES]
_LONG = [str(sign * (179 * 10**16 + last)) for sign in (1, -1) for last in (1, 2, 3)] + ["7"]
_DOCUMENTS = ['{"a": 1, "b": [1, 2]}', '{"a": "x"}', "[1, 2.5, null]", "3", '"ab"', "true", "[]"]


def _quoted(values):
    return [f"'{value}'" for value in values]


LITERALS = {
    "int": ["0", "1", "2", "3", "-1", "-2", "5", "7", "10", "12", "-45", "100"],
    "unsigned": ["0", "1", "3", "200"],
    "decimal": ["0.00", "0.5", "1.50", "-2.5", "2.25", "-0.05", "10.0", "99.99", "3.125", "-17.45"],
    "double": ["0e0", "1e0", "0.5e0", "-2.5e0", "1.25e1", "3e0", "-0.125e0", "1e3"],
    "text": _quoted(_TEXTS),
    "folded": _quoted(_WORDS),
    "padded": _quoted(_WORDS),
    "enum": _quoted(["low", "high", "mid"]),
    "date": [f"DATE '{day}'" for day in _DAYS],
    "datetime": [f"TIMESTAMP '{day} {clock}'" for day in _DAYS for clock in _CLOCKS],
    "time": [f"TIME '{clock}'" for clock in [*_CLOCKS, "-01:30:00", "100:00:01"]],
    "json": [f"CAST('{document}' AS JSON)" for document in _DOCUMENTS],
    "wide": ["123456789012.345678901", "-0.000000007", "1.000000001", "98765.4321"],
    "single": ["1.1e0", "0.25e0", "-3e0", "1234567e0"],
    "year": ["2024", "1999", "2021"],
    "bits": ["0", "1", "7", "49"],
    "set": _quoted(["", "a", "a,b,c", "b,c"]),
    "bytes": [f"_binary '{word}'" for word in ("a", "A", "ab", "", "12", "a ")],
    "stamp": [f"TIMESTAMP '{day} 12:30:45.5'" for day in _DAYS],
    "changing": [f"TIMESTAMP '{moment}'" for moment in _CHANGES],
    "long": _LONG,
    "digits": _quoted(_LONG),
    "blank": ["DATE '2024-02-29'", "DATE '1999-03-07'"],
    # Only ever literals
    "zone": _quoted(_ZONES),
    "partial": [
        "0",
        "20240500",
        *_quoted(["2024-05-00", "2024-00-00", "0000-00-00", "0000-06-15"]),
    ],
    "small": ["0", "1", "2", "3", "-1", "-2", "5"],
    "places": ["0", "1", "2", "-1", "3"],
    "pattern": _quoted(["a%", "%b%", "_", "%", "a_c", "a\\%", "__", "%A", "1%"]),
    "regexp": _quoted(["^a", "[0-9]+", "b|c", "a.c", "^$", "[[:alpha:]]{2}"]),
    "spelled": _quoted([*_DAYS, "2024-1-1", "20240229", "2023-12-31 23:59:59"]),
    "path": _quoted(["$.a", "$[0]", "$.b[1]", "$", "$.z"]),
    "format": _quoted(["%Y-%m-%d", "%H:%i:%s.%f", "%W %M %D", "%y%j %U %u", "%x-%v %a %b %e %r"]),
    "unit": ["DAY", "WEEK", "MONTH", "QUARTER", "YEAR"],
    "clock_unit": ["SECOND", "MINUTE", "HOUR", "DAY", "MONTH"],
    "comparison": ["=", "<>", "<", "<=", ">", ">=", "<=>"],
}
_WIDER = {
    "i": ["2147483647", "-2147483648", "1000"],
    "b": ["4000000000", "-123456789012"],
    "e": ["0.00001", "1234.56789", "-0.33333"],
    "df": ["'2024-02-29 23:59:59.999'", "'2024-01-01 00:00:00.500'"],
    "ts": _quoted(["2024-03-10 01:59:59.5", "2024-03-31 03:00:00", "2024-11-03 01:30:00"]),
    "zd": ["'0000-00-00'"] * 2,
    "zt": ["'0000-00-00'"] * 2,
}
TABLES = {"t1": 12, "t2": 7, "t3": 3}


def setup(seed):
    """The statements that make and fill the tables. About one value in six is NULL.

    They also choose the connection's time zone.
    """
    chance = random.Random(seed)
    columns = [(sort, *each) for sort, named in COLUMNS.items() for each in named.items()]

    def value(sort, name):
        return (
            "NULL"
            if chance.random() < 0.17
            else chance.choice(LITERALS[sort] + _WIDER.get(name, []))
        )

    yield f"SET time_zone = '{_ZONES[(seed + 1) % len(_ZONES)]}'"
    yield "CREATE TABLE keyed (id BIGINT PRIMARY KEY)"
    yield "INSERT INTO keyed VALUES " + ", ".join(f"({number})" for number in _LONG)
    yield "SET @mode = @@sql_mode, sql_mode = 'STRICT_TRANS_TABLES'"  # which takes zero dates
    for table, size in TABLES.items():
        definitions = ", ".join(f"{name} {type}" for _, name, type in columns)
        yield f"CREATE TABLE {table} (id INT NOT NULL, {definitions})"
        rows = (", ".join(value(sort, name) for sort, name, _ in columns) for _ in range(size))
        yield f"INSERT INTO {table} VALUES " + ", ".join(
            f"({id}, {row})" for id, row in enumerate(rows, 1)
        )
    yield "SET sql_mode = @mode"
