"""The commands about one model or method: search, embed and methods."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from scsl_cli.cli.options import (
    AllowCode,
    ConfigName,
    DataFile,
    Debug,
    Format,
    MethodName,
    OutputFormat,
    Overrides,
    RunId,
    Synthetic,
    requests_for,
)
from scsl_cli.common.errors import InputError
from scsl_cli.methods.registry import METHOD_NAMES

DEFAULT_TO_SEARCH = ("ppr", "scsl")
DEFAULT_TO_EMBED = ("scsl",)


def search(
    config: ConfigName = None,
    text: Annotated[
        str | None, Option(metavar="WORDS", help="Query with free text or tags.")
    ] = None,
    image: Annotated[Path | None, Option(metavar="FILE", help="Query with an image.")] = None,
    item: Annotated[
        str | None, Option(metavar="ID", help="Query with an item of the dataset.")
    ] = None,
    source: Annotated[
        str | None, Option("--from", metavar="VIEW", help="The item's view. Default: the first.")
    ] = None,
    target: Annotated[
        str | None, Option("--to", metavar="VIEW", help="The view to search. Default: another.")
    ] = None,
    split: Annotated[
        str | None, Option(metavar="NAME", help="The split to search. Default: gallery, or test.")
    ] = None,
    top: Annotated[int, Option("--top", "-k", min=1, metavar="K", help="How many to list.")] = 10,
    overrides: Overrides = None,
    method: MethodName = None,
    data: DataFile = None,
    run: RunId = None,
    form: OutputFormat = Format.table,
    synthetic: Synthetic = False,
    allow_code: AllowCode = False,
    debug: Debug = False,
) -> None:
    """List the best items for one query.

    It uses the saved `ppr` model, or else `scsl`, or else the first row. The run is chosen as for
    `eval`.
    """
    from scsl_cli.cli.output import show
    from scsl_cli.experiments import search as searching
    from scsl_cli.experiments.saved_run import open_one_model
    from scsl_cli.experiments.store import Store
    from scsl_cli.report.listings import hits_listing

    if [text, image, item].count(None) != 2 or (source and item is None):
        raise InputError("give one query: --text, --image, or --item (with an optional --from).")
    options = {"data": data, "synthetic": synthetic, "allow_code": allow_code}
    (request,) = requests_for(config, overrides, [method] if method else None, **options)
    job, trial, fitted = open_one_model(request, run, DEFAULT_TO_SEARCH)
    embedder = searching.Embedder(trial, fitted, job.plan)
    if item is None:
        query = searching.raw_query(embedder, image or text or "")
    else:
        query = searching.item_query(embedder, item, source)
    target = target or next(view for view in embedder.dataset.widths if view != query.view)
    hits = searching.search(embedder, Store(job.config.run_path), query, target, top, split)
    generated = " (generated data)" if embedder.dataset.generated else ""
    title = f"{query.view}->{target} by {embedder.trial.label}, for {query.description}{generated}"
    show(*hits_listing(title, searching.score_name(embedder.model), hits), form)


def embed(
    arrays: Annotated[
        list[str] | None,
        Argument(metavar="[VIEW=ARRAY]...", help="New rows for --model, as in text=new.npy."),
    ] = None,
    config: ConfigName = None,
    model: Annotated[
        Path | None,
        Option(metavar="FILE", help="Embed new rows with this model, and without a config."),
    ] = None,
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="FILE", help=".npz or .mat. Default: in the run folder."),
    ] = None,
    splits: Annotated[
        list[str] | None,
        Option("--split", metavar="NAME", help="train, test or gallery. Repeatable. Default: all."),
    ] = None,
    packed: Annotated[bool, Option("--packed", help="Write hash codes 8 bits a byte.")] = False,
    overrides: Overrides = None,
    method: MethodName = None,
    data: DataFile = None,
    run: RunId = None,
    synthetic: Synthetic = False,
    allow_code: AllowCode = False,
    debug: Debug = False,
) -> None:
    """Write a saved model's embeddings of a dataset, or of new rows.

    It uses the saved `scsl` model, or else the first row, and writes ids and labels too. The run is
    chosen as for `eval`. A note names each array that the model cannot have, such as learnt or
    fused codes of test items.

    With `--model`, it writes the named arrays' embeddings to a `.npz` file, ready for an
    inner-product index. `--method` then names the class of a model of your own.
    """
    if model or arrays:
        if config or splits or overrides or data or run or synthetic:
            raise InputError(
                "--model needs no run, so it takes none of --config, --split, --set, --data, --run "
                "and --synthetic."
            )
        _embed_new_rows(model, arrays or [], output, packed, method, allow_code)
        return
    from scsl_cli.experiments.exports import export_embeddings
    from scsl_cli.experiments.history import row_stem
    from scsl_cli.experiments.saved_run import open_one_model
    from scsl_cli.experiments.search import Embedder

    options = {"data": data, "synthetic": synthetic, "allow_code": allow_code}
    (request,) = requests_for(config, overrides, [method] if method else None, **options)
    job, trial, fitted = open_one_model(request, run, DEFAULT_TO_EMBED)
    embedder, stem = Embedder(trial, fitted, job.plan), row_stem(trial.name, trial.variant)
    output = output or job.config.run_path / "embeddings" / f"{stem}.npz"
    export_embeddings(embedder, splits, output, packed)
    print(output)


def _embed_new_rows(
    model: Path | None,
    arrays: list[str],
    output: Path | None,
    packed: bool,
    method: str | None,
    allow_code: bool,
) -> None:
    from scsl_cli.datasets.formats.reference import Reference
    from scsl_cli.methods.new_rows import embed_arrays
    from scsl_cli.methods.spec import MethodSpec, names_code

    parts = [text.partition("=") for text in arrays]
    by_view = {view: Reference.parse(array) for view, _, array in parts if view and array}
    if not (model and output and arrays) or len(by_view) < len(arrays):
        raise InputError(
            "give a model, each view's rows once, and the output, as in: "
            "scsl embed --model scsl.h5 text=new.npy --output out.npz"
        )
    if method and not names_code(method):
        raise InputError("beside --model, --method is for a class of your own, as in mine.py:Mine.")
    own_class = MethodSpec.find(method, allow_code).own_class if method else None
    embed_arrays(model.expanduser(), by_view, output, packed, own_class)
    print(output)


def methods(
    names: Annotated[
        list[str] | None, Argument(metavar="[NAME]...", help="Explain these methods' parameters.")
    ] = None,
    form: OutputFormat = Format.table,
    debug: Debug = False,
) -> None:
    """List the methods, or explain their parameters."""
    from scsl_cli.cli.output import show
    from scsl_cli.report.listings import methods_listing

    show(*methods_listing([name.lower() for name in names or METHOD_NAMES], bool(names)), form)
