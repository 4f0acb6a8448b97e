"""The ways to make a value of each sort. `<sort>` stands for a smaller expression."""

# A sort that is a choice among others.
UNIONS = {
    "exact": ["int", "int", "decimal"],
    "number": ["int", "decimal", "double"],
    "numeric": ["int", "decimal", "double", "text", "bool", "unsigned", "enum", "date"],
    "moment": ["date", "datetime", "date", "datetime", "stamp"],
    "rare": ["wide", "single", "year", "set", "enum", "bytes", "stamp", "unsigned"],
    "anything": ["plain", "rare"],
    "plain": ["int", "decimal", "double", "text", "date", "datetime", "time", "bool"],
    "key": ["int", "int", "decimal", "text", "date", "bool"],
    "shown": [
        "int",
        "decimal",
        "double",
        "text",
        "date",
        "datetime",
        "time",
        "bool",
        "json",
        "mixed",
    ],
}


def _choices(sort):
    return [
        f"IF(<bool>, <{sort}>, <{sort}>)",
        f"CASE WHEN <bool> THEN <{sort}> WHEN <bool> THEN <{sort}> END",
        f"CASE <int> WHEN <int> THEN <{sort}> ELSE <{sort}> END",
        f"COALESCE(<{sort}>, <{sort}>)",
        f"IFNULL(<{sort}>, <{sort}>)",
        f"GREATEST(<{sort}>, <{sort}>)",
        f"LEAST(<{sort}>, <{sort}>, <{sort}>)",
    ]


def _each(template, *names):
    return [template.replace("@", name) for name in names]


