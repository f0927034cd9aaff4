"""The `scsl` command."""

import gc
import io
import os
import sys
import traceback
from _thread import interrupt_main
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from threading import Timer
from typing import Annotated

import typer

from scsl_cli.cli import data_commands, history_commands, model_commands, run_commands
from scsl_cli.cli.options import BAD_INPUT, METHOD_FAILED
from scsl_cli.common.errors import InputError, OwnCodeError
from scsl_cli.common.version import __version__

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
COMMANDS: dict[str, Callable[..., None]] = {
    "train": run_commands.train,
    "sweep": run_commands.sweep,
    "eval": run_commands.evaluate,
    "report": run_commands.report,
    "runs": history_commands.runs,
    "inspect": data_commands.inspect,
    "prepare": data_commands.prepare,
    "search": model_commands.search,
    "embed": model_commands.embed,
    "methods": model_commands.methods,
}
for _name, _command in COMMANDS.items():
    # A summary that is given is wrapped to the terminal, where one that is derived is cut off.
    app.command(_name, short_help=str(_command.__doc__).partition("\n")[0])(_command)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"scsl {__version__}")
        raise typer.Exit


@app.callback()
def _scsl(
    context: typer.Context,
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
    debug: Annotated[bool, typer.Option("--debug", hidden=True)] = False,
) -> None:
    """Cross-modal retrieval experiments: SCSL and its baselines under one protocol.

    \b
    scsl train                                              a demo
    scsl train --config voc.yaml --data features.h5         the paper's Table 2
    scsl sweep alpha --config voc.yaml --data features.h5   the effect of alpha
    """
    _import_the_runner()
    from scsl_cli.cli.output import feedback_on_stderr

    context.with_resource(feedback_on_stderr())


@cache
def _import_the_runner() -> None:
    """Import what every command needs, and keep the garbage collector from ever searching it.

    Those searches, during the imports and at the exit, would be a sixth of a small command's time.
    """
    gc.disable()
    try:
        import_module("scsl_cli.cli.output")
    finally:
        gc.freeze()
        gc.enable()


def main(
    arguments: Sequence[str] | None = None, program: typer.Typer = app, name: str = "scsl"
) -> None:
    """Run a command. Bad input gets one message and exit status 2, with no traceback."""
    # NumPy and SciPy each bring an OpenBLAS, and the idle one's threads would spin on the cores.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "18")
    if isinstance(sys.stdout, io.TextIOWrapper):  # tables hold † and users' names, in any locale
        sys.stdout.reconfigure(encoding="utf-8")
    words = sys.argv[1:] if arguments is None else list(arguments)
    try:
        with _interruptible():
            program(words, prog_name=name)
    except (InputError, OSError, MemoryError, OwnCodeError) as error:
        if "--debug" in words:
            traceback.print_exc()
        _fail(error)


@contextmanager
def _interruptible() -> Iterator[None]:
    """Send a Ctrl-C again if it lands in a finaliser, where Python drops it. h5py has many."""
    usual = sys.unraisablehook

    def hook(dropped: "sys.UnraisableHookArgs") -> None:
        if dropped.exc_type is KeyboardInterrupt:
            Timer(0.01, interrupt_main).start()
        else:
            usual(dropped)

    sys.unraisablehook = hook
    try:
        yield
    finally:
        sys.unraisablehook = usual


def _fail(error: Exception) -> None:
    message = str(error)
    if isinstance(error, OSError) and error.filename:
        message = f"{error.filename}: {error.strerror}."
    elif isinstance(error, MemoryError):
        message = f"the memory ran out. {error}"
    elif isinstance(error, OwnCodeError) and error.traceback:
        print(error.traceback, file=sys.stderr)
    print(f"error: {message}", file=sys.stderr)
    sys.exit(METHOD_FAILED if isinstance(error, OwnCodeError) else BAD_INPUT)
