"""Explicit nodes for the conversions that MySQL makes silently."""
