"""A dataset holds the features of the model on disk, and of the list as it is read today."""

import json
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest

from scsl_cli import load_dataset
from scsl_cli.common.errors import InputError
from scsl_cli.datasets import outdated
from scsl_cli.datasets.encoders import networks
from scsl_cli.datasets.queries import encode_image, encode_text
from scsl_cli.datasets.sources.registry import parse_source
from tests.support.publishers import write_image, write_lines

WEIGHTS = Path("tuned/model.safetensors")


@pytest.fixture(autouse=True)
def weight(folder, monkeypatch):
    """Every network gives the number in WEIGHTS as its one feature. Gives what sets that."""

    def network(name):
        return lambda inputs: np.full((len(inputs), 1), float(WEIGHTS.read_text()))

    for kind in ("image_network", "sentence_network"):
        monkeypatch.setattr(networks, kind, network)
    for number in range(4):
        write_image(f"photos/{number}.png", (number, 0, 0))
    rows = [f"{n}.png,a dog {n},{'test' if n > 1 else 'train'}" for n in range(4)]
    write_lines("photos/items.csv", ["image,caption,split", *rows])
    write_lines(WEIGHTS, ["1"])
    return lambda value: WEIGHTS.write_text(f"{value}\n")


def feature(build, view="image", **keys):
    return build("files", root="photos", **keys).test.views[view][:].mean()


def as_if_built_earlier(text_version=2, **details):
    """Leave built.h5 as an earlier scsl would have written it, with these test details."""
    shutil.rmtree("scsl-versions")
    with h5py.File("built.h5", "r+") as file:
        provenance = json.loads(file.attrs["provenance"])
        del provenance["model_stamps"], file.attrs["checksum"]
        provenance["encoders"]["text"]["version"] = text_version
        file.attrs["provenance"] = json.dumps(provenance)
        for name, values in details.items():
            del file["test"][name]
            file["test"][name] = values


@pytest.mark.parametrize("view", ["image", "text"])
def test_new_weights_give_new_features_and_other_files_do_not(build, weight, caplog, view):
    keys = {view: "./tuned"}
    for value, is_built in [(1, True), (2, True), (1, False), (1, False)]:
        weight(value)
        Path("tuned/train.log").write_text(caplog.text)
        caplog.clear()
        assert feature(build, view, **keys) == value
        assert ("prepared" in caplog.text) == is_built
    shutil.rmtree("tuned")
    assert feature(build, view, **keys) == 1


def test_a_later_commit_in_the_hubs_cache_gives_new_features(build, weight, monkeypatch):
    hub = pytest.importorskip("huggingface_hub", reason="needs the [extract] extra")
    monkeypatch.setattr(hub.constants, "HF_HUB_CACHE", "hub")
    for value in (1, 2):
        weight(value)
        write_lines(f"hub/models--me--mine/snapshots/commit{value}/config.json", ["{}"])
        Path("hub/models--me--mine/refs").mkdir(exist_ok=True)
        Path("hub/models--me--mine/refs/main").write_text(f"commit{value}")
        assert feature(build, image="me/mine") == value


def test_without_its_sources_a_dataset_of_other_weights_takes_no_raw_query(build, weight):
    keys = {"image": "./tuned", "text": "./tuned"}
    feature(build, **keys)
    shutil.rmtree("photos")
    dataset = load_dataset("built.h5")
    assert feature(build, **keys) == encode_text(dataset, "a dog")[1] == 1
    weight(2)
    for encode, query in ((encode_text, "a dog"), (encode_image, Path("new.png"))):
        with pytest.raises(InputError, match="tuned has changed since it encoded"):
            encode(dataset, query)
    with pytest.raises(InputError, match=r"tuned has changed.*--data built.h5"):
        feature(build, **keys)


def test_vocs_model_and_detector_are_stamped(folder):
    keys = {"kind": "voc2007", "image": {"model": "tuned"}, "text": {"detector": "tuned"}}
    stamps = outdated.model_stamps(parse_source(keys), folder)
    assert stamps["image"] and stamps["image"] == stamps["text"]


@pytest.mark.parametrize(
    ("keys", "details", "reason"),
    [
        ({"text": "a/sentences"}, {}, None),
        ({"image": "./tuned"}, {}, "may have changed since"),
        ({"text": "a/siglip2"}, {}, "gave capitals"),
        ({}, {"texts": ["['a dog 2']", "['a dog 3']"]}, "read its list otherwise"),
    ],
)
def test_an_earlier_dataset_is_built_again_only_if_it_may_differ(
    build, caplog, keys, details, reason
):
    feature(build, **keys)
    as_if_built_earlier(**details)
    caplog.clear()
    feature(build, **keys)
    assert reason in caplog.text if reason else "rebuilding" not in caplog.text
