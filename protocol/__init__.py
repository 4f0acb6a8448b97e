"""The MySQL wire: framing, login, commands and row encoding. Knows no SQL."""
