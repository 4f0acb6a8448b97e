"""EXPLAIN: a tree for each stage of compiling a statement."""
