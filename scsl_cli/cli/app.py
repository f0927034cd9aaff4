"""The `scsl` command."""

import io
import os
import sys
import traceback
from _thread import interrupt_main
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from threading import Timer
from typing import Annotated

import typer

from scsl_cli.cli import data_commands, model_commands, run_commands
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
app.command()(data_commands.prepare)
app.command()(run_commands.train)
app.command("eval")(run_commands.evaluate)
app.command()(run_commands.sweep)
app.command()(run_commands.report)
app.command()(model_commands.search)
app.command()(model_commands.embed)
app.command()(data_commands.inspect)
app.command()(model_commands.methods)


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

    Start with `scsl train`, which runs a demo.
    """
    from scsl_cli.cli.output import feedback_on_stderr

    context.with_resource(feedback_on_stderr())


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command. Bad input gets one message and exit status 2, with no traceback."""
    # NumPy and SciPy each bring an OpenBLAS, and the idle one's threads would spin on the cores.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "18")
    if isinstance(sys.stdout, io.TextIOWrapper):  # tables hold † and users' names, in any locale
        sys.stdout.reconfigure(encoding="utf-8")
    words = sys.argv[1:] if arguments is None else list(arguments)
    try:
        with _interruptible():
            app(words, prog_name="scsl")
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
