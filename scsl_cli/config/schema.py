"""The keys of a config. docs/configs.md describes each."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PlainSerializer,
    PlainValidator,
    TypeAdapter,
    ValidationError,
    ValidationInfo,
    model_validator,
)

from scsl_cli.common.errors import InputError
from scsl_cli.common.files import file_name
from scsl_cli.common.labels import Relevance
from scsl_cli.common.settings import (
    AnyCase,
    Count,
    KeyedError,
    Seed,
    Settings,
    UserPath,
    as_list,
    explain,
    under_key,
)
from scsl_cli.config.presentation import FigureSettings, TableSettings
from scsl_cli.config.rows import MethodRow, StepsByView, Tuning, listed_values
from scsl_cli.datasets.collection import Source, Subset
from scsl_cli.datasets.dataset import Shape
from scsl_cli.datasets.download import Download
from scsl_cli.datasets.leaks import LeakKind
from scsl_cli.datasets.sources.registry import parse_source
from scsl_cli.methods.parameters import Parameter
from scsl_cli.methods.spec import MethodSpec
from scsl_cli.retrieval.metrics import ApVariant, Divisor, Metric

DEFAULT_METHOD = "scsl"
MOST_ROWS = 1000
MOST_REPEATS = 1000
MOST_METRICS = 100

_NOISE: TypeAdapter[float] = TypeAdapter(Annotated[float, Field(ge=0, le=1)])
_SHARE: TypeAdapter[float] = TypeAdapter(Annotated[float, Field(gt=0, le=1)])
_NOISE_LEVELS = (0.0, 0.2, 0.4, 0.6, 0.8)
_SHARES = (0.1, 0.25, 0.5, 0.75, 1.0)

STUDIES = {
    "label_noise": Parameter("label_noise", 0.0, "", (), _NOISE_LEVELS, _NOISE.validate_python),
    "label_share": Parameter("label_share", 1.0, "", (), _SHARES, _SHARE.validate_python),
    "row_share": Parameter("row_share", 1.0, "", (), _SHARES, _SHARE.validate_python),
}


@dataclass(frozen=True)
class Each:
    """Several values of one share, each of which gives every row a variant."""

    values: tuple[Any, ...]


def _one_or_each(share: TypeAdapter[float]) -> PlainValidator:
    def coerce(value: Any) -> float:
        try:
            return share.validate_python(value)
        except ValidationError as error:
            raise InputError(explain(error)) from error

    def parse(given: Any) -> float | Each:
        if isinstance(given, dict) and "each" in given:
            return Each(listed_values("each", given, coerce))
        if isinstance(given, list | dict):
            raise InputError("give one share, or several as {each: [...]}.")
        return coerce(given)

    return PlainValidator(parse)


def _written(value: float | Each) -> Any:
    return {"each": list(value.values)} if isinstance(value, Each) else value


Noise = Annotated[float | Each, _one_or_each(_NOISE), PlainSerializer(_written)]
Share = Annotated[float | Each, _one_or_each(_SHARE), PlainSerializer(_written)]


class Training(Settings):
    """Studies of what methods learn from fewer rows, fewer labels or wrong labels."""

    label_noise: Noise = 0.0
    label_share: Share = 1.0
    row_share: Share = 1.0

    @property
    def fixed(self) -> dict[str, float]:
        return {name: value for name, value in self if not isinstance(value, Each)}

    @property
    def each(self) -> dict[str, tuple[float, ...]]:
        return {name: value.values for name, value in self if isinstance(value, Each)}


def _parse_rows(given: Any, info: ValidationInfo) -> dict[str, MethodRow]:
    named = given if isinstance(given, dict) else dict.fromkeys(map(str, as_list(given)))
    if not named:
        raise InputError("name at least one method.")
    if len(named) > MOST_ROWS:
        raise InputError(f"there are {len(named):,} rows, and the limit is {MOST_ROWS:,}.")
    spelt = [str(name).lower() for name in named]
    if twice := [name for name in spelt if spelt.count(name) > 1]:
        raise InputError(f"two rows are called {twice[0]}, whatever the letter case. Rename one.")
    named = {str(name): keys for name, keys in named.items()}
    allow_code = (info.context or {}).get("allow_code", False)
    rows = {}
    for name, keys in named.items():
        with under_key(name):
            rows[name] = MethodRow.parse(name, keys, allow_code)
    return rows


Rule = Annotated[
    Relevance, PlainValidator(Relevance.parse), PlainSerializer(Relevance.as_written, Any)
]
NamedMetric = Annotated[
    Metric, PlainValidator(lambda m: Metric.parse(str(m))), PlainSerializer(str)
]
AnySource = Annotated[
    Source,
    PlainValidator(parse_source),
    PlainSerializer(lambda source: source.model_dump(mode="json", exclude_none=True)),
]
MethodRows = Annotated[
    dict[str, MethodRow],
    PlainValidator(_parse_rows),
    PlainSerializer(lambda rows: {name: row.as_written() for name, row in rows.items()}),
]
Direction = Annotated[str, AfterValidator(lambda text: "->".join(map(str.strip, text.split("->"))))]
Score = Annotated[float, Field(ge=0, le=1)]


class DatasetSettings(Settings):
    path: UserPath | None = None
    source: AnySource | None = None
    subset: Annotated[Subset, AnyCase] = "all"
    shape: Shape | None = None
    download: Annotated[tuple[Download, ...], BeforeValidator(as_list)] = ()
    allow: Annotated[tuple[Annotated[LeakKind, AnyCase], ...], BeforeValidator(as_list)] = ()


class Evaluation(Settings):
    """How rankings are scored. The defaults of `relevance`, `metrics` and `gallery`
    depend on the dataset.
    """

    relevance: Rule | None = None
    metrics: Annotated[
        tuple[NamedMetric, ...], BeforeValidator(as_list), Field(max_length=MOST_METRICS)
    ] = ()
    ap: Annotated[ApVariant, AnyCase] = "full"
    divisor: Annotated[Divisor, AnyCase] = "hits"
    directions: Annotated[tuple[Direction, ...], BeforeValidator(as_list)] = ()
    gallery: Annotated[Literal["test", "train", "gallery"] | None, AnyCase] = None

    @model_validator(mode="after")
    def _divisor_has_a_metric(self) -> Self:
        # The value is compared, since a config as run spells out every default.
        if self.divisor != "hits" and not any(str(m).startswith("map@") for m in self.metrics):
            raise KeyedError(
                "divisor", " is for map@K, which evaluation.metrics lacks. Add one, or remove it."
            )
        return self


class Repeats(Settings):
    count: Annotated[Count, Field(le=MOST_REPEATS)] = 1
    vary: Annotated[Literal["seed", "split"], AnyCase] = "seed"

    @classmethod
    def _expand(cls, given: Any) -> Any:
        return {"count": given} if isinstance(given, str | int) else given

    @model_validator(mode="after")
    def _vary_has_a_count(self) -> Self:
        if self.model_fields_set == {"vary"}:
            raise KeyedError("vary", " has no effect on one repeat. Give repeats.count too.")
        return self

    @property
    def redraws(self) -> bool:
        """Whether each repeat has a split of its own."""
        return self.count > 1 and self.vary == "split"


class Published(Settings):
    source: str = "the config"
    relevance: Rule | None = None
    ap: Annotated[ApVariant, AnyCase] | None = None
    map: dict[str, dict[Direction, Score]]


class Config(Settings):
    """A dataset, the rows to run on it, and the protocol that they share."""

    name: Annotated[str, Field(min_length=1)]
    dataset: DatasetSettings
    preprocess: StepsByView = Field(default_factory=dict)
    methods: MethodRows = Field(
        default_factory=lambda: {DEFAULT_METHOD: MethodRow(MethodSpec(DEFAULT_METHOD))}
    )
    training: Training = Training()
    evaluation: Evaluation = Evaluation()
    tuning: Tuning = Tuning()
    repeats: Repeats = Repeats()
    seed: Seed = 0
    output: UserPath | None = None
    published: Published | None = None
    table: TableSettings = TableSettings()
    figures: FigureSettings = FigureSettings()

    @property
    def dataset_path(self) -> Path:
        return self.dataset.path or default_dataset_path(self.name)

    @property
    def run_path(self) -> Path:
        return self.output or default_run_path(self.name)

    def with_rows(self, rows: dict[str, MethodRow]) -> "Config":
        return self.model_copy(update={"methods": rows})

    def as_written(self) -> dict[str, Any]:
        """Return every key, with defaults filled in. It loads again as the same config."""
        written = self.model_dump(mode="json", exclude_none=True)
        written["dataset"]["path"] = str(self.dataset_path)
        written["output"] = str(self.run_path)
        if "draw" not in self.figures.model_fields_set:  # to name a sweep is to have it run
            del written["figures"]["draw"]
        return written


def default_dataset_path(name: str) -> Path:
    return Path("data") / f"{file_name(name)}.h5"


def default_run_path(name: str) -> Path:
    return Path("runs") / file_name(name)
