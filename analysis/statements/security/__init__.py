"""Statements about accounts, roles, grants and block rules."""
