"""The options that several commands share, the requests made of them, and the exit statuses."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

if TYPE_CHECKING:
    from scsl_cli.experiments.job import Request

METHOD_FAILED, BAD_INPUT, CHECK_FAILED = 1, 2, 3


class Format(StrEnum):
    table = "table"
    json = "json"
    csv = "csv"
    markdown = "markdown"
    latex = "latex"
    html = "html"


class ScoredOn(StrEnum):
    test = "test"
    folds = "folds"


ConfigName = Annotated[
    str | None,
    Option(
        "--config",
        "-c",
        metavar="FILE",
        help="As given, in ./configs, or packaged. Default: the demo.",
    ),
]
ConfigNames = Annotated[
    list[str] | None,
    Option(
        "--config",
        "-c",
        metavar="FILE",
        help="As given, in ./configs, or packaged; one for each dataset. Default: the demo.",
    ),
]
Overrides = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="Override a config key. Repeatable."),
]
MethodNames = Annotated[
    list[str] | None,
    Option("--method", "-m", metavar="NAME", help="A row, any method, or all. Repeatable."),
]
MethodName = Annotated[
    str | None, Option("--method", "-m", metavar="NAME", help="The saved model.")
]
OutputFormat = Annotated[
    Format, Option("--format", "-f", case_sensitive=False, help="How to print.")
]
DataFile = Annotated[
    str | None,
    Option("--data", metavar="FILE", help="Use the features in this HDF5 file, not the config's."),
]
RunId = Annotated[
    str | None,
    Option(
        "--run", metavar="ID", help="Use this recorded run, or latest. It is never fitted again."
    ),
]
Synthetic = Annotated[bool, Option("--synthetic", help="Use generated data of the config's shape.")]
Tune = Annotated[
    bool | None, Option("--tune/--no-tune", show_default=False, help="Set tune on every method.")
]
Download = Annotated[bool, Option("--download", help="Fetch dataset.download first.")]
AllowCode = Annotated[
    bool, Option("--allow-code", help="Let the config run the Python code that it names.")
]
Debug = Annotated[bool, Option("--debug", help="Show the traceback of any error.")]
Fresh = Annotated[bool, Option("--fresh", help="Compute again what the run folder already holds.")]
Jobs = Annotated[
    int, Option("--jobs", "-j", metavar="N", help="Local processes; -1 for one a core.")
]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="Run on the Dask cluster at this address.")
]
Tolerance = Annotated[
    float | None,
    Option(
        metavar="TOLERANCE", help="Exit 3 if a figure is further than this from the published one."
    ),
]
Against = Annotated[
    Path | None, Option(metavar="FILE", help="Make --check compare with a recorded results.json.")
]


def requests_for(
    configs: list[str] | str | None,
    overrides: list[str] | None,
    methods: list[str] | None,
    **options: Any,
) -> "list[Request]":
    """Return a request for each --config, or for the demo. `options` are `Request`'s fields."""
    from scsl_cli.config.loading import ConfigFile, Override
    from scsl_cli.experiments.job import Request

    names: Any = configs if isinstance(configs, list) and configs else [configs or None]
    parsed = [Override.from_text(text) for text in overrides or ()]
    return [Request(ConfigFile.read(name), parsed, methods or (), **options) for name in names]
