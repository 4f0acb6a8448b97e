"""Statements, functions and runners register themselves when their module is imported."""

import functools
import importlib
import pkgutil


@functools.cache
def import_all(package: str) -> None:
    path = importlib.import_module(package).__path__
    for module in pkgutil.walk_packages(path, f"{package}."):
        importlib.import_module(module.name)
