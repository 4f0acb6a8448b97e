"""What can be read off a bound statement: its access, its lineage and its shape."""
