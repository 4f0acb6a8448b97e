"""Type rules of operators and functions."""
