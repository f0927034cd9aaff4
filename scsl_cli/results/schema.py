"""The results of a run, in the shape of results.json."""

import json
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError, WrapValidator

from scsl_cli.common.errors import InputError
from scsl_cli.common.feedback import Note, kind_of
from scsl_cli.common.files import file_name
from scsl_cli.common.settings import explain, row_label
from scsl_cli.config.schema import STUDIES

AVERAGE = "average"
LEVEL = 0.95
SIGNIFICANCE = 0.05

ByDirection = dict[str, float]
# Validation would turn a `Note` into plain text, without its kind.
NoteText = Annotated[str, WrapValidator(lambda text, check: Note(check(text), kind_of(text)))]


class Row(BaseModel):
    """One variant of one row, over all repeats.

    `std` and `runs` go with `map`, and `published` and `difference` with the run's
    `compared_metric`. The other statistics are by metric.
    A row has `difference` only if it was measured as its `published` figures were.
    `tuned` has the values from cross-validation, and `chosen` those that the fit itself chose.
    They and `params` are the first repeat's; `tuned_runs` and `chosen_runs` have every repeat's.
    `title` is how papers spell the method, if the row has its name.
    `training_items` is how many it learnt from, where some training items lack a label or a view.
    `gallery_items` is how many it searched, if those are only the rows that it was trained on, and
    `chance_metrics` then has what a random order of them scores. In a sweep on folds that differ
    from row to row, it has that of the row's own.
    `reuse` is the tag under which the fits of a user's class are reused, whatever its code now is.
    """

    model_config = ConfigDict(ser_json_inf_nan="strings")

    name: str
    method: str
    title: str | None = None
    variant: dict[str, Any] | None = None
    status: Literal["ok", "failed"] = "ok"
    error: str | None = None
    point: dict[str, Any] | None = None
    similarity: str | None = None
    database: str | None = None
    trains: bool = True
    training_items: int | None = None
    gallery_items: int | None = None
    chance_metrics: dict[str, dict[str, Any]] | None = None
    reuse: str | None = None
    params: dict[str, Any] = Field(default_factory=dict)
    chosen: dict[str, Any] | None = None
    chosen_runs: list[dict[str, Any]] | None = None
    tuned: dict[str, Any] | None = None
    tuned_runs: list[dict[str, Any]] | None = None
    tuning: str | None = None
    seconds: dict[str, float] | None = None
    map: ByDirection | None = None
    std: ByDirection | None = None
    repeats: int | None = None
    runs: list[ByDirection] | None = None
    metrics: dict[str, dict[str, Any]] | None = None
    metrics_std: dict[str, ByDirection] | None = None
    metrics_runs: dict[str, list[ByDirection]] | None = None
    intervals: dict[str, dict[str, tuple[float, float]]] = Field(default_factory=dict)
    p_values: dict[str, ByDirection] = Field(default_factory=dict)
    published: ByDirection | None = None
    difference: ByDirection | None = None
    notes: list[NoteText] = Field(default_factory=list)
    bad_input: bool = Field(default=False, exclude=True)
    traceback: str | None = Field(default=None, exclude=True)
    own_traceback: str | None = Field(default=None, exclude=True)

    @property
    def label(self) -> str:
        return row_label(self.name, self.variant)

    @property
    def gallery_mode(self) -> str:
        """Its `database` mode. A real-valued row embeds the gallery from the searched view."""
        return self.database or "view"

    @property
    def measured(self) -> list[str]:
        return [*(["map"] if self.map else []), *(self.metrics or {})]

    def values(self, metric: str) -> dict[str, Any]:
        """Return a metric by direction, and `average`. It is empty if the row lacks the metric."""
        return (self.map if metric == "map" else (self.metrics or {}).get(metric)) or {}

    def spread(self, metric: str) -> ByDirection:
        return (self.std if metric == "map" else (self.metrics_std or {}).get(metric)) or {}

    def each_run(self, metric: str) -> list[ByDirection]:
        return (self.runs if metric == "map" else (self.metrics_runs or {}).get(metric)) or []


class DatasetSummary(BaseModel):
    """What a run's data was, with its splits counted in items.

    Attributes:
        test_rows: The rows of each view, where an item has several of one, or none.
        subset: That of `dataset.subset`, unless it is all the items.
        unseen_classes: The labels that are tested and never trained on, in the first repeat.
        file: The user's own file, where it stands in for the config's source.
        leaks: The kinds of leak that were found in it, and that `dataset.allow` lets pass.
    """

    name: str
    train: int
    test: int
    gallery: int | None = None
    test_rows: dict[str, int] | None = None
    labels: int
    views: dict[str, int]
    subset: str | None = None
    unseen_classes: list[str] | None = None
    generated: bool
    fingerprint: str | None = None
    file: str | None = None
    leaks: list[str] | None = None


class SweepSummary(BaseModel):
    """What a sweep varied, and what it found.

    Attributes:
        best: The best point of each row, by its label. Only folds can name one.
        rows: The swept rows, as a config writes them.
    """

    values: dict[str, list[Any]]
    on: Literal["test", "folds"]
    metric: str
    best: dict[str, dict[str, Any]]
    rows: dict[str, dict[str, Any]] | None = None

    @property
    def name(self) -> str:
        """The stem of its files."""
        return file_name("-".join([*sorted(self.rows or self.best), *self.values, self.on]))


