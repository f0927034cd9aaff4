"""The program behind reproduce.sh: a published table under several rules, and a summary."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from math import isclose
from operator import itemgetter
from typing import Annotated, Any

import numpy as np
import typer
from scipy.stats import spearmanr

from scsl_cli.cli import options
from scsl_cli.cli.app import main
from scsl_cli.cli.options import BAD_INPUT, Format, requests_for
from scsl_cli.cli.output import conclude, feedback_on_stderr, show
from scsl_cli.common.errors import InputError
from scsl_cli.common.feedback import note
from scsl_cli.config.loading import Override, flattened
from scsl_cli.config.schema import Config
from scsl_cli.datasets.dataset import Shape
from scsl_cli.experiments.job import Job, Request, open_jobs
from scsl_cli.experiments.runner import open_workers, train
from scsl_cli.report.asked import require_known_names
from scsl_cli.report.naming import data_mark
from scsl_cli.report.tables.pivot import MISSING
from scsl_cli.report.tables.table import Cell, Number, Table, columns
from scsl_cli.report.text import listed
from scsl_cli.results.schema import AVERAGE, Results

RULES: dict[str, dict[str, Any]] = {
    "any": {"evaluation.relevance": "any"},
    "exact": {"evaluation.relevance": "exact"},
    "first": {"evaluation.relevance": "first", "dataset.label_order": "alphabetical"},
    "jaccard 0.5": {"evaluation.relevance": {"jaccard": 0.5}},
}
SINGLE_LABEL = "single-label"  # where the four rules are one
FEWEST_TO_CORRELATE = 3
LEGEND = (
    "RMS difference: measured against published MAP, over each method and both directions.",
    "Rank correlation (Spearman's) and SCSL's rank go by each method's average MAP.",
)

program = typer.Typer(
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


@dataclass(frozen=True)
class Agreement:
    """How near a table under one rule comes to the published one. None is for no answer.

    Attributes:
        methods: How many finished and have published scores. No other is compared.
    """

    rule: str
    chance: float
    methods: int
    rms_difference: float | None
    rank_correlation: float | None
    scsl_rank: int | None

    @classmethod
    def from_results(cls, rule: str, results: Results) -> "Agreement":
        # Generated data has no published scores, and its methods are only ranked.
        rows = [row for row in results.finished if row.published or results.dataset.generated]
        pairs = [(row.values("map"), row.published) for row in rows if row.published]
        differences = [
            measured[direction] - published[direction]
            for measured, published in pairs
            for direction in (published.keys() & measured.keys()) - {AVERAGE}
        ]
        averages = {row.name: row.values("map")[AVERAGE] for row in rows}
        scsl = averages.get("scsl")
        return cls(
            rule,
            results.chance,
            len(rows),
            float(np.sqrt(np.mean(np.square(differences)))) if differences else None,
            _rank_correlation([(m[AVERAGE], p[AVERAGE]) for m, p in pairs if AVERAGE in p]),
            None if scsl is None else 1 + sum(other > scsl for other in averages.values()),
        )

    def cells(self) -> list[Cell]:
        scores = [(self.chance, 3), (self.rms_difference, 3), (self.rank_correlation, 2)]
        rank = MISSING if self.scsl_rank is None else f"{self.scsl_rank} of {self.methods}"
        return [self.rule, *(MISSING if x is None else Number(x, n) for x, n in scores), rank]


def _rank_correlation(pairs: Sequence[tuple[float, float]]) -> float | None:
    if len(pairs) < FEWEST_TO_CORRELATE or not np.ptp(pairs, axis=0).all():
        return None
    return float(spearmanr(pairs).statistic)


@program.command()
def reproduce(
    configs: Annotated[
        list[str] | None,
        typer.Argument(metavar="[CONFIG]...", help="The tables to run. Default: voc and nuswide."),
    ] = None,
    data: options.DataFile = None,
    overrides: options.Overrides = None,
    methods: options.MethodNames = None,
    form: options.OutputFormat = Format.table,
    synthetic: options.Synthetic = False,
    download: options.Download = False,
    tune: options.Tune = True,
    fresh: options.Fresh = False,
    jobs: options.Jobs = 1,
    scheduler: options.Scheduler = None,
    allow_code: options.AllowCode = False,
    debug: options.Debug = False,
) -> None:
    """Run the SCSL paper's tables, tuned, under each rule of relevance that it may have used.

    The rules are any, exact, first (with the labels in alphabetical order) and Jaccard 0.5. VOC's
    single-label images are run too, if the data has them. A summary then says how near each comes
    to the published scores. The options are those of `scsl train`.
    """
    given: dict[str, Any] = {"data": data, "tune": tune, "download": download}
    given |= {"synthetic": synthetic, "allow_code": allow_code}
    requests = requests_for(configs or ["voc", "nuswide"], overrides, methods, **given)
    if data and len(requests) > 1:
        raise InputError(f"--data is one dataset, so name its table, as in: voc --data {data}")
    if requests[0].sets("evaluation", "relevance"):
        raise InputError("this script sets evaluation.relevance. For one rule, use scsl train.")

    statuses, tables, summaries = [0], [], []
    with feedback_on_stderr(), open_workers(jobs, scheduler) as workers:
        for request in requests:
            found = []
            with _going_on(statuses):
                for rule, job in _jobs(request):
                    note(f"running {job.config.name} under {rule}")
                    with _going_on(statuses):
                        run = train(job, workers, fresh)
                        if run.results.finished:
                            found.append((Agreement.from_results(rule, run.results), run.results))
                        conclude([run], form, debug)
                    print()
            if found:
                tables.append(_summary(request.config(), found))
                summaries += [{"dataset": r.dataset.name, **vars(one)} for one, r in found]
    if tables:
        show(tables, {"summary": summaries}, form)
    raise typer.Exit(max(statuses))


@contextmanager
def _going_on(statuses: list[int]) -> Iterator[None]:
    """Catch a block's failure and add its exit status to `statuses`, so the next table can run."""
    try:
        yield
    except typer.Exit as stop:
        statuses.append(stop.exit_code)
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        statuses.append(BAD_INPUT)