FORMS = {
    "bool": [
        *_each("(<@> <comparison> <@>)", "int", "exact", "number", "text", "moment", "time"),
        *_each("(<@> <comparison> <@>)", "folded", "padded", "json"),
        "(<number> <comparison> <text>)",
        "(<unsigned> <comparison> <int>)",
        # Beside a bare column of long integers, MySQL's answer depends on its plan.
        "(<long> + 0 <comparison> CONCAT(<digits>, ''))",
        "(<blank> <comparison> <moment>)",
        "(<stamp> <comparison> <changing>)",
        "(<moment> <comparison> <spelled>)",
        "(<enum> <comparison> <text>)",
        # Bare, it makes MySQL drop the unmatched rows of an outer join.
        "COALESCE((<int>, <text>) <comparison> (<exact>, <text>))",
        *_each("(<@> BETWEEN <@> AND <@>)", "number", "text", "moment", "folded"),
        *_each("(<@> IN (<@>, <@>, <@>))", "exact", "text", "date", "padded"),
        *_each("(<@> NOT IN (<@>, <@>))", "int", "number", "text"),
        *_each("(<@> LIKE <pattern>)", "text", "folded", "padded", "int"),
        "(<text> REGEXP <regexp>)",
        "(<rare> <comparison> <number>)",
        "(<bits> <comparison> <int>)",
        "(<bytes> <comparison> <text>)",
        "(<time> <comparison> <int>)",
        "(<json> <comparison> <exact> + 0)",
        "(<json> <comparison> CONVERT(<text> USING utf8mb4))",
        "(<number> IN (<text>, <number>))",
        *_each("(<bool> @ <bool>)", "AND", "OR", "XOR", "AND", "OR"),
        *_each("(NOT <@>)", "bool", "numeric"),
        *_each("(<plain> IS @)", "NULL", "NOT NULL"),
        *_each("(<numeric> IS @)", "TRUE", "NOT FALSE"),
    ],
    "int": [
        *_choices("int"),
        *_each("(<int> @ <int>)", "+", "-", "*", "DIV", "%"),
        "(<exact> DIV <exact>)",
        "(<bool> + <int>)",
        "(- <int>)",
        "NULLIF(<int>, <int>)",
        "CAST(<numeric> AS SIGNED)",
        "CAST(<unsigned> AS SIGNED)",
        *_each("@(<int>)", "ABS", "BIT_COUNT"),
        "SIGN(<number>)",
        *_each("@(<int>, <places>)", "ROUND", "TRUNCATE"),
        *_each("@(<text>)", "LENGTH", "CHAR_LENGTH", "ASCII"),
        *_each("@(<text>, <text>)", "LOCATE", "INSTR", "FIND_IN_SET"),
        "(STRCMP(<text>, <text>) + 0)",
        "FIELD(<text>, <text>, <text>)",
        *_each("@(<moment>)", "YEAR", "MONTH", "DAY", "QUARTER", "DAYOFWEEK", "WEEKDAY"),
        *_each("@(<moment>)", "DAYOFYEAR", "WEEK", "TO_DAYS", "WEEKOFYEAR"),
        *_each("@(<datetime>)", "HOUR", "MINUTE", "SECOND", "MICROSECOND"),
        *_each("@(<time>)", "HOUR", "MINUTE", "TIME_TO_SEC"),
        "DATEDIFF(<moment>, <moment>)",
        "DATEDIFF(<moment>, <blank>)",
        *_each("@(<blank>)", "MONTH", "DAY", "TO_DAYS", "DAYOFWEEK"),
        # MySQL's QUARTER of the zero date is NULL when it is shown, and 0 when it is compared.
        *_each("@(<partial>)", "MONTH", "DAY", "TO_DAYS"),
        "UNIX_TIMESTAMP(<changing>)",
        "TIMESTAMPDIFF(<clock_unit>, <moment>, <moment>)",
        "EXTRACT(<unit> FROM <moment>)",
        *_each("@(<json>)", "JSON_LENGTH", "JSON_DEPTH"),
    ],
    "unsigned": [
        *_each("(<int> @ <exact>)", "&", "|", "^"),
        *_each("(<unsigned> @ <small>)", "<<", ">>"),
        "(<unsigned> % <int>)",
        "CAST(<exact> AS UNSIGNED)",
    ],
    "decimal": [
        *_choices("decimal"),
        *_each("(<decimal> @ <exact>)", "+", "-", "*", "%"),
        "(<exact> / <exact>)",
        "(<exact> / <exact>)",
        "(- <decimal>)",
        "ABS(<decimal>)",
        "COALESCE(<int>, <decimal>)",
        "NULLIF(<decimal>, <decimal>)",
        *_each("@(<decimal>, <places>)", "ROUND", "TRUNCATE"),
        *_each("(@(<decimal>) + 0.0)", "FLOOR", "CEIL"),
        *_each("CAST(<numeric> AS DECIMAL(@))", "10,2", "5,0", "20,6"),
    ],
    "double": [
        *_choices("double"),
        *_each("(<double> @ <number>)", "+", "-", "*", "/"),
        *_each("(<text> @ <number>)", "+", "*"),
        "(- <double>)",
        "CAST(<numeric> AS DOUBLE)",
        *_each("@(<double>)", "ABS", "FLOOR", "CEIL", "ROUND", "SQRT"),
        "POW(<small>, 2)",
        "ROUND(<double>, <places>)",
    ],
    "text": [
        *_choices("text"),
        "NULLIF(<text>, <text>)",
        "CONCAT(<text>, <plain>)",
        "CONCAT_WS(<text>, <plain>, <text>)",
        "CAST(<plain> AS CHAR)",
        "COALESCE(<plain>, <text>)",
        *_each("@(<text>)", "UPPER", "LOWER", "REVERSE", "TRIM", "LTRIM", "RTRIM", "HEX", "QUOTE"),
        *_each("@(<text>, <small>)", "LEFT", "RIGHT", "SUBSTRING", "REPEAT"),
        *_each("@(<text>, <small>, <text>)", "LPAD", "RPAD"),
        "SUBSTRING(<text>, <small>, <small>)",
        "SUBSTRING_INDEX(<text>, <text>, <small>)",
        "REPLACE(<text>, <text>, <text>)",
        "INSERT(<text>, <small>, <small>, <text>)",
        "TRIM(LEADING 'a' FROM <text>)",
        "ELT(<small>, <text>, <text>)",
        "FORMAT(<exact>, <places>)",
        "DATE_FORMAT(<moment>, <format>)",
        "CONCAT(<blank>)",
        *_each("CONCAT(@(<moment>))", "DAYNAME", "MONTHNAME"),  # bare, DAYNAME is also a number
        "CONCAT(<wide>, <set>, <year>, <single>)",
    ],
    "date": [
        *_choices("date"),
        *_each("(<date> @ INTERVAL <small> <unit>)", "+", "-"),
        *_each("@(<moment>)", "DATE", "LAST_DAY"),
        *_each("CAST(<@> AS DATE)", "datetime", "spelled"),
    ],
    "datetime": [
        *_choices("datetime"),
        "(<datetime> + INTERVAL <small> <clock_unit>)",
        "DATE_SUB(<date>, INTERVAL <small> HOUR)",
        "CAST(COALESCE(<date>, <datetime>) AS DATETIME(3))",
        "ADDTIME(<datetime>, <time>)",
        *_each("CONVERT_TZ(<@>, <zone>, <zone>)", "changing", "changing", "datetime"),
        "FROM_UNIXTIME(UNIX_TIMESTAMP(<changing>) + <small> * 1800)",
        *_each("CAST(<@> AS DATETIME)", "moment", "spelled"),
    ],
    "time": [
        *_choices("time"),
        "CAST(<datetime> AS TIME)",
        "TIMEDIFF(<time>, <time>)",
        "SEC_TO_TIME(<small> * 1000)",
    ],
    # Operands of any types, in results that are only shown.
    "mixed": [
        *_each("(<anything> @ <anything>)", "+", "-", "*", "/", "%", "DIV"),
        *_each("(<wide> @ <exact>)", "+", "*", "/", "%"),
        *_each("@(<anything>, <anything>)", "COALESCE", "CONCAT"),
        "IF(<bool>, <anything>, <anything>)",
        *_each("CAST(<anything> AS @)", "SIGNED", "CHAR(4)", "BINARY", "DECIMAL(18,3)", "DOUBLE"),
        *_each("@(<anything>)", "ABS", "FLOOR", "ROUND", "LENGTH", "HEX", "UPPER", "SIGN", "-"),
        "(<bits> + <int>)",
        "<unsigned>",
    ],
    "json": [
        "JSON_EXTRACT(<json>, <path>)",
        "JSON_ARRAY(<int>, <text>)",
        "JSON_OBJECT('a', <int>, 'b', <json>)",
        "JSON_SET(<json>, '$.a', <text>)",
        "COALESCE(<json>, <json>)",
    ],
}