class Results(BaseModel):
    """One config's results.

    Attributes:
        label_order: The labels from the first to the last, if the rule of relevance depends on it.
        metrics: Those that the config lists, in its order. MAP is measured in any case.
        gallery: The split that the test items search.
        blocks: The number of blocks of test items that are ranked apart, if there are several.
        training: The values under `training` that hold for every row, if any is set.
        significance: The name of the test behind `p_values`.
        published_metric: What the published scores are of, unless that is `map`.
        published_cite: The BibTeX key of their source, or that of each quoted row by its name.
        quoted: The published MAP of methods that have no row, by their labels.
    """

    model_config = ConfigDict(populate_by_name=True)

    schema_version: Literal[1] = Field(default=1, alias="schema")
    dataset: DatasetSummary
    relevance: str | dict[str, int | float]
    label_order: list[str] | None = None
    ap: str
    divisor: str | None = None
    metrics: list[str] = Field(default_factory=lambda: ["map"])
    gallery: str | None = None
    blocks: int | None = None
    seed: int | None = None
    repeats: int = 1
    vary: Literal["seed", "split"] | None = None
    training: dict[str, float | str] | None = None
    significance: str | None = None
    chance: float
    chance_metrics: dict[str, dict[str, Any]] = Field(default_factory=dict)
    skipped_queries: int
    folds: int | None = None
    tuning: str | None = None
    published_source: str | None = None
    published_metric: str | None = None
    published_cite: str | dict[str, str] | None = None
    quoted: dict[str, ByDirection] | None = None
    sweep: SweepSummary | None = None
    notes: list[NoteText] = Field(default_factory=list)
    results: list[Row]

    @property
    def finished(self) -> list[Row]:
        return [row for row in self.results if row.status == "ok"]

    @property
    def compared_metric(self) -> str:
        """The metric that `published`, `difference` and `quoted` go with."""
        return self.published_metric or "map"

    @property
    def measured(self) -> list[str]:
        """Every metric that chance or some row has, MAP first."""
        of_rows = [metric for row in self.finished for metric in row.measured]
        return list(dict.fromkeys([*self.chance_metrics, *of_rows]))

    @property
    def protocol(self) -> list[Any]:
        """All that must be equal, besides the data, for rows of two runs to stand in one table."""
        layout = {metric: list(directions) for metric, directions in self.chance_metrics.items()}
        scoring = [self.relevance, self.ap, self.divisor, self.gallery, set(self.metrics), layout]
        return [*scoring, self.blocks, self.seed, self.repeats, self.vary, self.training]

    @property
    def conditions(self) -> list[str]:
        """The keys of variants that several rows have, such as bits. Tables put them across."""
        varied = dict.fromkeys((row.name, key) for row in self.results for key in row.variant or {})
        counts = Counter(key for _, key in varied)
        return [key for key, count in counts.items() if count > 1]

    def chance_for(self, rows: Iterable[Row]) -> dict[str, dict[str, Any]]:
        """Return the chance levels that some rows share, or none if their galleries differ."""
        first, *others = [row.chance_metrics or self.chance_metrics for row in rows] or [{}]
        return first if all(other is first or other == first for other in others) else {}

    def by_study(self) -> dict[tuple[str, ...], "Results"]:
        """Return the results apart, by the keys under `training` that their rows vary."""
        rows: dict[tuple[str, ...], list[Row]] = {}
        for row in self.results:
            rows.setdefault(tuple(k for k in row.variant or {} if k in STUDIES), []).append(row)
        return {keys: self.model_copy(update={"results": own}) for keys, own in rows.items()}

    def rivals(self) -> list[list[Row]]:
        """Return the finished rows, in groups that compete.

        Those have one database mode and gallery, and equal values of the conditions and of a swept
        study.
        """
        groups: dict[str, list[Row]] = {}
        conditions = self.conditions
        for row in self.finished:
            values = [(row.variant or {}).get(key) for key in conditions]
            study = [(row.point or {}).get(key) for key in STUDIES]
            key = json.dumps([row.gallery_mode, row.gallery_items, values, study])
            groups.setdefault(key, []).append(row)
        return list(groups.values())

    def to_json(self) -> str:
        return self.model_dump_json(indent=2, by_alias=True, exclude_none=True) + "\n"

    @classmethod
    def read(cls, path: Path) -> "Results":
        return read_runs(path)[0]


class _Several(BaseModel):
    runs: list[Results] = Field(min_length=1)


def read_runs(path: Path) -> list[Results]:
    """Read the results in the JSON of one config, or of several."""
    content = path.read_bytes()
    try:
        return _Several.model_validate_json(content).runs
    except ValidationError:
        pass
    try:
        return [Results.model_validate_json(content)]
    except ValidationError as error:
        raise InputError(f"{path} is not a results.json of scsl: {explain(error)}") from error


def as_json(runs: Sequence[Results]) -> dict[str, Any]:
    """Return what `--format json` prints for one config, or for several."""
    each = [json.loads(results.to_json()) for results in runs]
    return each[0] if len(each) == 1 else {"schema": 1, "runs": each}
