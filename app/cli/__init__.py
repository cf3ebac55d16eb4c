"""The `trevite` command. Each module here is one subcommand, and imports its heavy parts when it runs."""

import atexit
import gc
import importlib
import pkgutil
import sys

import typer

NOT_COMMANDS = {"options"}
BAD_INPUT = 2


def build() -> typer.Typer:
    app = typer.Typer(
        help="Train, evaluate and serve agents for Stop, Giardino fiorito, Salta cavallo and Manaccia.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
    )
    app.callback()(_root)
    for module in pkgutil.iter_modules(__path__):
        if module.name not in NOT_COMMANDS:
            app.command(module.name)(importlib.import_module(f"{__name__}.{module.name}").command)
    return app


def _show_version(wanted: bool) -> None:
    if wanted:
        print(importlib.import_module("trevite").__version__)
        raise typer.Exit


def _root(
    version: bool = typer.Option(False, "--version", help="Print the version.", callback=_show_version),
) -> None:
    """Holds the options that come before a subcommand."""


def main() -> None:
    atexit.register(gc.freeze)  # a last collection over torch's and Numba's objects would take over a second
    try:
        build()(prog_name="trevite")
    except ValueError as error:
        from trevite.common.errors import InputError

        if not isinstance(error, InputError):
            raise
        print(f"error: {error}", file=sys.stderr)
        sys.exit(BAD_INPUT)
    except OSError as error:
        if error.filename is None:
            raise
        print(f"error: cannot use {str(error.filename)[:200]}: {error.strerror}", file=sys.stderr)
        sys.exit(BAD_INPUT)
