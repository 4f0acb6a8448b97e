"""Data definition: databases, tables, indexes, views, partitions and the recycle bin."""
