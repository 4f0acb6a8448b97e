"""From the parts of CREATE TABLE to a checked `Table`, and back to text."""
