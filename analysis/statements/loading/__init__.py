"""LOAD DATA, which is also the statement behind a Stream Load."""
