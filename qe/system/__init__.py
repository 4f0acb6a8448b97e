"""Read-only tables whose rows come from the server itself."""
