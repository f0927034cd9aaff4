"""MAP on real data, against figures from independent scripts."""

import numpy as np
import pytest

from scsl_cli.config.loading import ConfigFile
from tests.support.projects import old_defaults, write_config

pytestmark = pytest.mark.usefixtures("configs")

DATA = {
    "voc any": "-c stand-in.yaml",
    "voc exact": "-c stand-in.yaml --set evaluation.relevance=exact",
    "nus": "-c sample.yaml",
    "wiki": "-c wiki.yaml",
}
# Chance; then image and text queries for CCA, SCSL at alpha 0.01, SCSL at alpha 1 and regression.
REFERENCE = {
    "voc any": [0.668, 0.823, 0.830, 0.852, 0.858, 0.873, 0.877, 0.887, 0.890],
    "voc exact": [0.040, 0.459, 0.464, 0.498, 0.495, 0.497, 0.492, 0.489, 0.480],
    "nus": [0.381, 0.608, 0.598, 0.701, 0.710, 0.746, 0.754, 0.774, 0.780],
    "wiki": [0.118, 0.252, 0.202, 0.269, 0.219, 0.268, 0.218, 0.268, 0.216],
}
PPR_FLOORS = {"voc any": 0.94, "voc exact": 0.53, "nus": 0.82}


def both_directions(rows):
    return [row["map"][direction] for row in rows for direction in ("image->text", "text->image")]


@pytest.mark.parametrize("data", DATA)
def test_cca_scsl_regression_and_chance(scsl, data):
    low = "{method: scsl, alpha: 0.01, ridge: 1}"
    rows = f"methods={{cca: &given {{ridge: 1}}, low: {low}, scsl: *given, regression: *given}}"
    found = scsl.json("train", DATA[data], ["--set", rows])
    assert [found["chance"], *both_directions(found["results"])] == pytest.approx(
        REFERENCE[data], abs=0.002
    )


@pytest.mark.parametrize("data", PPR_FLOORS)
def test_ppr(scsl, data):
    assert (
        scsl.maps("train -m ppr --set preprocess=", DATA[data])["ppr"]["average"]
        >= PPR_FLOORS[data]
    )


@pytest.mark.parametrize("data", ["voc any", "wiki"])
def test_a_sweep_of_alpha_passes_through_the_reference_figures(scsl, data):
    figures = both_directions(
        scsl.json("sweep alpha --set methods.scsl.ridge=1", DATA[data])["results"]
    )
    by_alpha = np.reshape(figures, (9, 2))  # 1e-4 to 1e4
    assert by_alpha[[2, 4]].ravel() == pytest.approx(REFERENCE[data][3:7], abs=0.002)
    assert by_alpha.min() > REFERENCE[data][0] + 0.08


def test_mcca_and_mvda(scsl):
    found = scsl.maps(
        "train -c stand-in.yaml", ["--set", "methods={mcca: {ridge: 1}, mvda: {ridge: 1}}"]
    )
    mcca = [found["mcca"][direction] for direction in ("image->text", "text->image")]
    assert mcca == pytest.approx(REFERENCE["voc any"][1:3], abs=0.002)  # with two views, CCA's
    assert found["mvda"]["average"] >= 0.86


def rsum_on_flickr8k(scsl, real_data, row):
    file, source = real_data / "flickr8k/features.npz", {"kind": "arrays"}
    for split in ("train", "test"):
        source[split] = {
            "views": {"image": f"{file}:resnet50_{split}", "text": f"{file}:minilm_{split}"},
            "ids": {"image": f"{file}:images_{split}", "text": f"{file}:caption_image_{split}"},
        }
    hits = ["hit@1", "hit@5", "hit@10"]
    evaluation = {"relevance": "pair", "metrics": hits}
    write_config(
        source, "pairs.yaml", preprocess=["l2"], methods={"row": row}, evaluation=evaluation
    )
    metrics = scsl.rows("train -c pairs.yaml")["row"]["metrics"]
    return 200 * sum(metrics[hit]["average"] for hit in hits)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("params", "rsum"),
    [({"dim": 128, "ridge": 1}, 300.4), ({"dim": 384, "ridge": 1, "power": 1}, 320.2)],
)
def test_cca_on_flickr8k(scsl, real_data, params, rsum):
    found = rsum_on_flickr8k(scsl, real_data, {"method": "cca", **params})
    assert found == pytest.approx(rsum, abs=1)


@pytest.mark.slow
def test_ppr_on_flickr8k(scsl, real_data):
    assert rsum_on_flickr8k(scsl, real_data, {"method": "ppr"}) >= 369


@pytest.mark.slow
def test_every_method_on_wiki_is_well_above_chance(scsl):
    found = scsl.maps("train -c wiki")
    assert len(found) == 22 and min(figures["average"] for figures in found.values()) >= 0.19
    assert found["ppr"]["average"] >= 0.315


def test_table_2_on_the_stand_in(scsl):
    scsl("prepare -c stand-in.yaml")
    table = "train -c voc.yaml --set dataset.path=data/stand-in.h5"
    untuned = dict.fromkeys(ConfigFile.read("voc").keys["methods"])
    found = scsl.json(table, "--no-tune", old_defaults(untuned))
    assert len(found["results"]) == 11
    assert all(
        row["map"]["average"] > found["chance"] + 0.08 and row["published"]
        for row in found["results"]
    )
    assert "below chance" in found["notes"][0] and "not the published data" in found["notes"][0]
    assert not any("difference" in row for row in found["results"])
    assert scsl.maps(table, "-m scsl")["scsl"]["average"] >= 0.88


def test_defaults_come_near_the_tuned_figures_on_wide_features(scsl):
    """Tuned figures, from separate runs. At their authors' values these score 0.39 to 0.53."""
    tuned = {"gmmfa": 0.702, "cmfh": 0.618, "lcmfh": 0.765, "dlfh": 0.746, "scm-seq": 0.700}
    found = scsl.maps("train -c sample.yaml -m", [",".join(tuned)])
    assert all(found[name]["average"] > figure - 0.03 for name, figure in tuned.items())


def test_ppr_keeps_most_of_its_score_when_most_labels_are_wrong(scsl):
    row = scsl.rows("train -c wiki -m ppr --set training.label_noise=0.72")["ppr"]
    assert row["map"]["average"] >= 0.285
    assert row["params"]["noise_rate"] == pytest.approx(0.8, abs=0.05)


def test_a_published_file_with_missing_views(scsl, real_data):
    scsl("inspect --write ngs.yaml", [real_data / "mat-files/NGs_Per0.1.mat"])
    rows = scsl.rows("train -c ngs -m scsl,ppr --no-tune --set dataset.missing_views=true")
    assert (rows["scsl"]["training_items"], rows["ppr"]["training_items"]) == (23, 250)
    assert rows["ppr"]["map"]["average"] > 0.7
