"""The deep methods at their defaults, on real features."""

import pytest

from tests.support.projects import write_config

pytestmark = pytest.mark.slow
pytest.importorskip("torch", reason="needs the [deep] extra")

VOC_FLOORS = {
    "dcca": 0.80,
    "dccae": 0.80,
    "acmr": 0.88,
    "dscmr": 0.91,
    "dcmh": 0.87,
    "contrastive": 0.86,
}


@pytest.mark.parametrize("method", VOC_FLOORS)
def test_it_learns_the_voc_stand_in(method, configs, scsl):
    found = scsl.maps(f"train -c stand-in.yaml --set methods=[{method}]")
    assert found[method]["average"] > VOC_FLOORS[method]


@pytest.mark.parametrize("method", ["rcl", "djsrh", "dgcpn", "ucch", "nrch", "sdml"])
def test_it_is_well_above_chance_on_the_nuswide_sample(method, configs, scsl):
    found = scsl.json(f"train -c sample.yaml -m {method}")
    assert found["results"][0]["map"]["average"] > found["chance"] + 0.12


@pytest.mark.parametrize(("method", "floor"), [("mrl", 0.225), ("rshnl", 0.17)])
def test_it_withstands_wrong_labels_on_wiki(method, floor, configs, scsl):
    found = scsl.maps(f"train -c wiki -m {method} --set training.label_noise=0.72")
    assert found[method]["average"] > floor


def test_contrastive_beats_weighted_cca_on_flickr8k(real_data, scsl):
    file, source = real_data / "flickr8k/features.npz", {"kind": "arrays"}
    for split in ("train", "test"):
        source[split] = {
            "views": {"image": f"{file}:resnet50_{split}", "text": f"{file}:minilm_{split}"},
            "ids": {"image": f"{file}:images_{split}", "text": f"{file}:caption_image_{split}"},
        }
    evaluation = {"relevance": "pair", "metrics": ["rsum"]}
    write_config(source, preprocess=["l2"], methods=["contrastive"], evaluation=evaluation)
    by_direction = scsl.rows("train -c run.yaml")["contrastive"]["metrics"]["rsum"]
    assert by_direction["image->text"] + by_direction["text->image"] > 335  # CCA gives 320
