import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from scsl_cli.common.labels import LabelSets, encode_labels

CLASSES = np.array([0, 2, 1, 2, 0])
ONE_HOT = np.eye(3, dtype=int)[CLASSES]


@pytest.mark.parametrize(
    "written",
    [
        CLASSES,
        CLASSES + 1.0,
        CLASSES[:, None],
        np.array(["c2", "c9", "c10"])[CLASSES],
        ["Ant", "sea bird", "café", "Sea  Bird ", "ant."],
        ONE_HOT,
        2 * ONE_HOT - 1,
        ONE_HOT.astype(bool),
    ],
)
def test_every_encoding_gives_the_same_matrix(written):
    assert encode_labels([written])[0][0].tolist() == ONE_HOT.tolist()


def test_a_label_takes_its_commonest_spelling_but_lone_letters_keep_their_case(caplog):
    names = encode_labels([["CAFÉ", "café", "cafe\u0301", "café", "a", "A"]])[1]
    assert names == ["A", "a", "café"] and "'CAFÉ' as 'café'" in caplog.text


def test_splits_share_their_columns():
    (first, second), names = encode_labels([["b"], ["c", "a"]])
    assert (names, first.tolist(), second.tolist()) == (
        list("abc"),
        [[0, 1, 0]],
        [[0, 0, 1], [1, 0, 0]],
    )


@pytest.mark.parametrize(
    ("written", "message"), [([[0, 2], [1, 0]], "must hold 0/1"), ([0.5, 1], "whole numbers")]
)
def test_other_values_are_refused(written, message):
    with pytest.raises(ValueError, match=message):
        encode_labels([written])


@given(st.integers(1, 70), st.integers(0, 99))
def test_label_sets_give_back_the_labels(width, seed):
    labels = (np.random.default_rng(seed).random((40, width)) < 0.05).astype(np.uint8)
    groups = LabelSets.from_labels(labels)
    assert (groups.sets[groups.set_of_item] == labels).all()
    assert len(groups.sets) == len(np.unique(labels, axis=0))
