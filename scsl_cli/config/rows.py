"""One row of the table: a method, its fixed parameters, its grids and its variants."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Annotated, Any, Self

from pydantic import (
    BeforeValidator,
    Field,
    PlainSerializer,
    PlainValidator,
    TypeAdapter,
    model_validator,
)

from scsl_cli.common.errors import InputError, suggestion
from scsl_cli.common.settings import AnyCase, KeyedError, Settings, as_list, under_key, value_text
from scsl_cli.methods.binarised import Binarization
from scsl_cli.methods.hubness import Hubness
from scsl_cli.methods.own.signature import SWITCHES
from scsl_cli.methods.parameters import Parameter, grid_size, plain
from scsl_cli.methods.spec import MethodSpec
from scsl_cli.numerics.preprocessing import Preprocessing

EVERY_VIEW = "*"
# A row's keys besides its method's parameters, each with its entry in the manual's reference.
ROW_KEYS = {
    "method": "A built-in method, or a class of your own. By default, the row's name.",
    "tune": (
        "`true` cross-validates every parameter that has a grid and that the row does not give. "
        "`{folds: 3}` or `{holdout: 0.2}` does so in place of the run's `tuning`, and "
        "`{trials: 10}` tries only so many random points of the grid."
    ),
    "preprocess": "Steps that replace the run's, for every view or for those that are named.",
    "binarize": (
        "Makes hash codes of `dim` bits from real-valued embeddings, centred on their training "
        "mean. `sign` takes their signs. `itq` first rotates them by iterative quantisation "
        "(Gong and Lazebnik, 2011)."
    ),
    "hubness": (
        "`bank` lowers the similarities of gallery items that are close to many training queries, "
        "by the inverted softmax. It is for real values, and helps most under `relevance: pair`."
    ),
    "reuse": "For a class of your own: a tag that stands for its code, so that fits are reused.",
    "if_labelled": "`true` leaves the row out on data without labels, unless `--method` names it.",
}
MOST_VALUES = 1000
DEFAULT_FOLDS = 5
MOST_FOLDS = 100
MOST_CANDIDATES = 10_000
MOST_STEPS = 20
# Read as a tag, `reuse: false` would reuse.
NOT_TAGS = ("", *SWITCHES.keys() - {"0", "1"})

Variant = dict[str, Any]
"""One value for each parameter that has `{each: [...]}`."""


class Tuning(Settings):
    """How tuning compares its candidates, on the training items alone.

    Attributes:
        folds: The number of folds of the cross-validation.
        holdout: A fraction of the items to hold out once, in place of the folds.
        trials: The number of points to try, drawn from the grid by the repeat's seed. By default
            every point is tried, and then values past the edge of a method's own grid.
    """

    folds: Annotated[int, Field(ge=2, le=MOST_FOLDS)] = DEFAULT_FOLDS
    holdout: Annotated[float, Field(gt=0, lt=1)] | None = None
    trials: Annotated[int, Field(ge=1, le=MOST_CANDIDATES)] | None = None

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        # The value is compared, since a config as run spells out every default.
        if self.holdout and self.folds != DEFAULT_FOLDS:
            raise KeyedError("folds", " has no effect beside holdout. Remove one of them.")
        return self

    @property
    def description(self) -> str:
        if self.holdout:
            return f"a held-out {self.holdout * 100:g}% of the training items"
        return f"{self.folds}-fold cross-validation"

    def over(self, run: "Tuning") -> "Tuning":
        """Return a row's tuning, with the run's folds or trials where it says nothing of those."""
        folds = run if self._gives_only_trials else self
        return folds.model_copy(update={"trials": self.trials or run.trials})

    def as_written(self) -> dict[str, Any]:
        folds = {"holdout": self.holdout} if self.holdout else {"folds": self.folds}
        trials = {"trials": self.trials} if self.trials else {}
        return trials if self._gives_only_trials else folds | trials

    @property
    def _gives_only_trials(self) -> bool:
        return self.trials is not None and self.model_fields_set == {"trials"}


def require_few_candidates(grids: Mapping[str, Any], tuning: Tuning) -> None:
    if not tuning.trials and (count := grid_size(grids)) > MOST_CANDIDATES:
        raise InputError(
            f"the grids make {count:,} candidates, and the limit is {MOST_CANDIDATES:,}. "
            "List fewer values, fix some parameters, or draw some with tune: {trials: 50}."
        )


def _by_view(given: Any) -> Any:
    """Return a list of steps for each view. A bare list applies to every view."""
    if isinstance(given, dict) and list(given) == ["pca"] and str(given["pca"])[:1].isdigit():
        given = [given]  # a step, not a view
    by_view = given if isinstance(given, dict) else {EVERY_VIEW: given}
    steps = {view: as_list(listed) for view, listed in by_view.items()}
    if any(len(listed) > MOST_STEPS for listed in steps.values()):
        raise InputError(f"the limit is {MOST_STEPS} steps for a view.")
    return steps


Step = Annotated[
    Preprocessing,
    PlainValidator(Preprocessing.parse),
    PlainSerializer(Preprocessing.as_written, Any),
]
StepsByView = Annotated[dict[str, tuple[Step, ...]], BeforeValidator(_by_view)]
_STEPS_BY_VIEW: TypeAdapter[StepsByView] = TypeAdapter(StepsByView)
_BINARIZATION: TypeAdapter[Binarization] = TypeAdapter(Annotated[Binarization, AnyCase])
_HUBNESS: TypeAdapter[Hubness] = TypeAdapter(Annotated[Hubness, AnyCase])


@dataclass(frozen=True)
class MethodRow:
    """A row as the config gives it, and as the command line narrows it.

    Attributes:
        tuning: Its own way of tuning, in place of the run's.
        only: The variants that `--method` selects, as they were spelt. Empty for all.
        optional: `--method` added it with a family or `all`, so it is left out where it cannot run.
        if_labelled: It is left out on data without labels, unless `--method` names it.
    """

    spec: MethodSpec
    params: dict[str, Any] = field(default_factory=dict)
    grids: dict[str, tuple[Any, ...]] = field(default_factory=dict)
    each: dict[str, tuple[Any, ...]] = field(default_factory=dict)
    tune: bool = False
    tuning: Tuning | None = None
    preprocess: StepsByView = field(default_factory=dict)
    only: tuple[dict[str, str], ...] = ()
    optional: bool = False
    if_labelled: bool = False

    @classmethod
    def parse(cls, name: str, given: Any, allow_code: bool = False) -> "MethodRow":
        """Check a row's keys, and convert each value to its parameter's type."""
        if not isinstance(given, dict | None):
            raise InputError(f"give a block of parameters, such as {{dim: 20}}, not {given}.")
        keys = dict(given or {})
        method = keys.pop("method", None) or name
        spec = MethodSpec.find(method if isinstance(method, type) else str(method), allow_code)
        if name.lower() == "chance":
            raise InputError("every table has a row called chance. Rename this one.")
        # A key with no value is None only to a user's class.
        keys = {
            key: value
            for key, value in keys.items()
            if value is not None or (spec.own_class and key not in ROW_KEYS)
        }
        if "binarize" in keys:
            with under_key("binarize"):
                spec = replace(spec, binarize=_BINARIZATION.validate_python(keys.pop("binarize")))
        if "hubness" in keys and "hubness" not in spec.parameters:  # a user's class may have one
            with under_key("hubness"):
                spec = replace(spec, hubness=_hubness(keys.pop("hubness"), spec))
        if "reuse" in keys:
            with under_key("reuse"):
                spec = replace(spec, reuse=_tag(keys.pop("reuse"), spec))
        with under_key("tune"):
            tune, tuning = _tune(keys.pop("tune", False))
        with under_key("preprocess"):
            preprocess = _STEPS_BY_VIEW.validate_python(keys.pop("preprocess", {}))
        with under_key("if_labelled"):
            if_labelled = TypeAdapter(bool).validate_python(keys.pop("if_labelled", False))
        row = cls(spec, tune=tune, tuning=tuning, preprocess=preprocess, if_labelled=if_labelled)
        for key, value in keys.items():
            if (declared := spec.parameter(key)) is None:
                hint = suggestion(key, [*spec.parameters, *ROW_KEYS])
                raise KeyedError(key, f" is not a parameter of {spec.name}. {hint}")
            with under_key(key):
                row._take(declared, value)
        return row

    @property
    def method(self) -> str:
        return self.spec.name

    def may_be_left_out(self, has_labels: bool) -> bool:
        """Return whether it is dropped from the table, and does not fail, if it cannot run."""
        return self.optional or (self.if_labelled and not has_labels)

    def with_values(self, values: Mapping[str, Any]) -> "MethodRow":
        """Return the row with these parameters fixed, and so neither tuned nor varied."""
        grids = {name: grid for name, grid in self.grids.items() if name not in values}
        each = {name: listed for name, listed in self.each.items() if name not in values}
        return replace(self, params=self.params | dict(values), grids=grids, each=each)

    def as_written(self) -> dict[str, Any]:
        """Return the row as plain keys, which parse as the same row."""
        written = {"method": self.method, **self.params}
        written |= {name: {"grid": values} for name, values in self.grids.items()}
        written |= {name: {"each": values} for name, values in self.each.items()}
        written["tune"] = self.tuning.as_written() if self.tune and self.tuning else self.tune
        if self.preprocess:
            written["preprocess"] = _STEPS_BY_VIEW.dump_python(self.preprocess, mode="json")
        if self.spec.binarize:
            written["binarize"] = self.spec.binarize
        if self.spec.hubness:
            written["hubness"] = self.spec.hubness
        if self.spec.reuse:
            written["reuse"] = self.spec.reuse
        if self.if_labelled:
            written["if_labelled"] = True
        return plain(written)

    def _take(self, declared: Parameter, value: Any) -> None:
        if isinstance(value, dict) and "grid" in value:
            self.grids[declared.name] = listed_values("grid", value, declared.coerce)
        elif isinstance(value, dict) and "each" in value:
            self.each[declared.name] = listed_values("each", value, declared.coerce)
        elif isinstance(value, list | tuple) and not declared.takes_lists:
            raise InputError(
                "to choose among values, write {grid: [...]}; to run them all, {each: [...]}."
            )
        else:
            self.params[declared.name] = declared.coerce(value)


def _hubness(given: Any, spec: MethodSpec) -> Hubness:
    if spec.binarize:
        raise InputError("it is for real values, and binarize makes codes. Remove one of them.")
    return _HUBNESS.validate_python(given)


def _tag(given: Any, spec: MethodSpec) -> str:
    if spec.own_class is None:
        raise InputError(
            f"it is for a class of your own. The fits of {spec.name} are always reused."
        )
    if not isinstance(given, str | int | float) or str(given).strip().lower() in NOT_TAGS:
        raise InputError(
            "give a tag that you change whenever the code changes, as in reuse: v1. "
            "To fit it every time, remove the key."
        )
    return str(given)


def _tune(given: Any) -> tuple[bool, Tuning | None]:
    if isinstance(given, dict):
        return True, Tuning.model_validate(given)
    return TypeAdapter(bool).validate_python(given), None


def listed_values(key: str, given: Mapping[str, Any], coerce: Callable[[Any], Any]) -> tuple:
    """Return the distinct values of `{grid: [...]}` or `{each: [...]}`."""
    listed = as_list(given[key])
    if len(given) > 1 or not listed:
        raise InputError(f"write {{{key}: [...]}}, with at least one value and no other key.")
    if len(listed) > MOST_VALUES:
        raise InputError(f"{key} lists {len(listed):,} values, and the limit is {MOST_VALUES:,}.")
    return tuple({repr(value): value for value in map(coerce, listed)}.values())


def split_label(label: str) -> tuple[str, dict[str, str]]:
    """Split `cmfh@bits=16` into the row's name, and each value as it is written."""
    name, at, spelt = label.rpartition("@")
    pairs = [part.partition("=") for part in spelt.split(",")]
    if not at or not all(key and value for key, _, value in pairs):
        return label, {}
    values = {key.strip(): value.strip() for key, _, value in pairs}
    if len(values) < len(pairs):
        raise InputError(f"{label} gives one key twice. Name each variant by itself.")
    return name, values


def is_spelt(value: Any, text: str) -> bool:
    """Return whether the text is a way to write the value, as 0.20 and 2e-1 are for 0.2."""
    try:
        return value_text(value).lower() == text.lower() or value == float(text)
    except ValueError:
        return False


def matches(variant: Variant, spelt: Mapping[str, str]) -> bool:
    """Return whether the variant has all these values, whatever others it has."""
    return all(key in variant and is_spelt(variant[key], text) for key, text in spelt.items())
