"""The clauses of one SELECT, a module for each."""
