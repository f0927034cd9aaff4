"""The papers' kinds of noise, against their definitions."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from scsl_cli.common.arrays import selected
from scsl_cli.datasets.split import Split
from scsl_cli.experiments.studies import apply_study
from scsl_cli.experiments.trials import Study

SHARES, SEEDS = st.floats(0, 1), st.integers(0, 99)


def numbered_split(labels, views=("image", "text")):
    """Each view's only feature is the row's number."""
    rows = np.arange(len(labels), dtype=float)[:, None]
    return Split(dict.fromkeys(views, rows), labels, np.arange(len(labels)))


def classes(size, count=10, columns=None):
    return np.eye(columns or count, dtype=np.uint8)[np.arange(size) % count]


def label_sets(size=200):
    return classes(size, 6) | (np.random.default_rng(0).random((size, 6)) < 0.3)


def noisy(labels, share, kind, seed=0):
    study = Study(label_noise=share, noise_kind=kind, seed=seed)
    return apply_study(numbered_split(labels), study).split.labels


def test_symmetric_noise_draws_evenly_from_all_classes():
    labels = classes(20_000)
    transitions = labels.T.astype(float) @ noisy(labels, 0.8, "symmetric") / 2000
    assert transitions == pytest.approx(0.2 * np.eye(10) + 0.08, abs=0.03)
    assert np.trace(transitions) / 10 == pytest.approx(1 - 0.72, abs=0.01)


@pytest.mark.parametrize("count", [10, 7])
def test_asymmetric_noise_maps_half_of_the_classes_to_others_that_stay(count):
    labels = classes(1000 * count, count)
    transitions = labels.T.astype(float) @ noisy(labels, 0.4, "asymmetric") / 1000
    sources, targets = np.nonzero(transitions * (1 - np.eye(count)))
    assert len({*sources, *targets}) == 2 * len(sources) == 2 * (count // 2)
    assert transitions[sources, targets] == pytest.approx(0.4, abs=0.05)


@given(SHARES, SEEDS)
def test_swap_one_turns_one_label_off_and_one_on(share, seed):
    labels = label_sets()
    assert not labels.all(axis=1).any()
    change = noisy(labels, share, "swap-one", seed).astype(int) - labels
    assert np.array_equal((change == 1).sum(axis=1), (change == -1).sum(axis=1))
    assert sorted((change == 1).sum(axis=1))[::-1] == [1] * round(200 * share) + [0] * (
        200 - round(200 * share)
    )


def test_swap_one_draws_both_labels_evenly():
    labels = np.tile(np.array([[1, 1, 0, 0, 0], [0, 0, 1, 1, 1]], np.uint8), (3000, 1))
    shares = noisy(labels, 1, "swap-one")[::2].mean(axis=0)
    assert shares == pytest.approx([1 / 2, 1 / 2, 1 / 3, 1 / 3, 1 / 3], abs=0.03)


@given(st.sampled_from(["other", "symmetric", "asymmetric", "swap-one"]), SHARES, SEEDS)
def test_noise_is_nested_and_has_only_labels_that_training_has(kind, share, seed):
    labels = classes(60, 4, columns=6)
    some, every = noisy(labels, share, kind, seed), noisy(labels, 1, kind, seed)
    assert ((some == labels).all(axis=1) | (some == every).all(axis=1)).all()
    assert (every[:, :4].sum(axis=1) == 1).all() and not every[:, 4:].any()


def test_symmetric_noise_keeps_the_number_of_labels():
    labels = label_sets()
    found = noisy(labels, 1, "symmetric")
    assert np.array_equal(found.sum(axis=1), labels.sum(axis=1)) and (found != labels).any()


@given(SHARES, SEEDS)
def test_pair_noise_permutes_the_last_view_among_its_share(share, seed):
    train = numbered_split(classes(100), ("a", "b", "c"))
    split, origins = apply_study(train, Study(pair_noise=share, seed=seed))
    last = split.views["c"][:][:, 0]
    assert sorted(last) == list(range(100)) and np.array_equal(origins["c"], last)
    assert round(100 * share) - 7 <= np.sum(last != np.arange(100)) <= round(100 * share)
    assert all(np.array_equal(split.views[view][:], train.views[view]) for view in "ab")
    assert np.array_equal(split.labels, train.labels) and np.array_equal(split.ids, train.ids)


@pytest.mark.parametrize("order", [1, -1])
def test_an_images_captions_move_together(order):
    image_of = np.repeat(np.arange(40), np.arange(40) % 3 + 2)
    views = {
        "image": selected(np.arange(40.0)[:, None], image_of),
        "text": np.arange(len(image_of), dtype=float)[:, None],
    }
    train = Split(
        dict(list(views.items())[::order]),
        classes(40)[image_of],
        image_of,
        view_rows={"image": image_of},
    )
    split = apply_study(train, Study(pair_noise=0.5)).split
    images, captions = (split.views[view][:][:, 0].astype(int) for view in ("image", "text"))
    assert sorted(captions) == list(range(len(image_of))) and len(split.side("image")) == 40
    partners = set(zip(images, image_of[captions], strict=True))
    assert len(partners) == 40 and 15 <= sum(a != b for a, b in partners) <= 20
    assert np.array_equal(split.ids, images if order == 1 else image_of[captions])


@given(SHARES, st.integers(2, 4), SEEDS)
def test_paired_share_leaves_the_others_one_view_evenly_spread(share, count, seed):
    train = numbered_split(classes(100), "abcd"[:count])
    split = apply_study(train, Study(paired_share=share, seed=seed)).split
    present = np.column_stack(list(split.present.values()))
    single = present[~split.paired]
    assert split.paired.sum() == round(100 * share) and (single.sum(axis=1) == 1).all()
    assert np.ptp(single.sum(axis=0)) <= 1 and np.array_equal(split.labels, train.labels)
    for view, has in split.present.items():
        expected = np.where(has[:, None], train.views[view], np.nan)
        assert np.array_equal(split.views[view][:], expected, equal_nan=True)


def test_one_study_does_not_change_the_draw_of_another():
    train = numbered_split(classes(100))
    alone = apply_study(train, Study(label_noise=0.4, label_share=0.5)).split
    hidden = apply_study(train, Study(paired_share=0.5)).split
    both = apply_study(train, Study(0.4, 0.5, pair_noise=1, paired_share=0.5)).split
    assert np.array_equal(both.labels, alone.labels) and np.array_equal(both.paired, hidden.paired)
    moved = np.abs(both.views["text"][:][:, 0] - np.arange(100)) > 0
    assert moved[both.paired].sum() > 40 and not moved[~both.paired].any()
