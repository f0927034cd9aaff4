"""Whether a dataset of the right recipe still holds what its source would give today.

A recipe covers settings and source files. It covers neither the pretrained models, whose stamps a
dataset records apart, nor how an earlier scsl read a list or encoded its texts.
"""

from pathlib import Path

from scsl_cli.datasets.collection import Source
from scsl_cli.datasets.dataset import Dataset
from scsl_cli.datasets.encoders.on_disk import model_stamp
from scsl_cli.datasets.encoders.pretrained import SentenceModel
from scsl_cli.datasets.reader import DatasetFile
from scsl_cli.datasets.sources.files import FilesSource
from scsl_cli.datasets.sources.voc2007 import VocSource

Stamps = dict[str, str | None]


def model_stamps(source: Source, memo: Path) -> Stamps:
    """Return the stamp of each view's pretrained model, as it is on disk now."""
    return {view: model_stamp(name, memo) for view, name in _models(source).items()}


def why_outdated(file: DatasetFile, source: Source, stamps: Stamps) -> str | None:
    """Return why a dataset must be built again, or None."""
    reason = why_features_differ(file, source, stamps)
    if reason or "model_stamps" in file.provenance:
        return reason
    return _why_earlier_build_may_differ(file, source)


def why_features_differ(file: DatasetFile, source: Source, stamps: Stamps) -> str | None:
    """Return why the models on disk are known to give other features, or None."""
    recorded = file.provenance.get("model_stamps", {})
    for view, name in _models(source).items():
        if view in recorded and stamps[view] not in (None, recorded[view]):
            return f"the model {name} has changed"
        encoder = file.provenance["encoders"][view]
        if encoder["kind"] == "sentence-model" and SentenceModel(**encoder).kept_capitals:
            return f"an earlier scsl gave capitals to {name}, which knows only lower case"
    return None


def _models(source: Source) -> dict[str, str]:
    if isinstance(source, VocSource):
        views = {"image": source.image, "text": source.text}
        return {view: name for view, spec in views.items() if (name := spec.model or spec.detector)}
    return source.models if isinstance(source, FilesSource) else {}


def _why_earlier_build_may_differ(file: DatasetFile, source: Source) -> str | None:
    """Return what may be wrong with a dataset from before models were stamped, or None."""
    for name in _models(source).values():
        if Path(name).expanduser().is_dir():
            return f"an earlier scsl built it, and the model {name} may have changed since"
    if not isinstance(source, FilesSource):
        return None
    dataset = Dataset.from_file(file, file.path)
    texts = {
        (Path(image).name, str(text))
        for split in dataset.splits.values()
        if len(split)
        for image, text in zip(split.details["images"], split.details["texts"], strict=True)
    }
    is_alike = source.lists(texts, dataset.label_names)
    return None if is_alike else "an earlier scsl read its list otherwise"
