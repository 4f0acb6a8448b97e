"""The audit log: writing it, keeping its files, and reviewing it."""
