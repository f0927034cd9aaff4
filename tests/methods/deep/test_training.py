"""What the one training loop promises."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from scsl_cli import (
    ACMR,
    DCCA,
    DCCAE,
    DCMH,
    DGCPN,
    DJSRH,
    DSCMR,
    MRL,
    NRCH,
    RCL,
    RSHNL,
    SDML,
    UCCH,
    Contrastive,
    load_model,
    mean_average_precision,
)
from scsl_cli.common import feedback
from scsl_cli.methods.deep.pairs import Pairs
from scsl_cli.methods.model_files import save_model
from scsl_cli.numerics.training import TrainingSet
from scsl_cli.numerics.view import View
from tests.support.quick_methods import sample_for
from tests.support.samples import sample, unit

torch = pytest.importorskip("torch", reason="needs the [deep] extra")

METHODS = [DCCA, DCCAE, ACMR, DSCMR, DCMH, Contrastive]
VIEWS, LABELS = sample(size=120)
QUICK = {"hidden": (8,), "epochs": 3, "noise": 1}


def embeddings(model):
    return np.hstack(model.transform(VIEWS))


def fitted(method, **parameters):
    return method(**QUICK | parameters).fit(*sample_for(method, size=120))


@pytest.mark.parametrize("method", [*METHODS, RCL, DJSRH, DGCPN, UCCH, MRL, RSHNL, NRCH, SDML])
def test_the_seed_alone_decides_a_fit_even_among_threads(method):
    before = torch.get_rng_state()
    expected = embeddings(fitted(method))
    assert torch.equal(torch.get_rng_state(), before)
    with ThreadPoolExecutor(3) as pool:
        first, other, second = pool.map(lambda seed: fitted(method, seed=seed), [0, 1, 0])
    assert np.array_equal(embeddings(first), expected)
    assert np.array_equal(embeddings(second), expected)
    assert not np.array_equal(embeddings(other), expected)


@pytest.mark.parametrize("method", [DJSRH, DGCPN, UCCH, MRL, RSHNL, NRCH, SDML])
def test_the_callers_default_precision_changes_nothing(method):
    expected = embeddings(fitted(method))
    torch.set_default_dtype(torch.float64)
    try:
        assert np.array_equal(embeddings(fitted(method)), expected)
    finally:
        torch.set_default_dtype(torch.float32)


def test_it_trains_where_the_caller_has_turned_gradients_off():
    with torch.no_grad():
        model = fitted(DSCMR)
    assert np.array_equal(embeddings(model), embeddings(fitted(DSCMR)))


def test_the_best_held_out_epoch_is_kept_or_trained_again_on_all_items():
    settings = {"learning_rate": 0.05, "patience": 3, "epochs": 50}
    model = fitted(DSCMR, **settings)
    best = int(np.argmax(model.held_out_scores_)) + 1
    assert 1 < best == model.epochs_ == model.effective_params_["epochs"]
    assert len(model.held_out_scores_) == best + 3
    on_all_items = fitted(DSCMR, **settings | {"epochs": best, "held_out": 0})
    assert np.array_equal(embeddings(model), embeddings(on_all_items))

    stopped = fitted(DSCMR, **settings, refit=False)
    cut_short = fitted(DSCMR, **settings | {"epochs": best}, refit=False)
    assert np.array_equal(embeddings(stopped), embeddings(cut_short))
    assert not np.array_equal(embeddings(stopped), embeddings(model))
    assert "more may help" in cut_short.notes_[0] and not stopped.notes_


@pytest.mark.parametrize("method", [NRCH, RSHNL])
def test_training_never_stops_before_the_loss_has_its_full_form(method):
    idle = {"learning_rate": 1e-30, "patience": 1, "epochs": 9}  # so that every epoch ties
    assert [fitted(method, **idle, warm_up=count).epochs_ for count in (0, 4)] == [1, 5]


@pytest.mark.parametrize("method", [MRL, RSHNL])
def test_a_method_of_one_label_an_item_says_why_it_refuses_others(method):
    several = (LABELS.sum(axis=1) > 1).sum()
    with pytest.raises(ValueError, match=f"{several} of the 120 .* dataset.subset: single-label"):
        method(**QUICK).fit(VIEWS, LABELS)
    with pytest.raises(ValueError, match="the labels are the same for all items"):
        method(**QUICK).fit(VIEWS, np.ones(120))


@pytest.mark.parametrize("method", [UCCH, NRCH])
def test_each_view_can_have_the_authors_own_layers(method, tmp_path):
    save_model(fitted(method, hidden=(9, 9), second_hidden=7, bits=4), tmp_path / "model.h5")
    networks = load_model(tmp_path / "model.h5").networks_
    assert [[len(bias) for bias in network.biases] for network in networks] == [[9, 9, 4], [7, 4]]


def test_sdml_trains_each_view_alone_on_the_rows_that_have_it():
    settings = QUICK | {"epochs": 12, "patience": 2, "learning_rate": 0.1, "held_out": 0.2}
    present = np.column_stack([np.arange(120) < 70, np.arange(120) >= 70])  # so there is no pair
    apart = TrainingSet([View(VIEWS[0][:70]), View(VIEWS[1][70:])], View(LABELS), present=present)
    model = SDML(**settings).fit_shared(apart, ["image", "text"])
    epochs = []
    for view, rows in enumerate(present.T):
        alone = SDML(**settings).fit([VIEWS[view][rows]] * 2, LABELS[rows])
        expected = alone.transform_view(0, VIEWS[view])
        assert np.array_equal(model.transform_view(view, VIEWS[view]), expected)
        epochs.append(alone.epochs_)
    assert model.epochs_ == max(epochs) > min(epochs)


def test_sdml_chooses_its_epoch_by_the_error_on_labelled_items():
    labels = LABELS * (np.arange(120) % 3 == 0)[:, None]
    model = SDML(**QUICK, held_out=0.5, refit=False).fit([VIEWS[0]] * 2, labels)
    held = [row for row in np.random.default_rng(0).permutation(120) if row % 3 == 0][:20]
    scores = unit(model.transform_view(0, VIEWS[0][held])) @ model.label_directions(5)
    expected = np.linalg.norm(scores - labels[held], axis=1).mean()
    assert model.held_out_scores_.max() == pytest.approx(-expected, abs=1e-5)


def test_sdml_refuses_a_view_without_a_labelled_item():
    present = np.column_stack([np.ones(120, bool), np.arange(120) >= 70])
    labels = LABELS * ~present[:, 1:]
    data = TrainingSet([View(VIEWS[0]), View(VIEWS[1][70:])], View(labels), present=present)
    with pytest.raises(ValueError, match="no training item has both a label and text"):
        SDML(**QUICK).fit_shared(data, ["image", "text"])


def test_too_few_items_to_hold_out_run_every_epoch_with_a_note():
    model = fitted(Contrastive, held_out=0.05)
    assert model.epochs_ == 3 and "6 of 120 items, too few" in model.notes_[0]


@given(st.lists(st.integers(0, 30), min_size=10, max_size=60), st.integers(2, 9))
def test_items_are_held_out_whole_and_appear_once_in_an_epoch(numbers, batch_size):
    groups, random = np.array([*numbers, 40, 41, 42]), np.random.default_rng(0)
    remaining, held = Pairs.from_groups([], None, groups).split(2, random)
    batches = remaining.draw_batches(batch_size, random)
    rows = np.concatenate([*(batch.rows for batch in batches), held.draw(random)])
    assert sorted(groups[rows]) == sorted(set(groups))
    assert all(2 <= len(batch.rows) <= max(batch_size, 3) for batch in batches)


def test_every_row_of_an_item_gets_drawn():
    pairs, random = Pairs.from_groups([], None, np.array([1, 0, 1, 1, 0])), np.random.default_rng(0)
    assert {row for _ in range(30) for row in pairs.draw(random)} == set(range(5))


@pytest.mark.parametrize(
    ("method", "parameters", "rule"),
    [
        (DSCMR, {}, "any"),
        (ACMR, {"relevance": "exact"}, "exact"),
        (DSCMR, {"relevance": {"shared": 2}}, {"shared": 2}),
        (DSCMR, {"relevance": "pair"}, "pair"),
        (DCMH, {"bits": 2}, "any"),  # nearly every score is tied
        (Contrastive, {}, "pair"),
    ],
)
def test_the_held_out_score_is_the_map_under_the_rule(method, parameters, rule):
    model = fitted(method, **parameters, held_out=0.5, refit=False)
    held = np.random.default_rng(0).permutation(120)[:60]
    first, second = model.transform([view[held] for view in VIEWS])
    truth = held if rule == "pair" else LABELS[held]
    expected = [
        mean_average_precision(*sides, truth, truth, rule, model.similarity)
        for sides in [(first, second), (second, first)]
    ]
    assert model.held_out_scores_.max() == pytest.approx(np.mean(expected), abs=1e-6)


def test_partners_choose_the_epoch_where_the_rule_finds_nothing_relevant():
    model = fitted(DSCMR, relevance={"shared": 9})
    assert "under the rule shared 9, so finding each row's partner" in model.notes_[0]
    assert np.array_equal(model.held_out_scores_, fitted(DSCMR, relevance="pair").held_out_scores_)


def test_a_run_gives_its_rule_to_the_methods_that_read_labels(scsl, project):
    quick = "{hidden: [8], epochs: 1}"
    methods = ["--set", f"methods={{dscmr: {quick}, contrastive: {quick}}}"]
    rows = scsl.rows("train -c run.yaml --set evaluation.relevance=exact", methods)
    assert rows["dscmr"]["params"]["relevance"] == "exact"
    assert "relevance" not in rows["contrastive"]["params"]


def test_the_held_out_score_adds_no_note_on_rounding(monkeypatch, caplog):
    monkeypatch.setattr("scsl_cli.retrieval.similarity.MOST_MISORDERED", -1)
    fitted(DSCMR)
    assert "single precision" not in caplog.text


@pytest.mark.parametrize("activation", ["relu", "sigmoid", "tanh"])
def test_a_frozen_network_computes_what_the_trained_one_does(activation):
    from scsl_cli.methods.deep.layers import Perceptron

    trained = Perceptron((12, 7, 5, 3), activation, torch.Generator(), shortcut=True)
    for layer in trained.layers:
        layer.bias.data += 0.3
    expected = trained(torch.tensor(VIEWS[0]).float()).detach().numpy()
    assert trained.frozen()(VIEWS[0]) == pytest.approx(expected, abs=1e-5)


def test_the_unit_and_origin_of_a_view_do_not_matter():
    moved = [1e6 * VIEWS[0] + 1e9, 1e-6 * VIEWS[1]]
    model = Contrastive(**QUICK, components=5).fit(moved)
    expected = embeddings(fitted(Contrastive, components=5))
    assert np.hstack(model.transform(moved)) == pytest.approx(expected, abs=1e-3)


def test_progress_is_shown(monkeypatch):
    shown = []
    display = SimpleNamespace(track=lambda steps, *told: shown.append(told) or iter(steps))
    monkeypatch.setattr(feedback, "_display", display)
    fitted(DCMH, held_out=0)
    assert ("dcmh: training", 3) in shown


def test_dcmh_gives_codes():
    model = fitted(DCMH, bits=24)
    assert embeddings(model).shape == (120, 48) and set(embeddings(model).flat) == {-1, 1}
    assert (model.similarity, model.database_mode) == ("hamming", "view")


@pytest.mark.parametrize(
    ("method", "parameters", "message"),
    [
        (ACMR, {"device": "gpu"}, "acmr: device gpu cannot be used"),
        (ACMR, {"device": "cuda:99"}, "device cuda:99 cannot be used"),
        (DSCMR, {"learning_rate": 1e30}, "Lower learning_rate"),
        (DCCA, {"learning_rate": 1e30}, "lower learning_rate"),
        (DCCA, {"batch_size": 10}, "dim 10 needs batches of more items"),
        (DCMH, {"hidden": (65_536,) * 16}, "GB of memory"),
        (DCMH, {"epochs": 10**9}, "epochs"),
        (DSCMR, {"hidden": ()}, "hidden"),
    ],
)
def test_bad_settings_name_their_cause(method, parameters, message):
    with pytest.raises(ValueError, match=message):
        fitted(method, **parameters)


def test_without_torch_a_model_loads_and_a_fit_says_what_to_install(tmp_path, monkeypatch):
    model = fitted(Contrastive, hidden=8)
    save_model(model, tmp_path / "model.h5")
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(ValueError, match=r'pip install "\.\[deep\]"'):
        fitted(Contrastive)
    monkeypatch.undo()
    assert load_model(tmp_path / "model.h5").hidden == (8,)
    program = (
        "import sys; from scsl_cli import *; "
        "load_model(sys.argv[1]).transform_view(1, [[0] * 8]); sys.exit('torch' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program, tmp_path / "model.h5"], check=True)
