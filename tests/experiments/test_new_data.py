"""A saved model on other data: `embed --model` and `method: saved`. And codes as the views."""

import tracemalloc
from pathlib import Path

import faiss
import numpy as np
import pytest

from scsl_cli import load_model, mean_average_precision
from scsl_cli.datasets.leaks import sampled_keys, share_trained_on
from scsl_cli.datasets.split import Split
from scsl_cli.methods.model_files import read_model, save_model
from tests.support.photos import write_photos
from tests.support.projects import GIVEN, block, write_config, write_project
from tests.support.samples import sample

ROWS = {
    "cca": GIVEN,
    "ppr": {"landmarks": 30},
    "bank": {"method": "cca", "hubness": "bank", **GIVEN},
    "cvh": {"bits": 8},
}
EMBED = "embed --model runs/run/models/{}.h5 --output out.npz"
WITH_STATE = """
import numpy as np
from helper import WIDTH

class Mine:
    def fit(self, views, labels):
        self.maps = {view: np.linalg.lstsq(rows, labels)[0] for view, rows in views.items()}
    def transform_view(self, view, rows):
        return rows @ self.maps[view][:, :WIDTH]
    def get_state(self):
        return self.maps
    def set_state(self, state):
        self.maps = state
"""


@pytest.fixture
def arrays(folder):
    return write_project(methods=ROWS, preprocess=["standardize"])


@pytest.mark.parametrize("row", ROWS)
def test_a_faiss_index_ranks_as_search_does(scsl, arrays, row):
    scsl("train -c run -m", row)
    scsl(EMBED.format(row), "image=f.npz:x_test text=f.npz:t_test")
    out = np.load("out.npz")
    assert {out[name].dtype for name in out} == {np.dtype("float32")}
    assert ("text_query" in out) == (row in ("ppr", "bank"))
    index = faiss.IndexFlatIP(out["image"].shape[1])
    index.add(out["image"])
    scores, items = index.search(out.get("text_query", out["text"])[:3], 10)
    for query in range(3):
        hits = scsl.json(f"search -c run --item {query} --from text")["results"]
        if row == "cvh":  # ties have no one order
            assert [hit["score"] for hit in hits] == ((8 - scores[query]) / 2).tolist()
        else:
            assert [int(hit["id"]) for hit in hits] == items[query].tolist()
            assert [hit["score"] for hit in hits] == pytest.approx(scores[query], abs=1e-5)


def test_packed_codes_suit_a_binary_index(scsl, arrays):
    scsl("train -c run -m cvh")
    scsl(EMBED.format("cvh"), "image=f.npz:x_test --packed")
    codes = load_model("runs/run/models/cvh.h5").transform_view("image", arrays["x_test"])
    assert np.array_equal(np.load("out.npz")["image"], np.packbits(codes > 0, axis=1))


@pytest.mark.parametrize("name", ["new.npy", "new.npz"])
def test_new_rows_are_never_held_whole(scsl, arrays, name):
    scsl("train -c run -m cca")
    rows = np.random.default_rng(0).normal(size=(200_000, 8))
    (np.save if name == "new.npy" else np.savez)(name, rows)
    tracemalloc.start()
    scsl(EMBED.format("cca"), f"text={name}")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    expected = load_model("runs/run/models/cca.h5").transform_view("text", rows)
    expected /= np.linalg.norm(expected, axis=1, keepdims=True)
    assert np.allclose(np.load("out.npz")["text"], expected, atol=1e-6) and peak < rows.nbytes / 5


def test_new_items_may_be_columns_or_one_vector(scsl, arrays):
    scsl("train -c run -m cca")
    scsl(EMBED.format("cca"), "text=f.npz:t_test")
    expected = np.load("out.npz")["text"]
    for given, wanted in ((arrays["t_test"].T, expected), (arrays["t_test"][0], expected[:1])):
        np.save("new.npy", given)
        scsl(EMBED.format("cca"), "text=new.npy")
        assert np.load("out.npz")["text"] == pytest.approx(wanted, abs=1e-6)


