"""System variables: one typed table, and its values globally and per connection."""
