"""A config's dataset, or generated data in its place."""

from pathlib import Path

from scsl_cli.common.errors import InputError
from scsl_cli.config.schema import Config
from scsl_cli.datasets.dataset import Dataset
from scsl_cli.datasets.preparing import open_dataset, shape_of
from scsl_cli.datasets.sources.synthetic import SyntheticSource


def prepare(
    config: Config,
    download: bool = False,
    force: bool = False,
    own_path: Path | None = None,
    source_is_set: bool = False,
) -> Dataset:
    settings = config.dataset
    if download and not settings.download:
        raise InputError("--download: this config lists nothing under dataset.download.")
    if download:
        for file in settings.download:
            file.fetch()
    return open_dataset(
        config.dataset_path,
        settings.source,
        settings.subset,
        own_path=own_path,
        source_is_set=source_is_set,
        force=force,
    )


def with_generated_data(config: Config) -> Config:
    """Its dataset and run folder lie apart from the real ones, and it has no published figures."""
    settings, path = config.dataset, config.dataset_path
    if not settings.shape and not path.exists():
        raise InputError(
            "--synthetic needs dataset.shape, such as "
            "{train: 2000, test: 1000, labels: 10, views: {image: 128, text: 64}}."
        )
    shape = settings.shape or shape_of(path, settings.subset)
    source = SyntheticSource(kind="synthetic", seed=config.seed, **dict(shape))
    path = path.with_name(f"{path.stem}.generated.h5")
    generated = {"path": path, "source": source, "download": ()}
    return config.model_copy(
        update={
            "dataset": settings.model_copy(update=generated),
            "output": config.run_path / "generated",
            "published": None,
        }
    )
