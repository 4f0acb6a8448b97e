"""SQL as it is meant: every name resolved, every type known, every conversion explicit."""
