"""The failure that an operator, not a client, is meant to see."""


class StartupError(Exception):
    """The server cannot start. The message is one line that names the cause."""
