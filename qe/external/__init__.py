"""Catalogs other than the internal one: finding them, and moving rows to and from them."""
