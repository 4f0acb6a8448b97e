"""Running statements: connections, the catalog, accounts, audit and the engines."""