def _jobs(request: Request) -> Iterator[tuple[str, Job]]:
    """Yield a config's job under each rule, and for VOC one on its single-label images."""
    for rule, keys in RULES.items():
        yield rule, _job(request, rule, keys)
        request = replace(request, download=False)
    if flattened(request.file.keys).get("dataset.source.kind") == "voc2007":
        try:
            job = _job(request, SINGLE_LABEL, RULES["any"] | {"dataset.subset": SINGLE_LABEL})
        except InputError as error:
            note(f"the single-label images are left out: {str(error).splitlines()[0]}")
        else:
            yield SINGLE_LABEL, job


def _job(request: Request, rule: str, keys: dict[str, Any]) -> Job:
    """Open a job with these keys set, in a run folder that is named after the rule."""
    folder = f"{replace(request, synthetic=False).run_path}-{rule.split()[0]}"
    added = [Override.from_value(key, value) for key, value in keys.items()]
    added.append(Override.from_text(f"output={folder}"))
    jobs = open_jobs([replace(request, overrides=[*request.overrides, *added])])
    require_known_names(jobs)
    return jobs[0]


def _summary(config: Config, found: Sequence[tuple[Agreement, Results]]) -> Table:
    """Return a line for each rule, with notes that say which is nearest and on what data."""
    first = found[0][1]
    notes = [*LEGEND, *_verdict(config.dataset.shape, found)] if first.published_source else []
    against = f", against {first.published_source}" if first.published_source else ""
    head = columns("rule", "chance", "RMS difference", "rank correlation", "SCSL's rank")
    title = f"Summary of {config.name}{data_mark([first])}{against}"
    lines = [one.cells() for one, _ in found]
    return Table(title, head, lines, notes, {"dataset": config.name}, wraps_notes=True)


def _verdict(papers: Shape | None, found: Sequence[tuple[Agreement, Results]]) -> Iterator[str]:
    """Name the rule of the least RMS difference, unless the features are not the paper's."""
    if papers and papers.views != found[0][1].dataset.views:
        yield "These are other features than the paper's, so they cannot tell its rule."
        return
    # A table that lacks a method could seem nearer only for that.
    most = max(one.methods for one, _ in found)
    compared = [
        (one.rms_difference, one.rule, results.dataset)
        for one, results in found
        if one.rms_difference is not None and one.methods == most
    ]
    if not compared:
        return
    least, _, data = min(compared, key=itemgetter(0))
    nearest = listed(rule for difference, rule, _ in compared if isclose(difference, least))
    yield f"Nearest to the published scores, by RMS difference: {nearest}."
    if papers and (papers.train, papers.test) != (data.train, data.test):
        sizes = [f"{one.train:,} / {one.test:,}" for one in (papers, data)]
        yield f"The paper has {sizes[0]} items, and this data has {sizes[1]}."


if __name__ == "__main__":
    main(program=program, name="reproduce.sh")
