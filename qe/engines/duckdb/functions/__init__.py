"""DuckDB's SQL for each primitive. A module here is found by its `PRIMITIVES` table."""
