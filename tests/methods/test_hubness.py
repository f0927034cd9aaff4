import numpy as np
import pytest

from scsl_cli import CCA, load_model
from scsl_cli.methods import hubness
from scsl_cli.methods.hubness import Banked
from tests.support.projects import GIVEN, write_project
from tests.support.samples import sample, unit

TRAIN = "train -c run.yaml --set evaluation.relevance=pair"


@pytest.fixture(autouse=True)
def sharp_on_few_rows(monkeypatch):
    monkeypatch.setattr(hubness, "EFFECTIVE_QUERIES", 10)


@pytest.mark.parametrize(("query", "searched"), [(0, 1), (1, 0), (0, 0)])
def test_the_dot_product_is_the_log_of_the_inverted_softmax(query, searched):
    views, _ = sample(size=120)
    train, test = [view[:90] for view in views], [view[90:] for view in views]
    plain, model = CCA(**GIVEN).fit(train), Banked(CCA(**GIVEN)).fit(train)
    bank, items = ([unit(rows) for rows in plain.transform(own)] for own in (train, test))
    beta = np.sqrt(np.log(90 / 10)) / (bank[query] @ bank[searched].T).std(axis=0).mean()
    weights = np.exp(beta * items[query] @ items[searched].T)
    expected = weights / np.exp(beta * bank[query] @ items[searched].T).mean(axis=0)
    found = (
        model.transform_view(query, test[query], "query")
        @ model.transform_view(searched, test[searched], "gallery").T
    )
    assert beta * found == pytest.approx(np.log(expected))


def test_a_bank_has_one_row_of_each_item():
    items = np.repeat(np.arange(50), 4)
    assert np.array_equal(items[hubness.bank_rows(items)], np.arange(50))


def test_it_is_the_same_on_a_built_in_and_on_its_embeddings_from_elsewhere(scsl):
    banked = {"hubness": "bank"}
    arrays = write_project(methods={"cca": GIVEN, "banked": {"method": "cca", **GIVEN, **banked}})
    found = scsl.maps(TRAIN)
    assert found["banked"] != found["cca"] and scsl.maps("eval -c run") == found
    assert load_model("runs/run/models/banked.h5").transform_view(
        "text", arrays["t_test"], "query"
    ).shape == (50, 6)

    scsl("embed -c run -m cca --output e.npz")
    row = {"method": "precomputed", "views": {v: f"e.npz:test_{v}" for v in ("image", "text")}}
    write_project(methods={"mine": row | banked})
    assert "needs the embeddings of the training items" in scsl.error(TRAIN)
    row["gallery_views"] = {view: f"e.npz:train_{view}" for view in ("image", "text")}
    write_project(methods={"mine": row | banked})
    assert scsl.maps(TRAIN)["mine"] == pytest.approx(found["banked"])


def test_on_ppr_for_pairs_it_adds_nothing_as_that_has_its_own(scsl):
    write_project(
        methods={"ppr": {"dim": 8}, "again": {"method": "ppr", "dim": 8, "hubness": "bank"}}
    )
    found = scsl.maps(TRAIN)
    assert found["again"] == pytest.approx(found["ppr"]) and scsl.maps("eval -c run") == found


@pytest.mark.parametrize("row", [{"method": "cvh"}, {"method": "cca", "binarize": "sign"}])
def test_codes_are_refused(scsl, row):
    write_project(methods={"codes": row | {"hubness": "bank"}})
    assert "real values" in scsl.error(TRAIN)
