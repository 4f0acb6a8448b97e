"""SQL as it was written: splitting, tokens, the syntax tree, its grammar and its printer."""
