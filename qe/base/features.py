"""The packages whose runners and system tables register themselves."""

from analysis.base.discovery import import_all

_FEATURES = "audit backup control ddl dml explain lineage loading metadata security"


def import_features() -> None:
    for name in _FEATURES.split():
        import_all(f"qe.{name}")
