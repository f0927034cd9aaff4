"""The results of a run, in the shape of results.json."""

from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from scsl_cli.common.errors import InputError
from scsl_cli.common.files import file_name
from scsl_cli.common.settings import explain

ByDirection = dict[str, float]


class Row(BaseModel):
    """`std`, `published` and `difference` go with `map`; the other statistics are by metric."""

    name: str
    method: str
    status: Literal["ok", "failed"] = "ok"
    error: str | None = None
    point: dict[str, Any] | None = None
    similarity: str | None = None
    params: dict[str, Any] = Field(default_factory=dict)
    tuned: dict[str, Any] | None = None
    seconds: dict[str, float] | None = None
    map: ByDirection | None = None
    std: ByDirection | None = None
    repeats: int | None = None
    runs: list[ByDirection] | None = None
    metrics: dict[str, dict[str, Any]] | None = None
    metrics_std: dict[str, ByDirection] | None = None
    intervals: dict[str, dict[str, tuple[float, float]]] = Field(default_factory=dict)
    p_values: dict[str, ByDirection] = Field(default_factory=dict)
    published: ByDirection | None = None
    difference: ByDirection | None = None
    notes: list[str] = Field(default_factory=list)
    bad_input: bool = Field(default=False, exclude=True)

    def figures(self, metric: str) -> dict[str, Any]:
        return (self.map if metric == "map" else (self.metrics or {}).get(metric)) or {}

    def spread(self, metric: str) -> ByDirection:
        return (self.std if metric == "map" else (self.metrics_std or {}).get(metric)) or {}


class DatasetSummary(BaseModel):
    name: str
    train: int
    test: int
    gallery: int | None = None
    labels: int
    views: dict[str, int]
    generated: bool
    fingerprint: str | None = None


class SweepSummary(BaseModel):
    values: dict[str, list[Any]]
    on: Literal["test", "folds"]
    metric: str
    best: dict[str, dict[str, Any]]

    @property
    def name(self) -> str:
        """For its files."""
        return file_name("-".join([*sorted(self.best), *self.values, self.on]))


class Results(BaseModel):
    model_config = ConfigDict(populate_by_name=True)

    schema_version: Literal[1] = Field(default=1, alias="schema")
    dataset: DatasetSummary
    relevance: str | dict[str, int | float]
    ap: str
    divisor: str | None = None
    chance: float
    chance_metrics: dict[str, dict[str, Any]] = Field(default_factory=dict)
    skipped_queries: int
    folds: int | None = None
    published_source: str | None = None
    sweep: SweepSummary | None = None
    notes: list[str] = Field(default_factory=list)
    results: list[Row]

    @property
    def finished(self) -> list[Row]:
        return [row for row in self.results if row.status == "ok"]

    def to_json(self) -> str:
        return self.model_dump_json(indent=2, by_alias=True, exclude_none=True) + "\n"

    @classmethod
    def read(cls, path: Path) -> "Results":
        try:
            return cls.model_validate_json(path.read_bytes())
        except ValidationError as error:
            raise InputError(f"{path} is not a results.json of scsl: {explain(error)}") from error
