"""Training several configs in turn, and leaving a receipt of the files that each used."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from scsl_cli.common.errors import InputError
from scsl_cli.common.feedback import collected_notes
from scsl_cli.config.schema import Config
from scsl_cli.experiments.planning.configuring import chosen_config, open_experiment, require_apart
from scsl_cli.experiments.receipt import Stamps, code_stamps, stamps_of, write_receipt
from scsl_cli.experiments.request import Request
from scsl_cli.experiments.running.resources import Resources
from scsl_cli.experiments.running.run_folder import RunFolder
from scsl_cli.experiments.train import Trained, train


def train_all(
    requests: Sequence[Request], resources: Resources, protected: Path | None = None
) -> list[Trained]:
    """Every config and dataset is checked before the first fit."""
    configs = [chosen_config(request) for request in requests]
    require_apart(configs)
    jobs = [
        (request, _input_stamps(request, config), open_experiment(request, config))
        for request, config in zip(requests, configs, strict=True)
    ]
    finished = []
    for request, inputs, experiment in jobs:
        with collected_notes() as notes:
            trained = train(request, experiment, resources, protected)
        is_complete = len(trained.results.finished) == len(trained.results.results) > 0
        if inputs and is_complete and protected is None:
            write_receipt(request, _output_stamps(trained) | inputs, trained.results, notes)
        finished.append(trained)
    return finished


def _input_stamps(request: Request, config: Config) -> Stamps | None:
    """None where files cannot vouch for the results: for arrays, or a user's code or embeddings."""
    if isinstance(request.config, Mapping) or isinstance(request.overrides, Mapping):
        return None
    for row in config.methods.values():
        if not row.spec.base.is_built_in or row.spec.create({}).keeps_embeddings:
            return None
    source = config.dataset.source
    if source is None or source.is_published:  # the dataset may follow a recipe of its own
        return None
    if request.synthetic and not config.dataset.shape:  # its shape is then a real dataset's
        return None
    try:
        files = source.files()
    except InputError:
        return None
    folders = {file.parent for file in files} - {Path()}  # a new file may take another's place
    return code_stamps() | stamps_of([*files, *folders])


def _output_stamps(trained: Trained) -> Stamps:
    config = trained.experiment.config
    folder = RunFolder(config.run_path)
    paths = [config.dataset_path, folder.results, folder.root / "config.yaml"]
    for entry in (entry for repeats in trained.entries.values() for entry in repeats.values()):
        slot = entry.trial.slot
        paths += [entry.model_path, folder.model(slot), folder.scores(slot)]
    return stamps_of(paths)
