"""A job: what a caller asks for, with its config checked and its dataset open."""

import shlex
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from scsl_cli.common.errors import InputError, MissingFilesError
from scsl_cli.common.feedback import Note
from scsl_cli.config.choosing import note_groups, with_methods, with_tuning
from scsl_cli.config.loading import ConfigFile, Keys, Override
from scsl_cli.config.schema import Config, default_dataset_path, default_run_path
from scsl_cli.datasets.dataset import Dataset, DatasetHandle
from scsl_cli.datasets.leaks import Leak, find_ranking_leaks
from scsl_cli.datasets.preparing import open_dataset, shape_of
from scsl_cli.datasets.sources.synthetic import SyntheticSource
from scsl_cli.experiments.plan import EvaluationPlan
from scsl_cli.methods.spec import names_code
from scsl_cli.numerics.training import Goal

GENERATED = "generated"


@dataclass(frozen=True)
class Request:
    """A config, and the options of the commands that change it.

    Attributes:
        data: A file to use in place of the config's dataset.
        against: A results file that the job is checked against, and so must not replace.
    """

    file: ConfigFile
    overrides: Sequence[Override] = ()
    methods: Sequence[str] = ()
    tune: bool | None = None
    data: str | None = None
    synthetic: bool = False
    allow_code: bool = False
    download: bool = False
    against: Path | None = None

    @cached_property
    def keys(self) -> Keys:
        """The config's keys under --set and --data, still unchecked."""
        keys = self.file.with_overrides(self.overrides)
        if self.data is None:
            return keys
        if self.sets("dataset", "source") or self.sets("dataset", "path"):
            raise InputError(
                "--data takes the place of dataset.source and dataset.path, which --set also "
                "gives. Remove one of the two."
            )
        if Path(self.data).expanduser().is_dir():
            raise InputError(f"--data: {self.data} is a folder, where one file is needed.")
        if not Path(self.data).expanduser().is_file():
            raise InputError(f"--data: there is no file {self.data}.")
        given = keys.get("dataset")
        own_data = {"path": self.data, "source": None, "download": None}
        return keys | {"dataset": (given if isinstance(given, dict) else {}) | own_data}

    @property
    def run_path(self) -> Path:
        """The run folder, found without checking the config."""
        output = self.keys.get("output")
        path = (
            Path(str(output)).expanduser() if output else default_run_path(str(self.keys["name"]))
        )
        return path / GENERATED if self.synthetic else path

    def sets(self, block: str, key: str) -> bool:
        """Return whether an override gives this key of a top-level block, or a part of it."""
        return any(
            override.path[:2] == (block, key)
            or (
                override.path == (block,)
                and isinstance(override.value, dict)
                and key in override.value
            )
            for override in self.overrides
        )

    def config(self, without_rows: Collection[str] = ()) -> Config:
        """Return the checked config, before --method and --tune. Rows left out import no code."""
        rows = {name: row for name, row in self.rows.items() if name not in without_rows}
        keys = self.keys | {"methods": rows or None} if without_rows else self.keys
        config = self.file.validate(keys, self.allow_code)
        if without_rows and not rows:  # the default row would stand in for them
            config = config.with_rows({})
        return self._with_generated_data(config) if self.synthetic else config

    def chosen(self, config: Config) -> Config:
        """Return a config with the rows that --method selects, tuned as --tune says."""
        config = with_methods(config, self.methods, self.allow_code)
        return config if self.tune is None else with_tuning(config, self.tune)

    @property
    def rows(self) -> Keys:
        """The keys of each row, still unchecked."""
        rows = self.keys.get("methods")
        return rows if isinstance(rows, dict) else {}

    @property
    def code_rows(self) -> dict[str, str]:
        """The `file.py:Class` or `module:Class` of each row that names one."""
        methods = {
            name: (row.get("method") if isinstance(row, dict) else None) or name
            for name, row in self.rows.items()
        }
        return {name: method for name, method in methods.items() if names_code(method)}

    def own_dataset_path(self, config: Config) -> Path | None:
        """Return the config's own `dataset.path`, if the command line names another."""
        given = self.file.keys.get("dataset")
        written = given.get("path") if isinstance(given, dict) else None
        path = Path(str(written)).expanduser() if written else default_dataset_path(config.name)
        return None if path.resolve() == config.dataset_path.resolve() else path

    def _with_generated_data(self, config: Config) -> Config:
        """Return the config on generated data, which lies apart and has no published figures."""
        settings, path = config.dataset, config.dataset_path
        if not settings.shape and not path.exists():
            raise InputError(
                "--synthetic needs dataset.shape, such as "
                "{train: 2000, test: 1000, labels: 10, views: {image: 128, text: 64}}."
            )
        own_path = self.own_dataset_path(config)
        shape = settings.shape or shape_of(path, settings.item_filter, own_path)
        source = SyntheticSource(kind="synthetic", seed=config.seed, **dict(shape))
        beside = own_path or path
        generated = beside.with_name(f"{path.stem}.{GENERATED}.h5")
        dataset = settings.model_copy(update={"path": generated, "source": source, "download": ()})
        changes = {"dataset": dataset, "output": self.run_path, "published": None}
        return config.model_copy(update=changes)


