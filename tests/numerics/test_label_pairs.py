import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from scsl_cli.numerics import label_pairs

WEIGHTS = {
    "distance": (
        lambda shared, left, right: np.exp(-np.sqrt(left + right - 2 * shared) / 0.5),
        lambda sets: np.exp(-cdist(sets, sets) / 0.5),
    ),
    "any": (lambda shared, left, right: shared > 0, lambda sets: sets @ sets.T > 0),
}


@pytest.mark.parametrize("weights", WEIGHTS)
@given(st.integers(1, 16), st.sampled_from([0.1, 0.3, 0.7]), st.integers(0, 12))
def test_sums_through_subsets_equal_the_whole_table(weights, label_count, density, largest):
    weigh, table = WEIGHTS[weights]
    random = np.random.default_rng(label_count)
    sets = np.unique(random.random((40, label_count)) < density, axis=0).astype(np.uint8)
    values = random.normal(size=(len(sets), 35))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(label_pairs, "largest_size_to_expand", lambda sizes: largest)
        found = label_pairs.weighted_sums(sets, weigh, values)
    assert np.allclose(found, table(sets) @ values, atol=1e-9)


def test_the_weights_computed_do_not_grow_with_the_square_of_the_sets():
    computed = []

    def weigh(shared, left, right):
        computed.append(shared.size)
        return shared > 0

    sets = np.unique(np.random.default_rng(0).random((4000, 80)) < 0.03, axis=0).astype(np.uint8)
    label_pairs.weighted_sums(sets, weigh, np.ones((len(sets), 1)))
    assert sum(computed) < len(sets) ** 2 / 50
