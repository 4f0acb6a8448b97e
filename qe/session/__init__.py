"""The state of one connection, and of the statement that it is running."""
