"""From SQL text to a bound statement. Does no I/O and knows no engine."""
