"""A copy of the data folder, taken while the server runs."""
