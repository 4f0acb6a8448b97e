"""How a command fails."""


class CommandError(Exception):
    """Ends the program with its message on one line and a non-zero status."""