def test_a_model_of_your_own_embeds_once_its_class_is_named(scsl, arrays):
    Path("mine.py").write_text(WITH_STATE)
    Path("helper.py").write_text("WIDTH = 3")
    scsl("train -c run -m mine.py:Mine --allow-code")
    command = f"{EMBED.format('Mine')} text=f.npz:t_test"
    assert "--method mine.py:Mine" in scsl.error(command)
    assert "--allow-code" in scsl.error(command, "-m mine.py:Mine")
    scsl(command, "-m mine.py:Mine --allow-code")
    assert np.load("out.npz")["text"].shape == (50, 3)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (
            "text=f.npz:x_test",
            "text=f.npz:x_test: the model's view text has 8 features, and not 12",
        ),
        ("txt=f.npz:t_test", "Did you mean text?"),
        ("text=nan.npy", "nan.npy holds NaN or infinity, first in item 4000"),
        ("text=f.npz:t_test --packed", "--packed is for hash codes"),
        ("text=f.npz:t_test --output f.npz", "would be lost"),
        ("text=f.npz:t_test --config run", "takes none of --config"),
        ("f.npz", "as in: scsl embed --model"),
    ],
)
def test_bad_new_rows_lose_no_earlier_output(scsl, arrays, arguments, message):
    scsl("train -c run -m cca")
    np.save("nan.npy", np.r_[np.ones((4000, 8)), np.full((1, 8), np.nan)])
    Path("out.npz").write_text("earlier")
    assert message in scsl.error(EMBED.format("cca"), arguments)
    assert Path("out.npz").read_text() == "earlier"


def write_other(widths=(12, 8), row="cca", **keys):
    (image, text), labels = sample(40, widths, seed=1)
    np.savez("g.npz", x_test=image, t_test=text, y_test=labels)
    rows = {"moved": {"method": "saved", "file": f"runs/run/models/{row}.h5"}}
    source = {"kind": "arrays", "test": block("test", "g.npz")}
    write_config(source, "other.yaml", **{"name": "other", "methods": rows} | keys)
    return image, text, labels


@pytest.mark.parametrize("row", ROWS)
def test_a_saved_model_is_scored_with_its_own_preprocessing(scsl, arrays, row):
    scsl("train -c run -m", row)
    image, text, labels = write_other(row=row, preprocess=["sqrt"])
    model = load_model(f"runs/run/models/{row}.h5")
    sides = (
        model.transform_view("text", text, "query"),
        model.transform_view("image", image, "gallery"),
    )
    expected = mean_average_precision(*sides, labels, labels, similarity=model.similarity)
    found = scsl.rows("train -c other")["moved"]
    assert found["map"]["text->image"] == pytest.approx(expected) and not found["trains"]
    assert f"runs/run/models/{row}.h5, not fitted here" in found["notes"][0]
    Path(f"runs/run/models/{row}.h5").unlink()
    assert scsl.maps("eval -c other")["moved"] == found["map"]


def test_a_model_that_is_trained_again_is_scored_again(scsl, arrays):
    scsl("train -c run -m cca")
    write_other()
    before = scsl.maps("train -c other")
    scsl("train -c run -m cca --set methods.cca.dim=1")
    assert "cca.h5 has changed" in scsl.error("eval -c other")
    assert scsl.maps("train -c other") != before


def test_a_saved_model_is_refused_where_it_cannot_be_right(scsl, arrays, mean_colours):
    own = scsl.maps("train -c run -m cca")["cca"]
    write_other(widths=(12, 9))
    message = (
        "methods.moved: runs/run/models/cca.h5: the model's view text has 8 features, and not 9"
    )
    assert message in scsl.error("train -c other -m identity -m moved")

    Path("same.yaml").write_text(
        "extends: run\nname: same\nmethods: {moved: {method: saved, file: runs/run/models/cca.h5}}"
    )
    assert scsl.maps("train -c same -m moved")["moved"] == own
    redrawn = "--set repeats.count=2 --set repeats.vary=split"
    assert "another split of this dataset" in scsl.error("train -c same -m moved", redrawn)

    write_photos()
    scsl("train -c run -m cca --set methods.cca.dim=2")
    other = "--set dataset.source.ignore_split=true"
    assert "words of its own training texts" in scsl.error("train -c same -m moved", other)