# Each is given with the sort of its value. None depends on the order of the rows.
AGGREGATES = [
    ("int", "COUNT(*)"),
    ("int", "COUNT(<plain>)"),
    *(("int", f"COUNT(DISTINCT <{sort}>)") for sort in ("key", "folded", "padded")),
    *((sort, f"{name}(<{sort}>)") for name in ("MIN", "MAX") for sort in UNIONS["key"]),
    *(("decimal", f"{name}(<exact>)") for name in ("SUM", "SUM", "AVG", "AVG")),
    *(("decimal", f"{name}(DISTINCT <decimal>)") for name in ("SUM", "AVG")),
    ("decimal", "SUM(<bool>)"),
    ("unsigned", "BIT_OR(<int>)"),
    ("text", "GROUP_CONCAT(DISTINCT <text> ORDER BY 1)"),
]

# Sums of floats differ in their last digits, so nothing is computed from these.
FLOAT_AGGREGATES = _each("@(<double>)", "SUM", "AVG", "MAX") + _each(
    "@(<decimal>)", "STD", "VAR_SAMP"
)

# Used with a total order of the rows.
WINDOW_FUNCTIONS = [
    *("ROW_NUMBER()", "NTILE(3)", "COUNT(<plain>)", "SUM(<exact>)", "AVG(<exact>)", "MAX(<key>)"),
    *("LAG(<plain>)", "LEAD(<int>, 2, <int>)", "FIRST_VALUE(<plain>)", "NTH_VALUE(<key>, 2)"),
]
RANKS = ["RANK()", "DENSE_RANK()", "PERCENT_RANK()", "CUME_DIST()", "COUNT(*)", "SUM(<exact>)"]
FRAMES = ["", "", "ROWS 1 PRECEDING", "ROWS BETWEEN 1 FOLLOWING AND UNBOUNDED FOLLOWING"]
