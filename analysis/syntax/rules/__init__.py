"""The grammar of expressions, types and queries: functions that read from a Parser."""
