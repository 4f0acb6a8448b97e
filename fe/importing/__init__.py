"""`portico import`: works out what a file holds, and loads it through LOAD DATA."""
