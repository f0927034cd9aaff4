"""Encoding a new image or text the way a dataset's own were."""

from pathlib import Path
from typing import Any

from scsl_cli.common.arrays import Matrix
from scsl_cli.common.errors import InputError, suggestion
from scsl_cli.common.feedback import note
from scsl_cli.datasets.dataset import Dataset
from scsl_cli.datasets.encoders.on_disk import model_stamp
from scsl_cli.datasets.encoders.pretrained import ImageModel, SentenceModel
from scsl_cli.datasets.encoders.words import Words


def encode_image(dataset: Dataset, image: Path) -> tuple[str, Matrix]:
    """Return the view that takes images, and this image's features."""
    for view, recorded in dataset.provenance.get("encoders", {}).items():
        if recorded["kind"] == "image-model":
            return view, _encode(dataset, view, ImageModel.from_record(recorded), image)
    raise InputError(
        f"{dataset.path} records no image model, because its features came ready made. "
        "Query with --item."
    )


def encode_text(dataset: Dataset, text: str) -> tuple[str, Matrix]:
    """Return the view that takes text, and this text's features."""
    for view, recorded in dataset.provenance.get("encoders", {}).items():
        if recorded["kind"] == "sentence-model":
            return view, _encode(dataset, view, SentenceModel.from_record(recorded), text)
        if recorded["kind"] == "words":
            return view, _encode_words(Words.from_record(recorded), text)
    raise InputError(
        f"{dataset.path} records no vocabulary. Set dataset.source.vocabulary, or use --item."
    )


def _encode(dataset: Dataset, view: str, encoder: ImageModel | SentenceModel, query: Any) -> Matrix:
    """Encode a query, unless the model is no longer the one that encoded the view."""
    row = encoder.encode([query])  # first, as it may fetch a later commit of the model
    recorded = dataset.provenance.get("model_stamps", {}).get(view)
    if recorded and recorded != model_stamp(encoder.model):
        raise InputError(
            f"the model {encoder.model} has changed since it encoded {dataset.path}, so the query "
            "would not match the items. Run scsl prepare --force and train again, or use --item."
        )
    return row


def _encode_words(words: Words, text: str) -> Matrix:
    columns, unknown = words.look_up(text)
    if not columns:
        hint = suggestion(unknown[0] if unknown else text, words.vocabulary)
        raise InputError(f"no word of '{text}' is in the vocabulary. {hint}")
    if unknown:
        note(f"not in the vocabulary, and left out: {', '.join(unknown)}")
    return words.encode([text]).toarray()
