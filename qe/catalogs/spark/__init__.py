"""The catalog of a Spark cluster. It needs the extra `spark`."""
