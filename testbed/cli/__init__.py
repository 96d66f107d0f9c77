"""The `testbed` command. Each subcommand is the `command` of the module with its name."""

import atexit
import gc
import pkgutil
from collections import UserDict
from importlib import import_module
from typing import Any

import click

from testbed.errors import InputError, RunError

_NAMES = [found.name for found in pkgutil.iter_modules(__path__) if found.name[0] != "_"]


class _Commands(UserDict[str, Any]):
    """Imports a command only when it is asked for."""

    def __getitem__(self, name: str) -> Any:
        return import_module(super().__getitem__(name)).command


class _Main(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (click.ClickException, click.exceptions.Exit, click.Abort, BrokenPipeError):
            raise
        except KeyboardInterrupt:
            click.echo("Interrupted.", err=True)
            ctx.exit(130)
        except Exception as error:
            if ctx.params["debug"]:
                raise
            expected = isinstance(error, InputError | RunError | OSError)
            message = error if expected else f"{error!r} (`testbed --debug ...` shows where)"
            click.echo(f"Error: {message}", err=True)
            ctx.exit(2 if isinstance(error, InputError) else 1)


@click.group(
    cls=_Main,
    commands=_Commands({name: f"{__name__}.{name}" for name in _NAMES}),
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="topo-testbed")
@click.option("--debug", is_flag=True, help="Show tracebacks.")
def main(debug: bool) -> None:
    """Compare network topologies by experiment."""
    # Loading the libraries makes many objects and no garbage. Searching them for it, then and at
    # exit, would take a third of a short command's time.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
