"""What the protocol must say of a run, and its results do not hold: its data's and rows' setup."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, Self

from scsl_cli.config.rows import MethodRow, StepsByView
from scsl_cli.experiments.job import Job
from scsl_cli.experiments.trials import steps_by_view
from scsl_cli.methods.base import Method
from scsl_cli.methods.registry import METHOD_NAMES
from scsl_cli.methods.spec import embeddings_store
from scsl_cli.results.schema import Row
from scsl_cli.retrieval.codes import CODE_SIMILARITIES

Origin = Literal["built-in", "own", "elsewhere"]


@dataclass(frozen=True)
class RowSetup:
    """How one row was made.

    Attributes:
        title: Its method's name in print, whatever the row is called.
        fixed: The parameters that the config gives one value. None if it no longer has the row.
        steps: The preprocessing of each view. Empty if it does not apply, or is not known.
        stops_early: Whether held-out training items chose its number of epochs.
        has_bank: Whether a bank of training queries corrects its similarities.
        nature, builds_on: As its method has them.
    """

    origin: Origin = "built-in"
    title: str = ""
    cites: tuple[str, ...] = ()
    fixed: dict[str, Any] | None = field(default_factory=dict)
    steps: StepsByView = field(default_factory=dict)
    stops_early: bool = False
    nature: str = ""
    builds_on: tuple[str, ...] = ()
    has_bank: bool = False

    @classmethod
    def from_row(cls, job: Job, row: Row, model: Method) -> Self:
        configured = job.config.methods.get(row.name)
        is_own = configured.spec.own_class if configured else row.method not in METHOD_NAMES
        has_bank = getattr(model, "bank_", None) is not None
        are_given_codes = not row.trains and row.params.get("similarity") in CODE_SIMILARITIES
        if (embeddings_store(model) or are_given_codes) and not is_own:
            return cls("elsewhere", cites=model.cites, has_bank=has_bank)
        return cls(
            "own" if is_own else "built-in",
            model.title,
            tuple(model.cites),
            _fixed_values(configured) if configured else None,
            steps_by_view(job, row.name) if configured else {},
            stops_early=bool(len(getattr(model, "held_out_scores_", ()))),
            nature=model.nature,
            builds_on=model.builds_on,
            has_bank=has_bank,
        )


def _fixed_values(row: MethodRow) -> dict[str, Any]:
    """Return the values that a row gives. A grid of one value leaves nothing to tune."""
    return row.params | {key: grid[0] for key, grid in row.grids.items() if len(grid) == 1}


@dataclass(frozen=True)
class RunSetup:
    """How a run's data and rows were made.

    Attributes:
        rows: The finished rows, by name.
        cites: The keys of the dataset's references.
        source: The settings that the dataset was built with, less those at their defaults.
        encoders: What the dataset records of each view's encoder, if scsl made the features.
        gallery_has_training_items: Whether some of the items that are searched were trained on.
        averaged: The directions that the average is over.
        main_metric: The one that tuning goes by.
    """

    rows: dict[str, RowSetup]
    cites: tuple[str, ...] = ()
    subset: str = "all"
    source: dict[str, Any] = field(default_factory=dict)
    encoders: dict[str, dict[str, Any]] = field(default_factory=dict)
    gallery_has_training_items: bool = False
    averaged: tuple[str, ...] = ()
    main_metric: str = "map"

    @classmethod
    def from_job(cls, job: Job, rows: list[Row], models: Mapping[str, Method]) -> Self:
        """Read the setup of a job's finished rows, whose `models` go by their labels."""
        dataset, plan = job.dataset, job.plan
        recipe = dataset.provenance.get("recipe", {})
        return cls(
            {row.name: RowSetup.from_row(job, row, models[row.label]) for row in rows},
            tuple(dataset.provenance.get("cites", ())),
            recipe.get("subset", "all") if dataset.subset == "all" else dataset.subset,
            recipe.get("source", {}),
            dataset.provenance.get("encoders", {}),
            dataset.training_rows_of(plan.gallery) is not None,
            tuple(plan.averaged),
            str(plan.main_metric),
        )
