"""From the syntax tree to the bound tree: namespaces, scopes and clauses."""
