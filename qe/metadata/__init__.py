"""The tables that describe the catalog and the server. SHOW reads the same rows."""
