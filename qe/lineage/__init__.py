"""Lineage beyond one statement: recorded by writes, followed, and read from scripts."""
