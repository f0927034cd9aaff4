"""Features that were fitted on the training items must follow when the split is drawn again."""

from dataclasses import replace
from typing import Any

from scsl_cli.common.arrays import as_rows
from scsl_cli.common.errors import InputError
from scsl_cli.datasets.dataset import Dataset
from scsl_cli.datasets.encoders.words import Words

DEFAULT_MOST_WORDS = 1000


def require_refittable(dataset: Dataset) -> None:
    source = _source_settings(dataset)
    if source.get("kind") != "voc2007":
        return
    given = {"text": {"ranks": "both"}} | source
    for view in ("image", "text"):
        if given.get(view, {}).get("ranks") == "both":
            raise InputError(
                "relative tag ranks are fitted on the devkit's training images, so the dataset "
                f"cannot be split again. Set dataset.source.{view}.ranks to absolute, "
                "or vary the seed."
            )


def refitted(dataset: Dataset) -> Dataset:
    """The `files` source takes its words from the training texts. Other vocabularies are given."""
    source = _source_settings(dataset)
    encoders = dataset.provenance.get("encoders", {})
    if source.get("kind") != "files" or encoders.get("text", {}).get("kind") != "words":
        return dataset
    words = Words.fit(
        dataset.train.side("text").details["texts"].tolist(),
        encoders["text"].get("weighting", "counts"),
        source.get("text", {}).get("max_words", DEFAULT_MOST_WORDS),
    )
    splits = {}
    for name, split in dataset.splits.items():
        rows = as_rows(words.encode(split.details["texts"].tolist()))
        splits[name] = replace(split, views=split.views | {"text": rows})
    provenance = dataset.provenance | {
        "encoders": encoders | {"text": words.model_dump(mode="json")}
    }
    return replace(dataset, splits=splits, provenance=provenance)


def _source_settings(dataset: Dataset) -> dict[str, Any]:
    """Only those that differ from the defaults."""
    return dataset.provenance.get("recipe", {}).get("source", {})
