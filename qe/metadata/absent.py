"""Tables about what Portico lacks. Clients query them all the same, and find them empty."""

from qe.metadata.layout import empty
from qe.metadata.tables import TABLE_KEY

_CREATED_UNDER = "CHARACTER_SET_CLIENT:word COLLATION_CONNECTION:word DATABASE_COLLATION:word"
_DATA_TYPE = """
    DATA_TYPE:text? CHARACTER_MAXIMUM_LENGTH:bigint? CHARACTER_OCTET_LENGTH:bigint?
    NUMERIC_PRECISION:position? NUMERIC_SCALE:position? DATETIME_PRECISION:position?
    CHARACTER_SET_NAME:word? COLLATION_NAME:word? DTD_IDENTIFIER:text?
"""
_SPECIFIC_KEY = "SPECIFIC_CATALOG SPECIFIC_SCHEMA SPECIFIC_NAME:word"

_INFORMATION_SCHEMA = {
    "COLUMN_STATISTICS": "SCHEMA_NAME TABLE_NAME COLUMN_NAME:word HISTOGRAM:json",
    "EVENTS": f"""
        EVENT_CATALOG EVENT_SCHEMA EVENT_NAME:word DEFINER:line TIME_ZONE EVENT_BODY:word
        EVENT_DEFINITION:text EVENT_TYPE:word EXECUTE_AT:time? INTERVAL_VALUE:word? INTERVAL_FIELD?
        SQL_MODE:line STARTS:time? ENDS:time? STATUS ON_COMPLETION:word CREATED:time
        LAST_ALTERED:time LAST_EXECUTED:time? EVENT_COMMENT:line ORIGINATOR:position
        {_CREATED_UNDER}""",
    "FILES": """
        FILE_ID:bigint? FILE_NAME:text? FILE_TYPE:word? TABLESPACE_NAME TABLE_CATALOG TABLE_SCHEMA?
        TABLE_NAME? LOGFILE_GROUP_NAME:word? LOGFILE_GROUP_NUMBER:bigint? ENGINE:word FULLTEXT_KEYS?
        DELETED_ROWS? UPDATE_COUNT? FREE_EXTENTS:bigint? TOTAL_EXTENTS:bigint? EXTENT_SIZE:bigint?
        INITIAL_SIZE:bigint? MAXIMUM_SIZE:bigint? AUTOEXTEND_SIZE:bigint? CREATION_TIME?
        LAST_UPDATE_TIME? LAST_ACCESS_TIME? RECOVER_TIME? TRANSACTION_COUNTER? VERSION:bigint?
        ROW_FORMAT:word? TABLE_ROWS? AVG_ROW_LENGTH? DATA_LENGTH? MAX_DATA_LENGTH? INDEX_LENGTH?
        DATA_FREE:bigint? CREATE_TIME? UPDATE_TIME? CHECK_TIME? CHECKSUM? STATUS:word?
        EXTRA:word?""",
    "OPTIMIZER_TRACE": """
        QUERY:text TRACE:text MISSING_BYTES_BEYOND_MAX_MEM_SIZE:int INSUFFICIENT_PRIVILEGES:int""",
    "PARAMETERS": f"""
        {_SPECIFIC_KEY} ORDINAL_POSITION:count PARAMETER_MODE? PARAMETER_NAME:word? {_DATA_TYPE}
        ROUTINE_TYPE""",
    "PROFILING": """
        QUERY_ID:int SEQ:int STATE:word DURATION:double CPU_USER:double? CPU_SYSTEM:double?
        CONTEXT_VOLUNTARY:int? CONTEXT_INVOLUNTARY:int? BLOCK_OPS_IN:int? BLOCK_OPS_OUT:int?
        MESSAGES_SENT:int? MESSAGES_RECEIVED:int? PAGE_FAULTS_MAJOR:int? PAGE_FAULTS_MINOR:int?
        SWAPS:int? SOURCE_FUNCTION:word? SOURCE_FILE:word? SOURCE_LINE:int?""",
    "RESOURCE_GROUPS": """
        RESOURCE_GROUP_NAME:word RESOURCE_GROUP_TYPE RESOURCE_GROUP_ENABLED:int VCPU_IDS:text?
        THREAD_PRIORITY:int""",
    "ROUTINES": f"""
        SPECIFIC_NAME:word ROUTINE_CATALOG ROUTINE_SCHEMA ROUTINE_NAME:word ROUTINE_TYPE
        {_DATA_TYPE} ROUTINE_BODY:word ROUTINE_DEFINITION:text? EXTERNAL_NAME? EXTERNAL_LANGUAGE
        PARAMETER_STYLE:word IS_DETERMINISTIC:word SQL_DATA_ACCESS SQL_PATH? SECURITY_TYPE
        CREATED:time LAST_ALTERED:time SQL_MODE:line ROUTINE_COMMENT:text DEFINER:line
        {_CREATED_UNDER}""",
    "ST_GEOMETRY_COLUMNS": f"""
        {TABLE_KEY} COLUMN_NAME:word? SRS_NAME:word? SRS_ID:position? GEOMETRY_TYPE_NAME:text?""",
    "ST_SPATIAL_REFERENCE_SYSTEMS": """
        SRS_NAME:word SRS_ID:position ORGANIZATION:phrase? ORGANIZATION_COORDSYS_ID:position?
        DEFINITION:text DESCRIPTION:line?""",
    "ST_UNITS_OF_MEASURE": """
        UNIT_NAME:phrase? UNIT_TYPE:word? CONVERSION_FACTOR:double? DESCRIPTION:phrase?""",
    "TABLESPACES": """
        TABLESPACE_NAME:word ENGINE:word TABLESPACE_TYPE:word? LOGFILE_GROUP_NAME:word?
        EXTENT_SIZE:count? AUTOEXTEND_SIZE:count? MAXIMUM_SIZE:count? NODEGROUP_ID:count?
        TABLESPACE_COMMENT:phrase?""",
    "TABLESPACES_EXTENSIONS": "TABLESPACE_NAME ENGINE_ATTRIBUTE:json?",
    "TRIGGERS": f"""
        TRIGGER_CATALOG TRIGGER_SCHEMA TRIGGER_NAME:word EVENT_MANIPULATION EVENT_OBJECT_CATALOG
        EVENT_OBJECT_SCHEMA EVENT_OBJECT_TABLE ACTION_ORDER:position ACTION_CONDITION?
        ACTION_STATEMENT:text ACTION_ORIENTATION:word ACTION_TIMING ACTION_REFERENCE_OLD_TABLE?
        ACTION_REFERENCE_NEW_TABLE? ACTION_REFERENCE_OLD_ROW:word ACTION_REFERENCE_NEW_ROW:word
        CREATED:time SQL_MODE:line DEFINER:line {_CREATED_UNDER}""",
    "VIEW_ROUTINE_USAGE": f"{TABLE_KEY} {_SPECIFIC_KEY}",
}
_MYSQL = {
    "func": "name ret:int dl:line type:word",
    "help_category": "help_category_id:int name:word parent_category_id:int? url:text",
    "help_keyword": "help_keyword_id:position name:word",
    "help_topic": """
        help_topic_id:position name:word help_category_id:int description:text example:text
        url:text""",
    "plugin": "name:word dl:phrase",
}

for _database, _layouts in (("information_schema", _INFORMATION_SCHEMA), ("mysql", _MYSQL)):
    for _name, _layout in _layouts.items():
        empty(_name, _layout, _database)
