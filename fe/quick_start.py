"""Keeps libraries from loading, at start-up, optional companions that the server never uses."""

import importlib
import sys
from importlib.abc import MetaPathFinder


class _Without(MetaPathFinder):
    def find_spec(self, name: str, *_: object, **__: object) -> None:
        if name in ("pandas", "rich"):
            raise ModuleNotFoundError(name)


def import_libraries_alone() -> None:
    """Each looks for its companion once, which costs a quarter of a second if it is installed."""
    sys.meta_path.insert(0, finder := _Without())
    try:
        importlib.import_module("structlog")
        importlib.import_module("pyarrow").array([0])
    finally:
        sys.meta_path.remove(finder)
