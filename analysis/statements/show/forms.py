"""Each form of SHOW that lists a system table: which table, and how its columns are labelled."""

from dataclasses import dataclass
from enum import Enum, auto


class Subject(Enum):
    """What FROM names."""

    NOTHING = auto()
    CATALOG = auto()
    DATABASE = auto()
    TABLE = auto()


@dataclass(frozen=True, slots=True)
class Form:
    table: str
    labels: str  # `label=COLUMN`, or one word for both, with commas between
    subject: Subject = Subject.NOTHING
    like: int | None = 0  # the column that LIKE tests
    where: bool = True
    database: str = "information_schema"

    @property
    def columns(self) -> list[tuple[str, str]]:
        pairs = (item.strip().partition("=") for item in self.labels.split(","))
        return [(label, column or label) for label, _, column in pairs]


def _variables(table: str) -> Form:
    return Form(table, "Variable_name, Value=VARIABLE_VALUE", database="performance_schema")


_CREATED_UNDER = "character_set_client, collation_connection, Database Collation=DATABASE_COLLATION"
_KEY = "Null=IS_NULLABLE, Key=COLUMN_KEY, Default=COLUMN_DEFAULT, Extra"
_PROCESSES = Form(
    "PROCESSLIST", "Id, User, Host, db, Command, Time, State, Info", like=None, where=False
)
_ROUTINES = Form(
    "ROUTINES",
    f"""Db=ROUTINE_SCHEMA, Name=ROUTINE_NAME, Type=ROUTINE_TYPE, Language=EXTERNAL_LANGUAGE,
    Definer, Modified=LAST_ALTERED, Created, Security_type, Comment=ROUTINE_COMMENT,
    {_CREATED_UNDER}""",
    like=1,
)

# In a label, {database} is the database's name, and {like} the pattern in parentheses.
FORMS = {
    "CHARACTER SET": Form(
        "CHARACTER_SETS",
        "Charset=CHARACTER_SET_NAME, Description, Default collation=DEFAULT_COLLATE_NAME, Maxlen",
    ),
    "COLLATION": Form(
        "COLLATIONS",
        """Collation=COLLATION_NAME, Charset=CHARACTER_SET_NAME, Id, Default=IS_DEFAULT,
        Compiled=IS_COMPILED, Sortlen, Pad_attribute""",
    ),
    "COLUMNS": Form("COLUMNS", f"Field=COLUMN_NAME, Type=COLUMN_TYPE, {_KEY}", Subject.TABLE),
    "FULL COLUMNS": Form(
        "COLUMNS",
        f"""Field=COLUMN_NAME, Type=COLUMN_TYPE, Collation=COLLATION_NAME, {_KEY}, Privileges,
        Comment=COLUMN_COMMENT""",
        Subject.TABLE,
    ),
    "DATABASES": Form("SCHEMATA", "Database{like}=SCHEMA_NAME", Subject.CATALOG),
    "ENGINES": Form(
        "ENGINES", "Engine, Support, Comment, Transactions, XA, Savepoints", like=None, where=False
    ),
    "EVENTS": Form(
        "EVENTS",
        f"""Db=EVENT_SCHEMA, Name=EVENT_NAME, Definer, Time zone=TIME_ZONE, Type=EVENT_TYPE,
        Execute at=EXECUTE_AT, Interval value=INTERVAL_VALUE, Interval field=INTERVAL_FIELD,
        Starts, Ends, Status, Originator, {_CREATED_UNDER}""",
        Subject.DATABASE,
        like=1,
    ),
    "FUNCTION STATUS": _ROUTINES,
    "PROCEDURE STATUS": _ROUTINES,
    "INDEX": Form(
        "STATISTICS",
        """Table=TABLE_NAME, Non_unique, Key_name=INDEX_NAME, Seq_in_index, Column_name, Collation,
        Cardinality, Sub_part, Packed, Null=NULLABLE, Index_type, Comment, Index_comment,
        Visible=IS_VISIBLE, Expression""",
        Subject.TABLE,
        like=None,
    ),
    "PLUGINS": Form(
        "PLUGINS",
        """Name=PLUGIN_NAME, Status=PLUGIN_STATUS, Type=PLUGIN_TYPE, Library=PLUGIN_LIBRARY,
        License=PLUGIN_LICENSE""",
        like=None,
        where=False,
    ),
    "PROCESSLIST": _PROCESSES,
    "FULL PROCESSLIST": _PROCESSES,
    "PROFILES": Form("PROFILING", "Query_ID, Duration, Query=STATE", like=None, where=False),
    "STATUS": _variables("session_status"),
    "GLOBAL STATUS": _variables("global_status"),
    "TABLES": Form("TABLES", "Tables_in_{database}{like}=TABLE_NAME", Subject.DATABASE),
    "FULL TABLES": Form(
        "TABLES", "Tables_in_{database}{like}=TABLE_NAME, Table_type", Subject.DATABASE
    ),
    "TABLE STATUS": Form(
        "TABLES",
        """Name=TABLE_NAME, Engine, Version, Row_format, Rows=TABLE_ROWS, Avg_row_length,
        Data_length, Max_data_length, Index_length, Data_free, Auto_increment, Create_time,
        Update_time, Check_time, Collation=TABLE_COLLATION, Checksum, Create_options,
        Comment=TABLE_COMMENT""",
        Subject.DATABASE,
    ),
    "TRIGGERS": Form(
        "TRIGGERS",
        f"""Trigger=TRIGGER_NAME, Event=EVENT_MANIPULATION, Table=EVENT_OBJECT_TABLE,
        Statement=ACTION_STATEMENT, Timing=ACTION_TIMING, Created, sql_mode, Definer,
        {_CREATED_UNDER}""",
        Subject.DATABASE,
        like=2,
    ),
    "VARIABLES": _variables("session_variables"),
    "GLOBAL VARIABLES": _variables("global_variables"),
    "WORKLOAD GROUPS": Form(
        "WORKLOAD_GROUPS",
        """Id, Name, max_concurrency, max_queue_size, queue_timeout, running_query_num,
        waiting_query_num""",
        like=1,
    ),
}
