"""The packaged hashing configs, and the figures that they reproduce."""

import numpy as np
import pytest
from scipy.io import savemat

from tests.support.projects import load_config
from tests.support.samples import sample

# MAP at 16 bits, as the mean of three seeds, from the authors' solvers run in GNU Octave.
AUTHORS_CODE = {
    "dlfh": (0.293, 0.658),
    "scratch": (0.358, 0.735),
    "batch": (0.356, 0.730),
    "lcmfh": (0.310, 0.682),
}
# Likewise, with LEMON's features centred. OCMFH's is from a NumPy version with the same repairs.
RECENT = {"alech": (0.352, 0.737), "lemon": (0.347, 0.697), "ocmfh": (0.207, 0.480)}


@pytest.fixture
def wiki(real_data):
    return f"--config wiki-hashing --set dataset.source.root={real_data / 'wiki'}"


@pytest.mark.parametrize("config", ["wiki-hashing", "wiki-hashing-50"])
def test_the_wiki_configs_prepare_the_same_dataset(folder, config):
    assert load_config(config).dataset == load_config("wiki").dataset


def test_cmfh_is_near_its_published_map_at_50(scsl, wiki):
    command = "train", wiki.replace("wiki-hashing", "wiki-hashing-50"), "-m cmfh@bits=16"
    assert "check passed" in scsl(*command, "--check 0.03").err


@pytest.mark.parametrize("method", RECENT)
def test_the_recent_methods_have_their_reference_figures(scsl, wiki, method):
    row = scsl.rows("train", wiki, f"-m {method}@bits=16")[method]
    measured = row["map"]["image->text"], row["map"]["text->image"]
    assert measured == pytest.approx(RECENT[method], abs=0.025)


def test_scm_seq_gives_the_published_figures(scsl, wiki):
    outcome = scsl("train", wiki, "-m scm-seq --set repeats=1 --check 0.001")
    assert "check passed" in outcome.err


@pytest.mark.slow
def test_the_published_table_and_the_authors_code(scsl, wiki):
    results = scsl.json("train", wiki, "--check 0.025")["results"]
    found = {row["name"]: row["map"] for row in results if row["variant"] == {"bits": 16}}
    for name, expected in AUTHORS_CODE.items():
        measured = (found[name]["image->text"], found[name]["text->image"])
        assert measured == pytest.approx(expected, abs=0.025)


def test_mirflickr_reads_the_files_that_it_names(scsl, folder):
    (images, tags), labels = sample(size=300)
    (root := folder / "data/mirflickr").mkdir(parents=True)
    np.save(root / "image-features.npy", images)
    savemat(root / "mirflickr25k-yall.mat", {"YAll": (tags > 1).astype(float)})
    savemat(root / "mirflickr25k-lall.mat", {"LAll": labels.astype(float)})
    sizes = "--set dataset.source.split.test=50 --set dataset.source.split.train=150"
    found = scsl.json("train -c mirflickr -m dch", sizes)
    assert [row["variant"]["bits"] for row in found["results"]] == [16, 32, 64]
    assert all(row["map"]["average"] > found["chance"] + 0.1 for row in found["results"])


@pytest.mark.parametrize("config", ["mirflickr", "nuswide-hashing"])
def test_a_generated_gallery_has_fused_codes_but_no_learnt_ones(scsl, config):
    shape = "dataset.shape={train: 100, test: 30, gallery: 200, views: {image: 12, text: 8}}"
    command = (f"train -c {config} --synthetic -m cmfh@bits=16", ["--set", shape])
    found = scsl.json(*command, "--set methods.cmfh.database=fused")
    assert found["results"][0]["map"]["average"] > found["chance"]
    assert "evaluation.gallery: train" in scsl.error(*command, "--set methods.cmfh.database=learnt")
