"""The parts of sql_mode that bear on a definition."""

from analysis.analyzer import Analyzer


def is_strict(analyzer: Analyzer) -> bool:
    return any(mode.startswith("STRICT_") for mode in analyzer.environment.sql_mode)


def refuses_zero_dates(analyzer: Analyzer) -> bool:
    return is_strict(analyzer) and "NO_ZERO_DATE" in analyzer.environment.sql_mode