@dataclass(frozen=True, eq=False)
class Job:
    """One command on one config. `config` has only the rows that the command runs."""

    request: Request
    config: Config
    dataset: Dataset

    @cached_property
    def plan(self) -> EvaluationPlan:
        return EvaluationPlan.from_settings(self.config.evaluation, self.dataset)

    @cached_property
    def goal(self) -> Goal:
        rows = self.dataset.training_rows_of(self.plan.gallery)
        is_mostly_training = rows is not None and bool((rows >= 0).mean() > 0.5)
        return Goal(self.plan.measurement.relevance, is_mostly_training)

    @cached_property
    def leaks(self) -> list[Leak]:
        """The dataset's leaks under this protocol. Generated data, which scsl made, has none."""
        dataset, plan = self.dataset, self.plan
        if dataset.generated:
            return []
        gallery, relevance = dataset.splits[plan.gallery], plan.measurement.relevance
        in_ranking = find_ranking_leaks(dataset.test, gallery, dataset.label_names, relevance)
        return [*dataset.leaks, *in_ranking]

    @property
    def refusal(self) -> str | None:
        """Why the dataset may give no figures: its leaks that `dataset.allow` does not name."""
        refused = [leak for leak in self.leaks if leak.kind not in self.config.dataset.allow]
        if not refused:
            return None
        found = " ".join(f"{leak.finding} {leak.remedy}" for leak in refused)
        kinds = dict.fromkeys([*self.config.dataset.allow, *(leak.kind for leak in refused)])
        return (
            f"{self.config.name}: {found} To go on regardless, and have every table say so, set "
            f"dataset.allow: [{', '.join(kinds)}]"
        )

    @property
    def caveats(self) -> list[str]:
        """What a table should say of the dataset."""
        return [*(Note(leak.finding, "leak") for leak in self.leaks), *self.dataset.caveats]

    @property
    def allowed_leaks(self) -> list[str]:
        """The kinds of leak that the dataset has, and that `dataset.allow` names."""
        return sorted({leak.kind for leak in self.leaks})

    @cached_property
    def has_missing_views(self) -> bool:
        """Whether any item lacks a view. Under another repeat's split it may be a training item."""
        return not all(split.paired.all() for split in self.dataset.splits.values())

    def seed_of(self, repeat: int) -> int:
        return (self.config.seed + repeat) % 2**31

    def data_of(self, repeat: int) -> DatasetHandle:
        """Return a repeat's data. The first always has the dataset's own split."""
        if repeat and self.config.repeats.redraws:
            return replace(self.dataset.handle, split_seed=self.seed_of(repeat))
        return self.dataset.handle

    @property
    def splits(self) -> list[DatasetHandle]:
        """The distinct data of the repeats, in their order."""
        return list(dict.fromkeys(map(self.data_of, range(self.config.repeats.count))))

    def with_config(self, **changes: object) -> "Job":
        """Return the job with other values for some top-level keys of its config."""
        return replace(self, config=self.config.model_copy(update=changes))


