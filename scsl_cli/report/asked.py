"""Checks, before any fit, that each name under `table` and `figures` stands for something."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from scsl_cli.common.errors import InputError, suggestion
from scsl_cli.common.feedback import note
from scsl_cli.common.settings import value_text
from scsl_cli.config.loading import find_config
from scsl_cli.config.rows import split_label
from scsl_cli.config.schema import STUDIES
from scsl_cli.experiments.job import Job
from scsl_cli.methods.registry import METHOD_NAMES
from scsl_cli.methods.spec import MethodSpec
from scsl_cli.report.reading import STAGES
from scsl_cli.report.tables.pivot import EXTRAS, MEAN_RANK
from scsl_cli.retrieval.metrics import Metric

HEADERS = ("method", "database", "average", "sum", "chance", "best", "others", "values")
TABLE_WORDS = (*HEADERS, MEAN_RANK, *EXTRAS.values(), *STAGES.values())


def require_known_names(jobs: Sequence[Job], recorded_rows: Collection[str] = ()) -> None:
    """Refuse a name that no table or figure of these jobs could use, whatever --method selects.

    A method or a config that another command line could add is only noted.
    """
    first, *others = jobs
    table, figures = first.config.table, first.config.figures
    rows = {*recorded_rows, *(name for job in jobs for name in _row_names(job))}
    parameters = {name for job in jobs for name in _parameters(job)}
    words = {word for job in jobs for word in _other_names(job)}

    def require(key: str, name: str, known: Collection[str], kind: str) -> None:
        if name.lower() in map(str.lower, known) or any(_is_variant(name, job) for job in jobs):
            return
        if name.lower() not in METHOD_NAMES and not _is_config(name, first):
            raise InputError(f"{key}: {name} is not {kind}. {suggestion(name, sorted(known))}")
        note(f"{key}: this run has no {name}")

    for name in table.names:
        kind = "a row, dataset, direction or parameter"
        require("table.names", name, {*rows, *parameters, *words, *table.groups}, kind)
    for title, members in table.groups.items():
        for name in members:
            require(f"table.groups.{title}", name, rows, "a row")
    if figures.ours:
        require("figures.ours", figures.ours, rows, "a row")
    if table.across not in (None, "none", *parameters):
        hint = suggestion(str(table.across), sorted(parameters))
        raise InputError(f"table.across: {table.across} is not a parameter of any row. {hint}")
    for job in others:
        _note_overridden(job, first)


def _row_names(job: Job) -> list[str]:
    """Return the rows of a job's config, whether or not they run, and those that it quotes."""
    in_file = job.request.file.with_overrides().get("methods")
    labels = list(job.config.published.map) if job.config.published else []
    quoted = [*labels, *(split_label(label)[0] for label in labels)]
    named = [*(in_file if isinstance(in_file, dict) else ()), *job.request.rows, *quoted]
    return [*job.config.methods, *map(str, named)]


def _is_variant(label: str, job: Job) -> bool:
    """Return whether a label spells a variant as the tables do. A row that does not run has any."""
    name, spelt = split_label(label.lower())
    rows = {own.lower(): row for own, row in job.config.methods.items()}
    if name not in rows:
        return name in map(str.lower, _row_names(job))
    each = rows[name].each | job.config.training.each
    known = {(key.lower(), value_text(value).lower()) for key in each for value in each[key]}
    return spelt.items() <= known


def _parameters(job: Job) -> Iterator[str]:
    """Yield the parameters of every row. The class of one that does not run is not imported."""
    yield from STUDIES
    for row in job.config.methods.values():
        yield from row.spec.parameters
    for name, given in job.request.rows.items():
        keys = given if isinstance(given, dict) else {}
        yield from map(str, keys)
        if (method := str(keys.get("method") or name).lower()) in METHOD_NAMES:
            yield from MethodSpec(method).parameters


def _other_names(job: Job) -> Iterator[str]:
    """Yield the names of a job's dataset, directions and metrics, and the tables' own words."""
    yield from (job.config.name, str(job.request.file.keys["name"]), *TABLE_WORDS)
    yield from (f"{a}->{b}" for a in job.dataset.widths for b in job.dataset.widths)
    yield from (metric.title for metric in (Metric("map"), *job.plan.measurement.metrics))


def _is_config(name: str, job: Job) -> bool:
    """Return whether there is a config of this name, with which the job's could share a table."""
    for given in (name, Path(job.request.file.name or "").parent / name):
        with suppress(InputError, OSError, ValueError):
            return bool(find_config(str(given)))
    return False


def _note_overridden(job: Job, first: Job) -> None:
    """Name the keys of a later config that give way to the first one's."""
    own_to_each = {"figures.draw", "figures.top_n"}
    keys = []
    for block in ("table", "figures"):
        own, used = getattr(job.config, block), getattr(first.config, block)
        differing = [k for k in own.model_fields_set if getattr(own, k) != getattr(used, k)]
        keys += [f"{block}.{key}" for key in differing]
    if unused := sorted(set(keys) - own_to_each):
        note(f"{job.config.name}: {', '.join(unused)} not used, as the first config's apply")