def test_a_model_is_refused_on_a_dataset_that_tests_its_training_items(scsl, arrays):
    scsl("train -c run -m cca")
    write_other()
    mixed = {f"{n}_test": np.r_[arrays[f"{n}_train"][:10], arrays[f"{n}_test"][:30]] for n in "xty"}
    np.savez("g.npz", **mixed)
    assert "was trained on about 25% of these test items" in scsl.error("train -c other")


@pytest.mark.parametrize("copies", [0, 20, 600, 3000])
def test_the_share_of_training_items_is_estimated_from_a_sample(copies):
    def split(rows):
        count = np.arange(len(rows))
        return Split({"image": rows}, np.zeros((len(rows), 0)), count, count)

    rows = np.random.default_rng(0).normal(size=(13_000, 8))
    sampled = sampled_keys(split(rows[:10_000]))
    share = share_trained_on(split(rows[10_000 - copies :][:3000]), sampled)
    assert len(sampled["image"]) == 1024
    assert share == (pytest.approx(copies / 3000, abs=0.05) if copies > 60 else 0)


def test_a_model_of_an_earlier_release_is_scored_with_a_caveat(scsl, arrays):
    scsl("train -c run -m cca")
    model, provenance = read_model(path := Path("runs/run/models/cca.h5"))
    del provenance["training_keys"]
    save_model(model, path, provenance)
    write_other()
    assert "no record of which items" in scsl("train -c other").out


def test_inspect_offers_to_score_codes_as_they_are(scsl, folder):
    codes = np.random.default_rng(0).choice([-1, 1], (4, 40, 16))
    arrays = dict(zip(["q_img", "q_txt", "r_img", "r_txt"], codes, strict=True))
    np.savez("f.npz", **arrays, **dict.fromkeys(["q_l", "r_l"], np.eye(4).repeat(10, axis=0)))
    scsl("inspect f.npz --write run.yaml")
    assert scsl.rows("report -c run --set figures.draw=[]")["codes"]["similarity"] == "hamming"
    protocol = " ".join(Path("runs/run/report/protocol.tex").read_text().split())
    assert "The embeddings of codes are computed elsewhere" in protocol
    assert "Zero-shot" not in protocol


@pytest.mark.parametrize("form", ["signs", "bits", "bytes"])
def test_codes_that_are_the_views_get_their_curves(scsl, folder, form):
    (image, text), labels = sample(200, (16, 16))
    bits = [rows > np.median(rows, axis=0) for rows in (image, image + 0.3 * text)]
    write = {"signs": lambda b: 2.0 * b - 1, "bits": np.uint8, "bytes": lambda b: np.packbits(b, 1)}
    np.savez("f.npz", x_test=write[form](bits[0]), t_test=write[form](bits[1]), y_test=labels)
    named_twice = {
        "method": "precomputed",
        "similarity": "hamming",
        "views": block("test")["views"],
    }
    rows = {"mine": {"method": "identity", "similarity": "hamming"}, "twice": named_twice}
    metrics = {"metrics": ["radius-curve", "radius-precision@2"]}
    write_config({"kind": "arrays", "test": block("test")}, methods=rows, evaluation=metrics)
    found = scsl.rows("train -c run")
    assert found["mine"]["metrics"] == found["twice"]["metrics"]
    near = (bits[0][:, None] != bits[1]).sum(axis=2) <= 2
    precision = (near & (labels @ labels.T > 0)).sum(axis=1) / near.sum(axis=1).clip(1)
    measured = found["mine"]["metrics"]["radius-precision@2"]["image->text"]
    assert measured == pytest.approx(precision.mean())