def open_jobs(requests: Sequence[Request]) -> list[Job]:
    """Check every config, and then open every dataset, before the first job fits anything."""
    configs = [request.chosen(request.config()) for request in requests]
    require_apart(configs)
    jobs = list(map(open_job, requests, configs))
    for job in jobs:
        note_groups(job.config, job.request.methods)
    return jobs


def open_job(request: Request, config: Config, force: bool = False) -> Job:
    """Return a job whose dataset is open, and has no leak that its config does not allow."""
    job = prepare_job(request, config, force)
    if job.refusal:
        raise InputError(job.refusal)
    return job


def prepare_job(request: Request, config: Config, force: bool = False) -> Job:
    """Open a config's dataset, downloading and building it as needed. `force` builds it anew."""
    settings, path = config.dataset, config.dataset_path
    if request.download and not request.synthetic:
        if not settings.download:
            raise InputError(
                "--download: this config lists nothing under dataset.download. Without the "
                "option, scsl names any files that you must fetch by hand."
            )
        for file in settings.download:
            file.fetch()
    try:
        dataset = open_dataset(
            path,
            settings.source,
            settings.item_filter,
            own_path=None if request.synthetic else request.own_dataset_path(config),
            source_is_set=request.sets("dataset", "source"),
            force=force,
        )
    except MissingFilesError as error:
        raise MissingFilesError(_no_data_message(error, request, config)) from error
    job = Job(request, config, dataset.with_label_order(settings.label_order).with_unseen_classes())
    if dataset.own_file:  # so that the config as run never builds its source at that path
        return job.with_config(dataset=settings.model_copy(update={"source": None, "download": ()}))
    return job


def _no_data_message(error: MissingFilesError, request: Request, config: Config) -> str:
    """Return what is missing, and then each command that runs the config without it."""
    source, missing = config.dataset.source, str(error)
    if source and source.is_published and not config.dataset_path.exists():
        missing = f"the data is missing: there is no {config.dataset_path}, and {error}"
    if request.file.name is None:  # a dict has no name to put in a command
        return missing
    command = f"scsl train --config {shlex.quote(request.file.name)}"
    ways = [f"{what}:\n  {command} {flag}".rstrip() for what, flag in _ways_to_run(request, config)]
    return "\n\n".join([missing, *ways])


def _ways_to_run(request: Request, config: Config) -> Iterator[tuple[str, str]]:
    """Yield each way to get data for a config whose files are missing, and its option."""
    settings, source = config.dataset, config.dataset.source
    is_published = source is not None and source.is_published
    if is_published:
        layout = "train/image, train/text, train/labels and the same for test"
        yield f"To use your own HDF5 file, with {layout}", "--data features.h5"
    if settings.download and not request.download:
        extra = source and source.extra
        needs = f', after pip install ".[{extra}]" in the project\'s folder' if extra else ""
        yield f"To download the files{needs}", "--download"
    elif is_published and not (settings.download or request.sets("dataset", "source")):
        yield "scsl cannot download the publisher's files. Once they are in place", ""
    if is_published and settings.shape:
        yield "To try it on generated data of the same size", "--synthetic"


def require_apart(configs: Sequence[Config]) -> None:
    """Refuse configs that share a name or a run folder."""
    names = [f"the name {config.name}" for config in configs]
    folders = [f"the run folder {config.run_path}" for config in configs]
    for texts in (names, folders):
        if repeated := [text for text in texts if texts.count(text) > 1]:
            raise InputError(f"two configs have {repeated[0]}. Give each its own.")
