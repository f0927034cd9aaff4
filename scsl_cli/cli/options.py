"""The options that several commands share, the requests made of them, and the exit statuses."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

if TYPE_CHECKING:
    from scsl_cli.experiments.job import Request

METHOD_FAILED, BAD_INPUT, CHECK_FAILED = 1, 2, 3
CONFIG_HELP = "A YAML file: here, in ./configs, or packaged. Default: the demo."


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
        help=CONFIG_HELP,
    ),
]
ConfigNames = Annotated[
    list[str] | None,
    Option(
        "--config",
        "-c",
        metavar="FILE",
        help=f"{CONFIG_HELP} Repeat it for several datasets.",
    ),
]
Overrides = Annotated[
    list[str] | None,
    Option(
        "--set", metavar="KEY=VALUE", help="Change a key of the config, as in seed=1. Repeatable."
    ),
]
MethodNames = Annotated[
    list[str] | None,
    Option(
        "--method",
        "-m",
        metavar="NAME",
        help="Run only this row, variant or built-in method. `subspace`, `hashing` and `deep` each "
        "add a family, and `all` every method. Repeatable.",
    ),
]
MethodName = Annotated[
    str | None, Option("--method", "-m", metavar="NAME", help="The row whose model to use.")
]
OutputFormat = Annotated[
    Format,
    Option("--format", "-f", metavar="|".join(Format), case_sensitive=False, help="How to print."),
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
    bool | None,
    Option(
        "--tune/--no-tune",
        show_default=False,
        help="Turn cross-validation on or off for every row.",
    ),
]
Download = Annotated[
    bool, Option("--download", help="First fetch the files that the config lists.")
]
AllowCode = Annotated[
    bool, Option("--allow-code", help="Let the config run the Python code that it names.")
]
Debug = Annotated[bool, Option("--debug", help="Show the traceback of any error.")]
Fresh = Annotated[bool, Option("--fresh", help="Compute again what the run folder already holds.")]
Jobs = Annotated[
    int,
    Option("--jobs", "-j", metavar="N", help="Run in so many processes; -1 for one for each core."),
]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="Run on the Dask cluster at this address.")
]
Tolerance = Annotated[
    float | None,
    Option(
        metavar="TOLERANCE",
        help="Exit with status 3 if a score is further than this from the published one.",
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
