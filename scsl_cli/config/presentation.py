"""How tables and figures look. Nothing here changes a result."""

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
    "t-sne",
]
USUAL_FIGURES = tuple(kind for kind in get_args(FigureKind) if kind != "t-sne")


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


def _figure_kinds(given: Any) -> list[str]:
    return [text.lower().replace("tsne", "t-sne") for text in _texts(given)]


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
    """How the tables look. With several configs, the first one's settings apply.

    A name under `names`, `groups` or `across` that stands for nothing is refused. CSV and JSON
    ignore all of this.

    Attributes:
        style: `full`, or `paper` for a table that fits 100 columns. In the terminal, `paper` names
            methods as papers do, and wraps the notes. Unless `columns` says otherwise, it leaves
            out the intervals, and gives only the average's difference from the published score.
        digits: The number of decimals. By default 4; 2 in percent; 1 under `relevance: pair`.
        percent: Multiply fractions by 100. By default, only under `relevance: pair`.
        caption: The first table's caption. By default it names the metric and the datasets.
        label: The first table's label in LaTeX. By default, such as `tab:wiki+voc:map`.
        names: What to print for a row, variant, dataset, direction or parameter. Text is escaped.
            In `{math: TEXT}`, here or as the caption, what stands between two `$` reaches LaTeX as
            it is.
        groups: Rows under headings, as in `{Unsupervised: [cca, pls], Supervised: [scsl]}`.
        bold: Set the best score in bold, judged before rounding.
        underline: Underline the second best.
        columns: Any of the directions, `average`, `published`, `difference`, `interval`, `database`
            and `rank`. By default, all that apply. Database modes that differ are always shown.
        metrics: Metrics that share the first table. By default each has its own.
        across: The parameter whose values go across, or `none`. By default, the one with the most
            values among those that several rows vary.
        std: Show the standard deviation over the repeats.
        chance: Show the row `chance`.
        notes: Show the notes under the table.
        width: In LaTeX, an IEEE `column` (252 pt), the `page` (516 pt), or `auto` for the narrower
            that fits, as estimated for Times. A wider table is folded, and a long one continues in
            another float.
    """

    style: Annotated[Literal["full", "paper"], AnyCase] = "full"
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
    """Which figures a report draws, and how they look.

    With several configs, each has its own `draw` and `top_n`, and the first one's other settings
    apply. If `draw` names a kind that the run has nothing for, the report prints its table and then
    exits with status 2. Where a failed row or an option such as `--method` may be the cause, that
    figure is just left out, with a note.

    Attributes:
        draw: The kinds to draw; by default, every kind that applies but `t-sne`.
            `precision-recall`: interpolated precision at 11 levels of recall. `precision-scope`:
            precision of the top N items. `radius-curve`: for hash codes, precision against recall
            by Hamming radius. `recall-at-k`: R@K against K, under `relevance: pair`. `variants`:
            each metric against the values of an `each`. `per-label`: MAP by label. `examples`: what
            is retrieved for random queries, if the dataset has pictures. `sweep`: the sweeps that
            were run under the table's settings. `objective`: the objective at each step of a fit.
            `label-correlation`: SCSL's matrix. `times`: training and testing times, for which each
            method is fitted again alone. `t-sne`: a map of the test items in the shared space. If
            you set this key, curves are drawn for every code length, and not only the longest. If
            it includes `sweep`, the report fits the sweeps too; where you have run none, it sweeps
            SCSL's `alpha`.
        ours: The row to highlight. The figures `objective`, `examples` and `t-sne` are of this row.
            By default, `objective` is of your own rows, or else of SCSL, and the others of the
            best.
        width: A `column` (3.5 in), the `page` (7.1 in), or `auto`: a column for one or two panels.
        height: The height of one line of panels, in inches.
        font: An installed font. Letters that it lacks come from DejaVu Sans; for CJK, name a font
            that has them.
        font_size: In points.
        top_n: The N and K of the curves, up to the gallery's size. By default 10 to 1,000, or under
            `relevance: pair` 1 to 100.
    """

    draw: Annotated[tuple[FigureKind, ...], BeforeValidator(_figure_kinds)] = USUAL_FIGURES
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
