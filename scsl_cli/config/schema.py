"""The keys of a config. The manual's reference is generated from these docstrings."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PlainSerializer,
    PlainValidator,
    TypeAdapter,
    ValidationInfo,
    model_validator,
)

from scsl_cli.common.errors import InputError, suggestion
from scsl_cli.common.files import file_name
from scsl_cli.common.labels import Relevance
from scsl_cli.common.settings import (
    AnyCase,
    Count,
    KeyedError,
    Seed,
    Settings,
    Share,
    UserPath,
    as_list,
    under_key,
)
from scsl_cli.config.presentation import FigureSettings, TableSettings
from scsl_cli.config.rows import (
    MethodRow,
    StepsByView,
    Tuning,
    listed_values,
    require_few_candidates,
    split_label,
)
from scsl_cli.datasets.collection import ItemFilter, Source, Subset, Unlabelled
from scsl_cli.datasets.corruption import NoiseKind
from scsl_cli.datasets.dataset import LabelOrder, Shape
from scsl_cli.datasets.download import Download
from scsl_cli.datasets.leaks import LeakKind
from scsl_cli.datasets.sources.registry import parse_source
from scsl_cli.methods.parameters import Parameter, combinations
from scsl_cli.methods.spec import MethodSpec
from scsl_cli.retrieval.metrics import ApVariant, Divisor, Metric

DEFAULT_METHOD = "scsl"
MOST_ROWS = 1000
MOST_REPEATS = 1000
MOST_METRICS = 100

_FRACTION: TypeAdapter[float] = TypeAdapter(Share)
_SHARE: TypeAdapter[float] = TypeAdapter(Annotated[float, Field(gt=0, le=1)])
_KIND: TypeAdapter[NoiseKind] = TypeAdapter(Annotated[NoiseKind, AnyCase])
_NOISE_LEVELS = (0.0, 0.2, 0.4, 0.6, 0.8)
_SHARES = (0.1, 0.25, 0.5, 0.75, 1.0)

STUDIES = {
    name: Parameter(name, default, "", (), sweep, kind.validate_python)
    for name, default, sweep, kind in (
        ("label_noise", 0.0, _NOISE_LEVELS, _FRACTION),
        ("noise_kind", "other", get_args(NoiseKind), _KIND),
        ("pair_noise", 0.0, _NOISE_LEVELS, _FRACTION),
        ("paired_share", 1.0, _SHARES, _FRACTION),
        ("label_share", 1.0, _SHARES, _SHARE),
        ("row_share", 1.0, _SHARES, _SHARE),
    )
}
"""The keys under `training` that change what methods learn from."""


@dataclass(frozen=True)
class Each:
    """Several values of one key, each of which gives every row a variant."""

    values: tuple[Any, ...]


def _one_or_each(given: Any, info: ValidationInfo) -> Any:
    coerce = STUDIES[str(info.field_name)].coerce
    if isinstance(given, dict) and "each" in given:
        return Each(listed_values("each", given, coerce))
    if isinstance(given, list | dict):
        raise InputError("give one value, or several as {each: [...]}.")
    return coerce(given)


def _written(value: Any) -> Any:
    return {"each": list(value.values)} if isinstance(value, Each) else value


_ONE_OR_EACH = PlainValidator(_one_or_each), PlainSerializer(_written)
Fraction = Annotated[float | Each, *_ONE_OR_EACH]
Kind = Annotated[NoiseKind | Each, *_ONE_OR_EACH]


class Training(Settings):
    """A study of what methods learn from imperfect data.

    Queries, galleries and relevance keep every item, its views and its true labels. Each key but
    `separately` takes one value or `{each: [...]}`, and can be swept. The repeat's seed draws the
    items, and the subsets for different fractions are nested. One gallery does change: under
    `row_share`, a row with `database: learnt` searches only the training items that are used.

    Attributes:
        label_noise: The fraction of the labelled training items whose labels are replaced.
        noise_kind: What replaces them. `other`: the labels of another item, drawn from those whose
            labels differ. `symmetric`: as many labels, drawn evenly from all, so they may be right.
            `asymmetric`: for half of the classes, one fixed class of the other half, which stays;
            each item must have one label. `swap-one`: one label is turned off, and another on.
        pair_noise: The fraction of the paired training items among which the last view is shuffled.
            An image's captions move together, and the labels stay with the first view.
        paired_share: The fraction of the training items that keep every view. The others keep their
            labels and one view, with each view kept as often.
        label_share: The fraction of the labelled training items that stay labelled.
        row_share: The fraction of the training items that are used at all. The other fractions are
            of these.
        separately: Vary each key that has `each` by itself, with a table for each. By default every
            combination is run. `noise_kind` is always combined with `label_noise`.
    """

    label_noise: Fraction = 0.0
    noise_kind: Kind = "other"
    pair_noise: Fraction = 0.0
    paired_share: Fraction = 1.0
    label_share: Fraction = 1.0
    row_share: Fraction = 1.0
    separately: bool = False

    @property
    def fixed(self) -> dict[str, Any]:
        return {k: value for k, value in self if k in STUDIES and not isinstance(value, Each)}

    @property
    def each(self) -> dict[str, tuple[Any, ...]]:
        return {name: value.values for name, value in self if isinstance(value, Each)}

    @property
    def studies(self) -> list[dict[str, tuple[Any, ...]]]:
        """The values under `each`, in groups within which every combination is run."""
        groups: dict[str, dict[str, tuple[Any, ...]]] = {}
        for key, values in self.each.items():
            group = "label_noise" if key == "noise_kind" or not self.separately else key
            groups.setdefault(group, {})[key] = values
        return list(groups.values()) or [{}]

    @property
    def variants(self) -> list[dict[str, Any]]:
        return [variant for study in self.studies for variant in combinations(study)]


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
    """Where the features come from, and which items are used.

    Attributes:
        path: Your own HDF5 file, or where the prepared dataset is kept. By default, `data/NAME.h5`.
        source: What to build the dataset from: a block with a `kind`, and the keys of that kind.
            Without it, `path` must exist.
        subset: The items to use: `all`, `multi-label` (those with several labels) or
            `single-label`.
        missing_views: Take a row of NaN, or an id that a view lacks, as a missing view. By default
            it is refused. Such an item is neither a query nor in the gallery in that view.
        unlabelled: `drop` leaves out every item without a label. `keep` keeps those that are not
            tested as training items, for the methods that can use them.
        label_order: The order of the label columns, which decides relevance under the rule `first`.
            `given` keeps the data's order, and `alphabetical` sorts the labels by name. Labels
            without names keep their order.
        shape: The size of the data that `--synthetic` generates, and that `published` was measured
            on.
        download: The files that `--download` fetches.
        allow: The kinds of leak to go on with, which every table then names: `shared-items`,
            `row-numbers`, `labels-in-view`, `copied-view`, `constant-view`, `repeated-rows`,
            `common-label` or `unmatched-labels`. Changing it rebuilds and refits nothing.
    """

    path: UserPath | None = None
    source: AnySource | None = None
    subset: Annotated[Subset, AnyCase] = "all"
    missing_views: bool = False
    unlabelled: Annotated[Unlabelled, AnyCase] = "drop"
    label_order: Annotated[LabelOrder, AnyCase] = "given"
    shape: Shape | None = None
    download: Annotated[tuple[Download, ...], BeforeValidator(as_list)] = ()
    allow: Annotated[tuple[Annotated[LeakKind, AnyCase], ...], BeforeValidator(as_list)] = ()

    @property
    def item_filter(self) -> ItemFilter:
        return ItemFilter(self.subset, self.missing_views, self.unlabelled)


class Evaluation(Settings):
    """How the rankings are scored.

    Attributes:
        relevance: When a gallery item is relevant to a query: `any`, `exact`, `contains`, `first`,
            `{shared: N}`, `{jaccard: J}` or `pair`. By default `any`, or `pair` on data without
            labels.
        metrics: What to measure; MAP is measured in any case. Tuning goes by the first metric that
            is one number. By default `map`, or under `pair`, `hit@1`, `hit@5`, `hit@10` and
            `median-rank`. Those three `hit@K` add `rsum`.
        ap: How average precision is computed: over the `full` list, or `11-point` interpolated.
        divisor: What `map@K` divides by: the `hits` in the top K, as is usual in hashing papers;
            the `min` of K and the number of relevant items; or all `relevant` items, as in
            trec_eval.
        directions: Which view searches which: a list of `cross`, `within` and pairs such as
            `image->image`. By default, `cross`.
        gallery: The split that the test items search: `test`, `gallery` or `train`. By default
            `gallery` if the dataset has one, and otherwise `test`.
        blocks: Divide the test items, in their order, into so many equal blocks. A query searches
            only its own block, and each score is the mean over the blocks. COCO's 1K protocol is
            `5`. If they cannot be equal, the first blocks have one item more.
    """

    relevance: Rule | None = None
    metrics: Annotated[
        tuple[NamedMetric, ...], BeforeValidator(as_list), Field(max_length=MOST_METRICS)
    ] = ()
    ap: Annotated[ApVariant, AnyCase] = "full"
    divisor: Annotated[Divisor, AnyCase] = "hits"
    directions: Annotated[tuple[Direction, ...], BeforeValidator(as_list)] = ()
    gallery: Annotated[Literal["test", "train", "gallery"] | None, AnyCase] = None
    blocks: Count = 1

    @model_validator(mode="after")
    def _divisor_has_a_metric(self) -> Self:
        # The value is compared, since a config as run spells out every default.
        if self.divisor != "hits" and not any(str(m).startswith("map@") for m in self.metrics):
            raise KeyedError(
                "divisor", " is for map@K, which evaluation.metrics lacks. Add one, or remove it."
            )
        return self


class Repeats(Settings):
    """How often each row is run. Tables give the mean and the standard deviation.

    Attributes:
        count: The number of runs.
        vary: What differs between them: the `seed`, or also the `split`. From the second repeat on,
            `split` pools the items and draws them again, in the same sizes or by `train_per_class`.
            It is refused for splits that do not share their classes, for VOC's relative tag ranks,
            and for a gallery that holds the test items or only some of the training items.
    """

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


def _only_map(metric: Metric) -> Metric:
    if metric.kind != "map":
        raise InputError(f"published scores are of map or map@K, and not of {metric}.")
    return metric


def _bibtex_keys(given: Any) -> Any:
    """Refuse a key that LaTeX would not take as text."""
    for key in given.values() if isinstance(given, dict) else [given]:
        if not re.fullmatch(r"[\w:./+-]+", key, re.ASCII):
            raise InputError(f"{key!r} is no BibTeX key. Use letters, digits and _:./+- alone.")
    return given


class Published(Settings):
    """Scores from a paper, shown beside the row of the same name.

    A name with no row is shown as quoted, and is never bold, ranked or tested. A difference is
    shown, and `--check` can compare, only if the run is measured as the paper's was: with this
    `relevance` and `ap`, on data of the sizes in `dataset.shape` (or else on the config's own
    source), and with the config's own split, gallery, blocks, label order, `training`, `bits` and
    `database`. Otherwise the table says what differs.

    Attributes:
        source: The paper and its table, for the notes.
        relevance: The paper's rule. By default it is taken to be `any`, or `pair` on data without
            labels. If a score lies below that rule's chance level, the rule counts as unknown.
        ap: The paper's average precision: `full`, the default, or `11-point`.
        metric: `map@K`, if the paper's MAP is of the top K. That is taken to have the config's own
            `evaluation.divisor`. By default, `map`.
        map: MAP by row and direction, as in `{cca: {image->text: 0.31, text->image: 0.32}}`. A name
            may spell a variant or a study, as `cmfh@bits=16` and `cca@label_noise=0.4` do.
        cite: The BibTeX key of `source`, or `{ROW: key}` for quoted rows from several papers.
            Tables and `protocol.tex` then cite it. The entry itself belongs in your own `.bib`
            file.
    """

    source: str = "the config"
    relevance: Rule | None = None
    ap: Annotated[ApVariant, AnyCase] | None = None
    metric: Annotated[NamedMetric, AfterValidator(_only_map)] | None = None
    map: dict[str, dict[Direction, Score]]
    cite: Annotated[str | dict[str, str] | None, AfterValidator(_bibtex_keys)] = None

    @model_validator(mode="after")
    def _cites_its_rows(self) -> Self:
        names = {split_label(label)[0] for label in self.map}
        for name in self.cite if isinstance(self.cite, dict) else ():
            if name not in names:
                hint = suggestion(name, sorted(names))
                raise KeyedError(f"cite.{name}", f" is not a row of published.map. {hint}")
        return self


def _only_in_a_file(_: Any) -> None:
    raise InputError("it is read with the config's file, so write it there.")


class Config(Settings):
    """A dataset, the methods to run on it, and the protocol that they share.

    A relative path to an input is looked for in the working directory, and then beside the config.
    Outputs go under the working directory. An unknown key is an error, and so is a key that could
    have no effect.

    Attributes:
        extends: A config to build on, or a list of them: beside this file, or packaged. The files
            are laid over one another in order, each once and after its own bases, so this file's
            keys win. Blocks are merged by key. Any other value, such as a list, replaces the
            inherited one. So does a block with another `kind`, `method`, `file` or
            `published.source`. A key with no value goes back to its default, and a row with no
            value loses all its inherited keys.
        name: Titles the tables, and names the dataset and the run folder. By default, the config
            file's name.
        dataset: Where the features come from.
        preprocess: A list of steps for every view, or `{VIEW: [steps]}`. They run in order, are
            fitted on training items alone, and are saved with the model. `l2` scales each item's
            features to unit length. `sqrt` takes each value's square root, keeping its sign.
            `standardize` gives each column mean 0 and variance 1. `{pca: 0.95}` keeps the principal
            components with this fraction of the variance, and `{pca: 128}` keeps so many.
        methods: The rows of the table, in order, each under its name. By default, `scsl` alone.
        training: A study with wrong labels, wrong pairs, or fewer labels, views or items.
        evaluation: How the rankings are scored.
        tuning: How tuning compares its candidates.
        repeats: How often each row is run. A number alone is `count`.
        seed: Seeds the methods, the folds and the bootstrap.
        output: The run folder. By default, `runs/NAME`.
        published: Scores from a paper, to show beside the measured ones.
        table: How the tables look.
        figures: Which figures a report draws, and how they look.
    """

    extends: Annotated[None, BeforeValidator(_only_in_a_file)] = None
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

    @model_validator(mode="after")
    def _grids_are_small(self) -> Self:
        for name, row in self.methods.items():
            with under_key(f"methods.{name}"):
                require_few_candidates(row.grids, self.tuning_of(row))
        return self

    def tuning_of(self, row: MethodRow) -> Tuning:
        return row.tuning.over(self.tuning) if row.tuning else self.tuning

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
