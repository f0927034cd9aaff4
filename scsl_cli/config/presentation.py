"""How tables and figures look. Nothing here changes a result. docs/paper.md describes each key."""

from typing import Annotated, Any, Literal, get_args

from pydantic import AfterValidator, BeforeValidator, Field

from scsl_cli.common.errors import InputError, suggestion
from scsl_cli.common.settings import AnyCase, Settings, as_list
from scsl_cli.retrieval.metrics import Metric

COLUMN_WORDS = ("average", "published", "difference", "interval", "database", "rank")
MOST_SCOPES = 100

Width = Annotated[Literal["auto", "column", "page"], AnyCase]
FigureKind = Literal[
    "precision-recall",
    "precision-scope",
    "radius-curve",
    "recall-at-k",
    "variants",
    "per-label",
    "examples",
    "sweep",
    "objective",
    "label-correlation",
    "times",
]


def _column(text: str) -> str:
    if "->" in text:
        return "->".join(map(str.strip, text.split("->")))
    if text.lower() not in COLUMN_WORDS:
        hint = suggestion(text, COLUMN_WORDS)
        raise InputError(f"{text} is not a column, nor a direction such as image->text. {hint}")
    return text.lower()


def _scalar_metric(text: str) -> str:
    metric = Metric.parse(text)
    if not metric.is_scalar:
        raise InputError(f"{metric} is not one number, so it has a table of its own.")
    return str(metric)


def _paired_dollars(text: str) -> str:
    if not text.count("$") or text.count("$") % 2:
        raise InputError(r"put the mathematics between two $, as in 'Ours ($\alpha = 0$)'.")
    if not text.isprintable():
        raise InputError("put it in single quotes, so that YAML keeps the backslashes.")
    return text


def _texts(given: Any) -> list[str]:
    return [str(value) for value in as_list(given)]


def _text_keys(given: Any) -> Any:
    return {str(key): value for key, value in given.items()} if isinstance(given, dict) else given


Texts = BeforeValidator(_texts)
TextKeys = BeforeValidator(_text_keys)


class DisplayName(Settings):
    """A name to print. In `math`, what stands between two $ is typeset as mathematics."""

    text: str = ""
    math: Annotated[str, AfterValidator(_paired_dollars)] | None = None

    @classmethod
    def _expand(cls, given: Any) -> Any:
        return {"text": str(given)} if isinstance(given, str | int | float) else given


class TableSettings(Settings):
    digits: Annotated[int, Field(ge=0, le=10)] | None = None
    percent: bool | None = None
    caption: DisplayName | None = None
    label: Annotated[str, Field(pattern=r"^[A-Za-z0-9:._+-]+$")] | None = None
    names: Annotated[dict[str, DisplayName], TextKeys] = Field(default_factory=dict)
    groups: Annotated[dict[str, Annotated[tuple[str, ...], Texts]], TextKeys] = Field(
        default_factory=dict
    )
    bold: bool = True
    underline: bool = False
    columns: Annotated[tuple[Annotated[str, AfterValidator(_column)], ...], Texts] = ()
    metrics: Annotated[tuple[Annotated[str, AfterValidator(_scalar_metric)], ...], Texts] = ()
    across: str | None = None
    std: bool = True
    chance: bool = True
    notes: bool = True
    width: Width = "auto"


class FigureSettings(Settings):
    draw: Annotated[tuple[FigureKind, ...], BeforeValidator(as_list)] = get_args(FigureKind)
    ours: str | None = None
    width: Width = "auto"
    height: Annotated[float, Field(ge=1, le=10)] = 1.7
    font: str = "STIXGeneral"
    font_size: Annotated[float, Field(ge=4, le=14)] = 8
    top_n: Annotated[
        tuple[Annotated[int, Field(ge=1, lt=10**9)], ...],
        BeforeValidator(as_list),
        Field(max_length=MOST_SCOPES),
    ] = ()

    @property
    def runs_sweeps(self) -> bool:
        """Whether `draw` names `sweep`, and so lets a report fit the points of one."""
        return "draw" in self.model_fields_set and "sweep" in self.draw
