"""The `portico` command."""

import importlib
import pkgutil
import sys
from typing import Annotated

import typer

from fe import commands
from fe.errors import CommandError
from qe.version import VERSION


def main() -> None:
    app = typer.Typer(
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["--help"]},
    )
    app.callback()(_portico)
    for name, module in _wanted_commands(sys.argv[1:]).items():
        app.command(name)(importlib.import_module(module).command)
    try:
        app(prog_name="portico")
    except CommandError as error:
        sys.exit(f"portico: {error}")


def _wanted_commands(arguments: list[str]) -> dict[str, str]:
    """Only the command that is named, so that none pays for another's imports."""
    modules = {
        found.name.rstrip("_"): f"{commands.__name__}.{found.name}"
        for found in pkgutil.iter_modules(commands.__path__)
    }
    if arguments and arguments[0] in modules:
        return {arguments[0]: modules[arguments[0]]}
    return modules


def _print_version(asked: bool) -> None:
    if asked:
        print(f"portico {VERSION}")
        raise typer.Exit


def _portico(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version.")
    ] = False,
) -> None:
    """An analytic SQL server that speaks MySQL's protocol."""
