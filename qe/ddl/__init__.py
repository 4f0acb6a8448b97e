"""Statements that define databases, tables and catalogs, and the chores that go with them."""
