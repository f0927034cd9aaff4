"""Arrays and lists that stand where a file reference does."""

import json
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse

from scsl_cli.datasets.collection import ItemFilter
from scsl_cli.datasets.formats.inputs import open_input
from scsl_cli.datasets.preparing import open_dataset
from scsl_cli.datasets.sources.registry import parse_source
from tests.support.samples import sample

pytestmark = pytest.mark.usefixtures("folder")
(IMAGE, TEXT), ONE_HOT = sample(size=30, labels=3, multi=False)
NAMES = np.array(["ant", "bear", "cat"])[ONE_HOT.argmax(axis=1)].tolist()


def source(image=IMAGE, text=TEXT, labels=NAMES, **more):
    every = {"views": {"image": image, "text": text}, "labels": labels, **more}
    return parse_source({"kind": "arrays", "all": every})


def dataset(**changes):
    return open_dataset(Path("d.h5"), source(**changes), ItemFilter())


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"image": IMAGE.T},
        {"image": IMAGE.tolist()},
        {"text": sparse.coo_matrix(TEXT)},
        {"labels": ONE_HOT},
        {"labels": sparse.csr_array(ONE_HOT)},
        {"labels": np.array(NAMES, object)},
        {"labels": [{name} for name in NAMES]},
        {"labels": [[name, name] for name in NAMES]},
        {"ids": range(30)},
    ],
)
def test_arrays_and_lists_give_the_sample(changes):
    train = dataset(**changes).train
    assert np.array_equal(train.views["image"], IMAGE[train.ids])
    assert np.array_equal(train.views["text"], TEXT[train.ids])
    assert np.array_equal(train.labels, ONE_HOT[train.ids])


def test_the_recipe_holds_a_short_hash_of_the_contents():
    def recipe(image):
        return json.dumps(source(image=image).model_dump(mode="json", exclude_defaults=True))

    changed = IMAGE.copy()
    changed[-1, -1] += 1
    assert recipe(IMAGE) == recipe(np.asfortranarray(IMAGE)) != recipe(changed)
    assert len(recipe(IMAGE)) < 250
    assert dataset().fingerprint != dataset(image=changed).fingerprint


def test_a_saved_config_opens_the_dataset_but_cannot_build_it():
    saved = parse_source(source().model_dump(mode="json"))
    with pytest.raises(ValueError, match="was passed in memory"):
        open_dataset(Path("d.h5"), saved, ItemFilter())
    assert dataset().fingerprint == open_dataset(Path("d.h5"), saved, ItemFilter()).fingerprint


@pytest.mark.parametrize(
    ("given", "message"),
    [(3, "neither a file"), ([object()], "neither a number"), (np.ones((2, 2, 2)), "a matrix")],
)
def test_other_values_are_refused(given, message):
    with pytest.raises(ValueError, match=message):
        open_input(given).matrix()
