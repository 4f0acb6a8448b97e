"""The differences from MySQL that docs/sql.md lists and that generated queries can meet."""


def documented(sql, expected, actual):
    """Which known difference explains two outcomes, if one does."""
    return
