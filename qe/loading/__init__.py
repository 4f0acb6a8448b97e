"""Files to typed Arrow batches, for LOAD DATA, Stream Load and `portico import`."""
