"""Runs the statements about accounts, roles, grants and block rules."""
