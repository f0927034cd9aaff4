"""The `scsl` command."""

import io
import os
import sys
from collections.abc import Sequence
from typing import Annotated

import typer

from scsl_cli import __version__
from scsl_cli.cli import data_commands, model_commands, run_commands
from scsl_cli.cli.options import BAD_INPUT
from scsl_cli.common.errors import InputError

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
) -> None:
    """Cross-modal retrieval experiments: SCSL and its baselines under one protocol.

    Start with `scsl train`, which runs a demo.
    """
    from scsl_cli.cli.output import feedback_on_stderr

    context.with_resource(feedback_on_stderr())


def main(arguments: Sequence[str] | None = None) -> None:
    # NumPy and SciPy each bring an OpenBLAS, and the idle one's threads would spin on the cores.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "18")
    if isinstance(sys.stdout, io.TextIOWrapper):  # tables hold † and users' names, in any locale
        sys.stdout.reconfigure(encoding="utf-8")
    try:
        app(arguments, prog_name="scsl")
    except InputError as error:
        _fail(str(error))
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}." if error.filename else str(error))


def _fail(message: str) -> None:
    print(f"error: {message}", file=sys.stderr)
    sys.exit(BAD_INPUT)
