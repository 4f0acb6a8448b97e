"""Read-only pages for reviewing the audit log and lineage, rendered on the server."""
