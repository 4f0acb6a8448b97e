"""MySQL's complaints about windows."""

from analysis.base.errors import Er, SqlError

UNNAMED = "<unnamed window>"

_MESSAGES = {
    Er.WINDOW_NO_SUCH_WINDOW: "Window name '{}' is not defined.",
    Er.WINDOW_CIRCULARITY_IN_WINDOW_GRAPH: "There is a circularity in the window dependency graph.",
    Er.WINDOW_NO_CHILD_PARTITIONING: "A window which depends on another cannot define "
    "partitioning.",
    Er.WINDOW_NO_INHERIT_FRAME: "Window '{}' has a frame definition, so cannot be referenced by "
    "another window.",
    Er.WINDOW_NO_REDEFINE_ORDER_BY: "Window '{}' cannot be inherited since both windows contain "
    "an ORDER BY clause.",
    Er.WINDOW_DUPLICATE_NAME: "Window '{}' is defined twice.",
    Er.WINDOW_ILLEGAL_ORDER_BY: "Window '{}': ORDER BY or PARTITION BY uses legacy position "
    "indication which is not supported, use expression.",
    Er.WINDOW_NESTED_WINDOW_FUNC_USE_IN_WINDOW_SPEC: "You cannot nest a window function in the "
    "specification of window '{}'.",
    Er.WINDOW_FRAME_START_ILLEGAL: "Window '{}': frame start cannot be UNBOUNDED FOLLOWING.",
    Er.WINDOW_FRAME_END_ILLEGAL: "Window '{}': frame end cannot be UNBOUNDED PRECEDING.",
    Er.WINDOW_FRAME_ILLEGAL: "Window '{}': frame start or end is negative, NULL or of "
    "non-integral type",
    Er.WINDOW_RANGE_FRAME_ORDER_TYPE: "Window '{}' with RANGE N PRECEDING/FOLLOWING frame requires "
    "exactly one ORDER BY expression, of numeric or temporal type",
    Er.WINDOW_RANGE_FRAME_TEMPORAL_TYPE: "Window '{}' with RANGE frame has ORDER BY expression of "
    "datetime type. Only INTERVAL bound value allowed.",
    Er.WINDOW_RANGE_FRAME_NUMERIC_TYPE: "Window '{}' with RANGE frame has ORDER BY expression of "
    "numeric type, INTERVAL bound value not allowed.",
    Er.WINDOW_RANGE_BOUND_NOT_CONSTANT: "Window '{}' has a non-constant frame bound.",
    Er.WINDOW_ROWS_INTERVAL_USE: "Window '{}': INTERVAL can only be used with RANGE frames.",
}


def window_error(code: Er, name: str = UNNAMED) -> SqlError:
    return SqlError(code, _MESSAGES[code].format(name))
