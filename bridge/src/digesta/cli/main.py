"""The entry point: it gathers the commands and turns a user's mistake into one message."""

import atexit
import gc
import importlib
import os
import pkgutil
import signal
import sys

import typer

from digesta.base.errors import InputError, NumericalError
from digesta.base.processes import THREAD_VARIABLES
from digesta.cli import commands

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)


@app.callback()
def digesta() -> None:
    """Estimate the acids and microbes of a biogas plant from its ordinary sensors."""
    from digesta.cli.console import configure_logging

    configure_logging()


for found in pkgutil.iter_modules(commands.__path__):
    module = importlib.import_module(f"{commands.__name__}.{found.name}")
    app.command()(getattr(module, found.name))


def main() -> None:
    # The matrices are small: more threads only slow them down.
    os.environ.update(dict.fromkeys(THREAD_VARIABLES, "1"))
    # Collecting among the libraries' lasting objects would slow a short command by a third.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    # As an exception, the signal lets a command remove its drafts and stop its workers.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(128 + signal.SIGTERM))
    try:
        app(prog_name="digesta")
    except (InputError, NumericalError, OSError) as error:
        print(f"digesta: {error}", file=sys.stderr)
        sys.exit(2)
