"""ALTER TABLE: its actions, what they make of a definition, and what of the rows."""
